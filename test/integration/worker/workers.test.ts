import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Workers } from '../../../src/worker/workers.ts';
import { scratchFolder } from '../../support/cleanup.ts';
import { isAlive } from '../../support/processes.ts';
import { until } from '../../support/wait.ts';
import type { TASKS } from './tasks.ts';

const workersWith = (limits = {}) =>
  new Workers<typeof TASKS>(new URL('./tasks.ts', import.meta.url), limits);

describe('workers', () => {
  it('serve other lanes while one is stuck, and give up on a job whose turn does not come', async () => {
    const workers = workersWith({ queueMs: 100 });
    const file = join(scratchFolder(), 'go');
    const stuck = workers.run('spinUntil', file, 'bad');
    await assert.rejects(workers.run('pid', null, 'bad'), /Too many costly calls/);
    const other = await workers.run('pid', null, 'good');
    await assert.rejects(workers.run('refuse', 'No.', 'good'), {
      problem: { code: 'invalid', message: 'No.' },
    });
    assert.equal(await workers.run('pid', null, 'third'), other);
    writeFileSync(file, '');
    assert.notEqual(await stuck, other);
  });

  it('let lanes take turns', async () => {
    const workers = workersWith();
    const file = join(scratchFolder(), 'go');
    const stuck = workers.run('spinUntil', file, 'stuck');
    const order: string[] = [];
    await Promise.all(
      ['a', 'a', 'a', 'b', 'c'].map((lane) => workers.run('pid', null, lane).then(() => order.push(lane))),
    );
    writeFileSync(file, '');
    await stuck;
    assert.deepEqual(order, ['a', 'b', 'c', 'a', 'a']);
  });

  it('end a job that takes too long or too much memory, and go on', async () => {
    const hasty = workersWith({ jobMs: 300 });
    const pid = await hasty.run('pid', null, '');
    await assert.rejects(hasty.run('spinUntil', join(scratchFolder(), 'never'), ''), /took over 0.3 s/);
    await until('the worker to end', () => !isAlive(pid));

    const small = workersWith({ heapMb: 96 });
    await assert.rejects(small.run('exhaustMemory', null, ''), /96 MB of memory/);
    assert.ok(await small.run('pid', null, ''));
  });
});
