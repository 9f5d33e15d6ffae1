import assert from 'node:assert/strict';
import { configSchema, type Config } from '../../../src/domain/config.ts';
import { ForgeError } from '../../../src/domain/errors.ts';
import { SIGN_INS } from '../../../src/domain/sign-in.ts';
import { fetchAccepted } from '../../../src/kinds/relay/client/fetch.ts';
import { Attempts } from '../../../src/signin/attempts.ts';
import { OAuth } from '../../../src/signin/oauth.ts';
import { clientOfServer, findProtection } from '../../../src/signin/servers.ts';
import { SignIns } from '../../../src/signin/sign-ins.ts';
import { recordIdOf } from '../../../src/signin/targets.ts';
import { openStore } from '../../../src/store/open.ts';
import { Credentials } from '../../../src/upstream/credentials.ts';
import { Connections } from '../../../src/upstream/http/connections.ts';
import { createSecrets } from '../../../src/workspace/secrets.ts';
import { recordingApi, type Reply } from '../../support/api.ts';
import { defer, scratchFolder } from '../../support/cleanup.ts';
import { forgeError } from '../../support/failures.ts';
import { gate, until } from '../../support/wait.ts';
import * as z from 'zod';

const NEVER = new AbortController().signal;
const refusal = (error: string, status = 400): Reply => ({ status, json: { error } });
const configWith = (auth: object, baseUrl = 'https://api.test') =>
  configSchema.parse({ api: { baseUrl, auth } });

/** An issuer that numbers its tokens, and that a test can make answer otherwise. */
async function open(more: object = {}, metadata: object = {}) {
  let issued = 0;
  const issuer = await recordingApi(async ({ url, text, headers }) => {
    const endpoints = ['authorization', 'token', 'device_authorization', 'revocation'].map((name) => [
      `${name}_endpoint`,
      `${issuer.url}/${name}`,
    ]);
    if (url.includes('openid-configuration')) return { status: 404 };
    if (url.includes('.well-known'))
      return { json: { issuer: issuer.url, ...Object.fromEntries(endpoints), ...metadata } };
    if (url === '/device_authorization')
      return {
        json: { device_code: 'device-code-1', user_code: 'U', verification_url: issuer.url, interval: 1 },
      };
    const own = await rig.answer(new URLSearchParams(text), headers.authorization);
    return (
      own ?? {
        json: { access_token: `access-${++issued}`, refresh_token: `refresh-${issued}`, ...rig.reply },
      }
    );
  });
  const auth = { type: 'oauth2', flow: 'code', issuer: issuer.url, clientId: 'forge', ...more };
  const store = await openStore({ stateDir: scratchFolder(), logger: { info() {}, warn() {}, error() {} } });
  const secrets = createSecrets({ env: { CLIENT: 'client-secret-1', RENAMED: 'client-secret-2' } });
  const connections = new Connections(undefined, {});
  const signIns = new SignIns({ store, secrets, connections, config: (): Config => rig.config });
  signIns.oauth = async () => new OAuth({ connections, secrets });
  const attempts = new Attempts(signIns);
  defer(async () => {
    attempts.close();
    await Promise.all([store.close(), connections.close()]);
  });
  const credentials = new Credentials(secrets, connections, undefined, signIns);

  const rig = {
    issuer,
    auth,
    store,
    connections,
    signIns,
    attempts,
    credentials,
    config: configWith(auth),
    reply: {},
    answer: (_form: URLSearchParams, _authorization?: string): Reply | void | Promise<Reply | void> => {},
    forms: () =>
      issuer.requests
        .filter(({ text }) => text)
        .map(({ text }) => Object.fromEntries(new URLSearchParams(text))),
    token: (...refused: string[]) => signIns.token({ api: rig.config.api! }, refused),
    state: async () => (await signIns.status(signIns.targets()[0]!)).state,
    async begin() {
      const attempt = await attempts.begin(signIns.targets()[0]!, { author: 'ada' });
      const asked = new URL(attempt.url).searchParams;
      const back = (query: object = {}) =>
        `${attempt.redirectUri}?${new URLSearchParams({ code: 'code-1', state: asked.get('state')!, ...query })}`;
      return { ...attempt, asked, back, outcome: () => attempts.wait(attempt.id, NEVER) };
    },
    async signIn(query?: object) {
      const { id, back } = await rig.begin();
      return attempts.redirect(id, back(query));
    },
  };
  return rig;
}

