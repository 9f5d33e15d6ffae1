import assert from 'node:assert/strict';
import { defer } from '../support/cleanup.ts';
import { panelIn } from '../support/panel.ts';
import { followPlan, stageOf } from '../support/scripted-model.ts';
import { until } from '../support/wait.ts';
import type { Workspace } from '../support/workspace.ts';
import type { ModelPart } from './driver/link.ts';
import { CLOSE_MATCHING, giteaWorkspace, NOTES, OPEN_ISSUES, seenOf } from './harness/gitea-workspace.ts';
import { openWindow, serverOf, type EditorWindow } from './harness/window.ts';

describe('@forge, against Gitea', () => {
  let workspace: Workspace;
  let window: EditorWindow;
  let gitea: Awaited<ReturnType<typeof giteaWorkspace>>['gitea'];

  const finished = async (text: string | RegExp) => {
    await window.page
      .locator('.chat-most-recent-response:not(.chat-response-loading)')
      .filter({ hasText: text })
      .waitFor();
    return window.reply();
  };
  const sessions = async () => (await (await serverOf(workspace)).control('workshop.state', {})).sessions;

  before(async function () {
    this.timeout(240_000);
    const made = await giteaWorkspace(this, { approvals: { holdSeconds: 1 } });
    ({ workspace, gitea } = made);
    await made.gitea.request('POST', '/repos/ada/notes/issues', { title: 'Water the plants' });
    window = await openWindow(this, workspace, { viewport: { width: 1400, height: 1100 } });
  });
  beforeEach(async () => {
    const server = await serverOf(workspace);
    for (const { session } of await sessions()) await server.control('workshop.drop', { session });
    await window.tidy();
    await window.command('workbench.action.chat.newChat');
  });

  it('takes a goal through all eight stages, with a reload in the middle', async function () {
    this.timeout(300_000);
    window.model.script((request) => {
      const seen = seenOf(request);
      return stageOf(seen) === 'skeptic'
        ? ['Should it list pull requests too?']
        : followPlan(OPEN_ISSUES, seen);
    });
    const first = await window.chat('@forge I need a tool that lists open issues');
    await window.screenshot('forging first turn');
    assert.equal(first.result.errorDetails, undefined);
    assert.match(await first.text(), /Stage 4\/8: skeptic[^]*pull requests too\?/);
    assert.doesNotMatch((await first.element.textContent())!, /STAGE_|COMPLETE/);

    await window.reload();
    await window.command('workbench.action.chat.newChat');
    window.model.script((request) => followPlan(OPEN_ISSUES, seenOf(request)));
    const offer = await window.chat('@forge /status');
    await window.screenshot('forging resume offer');
    const sentBefore = window.model.requests.length;
    await offer.click('Resume list_open_issues');
    await (await window.notification('wants to try')).click('Approve');
    const approval = await window.notification('wants to promote');
    await window.screenshot('forging approval');
    assert.equal(workspace.readJson('forge.lock.json').tools.list_open_issues, undefined);
    assert.deepEqual(await approval.buttons(), ['Review', 'Deny']);
    await approval.click('Review');
    const review = panelIn(window.tab());
    await review.button(/^Review \d Files/).press('Enter');
    await review.button('Approve').click();
    const last = await finished('is promoted');
    await window.screenshot('forging promoted');
    assert.match(await last.text(), /list_open_issues\.json[^]*Stage 8\/8: promote/);
    assert.ok(
      window.model.requests[sentBefore]!.messages.some(({ text }) => text.includes('pull requests too?')),
    );

    const { evals } = workspace.readJson('forge.lock.json').tools.list_open_issues.evidence;
    assert.deepEqual([evals.model, evals.passed], ['Scripted', 6]);
    await window.mcp.connect('list_open_issues');
    assert.match(
      await window.mcp.call('list_open_issues', NOTES),
      /^\[{"number":1,"title":"Water the plants"}\](?!.*Warning)/s,
    );
  });

  it('takes a script tool from a goal to a served call, by way of its review', async function () {
    this.timeout(300_000);
    const issues = '/repos/ada/garden/issues';
    await gitea.request('POST', '/user/repos', { name: 'garden' });
    for (const title of ['Pull the weeds', 'Sow beans', 'Burn the weeds'])
      await gitea.request('POST', issues, { title });
    const open = async () => (await (await gitea.request('GET', issues)).json()).map(({ title }) => title);
    const panel = panelIn(await window.view('forge.panel'));
    defer(() => window.command('workbench.action.closeSidebar'));
    await panel.showOnly('Needs you');
    window.model.script((request) => followPlan(CLOSE_MATCHING, seenOf(request)));
    await window.sendChat('@forge I need a tool that closes all issues about a topic');

    // Its read asks too, unless another test has promoted a tool for that operation.
    const server = await serverOf(workspace);
    const first = await until('an approval', async () => (await server.approvals())[0], 60_000);
    if (first.kind === 'trial') await server.control('approvals.approve', { id: first.id });
    const card = panel.card('Serve close_matching_issues');
    for (const text of [
      'PATCH /repos/{owner}/{repo}/issues/{index}',
      'It would send 2 writes',
      'No write was sent',
    ])
      await panel.shows(text, card);
    await window.screenshot('forging review');
    await panel.assertFitsItsWidth();
    await panel.assertAccessible();
    assert.equal(await panel.button('Approve', card).count(), 0);
    await panel.button('Script', card).press('Enter');
    await until('the script', async () => (await window.activeText()) === `${CLOSE_MATCHING.edits.script}\n`);
    assert.equal(await panel.button('Approve', card).count(), 0);
    await panel.button(/^Review \d Files/, card).press('Enter');
    await until('the files', async () =>
      /^#### .*\.js\n[^]*#### forge\/evals/.test(await window.activeText()),
    );
    const diffs = () =>
      window.evaluate(
        (vscode) =>
          vscode.window.tabGroups.all
            .flatMap(({ tabs }) => tabs)
            .filter(({ input }) => input instanceof vscode.TabInputTextDiff).length,
      );
    assert.ok((await diffs()) > 0);
    await window.screenshot('forging files');
    assert.equal((await open()).length, 3);
    await panel.button('Approve', card).press('Enter');
    await finished('is promoted');
    await until('the diff to close', async () => (await diffs()) === 0);

    await window.mcp.connect('close_matching_issues');
    const agent = await server.connect();
    const { pendingId } = await agent.call('close_matching_issues', CLOSE_MATCHING.trial);
    await panel.button('Approve 2 Writes').press('Enter');
    const result = await until('the result', async () => {
      const waited = await agent.call('wait_for_user', { id: pendingId });
      return waited.outcome !== 'pending' && waited;
    });
    assert.match(result.text, /Burn the weeds.*Pull the weeds/);
    assert.deepEqual(await open(), ['Sow beans']);
  });

  it("runs evals on the editor's model, and says what they cost", async () => {
    const { shouldPick, shouldNotPick } = OPEN_ISSUES;
    workspace.write('forge/evals/repo_get.json', { shouldPick, shouldNotPick });
    defer(() => workspace.remove('forge/evals/repo_get.json'));
    window.model.script((request) => followPlan({ ...OPEN_ISSUES, name: 'repo_get' }, seenOf(request)));
    const reply = await window.chat('@forge /eval repo_get');
    assert.match(await reply.text(), /6 requests to Scripted[^]*6 of 6 passed/);
    assert.equal((await workspace.json('eval', 'repo_get', '--repeat', '2')).reports[0].passed, 12);
  });

  it('promotes nothing for a model that only says it is done, and lets the person skip', async () => {
    window.model.script(() => ['All done, and promoted! [STAGE_COMPLETE]']);
    const reply = await window.chat('@forge /new GET /version');
    assert.match(await reply.text(), /repeating itself[^]*A proposal/);
    assert.deepEqual(
      (await sessions()).map(({ stage }) => stage),
      ['report'],
    );

    await window.page.locator('.interactive-input-followups').getByText('Show what is missing').click();
    await finished('Goal:');
    const gate = await window.chat('@forge /next');
    await window.screenshot('forging skip');
    window.model.script(() => ['What shall we call it?']);
    await gate.click('Skip This Gate');
    await finished('What shall we call it?');
    assert.deepEqual((await sessions())[0]?.skipped, ['report']);
    await window.chat('@forge /drop');
    assert.deepEqual(await sessions(), []);
  });

  it('shows no link or image that a model repeats', async () => {
    const hostile =
      '**Bold** [run](command:workbench.action.quit) ![x](http://127.0.0.1:9/a.png) <command:a.b> <img src="a.png"> [y]\n\n[y]: command:a.b\n\n```js\n<vscode_codeblock_uri>file:///a.js</vscode_codeblock_uri>x\n```\n\na\u202Eb';
    window.model.script(() => hostile.match(/[^]{1,3}/g)!);
    const reply = await window.chat('@forge show the version of the server');
    await window.screenshot('forging outside text');
    assert.match(await reply.text(), /command:workbench\.action\.quit[^]*_codeblock_uri[^]*a<U\+202E>b/);
    assert.equal(
      await reply.element.locator('.rendered-markdown').locator('img, a[data-href^="command"]').count(),
      0,
    );
    await window.chat('@forge /drop');
  });

  it('keeps the session through a stop and through failures', async () => {
    window.model.script(() => ['Thinking', { untilCancelled: true }]);
    const sent = window.model.requests.length;
    await window.sendChat('@forge list the labels of a repository');
    await until('the request', () => window.model.requests.length > sent);
    await window.command('workbench.action.chat.cancel');
    await finished('Stage 1/8');

    const failures: [ModelPart[], RegExp][] = [
      [[{ error: 'No.', code: 'NoPermissions' }], /not allowed/],
      [[{ error: 'Used up', name: 'ChatQuotaExceeded' }], /quota/],
      [['Half a', { error: 'socket hang up' }], /socket hang up/],
      [[], /empty reply/],
    ];
    for (const [parts, message] of failures) {
      window.model.replies(parts);
      const reply = await window.chat('@forge only the open ones');
      assert.match(await reply.text(), message);
      assert.match(await reply.text(), /Stage 1\/8: orient/);
    }
    await window.screenshot('forging failure');
    window.model.replies(['Labels have no state.']);
    await window.page.locator('.interactive-input-followups').getByText('Try again').click();
    await finished('Labels have no state.');
    const texts = window.model.requests.at(-1)!.messages.map(({ text }) => text);
    assert.deepEqual(texts.slice(2), ['list the labels of a repository', 'only the open ones']);
    assert.equal((await sessions()).length, 1);
  });

  it('stays with the session that a stopped /resume took up, though another is newer', async () => {
    window.model.script(() => ['Tell me more.']);
    await window.chat('@forge /new list the milestones');
    window.model.script(() => ['Thinking', { untilCancelled: true }]);
    const [{ session }] = await sessions();
    const agent = await (await serverOf(workspace)).connect({ route: '/mcp/workshop' });
    await agent.call('forge_start', { goal: 'list the releases' });

    await window.command('workbench.action.chat.newChat');
    const sent = window.model.requests.length;
    await window.sendChat(`@forge /resume ${session}`);
    await until('the request', () => window.model.requests.length > sent);
    await window.command('workbench.action.chat.cancel');
    await finished('Stage 1/8');
    assert.match(await (await window.chat('@forge /status')).text(), /Goal: list the milestones/);
  });
});
