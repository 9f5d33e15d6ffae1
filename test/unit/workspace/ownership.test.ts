import assert from 'node:assert/strict';
import { AlreadyServing, own } from '../../../src/server/ownership.ts';
import { writeServerRecord } from '../../../src/workspace/state-files.ts';
import { scratchFolder } from '../../support/cleanup.ts';

describe('owning a workspace', () => {
  it('waits for a spawned server to leave, but only for a person', async () => {
    const stateDir = scratchFolder('state');
    const spawned = await own(stateDir);
    const record = { pid: 1, url: 'http://forge.test', instance: 'a', commandKey: 'c', editorKey: 'e' };
    writeServerRecord(stateDir, { ...record, foreground: false });

    const waiting = own(stateDir, { outwaitsIdleServer: true });
    // Two refusals in a row outlast the one that it would have got.
    for (let round = 0; round < 2; round++) await assert.rejects(own(stateDir), AlreadyServing);
    await spawned.release();
    await (await waiting).release();
  });
});
