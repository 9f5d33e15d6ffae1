import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ExactNumber } from '../../../src/json/exact.ts';
import { until } from '../../support/wait.ts';
import { ADA, SECRET } from './pipeline.ts';
import { httpError, openScripts, replyOf } from './script-rig.ts';

const THREE = 'for (const id of [1, 2, 3]) plan.edit_note({ id });';
const edits = (...ids: number[]) => ids.map((id) => `edit_note {"id":${id}}`);

describe('a plan', () => {
  it('is one approval at the level of its riskiest write, and each write has its own intent and row', async () => {
    const it = await openScripts();
    const asked = await it.write(`${THREE} plan.delete_note({ id: 4 });`);
    const { steps = [], riskLevel, grantable, request } = await it.rig.stored(asked.pendingId!);
    assert.deepEqual(
      [steps.map((step) => step.request), riskLevel, grantable, it.lines],
      [[...edits(1, 2, 3), 'delete_note {"id":4}'], 'HIGH', false, []],
    );
    for (const step of steps) assert.ok(request.includes(step.request));

    const logged: string[] = [];
    it.intercept = async () => void logged.push((await it.log()).at(-1)!);
    assert.equal((await it.approved(asked)).outcome, 'ok');
    assert.deepEqual(
      it.lines,
      steps.map((step) => step.request),
    );
    assert.deepEqual(
      logged,
      steps.map((step) => `write ${step.toolName} running`),
    );
    assert.deepEqual(
      (await it.rig.rows()).map((row) => [row.outcome, row.approval_id]),
      Array(5).fill(['ok', asked.pendingId]),
    );
    const kept = await it.rig.stored(asked.pendingId!);
    assert.deepEqual([kept.steps, kept.script, kept.frozen], [undefined, undefined, undefined]);
  });

  it('checks each write at its line, before anyone is asked', async () => {
    const it = await openScripts();
    for (const bad of [
      'edit_note({ id: "x" })',
      'edit_note({ title: "[REDACTED]" })',
      'get_note({})',
      'edit_nots({})',
    ]) {
      const { outcome, text } = await it.write(`${THREE}\n\nplan.${bad};`);
      assert.equal(outcome, 'invalid');
      assert.match(text, /line 3\b[^]*no write was sent/i);
    }
    assert.deepEqual([it.lines, await it.rig.approvals.pending()], [[], []]);
  });

  it('masks a secret in every part that is shown', async () => {
    const it = await openScripts();
    const { pendingId } = await it.write(`plan.add_note({ title: '${SECRET}' });`);
    const { steps, script, params, request } = await it.rig.stored(pendingId!);
    assert.doesNotMatch(JSON.stringify([steps, script, params, request]), new RegExp(SECRET));
  });

  it('stops at the first failure, and says what was done, what failed and what was not sent', async () => {
    const it = await openScripts();
    it.intercept = async (line) => (line.includes('"id":3') ? httpError(423) : undefined);
    const { outcome, text } = await it.approved(
      await it.write(
        'for (let id = 1; id <= 5; id++) plan.edit_note({ id, pin: "1234" }); return "all closed";',
      ),
    );
    assert.deepEqual([outcome, it.lines.length], ['upstream_error', 3]);
    assert.match(
      text,
      /Done: writes 1 to 2 .*\nFailed: write 3 .*"id":3.*\nHTTP 423\nNot sent: writes 4 to 5/,
    );
    assert.doesNotMatch(text, /all closed|1234/);
  });

  it('does not say that a write failed unless the API refused it', async () => {
    const it = await openScripts();
    for (const statusCode of [undefined, 200, 302, 500, 503, 504]) {
      it.intercept = async () => ({ ...httpError(0), statusCode });
      const { text } = await it.approved(await it.write(THREE));
      assert.match(text, /\nNot confirmed: write 1 [^]*Check whether write 1 happened/);
    }
    it.intercept = async () => ({ ...httpError(0), statusCode: undefined, outcome: 'cancelled' });
    assert.match((await it.approved(await it.write(THREE))).text, /\nNot confirmed: write 1 /);
  });

  it('says whether a person approved it', async () => {
    const it = await openScripts({ risk: { add_note: 'LOW' } });
    assert.match((await it.approved(await it.write(THREE))).text, /person had approved/);
    assert.doesNotMatch((await it.write('plan.add_note({});')).text, /approved/);
  });

  it('gives each write only the time that the caller has left', async () => {
    const it = await openScripts({ approvals: { from: 'HIGH' } });
    const left = [60];
    it.intercept = async (_line, { timeoutSeconds }) => {
      left.push(timeoutSeconds);
      await sleep(5);
    };
    await it.write(THREE, { timeoutSeconds: 60 });
    assert.deepEqual(
      [...new Set(left)].sort((a, b) => b - a),
      left,
    );
    assert.equal(left.length, 4);
  });

  it('passes on that a write was only accepted', async () => {
    const it = await openScripts();
    it.intercept = async (line) =>
      line.includes('1') ? undefined : replyOf({}, { notes: ['Only accepted.'] });
    assert.match((await it.approved(await it.write(THREE))).text, /Writes 2, 3: Only accepted/);
  });

  it('is joined by a retry, so that it runs once', async () => {
    const it = await openScripts();
    const code = `${THREE} console.log(Math.random());`;
    const [first, second] = [await it.write(code), await it.write(code)];
    assert.equal(second.pendingId, first.pendingId);
    await it.approved(first);
    assert.deepEqual(it.lines, edits(1, 2, 3));
  });

  describe('and what changes after it was shown:', () => {
    type Rig = Awaited<ReturnType<typeof openScripts>>;
    const changes: Record<string, (it: Rig) => unknown> = {
      'another version of a tool': (it) => it.edit('edit_note', { fingerprint: 'second' }),
      'a retired tool': (it) => it.rig.others.delete('edit_note'),
      'a quarantine': (it) => it.edit('edit_note', { diagnoseIntegrity: async () => 'it changed.' }),
      'another request': (it) => it.edit('edit_note', { ...it.toolOf('elsewhere', {}), name: 'edit_note' }),
      'a higher risk': (it) => it.rig.configure({ risk: { edit_note: 'HIGH' } }),
      'a revoked key': (it) => (it.rig.isKeyValid = false),
    };
    for (const [what, change] of Object.entries(changes)) {
      it(`${what} stops it before its first write, or before its next`, async () => {
        const code = `plan.add_note({}); ${THREE}`;
        const early = await openScripts();
        const asked = await early.write(code);
        change(early);
        assert.notEqual((await early.approved(asked)).outcome, 'ok');
        assert.deepEqual(early.lines, []);

        const late = await openScripts();
        late.intercept = async () => void change(late);
        const { outcome, text } = await late.approved(await late.write(code));
        assert.notEqual(outcome, 'ok');
        assert.deepEqual(late.lines, ['add_note {}']);
        assert.match(text, /Done: write 1 .*\nRefused before it was sent: write 2/);
      });
    }

    for (const [what, change] of Object.entries<(it: Rig) => unknown>({
      'another version': (it) => it.edit('tidy', { fingerprint: 'second' }),
      'the retirement': (it) => it.rig.others.delete('tidy'),
      'a quarantine': (it) => it.edit('tidy', { diagnoseIntegrity: async () => 'it changed.' }),
    })) {
      it(`${what} of its script tool stops it before its next write`, async () => {
        const it = await openScripts();
        it.addScriptTool('tidy', 'plan.edit({ id: 1 }); plan.edit({ id: 2 });', {}, { edit: {} });
        it.intercept = async () => void change(it);
        assert.match((await it.approved(await it.use('tidy'))).text, /Refused before it was sent: write 2/);
        assert.deepEqual(it.lines, ['tidy.edit {"id":1}']);
      });
    }
  });

  it('stops between two writes when its caller cancels', async () => {
    const it = await openScripts({ approvals: { from: 'HIGH' } });
    const cancel = new AbortController();
    it.intercept = async () => cancel.abort();
    const { outcome } = await it.write(THREE, { signal: cancel.signal });
    assert.deepEqual([outcome, it.lines], ['cancelled', edits(1)]);
  });

  it('calls the write in flight unknown when the server stops, and sends no more', async () => {
    const it = await openScripts();
    it.intercept = (line) => (line.includes('2') ? new Promise(() => {}) : Promise.resolve());
    const { pendingId } = await it.write(THREE);
    await it.rig.approve(pendingId!);
    await until('the second write', () => it.lines.length === 2);
    await it.rig.stop(0);
    const { result } = await it.rig.stored(pendingId!);
    assert.match(JSON.stringify(result), /Done: write 1 .*Unknown: write 2 .*Not sent: write 3/);
    assert.deepEqual(await it.log(), [
      'script run_write_script unknown',
      'write edit_note ok',
      'write edit_note unknown',
    ]);
  });
});

