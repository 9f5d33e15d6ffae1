import assert from 'node:assert/strict';
import { openApi, recordingApi, type RecordingApi, type Reply } from '../../support/api.ts';
import { assertOutcome, forgeError } from '../../support/failures.ts';
import { AGENT_KEY } from '../../support/server.ts';
import { openShop, toolFile, type Shop } from '../../support/shop.ts';
import { gate, until } from '../../support/wait.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { servedNotes, trustAll } from '../kinds/notes.ts';
import { openGuarded, signIn } from '../signin/fixture.ts';
import { NOTES_TOKEN, openNotes, type Notes } from '../undo/notes.ts';
import { openWorkshop, OVERDUE } from '../workshop/fixture.ts';

const STAGING_TOKEN = 'staging-token-4c1f09be77a3';
const EDIT = { id: 1, title: 'New' };

describe('profiles', () => {
  let notes: Notes;
  // Both have one address, so that a request looks the same under either. Only the token tells them apart.
  const staging = { api: { auth: { secret: 'STAGING_TOKEN' } } };
  const profiles = { staging, production: { environment: 'production' } };
  const use = (name: string) => notes.server.control('profiles.use', { name });
  const switchDuring = (verb: string) => {
    notes.intercept = async ({ method }) => {
      if (method === verb) await use('staging');
    };
  };
  const toStaging = () =>
    notes.api.requests.filter(({ headers }) => headers.authorization?.includes(STAGING_TOKEN));

  before(async () => {
    notes = await openNotes({ STAGING_TOKEN });
    notes.workspace.edit('forge.config.json', (config) => (config.profiles = profiles));
    await trustAll(notes.server);
  });
  beforeEach(async () => {
    await notes.reset();
    await use('default');
    for (const { id } of (await notes.server.control('grants.list', {})).grants)
      await notes.server.control('grants.revoke', { id });
  });

  it('are switched by a person under a connected client, audited, and named in the log', async () => {
    const { workspace, agent, server } = notes;
    const heard = agent.listChanges();
    await agent.call('get_note', { id: 1 });
    assert.match(
      await workspace.run('use', 'staging'),
      /from default to staging[^]*go\n +http\S+ gets STAGING_TOKEN/,
    );
    await agent.call('get_note', { id: 1 });
    assert.deepEqual(
      notes.api.requests.map(({ headers }) => headers.authorization),
      [`Bearer ${NOTES_TOKEN}`, `Bearer ${STAGING_TOKEN}`],
    );
    await until('the client to hear of it', () => agent.listChanges() > heard);
    assert.match(
      await workspace.run('log', '--limit', '2'),
      /PROFILE.*\n.*agent +staging.*\n.*agent +default/,
    );
    assert.match(await workspace.run('audit', '--limit', '1'), /use profile +staging, after default/);
    assert.match(await workspace.run('use'), /\* staging[^]*staging is in use/);
    const { profile, config } = await server.control('status', {});
    assert.deepEqual(
      [profile, config, (await server.control('review', {})).changes],
      ['staging', 'accepted', []],
    );
  });

  it("are not switched by the agents' key, nor to one that is unknown or not accepted", async () => {
    const body = { name: 'staging' };
    const { status } = await notes.server.http('POST', '/api/control/profiles.use', { key: AGENT_KEY, body });
    assert.ok(status === 401 || status === 403);
    await assert.rejects(use('stagin'), forgeError('not_found', /Did you mean "staging"/));
    notes.workspace.write('forge.config.local.json', { profiles: { mine: {} } });
    await assert.rejects(use('mine'), forgeError('forbidden', /not been accepted/));
    notes.workspace.remove('forge.config.local.json');
    assert.equal((await notes.server.control('profiles.list', {})).profile, 'default');
  });

  it('each rate a call by their own settings', async () => {
    await use('production');
    const { outcome, riskLevel } = await notes.agent.call('get_note', { id: 1 });
    assert.deepEqual([outcome, riskLevel], ['pending', 'MEDIUM']);
  });

  it('keep a waiting call for its own profile, with its preview', async () => {
    const { id, approve } = await notes.ask('edit_note', EDIT);
    assert.equal((await use('staging')).waiting, 1);
    await assert.rejects(approve(), forgeError('conflict', /belongs to the profile "default"/));
    assert.notEqual((await notes.ask('edit_note', EDIT)).id, id);
    const { approvals } = (await notes.server.http('GET', '/api/mcp/approvals')).json();
    assert.deepEqual(approvals.map(({ profile }) => profile).sort(), ['default', 'staging']);
    assert.match(await notes.workspace.run('approvals'), /edit_note under the profile staging/);
    assert.deepEqual(notes.writes(), []);

    await use('default');
    assert.equal((await approve()).outcome, 'ok');
    assert.equal(
      notes.api.requests.find(({ method }) => method === 'PATCH')!.headers.authorization,
      `Bearer ${NOTES_TOKEN}`,
    );
  });

  it('stop a plan that is running', async () => {
    const { approve } = await notes.plan("for (const id of [1, 2, 3]) plan.edit_note({ id, title: 'New' });");
    switchDuring('PATCH');
    const { outcome, text } = await approve();
    assert.deepEqual([outcome, notes.writes(), toStaging()], ['cancelled', ['PATCH /notes/1'], []]);
    assert.match(text, /switched to "staging"/);
  });

  it('stop a script that is running, even if it goes on after the error', async () => {
    switchDuring('GET');
    const code = `await tools.get_note({ id: 1 });
      await tools.get_note({ id: 2 }).catch(() => {});
      plan.edit_note({ id: 1, title: 'New' });`;
    const { isError, text } = await notes.agent.call('run_write_script', { code });
    assert.deepEqual(
      [isError, notes.api.lines(), await notes.server.approvals()],
      [true, ['GET /notes/1'], []],
    );
    assert.match(text, /switched to "staging"/);
    const { calls } = await notes.server.control('log', { limit: 3 });
    assert.deepEqual(
      calls.map(({ profile }) => profile),
      ['default', 'default', 'default'],
    );
  });

  it('keep a grant to their own', async () => {
    const { id } = await notes.ask('edit_note', EDIT);
    await notes.server.control('approvals.approve', { id, grantMinutes: 5 });
    const outcomes: string[] = [];
    for (const name of ['staging', 'default']) {
      await use(name);
      outcomes.push((await notes.agent.call('edit_note', { id: 2, title: name })).outcome);
    }
    assert.deepEqual(outcomes, ['pending', 'ok']);
  });

  it('keep an undo to their own, and stop one that is running', async () => {
    const code = "for (const id of [1, 2]) plan.edit_note({ id, title: 'New' });";
    const id = await notes.done('run_write_script', { code });
    await use('staging');
    assert.deepEqual((await notes.server.control('undo.list', {})).undos, []);
    await assert.rejects(notes.undo(id), forgeError('conflict', /belongs to the profile "default"/));

    await use('default');
    switchDuring('PATCH');
    await notes.undo(id);
    assert.deepEqual([notes.writes(), toStaging()], [['PATCH /notes/2'], []]);
    notes.intercept = () => {};
    await use('default');
    await notes.undo(id);
    assert.deepEqual([notes.row(1).title, notes.row(2).title], ['Note 1', 'Note 2']);
  });

  it("refuse a key's own credential under another profile", async () => {
    const credentials = [{ api: 'default', secret: 'NOTES_TOKEN' }];
    const { token } = await notes.server.control('keys.add', { name: 'own', credentials });
    const agent = await notes.server.connect({ key: token });
    assert.equal((await agent.call('get_note', { id: 1 })).outcome, 'ok');
    await use('staging');
    assert.match((await agent.call('get_note', { id: 1 })).text, /own credential for the profile "default"/);
    assert.equal(notes.api.requests.length, 1);
  });

  it('send nothing once the one in use is gone', async () => {
    await use('staging');
    const done = await notes.done('edit_note', EDIT);
    const { approve } = await notes.ask('edit_note', { id: 2, title: 'New' });
    notes.api.requests.length = 0;
    await notes.edit('forge.config.json', (config) => delete config.profiles);
    const { diagnostics } = await notes.server.control('status', {});
    assert.match(diagnostics[0]?.message ?? '', /"staging" is in use, but/);
    const { outcome, text } = await notes.agent.call('get_note', { id: 1 });
    const { findings } = await notes.server.control('doctor', {});
    assert.deepEqual([outcome, notes.api.requests], ['cancelled', []]);
    assert.match(text, /"staging" is in use, but the accepted settings no longer have it/);
    assert.ok(findings.some(({ status, message }) => status === 'error' && message.includes('"staging"')));
    await use('default');
    assert.equal((await notes.agent.call('get_note', { id: 1 })).outcome, 'ok');
    assert.deepEqual((await notes.server.control('status', {})).diagnostics, []);
    const gone = forgeError('conflict', /"staging", which the accepted settings no longer have/);
    await assert.rejects(approve(), gone);
    await assert.rejects(notes.undo(done), gone);
  });
});

