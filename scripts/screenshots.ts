// npm run build && npx mocha scripts/screenshots.ts
// Pictures the example shop and Gitea in real VS Code, into docs/images/. It runs under mocha, as the editor's harness does.
import { join } from 'node:path';
import { setTheme, THEMES } from '../test/editor/harness/themes.ts';
import { openWindow, serverOf, type EditorWindow } from '../test/editor/harness/window.ts';
import { cloneOf } from '../test/support/clone.ts';
import { exampleShop, keepBusy } from '../test/support/example-shop.ts';
import { startGitea } from '../test/support/gitea.ts';
import { panelIn } from '../test/support/panel.ts';
import { PROJECT_ROOT, scratchWorkspace } from '../test/support/workspace.ts';

const SIDEBAR_END = 400;
const [LIGHT, , DARK] = THEMES;

/** Replaces each overdue order, and deletes the cancelled ones. */
const REORDER = `const overdue = await tools.list_orders.all({ overdue: true });
for (const { id, customerId, items } of overdue) {
  plan.create_order({ customerId, items, dueDate: '2030-01-31', note: \`Replaces order \${id}\` });
  plan.update_order({ id, status: 'cancelled' });
}
for (const { id } of await tools.list_orders.all({ status: 'cancelled' })) plan.delete_order({ id });`;

const LARGE = `for (let n = 0; n < 199; n++) {
  plan.update_order({ id: 2000 + n, status: n === 4 ? 'cancelled' : 'shipped', note: \`Parcel \${77310 + n * 7}\` });
  if (n === 140) plan.delete_order({ id: 1002 });
}`;

async function widenSidebar({ page }: EditorWindow) {
  const { x, width } = (await page.locator('.part.sidebar').boundingBox())!;
  await page.mouse.move(x + width + 1, 400);
  await page.mouse.down();
  await page.mouse.move(SIDEBAR_END, 400);
  await page.mouse.up();
}

