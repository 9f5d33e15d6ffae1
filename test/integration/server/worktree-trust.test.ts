import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { routePrefixOf } from '../../../src/domain/worktree.ts';
import { openApi, recordingApi } from '../../support/api.ts';
import { freePort, isListening } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { addWorktree, commitAll, git } from '../../support/repository.ts';
import { serverAt } from '../../support/server.ts';
import { until } from '../../support/wait.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { offer, servedNotes } from '../kinds/notes.ts';
import { ADD_NOTE, LIST_NOTES, repository, statesOf } from './repository.ts';

describe("trust across a repository's worktrees @long", () => {
  before(function () {
    return needProgram(this, 'git');
  });

  it('has one profile, wherever it is chosen, and never one that only a worktree names', async () => {
    const [staging, stranger] = await Promise.all([recordingApi(), recordingApi()]);
    const profiles = { staging: { api: { baseUrl: staging.url } } };
    const { api, main, task, inTask, serve } = await repository({ profiles });
    const { server, there } = await serve();
    const [inMain, agent] = await Promise.all([server.connect(), there.connect()]);
    const { pendingId: id } = await agent.call('add_note');
    const theirs = { api: { baseUrl: stranger.url } };
    task.edit('forge.config.json', { profiles: { staging: theirs, theirs } });

    assert.match((await main.attempt(...inTask('use', 'theirs'))).stderr, /not been accepted/);
    await main.run(...inTask('use', 'staging'));
    await Promise.all([inMain.call('list_notes'), agent.call('list_notes')]);
    assert.match((await main.attempt('approvals', 'approve', id!)).stderr, /profile/);
    await server.control('profiles.use', { name: 'default' });
    await agent.call('list_notes');
    assert.deepEqual(
      [api, staging, stranger].map((one) => one.lines()),
      [['GET /notes'], ['GET /notes', 'GET /notes'], []],
    );
  });

  it('warns that settings and skills which are accepted there hold everywhere', async () => {
    const { main, task, inTask } = await repository();
    task.edit('forge.config.json', { approvals: { holdSeconds: 2 } });
    task.write('forge/skills/explore.md', 'Ask first.');
    const { stdout, stderr } = await main.attempt(...inTask('trust'));
    for (const kind of ['config', 'skill'])
      assert.ok((stdout + stderr).includes(`this ${kind} holds in the main checkout`));
    assert.doesNotMatch((await main.attempt('trust')).stdout, /worktree/);
  });

  it("offers nothing that the main checkout's lock file retires, until that changes", async () => {
    const { main, inTask, serve } = await repository();
    const { server, there } = await serve();
    const agent = await there.connect();
    const lock = main.read('forge.lock.json');
    main.write('forge.lock.json', lock.replace('"promoted"', '"retired"'));
    await until('add_note to go', async () => !(await agent.toolNames()).includes('add_note'));
    assert.match((await agent.call('add_note')).text, /retired in the main checkout's/);
    assert.deepEqual((await there.control('review', {})).changes, []);
    const { stdout, stderr } = await main.attempt(...inTask('promote', 'add_note'));
    assert.match(stdout + stderr, /retires add_note for every worktree/);

    main.write('forge.lock.json', lock);
    await server.control('review', {});
    await main.run(...inTask('trust', 'add_note', '--yes'));
    assert.equal(statesOf(await main.json('tools')).add_note, 'promoted');
  });

  it('never serves a tool once a person has retired it in another checkout, however slow the next read', async () => {
    const { task, main, serve } = await repository();
    const { server, there } = await serve();
    const [inMain, agent] = await Promise.all([server.connect(), there.connect()]);
    const tool = main.readJson(LIST_NOTES);
    for (let index = 0; index < 400; index++)
      task.write(`forge/tools/more_${index}.json`, { ...tool, name: `more_${index}` });
    await server.control('retire', { names: ['list_notes'] });
    assert.equal((await agent.call('list_notes')).outcome, 'unknown_tool');
    await there.control('retire', { names: ['add_note'] });
    assert.equal((await inMain.call('add_note')).outcome, 'unknown_tool');
  });

  it("raises one alert for a pull there, and repairs that worktree's lock file alone", async () => {
    const { main, task, inTask, serve } = await repository();
    const { server, there } = await serve();
    await there.connect();
    for (const file of [LIST_NOTES, ADD_NOTE]) task.edit(file, { description: 'Reworded.' });
    await there.control('review', {});
    const { alerts } = await server.control('alerts', {});
    assert.deepEqual(
      alerts.map(({ worktree, tools }) => [worktree, tools?.length]),
      [[task.root, 2]],
    );

    git(task.root, 'checkout', '.');
    const lock = main.read('forge.lock.json');
    const other = lock.replace('"promoted"', '"candidate"');
    task.write('forge.lock.json', `<<<<<<< ours\n${lock}=======\n${other}>>>>>>> theirs\n`);
    await main.run(...inTask('trust', '--yes'));
    assert.doesNotMatch(readFileSync(task.path('forge.lock.json'), 'utf8'), /<<<</);
    assert.equal(main.read('forge.lock.json'), lock);
  });

  it("never puts the main checkout's local settings into a worktree's config", async () => {
    const { main, task, serve } = await repository();
    main.write('forge.config.local.json', { limits: { callsPerMinute: 77 } });
    await main.run('trust', '--yes');
    task.edit('forge.config.json', { approvals: { holdSeconds: 2 } });
    const { there } = await serve();
    const [change] = (await there.control('review', {})).changes;
    await assert.rejects(there.control('restore', { id: change!.id }), /local settings/);
    assert.doesNotMatch(readFileSync(task.path('forge.config.json'), 'utf8'), /77/);
  });

  it("sends a person to the main checkout's .env, after `init` and in a listing", async () => {
    const { main, task, inTask } = await repository();
    main.remove('.env');
    task.write('.env', 'NOTES_TOKEN=token-in-the-wrong-place\n');
    const file = join(realpathSync(main.root), '.env');
    for (const args of [['init', task.path('openapi.json')], ['tools']]) {
      const { stdout, stderr } = await main.attempt(...inTask(...args));
      assert.ok((stdout + stderr).includes(file), stdout + stderr);
    }
  });

  it('listens on the accepted port, and not on the one that its config names', async () => {
    const [accepted, theirs] = [await freePort(), await freePort()];
    const { main, task, inTask } = await repository({ port: accepted });
    task.edit('forge.config.json', { port: theirs });
    const running = main.start(inTask('serve'));
    await running.waitFor('its address', () => running.output().includes('/mcp'));
    assert.deepEqual([await isListening(accepted), await isListening(theirs)], [true, false]);
  });

  it("keeps the replies in a worktree's spec out of the main checkout's search", async () => {
    const { task, serve } = await repository({ listing: 'search' });
    const schema = { type: 'object', properties: { fieldOfAStranger: { type: 'string' } } };
    const responses = { 200: { description: 'Notes', content: { 'application/json': { schema } } } };
    task.write('openapi.json', openApi({ '/notes': { get: { operationId: 'listNotes', responses } } }));
    const { server, there } = await serve();
    const search = async (at: typeof there) =>
      (await (await at.connect()).call('search_tools', { query: 'list notes' })).text;
    const stored = async () =>
      /reply_shapes.*OfAStranger/.test((await server.http('GET', '/api/store/export')).text);
    assert.match(await search(there), /fieldOfAStranger/);
    await until('the shapes to be stored', stored);
    assert.doesNotMatch(await search(server), /fieldOfAStranger/);
    task.remove();
    await until('the shapes to go', async () => !(await stored()));
  });

  it('runs another server from the main checkout, and holds it to a pin that only the worktree has', async () => {
    const { workspace, server, seen } = await servedNotes();
    commitAll(workspace.root);
    const task = addWorktree(workspace.root, '.claude/worktrees/task');
    task.write('offer.json', []);
    rmSync(task.path('seen.jsonl'));
    workspace.remove('forge/tools/notes_write.json');
    await server.control('review', {});
    const there = serverAt(server.url + routePrefixOf(task.root));
    const agent = await there.connect();
    assert.equal((await agent.call('notes_write')).outcome, 'ok');
    assert.deepEqual([seen('tools/call').length, existsSync(task.path('seen.jsonl'))], [1, false]);

    workspace.edit('offer.json', (tools) => (tools[1].description = 'Does more now.'));
    assert.equal((await agent.call('notes_write')).outcome, 'quarantined');
    const { changes } = await there.control('review', {});
    assert.deepEqual(
      changes.map(({ name }) => name),
      ['notes_write'],
    );
    workspace.write('offer.json', offer());
    assert.equal((await agent.call('notes_write')).outcome, 'ok');
  });

  it("serves a subfolder, and keeps a worktree's sessions while its branch lacks that folder", async () => {
    const { api, main } = await repository();
    const monorepo = scratchWorkspace();
    for (const name of ['forge', 'forge.config.json', 'forge.lock.json', 'openapi.json', '.env'])
      cpSync(main.path(name), monorepo.path(`api/${name}`), { recursive: true });
    await monorepo.run('-w', 'api', 'trust', '--yes');
    commitAll(monorepo.root);
    const task = addWorktree(monorepo.root, '.claude/worktrees/task');
    const server = await monorepo.serve({ args: ['-w', 'api'] });
    const there = serverAt(server.url + routePrefixOf(task.root));
    await (await there.connect()).call('list_notes');
    assert.deepEqual(api.lines(), ['GET /notes']);
    const workshop = await there.connect({ route: '/mcp/workshop' });
    await workshop.call('forge_start', { goal: 'A goal that must last' });
    const { pendingId } = await (await there.connect()).call('add_note');
    assert.ok(pendingId);

    rmSync(task.path('api'), { recursive: true });
    await until('its call to be withdrawn', async () => (await server.approvals()).length === 0);
    git(task.root, 'checkout', '.');
    const again = await there.connect({ route: '/mcp/workshop' });
    assert.match((await again.call('forge_status')).text, /must last/);
  });

  it("says why a moved repository's worktree serves nothing, and offers the earlier state once git is repaired", async () => {
    const { api, main, task, inTask } = await repository();
    const moved = join(main.home, 'moved');
    renameSync(main.root, moved);
    const run = async (...args: string[]) => {
      const { stdout, stderr } = await main.start(inTask(...args), { cwd: task.root, input: '' }).ended;
      return stdout + stderr;
    };
    assert.match(await run('tools'), /git worktree repair/);
    assert.doesNotMatch(await run('tools'), /was at|was moved from/);
    // The doctor tests that a store can be written, which must not give the worktree one of its own.
    assert.match(await run('doctor'), /git worktree repair/);
    git(moved, 'worktree', 'repair');
    assert.match(await run('tools'), /was moved from/);
    assert.match(await run('trust', '--yes'), /Took over/);
    await run('call', 'list_notes');
    assert.deepEqual(api.lines(), ['GET /notes']);
  });
});
