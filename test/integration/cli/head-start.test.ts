import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureServer } from '../../../src/client/lifecycle.ts';
import { startEarly, takeEarlyStart } from '../../../src/client/spawn.ts';
import { writeServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { until } from '../../support/wait.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

describe('a server that is started early', () => {
  function prepare() {
    const script = `require('node:fs').appendFileSync(__dirname + '/starts', 'x'); process.exit(7);`;
    const space = scratchWorkspace({ 'failing.cjs': script, starts: '' });
    const launch = { root: space.root, env: space.env, serverScript: space.path('failing.cjs') };
    const starts = () => readFileSync(join(space.root, 'starts'), 'utf8').length;
    return { launch, starts, stateDir: stateFolder(space.root, space.env) };
  }

  it('is waited for instead of a second one, and its failure is reported once', async () => {
    const { launch, starts } = prepare();
    startEarly(launch);
    await until('the start', () => starts() === 1);
    await assert.rejects(ensureServer(launch), /exit code 7/);
    assert.equal(starts(), 1);
    await assert.rejects(ensureServer(launch), /exit code 7/);
    assert.equal(starts(), 2);
  });

  it('is not started beside one that is on record', () => {
    const { launch, stateDir } = prepare();
    writeServerRecord(stateDir, { pid: 1, url: '', instance: '', commandKey: '', editorKey: '' });
    startEarly(launch);
    assert.equal(takeEarlyStart(stateDir), undefined);
  });
});
