import assert from 'node:assert/strict';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { openApi, recordingApi } from '../../support/api.ts';
import { assertOutcome, forgeError } from '../../support/failures.ts';
import type { Agent } from '../../support/mcp.ts';
import { needProgram } from '../../support/programs.ts';
import { until } from '../../support/wait.ts';
import { scratchWorkspace, type Served } from '../../support/workspace.ts';
import { shellIn } from '../docs/reader.ts';
import { addressIn, authAt, finishLogin, openGuarded, signIn } from './fixture.ts';

describe('signing in to an API', () => {
  let guarded: Awaited<ReturnType<typeof openGuarded>>;
  let server: Served;
  let agent: Agent;
  before(async () => {
    guarded = await openGuarded();
    server = await guarded.workspace.serve();
    agent = await server.connect();
  });
  beforeEach(async () => {
    await server.control('signIn.logout', {});
    await server.control('signIn.dismiss', {});
    guarded.note.title = 'Old';
  });
  const status = async () => (await server.control('signIn.list', {})).signIns[0]!;
  const login = (...args: string[]) => guarded.workspace.start(['login', '--no-browser', ...args]);
  async function approve(id = '') {
    await server.control('approvals.approve', { id });
    return until('the result', async () => {
      const result = await agent.call('wait_for_user', { id });
      return result.outcome !== 'pending' && result;
    });
  }

  it('raises a card and tells the agent to ask, and no write waits for approval', async () => {
    const events = await server.events();
    const sent = guarded.api.requests.length;
    const { text } = await agent.call('get_me');
    assert.match(text, /not signed in.*Ask them to sign in.*wait/);
    assert.doesNotMatch(text, /http|forge-mcp/);
    assertOutcome(await agent.call('edit_note', { id: 1, title: 'New' }), 'upstream_error', /not signed in/);
    assert.deepEqual([guarded.api.requests.length, await server.approvals()], [sent, []]);
    assert.ok((await status()).neededSince);
    await until('the event', () => events.ofType('changed').some(({ what }) => what === 'signIns'));

    await signIn(server, guarded.issuer);
    assert.equal((await status()).neededSince, undefined);
  });

  it('opens the browser, calls as that person, and revokes the tokens at logout', async () => {
    const { workspace, issuer, api } = guarded;
    const browser = join(workspace.home, 'browser');
    writeFileSync(browser, `#!/bin/sh\nprintf %s "$1" > '${workspace.path('opened')}'`);
    chmodSync(browser, 0o700);
    const { stdout } = await finishLogin(
      workspace.start(['login'], { env: { BROWSER: browser } }),
      issuer,
      'grace',
    );
    assert.match(stdout, /Signed in to the API "default" as grace/);
    await until(
      'the browser',
      () => workspace.exists('opened') && workspace.read('opened') === stdout.split('\n')[0],
    );
    assert.deepEqual((await agent.call('get_me')).json(), { user: 'grace' });
    assert.match(await workspace.run('doctor'), /takes the sign-in of grace/);

    const { authorization } = api.requests.findLast(({ headers }) => headers.authorization)!.headers;
    assert.match(await workspace.run('logout'), /has revoked the tokens/);
    assert.equal(await issuer.userOf(authorization), undefined);
    assert.match(await workspace.run('doctor'), /Nobody is signed in[^]*forge-mcp login/);
  });

  it('takes an address that is pasted, after one that is wrong', async () => {
    const running = login();
    const address = await addressIn(running);
    running.child.stdin.write(`${address}\n`);
    await running.waitFor('the warning', () => running.output().includes('not the address'));
    running.child.stdin.write(` ${await guarded.issuer.approve(address)}\r\n`);
    assert.equal((await running.ended).code, 0);
  });

  it('names a refused consent, and keeps the earlier sign-in', async () => {
    await signIn(server, guarded.issuer);
    const running = login();
    const page = await fetch(await guarded.issuer.approve(await addressIn(running), ''));
    assert.match(await page.text(), /refused at the issuer \(access_denied/);
    const { code, stderr } = await running.ended;
    assert.deepEqual(
      [code, /refused at the issuer/.test(stderr), (await status()).state],
      [1, true, 'signed-in'],
    );
  });

  it('stops listening when the command is interrupted', async () => {
    const running = login();
    const redirect = new URL(await addressIn(running)).searchParams.get('redirect_uri')!;
    await running.stop('SIGINT');
    await until('the port to close', () =>
      fetch(redirect).then(
        () => false,
        () => true,
      ),
    );
  });

  it('has login, logout and an export of tokens confirmed in an attached editor', async () => {
    const { workspace, issuer } = guarded;
    await signIn(server, issuer);
    const { editorKey } = readServerRecord(stateFolder(workspace.root, workspace.env))!;
    const editor = await server.events('editor', editorKey);
    const answered = new Set<string>();
    for (const [args, shown] of [
      [['login', '--no-browser'], `Issuer: ${issuer.url}`],
      [['logout'], 'Sign out of'],
      [['store', 'export', '--sign-ins'], 'Export your sign-ins'],
    ] as const) {
      const running = workspace.start(args, { env: { FORGE_ADMIN_KEY: undefined } });
      const { id, input } = await running.waitFor('the question', () =>
        editor.ofType('request').find((one) => one.service === 'confirm' && !answered.has(one.id)),
      );
      answered.add(id);
      assert.ok(JSON.stringify(input).includes(shown));
      await server.control('editor.reply', { id, output: { confirmed: false } }, editorKey);
      const { code, stdout, stderr } = await running.ended;
      assert.deepEqual([code, stdout, /not confirmed/.test(stderr)], [1, '', true]);
    }
    assert.equal((await status()).state, 'signed-in');
  });

  it('voids an approval when another account signs in, but not when the same one does', async () => {
    await signIn(server, guarded.issuer);
    const first = await agent.call('edit_note', { id: 1, title: 'A' });
    const second = await agent.call('edit_note', { id: 1, title: 'B' });
    assert.match((await server.nextApproval()).request, /Sent as ada/);
    await signIn(server, guarded.issuer, 'grace');
    assertOutcome(await approve(first.pendingId), 'cancelled', /another account has signed in/);
    assert.equal(guarded.note.title, 'Old');
    await signIn(server, guarded.issuer);
    assertOutcome(await approve(second.pendingId), 'ok');
  });

  it("voids the approval of a script's plan too", async () => {
    await signIn(server, guarded.issuer);
    const { pendingId } = await agent.call('run_write_script', {
      code: "plan.edit_note({ id: 1, title: 'A' });",
    });
    await signIn(server, guarded.issuer, 'grace');
    assertOutcome(await approve(pendingId), 'cancelled');
    assert.equal(guarded.note.title, 'Old');
  });

  it('covers with a grant only the account that its approval named', async () => {
    const edit = (title: string) => agent.call('edit_note', { id: 1, title });
    const plan = () => agent.call('run_write_script', { code: "plan.edit_note({ id: 1, title: 'P' });" });
    await signIn(server, guarded.issuer);
    const { pendingId: id = '' } = await edit('A');
    await server.control('approvals.approve', { id, grantMinutes: 5 });
    await until('the result', async () => (await agent.call('wait_for_user', { id })).outcome === 'ok');
    try {
      await signIn(server, guarded.issuer, 'grace');
      assert.deepEqual([(await edit('B')).outcome, (await plan()).outcome], ['pending', 'pending']);
    } finally {
      for (const one of await server.approvals()) await server.control('approvals.deny', { id: one.id });
      await signIn(server, guarded.issuer);
    }
    assert.deepEqual([(await edit('C')).outcome, (await plan()).outcome], ['ok', 'ok']);
    for (const one of (await server.control('grants.list', {})).grants)
      await server.control('grants.revoke', { id: one.id });
  });

  it("replays a tool's test with nobody signed in", async () => {
    await signIn(server, guarded.issuer);
    await guarded.workspace.run('record', 'get_me');
    await server.control('signIn.logout', {});
    assert.match(await guarded.workspace.run('test', 'get_me'), /1 (test )?passed/);
  });

  it('undoes a write only as the account that made it', async () => {
    await signIn(server, guarded.issuer);
    const { pendingId: id = '' } = await agent.call('edit_note', { id: 1, title: 'New' });
    await approve(id);
    const { shown } = await server.control('undo.show', { id });
    await signIn(server, guarded.issuer, 'grace');
    assert.match((await server.control('undo.run', { id, shown })).kept[0]!.reason, /another account/);
    assert.equal(guarded.note.title, 'New');
    await signIn(server, guarded.issuer);
    await server.control('undo.run', { id, shown });
    assert.equal(guarded.note.title, 'Old');
  });

  it('moves a sign-in to another store only when asked', async () => {
    await signIn(server, guarded.issuer);
    for (const [flags, works] of [
      [[], false],
      [['--sign-ins'], true],
    ] as const) {
      const copy = scratchWorkspace({ 'forge.config.json': guarded.workspace.read('forge.config.json') });
      await guarded.workspace.run('store', 'export', copy.path('store.jsonl'), ...flags);
      await copy.run('store', 'import', 'store.jsonl');
      assert.equal((await copy.json('logout')).wasSignedIn, works);
    }
  });

  it('reads a public spec before a sign-in, and a guarded one after it', async () => {
    const { issuer } = guarded;
    const spec = openApi({ '/a': { get: {} } });
    const host = await recordingApi(async ({ url, headers }) =>
      url === '/public.json' || (await issuer.userOf(headers.authorization))
        ? { json: spec }
        : { status: 401 },
    );
    const apiWith = (name: string) => ({
      spec: `${host.url}/${name}.json`,
      baseUrl: host.url,
      auth: authAt(issuer),
    });
    const workspace = scratchWorkspace({
      'forge.config.json': { api: apiWith('private'), apis: { open: apiWith('public') } },
    });
    const own = await workspace.serve();
    await workspace.run('trust', '--yes');
    await own.control('draft', { api: 'open', all: true });
    await assert.rejects(own.control('draft', { api: 'default', all: true }), /signed in.*forge-mcp login/);
    assert.ok((await own.control('signIn.list', {})).signIns.every((one) => !one.neededSince));
    await assert.rejects(own.control('signIn.begin', {}), /several sign-ins/);
    await finishLogin(workspace.start(['login', 'default', '--no-browser']), issuer);
    assert.equal((await own.control('draft', { api: 'default', all: true })).drafted.length, 1);
  });

  it('says which names there are', async () => {
    await assert.rejects(
      server.control('signIn.begin', { name: 'shop' }),
      forgeError('not_found', /"shop".*"default"/),
    );
  });
});

describe('init, for a spec with a sign-in', () => {
  const flows = {
    authorizationCode: { authorizationUrl: 'https://id.test/a', tokenUrl: 'https://id.test/t' },
  };
  const spec = openApi(
    { '/a': { get: {} } },
    {
      servers: [{ url: 'https://api.test' }],
      components: { securitySchemes: { o: { type: 'oauth2', flows } } },
    },
  );

  it('asks at a terminal @long', async function () {
    await needProgram(this, 'tmux');
    const workspace = scratchWorkspace({ 'openapi.json': spec });
    await shellIn(workspace).runAtTerminal('forge-mcp init openapi.json', [
      [/Which should Forge use[^]*You sign in at/, 'Down', 'Enter'],
      [/client ID/, 'mine', 'Enter'],
    ]);
    const { flow, clientId } = workspace.readJson('forge.config.json').api.auth;
    assert.deepEqual([flow, clientId], ['code', 'mine']);
  });

  it('lists the ways in, writes the chosen one, and shows its issuer', async () => {
    const workspace = scratchWorkspace({ 'openapi.json': spec });
    assert.match(
      await workspace.run('init', 'openapi.json'),
      /several ways in[^]*--auth bearer[^]*--auth code --client-id/,
    );
    const output = await workspace.run('init', 'openapi.json', '--auth', 'code', '--client-id', 'mine');
    assert.match(
      output,
      /api\.test +gets the token of your sign-in at https:\/\/id\.test[^]*signs you in[^]*forge-mcp login/,
    );
    assert.deepEqual(workspace.readJson('forge.config.json').api.auth, {
      type: 'oauth2',
      flow: 'code',
      clientId: 'mine',
      ...flows.authorizationCode,
    });

    workspace.edit('forge.config.json', ({ api }) => (api.auth.issuer = 'https://other.test'));
    assert.match(await workspace.run('trust', '--yes'), /sign-in at https:\/\/other\.test/);
  });

  it('writes a sign-in that the spec leaves out, and names the login wherever one is missing', async () => {
    const workspace = scratchWorkspace({
      'openapi.json': openApi(
        { '/a': { get: {} } },
        {
          servers: [{ url: 'https://api.test' }],
          components: {
            securitySchemes: { a: { type: 'http', scheme: 'bearer' }, b: { type: 'http', scheme: 'basic' } },
          },
        },
      ),
    });
    const init = async (...more: string[]) => workspace.start(['init', 'openapi.json', ...more]).ended;
    assert.match((await init('--client-id', 'mine')).stderr, /add --issuer <url>/);
    assert.match((await init('--issuer', 'https://api.test')).stderr, /--issuer needs --client-id/);
    assert.match((await init('--issuer', 'http://id.test', '--client-id', 'mine')).stderr, /must use https/);
    assert.ok(!workspace.exists('forge.config.json'));

    assert.match((await init()).stdout, /--auth basic.*\n +--issuer <url>/);
    const { stdout } = await init('--issuer', 'https://api.test', '--client-id', 'mine');
    assert.match(stdout, /signs you in, and gets the token of your sign-in\n[^]*forge-mcp login\n/);
    assert.deepEqual(workspace.readJson('forge.config.json').api.auth, {
      type: 'oauth2',
      flow: 'code',
      issuer: 'https://api.test',
      clientId: 'mine',
    });

    const login = /Next, to sign in: forge-mcp login$/m;
    workspace.edit('forge.config.json', (config) => (config.profiles = { other: {} }));
    assert.match(await workspace.run('trust', '--yes'), login);
    assert.match(await workspace.run('use', 'other'), login);
    const { drafted } = await workspace.json('draft', '--all');
    await workspace.run('promote', '--all');
    assert.match((await workspace.start(['call', drafted[0].name]).ended).stdout, login);
  });
});
