import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ControlSession } from '../../../src/cli/session.ts';
import { IDLE_EXIT_MS } from '../../../src/core/limits.ts';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { defer } from '../../support/cleanup.ts';
import { isAlive } from '../../support/processes.ts';
import { until } from '../../support/wait.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

describe("a command and the workspace's server", () => {
  it('names the process of a suspended server, and none of one that died @long', async () => {
    const space = scratchWorkspace();
    const server = await space.serve();
    server.child.kill('SIGSTOP');
    const waiting = space.start(['tools']);
    const { code, stderr } = await space.attempt('stop');
    const named = new RegExp(`process ${server.child.pid}, (which )?does not answer`);
    assert.equal(code, 1);
    assert.match(stderr, named);
    await waiting.waitFor('its reason to wait', () => named.test(waiting.output()));
    await waiting.stop('SIGKILL');
    await server.stop('SIGKILL');
    assert.deepEqual(await space.json('stop'), { stopped: false });
  });

  it('keeps an idle server between its calls, and lets it go at its end @long', async () => {
    const space = scratchWorkspace();
    const { env } = process;
    process.env = space.env;
    defer(() => (process.env = env));
    const session = new ControlSession(space.root);
    defer(() => session.release());
    // It starts a server and leaves it, as a bridge does.
    await space.attempt('call', 'no_such_tool');
    const { pid } = readServerRecord(stateFolder(space.root))!;

    await session.call('review', {});
    await sleep(IDLE_EXIT_MS + 1000);
    assert.equal((await session.call('status', {})).heldBy, undefined);
    assert.ok(isAlive(pid));
    await session.release();
    await until('the server to leave', () => !isAlive(pid));
  });
});