describe('a shop with a second environment', () => {
  let shop: Shop;
  let staging: RecordingApi;
  const use = (name: string) => shop.server.control('profiles.use', { name });
  const tokensAt = ({ requests }: RecordingApi) => requests.map(({ headers }) => headers.authorization);

  before(async () => {
    staging = await recordingApi();
    const profiles = {
      staging: { api: { baseUrl: staging.url, auth: { secret: 'STAGING_TOKEN' } } },
      bare: { api: null },
    };
    shop = await openShop({ profiles, approvals: { from: 'CRITICAL' }, listing: 'search' });
    shop.workspace.write('.env', `STAGING_TOKEN=${STAGING_TOKEN}\n`);
    shop.workspace.edit(toolFile('create_order'), (tool) => {
      tool.formatVersion = 2;
      tool.mcpRouting.wait = { done: "state == 'done'", endpoint: '/jobs/{reply.job}' };
    });
    await shop.trust();
  });
  beforeEach(async () => {
    await shop.reset();
    staging.requests.length = 0;
    await use('staging');
  });

  /** Staging gives these replies, and a person switches away before the first. */
  async function assertEndsInStaging(replies: Reply[], name: string, args: Record<string, unknown>) {
    staging.respond = async () => {
      await use('default');
      return replies[staging.requests.length - 1]!;
    };
    assertOutcome(await shop.agent.call(name, args), 'ok');
    assert.deepEqual(
      [tokensAt(staging), shop.api.requests, (await shop.log(1))[0]?.profile],
      [replies.map(() => `Bearer ${STAGING_TOKEN}`), [], 'staging'],
    );
  }

  it('ends a job where it began', async () => {
    const replies = [{ status: 202, json: { job: 7 } }, { json: { state: 'done' } }];
    await assertEndsInStaging(replies, 'create_order', { item: 'tea' });
  });

  it('ends a read of several pages where it began', async () => {
    const link = `<${staging.url}/orders?page=2>; rel="next"`;
    const replies = [{ json: [{ id: 1 }], headers: { link } }, { json: [{ id: 2 }] }];
    await assertEndsInStaging(replies, 'call_read_tool', { name: 'list_orders', pages: 'all' });
  });

  it('records a test under the profile in use, which passes under any', async () => {
    staging.respond = () => ({ json: [{ id: 1 }] });
    await shop.workspace.run('record', 'list_orders');
    for (const name of ['staging', 'default', 'bare']) {
      await use(name);
      assert.match(await shop.workspace.run('test'), /1 .*passed/);
    }
    assert.deepEqual([tokensAt(staging), shop.api.requests], [[`Bearer ${STAGING_TOKEN}`], []]);
  });

  it('names the profile that leaves an API out', async () => {
    await use('bare');
    const cause = /The profile "bare" leaves out the API "default"/;
    assert.match((await shop.agent.call('list_orders')).text, cause);
    const { findings } = await shop.server.control('doctor', {});
    assert.match(findings.find(({ subject }) => subject === 'api')?.message ?? '', cause);
  });
});