describe('the pictures of the README', () => {
  it('are made', async function () {
    const workspace = await exampleShop();
    const window = await openWindow(this, workspace, { viewport: { width: 1100, height: 880 } });
    const { page } = window;
    const panel = panelIn(await window.view('forge.panel'));
    const sidebar = page.locator('.part.sidebar');
    await widenSidebar(window);

    async function picture(name: string, whole = false) {
      await window.command('notifications.clearAll');
      await page.mouse.move(900, 600);
      const path = join(PROJECT_ROOT, 'docs/images', `${name}.png`);
      await (whole ? page : sidebar).screenshot({ path });
    }

    const server = await serverOf(workspace);
    await keepBusy(server);
    await setTheme(window, panel, DARK);
    await panel.showOnly('Needs you', 'Stage');
    await window.evaluate(async (vscode, path) => {
      await vscode.window.showTextDocument(vscode.Uri.file(path));
    }, workspace.path('forge/tools/create_order.json'));
    await panel.shows('Exact request');
    await picture('approval', true);

    await panel.showOnly('Coverage');
    await panel.row('Operations', 'get_customer').click({ position: { x: 40, y: 10 } });
    await picture('coverage');

    await setTheme(window, panel, LIGHT);
    await panel.showOnly('Activity');
    await panel.row('Calls', '404').click();
    await picture('activity');

    // For looking over: these go to .vscode-test/screenshots/.
    const questions = [{ question: 'Which roast?', options: ['light', 'dark'] }, { question: 'Why?' }];
    (await server.connect()).call('ask_user', { questions }).catch(() => undefined);
    for (const theme of THEMES) {
      await setTheme(window, panel, theme);
      for (const section of ['Needs you', 'Stage', 'Coverage', 'Activity', 'Try a tool']) {
        await panel.showOnly(section);
        await window.screenshot(`sidebar ${theme.name} ${section}`);
      }
    }
  });

  it('include a plan', async function () {
    const workspace = await exampleShop();
    workspace.edit('forge.config.json', (config) =>
      Object.assign(config, { builtins: { scripts: true }, approvals: { preview: true } }),
    );
    await workspace.run('trust', '--yes');
    const writes = ['POST /orders', 'PATCH /orders/{id}', 'DELETE /orders/{id}'];
    await workspace.run('draft', 'GET /orders', 'GET /orders/{id}', ...writes);
    await workspace.run('promote', '--all');
    const send = (method: string, path: string, body: object) =>
      fetch(workspace.readJson('forge.config.json').api.baseUrl + path, {
        method,
        headers: { authorization: 'Bearer demo-token' },
        body: JSON.stringify(body),
      });
    for (let n = 0; n < 3; n++) {
      const items = [{ sku: ['BEAN-ETH', 'FILT-200', 'BEAN-DEC'][n % 3], quantity: 1 + ((n * 5) % 8) }];
      await send('POST', '/orders', { customerId: 1 + ((n % 5) % 3), items, dueDate: '2020-01-31' });
    }

    const window = await openWindow(this, workspace, { viewport: { width: 1280, height: 1120 } });
    const panel = panelIn(await window.view('forge.panel'));
    const tab = panelIn(window.tab());
    await widenSidebar(window);
    await panel.showOnly('Needs you');
    const server = await serverOf(workspace);
    const agent = await server.connect({
      key: (await server.control('keys.add', { name: 'copilot' })).token,
    });

    async function review(code: string, writes: number) {
      await window.tidy();
      agent.call('run_write_script', { code }).catch(() => undefined);
      await panel.button(`Review ${writes} Writes`).press('Enter');
      await tab.button(`Approve ${writes} Writes`).waitFor();
      await window.command('notifications.clearAll');
    }

    await setTheme(window, panel, DARK);
    await review(REORDER, 11);
    await tab.shows('It can be undone for 7 days, by');
    await window.page.mouse.move(900, 10);
    await window.page.screenshot({ path: join(PROJECT_ROOT, 'docs/images/plan.png') });

    // For looking over, as above.
    await server.control('approvals.deny', { id: (await server.nextApproval()).id });
    await tab.shows('Denied');
    await window.screenshot('plan denied');
    await review(LARGE, 200);
    await tab.button('Write 5').click();
    for (const theme of THEMES) {
      await setTheme(window, tab, theme);
      await window.screenshot(`plan of 200 ${theme.name}`);
    }
  });

  it('include a preview and its undo', async function () {
    const workspace = await exampleShop();
    workspace.edit('forge.config.json', (config) => (config.approvals = { preview: true, holdSeconds: 55 }));
    await workspace.run('trust', '--yes');
    await workspace.run('draft', 'GET /orders/{id}', 'PATCH /orders/{id}');
    await workspace.run('promote', '--all');
    const window = await openWindow(this, workspace, { viewport: { width: 1100, height: 760 } });
    const panel = panelIn(await window.view('forge.panel'));
    await widenSidebar(window);
    await panel.shows('operations covered');
    await panel.showOnly('Needs you');
    await setTheme(window, panel, DARK);
    const server = await serverOf(workspace);
    const agent = await server.connect({
      key: (await server.control('keys.add', { name: 'copilot' })).token,
    });
    async function picture(name: string) {
      await window.page.mouse.move(900, 600);
      await window.page
        .locator('.part.sidebar')
        .screenshot({ path: join(PROJECT_ROOT, 'docs/images', `${name}.png`) });
    }

    const call = agent.call('update_order', { id: 1003, status: 'shipped', dueDate: '2030-01-31' });
    await panel.root.locator('.changes').waitFor();
    await panel.button('Approve').click({ trial: true });
    await picture('preview');
    await panel.button('Approve').press('Enter');
    await call;
    await panel.showOnly('Activity');
    await panel.row('Calls', 'update_order').click();
    await panel.button('Undo…').click();
    await panel.button('Undo 1 Write').click({ trial: true });
    await picture('undo');
  });

  it("include a clone's review of Gitea @long", async function () {
    const gitea = await startGitea(this);
    const origin = scratchWorkspace({ 'forge.config.json': { api: gitea.api } }, gitea.env);
    await origin.run('draft', '--all');
    origin.edit(
      'forge/tools/issue_create_issue.json',
      (tool) => (tool.description += ' Search for a duplicate first.'),
    );
    origin.edit('forge/tools/repo_delete.json', (tool) => (tool.risk = 'CRITICAL'));
    origin.edit('forge/tools/repo_search.json', (tool) => (tool.response = { select: 'data[].full_name' }));
    await origin.run('promote', '--all');
    const clone = cloneOf(origin);

    const window = await openWindow(this, clone, { viewport: { width: 1280, height: 760 } });
    const panel = panelIn(await window.view('forge.panel'));
    await widenSidebar(window);
    await setTheme(window, panel, DARK);
    await window.tidy();
    await panel.button('Show Changes').click();
    await window.page.locator('.codelens-decoration').getByText('Show 3 Diffs').waitFor();
    await window.command('notifications.clearAll');
    await window.page.mouse.move(900, 10);
    await window.page.screenshot({ path: join(PROJECT_ROOT, 'docs/images/review.png') });
  });
});
