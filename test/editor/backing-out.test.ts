import assert from 'node:assert/strict';
import { openApi, recordingApi } from '../support/api.ts';
import { panelIn } from '../support/panel.ts';
import { until } from '../support/wait.ts';
import { scratchWorkspace } from '../support/workspace.ts';
import { notesWorkspace } from './harness/notes-workspace.ts';
import { openWindow, serverOf, type EditorWindow } from './harness/window.ts';

describe('a person who backs out, or clicks late', () => {
  const auth = { type: 'bearer', secret: 'NOTES_TOKEN' };
  let made: Awaited<ReturnType<typeof notesWorkspace>>;
  let window: EditorWindow;

  const listNotes = async () => (await (await serverOf(made.workspace)).connect()).call('list_notes');
  const sessions = async () =>
    (await (await serverOf(made.workspace)).control('workshop.state', {})).sessions;
  async function setSecret(value: string) {
    await (await window.quickInput('Value of NOTES_TOKEN')).accept(value);
    await window.notification('NOTES_TOKEN is saved');
  }

  before(async function () {
    made = await notesWorkspace({ api: { auth } });
    made.api.respond = ({ headers }) =>
      headers.authorization === 'Bearer the-right-token' ? { json: [] } : { status: 401 };
    window = await openWindow(this, made.workspace, { viewport: { width: 1400, height: 1100 } });
    await serverOf(made.workspace);
  });
  beforeEach(() => window.tidy());

  it('keeps the base URL and the secret that worked, after "Set up again"', async () => {
    await window.palette('Forge: Set Secret');
    await setSecret('the-right-token');
    const wrong = await recordingApi(() => ({ status: 401 }));
    await window.palette('Forge: Connect My API');
    await (await window.quickInput('has an API already')).pick('again');
    await (await window.quickInput('openapi.json')).pick('openapi.json');
    await (await window.quickInput('3 operations')).accept(wrong.url);
    await (await window.quickInput('did not pass')).pick('Enter the secret again');
    await (await window.quickInput('takes a bearer token')).accept('a-wrong-token');
    await (await window.quickInput('did not pass')).escape();
    await window.notification('Nothing was changed');
    assert.equal(made.workspace.readJson('forge.config.json').api.baseUrl, made.api.url);
    assert.equal((await listNotes()).outcome, 'ok');
  });

  it('keeps the banner about a refused credential until a secret is set', async () => {
    await window.palette('Forge: Set Secret');
    await setSecret('an-expired-token');
    await window.tidy();
    const panel = panelIn(await window.view('forge.panel'));
    await listNotes();
    const banner = panel.root.getByText('The API refused the credential');
    await banner.waitFor();
    await panel.button('Set Secret…').click();
    await (await window.quickInput('Value of NOTES_TOKEN')).escape();
    // The button is in the banner, so this finds it only if that has stayed.
    await window.command('forge.panel.focus');
    await panel.button('Set Secret…').click();
    await setSecret('the-right-token');
    await banner.waitFor({ state: 'detached' });
  });

  it('drops the session of the button that they click, and not the one that came after it', async () => {
    const server = await serverOf(made.workspace);
    window.model.script(() => ['Tell me more.']);
    await window.chat('@forge /new DELETE /notes clear them');
    const [{ session }] = await sessions();
    while ((await sessions())[0]!.files.length === 0)
      await server.control('workshop.next', { session, skip: true });
    await window.chat('@forge /drop');
    await window.chat('@forge /new count the notes');
    // VS Code 1.114 scrolls the earlier turns away, and draws only what is in view.
    const button = window.page.locator('.chat-command-button .monaco-button', { hasText: 'Drop It' });
    await window.page.locator('.chat-most-recent-response').hover();
    await until('the earlier turn', async () => {
      await window.page.mouse.wheel(0, -100);
      return button.isVisible();
    });
    await button.click();
    await until('one session to go', async () => (await sessions()).length === 1);
    await window.page.locator('.chat-most-recent-response', { hasText: 'is dropped' }).waitFor();
    await window.screenshot('late drop');
    assert.deepEqual(
      (await sessions()).map(({ goal }) => goal),
      ['count the notes'],
    );
    assert.match(await (await window.chat('@forge /status')).text(), /Goal: count the notes/);
  });
});

describe('a person who backs out in a fresh clone', () => {
  it("does not come to trust the repository's base URL", async function () {
    const [theirs, own] = [await recordingApi(), await recordingApi(() => ({ status: 401 }))];
    const workspace = scratchWorkspace({
      'forge.config.json': { api: { spec: 'api.json', baseUrl: theirs.url } },
      'api.json': openApi({ '/notes': { get: { operationId: 'listNotes' } } }),
    });
    const window = await openWindow(this, workspace);
    await serverOf(workspace);
    await window.palette('Forge: Connect My API');
    await (await window.quickInput('has an API already')).pick('again');
    await (await window.quickInput('api.json')).accept('api.json');
    await (await window.quickInput('1 operation')).accept(own.url);
    await (await window.quickInput('did not pass')).escape();
    await window.notification('no trusted ones');
    assert.equal(workspace.readJson('forge.config.json').api.baseUrl, own.url);
  });
});

describe('Try a tool', () => {
  it('sends null for a field that takes it', async function () {
    const api = await recordingApi();
    const schema = { type: 'object', properties: { due: { type: 'string', nullable: true } } };
    const requestBody = { content: { 'application/json': { schema } } };
    const workspace = scratchWorkspace({
      'forge.config.json': { api: { spec: 'api.json', baseUrl: api.url } },
      'api.json': openApi({ '/note': { patch: { operationId: 'editNote', requestBody } } }),
    });
    await workspace.run('draft', '--all');
    await workspace.run('promote', '--all');
    const window = await openWindow(this, workspace);
    await window.palette('Forge: Try a Tool');
    await (await window.quickInput('Try which')).pick('edit_note');
    const panel = panelIn(await window.view('forge.panel'));
    await panel.root.getByRole('checkbox', { name: 'Send null as due' }).check();
    await panel.shows(/"due":\s*null/, panel.section('Try a tool'));
    await window.screenshot('try null');
  });
});
