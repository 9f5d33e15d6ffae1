import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { connectOver } from '../support/mcp.ts';
import { addWorktree, commitAll } from '../support/repository.ts';
import { until } from '../support/wait.ts';
import { CLI } from '../support/workspace.ts';
import { notesWorkspace } from './harness/notes-workspace.ts';
import { openWindow, serverOf } from './harness/window.ts';

async function repository() {
  const { api, workspace } = await notesWorkspace({
    api: { auth: { type: 'bearer', secret: 'NOTES_TOKEN' } },
    approvals: { holdSeconds: 55 },
  });
  commitAll(workspace.root);
  const task = addWorktree(workspace.root, '../fix-login');
  /** Started as `register` has a client start it. */
  const connect = () =>
    connectOver(
      new StdioClientTransport({
        command: process.execPath,
        args: [CLI, 'stdio', '--workspace', workspace.root],
        cwd: task.root,
        env: { ...workspace.env, FORGE_MCP_KEY: '', FORGE_ADMIN_KEY: '' },
      }),
    );
  return { api, workspace, task, connect };
}

describe('a git worktree in the editor', () => {
  it("has its agent's write approved in the main window, and sent with that window's secret", async function () {
    const { api, workspace, connect } = await repository();
    const window = await openWindow(this, workspace);
    await serverOf(workspace);
    await window.palette('Forge: Set Secret');
    await (await window.quickInput('Value of NOTES_TOKEN')).accept('kept-by-the-editor');
    await window.notification('NOTES_TOKEN is saved');
    await window.tidy();

    const call = (await connect()).call('add_note');
    const notification = await window.notification('in worktree "fix-login" wants to call add_note');
    await window.screenshot('worktree-approval');
    await notification.click('Approve');
    assert.equal((await call).outcome, 'ok');
    assert.deepEqual(
      api.requests.map(({ method, headers }) => [method, headers.authorization]),
      [['POST', 'Bearer kept-by-the-editor']],
    );
  });

  it('is asked about once in a window that also has the main checkout, and shows its own tools', async function () {
    const { api, workspace, task, connect } = await repository();
    workspace.write('.env', 'NOTES_TOKEN=token-of-the-main-checkout\n');
    task.edit('forge/tools/list_notes.json', { description: 'Something else.' });
    const window = await openWindow(this, [workspace, { ...workspace, root: task.root }]);
    await window.notification('Forge (folder-2): list_notes has changed');
    await window.mcp.connect('add_note', 'Forge (folder-2)');

    const call = (await connect()).call('add_note');
    const notification = await window.notification('wants to call add_note');
    await window.screenshot('worktree-both');
    const toasts = window.page.locator('.notification-list-item-message');
    assert.equal(await toasts.filter({ hasText: 'wants to call' }).count(), 1);
    assert.equal(await toasts.filter({ hasText: 'has changed' }).count(), 1);
    await notification.click('Approve');
    assert.equal((await call).outcome, 'ok');
    assert.deepEqual(api.lines(), ['POST /notes']);
  });

  it('is neither searched for specs nor registered with other clients, beside its main checkout', async function () {
    const { workspace } = await repository();
    const nested = addWorktree(workspace.root, 'trees/task');
    const window = await openWindow(this, [{ ...workspace, root: nested.root }, workspace], {
      settings: { 'forge.registerWith': ['cursor'] },
    });
    const file = join(window.home, '.cursor/mcp.json');
    await until('the entry', () => existsSync(file) && readFileSync(file, 'utf8').includes('--workspace'));

    await window.palette('Forge: Connect My API');
    await (await window.quickInput('Which folder?')).pick('folder-2');
    await (await window.quickInput('has an API already')).pick('Add another API');
    await (await window.quickInput('Name of the API')).accept('kilns');
    const specs = await (await window.quickInput('openapi.json')).items();
    assert.equal(specs.filter((item) => item.includes('openapi.json')).length, 1);
    assert.doesNotMatch(readFileSync(file, 'utf8'), /trees/);
  });
});
