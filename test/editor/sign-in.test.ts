import assert from 'node:assert/strict';
import { openApi, recordingApi } from '../support/api.ts';
import { startIssuer } from '../support/issuer.ts';
import { panelIn } from '../support/panel.ts';
import { until } from '../support/wait.ts';
import { scratchWorkspace } from '../support/workspace.ts';
import { configure } from './harness/settings.ts';
import { noteOpened, openWindow, serverOf } from './harness/window.ts';

describe('signing in, in a remote window', () => {
  it('connects by a flow of the spec, signs out, and signs in again from the card', async function () {
    const issuer = await startIssuer();
    const api = await recordingApi(async ({ headers }) => {
      const user = await issuer.userOf(headers.authorization);
      return user ? { json: { user } } : { status: 401 };
    });
    const authorizationCode = {
      authorizationUrl: `${issuer.url}/auth`,
      tokenUrl: `${issuer.url}/token`,
      scopes: {},
    };
    const workspace = scratchWorkspace({
      'openapi.json': openApi(
        { '/me': { get: { operationId: 'getMe', summary: 'Says who is signed in.', responses: {} } } },
        {
          servers: [{ url: api.url }],
          security: [{ oauth: ['openid'] }],
          components: { securitySchemes: { oauth: { type: 'oauth2', flows: { authorizationCode } } } },
        },
      ),
    });
    const window = await openWindow(this, workspace);
    const nextOpened = await noteOpened(window, issuer.url);

    const panel = panelIn(await window.view('forge.panel'));
    await panel.button('Connect my API').click();
    await (await window.quickInput('openapi.json')).pick('openapi.json');
    await (await window.quickInput('1 operation')).accept();
    const ways = await window.quickInput('several ways in');
    await window.screenshot('sign in 1 ways');
    await ways.pick('in your browser');
    await (await window.quickInput('OAuth client ID')).accept('forge');

    // The spec declares no device flow, so the address is pasted.
    const ended = await issuer.approve(await nextOpened(), 'ada');
    const box = await window.quickInput('Finish signing in');
    await window.screenshot('sign in 2 paste');
    await box.accept('not an address');
    await (await window.quickInput('not the address')).accept(ended);
    await (await window.quickInput('Connected')).pick('Serve the 1 read-only operation');
    await window.notification('1 new tool');
    const agent = await (await serverOf(workspace)).connect();
    assert.deepEqual((await agent.call('get_me')).json(), { user: 'ada' });
    const accounts = panel.section('Accounts');
    await panel.shows('Signed in as ada', accounts.getByRole('listitem'));
    await window.screenshot('sign in 3 account');

    await panel.button('Sign Out', accounts).click();
    await panel.shows(/Signed out of .* not revoked/);
    await configure(workspace, (config) => {
      config.api.auth = {
        type: 'oauth2',
        flow: 'code',
        issuer: issuer.url,
        clientId: 'forge',
        scopes: ['openid'],
      };
    });
    await window.tidy();
    assert.match((await agent.call('get_me')).text, /not signed in/);
    const card = panel.card('Sign in to');
    await panel.shows(issuer.url, card);
    await panel.assertAccessible();
    await panel.assertFitsItsWidth();
    await window.screenshot('sign in 4 card');

    // This issuer's metadata offers the device flow.
    await panel.button('Sign In', card).click();
    const url = await nextOpened();
    await window.notification(`Your code is ${new URL(url).searchParams.get('user_code')}`);
    await window.screenshot('sign in 5 code');
    await issuer.approve(url, 'grace');
    await panel.shows('Signed in as grace', accounts.getByRole('listitem'));
    await card.waitFor({ state: 'detached' });
    assert.deepEqual((await agent.call('get_me')).json(), { user: 'grace' });

    await window.command('workbench.action.closeSidebar');
    await window.palette('Forge: Sign Out…');
    await window.notification('Signed out of');
    assert.equal(await issuer.userOf(api.requests.at(-1)?.headers.authorization), undefined);
    await agent.call('get_me');
    const notice = await window.notification('needs you to sign in');
    await window.screenshot('sign in 6 notification');
    await notice.click('Not Now');
    const server = await serverOf(workspace);
    await until(
      'the card to go',
      async () => !(await server.control('signIn.list', {})).signIns[0].neededSince,
    );
  });
});
