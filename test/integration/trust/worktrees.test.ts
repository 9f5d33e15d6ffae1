import assert from 'node:assert/strict';
import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { routePrefixOf } from '../../../src/domain/worktree.ts';
import { recordingApi } from '../../support/api.ts';
import { forgeError } from '../../support/failures.ts';
import { needProgram } from '../../support/programs.ts';
import { addWorktree, commitAll } from '../../support/repository.ts';
import { serverAt } from '../../support/server.ts';
import { until } from '../../support/wait.ts';
import type { Served, Workspace } from '../../support/workspace.ts';
import { authAt, finishLogin, openGuarded } from '../signin/fixture.ts';
import { NOTES_TOKEN, openNotes } from '../undo/notes.ts';
import { evalModel, openWorkshop, OVERDUE } from '../workshop/fixture.ts';

const EDIT_NOTE = 'forge/tools/edit_note.json';
const RETITLE = "for (const id of [1, 2, 3]) plan.edit_note({ id, title: 'New' });";

/** Commits a served workspace, and adds a worktree inside it, as coding agents do. */
function worktreeOf({ workspace, server }: { workspace: Workspace; server: Served }) {
  commitAll(workspace.root);
  const task = addWorktree(workspace.root, '.claude/worktrees/task');
  const there = serverAt(server.url + routePrefixOf(task.root));
  const changes = async () => (await there.control('review', {})).changes;
  const trust = async () => there.control('trust', { ids: (await changes()).map(({ id }) => id) });
  return { task, there, changes, trust };
}

async function notesWithWorktree() {
  const notes = await openNotes();
  const worktree = worktreeOf(notes);
  return { notes, ...worktree, agent: await worktree.there.connect() };
}