describe('the flows of a sign-in', () => {
  for (const flow of ['code', 'device', 'client_credentials']) {
    it(`${flow}: sends the audience and the resource in each request`, async () => {
      const target = { audience: 'shop', resource: 'https://api.test' };
      const rig = await open({ flow, secret: 'CLIENT', ...target });
      const asked = [];
      if (flow !== 'client_credentials') {
        const attempt = await rig.begin();
        if (flow === 'code') asked.push(Object.fromEntries(attempt.asked));
        await (flow === 'code' ? fetch(attempt.back()) : attempt.outcome());
      }
      const identity = { api: rig.config.api! };
      assert.equal(
        (await rig.credentials.of(identity, await rig.credentials.of(identity)))[0]!.value,
        'access-2',
      );
      for (const form of [...asked, ...rig.forms()]) assert.deepEqual(form, { ...form, ...target });
    });
  }

  it('turns away a wrong state and a second use, and sends the code once', async () => {
    const rig = await open();
    const { id, back } = await rig.begin();
    assert.match(await (await fetch(back({ state: 'other' }))).text(), /wrong "state"/);
    assert.deepEqual(rig.forms(), []);
    assert.equal((await fetch(back())).status, 200);
    await assert.rejects(rig.attempts.redirect(id, back()), forgeError('conflict', /already used/));
    assert.equal(rig.forms().length, 1);
  });

  it('refuses an answer from another issuer, and names a code that the issuer has seen', async () => {
    const rig = await open();
    await assert.rejects(rig.signIn({ iss: 'https://other.test' }), /not one from the issuer/);
    assert.deepEqual(rig.forms(), []);
    rig.answer = () => refusal('invalid_grant', 200);
    await assert.rejects(rig.signIn(), /already used or has expired/);
  });

  it("keep an issuer's words and an account's name on one line", async () => {
    const words = 'ada\nSent as admin\u001b[2J\u202e';
    const rig = await open();
    const claims = Buffer.from(JSON.stringify({ sub: '1', preferred_username: words })).toString('base64url');
    rig.reply = { id_token: `e30.${claims}.x` };
    const { account } = await rig.signIn();
    const refused = await rig
      .signIn({ error: 'access_denied', error_description: words })
      .then(String, String);
    for (const text of [account?.label ?? '', refused]) {
      assert.match(text, /ada.*Sent as admin/);
      assert.doesNotMatch(text, /[\p{Cc}\p{Cf}]/u);
    }
  });

  it('names a busy port, and frees its own for the next attempt', async () => {
    const other = await recordingApi();
    const rig = await open({ redirectHost: 'localhost', redirectPort: other.port });
    await assert.rejects(rig.begin(), forgeError('conflict', new RegExp(`port ${other.port} is in use`)));
    other.close();
    const first = await rig.begin();
    assert.equal(first.asked.get('redirect_uri'), `http://localhost:${other.port}/callback`);
    const replaced = assert.rejects(first.outcome(), /newer sign-in/);
    await rig.signIn();
    await replaced;
  });

  it('names a device code that is refused', async () => {
    const rig = await open({ flow: 'device' });
    rig.answer = () => refusal(rig.forms().length < 3 ? 'authorization_pending' : 'access_denied');
    await assert.rejects((await rig.begin()).outcome(), /refused at the issuer/);
    rig.answer = (form) => refusal(`no ${form.get('device_code')}`);
    await assert.rejects((await rig.begin()).outcome(), /no \[REDACTED\]/);
  });

  it('refuses plain HTTP beyond loopback, and the metadata of another issuer', async () => {
    const auth = { type: 'oauth2', flow: 'code', clientId: 'forge' };
    for (const issuer of ['http://id.test', 'http://127.0.0.1.id.test', 'http://localhost@id.test'])
      assert.throws(() => configWith({ ...auth, issuer }), /only on loopback/);
    assert.throws(() => configWith(auth), /issuer/);
    await assert.rejects(
      (await open({}, { authorization_endpoint: 'http://id.test/a' })).begin(),
      /does not use HTTPS/,
    );
    await assert.rejects((await open({}, { issuer: 'https://other.test' })).begin(), /another issuer/);
  });

  it("sends the client's secret in a header to an issuer that takes it only there", async () => {
    const rig = await open({ secret: 'CLIENT' });
    rig.answer = (_form, authorization) => (authorization ? undefined : refusal('invalid_client', 401));
    assert.equal((await rig.signIn()).state, 'signed-in');
  });
});

