import assert from 'node:assert/strict';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { gitWorkspace, LOCK } from '../integration/trust/repository.ts';
import { panelIn } from '../support/panel.ts';
import { isAlive } from '../support/processes.ts';
import { until } from '../support/wait.ts';
import { scratchWorkspace } from '../support/workspace.ts';
import { notesWorkspace } from './harness/notes-workspace.ts';
import { openWindow, serverOf } from './harness/window.ts';

describe('a workspace in git', () => {
  it('repairs the lock file after a merge, and brings back what a branch retired, with one click each', async function () {
    const { space, git, commit, promote, retireOnBranch } = await gitWorkspace(this);
    await git('checkout', '-b', 'other');
    await promote('b');
    await commit();
    await git('checkout', 'main');
    await promote('c');
    await commit();
    const window = await openWindow(this, space);
    const agent = await (await serverOf(space)).connect();
    const serves = (is: boolean) =>
      until(
        `get_a to be ${is ? 'served' : 'retired'}`,
        async () => (await agent.toolNames()).includes('get_a') === is,
      );

    await git('merge', 'other');
    const conflict = await window.notification('merge conflict');
    const problems = () =>
      window.evaluate((vscode) =>
        vscode.languages
          .getDiagnostics()
          .filter(([{ path }]) => path.endsWith('forge.lock.json'))
          .flatMap(([, found]) => found.filter(({ source }) => source === 'Forge'))
          .map(({ message, range }) => ({ message, line: range.start.line })),
      );
    const problem = await until('the problem', async () => (await problems())[0]);
    assert.match(problem.message, /merge conflict/);
    assert.match(space.read(LOCK).split('\n')[problem.line]!, /^<{7}/);
    await window.screenshot('a conflict in the lock file');
    await conflict.click('Repair');
    await window.notification('Repaired the lock file');
    await until('the problem to go', async () => (await problems()).length === 0);
    assert.deepEqual(Object.keys(space.readJson(LOCK).tools), ['get_a', 'get_b', 'get_c', 'get_z']);
    await commit();
    await window.tidy();

    await retireOnBranch('tidy', 'get_a');
    await serves(false);
    await git('checkout', 'main');
    const retired = await window.notification('retired by the lock file of another branch');
    await window.screenshot('a tool that a branch retired');
    await retired.click('Bring Back');
    await serves(true);
    await window.tidy();

    const panel = panelIn(await window.view('forge.panel'));
    await git('checkout', 'tidy');
    await serves(false);
    await git('checkout', 'main');
    await panel.root.getByRole('article').getByText('retired by the lock file of another branch').waitFor();
    await window.screenshot('a tool that a branch retired, in the sidebar');
    await panel.button('Bring Back').click();
    await serves(true);
  });

  it("takes over a moved folder's state, with the secret that the editor kept", async function () {
    const { workspace, api } = await notesWorkspace({
      api: { auth: { type: 'bearer', secret: 'NOTES_TOKEN' } },
    });
    const window = await openWindow(this, workspace);
    await serverOf(workspace);
    await window.palette('Forge: Set Secret');
    await (await window.quickInput('Value of NOTES_TOKEN')).accept('kept-in-the-editor');
    await window.notification('NOTES_TOKEN is saved');
    const { pid } = JSON.parse(
      readFileSync(
        workspace.stateFiles().find((file) => file.endsWith('server.json'))!,
        'utf8',
      ),
    );

    const moved = { ...workspace, root: join(workspace.home, 'renamed') };
    await window.open(scratchWorkspace());
    await until('the earlier server to leave', () => !isAlive(pid), 30_000);
    renameSync(workspace.root, moved.root);
    await window.open(moved);
    await (await window.notification('was moved from')).click('Take Over Its State…');
    const dialog = await window.dialog(`Take over the state of ${workspace.root}?`);
    assert.ok((await dialog.text()).includes(`${api.url} gets your NOTES_TOKEN`));
    await window.screenshot('a moved folder');
    await dialog.click('Take Over');
    await window.notification('Took over the state');
    assert.equal((await (await (await serverOf(moved)).connect()).call('list_notes')).outcome, 'ok');
    assert.equal(api.requests.at(-1)?.headers.authorization, 'Bearer kept-in-the-editor');
  });
});
