import assert from 'node:assert/strict';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { SERVER_LOG, stateFolder } from '../../../src/workspace/state.ts';
import { defer } from '../../support/cleanup.ts';
import { assertOutcome, forgeError } from '../../support/failures.ts';
import { execute, isAlive, launch } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { openShop } from '../../support/shop.ts';
import { until } from '../../support/wait.ts';
import { CLI } from '../../support/workspace.ts';

const READ = ['call', 'get_order', '{"id":"7"}'];

describe('a machine with faults @long', () => {
  let shop: Awaited<ReturnType<typeof openShop>>;
  let stateDir: string;
  beforeEach(async function () {
    if (process.platform !== 'linux') this.skip();
    shop = await openShop({ approvals: { from: 'CRITICAL' } });
    stateDir = stateFolder(shop.workspace.root, shop.workspace.env);
  });

  /** Runs the command through a program that restricts it. */
  async function runUnder(wrapper: string[], ...args: string[]) {
    const { root, env } = shop.workspace;
    const [program, ...rest] = [...wrapper, process.execPath, CLI, ...args];
    const running = launch(program!, rest, { cwd: root, env, input: '' });
    return { code: (await running.ended).code, text: running.output() };
  }

  // The kernel's limit on the size of files fails a write as a full disk does.
  it('serves reads and sends no write while its disk is full, and recovers by itself', async function () {
    const prlimit = await needProgram(this, 'prlimit');
    const limitFiles = (bytes: string) =>
      execute(prlimit, [`--pid=${shop.server.child.pid}`, `--fsize=${bytes}:`]);
    const health = async () => (await shop.server.http('GET', '/health')).json();

    await limitFiles('0');
    assert.equal((await shop.agent.call('get_order', { id: '7' })).outcome, 'ok');
    assertOutcome(
      await shop.agent.call('create_order', { item: 'tea' }),
      'upstream_error',
      /^Nothing was sent/,
    );
    await assert.rejects(
      shop.server.control('keys.add', { name: 'bot' }),
      forgeError('unavailable', /Free some disk space/),
    );
    assert.match((await health()).problem, /cannot be written.*Free some disk space/);

    await limitFiles('unlimited');
    await until('it has recovered', async () => (await health()).status === 'ok');
    assert.equal((await shop.agent.call('create_order', { item: 'tea' })).outcome, 'ok');
    assert.deepEqual(shop.api.lines(), ['GET /v1/orders/7', 'POST /v1/orders']);
  });

  it('names a full disk when no server can start, and the doctor finds it', async function () {
    await shop.server.stop();
    const full = [await needProgram(this, 'prlimit'), '--fsize=0'];
    for (const args of [READ, ['serve'], ['doctor']]) {
      const { code, text } = await runUnder(full, ...args);
      assert.deepEqual([code, /Free some/.test(text)], [1, true], text);
    }
    assert.match((await runUnder(full, 'tools')).text, /get_order +promoted/);
  });

  it('names a read-only state folder, and the way out', async function () {
    await shop.server.stop();
    // File modes bind root only once it has given up the right to override them.
    const isRoot = process.getuid?.() === 0;
    const bound = isRoot ? [await needProgram(this, 'setpriv'), '--bounding-set=-dac_override'] : [];
    chmodSync(stateDir, 0o500);
    defer(() => chmodSync(stateDir, 0o700));
    for (const args of [READ, ['serve'], ['tools']]) {
      const { code, text } = await runUnder(bound, ...args);
      assert.deepEqual(
        [code, /permission is denied.\s+Make it writable, or set FORGE_HOME/.test(text)],
        [1, true],
        text,
      );
    }
  });

  it("gives ten racing commands one server, past a dead one's lock whose process id was reused", async () => {
    const stale = readServerRecord(stateDir)!;
    await shop.server.stop('SIGKILL');
    const heir = launch(process.execPath, ['-e', 'process.stdin.resume()']).child.pid!;
    writeFileSync(join(stateDir, 'server.json'), JSON.stringify({ ...stale, pid: heir }));
    const log = () => readFileSync(join(stateDir, SERVER_LOG), 'utf8');
    const logged = log().length;

    // The API answers once all ten have asked, so that no command ends before the last has found the server.
    shop.api.respond = () =>
      until('all ten', () => shop.api.requests.length === 10, 28_000).then(() => ({ json: {} }));
    await Promise.all(Array.from({ length: 10 }, () => shop.workspace.run(...READ)));
    assert.equal(
      log()
        .slice(logged)
        .match(/is serving on/g)?.length,
      1,
    );
    assert.ok(isAlive(heir));

    // That server is about to leave, so a person's own takes its place.
    const own = await shop.workspace.serve();
    await own.waitFor('its record', () => readServerRecord(stateDir)?.pid === own.child.pid);
  });
});
