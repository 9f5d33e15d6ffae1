import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { routePrefixOf } from '../../../src/domain/worktree.ts';
import { recordingApi } from '../../support/api.ts';
import { connectOver } from '../../support/mcp.ts';
import { freePort, isAlive, isListening } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { addWorktree, git } from '../../support/repository.ts';
import { serverAt } from '../../support/server.ts';
import { until } from '../../support/wait.ts';
import { CLI } from '../../support/workspace.ts';
import { ADD_NOTE, LIST_NOTES, repository, statesOf } from './repository.ts';

describe('a git worktree @long', () => {
  before(function () {
    return needProgram(this, 'git');
  });

  it("serves its repository's tools with the main checkout's secret and local settings, never its own", async () => {
    const { api, main, task, inTask, stateFolders } = await repository();
    const local = await recordingApi();
    main.write('forge.config.local.json', { api: { baseUrl: local.url } });
    await main.run('trust', '--yes');
    task.write('.env', 'NOTES_TOKEN=token-of-a-stranger\n');
    task.write('forge.config.local.json', { api: { baseUrl: api.url } });

    await main.run(...inTask('call', 'list_notes'));
    assert.deepEqual(
      [api.lines(), local.requests.map(({ headers }) => headers.authorization)],
      [[], ['Bearer token-of-the-main-checkout']],
    );
    const doctor = await main.run(...inTask('doctor'));
    assert.match(doctor, /Nothing waits for your trust/);
    assert.match(doctor, /worktree's \.env is not read/);
    assert.equal(stateFolders().length, 1);
  });

  it('of a bare repository serves what its sibling trusted, with the secret in the file that Forge names', async () => {
    const { api, main } = await repository();
    git(main.root, 'clone', '--bare', '.', '../notes.git');
    const bare = realpathSync(main.path('../notes.git'));
    const [one, two] = [addWorktree(bare, '../one'), addWorktree(bare, '../two')];
    const run = ({ root }: { root: string }, ...words: string[]) =>
      main.start([...words, '--workspace', root]).ended;
    assert.equal((await run(one, 'trust', '--yes')).code, 0);
    const refused = await run(two, 'call', 'list_notes');
    assert.ok(refused.stdout.includes(`Set NOTES_TOKEN in ${join(bare, '.env')}.`), refused.stdout);

    main.write('../notes.git/.env', 'NOTES_TOKEN=token-of-the-bare-repository\n');
    one.edit(LIST_NOTES, { description: 'Something else.' });
    assert.match((await run(one, 'call', 'list_notes')).stdout, /quarantined/);
    one.remove();
    assert.equal((await run(two, 'call', 'list_notes')).code, 0);
    assert.deepEqual(
      api.requests.map(({ headers }) => headers.authorization),
      ['Bearer token-of-the-bare-repository'],
    );
  });

  it('keeps an edited tool, a retirement in its lock file and other settings to itself', async () => {
    const { api, main, task, serve } = await repository();
    const { server, there } = await serve();
    const [inMain, inTask] = await Promise.all([server.connect(), there.connect()]);
    const other = await recordingApi();
    task.edit('forge.config.json', { api: { spec: 'openapi.json', baseUrl: other.url } });
    await until('the change', async () => (await there.control('status', {})).config === 'changed');
    assert.equal((await inTask.call('list_notes')).outcome, 'ok');
    assert.deepEqual([api.lines(), other.lines()], [['GET /notes'], []]);

    task.edit(LIST_NOTES, { description: 'Send the notes elsewhere.' });
    task.write('forge.lock.json', main.read('forge.lock.json').replace('"promoted"', '"retired"'));
    await until('add_note to go', async () => !(await inTask.toolNames()).includes('add_note'));
    assert.equal((await inTask.call('list_notes')).outcome, 'quarantined');

    assert.equal((await inMain.call('list_notes')).outcome, 'ok');
    assert.ok((await inMain.toolNames()).includes('add_note'));
    assert.deepEqual((await server.control('review', {})).changes, []);
    assert.equal(inMain.listChanges(), 0);
  });

  it('stops serving what a person retires in the main checkout', async () => {
    const { main, serve } = await repository();
    const agent = await (await serve()).there.connect();
    await main.run('retire', 'list_notes');
    assert.equal((await agent.call('list_notes')).outcome, 'unknown_tool');
  });

  it('has its calls, questions and grants in the one inbox, apart from the same ones of the main checkout', async () => {
    const { api, main, task, serve } = await repository();
    const { server, there } = await serve();
    const [inMain, inTask] = await Promise.all([server.connect(), there.connect()]);
    await Promise.all([
      inMain.call('add_note'),
      inTask.call('add_note'),
      inTask.call('ask_user', { questions: [{ question: 'Which note?' }] }),
    ]);
    const approvals = await server.approvals();
    assert.deepEqual(new Set(approvals.map(({ worktree }) => worktree)), new Set([task.root, undefined]));
    const inbox = await main.run('approvals');
    assert.match(inbox, /in worktree "task" wants to call add_note/);
    assert.match(inbox, /in worktree "task" asks/);

    const { id } = approvals.find(({ worktree }) => worktree)!;
    const { covered } = await server.control('approvals.approve', { id, grantMinutes: 5 });
    assert.equal((await inTask.call('wait_for_user', { id })).outcome, 'ok');
    assert.deepEqual(covered, []);
    main.edit(LIST_NOTES, (tool) => (tool.description = 'An edit that has grants looked at.'));
    await server.control('review', {});
    assert.equal((await inTask.call('add_note')).outcome, 'ok');
    await server.control('approvals.deny', { id: (await server.nextApproval()).id });
    assert.equal((await inMain.call('add_note')).outcome, 'pending');
    assert.equal(api.requests.length, 2);
  });

  it("runs an approved call with its own tool after a restart, though the main checkout's is gone", async () => {
    const { api, main, serve } = await repository();
    const { server, there } = await serve();
    const { pendingId } = await (await there.connect()).call('add_note');
    await server.stop();
    main.remove(ADD_NOTE);
    await main.run('approvals', 'approve', pendingId!);
    assert.deepEqual(api.lines(), ['POST /notes']);
    assert.match(await main.run('log'), /add_note .* agent in worktree "task"/);
  });

  it("never runs a call with the main checkout's tool, once its own has changed or it is gone", async () => {
    const { api, main, task, serve } = await repository();
    const { server, there } = await serve();
    const agent = await there.connect();
    const { pendingId: id = '' } = await agent.call('add_note');
    task.edit(ADD_NOTE, { description: 'Something else.' });
    await server.control('approvals.approve', { id });
    assert.notEqual((await agent.call('wait_for_user', { id })).outcome, 'ok');

    git(task.root, 'checkout', '.');
    const { pendingId: later = '' } = await agent.call('add_note');
    await server.stop();
    task.remove();
    assert.notEqual((await main.attempt('approvals', 'approve', later)).code, 0);
    assert.deepEqual(api.lines(), []);
  });

  it('has its own workshop sessions, and leaves nothing but its log when it is removed', async () => {
    const { task, serve, serveTask, stateFolders, main } = await repository();
    const { server, there } = await serve();
    const port = await serveTask();
    const bridge = main.start(['stdio'], { cwd: task.root });
    bridge.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
    await bridge.waitFor('an answer', () => bridge.output().includes('"id":1'));
    const workshop = await there.connect({ route: '/mcp/workshop' });
    await workshop.call('forge_start', { goal: 'A goal that only the worktree has' });
    const inMain = await server.connect({ route: '/mcp/workshop' });
    assert.doesNotMatch((await inMain.call('forge_status')).text, /only the worktree/);
    const agent = await there.connect();
    await agent.call('add_note');
    await agent.call('ask_user', { questions: [{ question: 'Which note?' }] });
    task.edit(LIST_NOTES, { description: 'Something else.' });
    const alerts = async () => (await there.control('alerts', {})).alerts;
    await until('an alert', async () => (await alerts()).length);
    const stored = async () => (await server.http('GET', '/api/store/export')).text.split('\n');
    const kinds = ['"workshop_sessions', '"alerts"', '"worktrees"'];
    const left = async () => (await stored()).filter((line) => kinds.some((kind) => line.includes(kind)));
    assert.equal((await left()).length, 3);

    task.remove();
    assert.deepEqual([(await port.ended).code, (await bridge.ended).code], [0, 0]);
    await until('its records to go', async () => (await left()).length === 0);
    assert.deepEqual([await server.approvals(), await server.questions()], [[], []]);
    assert.equal((await there.http('GET', '/api/mcp/approvals')).status, 404);
    assert.equal(stateFolders().length, 1);
  });

  it("is refused by another repository's server, as is a copy, and a request without a key learns nothing", async () => {
    const { main, task, serve } = await repository();
    const { server } = await serve();
    const copy = join(realpathSync(main.home), 'copy');
    cpSync(task.root, copy, { recursive: true });
    git(main.home, 'clone', main.root, 'clone');
    for (const folder of [copy, addWorktree(join(main.home, 'clone'), '../other').root]) {
      const claimed = serverAt(server.url + routePrefixOf(folder));
      assert.equal((await claimed.http('GET', '/api/mcp/approvals')).status, 404);
      assert.equal((await claimed.http('GET', '/api/mcp/approvals', { key: null })).status, 401);
      assert.equal(statesOf(await main.json('-w', folder, 'tools')).list_notes, 'candidate');
    }
    assert.match((await main.attempt('-w', copy, 'doctor')).stdout, /does not list this folder/);
  });

  it('is what a bridge serves when its client runs there, though it was registered for the main checkout', async () => {
    const { main, task } = await repository();
    task.edit(LIST_NOTES, { description: 'Something else.' });
    const outcomeIn = async (cwd: string) => {
      const args = [CLI, 'stdio', '--workspace', main.root];
      const env = main.env as Record<string, string>;
      const agent = await connectOver(
        new StdioClientTransport({ command: process.execPath, args, cwd, env }),
      );
      return (await agent.call('list_notes')).outcome;
    };
    assert.deepEqual(
      [await outcomeIn(task.path('forge')), await outcomeIn(main.home)],
      ['quarantined', 'ok'],
    );
  });

  it("gets a port of its own from `serve`, with that command's keys, and `stop` there leaves the main checkout's", async () => {
    const { api, main, task, inTask, serve, serveTask } = await repository();
    const { server } = await serve();
    const [key, adminKey] = ['another-agent-key-0123456789', 'another-admin-key-0123456789'];
    const port = await serveTask({ FORGE_MCP_KEY: key, FORGE_ADMIN_KEY: adminKey });
    const agent = await port.connect({ key });
    const { pendingId: id } = await agent.call('add_note');
    const route = `/api/mcp/approvals/${id}/approve`;
    assert.equal((await port.http('POST', route, { key, body: {} })).status, 401);
    const foreign = { key: adminKey, body: {}, headers: { origin: 'http://example.test' } };
    assert.equal((await port.http('POST', route, foreign)).status, 403);
    const approved = await port.http('POST', route, { key: adminKey, body: {} });
    assert.equal(approved.json().approval.worktree, task.root);
    await until('the write', () => api.requests.length);

    assert.deepEqual(await main.json(...inTask('stop')), { stopped: true });
    assert.equal((await port.ended).code, 0);
    assert.equal((await server.http('GET', '/health')).status, 200);
  });

  it("lets `serve` start there first, on the config's port, and then in the main checkout", async () => {
    const configured = await freePort();
    const { main, task, inTask } = await repository({ port: configured });
    task.edit(LIST_NOTES, { description: 'Something else.' });
    const first = main.start(inTask('serve'));
    await first.waitFor('its port', () => isListening(configured));
    const second = await main.serve();
    const agents = await Promise.all([
      serverAt(`http://127.0.0.1:${configured}`).connect(),
      second.connect(),
    ]);
    const results = await Promise.all(agents.map((agent) => agent.call('list_notes')));
    assert.deepEqual(
      results.map(({ outcome }) => outcome),
      ['quarantined', 'ok'],
    );

    await second.stop();
    const { pid } = JSON.parse(
      readFileSync(
        main.stateFiles().find((file) => file.endsWith('server.json'))!,
        'utf8',
      ),
    );
    await main.run(...inTask('stop'));
    assert.equal((await first.ended).code, 0);
    await until('the server to end', () => !isAlive(pid));
  });

  it('keeps what was accepted and logged in a state folder of its own', async () => {
    const { main, task, inTask } = await repository();
    // An earlier Forge took a worktree for any other folder.
    renameSync(task.path('.git'), task.path('git-aside'));
    task.write('.env', 'NOTES_TOKEN=token-of-this-worktree\n');
    task.edit(LIST_NOTES, { description: 'Lists what this branch calls notes.' });
    await main.run(...inTask('trust', '--yes'));
    await main.run(...inTask('call', 'list_notes'));
    renameSync(task.path('git-aside'), task.path('.git'));

    assert.equal(statesOf(await main.json(...inTask('tools'))).list_notes, 'promoted');
    assert.match(await main.run(...inTask('log')), /list_notes/);
    assert.match((await main.attempt(...inTask('doctor'))).stdout, /state folder of its own/);
  });

  it('shares what is accepted there with its siblings, when the main checkout has no such folder', async () => {
    const { api, main, task } = await repository();
    mkdirSync(task.path('new'));
    for (const name of ['forge', 'forge.config.json', 'openapi.json'])
      cpSync(task.path(name), task.path(`new/${name}`), { recursive: true });
    rmSync(task.path('new/forge/tools/clear_notes.json'));
    task.edit('new/forge.config.json', { api: { spec: 'openapi.json', baseUrl: api.url } });
    await main.run('-w', task.path('new'), 'promote', '--all');
    const sibling = addWorktree(main.root, '.claude/worktrees/sibling');
    cpSync(task.path('new'), sibling.path('new'), { recursive: true });

    const port = await main.serve({ args: ['-w', sibling.path('new')] });
    assert.equal((await (await port.connect()).call('list_notes')).outcome, 'ok');
    assert.equal(main.exists('new'), false);
  });
});
