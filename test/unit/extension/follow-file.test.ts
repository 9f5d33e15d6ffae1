import assert from 'node:assert/strict';
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { followFile } from '../../../src/extension/follow-file.ts';
import { LOG_TAIL_BYTES } from '../../../src/extension/limits.ts';
import { defer, scratchFolder } from '../../support/cleanup.ts';
import { until } from '../../support/wait.ts';

function follow(content?: string) {
  const path = join(scratchFolder(), 'server.log');
  if (content !== undefined) writeFileSync(path, content);
  let seen = '';
  const follower = followFile(path, (text) => (seen += text));
  defer(() => follower.dispose());
  return { path, upTo: (end: string) => until(end, () => seen.endsWith(end) && seen) };
}

describe('following a log', () => {
  it('gives whole lines through its creation and rotation', async () => {
    const { path, upTo } = follow();
    const bytes = Buffer.from('one\ncafé\n');
    writeFileSync(path, bytes.subarray(0, -2));
    await upTo('one\n');
    appendFileSync(path, bytes.subarray(-2));
    await upTo('café\n');
    renameSync(path, `${path}.1`);
    writeFileSync(path, 'a longer line after rotation\n');
    assert.equal(await upTo('rotation\n'), 'one\ncafé\na longer line after rotation\n');
  });

  it('starts near the end of a long one', async () => {
    assert.equal(await follow(`${'x'.repeat(LOG_TAIL_BYTES)}\nlast\n`).upTo('last\n'), 'last\n');
  });
});
