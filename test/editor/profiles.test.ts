import assert from 'node:assert/strict';
import { recordingApi, type RecordingApi } from '../support/api.ts';
import type { Agent } from '../support/mcp.ts';
import type { Workspace } from '../support/workspace.ts';
import { notesWorkspace } from './harness/notes-workspace.ts';
import { openWindow, serverOf, type EditorWindow } from './harness/window.ts';

describe('profiles in the editor', () => {
  let workspace: Workspace;
  let staging: RecordingApi;
  let window: EditorWindow;
  let server: Awaited<ReturnType<typeof serverOf>>;
  let agent: Agent;

  const item = (name: string) =>
    window.page.locator(`.statusbar-item[aria-label*="the profile ${name} is in use"]`);

  before(async function () {
    staging = await recordingApi();
    const production = { api: { auth: { type: 'bearer', secret: 'LIVE_TOKEN' } }, environment: 'production' };
    const profiles = { staging: { api: { baseUrl: staging.url } }, production };
    ({ workspace } = await notesWorkspace({ profiles, approvals: { holdSeconds: 55 } }));
    window = await openWindow(this, workspace);
    server = await serverOf(workspace);
    agent = await server.connect();
  });
  beforeEach(async () => {
    await server.control('profiles.use', { name: 'default' });
    await window.tidy();
  });

  it('are switched in the status bar, and named on an approval and in Activity', async () => {
    await item('default').click();
    const pick = await window.quickInput('Switch to which profile?');
    assert.deepEqual((await pick.items()).slice(2, 5), ['staging', staging.url, 'production']);
    await window.screenshot('profiles');
    await pick.pick('staging');
    await item('staging').waitFor();

    await agent.call('list_notes');
    const call = agent.call('add_note');
    const view = await window.view('forge.panel');
    await view.getByRole('article').filter({ hasText: 'under the profile staging' }).waitFor();
    await view.getByText(/200 · staging/).waitFor();
    const notification = await window.notification('add_note under the profile staging');
    await window.screenshot('profile approval');
    await notification.click('Approve');
    assert.equal((await call).outcome, 'ok');
    assert.deepEqual(staging.lines(), ['GET /notes', 'POST /notes']);
  });

  it("are switched from the palette, which asks for the profile's missing secret", async () => {
    await window.palette('Forge: Switch Profile');
    await (await window.quickInput('Switch to which profile?')).pick('production');
    await item('production').waitFor();
    await window.notification('the secret LIVE_TOKEN');
    await window.screenshot('profile production');
  });

  it('are switched by a command only once that is confirmed', async () => {
    async function use(button: string) {
      const command = workspace.start(['use', 'staging'], { env: { FORGE_ADMIN_KEY: undefined } });
      const dialog = await window.dialog('Switch from the profile default to staging?');
      assert.ok((await dialog.text()).includes(staging.url));
      await window.screenshot('confirm profile');
      await dialog.click(button);
      return [(await command.ended).code, (await server.control('status', {})).profile];
    }
    assert.deepEqual(await use('Cancel'), [1, 'default']);
    assert.deepEqual(await use('Allow'), [0, 'staging']);
    await item('staging').waitFor();
  });
});
