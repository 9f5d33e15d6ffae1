import assert from 'node:assert/strict';
import { openApi, recordingApi } from '../support/api.ts';
import { cloneOf } from '../support/clone.ts';
import { panelIn } from '../support/panel.ts';
import { until } from '../support/wait.ts';
import { scratchWorkspace, type Workspace } from '../support/workspace.ts';
import { openWindow, serverOf, type EditorWindow } from './harness/window.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'].map((letter) => `get_${letter}`);
const fileOf = (name: string) => `forge/tools/${name}.json`;

describe('a review of many changes in the editor', () => {
  let clone: Workspace;
  let window: EditorWindow;
  const shows = (pattern: RegExp) =>
    until(String(pattern), async () => pattern.test(await window.activeText()));

  before(async function () {
    const paths = NAMES.map((operationId) => [
      `/${operationId}`,
      { get: { operationId, summary: 'Fetches it.' } },
    ]);
    const origin = scratchWorkspace({
      'api.json': openApi(Object.fromEntries(paths)),
      'forge.config.json': { api: { spec: 'api.json', baseUrl: (await recordingApi()).url } },
    });
    await origin.run('draft', '--all');
    origin.edit(fileOf('get_a'), (tool) => (tool.description = 'Fetches it, as a teammate says.'));
    await origin.run('promote', '--all');
    clone = cloneOf(origin);
    window = await openWindow(this, clone);
  });

  it('outlines a clone, and then a pull that is announced once', async () => {
    const server = await serverOf(clone);
    await (await window.notification('the settings and 6 tools')).click('Show Changes');
    await shows(
      /^Where calls go[^]*exactly as drafted from the spec \(5\)[^]*get_a:\n.*Differs in description.*\n.*as a teammate says/,
    );
    await window.page.locator('.codelens-decoration').getByText('Show One…').click();
    await (await window.quickInput('Review which change?')).pick('get_c');
    await shows(/"endpoint": "\/get_c"/);
    await (await window.notification('New here')).click('Trust');
    await (await window.dialog('gets no secret')).click('Trust');
    await window.notification('Trusted the settings and 6 tools');
    await window.tidy();

    const reword = (name: string) =>
      clone.edit(fileOf(name), (tool) => (tool.description = tool.description.replace('Fetches', 'Reads')));
    for (const name of NAMES.slice(0, 5)) {
      reword(name);
      await server.control('review', {});
    }
    const notification = await window.notification('Not as you accepted them');
    await notification.element.locator('.codicon-warning').waitFor();
    await notification.click('Show Changes');
    await shows(/^Reworded \(5\)\n {2}5 tools: .*"Fetches" → "Reads"\n +get_a, .*get_e/);
    await window.page.locator('.codelens-decoration').getByText('Show 5 Diffs').click();
    await shows(/^#### forge\/tools\/get_a\.json[^]*Reads it/);
    await window.tidy();

    clone.edit(fileOf('get_f'), (tool) => (tool.mcpRouting.endpoint = '/admin'));
    const panel = panelIn(await window.view('forge.panel'));
    const card = panel.card('Review of 6 changes');
    await panel.shows('May do more than before (1)', card);
    await panel.button('Show Changes', card).click();
    await shows(/^May do more than before \(1\)[^]*\/admin[^]*Reworded \(5\)/);
    await window.screenshot('pull');
    await panel.button('Trust', card).click();
    await until('all to be trusted', async () => (await server.control('review', {})).changes.length === 0);
  });

  it('gives one problem and one card for settings that cannot be read', async () => {
    const broken = cloneOf(clone);
    broken.write('forge.config.json', '{ "api": { "spec": "api.json", "baseUrl": "no address" } }');
    await window.open(broken);
    const panel = panelIn(await window.view('forge.panel'));
    await panel.card('Review of forge.config.json').waitFor();
    assert.equal(await panel.root.locator('#needs article').count(), 1);
    const files = await until('the problem', async () => {
      const found = await window.evaluate((vscode) =>
        vscode.languages.getDiagnostics().flatMap(([uri, all]) => all.map(() => uri.path.split('/').at(-1))),
      );
      return found.length > 0 && found;
    });
    assert.deepEqual(files, ['forge.config.json']);
  });
});