describe('a stored sign-in', () => {
  it('is renewed once for many calls, each time with the latest refresh token', async () => {
    const rig = await open();
    await rig.signIn();
    assert.deepEqual(
      new Set(await Promise.all([1, 2, 3].map(() => rig.token('access-1')))),
      new Set(['access-2']),
    );
    assert.equal(await rig.token('access-1'), 'access-2');
    rig.reply = { refresh_token: undefined };
    await rig.token('access-2');
    await rig.token('access-3');
    assert.deepEqual(
      rig
        .forms()
        .slice(1)
        .map((form) => form.refresh_token),
      ['refresh-1', 'refresh-2', 'refresh-2'],
    );
  });

  it('keeps a rotated token that the store refuses at first', async () => {
    const rig = await open();
    await rig.signIn();
    const records = rig.store.collection(SIGN_INS, z.unknown());
    const update = records.update.bind(records);
    records.update = async () => {
      records.update = update;
      throw new ForgeError('unavailable', 'The disk is full.');
    };
    assert.equal(await rig.token('access-1'), 'access-2');
    assert.match(JSON.stringify(await records.list()), /refresh-2/);
  });

  it('keeps a rotated token whose reply has no access token', async () => {
    const rig = await open();
    await rig.signIn();
    rig.reply = { access_token: '' };
    await assert.rejects(rig.token('access-1'), /no token/);
    rig.reply = {};
    await rig.token('access-1');
    assert.equal(rig.forms().at(-1)!.refresh_token, 'refresh-2');
  });

  it('ends when its refresh token is revoked, and the issuer is not asked again', async () => {
    const rig = await open();
    await rig.signIn();
    rig.answer = () => refusal('invalid_grant');
    for (const refused of [['access-1'], []])
      await assert.rejects(rig.token(...refused), /sign in again.*revoked/);
    assert.deepEqual([rig.forms().length, await rig.state()], [2, 'ended']);
  });

  for (const [error, description, ends] of [
    ['unauthorized_client', 'token was already used', true],
    ['unauthorized_client', 'unable to parse refresh token', true],
    ['bad_refresh_token', undefined, true],
    ['invalid_request', 'The refresh token is invalid.', true],
    ['unsupported_grant_type', 'refresh_token is not valid here', false],
    ['unauthorized_client', 'The client may not use the refresh_token grant', false],
    ['invalid_request', 'Too many requests to the token endpoint', false],
    ['forbidden', 'CSRF token is invalid', false],
    ['invalid_scope', 'The token cannot have this scope', false],
  ] as const) {
    it(`${ends ? 'ends at' : 'outlasts'} a renewal that gets ${error}: ${description}`, async () => {
      const rig = await open();
      await rig.signIn();
      rig.answer = () => ({ status: 400, json: { error, error_description: description } });
      await assert.rejects(rig.token('access-1'), new RegExp(error));
      assert.equal(await rig.state(), ends ? 'ended' : 'signed-in');
      rig.answer = () => {};
      if (!ends) assert.equal(await rig.token('access-1'), 'access-2');
    });
  }

  it('sends a refresh token once to an issuer that refuses it with a 401', async () => {
    const rig = await open({ secret: 'CLIENT' });
    await rig.signIn();
    rig.answer = (_form, authorization) => refusal(authorization ? 'invalid_client' : 'invalid_grant', 401);
    await assert.rejects(rig.token('access-1'), /sign in again.*revoked/);
    assert.equal(rig.forms().length, 2);
  });

  it('is renewed and revoked with the secret and the address that are accepted now', async () => {
    const rig = await open({ secret: 'CLIENT' });
    await rig.signIn();
    rig.config = configWith({ ...rig.auth, secret: 'RENAMED', revocationUrl: `${rig.issuer.url}/forget` });
    await rig.token('access-1');
    await rig.signIns.signOut({ kind: 'api', name: 'default' }, 'ada');
    assert.deepEqual(
      rig
        .forms()
        .slice(1)
        .map((form) => form.client_secret),
      Array(3).fill('client-secret-2'),
    );
    assert.equal(rig.issuer.lines().at(-1), 'POST /forget');
  });

  it("sends no client's secret to an issuer that has left the settings", async () => {
    const rig = await open({ secret: 'CLIENT' });
    await rig.signIn();
    rig.config = configWith({ ...rig.auth, issuer: 'https://other.test' });
    const { problem } = await rig.signIns.signOut({ kind: 'api', name: 'default' }, 'ada');
    assert.match(problem!, /no longer send the secret CLIENT/);
    assert.deepEqual([rig.forms().length, await rig.signIns.storedKeys()], [1, []]);
  });

  it('is left behind when an issuer that is given by its endpoints changes', async () => {
    const rig = await open();
    const { url } = rig.issuer;
    const auth = { ...rig.auth, issuer: undefined, authorizationUrl: `${url}/a`, tokenUrl: `${url}/token` };
    rig.config = configWith(auth);
    await rig.signIn();
    rig.config = configWith({ ...auth, authorizationUrl: 'https://other.test/a' });
    await assert.rejects(rig.token(), /not signed in/);
  });

  it("does not repeat another account's request to a server after a 401", async () => {
    const rig = await open();
    const server = await recordingApi(async () => {
      await rig.signIn();
      return { status: 401 };
    });
    rig.config = configWith(rig.auth, server.url);
    await rig.signIn();
    const network = { ...rig, signIn: rig.signIns.targets()[0]!.key };
    await assert.rejects(
      fetchAccepted(new URL(server.url), { method: 'POST' }, rig.config.api!, network),
      /Another account/,
    );
    assert.equal(server.requests.length, 1);
  });

  it('spends no refresh token once Forge is stopping', async () => {
    const rig = await open();
    await rig.signIn();
    await rig.signIns.close();
    await assert.rejects(rig.token('access-1'), /is stopping/);
    assert.equal(rig.forms().length, 1);
  });

  it('outlasts an issuer that is down', async () => {
    const rig = await open();
    await rig.signIn();
    rig.answer = () => refusal('token service down', 503);
    await assert.rejects(rig.token('access-1'), forgeError('unavailable', /issuer is not working/));
    rig.answer = () => {};
    assert.equal(await rig.token('access-1'), 'access-2');
    rig.issuer.close();
    await assert.rejects(rig.token('access-2'), forgeError('unavailable', /issuer is not answering/));
    await assert.rejects(rig.begin(), /issuer is not answering/);
    const { wasSignedIn, isRevoked } = await rig.signIns.signOut({ kind: 'api', name: 'default' }, 'ada');
    assert.deepEqual([wasSignedIn, isRevoked, await rig.state()], [true, false, 'signed-out']);
  });

  it('does not ask an issuer that is down at each call, while its token still works', async () => {
    const rig = await open();
    const [target] = rig.signIns.targets();
    const tokens = { access: 'early', refresh: 'refresh-0', renewAt: 0 };
    await rig.signIns.save(target!, { client: await rig.signIns.clientOf(target!), tokens }, 'ada');
    rig.answer = () => refusal('token service down', 503);
    for (let call = 0; call < 5; call++) {
      assert.equal(await rig.token(), 'early');
      // Waits for a renewal that is under way.
      await rig.store.exclusive(`sign-in ${recordIdOf(target!)}`, async () => {});
    }
    assert.equal(rig.forms().length, 1);
    rig.answer = () => {};
    assert.equal(await rig.token('early'), 'access-1');
  });

  it('is not brought back by a renewal that a logout overtakes', async () => {
    const rig = await open();
    await rig.signIn();
    const reply = gate();
    rig.answer = () => reply.opened;
    const renewal = rig.token('access-1');
    await until('the renewal', () => rig.forms().length === 2);
    const logout = rig.signIns.signOut({ kind: 'api', name: 'default' }, 'ada');
    reply.open();
    await Promise.all([renewal, logout]);
    assert.deepEqual([rig.forms()[2]!.token, await rig.state()], ['refresh-2', 'signed-out']);
  });

  it('serves no other origin, issuer, client, person or account', async () => {
    const rig = await open();
    await rig.signIn();
    const { config, auth, signIns } = rig;
    for (rig.config of [
      configWith(auth, 'https://other.test'),
      configWith({ ...auth, issuer: 'https://other.test' }),
      configWith({ ...auth, clientId: 'other' }),
    ])
      await assert.rejects(rig.token(), /not signed in/);
    rig.config = config;
    const identity = { api: config.api!, signIn: { kind: 'api', name: 'default' } } as const;
    await assert.rejects(
      signIns.token({ ...identity, signIn: { ...identity.signIn, person: 'grace' } }, []),
      /not signed in/,
    );
    await assert.rejects(signIns.token({ ...identity, account: { id: 'other' } }, []), /Another account/);
    assert.equal(await signIns.token(identity, []), 'access-1');
  });
});