describe('the approval of a plan', () => {
  it('is skipped only if every write would skip it', async () => {
    const it = await openScripts({ risk: { edit_note: 'LOW', run_write_script: 'LOW' } });
    assert.equal((await it.write(THREE)).outcome, 'ok');
    assert.equal((await it.write(`${THREE} plan.add_note({});`)).outcome, 'pending');
    assert.equal((await it.write('return 1;')).outcome, 'ok');
    assert.deepEqual(it.lines, edits(1, 2, 3));
  });

  it('can be demanded by a rule on the script tool', async () => {
    const it = await openScripts({ risk: { edit_note: 'LOW', run_write_script: 'HIGH' } });
    const { outcome, riskLevel } = await it.write(THREE);
    assert.deepEqual([outcome, riskLevel], ['pending', 'HIGH']);
  });

  it('is covered by grants for all of its tools, and never grants itself', async () => {
    const it = await openScripts();
    const waiting = await it.write(THREE);
    await assert.rejects(it.rig.approve(waiting.pendingId!, 5), /cannot be allowed for a time/);
    await it.approved(await it.use('edit_note', { id: 9 }), 5);

    assert.equal((await it.write('plan.edit_note({ id: 4 });')).outcome, 'ok');
    assert.equal((await it.write('plan.edit_note({ id: 5 }); plan.add_note({});')).outcome, 'pending');
    assert.equal((await it.write(THREE)).pendingId, waiting.pendingId);
    assert.deepEqual(it.lines, edits(9, 4));
  });

  it('is not left to a grant for a retry whose plan has come out differently, and warns of the first', async () => {
    const it = await openScripts();
    it.addScriptTool('stamp', 'plan.add({ title: String(Math.random()) });', {}, { add: {} });
    const warningsOf = async ({ pendingId }: { pendingId?: string }) =>
      String((await it.rig.stored(pendingId!)).warnings);
    const [first, second] = [await it.use('stamp'), await it.use('stamp')];
    assert.match(await warningsOf(second), /earlier plan of this same call/);
    await it.rig.approvals.decide(second.pendingId!, ADA, { status: 'DENIED' });
    await it.rig.approve(first.pendingId!, 5);
    await it.rig.concluded(first.pendingId!);

    const retry = await it.use('stamp');
    assert.deepEqual([retry.outcome, it.lines.length], ['pending', 1]);
    assert.match(await warningsOf(retry), /already approved/);
    assert.equal((await it.use('stamp', { id: 1 })).outcome, 'ok');
  });

  it('lifts the rate limit, which a plan without one meets before its first write', async () => {
    const it = await openScripts({ limits: { callsPerMinute: 2 } });
    assert.equal((await it.approved(await it.write(THREE))).outcome, 'ok');

    for (const callsPerMinute of [2, 3]) {
      const unasked = await openScripts({ limits: { callsPerMinute }, approvals: { from: 'HIGH' } });
      assert.deepEqual([(await unasked.write(THREE)).outcome, unasked.lines], ['rate_limited', []]);
    }
  });

  it('is not only told to wait where its reads and writes together can never fit the rate limit', async () => {
    const it = await openScripts({ limits: { callsPerMinute: 4 }, approvals: { from: 'HIGH' } });
    assert.match((await it.write(`await tools.get_note(); ${THREE}`)).text, /its reads[^]*split the job/);
  });

  it('sends nothing when it is denied', async () => {
    const it = await openScripts();
    const { pendingId } = await it.write(THREE);
    await it.rig.approvals.decide(pendingId!, ADA, { status: 'DENIED' });
    assert.deepEqual(
      [(await it.rig.collect(pendingId!)).outcome, it.lines, await it.log()],
      ['denied', [], ['script run_write_script denied']],
    );
  });
});