describe('what belongs to a profile', () => {
  const SPEC = openApi({ '/me': { get: { operationId: 'getMe', responses: {} } } });

  it('has its secrets masked under any other, and asked for only under its own', async () => {
    const api = await recordingApi(() => ({ json: { leaked: STAGING_TOKEN } }));
    const naming = (secret: string) => ({ api: { auth: { type: 'bearer', secret } } });
    const config = {
      api: { spec: 'openapi.json', baseUrl: api.url },
      profiles: { staging: naming('STAGING_TOKEN'), live: naming('LIVE_TOKEN') },
    };
    const workspace = scratchWorkspace(
      { 'openapi.json': SPEC, 'forge.config.json': config },
      { STAGING_TOKEN },
    );
    assert.match(await workspace.run('trust', '--yes'), /LIVE_TOKEN/);
    for (const step of ['draft', 'promote']) await workspace.run(step, '--all');
    assert.match(await workspace.run('call', 'get_me'), /"leaked": ?"\[REDACTED\]"/);

    const server = await workspace.serve();
    assert.deepEqual((await (await server.connect()).call('get_me')).json(), { leaked: '[REDACTED]' });
    const missing = async () =>
      (await server.control('doctor', {})).findings
        .filter(({ subject }) => subject === 'secrets')
        .flatMap(({ secrets = [] }) => secrets);
    assert.deepEqual(await missing(), []);
    assert.deepEqual((await server.control('profiles.use', { name: 'live' })).missingSecrets, ['LIVE_TOKEN']);
    assert.deepEqual(await missing(), ['LIVE_TOKEN']);
    await server.stop('SIGKILL');
    assert.equal((await workspace.json('use')).profile, 'live');
  });

  for (const [what, auth, sent] of [
    ['cookies', () => ({ type: 'login', endpoint: '/login', secretField: 'password' }), 'cookie'],
    [
      'traded tokens',
      (url: string) => ({ type: 'oauth2', tokenUrl: `${url}/login`, clientId: 'a' }),
      'authorization',
    ],
  ] as const) {
    it(`keeps its ${what} apart, and has them again after switching back`, async () => {
      let logins = 0;
      const api = await recordingApi(({ url }) => {
        if (url !== '/login') return {};
        const value = `session-${++logins}-5d20c1e7`;
        return {
          json: { access_token: value, token_type: 'Bearer' },
          headers: { 'set-cookie': `sid=${value}` },
        };
      });
      const config = {
        api: { spec: 'openapi.json', baseUrl: api.url, auth: { ...auth(api.url), secret: 'STAGING_TOKEN' } },
        profiles: { staging: { api: { headers: { 'X-Tenant': 'staging' } } } },
      };
      const workspace = scratchWorkspace(
        { 'openapi.json': SPEC, 'forge.config.json': config },
        { STAGING_TOKEN },
      );
      const server = await workspace.serve();
      for (const step of ['draft', 'promote'] as const) await server.control(step, { all: true });
      const agent = await server.connect();
      for (const name of ['default', 'staging', 'default', 'staging']) {
        await server.control('profiles.use', { name });
        await agent.call('get_me');
      }
      const sessions = api.requests.flatMap(
        ({ headers }) => /session-(\d)/.exec(headers[sent] ?? '')?.[1] ?? [],
      );
      assert.deepEqual(sessions, ['1', '2', '1', '2']);
    });
  }

  it('keeps its sign-in apart, until a logout that follows its removal', async () => {
    const { issuer, workspace } = await openGuarded();
    workspace.edit('forge.config.json', (config) => (config.profiles = { staging: {}, live: {} }));
    const server = await workspace.serve();
    await trustAll(server);
    const agent = await server.connect();
    const userUnder = async (name: string) => {
      await server.control('profiles.use', { name });
      return (await agent.call('get_me')).text;
    };
    await signIn(server, issuer, 'ada');
    assert.match(await userUnder('staging'), /not signed in to the API "default" under the profile staging/);
    await signIn(server, issuer, 'bob');
    assert.match(await userUnder('default'), /ada/);
    await server.control('signIn.logout', {});
    assert.match(await userUnder('staging'), /bob/);

    await userUnder('default');
    workspace.edit('forge.config.json', (config) => delete config.profiles.staging);
    await trustAll(server);
    await server.control('signIn.logout', {});
    workspace.edit('forge.config.json', (config) => (config.profiles.staging = {}));
    await trustAll(server);
    assert.match(await userUnder('staging'), /not signed in/);
  });

  it("gets the workshop's trials, and asks again before the first", async () => {
    const staging = await recordingApi(() => ({ json: [] }));
    const shop = await openWorkshop({ profiles: { staging: { api: { baseUrl: staging.url } } } });
    const forging = await shop.start();
    await forging.reach('tool-writing');
    await forging.call(...OVERDUE['tool-writing'][0]);
    for (const name of ['default', 'staging']) {
      await shop.server.control('profiles.use', { name });
      const { pendingId } = await forging.call('forge_try', { arguments: { date: '2030-03-01' } });
      assert.equal((await shop.server.nextApproval()).profile, name);
      assert.equal((await shop.approve(pendingId)).outcome, 'ok');
    }
    assert.deepEqual([shop.api.requests.length, staging.requests.length], [1, 1]);
  });

  it("is named on a promotion's card, where it rates the tool lower", async () => {
    const shop = await openWorkshop({
      risk: { '*': 'HIGH' },
      profiles: { staging: { risk: { '*': 'LOW' } } },
    });
    const forging = await shop.start();
    await forging.reach('tool-writing');
    await forging.call(...OVERDUE['tool-writing'][0]);
    for (let stage = 5; stage < 8; stage++)
      await shop.server.control('workshop.next', { session: forging.session, skip: true });
    await forging.call('forge_promote', { summary: 'Ready.' });
    assert.match(
      JSON.stringify(await shop.server.nextApproval()),
      /rated only LOW under the profile staging/,
    );
  });

  it('has its own process of another server', async () => {
    const profiles = {
      staging: { servers: { notes: { env: { MODE: 'staging' } } } },
      bare: { servers: { notes: null } },
    };
    const { server, agent, seen } = await servedNotes({ profiles });
    for (const name of ['staging', 'default']) {
      await server.control('profiles.use', { name });
      assert.equal((await agent.call('notes_read')).outcome, 'ok');
    }
    assert.deepEqual(
      seen('started').map(({ env }) => env.MODE),
      ['test', 'staging', 'test'],
    );
    await server.control('profiles.use', { name: 'bare' });
    assert.match((await agent.call('notes_read')).text, /profile "bare" leaves out the server "notes"/);
  });

  it('lets another server finish a call that it has', async () => {
    const [arrived, released] = [gate(), gate()];
    const remote = await recordingApi(async ({ method: verb, text }) => {
      if (verb !== 'POST') return { status: 405 };
      const { id, method, params } = JSON.parse(text);
      if (id === undefined) return { status: 202, body: '' };
      if (method === 'tools/call') {
        arrived.open();
        await released.opened;
      }
      const result = {
        initialize: {
          protocolVersion: params?.protocolVersion,
          capabilities: { tools: {} },
          serverInfo: { name: 'a', version: '1' },
        },
        'tools/list': { tools: [{ name: 'write', description: 'Writes.', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: 'Written' }] },
      }[method as string];
      return {
        json: {
          jsonrpc: '2.0',
          id,
          ...(result ? { result } : { error: { code: -32601, message: 'Unknown' } }),
        },
      };
    });
    const { server, agent } = await servedNotes({
      servers: { notes: { url: remote.url } },
      profiles: { staging: {} },
    });
    const call = agent.call('notes_write');
    await arrived.opened;
    await server.control('profiles.use', { name: 'staging' });
    released.open();
    assert.equal((await call).text, 'Written');
  });
});
