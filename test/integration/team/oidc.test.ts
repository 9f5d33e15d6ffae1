import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { until } from '../../support/wait.ts';
import { PROJECT_ROOT } from '../../support/workspace.ts';
import { openSession } from '../../unit/mcp/stage.ts';
import { CLIENT_SECRET, ENCRYPTION_KEY, openOidcTeam, type OidcTeam } from './oidc-fixture.ts';

const screenshot = (page: Page, name: string) =>
  page.screenshot({ path: join(PROJECT_ROOT, '.vscode-test', 'screenshots', `oidc-${name}.png`) });
const alertOf = (page: Page) => page.getByRole('alert').innerText();
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });

/** An operation, as the page's own script asks for it. The last line of its reply. */
async function ask(page: Page, operation: string, data: object = {}) {
  const { origin } = new URL(page.url());
  const reply = await page.request.post(`${origin}/ui/api/control/${operation}`, {
    data,
    headers: { origin },
  });
  return JSON.parse((await reply.text()).trim().split('\n').at(-1)!);
}

describe('three replicas with an issuer, and roles for its groups @long', () => {
  let team: OidcTeam;

  before(async function () {
    team = await openOidcTeam(this, {
      replicas: 3,
      settings: () => ({ approvals: { allowOwn: false, preview: true } }),
      variables: { FORGE_OIDC_ROLES: 'ops=admin,eng=developer,audit=viewer', FORGE_OIDC_SCOPES: 'read' },
    });
  });
  afterEach(async () => {
    team.issuer.isDown = false;
    for (const { id } of await team.gateway.approvals()) await team.gateway.control('approvals.deny', { id });
  });

  it('let the official client in with only their URL, and still take a named key', async () => {
    const agent = await (await team.signInClient('ada')).connect();
    for (let call = 0; call < 12; call++) assert.equal((await agent.call('list_orders')).outcome, 'ok');
    for (const replica of team.replicas)
      assert.match((await replica.http('GET', '/metrics')).text, /forge_calls_total\{tool="list_orders"/);
    assert.equal((await team.gateway.control('log', { limit: 1 })).calls[0]?.caller, 'ada');
    assert.doesNotMatch(JSON.stringify(team.api.requests.map(({ headers }) => headers)), /eyJ/);

    const named = await team.gateway.connect({ key: await team.key('robot') });
    assert.equal((await named.call('list_orders')).outcome, 'ok');
    await (await (await team.signInClient('admin')).connect()).call('list_orders');
    await until('a name that no key has', async () =>
      (await team.gateway.control('log', {})).calls.some(({ caller }) => caller === 'admin (SSO)'),
    );
  });

  it('end a stream once its token has expired, and keep its session for the next token', async () => {
    const client = await team.signInClient('brief');
    const bearer = () => ({ authorization: `Bearer ${client.token()}` });
    const session = await openSession(`${team.gateway.url}/mcp`, {}, bearer());
    const stream = await session.listen();
    assert.equal(stream.status, 200);
    await stream.ended;
    assert.equal(await session.pingStatus(), 401);
    await client.renew();
    const headers = { ...session.headers, ...bearer(), accept: 'text/event-stream' };
    const next = await fetch(`${team.gateway.url}/mcp`, { headers });
    await next.body?.cancel();
    assert.equal(next.status, 200);
  });

  it('say where to sign in', async () => {
    const { gateway, issuer } = team;
    const metadata = `${gateway.url}/.well-known/oauth-protected-resource/mcp`;
    const challengeTo = async (key: string | null) =>
      (await gateway.http('POST', '/mcp', { key, body: {} })).headers['www-authenticate'];
    assert.equal(await challengeTo(null), `Bearer resource_metadata="${metadata}", scope="read"`);
    assert.match((await challengeTo('wrong')) ?? '', /^Bearer error="invalid_token", resource_metadata=/);
    assert.deepEqual(await (await fetch(metadata)).json(), {
      resource: `${gateway.url}/mcp`,
      resource_name: 'Forge',
      authorization_servers: [issuer.url],
      scopes_supported: ['read'],
      bearer_methods_supported: ['header'],
    });
  });

  it("never let a token decide, though it is an admin's", async () => {
    const key = (await team.signInClient('ada')).token();
    const headers = { origin: team.gateway.url };
    for (const route of ['/api/control/whoami', '/ui/api/control/status', '/enqueue'])
      assert.equal((await team.gateway.http('POST', route, { key, headers, body: {} })).status, 401);
    assert.equal(
      (await team.gateway.http('POST', '/ui', { key: null, headers, body: `key=${key}` })).status,
      403,
    );
  });

  it('give nothing to a person in no mapped group, and do not send them round again', async () => {
    const client = await team.signInClient('eve');
    const grants = team.issuer.grants.length;
    await assert.rejects(client.connect(), /eve is in no group that has a role/);
    assert.equal(team.issuer.grants.length, grants);
    const page = await team.visitAs('eve');
    assert.match(await alertOf(page), /eve is in no group that has a role/);
    await screenshot(page, 'refused');
    assert.equal((await ask(page, 'status')).problem.code, 'unauthorized');
  });

  it('keep an approval, its grant and its undo for a caller whose token was renewed, and hold to allowOwn', async () => {
    const orders = new Map<string, object>();
    team.api.respond = ({ method, url, text }) => {
      const id = method === 'POST' ? `A${orders.size}` : url.split('/').at(-1)!;
      if (method === 'POST')
        return { status: 201, json: orders.set(id, { id, ...JSON.parse(text) }).get(id) };
      if (method === 'DELETE') orders.delete(id);
      return { json: orders.get(id) ?? {} };
    };
    const client = await team.signInClient('ada');
    const agent = await client.connect();
    const id = (await agent.call('create_order', { item: 'tea' })).pendingId!;
    const first = client.token();
    await client.renew();
    assert.notEqual(client.token(), first);

    const ada = await team.visitAs('ada');
    await ada.getByText('ada (admin)').waitFor();
    assert.match((await ask(ada, 'approvals.approve', { id })).problem.message, /your own agent/);
    const ownKey = await team.key('ada-decides', { purpose: 'decide', owner: 'ada' });
    await assert.rejects(team.gateway.control('approvals.approve', { id }, ownKey), /your own agent/);
    assert.match(
      (await ask(await team.visitAs('vi'), 'approvals.approve', { id })).problem.message,
      /viewer/,
    );

    const link = `${team.gateway.url}/ui#${id}`;
    const bo = await team.visitAs('bo', link);
    assert.equal(bo.url(), link);
    await bo.getByLabel('How long to allow it').selectOption('Allow for 1 hour');
    await screenshot(bo, 'approval');
    await button(bo, 'Approve').click();
    await until('the result', async () => (await agent.call('wait_for_user', { id })).outcome === 'ok');

    await client.renew();
    for (const replica of team.replicas)
      await until('the grant', async () => (await replica.control('grants.list', {})).grants.length === 1);
    assert.equal((await agent.call('create_order', { item: 'jam' })).outcome, 'ok');
    const other = await (await team.signInClient('cy')).connect();
    assert.equal((await other.call('create_order', { item: 'oats' })).outcome, 'pending');
    assert.ok((await other.call('wait_for_user', { id })).isError);

    const { shown } = (await ask(bo, 'undo.show', { id })).output;
    assert.match((await ask(ada, 'undo.run', { id, shown })).problem.message, /your own agent/);
    assert.equal((await ask(bo, 'undo.run', { id, shown })).output.undone.length, 1);
    assert.deepEqual([...orders.keys()], ['A1']);
  });

  it("do not let a person approve their named key's call from the issuer's sign-in", async () => {
    const agent = await team.gateway.connect({ key: await team.key('di-laptop', { owner: 'di' }) });
    const id = (await agent.call('create_order', { item: 'tea' })).pendingId;
    const { problem } = await ask(await team.visitAs('di'), 'approvals.approve', { id });
    assert.match(problem.message, /your own agent/);
  });

  it('name the cause of each sign-in that fails', async () => {
    const { gateway, issuer } = team;
    assert.match(await alertOf(await team.visitAs('')), /refused at the issuer/);

    const page = await team.visit();
    await screenshot(page, 'sign-in');
    const begin = async () => {
      const { location } = (
        await page.request.get(`${gateway.url}/ui/sign-in`, { maxRedirects: 0 })
      ).headers();
      return issuer.approve(location!, 'bo');
    };
    const alertAt = async (address: string) => (await page.goto(address), alertOf(page));
    const answer = await begin();
    assert.match(await alertOf(await team.visit(answer)), /begun in another browser/);
    assert.match(await alertAt(answer.replace('state=', 'state=x')), /"state"/);
    await page.goto(answer);
    await page.getByText('bo (developer)').waitFor();
    assert.match(await alertAt(answer), /already used/);

    const reused = new URL(await begin());
    reused.searchParams.set('code', new URL(answer).searchParams.get('code')!);
    assert.match(await alertAt(reused.href), /code was already used/);

    const late = await begin();
    issuer.isDown = true;
    assert.match(await alertAt(late), /The issuer .* is not working just now/);
  });

  it('start and serve keys while the issuer is down, and take tokens once it is back', async () => {
    const key = (await team.signInClient('ada')).token();
    team.issuer.isDown = true;
    const replica = await team.machine.serve();
    assert.equal((await (await replica.connect()).call('list_orders')).outcome, 'ok');
    const { status, headers, text } = await replica.http('POST', '/mcp', { key, body: {} });
    assert.deepEqual([status, headers['www-authenticate']], [503, undefined]);
    assert.match(text, /The issuer .* is not working just now/);
    team.issuer.isDown = false;
    assert.equal((await (await replica.connect({ key })).call('list_orders')).outcome, 'ok');
  });

  it('lead back only to their own pages, and take a key beside the issuer', async () => {
    const page = await team.visit();
    team.issuer.user = 'bo';
    await page.goto(`${team.gateway.url}/ui/sign-in?then=${encodeURIComponent(`${team.api.url}/ui`)}`);
    assert.equal(page.url(), `${team.gateway.url}/ui`);
    await button(page, 'Sign out').click();
    await page.getByLabel('Key').fill(await team.key('kim', { purpose: 'decide' }));
    await button(page, 'Sign in').click();
    await page.getByText('kim (developer)').waitFor();
  });
});

describe('linked accounts, on three replicas with no roles @long', () => {
  let team: OidcTeam;
  /** Whom the API took each request for. */
  let actors: (string | undefined)[];
  const refused = new Set<string | undefined>();
  const lastToken = () => team.api.requests.at(-1)!.headers.authorization!;

  before(async function () {
    team = await openOidcTeam(this, {
      replicas: 3,
      settings: (issuer) => ({
        api: { auth: { type: 'oauth2', flow: 'code', issuer, clientId: 'shop', scopes: ['openid'] } },
      }),
    });
    team.api.respond = async ({ headers: { authorization } }) => {
      const user = refused.has(authorization) ? undefined : await team.apiIssuer.userOf(authorization);
      actors.push(user);
      return user ? { json: { user, authorization } } : { status: 401 };
    };
  });
  beforeEach(() => void (actors = []));

  async function unlinked(user: string) {
    const client = await team.signInClient(user);
    const agent = await client.connect();
    const { text } = await agent.call('list_orders');
    const link = /http\S+\/ui\/accounts\S+/.exec(text)?.[0];
    assert.ok(link, text);
    return { client, agent, link };
  }

  async function linked(user: string) {
    const person = await unlinked(user);
    const page = await team.visitAs(user, person.link);
    team.apiIssuer.user = `${user}-at-shop`;
    await button(page, 'Link').click();
    await page.getByText(`Linked as ${user}-at-shop`).waitFor();
    return { ...person, page };
  }

  it("carry each person's own token, and never another's", async () => {
    const [ada, bo] = [await linked('ada'), await linked('bo')];
    await screenshot(ada.page, 'accounts');
    const users = await Promise.all(
      [ada, bo, ada, bo, bo, ada].map(async ({ agent }) => (await agent.call('list_orders')).json().user),
    );
    assert.deepEqual(
      users,
      ['ada', 'bo', 'ada', 'bo', 'bo', 'ada'].map((name) => `${name}-at-shop`),
    );

    await unlinked('cy');
    const named = await team.gateway.connect({ key: await team.key('ada-laptop', { owner: 'ada' }) });
    assert.match((await named.call('list_orders')).text, /shared sign-in/);
    assert.equal(actors.length, 6);

    const id = (await bo.agent.call('create_order', { item: 'tea' })).pendingId!;
    assert.match((await ask(ada.page, 'approvals.approve', { id })).problem.message, /no role/);
    await team.gateway.control('approvals.approve', { id });
    await until('the order', () => actors.length === 7);
    assert.equal(actors.at(-1), 'bo-at-shop');

    const token = lastToken();
    await button(bo.page, 'Unlink').click();
    await bo.page.getByText('Not linked').waitFor();
    assert.equal(await team.apiIssuer.userOf(token), undefined);
    assert.match((await bo.agent.call('list_orders')).text, /link their own account/);
    assert.equal((await ada.agent.call('list_orders')).outcome, 'ok');
  });

  it("are not stood in for by the team's shared sign-in, which a named key uses", async () => {
    const replica = team.replicas[0]!;
    const { id, url } = await replica.control('signIn.begin', { flow: 'device' });
    await team.apiIssuer.approve(url, 'robot');
    await replica.control('signIn.wait', { id });
    try {
      await unlinked('ivy');
      assert.equal((await (await team.gateway.connect()).call('list_orders')).json().user, 'robot');
      assert.deepEqual(actors, ['robot']);
    } finally {
      await replica.control('signIn.logout', {});
    }
  });

  it('are linked only by the person whom the link was made for', async () => {
    const { link, agent } = await unlinked('di');
    const other = await team.visitAs('ed', link);
    assert.match(await alertOf(other), /made for someone else, and you are signed in as ed/);
    assert.equal(await button(other, 'Link').count(), 0);

    // Nor can the rest of the way be handed to someone else.
    const own = await team.visitAs('di', link);
    const { url: origin } = team.gateway;
    const options = { headers: { origin }, maxRedirects: 0 };
    const { location } = (await own.request.post(`${origin}/ui/accounts/default/link`, options)).headers();
    await other.goto(await team.apiIssuer.approve(location!, 'ed-at-shop'));
    assert.match(await alertOf(other), /begun in another browser/);
    await other.getByText('Not linked').waitFor();

    team.apiIssuer.user = '';
    await button(own, 'Link').click();
    assert.match(await alertOf(own), /refused at the issuer/);
    assert.match((await agent.call('list_orders')).text, /is not signed in/);
    assert.deepEqual(actors, []);
  });

  it('void a waiting approval when the person links another account', async () => {
    const { agent, page } = await linked('hal');
    const id = (await agent.call('create_order', { item: 'tea' })).pendingId!;
    await button(page, 'Unlink').click();
    team.apiIssuer.user = 'boss-at-shop';
    await button(page, 'Link').click();
    await page.getByText('Linked as boss-at-shop').waitFor();
    await team.gateway.control('approvals.approve', { id });
    await until(
      'the end of the call',
      async () => (await agent.call('wait_for_user', { id })).outcome !== 'pending',
    );
    assert.deepEqual(actors, []);
  });

  it('renew once for many calls on all replicas, and ask for a new link once revoked', async () => {
    const { client, agent, page } = await linked('fay');
    await agent.call('list_orders');
    const agents = await Promise.all(team.replicas.map((one) => one.connect({ key: client.token() })));
    const callAll = () =>
      Promise.all(agents.flatMap((one) => Array.from({ length: 10 }, () => one.call('list_orders'))));
    const before = team.apiIssuer.renewals();
    refused.add(lastToken());
    assert.deepEqual(new Set((await callAll()).map(({ outcome }) => outcome)), new Set(['ok']));
    assert.equal(team.apiIssuer.renewals() - before, 1);

    // A refresh token that is used twice makes the issuer revoke them all.
    const body = new URLSearchParams({
      client_id: 'shop',
      grant_type: 'refresh_token',
      refresh_token: team.apiIssuer.grants.at(-1)!.refresh_token!,
    });
    await fetch(`${team.apiIssuer.url}/token`, { method: 'POST', body });
    for (const { text } of await callAll()) assert.match(text, /revoked the sign-in.*\/ui\/accounts\?for=/s);
    await page.reload();
    await page.getByText('No longer linked').waitFor();
  });

  it('leave no token in the database, a result or a log, and need the key to be read', async () => {
    const { client, agent } = await linked('gus');
    await agent.call('list_orders');
    const first = lastToken();
    refused.add(first);
    const { text } = await agent.call('list_orders');
    const tokens = [first, lastToken(), team.apiIssuer.grants.at(-1)!.refresh_token!, client.token()];
    const stored = await team.everythingStored();
    assert.match(stored, /aes-256-gcm:/);
    const seen = [text, stored, ...team.replicas.map((replica) => replica.output())].join();
    for (const secret of [...tokens, CLIENT_SECRET, ENCRYPTION_KEY])
      assert.ok(!seen.includes(secret.replace('Bearer ', '')));

    const callWith = async (FORGE_ENCRYPTION_KEY: string) => {
      const replica = await team.machine.serve({ env: { FORGE_ENCRYPTION_KEY } });
      return (await replica.connect({ key: client.token() })).call('list_orders');
    };
    const newKey = 'n'.repeat(32);
    const [without, beside] = await Promise.all([callWith(newKey), callWith(`${newKey},${ENCRYPTION_KEY}`)]);
    assert.match(without.text, /FORGE_ENCRYPTION_KEY does not hold the key/);
    assert.equal(beside.json().user, 'gus-at-shop');
  });
});