describe('a reference in a plan', () => {
  const MADE = 'const made = plan.add_note({});';

  it('is shown as one, and filled from the result', async () => {
    const it = await openScripts();
    const asked = await it.write(
      `${MADE} plan.edit_note({ parent: made.get('id'), link: { to: made.get('id') } }); return { tag: made.get('head.tags[1]') };`,
    );
    const { steps = [] } = await it.rig.stored(asked.pendingId!);
    assert.deepEqual(steps[1]?.params, { parent: '‹id of write 1›', link: { to: '‹id of write 1›' } });
    assert.equal(steps[1]?.request, 'edit_note {"parent":"‹id of write 1›","link":{"to":"‹id of write 1›"}}');
    assert.match((await it.approved(asked)).text, /^\{"tag":"b"\}\n/);
    assert.equal(it.lines[1], 'edit_note {"parent":101,"link":{"to":101}}');
  });

  it('keeps every digit of a long id', async () => {
    const it = await openScripts();
    it.intercept = async () => replyOf({ id: new ExactNumber('9007199254740993') });
    const { text } = await it.approved(
      await it.write(`${MADE} plan.edit_note({ id: made.get('id') }); return [made.get('id')];`),
    );
    assert.deepEqual(
      [it.lines[1], text.split('\n')[0]],
      ['edit_note {"id":9007199254740993}', '[9007199254740993]'],
    );
  });

  it('hides no fault in the arguments beside it', async () => {
    const it = await openScripts();
    for (const args of [
      "{ id: made.get('id'), title: 5 }",
      "{ link: { to: made.get('id'), kind: 'other' } }",
    ])
      assert.equal((await it.write(`${MADE} plan.edit_note(${args});`)).outcome, 'invalid');
  });

  for (const [what, path] of [
    ['nothing', 'missing'],
    ['an invalid argument', 'head'],
  ]) {
    it(`stops the plan if it gives ${what}`, async () => {
      const it = await openScripts();
      const { outcome, text } = await it.approved(
        await it.write(`${MADE} plan.edit_note({ id: made.get('${path}') }); ${THREE}`),
      );
      assert.deepEqual([outcome, it.lines], ['invalid', ['add_note {}']]);
      assert.match(text, /Refused before it was sent: write 2/);
    });
  }

  it('is null in what the script returns if it finds nothing, and says so', async () => {
    const it = await openScripts();
    const { outcome, text } = await it.approved(await it.write(`${MADE} return made.get('missing');`));
    assert.equal(outcome, 'ok');
    assert.match(text, /^null\n[^]*‹missing of write 1›/);
  });

  it('is refused where the request would not show it, and may not name a file', async () => {
    const it = await openScripts();
    const code = `${MADE} plan.edit_note({ title: made.get('head.tags[0]') });`;
    const plain = it.toolOf('edit_note', {});
    it.edit('edit_note', { plan: (_args, caller) => plain.plan({}, caller) });
    assert.match((await it.write(code)).text, /title cannot be a reference/);

    it.edit('edit_note', {
      plan: async (args, caller) => ({
        ...(await plain.plan(args, caller)),
        frozenArguments: args.title === 'a' ? args : undefined,
      }),
    });
    assert.deepEqual(
      [(await it.approved(await it.write(code))).outcome, it.lines],
      ['invalid', ['add_note {}']],
    );
  });
});