describe('what a worktree shares with its repository @long', () => {
  before(function () {
    return needProgram(this, 'git');
  });

  it('lets a write be undone from any checkout, with the tools of the one that made it', async () => {
    const { notes, task, there, agent } = await notesWithWorktree();
    const [fromMain, fromTask, fromGone] = [
      await notes.done('edit_note', { id: 1, title: 'New' }),
      await notes.done('edit_note', { id: 2, title: 'New' }, agent),
      await notes.done('edit_note', { id: 3, title: 'New' }, agent),
    ];
    const text = notes.workspace.read(EDIT_NOTE);
    notes.workspace.remove(EDIT_NOTE);
    assert.deepEqual((await notes.undo(fromTask)).kept, []);

    notes.workspace.write(EDIT_NOTE, text);
    rmSync(task.path(EDIT_NOTE));
    await notes.server.control('review', {});
    const { shown } = await there.control('undo.show', { id: fromMain });
    assert.deepEqual((await there.control('undo.run', { id: fromMain, shown })).kept, []);

    task.remove();
    assert.deepEqual((await notes.undo(fromGone)).kept, []);
    assert.deepEqual(
      [1, 2, 3].map((id) => notes.row(id).title),
      ['Note 1', 'Note 2', 'Note 3'],
    );
  });

  it('sends no waiting call or undo of the main checkout to an address that was accepted there', async () => {
    const { notes, task, trust } = await notesWithWorktree();
    const other = await recordingApi(() => ({ json: {} }));
    const done = await notes.done('add_note', { title: 'A' });
    const waiting = await notes.ask('add_note', { title: 'B' });
    const { api } = notes.workspace.readJson('forge.config.json');
    task.edit('forge.config.json', { api: { ...api, baseUrl: other.url } });
    await trust();

    assert.equal((await waiting.approve()).outcome, 'cancelled');
    assert.match((await notes.undo(done)).kept[0]!.reason, /another address/);
    assert.deepEqual([notes.writes(), other.lines().filter((line) => !line.startsWith('GET'))], [[], []]);
  });

  it("gives a script and its plan only the worktree's own tools", async () => {
    const { notes, task, agent } = await notesWithWorktree();
    const plan = await notes.ask('run_write_script', { code: RETITLE }, agent);
    for (const name of ['edit_note', 'get_note'])
      task.edit(`forge/tools/${name}.json`, { description: 'Something else.' });
    notes.api.requests.length = 0;

    assert.equal((await plan.approve()).isError, true);
    const read = { code: 'return tools.get_note({ id: 1 });' };
    assert.equal((await agent.call('run_read_script', read)).isError, true);
    assert.deepEqual(notes.api.lines(), []);
    assert.equal((await notes.agent.call('run_read_script', read)).outcome, 'ok');
  });

  for (const [what, act] of Object.entries<(server: Served) => Promise<unknown>>({
    retires: (server) => server.control('retire', { names: ['edit_note'] }),
    'switches the profile of': (server) => server.control('profiles.use', { name: 'staging' }),
  })) {
    it(`stops a running plan when a person ${what} its tool in the main checkout`, async () => {
      const { notes, agent } = await notesWithWorktree();
      await notes.configure({ profiles: { staging: {} } });
      const plan = await notes.ask('run_write_script', { code: RETITLE }, agent);
      notes.intercept = async ({ method }) => {
        if (method === 'PATCH') await act(notes.server);
      };
      assert.equal((await plan.approve()).isError, true);
      assert.deepEqual(notes.writes(), ['PATCH /notes/1']);
    });
  }

  it('warns that a version accepted there takes the earlier one from the other checkouts', async () => {
    const { notes, task, changes, trust } = await notesWithWorktree();
    task.edit(EDIT_NOTE, { description: 'Changes a note.' });
    assert.equal((await changes())[0]!.caution, undefined);
    await trust();
    assert.equal((await notes.agent.call('edit_note', { id: 1 })).outcome, 'pending');

    task.edit(EDIT_NOTE, { risk: 'HIGH' });
    assert.match((await changes())[0]!.caution ?? '', /other checkouts/);
    await trust();
    assert.equal((await notes.agent.call('edit_note', { id: 2 })).outcome, 'quarantined');
  });

  it('is neither written nor read through a link that leads out of the worktree', async () => {
    const { notes, task, there, agent } = await notesWithWorktree();
    const { workspace } = notes;
    const link = (name: string, target: string) => {
      rmSync(task.path(name), { recursive: true, force: true });
      symlinkSync(target, task.path(name));
    };
    const before = workspace.read(EDIT_NOTE);
    link('forge/verifiers', workspace.path('forge/tools'));
    task.edit(EDIT_NOTE, { description: 'Something else.' });
    await until('the edit', async () => (await agent.call('edit_note', { id: 1 })).outcome !== 'pending');
    await workspace.attempt('-w', task.root, 'restore', 'edit_note');
    assert.equal(workspace.exists(EDIT_NOTE) && workspace.read(EDIT_NOTE), before);
    await assert.rejects(
      there.control('draft', { all: true }),
      forgeError('forbidden', { file: 'forge/verifiers' }),
    );
    assert.match(JSON.stringify(await workspace.attempt('-w', task.root, 'doctor')), /leads out/);
    rmSync(task.path('forge/verifiers'));
    link('.gitignore', workspace.path(EDIT_NOTE));
    await workspace.attempt('-w', task.root, 'init', 'openapi.json');
    assert.equal(workspace.read(EDIT_NOTE), before);
    rmSync(task.path('.gitignore'));

    workspace.write('.env', 'OTHER_KEY=only-in-the-main-checkout\n');
    const { description, inputSchema, mcpRouting } = workspace.readJson('forge/tools/get_note.json');
    task.write('forge/tools/tidy.json', {
      formatVersion: 2,
      name: 'tidy',
      description: 'Tidies the notes.',
      risk: 'LOW',
      inputSchema: { type: 'object' },
      requests: { get_note: { description, inputSchema, mcpRouting } },
    });
    task.write('forge/tools/tidy.js', 'return 1;');
    const shown = async () => JSON.stringify(await workspace.attempt('-w', task.root, 'trust'));
    const lock = JSON.parse(readFileSync(task.path('forge.lock.json'), 'utf8'));
    task.edit('forge.lock.json', { tools: { ...lock.tools, tidy: lock.tools.get_note } });
    assert.match(await shown(), /return 1/);
    // A link to a folder in the worktree may hold the one that leads out.
    task.write('kept/README', '');
    link('forge/skills', task.path('kept'));
    assert.match(await shown(), /return 1/);
    link('kept/notes.md', workspace.path('.env'));
    assert.doesNotMatch(await shown(), /only-in-the-main/);
    rmSync(task.path('kept/notes.md'));
    link('forge/tools/tidy.js', workspace.path('.env'));
    assert.doesNotMatch(await shown(), /only-in-the-main/);
    assert.match(await shown(), /tidy\.js.*leads out of this worktree/);

    rmSync(task.path('forge/tools/tidy.js'));
    await there.control('review', {});
    assert.equal((await agent.call('get_note', { id: 1 })).outcome, 'ok');
    assert.equal(notes.api.requests.at(-1)!.headers.authorization, `Bearer ${NOTES_TOKEN}`);
  });

  it("rates a trial by the repository's accepted tools, and promotes into the worktree's files alone", async () => {
    const shop = await openWorkshop(await evalModel());
    const { task, there } = worktreeOf(shop);
    const lock = shop.workspace.read('forge.lock.json');
    shop.workspace.edit('forge/tools/get_order.json', (tool) => (tool.risk = 'HIGH'));
    await shop.workspace.run('trust', '--yes');
    const raised = shop.workspace.read('forge.lock.json');
    rmSync(task.path('forge/tools/get_order.json'));
    task.write('forge.lock.json', lock.replace('"promoted"', '"retired"'));
    shop.agent = await there.connect({ route: '/mcp/workshop' });

    const sly = await shop.start();
    const orient: [string, object][] = [['forge_choose', { operation: 'GET /orders/{id}' }]];
    await sly.reach('tool-writing', { ...OVERDUE, orient });
    await sly.call('forge_try', { arguments: { id: '7' } });
    const trial = await shop.server.nextApproval();
    assert.deepEqual([trial.riskLevel, trial.worktree], ['HIGH', task.root]);
    await shop.server.control('approvals.deny', { id: trial.id });
    await there.control('workshop.drop', { session: sly.session });

    const forging = await shop.start();
    await forging.reach('promote');
    assert.equal((await forging.promote()).json().status, 'promoted');
    const isServedBy = async (server: Pick<Served, 'connect'>) =>
      (await (await server.connect()).toolNames()).includes('find_overdue_orders');
    assert.deepEqual([await isServedBy(there), await isServedBy(shop.server)], [true, false]);
    assert.equal(shop.workspace.read('forge.lock.json'), raised);
  });

  it("adds an agent's operation to the worktree's spec alone, and only for the accepted origin", async () => {
    const shop = await openWorkshop();
    await shop.server.control('init', { api: 'bare', baseUrl: shop.api.url });
    const { task, there } = worktreeOf(shop);
    const other = await recordingApi();
    const { bare } = shop.workspace.readJson('forge.config.json').apis;
    const spec = shop.workspace.read(bare.spec);
    task.edit('forge.config.json', { apis: { bare: { ...bare, baseUrl: other.url } } });
    shop.agent = await there.connect({ route: '/mcp/workshop' });
    const { call } = await shop.start();

    const add = (url: string) => call('forge_add_operation', { curl: `curl ${url}/reminders` });
    assert.match((await add(other.url)).text, /Only the user can connect another origin/);
    assert.deepEqual((await add(shop.api.url)).json().added, ['GET /reminders']);
    assert.match(readFileSync(task.path(bare.spec), 'utf8'), /reminders/);
    assert.equal(shop.workspace.read(bare.spec), spec);
  });

  it("has one sign-in, whose issuer and API no worktree's config chooses", async () => {
    const { workspace, issuer } = await openGuarded();
    const server = await workspace.serve();
    const { task, there } = worktreeOf({ workspace, server });
    const other = await recordingApi();
    task.edit('forge.config.json', {
      api: { spec: 'openapi.json', baseUrl: other.url, auth: authAt(other) },
    });
    await finishLogin(workspace.start(['-w', task.root, 'login']), issuer);

    const agents = await Promise.all([server.connect(), there.connect()]);
    for (const agent of agents) assert.deepEqual((await agent.call('get_me')).json(), { user: 'ada' });
    await server.control('signIn.logout', {});
    assert.equal((await agents[1].call('get_me')).isError, true);
    assert.deepEqual(other.lines(), []);
  });
});
