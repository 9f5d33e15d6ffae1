import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { MASK } from '../../../src/domain/call.ts';
import { recordingApi } from '../../support/api.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { addressIn } from '../signin/fixture.ts';
import { describeEcho, echoApi, WAY_NAMES } from './echo-api.ts';
import { Haystack, secretFor } from './planted.ts';

describe('the planted tokens of a sign-in @long', () => {
  it('are in the store, and in nothing else that Forge writes or answers', async function () {
    this.timeout(120_000);
    const secrets: Record<string, string> = {};
    const plant = (name: string) => (secrets[name] = secretFor(name, '+/=~._-'));
    const issuer = await recordingApi(({ url, text }) => {
      if (url === '/revoke') return { status: 400, json: { error: 'no', error_description: text } };
      const { length } = issuer.requests;
      return {
        json: {
          access_token: plant(`access token ${length}`),
          refresh_token: plant(`refresh token ${length}`),
        },
      };
    });
    const { api, elsewhere } = await echoApi();
    const [authorizationUrl, tokenUrl, revocationUrl] = ['a', 'token', 'revoke'].map(
      (path) => `${issuer.url}/${path}`,
    );
    const auth = {
      type: 'oauth2',
      flow: 'code',
      clientId: 'forge',
      secret: 'CLIENT',
      authorizationUrl,
      tokenUrl,
      revocationUrl,
    };
    const config = {
      api: { spec: 'openapi.json', baseUrl: api.url, auth },
      approvals: { holdSeconds: 0 },
      builtins: { scripts: true },
    };
    const workspace = scratchWorkspace(
      { 'openapi.json': describeEcho(), 'forge.config.json': config },
      { CLIENT: plant('client secret') },
    );
    for (const step of ['draft', 'promote']) await workspace.run(step, '--all');
    let server = await workspace.serve();
    const events = await server.events();
    const seen = new Haystack();

    const login = workspace.start(['login', '--no-browser', '--json']);
    const asked = new URL(await addressIn(login)).searchParams;
    const answer = new URLSearchParams({ code: plant('code'), state: asked.get('state')! });
    seen.add('the page', await (await fetch(`${asked.get('redirect_uri')}?${answer}`)).text());
    assert.equal(seen.add('login', await login.ended).code, 0);
    secrets.verifier = new URLSearchParams(issuer.requests[0]!.text).get('code_verifier')!;

    let agent = await server.connect();
    for (const way of WAY_NAMES) seen.add(way, await agent.call('read', { way }));
    // Backwards, a token that reached the script would pass any masking of its result.
    for (const way of ['json', 'failed']) {
      const code = `const reply = await tools.read({ way: '${way}' }).catch((error) => error.message);
        return [...JSON.stringify(reply)].reverse().join('');`;
      const read = (await agent.call('run_read_script', { code })).text.split('').reverse().join('');
      assert.ok(seen.add(`a script's ${way}`, read).includes(MASK), read);
    }
    const { pendingId: id = '' } = await agent.call('write', { way: 'failed' });
    seen.add('the approvals', await server.approvals());
    await server.control('approvals.approve', { id });
    await server.waitFor(
      'the write',
      async () => seen.add('the write', await agent.call('wait_for_user', { id })).outcome !== 'pending',
    );
    seen.add('the events', events.seen);
    assert.ok(secrets['access token 2'], 'The 401 renews the token.');

    // After a restart they are masked before any call has used them.
    await server.stop();
    server = await workspace.serve();
    agent = await server.connect();
    await agent.call('read', { note: secrets['refresh token 2'] });
    seen.add('the sign-ins', await server.control('signIn.list', {}));
    const withTokens = new Haystack();
    withTokens.add('the export', await workspace.run('store', 'export', '--sign-ins'));
    assert.match(withTokens.leaksOf(secrets).join(), /refresh token 2 is in/);
    for (const args of [
      ['doctor'],
      ['log', '--json'],
      ['audit'],
      ['record', 'read', 'way=json'],
      ['store', 'export'],
      ['logout'],
    ])
      seen.add(args.join(' '), await workspace.attempt(...args));
    assert.equal(issuer.requests.at(-1)!.url, '/revoke');

    const isStore = (file: string) => /^(forge\.sqlite|records-)/.test(basename(file));
    seen.addFiles([...workspace.files(), ...workspace.stateFiles().filter((file) => !isStore(file))]);
    seen.add('the other origin', elsewhere.requests);
    seen.add("the server's output", server.output());
    seen.assertFreeOf(secrets);
    for (const file of workspace.stateFiles().filter(isStore))
      assert.equal(statSync(file).mode & 0o077, 0, file);
  });
});
