import assert from 'node:assert/strict';
import { Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { gathering } from '../../../src/domain/lines.ts';

describe('gathering', () => {
  it('sends the lines of one moment in one write, in order, and holds none back', async () => {
    const writes: string[] = [];
    const stream = new Writable({
      writev(chunks, done) {
        writes.push(chunks.map(({ chunk }) => String(chunk)).join(''));
        done();
      },
    });
    for (const lines of [['a\n', 'b\n', 'c\n'], ['d\n']]) {
      for (const line of lines) gathering(stream).write(line);
      await nextTurn();
    }
    assert.deepEqual(writes, ['a\nb\nc\n', 'd\n']);
  });
});
