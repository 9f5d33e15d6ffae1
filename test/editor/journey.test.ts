import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { startGitea, type Gitea } from '../support/gitea.ts';
import { connectOver } from '../support/mcp.ts';
import { panelIn } from '../support/panel.ts';
import { addWorktree, commitAll } from '../support/repository.ts';
import { followPlan } from '../support/scripted-model.ts';
import { CLI, scratchWorkspace } from '../support/workspace.ts';
import { CLOSE_MATCHING, seenOf } from './harness/gitea-workspace.ts';
import { noteOpened, openWindow, serverOf, type EditorWindow } from './harness/window.ts';

const ISSUES = '/repos/ada/garden/issues';
const TITLES = ['Pull the weeds', 'Sow beans', 'Burn the weeds'];

/** Signs in at Gitea's own pages, and gives the address that they send the browser to. */
async function consent({ page: editor }: EditorWindow, gitea: Gitea, url: string) {
  const page = await editor.context().browser()!.newPage();
  await page.goto(url);
  await page.fill('[name=user_name]', gitea.user);
  await page.fill('[name=password]', gitea.password);
  await page.keyboard.press('Enter');
  const [callback] = await Promise.all([page.waitForRequest(/\/callback\?/), page.click('#authorize-app')]);
  await page.context().close();
  await editor.bringToFront();
  return callback.url();
}

describe("a newcomer's first hour with Gitea, in the editor", () => {
  it('signs in, forges a script tool, approves its plan, undoes it, and goes on in a worktree', async function () {
    this.timeout(400_000);
    const gitea = await startGitea(this);
    await gitea.request('POST', '/user/repos', { name: 'garden', private: true });
    for (const title of TITLES) await gitea.request('POST', ISSUES, { title });
    const application = { name: 'Forge', redirect_uris: ['http://127.0.0.1/callback'] };
    const registered = await (await gitea.request('POST', '/user/applications/oauth2', application)).json();
    const open = async () =>
      (await (await gitea.request('GET', ISSUES)).json()).map(({ title }) => title).reverse();

    const workspace = scratchWorkspace();
    const window = await openWindow(this, workspace, { viewport: { width: 1400, height: 900 } });
    const panel = panelIn(await window.view('forge.panel'));
    await panel.button('Connect my API').click();
    await (await window.quickInput(/spec/i)).accept(gitea.url);
    await (await window.quickInput('Base URL of Gitea')).accept();
    const ways = await window.quickInput('several ways in');
    await window.screenshot('journey 1 ways');
    await ways.pick('Another way');
    await (await window.quickInput('How does the API take')).pick('A sign-in in the browser');
    await (await window.quickInput('URL of the issuer')).accept(gitea.url);
    const client = await window.quickInput('OAuth client ID');
    await window.screenshot('journey 2 client');
    const nextOpened = await noteOpened(window, gitea.url);
    await client.accept(registered.client_id);
    const address = await nextOpened();
    await window.quickInput('Finish signing in');
    await consent(window, gitea, address);
    const connected = await window.quickInput('Connected');
    await window.screenshot('journey 3 connected');
    await connected.escape();
    await panel.shows('Signed in as ada');
    await window.screenshot('journey 4 account');

    window.model.script((request) => followPlan(CLOSE_MATCHING, seenOf(request)));
    await window.sendChat('@forge I need a tool that closes all issues about a topic');
    const server = await serverOf(workspace);
    await panel.button('Approve Reads').waitFor({ timeout: 60_000 });
    await window.screenshot('journey 5 trial');
    await panel.button('Approve Reads').click();
    const card = panel.card('Serve close_matching_issues');
    await panel.shows('It would send 2 writes', card);
    assert.doesNotMatch(await card.innerText(), /did not come to/);
    await window.screenshot('journey 6 promotion');
    await panel.button(/^Review \d Files/, card).click();
    await panel.button('Approve', card).click();
    const reply = window.page.locator('.chat-most-recent-response');
    await reply.filter({ hasText: /is promoted[^]*script:/ }).waitFor();
    await window.screenshot('journey 7 promoted');

    const call = (await server.connect()).call(CLOSE_MATCHING.name, CLOSE_MATCHING.trial);
    await panel.shows(/can be undone/);
    assert.ok(await panel.section('Needs you').evaluate((one) => one.getBoundingClientRect().top >= 0));
    await window.screenshot('journey 8 plan');
    await panel.button('Approve 2 Writes').click();
    assert.equal((await call).outcome, 'ok');
    assert.deepEqual(await open(), ['Sow beans']);

    await panel.showOnly('Activity');
    await panel.row('Calls', CLOSE_MATCHING.name).first().click();
    await panel.shows(/^issue_list_issues$/, panel.list('Calls of the script'));
    await window.screenshot('journey 9 activity');
    await panel.button('Undo…').click();
    await panel.shows('The undo sends 2 writes');
    await panel.shows('Request of issue_edit_issue');
    await window.screenshot('journey 10 undo');
    await panel.button('Undo 2 Writes').click();
    await panel.shows('Undid 2 writes.');
    assert.deepEqual(await open(), TITLES);

    commitAll(workspace.root);
    const task = addWorktree(workspace.root, '../beans');
    const agent = await connectOver(
      new StdioClientTransport({
        command: process.execPath,
        args: [CLI, 'stdio', '--workspace', workspace.root],
        cwd: task.root,
        env: { ...workspace.env, FORGE_MCP_KEY: '', FORGE_ADMIN_KEY: '' },
      }),
    );
    const beans = { ...CLOSE_MATCHING.trial, word: 'beans' };
    await panel.showOnly('Needs you');
    const inWorktree = agent.call(CLOSE_MATCHING.name, beans);
    await panel.shows('in worktree "beans"');
    await window.screenshot('journey 11 worktree');
    await panel
      .button(/^Approve/)
      .first()
      .click();
    assert.equal((await inWorktree).outcome, 'ok');
    assert.deepEqual(await open(), ['Pull the weeds', 'Burn the weeds']);

    const script = `forge/tools/${CLOSE_MATCHING.name}.js`;
    task.write(script, readFileSync(task.path(script), 'utf8').replace('includes', 'endsWith'));
    assert.equal((await agent.call(CLOSE_MATCHING.name, beans)).outcome, 'quarantined');
    assert.equal((await (await server.connect()).call(CLOSE_MATCHING.name, beans)).outcome, 'ok');
  });
});