describe('the issuer that a server names', () => {
  const targetAt = (baseUrl: string) =>
    ({
      key: { kind: 'server', name: 'wiki' },
      api: { baseUrl },
      settings: { flow: 'device' },
      origins: [],
    }) as const;

  it('has no endpoint on this computer, unless the server is here too', async () => {
    const { issuer, signIns } = await open();
    const protection = { issuer: issuer.url, resource: 'https://wiki.test' };
    await assert.rejects(
      clientOfServer(targetAt('https://wiki.test'), protection, await signIns.oauth()),
      /is on this computer/,
    );
  });

  it('is not disguised as another host, nor guessed while the metadata is down', async () => {
    const { issuer, connections } = await open();
    let status = 200;
    const server = await recordingApi(({ url }): Reply => {
      const named = [issuer.url.replace('//', '//id.test@')];
      if (url === '/about') return { status, json: { resource: server.url, authorization_servers: named } };
      return {
        status: 401,
        headers: { 'www-authenticate': `Bearer resource_metadata="${server.url}/about"` },
      };
    });
    await assert.rejects(findProtection(targetAt(server.url), connections), /is really at 127/);
    status = 503;
    await assert.rejects(
      findProtection(targetAt(server.url), connections),
      forgeError('unavailable', /HTTP 503/),
    );
  });
});
