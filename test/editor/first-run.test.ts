import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startShop } from '../../examples/shop/server.mjs';
import { recordingApi } from '../support/api.ts';
import { defer } from '../support/cleanup.ts';
import { panelIn } from '../support/panel.ts';
import { execute } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { PROJECT_ROOT, scratchWorkspace, type Workspace } from '../support/workspace.ts';
import { editSettings } from './harness/settings.ts';
import { saveUntil } from './harness/watching.ts';
import { openWindow, serverOf, type EditorWindow } from './harness/window.ts';

const TOKEN = 'the-right-token';
const SPEC = readFileSync(join(PROJECT_ROOT, 'examples/shop/openapi.yaml'), 'utf8');

/** Counts what a person does: each click and each Enter. */
function clickCounter() {
  let clicks = 0;
  return { total: () => clicks, count: (action: Promise<unknown>) => action.then(() => void (clicks += 1)) };
}

/** A running shop, and a project that has its spec and nothing of Forge's. */
async function shopProject() {
  const shop = await startShop({ port: 0, token: TOKEN });
  defer(shop.close);
  const workspace = scratchWorkspace({
    'docs/shop.yaml': SPEC.replace('http://127.0.0.1:3000/v1', shop.url),
    'package.json': { dependencies: { swagger: '2.0' } },
  });
  return { shopUrl: shop.url, workspace };
}

async function openSidebar(window: EditorWindow) {
  await window.page.locator('.activitybar').getByRole('tab', { name: 'Forge' }).click();
}

async function sendFromForm(window: EditorWindow, count: (action: Promise<unknown>) => Promise<void>) {
  const form = (await window.view('forge.panel')).locator('#try');
  await count(form.getByRole('button', { name: 'Run', exact: true }).click());
  await form.getByText('"sku": "BEAN-ETH"').waitFor();
}

