import assert from 'node:assert/strict';
import { textOf } from '../../../src/domain/call.ts';
import { assertOutcome } from '../../support/failures.ts';
import { listBugs, moduleOf, MOVE, openTracker } from './tracker.ts';

const [[, WRITING], [, TRIAL]] = MOVE['tool-writing'] as [string, { script: string }][];
const BUGS = Array.from({ length: 12 }, (_, index) => index + 1);

describe('the workshop, with a script tool', () => {
  let shop, forging;
  const writes = () => shop.api.requests.filter(({ method }) => method !== 'GET');
  const errorsOfCheck = async () =>
    (await shop.server.control('check', {})).diagnostics.filter(({ severity }) => severity === 'error');
  async function open(config = {}, served?: string) {
    shop = await openTracker(config, served);
    forging = await shop.start('Move issues to a milestone by its name');
  }

  it('asks before its reads, shows its plan unsent, and serves it once promoted', async () => {
    await open();
    await forging.reach('tool-writing', MOVE);
    const { instructions, facts, missing, files } = await forging.status();
    assert.match(instructions, /^# Write the script/);
    assert.deepEqual(Object.keys(facts.requests), [
      'tools.list_issues.all',
      'tools.list_milestones.all',
      'plan.edit_issue',
    ]);
    assert.match(missing.join(), /A script that uses its requests/);
    assert.deepEqual(files, ['forge/tools/move_issues.json', 'forge/tools/move_issues.js']);

    await forging.call('forge_write', WRITING);
    const { pendingId } = await forging.call('forge_try', TRIAL);
    const { kind, factors } = await shop.server.nextApproval();
    assert.deepEqual([kind, shop.api.requests], ['trial', []]);
    assert.equal(factors[0], 'This trial of move_issues is rated LOW.');
    assert.match(factors.join(), /first trial of GET \/issues, GET \/milestones, which/);
    await shop.restart();
    const tried = await shop.approve(pendingId);
    assert.deepEqual(tried.json(), { milestone: 'v6', moved: BUGS });
    assert.match(textOf(tried.content), /It read 2 pages of list_milestones, and 3 pages of list_issues\./);
    assert.match(textOf(tried.content), /plan has 12 writes[^]*PATCH \S+\/issues\/1\n[^]*106[^]*And 9 more/);
    assert.equal((await forging.call('forge_try', TRIAL)).outcome, 'ok', 'it asks once');

    await forging.reach('promote', MOVE);
    assert.equal((await forging.promote()).json().status, 'promoted');
    assert.deepEqual(
      [writes(), await errorsOfCheck(), (await shop.server.control('scan', {})).drift],
      [[], [], []],
    );
    const { evidence, baseline } = shop.workspace.readJson('forge.lock.json').tools.move_issues;
    assert.deepEqual([evidence.trial, evidence.evals, evidence.evalsNotRun], ['dry run', undefined, true]);
    assert.equal(Object.keys(JSON.parse(baseline)).length, 3);

    const served = await shop.server.connect();
    const called = await served.call('move_issues', { label: 'idea', milestone: 'v0' });
    await shop.server.control('approvals.approve', { id: called.pendingId });
    assert.deepEqual((await served.call('wait_for_user', { id: called.pendingId })).json().moved, [13, 14]);
    assert.deepEqual(
      writes().map(({ url }) => url),
      ['/issues/13', '/issues/14'],
    );
  });

  for (const [served, added] of [
    ['GET /milestones', ['get_issue']],
    ['GET /issues/{number}', []],
  ] as const)
    it(`gives its updates a preview where ${served} is the only tool`, async () => {
      await open({ approvals: { holdSeconds: 0, preview: true } }, served);
      await forging.reach('promote', MOVE);
      await forging.promote();
      assert.deepEqual(Object.keys(shop.workspace.readJson('forge/tools/move_issues.json').requests).sort(), [
        'edit_issue',
        ...added,
        'list_issues',
        'list_milestones',
      ]);
      await (await shop.server.connect()).call('move_issues', { label: 'idea', milestone: 'v0' });
      await shop.server.waitFor('the previews', async () =>
        (await shop.server.nextApproval()).steps.every(({ preview }) => preview?.state === 'ready'),
      );
    });

  it('sends a trial only after a dry run, and with an approval of the plan', async () => {
    await open({ approvals: { holdSeconds: 0, from: 'CRITICAL' } });
    await forging.reach('tool-writing', MOVE);
    await forging.call('forge_write', WRITING);
    const sending = { arguments: { label: 'idea', milestone: 'v1' }, send: true };
    assertOutcome(await forging.call('forge_try', sending), 'invalid', /without "send" first/);
    assert.deepEqual(shop.api.requests, []);
    assert.equal(await forging.tried(sending.arguments), '');

    const { pendingId } = await forging.call('forge_try', sending);
    const { kind, steps } = await shop.server.nextApproval();
    assert.deepEqual([kind, steps.length, writes()], ['trial', 2, []]);
    await shop.restart();
    assert.equal((await shop.approve(pendingId)).outcome, 'ok');
    assert.equal(writes().length, 2);
    await forging.reach('promote', { ...MOVE, 'tool-writing': [] });
    await forging.promote();
    assert.equal(shop.workspace.readJson('forge.lock.json').tools.move_issues.evidence.trial, 'call');
  });

  it('rates each request as a trial of it alone would be, whatever the tool says', async () => {
    await open({ risk: { list_milestones: 'HIGH', 'move_*': 'LOW' } });
    await forging.reach('tool-writing', MOVE);
    await forging.call('forge_write', { ...WRITING, risk: 'LOW' });
    const { pendingId, riskLevel } = await forging.call('forge_try', TRIAL);
    assert.equal(riskLevel, 'HIGH');
    assertOutcome(await shop.approve(pendingId), 'invalid', /list_milestones is rated HIGH/);
    assert.deepEqual(shop.api.requests, []);
  });

  it('names what is wrong with a script, a request or a plan', async () => {
    await open();
    await forging.reach('tool-writing', MOVE);
    const missingAfter = async (edits) =>
      (await forging.call('forge_write', edits)).json().missing.join('\n');
    assert.match(await missingAfter({ ...WRITING, script: moduleOf('const = 1;') }), /move_issues\.js.*2/);
    assertOutcome(await forging.call('forge_try', TRIAL), 'invalid', /cannot be tried yet/);
    assert.equal(
      (await shop.server.control('workshop.next', { session: forging.session, skip: true })).moved,
      false,
    );
    assert.match(
      await missingAfter({ script: moduleOf('return tools.list_issues.all({});') }),
      /never uses list_milestones, edit_issue/,
    );
    await forging.call('forge_write', WRITING);
    assertOutcome(await forging.call('forge_write', { request: 'list_issue' }), 'invalid', /"list_issues"/);
    assert.match(await forging.tried({ label: 'none', milestone: 'v1' }), /planned no write/);

    await forging.call('forge_write', { request: 'edit_issue', arguments: [{ name: 'state', fix: 'open' }] });
    assert.match(textOf((await forging.call('forge_try', TRIAL)).content), /"state": ?"open"/);
    shop.workspace.edit(
      'forge/tools/move_issues.json',
      ({ requests }) => (requests.list_issues.mcpRouting.endpoint = '/admin'),
    );
    assertOutcome(await forging.call('forge_try', TRIAL), 'invalid', /In the request "list_issues"/);
  });

  it("shows what a write's result would echo, and names what only the API could give", async () => {
    await open();
    await forging.reach('tool-writing', listBugs({ operations: ['POST /issues'] }));
    const script = moduleOf(`const made = plan.create_issue({ title: 'Crash' });
      return { title: made.get('title'), number: made.get('number') };`);
    await forging.call('forge_write', { script });
    const tried = await forging.call('forge_try');
    assert.deepEqual(
      [tried.json(), shop.api.requests],
      [{ title: 'Crash', number: '‹number of write 1›' }, []],
    );
  });

  it('holds the tool to its proposal, or takes the reason why it changed', async () => {
    await open();
    await forging.reach('tool-writing', MOVE);
    await forging.call('forge_choose', { operations: ['GET /issues', 'PATCH /issues/{number}'] });
    await forging.call('forge_write', {
      inputSchema: { properties: { id: { type: 'integer', description: 'The id of a milestone.' } } },
      script: moduleOf(`
        const issues = await tools.list_issues.all({});
        for (const { number } of issues) plan.edit_issue({ number, milestone: args.id });
        return { moved: issues.length };`),
    });
    assert.match(
      await forging.tried({ id: 100 }),
      /not use GET \/milestones\. It does not take label, milestone\. It also takes id\. It does not return milestone\./,
    );
    const again = { proposal: 'A script that takes the id of a milestone.', arguments: ['id'] };
    assertOutcome(await forging.call('forge_propose', again), 'invalid', /stands as the user heard it/);
    const explained = await forging.call('forge_propose', { why: 'The user would rather give an id.' });
    assert.deepEqual(explained.json().missing, []);
  });

  it('revises a script while the old one serves, and leaves nothing after a drop', async () => {
    await open();
    await forging.reach('promote', MOVE);
    await forging.promote();
    const live = shop.workspace.read('forge/tools/move_issues.js');
    const script = WRITING!.script.replace('of issues)', 'of issues.slice(0, 2))');
    const revision = {
      ...MOVE,
      'name-describe': [],
      'tool-writing': [['forge_write', { script }], MOVE['tool-writing']![1]],
    };

    const dropped = await shop.start('Move two at most', { revise: 'move_issues' });
    await dropped.reach('eval-writing', revision);
    assert.equal(shop.workspace.read('forge/tools/move_issues.js'), live);
    await dropped.call('forge_drop', { reason: 'Not now.' });
    assert.equal(shop.workspace.exists('forge/revisions/move_issues.json'), false);

    const revising = await shop.start('Move two at most', { revise: 'move_issues' });
    await revising.reach('promote', revision);
    assert.equal((await revising.promote()).outcome, 'ok');
    assert.equal(shop.workspace.read('forge/tools/move_issues.js'), `${script}\n`);
    await (await shop.server.connect()).call('move_issues', { milestone: 'v1' });
    assert.equal((await shop.server.nextApproval()).steps.length, 2);
    assert.deepEqual([await errorsOfCheck(), (await shop.server.control('alerts', {})).alerts], [[], []]);
  });

  it('makes a script of a served tool of one request', async () => {
    await open();
    const revising = await shop.start('Show only the title', { revise: 'get_issue' });
    for (let stage = 2; stage < 8; stage++) {
      await shop.server.control('workshop.next', { session: revising.session, skip: true });
      if (stage !== 4) continue;
      const script = moduleOf('return { title: (await tools.get_issue(args)).title };');
      assertOutcome(await revising.call('forge_write', { script }), 'invalid', /forge_choose/);
      await revising.call('forge_choose', { operations: ['GET /issues/{number}'] });
      await revising.call('forge_write', { script });
      assert.equal(await revising.tried({ number: 1 }), '');
    }
    const served = await shop.server.connect();
    assert.equal((await served.call('get_issue', { number: 1 })).json().label, 'bug');
    await revising.promote();
    assert.deepEqual((await served.call('get_issue', { number: 1 })).json(), { title: 'Issue 1' });
  });

  it('still sends what a tool of one request fixed, once it is a script', async () => {
    await open();
    await forging.reach('tool-writing', listBugs({ operation: 'GET /issues' }));
    await forging.call('forge_write', {
      arguments: [
        { name: 'label', fix: 'bug' },
        { name: 'page', fix: 1 },
      ],
    });
    await forging.call('forge_choose', { operations: ['GET /issues'] });
    await forging.call('forge_write', {
      script: moduleOf('return (await tools.list_issues.all({})).map(({ number }) => number);'),
    });
    await forging.tried();
    assert.deepEqual((await forging.call('forge_try')).json(), BUGS);
  });

  it('takes the script away with a tool that is renamed or dropped', async () => {
    await open();
    await forging.reach('tool-writing', listBugs({ operations: ['GET /issues'] }));
    await forging.call('forge_describe', { name: 'find_bugs' });
    const own = () =>
      shop.workspace
        .files()
        .filter((file) => file.includes('_bugs'))
        .sort();
    assert.deepEqual(
      own(),
      ['js', 'json'].map((end) => shop.workspace.path(`forge/tools/find_bugs.${end}`)),
    );
    await forging.call('forge_drop', { reason: 'Not needed.' });
    assert.deepEqual(own(), []);
  });
});