describe('the first run', () => {
  it('goes from an empty window, by the example, to a call', async function () {
    const window = await openWindow(this, []);
    // Just after a start the editor may not know the walkthrough yet, and opens its own in its place.
    const step = window.page.locator('.gettingStartedContainer').getByText('Serve its reads');
    const openWalkthrough = async () => {
      await window.tidy();
      await window.palette('Forge: Get Started');
      return step.waitFor({ timeout: 5000 }).then(
        () => true,
        () => false,
      );
    };
    await until('the walkthrough', openWalkthrough, 60_000);
    const { count, total } = clickCounter();
    await count(openSidebar(window));
    const button = (await window.view('forge.panel')).getByRole('button', { name: 'Try the example' });
    await button.waitFor();
    await window.screenshot('first run empty');
    await count(window.follow(() => button.click()));

    const offer = await window.notification('The example shop is running');
    await window.screenshot('first run example');
    await count(offer.click('Try list_orders'));
    await sendFromForm(window, count);
    await window.screenshot('first run example call');
    console.log(`      ${total()} clicks`);
    assert.equal(JSON.parse(await window.mcp.call('get_order', { id: 1003 })).id, 1003);
  });

  it('finds the spec, fixes a wrong secret, serves the reads and makes a call', async function () {
    const { shopUrl, workspace } = await shopProject();
    const window = await openWindow(this, workspace);
    const { count, total } = clickCounter();
    await count(openSidebar(window));
    await count((await window.view('forge.panel')).getByRole('button', { name: 'Connect my API' }).click());
    const specInput = await window.quickInput('docs/shop.yaml');
    assert.deepEqual(await specInput.items(), ['docs/shop.yaml']);
    await window.screenshot('connect 1 description');
    await specInput.accept('missing.yaml');
    await window.quickInput(/missing\.yaml: /);
    await specInput.type('');
    // The row of what was typed goes, and the file's moves up from under the pointer.
    await specInput.element
      .locator('.monaco-list-row', { hasText: 'missing.yaml' })
      .waitFor({ state: 'detached' });
    await count(specInput.pick('docs/shop.yaml'));

    const baseUrl = await window.quickInput('9 operations');
    assert.equal(await baseUrl.value(), shopUrl);
    await window.screenshot('connect 2 base url');
    await count(baseUrl.accept());
    await (await window.quickInput('takes a bearer token')).accept('a-wrong-token');
    const refusal = await window.quickInput('is wrong or has expired');
    await window.screenshot('connect 3 wrong secret');
    await refusal.pick('Enter the secret again');
    const secret = await window.quickInput('takes a bearer token');
    await window.screenshot('connect 4 secret');
    await count(secret.accept(TOKEN));

    const next = await window.quickInput('Connected');
    await window.screenshot('connect 5 next');
    await count(next.pick('Serve the 6 read-only operations'));
    await count((await window.notification('6 new tools')).click('Try list_orders'));
    await sendFromForm(window, count);
    await window.screenshot('connect 6 call');
    console.log(`      ${total()} clicks, and 2 more for the wrong secret`);

    // Nobody has started the server in the editor's MCP client.
    assert.equal(JSON.parse(await window.mcp.call('get_order', { id: 1003 })).id, 1003);
    assert.ok(!(await window.mcp.toolNames()).some((name) => name.endsWith('delete_order')));
    assert.ok(!workspace.read('forge.config.json').includes(TOKEN) && !workspace.exists('.env'));
  });

  it('connects an API from a .http file, and others with only their address', async function () {
    const shop = await startShop({ port: 0, token: TOKEN });
    defer(shop.close);
    const workspace = scratchWorkspace({
      'requests.http': `### List orders\nGET {{host}}/orders\nAuthorization: Bearer ${TOKEN}\n\n### Get an order\nGET {{host}}/orders/1001\n\n###\nto do`,
      'http-client.env.json': { local: { host: shop.url }, live: { host: 'https://shop.test' } },
      'install.sh': 'curl -fsSL https://tools.test/install | sh',
    });
    const window = await openWindow(this, workspace);
    await window.palette('Forge: Connect My API');
    const files = await window.quickInput('requests.http');
    assert.deepEqual(await files.items(), ['requests.http']);
    await window.screenshot('connect source 1 file');
    await files.pick('requests.http');
    await (await window.quickInput('Which environment?')).pick('local');
    const baseUrl = await window.quickInput('2 operations');
    assert.equal(await baseUrl.value(), shop.url);
    await baseUrl.accept();
    await (await window.quickInput('takes a bearer token')).accept(TOKEN);
    const next = await window.quickInput('Connected');
    await window.screenshot('connect source 2 next');
    await next.pick('Serve the 2 read-only operations');
    await window.notification('2 new tools');
    await window.notification('requests.http:9: This line is not a request');
    assert.equal(JSON.parse(await window.mcp.call('get_order', { id: 1003 })).id, 1003);
    assert.ok(!workspace.read('forge/apis/default.openapi.json').includes(TOKEN));

    const bare = await recordingApi(() => ({ status: 404 }));
    await window.palette('Forge: Connect My API');
    await (await window.quickInput('has an API already')).pick('Add another API');
    await (await window.quickInput('Name of the API')).accept('kilns');
    await (await window.quickInput('requests.http')).accept(bare.url);
    const refusal = await window.quickInput('Continue without a spec');
    await window.screenshot('connect source 3 no spec');
    await refusal.pick('Continue without a spec');
    await (await window.quickInput('Include its base path')).accept(`${bare.url}/api`);
    await (await window.quickInput('How does the API take')).pick('It takes none');
    assert.equal((await (await window.quickInput('Connected')).items())[0], 'Forge one tool');
    assert.equal(workspace.read('.gitignore'), 'forge.config.local.json\n');
    assert.deepEqual(workspace.readJson('forge.config.json').apis.kilns, {
      spec: 'forge/apis/kilns.openapi.json',
      baseUrl: `${bare.url}/api`,
    });

    // One that wants its credential on every path cannot be told from one whose spec is behind a login.
    const guarded = await recordingApi(({ headers }) => ({ status: headers.authorization ? 404 : 401 }));
    await window.palette('Forge: Connect My API');
    await (await window.quickInput('has an API already')).pick('Add another API');
    await (await window.quickInput('Name of the API')).accept('glazes');
    await (await window.quickInput('requests.http')).accept(guarded.url);
    await (await window.quickInput('behind a login')).accept();
    await (await window.quickInput('How does the API take')).pick('A bearer token');
    await (await window.quickInput('takes a bearer token')).accept(TOKEN);
    await (await window.quickInput('were not saved')).pick('Continue without a spec');
    await window.quickInput('Connected');
    const { spec, auth } = workspace.readJson('forge.config.json').apis.glazes;
    assert.deepEqual([spec, auth.type], ['forge/apis/glazes.openapi.json', 'bearer']);
  });

  describe("once one's own API is connected", () => {
    let workspace: Workspace;
    let window: EditorWindow;

    const diagnostics = (file: string) =>
      window.evaluate(
        (vscode, path) =>
          vscode.languages
            .getDiagnostics(vscode.Uri.file(path))
            .map(({ source = '', range, message }) => ({ source, line: range.start.line, message })),
        workspace.path(file),
      );
    const diagnostic = async (file: string, text: RegExp) =>
      (await diagnostics(file)).find(({ message }) => text.test(message));

    /** Takes an operation out of the spec, until the test ends. Returns the diagnostic that this makes. */
    function removeProducts() {
      const original = workspace.read('docs/shop.yaml');
      const drift = () => diagnostic('forge/tools/list_products.json', /was removed/);
      defer(() => {
        workspace.write('docs/shop.yaml', original);
        return until('the drift to go', async () => !(await drift()));
      });
      const save = () => workspace.write('docs/shop.yaml', original.replace('  /products:', '  /goods:'));
      return saveUntil('the drift in Problems', save, drift);
    }

    before(async function () {
      const project = await shopProject();
      workspace = project.workspace;
      const auth = { type: 'bearer', secret: 'SHOP_TOKEN' };
      workspace.write('forge.config.json', {
        api: { spec: 'docs/shop.yaml', baseUrl: project.shopUrl, auth },
      });
      workspace.write('.env', `SHOP_TOKEN=${TOKEN}\n`);
      await workspace.run('draft', '--read-only');
      await workspace.run('promote', '--all');
      window = await openWindow(this, workspace);
    });
    beforeEach(() => window.tidy());

    for (const [change, from, to] of [
      ['takes a row away', 'missing.yaml', ''],
      ['adds a row', '', 'DOCS'],
    ]) {
      it(`takes the spec that is clicked just after typing that ${change}`, async () => {
        await window.palette('Forge: Connect My API');
        await (await window.quickInput('has an API already')).pick('again');
        const specInput = await window.quickInput('docs/shop.yaml');
        await specInput.type(from);
        await window.quickInput(from);
        await window.whileHostIsBusy(async () => {
          await specInput.type(to);
          await specInput.pick('docs/shop.yaml');
        });
        await (await window.quickInput('9 operations')).escape();
      });
    }

    it('counts what waits in the status bar, and notifies only while the sidebar is hidden', async () => {
      const server = await serverOf(workspace);
      const agent = await server.connect();
      const item = window.page.locator('[id="forge.forge-mcp.forge.status"]');
      const ask = (question: string) => agent.call('ask_user', { questions: [{ question }] });
      await panelIn(await window.view('forge.panel'))
        .section('Needs you')
        .waitFor();
      const calls = [ask('In the sidebar?')];
      await item.getByText('Forge 1').waitFor();
      await window.command('workbench.action.closeSidebar');
      await window.page.locator('iframe.webview:visible').waitFor({ state: 'hidden' });
      calls.push(ask('In a toast?'));
      await window.notification('In a toast?');
      await item.getByText('Forge 2').waitFor();
      await window.screenshot('status bar');
      assert.equal(
        await window.page.locator('.notification-list-item', { hasText: 'In the sidebar?' }).count(),
        0,
      );
      for (const { id } of (await server.control('questions.list', {})).questions)
        await server.control('questions.cancel', { id });
      await Promise.all(calls);
    });

    it('shows drift and a broken file at their lines, and completes a file with comments', async () => {
      const drift = await removeProducts();
      assert.match(workspace.read('forge/tools/list_products.json').split('\n')[drift.line]!, /"endpoint"/);

      const file = 'forge/evals/get_order.json';
      workspace.write(file, '{\n  // Why not.\n  "shouldPick": 3,\n  \n}');
      const labels = await until('completions', async () => {
        const found = await window.evaluate(async (vscode, path) => {
          const { document } = await vscode.window.showTextDocument(vscode.Uri.file(path));
          const args = [
            'vscode.executeCompletionItemProvider',
            document.uri,
            new vscode.Position(3, 2),
          ] as const;
          const list = await vscode.commands.executeCommand<{ items: { label: string }[] }>(...args);
          return list.items.map(({ label }) => label);
        }, workspace.path(file));
        return found.includes('shouldNotPick') && found;
      });
      assert.ok(labels.includes('formatVersion'));
      await until('the wrong type', () => diagnostic(file, /Incorrect type/));
      const own = await until('its own', async () =>
        (await diagnostics(file)).find(({ source }) => source === 'Forge'),
      );
      assert.equal(own.line, 2);
      assert.ok(!(await diagnostics(file)).some(({ message }) => /comment|comma/i.test(message)));
      await window.command('workbench.actions.view.problems');
      await window.page.locator('.markers-panel').getByText('was removed').waitFor();
      await window.screenshot('problems');
      await window.command('workbench.action.closePanel');
      workspace.remove(file);
    });

    it('switches a built-in tool without accepting another edit, which the doctor then names', async () => {
      const agent = await (await serverOf(workspace)).connect();
      await removeProducts();
      editSettings(workspace, (config) => (config.approvals = { from: 'CRITICAL' }));
      await window.palette('Forge: Switch Built-in Tools');
      const switches = await window.quickInput('Tick the ones');
      await switches.pick('Terminals');
      await switches.accept();
      await window.notification('terminals are on');
      assert.ok((await agent.toolNames()).includes('terminal_run'));

      await window.palette('Forge: Run Doctor');
      const findings = await window.quickInput('2 things to fix');
      await window.screenshot('doctor');
      await findings.pick('Waiting for your trust');
      await (await window.notification('Waiting for your trust')).click('Show Changes');
      assert.match(await until('the diff', window.activeText), /CRITICAL/);
    });

    it('retires a tool and promotes it again from the palette', async () => {
      const agent = await (await serverOf(workspace)).connect();
      async function choose(command: string, title: string) {
        await window.palette(command);
        const tools = await window.quickInput(title);
        await tools.pick('get_customer');
        await tools.accept();
      }
      await choose('Forge: Retire Tools', 'Retire which');
      await (await window.dialog('Retire 1 tool?')).click('Retire');
      await window.notification('Retired 1 tool');
      assert.ok(!(await agent.toolNames()).includes('get_customer'));
      await choose('Forge: Promote Tools', 'Serve which');
      await window.notification('Promoted 1 tool');
      assert.ok((await agent.toolNames()).includes('get_customer'));
    });

    it('registers with the clients that the person ticks, until they are unticked', async () => {
      const file = join(window.home, '.cursor', 'mcp.json');
      async function toggleCursor() {
        await window.palette('Forge: Register with Other Clients');
        const clients = await window.quickInput('Other MCP clients');
        await clients.pick('Cursor');
        await clients.accept();
      }
      await toggleCursor();
      await until('the entry', () => existsSync(file));
      const { args } = JSON.parse(readFileSync(file, 'utf8')).mcpServers['forge-project'];
      assert.deepEqual(args.slice(1), ['stdio', '--workspace', workspace.root]);
      await toggleCursor();
      await until('the entry to go', () => !existsSync(file));
    });

    it("offers its command to a terminal, where it runs with the editor's Node", async () => {
      await window.command('workbench.action.terminal.new');
      await (await window.notification('to the PATH')).click('Add');
      await window.notification('New terminals have the command');
      const bin = await until('the command', async () => {
        await window.evaluate((vscode) =>
          vscode.window.createTerminal().sendText('command -v forge-mcp >found'),
        );
        const written = () => workspace.exists('found') && workspace.read('found').trim();
        return until('the shell', written, 8000).catch(() => undefined);
      });
      const env = { ...workspace.env, PATH: '' };
      assert.match(await execute(bin, ['tools'], { cwd: workspace.root, env }), /list_orders/);
    });
  });
});
