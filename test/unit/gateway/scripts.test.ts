import assert from 'node:assert/strict';
import { textContent } from '../../../src/domain/call.ts';
import { MAX_PAGES } from '../../../src/gateway/limits.ts';
import { until } from '../../support/wait.ts';
import { AGENT, SECRET } from './pipeline.ts';
import { httpError, openScripts, replyOf } from './script-rig.ts';

const CAUGHT = (call: string) =>
  `try { await ${call}; } catch (error) { return [error.outcome, error.status]; }`;

describe("a script's reads", () => {
  it("each take the gateway, and have a row that is tied to the script's", async () => {
    const it = await openScripts();
    const { text } = await it.read(
      'return [await tools.list_notes.all(), await tools.get_note({ id: "7" })];',
    );
    assert.equal(text, '[[1,2,3,4,5],{"id":7}]');
    assert.deepEqual(await it.log(), ['read list_notes ok', 'read get_note ok', 'script run_read_script ok']);
    assert.equal(new Set((await it.rig.rows()).map((row) => row.run_id)).size, 1);
  });

  it('fail with an outcome and a status that the script can catch', async () => {
    const it = await openScripts();
    it.intercept = async () => httpError(404);
    it.edit('list_notes', { diagnoseIntegrity: async () => 'it changed.' });
    const calls = [
      'get_note()',
      'get_note({ id: "x" })',
      'get_nots()',
      'list_notes()',
      'edit_note()',
      'run_read_script()',
    ];
    const outcomes = [];
    for (const call of calls) outcomes.push(JSON.parse((await it.read(CAUGHT(`tools.${call}`))).text));
    assert.deepEqual(outcomes, [
      ['upstream_error', 404],
      ['invalid', null],
      ['unknown_tool', null],
      ['quarantined', null],
      ['invalid', null],
      ['unknown_tool', null],
    ]);
    assert.deepEqual(it.lines, ['get_note {}']);
  });

  it("keep to the key's tools and its rate limit", async () => {
    const it = await openScripts({ limits: { callsPerMinute: 5 } });
    const caller = { ...AGENT, keyId: 'k2', tools: ['list_*'], readOnly: true };
    const { text } = await it.read('await tools.get_note();', { caller });
    assert.match(text, /No tool named "get_note"/);
    assert.equal((await it.write('return 1;', { caller })).outcome, 'unknown_tool');

    const many = await it.read(
      `for (let n = 0; n < 4; n++) await tools.get_note(); ${CAUGHT('tools.get_note()')}`,
    );
    assert.deepEqual([many.text, it.lines.length], ['["rate_limited",null]', 4]);
  });

  it('see no secret, and no result that a verifier withholds', async () => {
    const it = await openScripts();
    it.intercept = async () => replyOf({ title: SECRET });
    assert.equal(
      (await it.read('return base64.encode("x" + (await tools.get_note()).title);')).text,
      btoa('x[REDACTED]'),
    );
    it.edit('get_note', {
      verifiers: [{ name: 'has_id', onFailure: 'block', schema: { required: ['id'] } }],
    });
    assert.equal((await it.read(CAUGHT('tools.get_note()'))).text, '["blocked",200]');
  });

  it('pass their warnings on to the agent, and a first page that was taken for the list', async () => {
    const it = await openScripts();
    it.edit('get_note', { verifiers: [{ name: 'has_id', onFailure: 'warn', schema: { required: ['id'] } }] });
    const { first, text } = await it.read(
      'await tools.get_note(); console.log("hi"); return (await tools.list_notes()).length;',
    );
    assert.equal(first, '2');
    for (const part of [/only one page of list_notes/, /From get_note: Warning/, /console.log:\nhi/])
      assert.match(text, part);
  });

  it('warn of each list that was left unfinished, but not of one that the script paged through', async () => {
    const it = await openScripts();
    it.intercept = async () => void (it.pages = it.lines.length % 2 === 1 ? [[1], [2]] : [[2]]);
    const after = async (args: string) =>
      (await it.read(`await tools.list_notes({ parent: 1 }); await tools.list_notes(${args});`)).text;
    assert.match(await after('{ parent: 2 }'), /only one page of list_notes/);
    assert.doesNotMatch(await after('{ parent: 1, id: 2 }'), /only one page/);
  });

  it('throw for a list that a limit or a failure has cut short', async () => {
    const it = await openScripts();
    it.pages = Array.from({ length: MAX_PAGES + 1 }, (_, n) => [n]);
    assert.equal((await it.read(CAUGHT('tools.list_notes.all()'))).text, '["invalid",200]');
    it.intercept = async (line) => (line === 'page 3' ? httpError(502) : undefined);
    assert.equal((await it.read(CAUGHT('tools.list_notes.all()'))).text, '["upstream_error",502]');
  });

  it('give bytes as the part that an agent would get', async () => {
    const it = await openScripts();
    const image = { type: 'image', data: 'AA==', mimeType: 'image/png' } as const;
    it.intercept = async () => ({
      outcome: 'ok',
      content: [image, textContent('Etag: "1"')],
      json: () => 'null',
    });
    assert.deepEqual(JSON.parse((await it.read('return tools.get_note();')).text), image);
  });

  it('stop when the call is cancelled', async () => {
    const it = await openScripts();
    const cancel = new AbortController();
    it.intercept = async () => (it.lines.length === 3 ? cancel.abort() : undefined);
    const { outcome } = await it.write('plan.edit_note({ id: 1 }); for (;;) await tools.get_note();', {
      signal: cancel.signal,
    });
    assert.deepEqual([outcome, it.lines.length, await it.rig.approvals.pending()], ['cancelled', 3, []]);
  });
});

describe("a script's result", () => {
  it('is text as it is, is redacted, and is cut with advice', async () => {
    const it = await openScripts({ redact: ['email'], limits: { resultBytes: 300 } });
    assert.equal((await it.read('return "a\\n b";')).text, 'a\n b');
    assert.equal((await it.read('return { email: "a@b.test" };')).text, '{"email":"[REDACTED]"}');
    assert.equal((await it.read('await tools.get_note();')).outcome, 'ok');
    const { first, text } = await it.read('return Array(500).fill("word");');
    assert.ok(first.length <= 300);
    assert.match(text, /return less/);
  });

  it('keeps what a script threw out of the error in the log', async () => {
    const it = await openScripts({ log: { bodies: false } });
    assert.match((await it.read('throw new Error("private words");')).text, /private words/);
    assert.doesNotMatch(JSON.stringify(await it.rig.rows()), /private words/);
  });
});

describe('a read that needs approval', () => {
  const TWICE =
    'await tools.list_notes(); return [(await tools.get_note({ id: 1 })).id, (await tools.get_note({ id: 2 })).id];';

  it('is asked about once, for that tool and that run, and the script starts again', async () => {
    const it = await openScripts({ risk: { get_note: 'MEDIUM' } });
    const asked = await it.read(TWICE);
    const { steps, script, riskLevel, grantable } = await it.rig.stored(asked.pendingId!);
    assert.deepEqual(
      [steps?.map(({ request }) => request), script, riskLevel, grantable],
      [['get_note {"id":1}'], { code: TWICE, asks: 'reads' }, 'MEDIUM', false],
    );
    assert.deepEqual(it.lines, ['page 1']);

    assert.match((await it.approved(asked)).text, /^\[1,2\]/);
    assert.deepEqual(it.lines, ['page 1', 'page 1', 'get_note {"id":1}', 'get_note {"id":2}']);
    assert.equal((await it.read(TWICE)).outcome, 'pending');
  });

  it('cannot be caught and worked around, and a denial ends the call', async () => {
    const it = await openScripts({ risk: { get_note: 'MEDIUM' } });
    const { pendingId } = await it.read(CAUGHT('tools.get_note()'));
    await it.rig.approvals.decide(pendingId!, { name: 'ada', role: 'admin' }, { status: 'DENIED' });
    assert.deepEqual([(await it.rig.collect(pendingId!)).outcome, it.lines], ['denied', []]);
  });

  it('is asked about again when its tool has changed', async () => {
    const it = await openScripts({ risk: { get_note: 'MEDIUM' } });
    const asked = await it.read('return tools.get_note();');
    it.edit('get_note', { fingerprint: 'second' });
    const again = await it.approved(asked);
    assert.deepEqual([again.outcome, again.pendingId === asked.pendingId, it.lines], ['pending', false, []]);
  });

  it('is refused where the tool itself is HIGH, but not where production made it so', async () => {
    const it = await openScripts({
      risk: { get_note: 'HIGH', list_notes: 'MEDIUM' },
      environment: 'production',
    });
    assert.equal((await it.read(CAUGHT('tools.get_note()'))).text, '["invalid",null]');
    const { outcome, riskLevel } = await it.read('return tools.list_notes();');
    assert.deepEqual([outcome, riskLevel, it.lines], ['pending', 'HIGH', []]);
  });

  it('approves no write: the plan is a second question, which the first id leads to', async () => {
    const it = await openScripts({ risk: { get_note: 'MEDIUM' } });
    const first = await it.write('plan.edit_note(await tools.get_note({ id: 3 })); return "done";');
    const second = await it.approved(first);
    assert.deepEqual(
      [(await it.rig.stored(second.pendingId!)).script?.asks, it.lines],
      ['writes', ['get_note {"id":3}']],
    );
    await it.rig.approve(second.pendingId!);
    assert.match((await it.rig.collect(first.pendingId!)).text, /^done/);
    assert.deepEqual(await it.log(), [
      'read get_note ok',
      'script run_write_script ok',
      'write edit_note ok',
    ]);
  });

  it('is withdrawn with the question after it, when the caller cancels', async () => {
    const it = await openScripts({ risk: { get_note: 'MEDIUM' }, approvals: { holdSeconds: 60 } });
    const cancel = new AbortController();
    const call = it.write('plan.edit_note(await tools.get_note());', { signal: cancel.signal });
    const waiting = (asks: string) =>
      until(`a question about ${asks}`, async () =>
        (await it.rig.approvals.pending()).find(({ script }) => script?.asks === asks),
      );
    await it.rig.approve((await waiting('reads')).id);
    const { id } = await waiting('writes');
    await until('the caller to wait for it', () => it.rig.approvals.isAwaited(id));
    cancel.abort();
    assert.deepEqual([(await call).outcome, await it.rig.approvals.pending()], ['cancelled', []]);
  });
});

describe('a tool made of a script', () => {
  const READ = { effect: 'read', risk: 'LOW' } as const;
  const GET_TWO =
    'return [await tools.get({ id: args.id }), await tools.get({ id: 2 })].map(({ id }) => id);';

  it('reaches its own requests under its own name, and no other tool', async () => {
    const it = await openScripts();
    it.addScriptTool('pair', GET_TWO, READ, { get: READ });
    it.addScriptTool('stray', 'return tools.get_note();', READ, { get: READ });
    const caller = { ...AGENT, tools: ['pair'], readOnly: true };
    assert.equal((await it.use('pair', { id: 1 }, { caller })).text, '[1,2]');
    assert.equal((await it.use('stray')).outcome, 'invalid');
    assert.equal((await it.read('return tools.pair({ id: 5 });')).text, '[5,2]');
  });

  it('is asked about once where it only reads, also from within a script', async () => {
    const it = await openScripts({ environment: 'production' });
    it.addScriptTool('pair', GET_TWO, READ, { get: READ });
    const asked = await it.use('pair', { id: 1 });
    assert.deepEqual([asked.outcome, it.lines], ['pending', []]);
    assert.equal((await it.approved(asked)).text, '[1,2]');
    assert.equal((await it.approved(await it.read('return tools.pair({ id: 5 });'))).text, '[5,2]');
  });

  it('is never lower than its requests, whatever its file or a rule says', async () => {
    const it = await openScripts({ risk: { 'tidy*': 'LOW' } });
    it.addScriptTool('tidy', 'plan.drop({ id: 1 });', { risk: 'LOW' }, { drop: { risk: 'HIGH' } });
    const { outcome, riskLevel } = await it.use('tidy');
    assert.deepEqual([outcome, riskLevel, it.lines], ['pending', 'HIGH', []]);
  });

  it('can be allowed for a time, but not by a question about its reads', async () => {
    const it = await openScripts();
    it.addScriptTool('tidy', 'plan.edit(await tools.get(args));', {}, { get: { effect: 'read' }, edit: {} });
    const reads = await it.use('tidy', { id: 1 });
    assert.equal((await it.rig.stored(reads.pendingId!)).grantable, false);
    assert.equal((await it.approved(await it.approved(reads), 5)).outcome, 'ok');
    assert.equal((await it.use('tidy', { id: 2 })).outcome, 'ok');
    assert.equal(it.lines.at(-1), 'tidy.edit {"id":2}');
  });

  it('is no step of another plan, and claims no write that it did not plan', async () => {
    const it = await openScripts();
    const verifiers = [{ name: 'list', onFailure: 'block', schema: { type: 'array' } } as const];
    it.addScriptTool('tidy', 'return 0;', { verifiers }, { edit: {} });
    assert.match((await it.write('plan.tidy();')).text, /Call it by itself/);
    const { outcome, text } = await it.use('tidy');
    assert.equal(outcome, 'blocked');
    assert.doesNotMatch(text, /did happen/);
  });
});

describe('a script, and a change of the signed-in account', () => {
  async function open(settings?: object) {
    const it = await openScripts(settings);
    const state = { account: 'ada', sentAs: [] as string[] };
    const plan = () => {
      const { account: id } = state;
      const run = async () => (state.sentAs.push(id), replyOf({}));
      return { account: { id }, describe: () => `Sent as ${id}`, run };
    };
    return Object.assign(state, { it, plan });
  }

  it('is asked about again before it reads as another account', async () => {
    const rig = await open();
    rig.it.edit('get_note', { risk: 'MEDIUM', plan: rig.plan });
    const asked = await rig.it.read('return tools.get_note({});');
    rig.account = 'grace';
    const again = await rig.it.approved(asked);
    assert.deepEqual([again.outcome, rig.sentAs], ['pending', []]);
    assert.deepEqual([(await rig.it.approved(again)).outcome, rig.sentAs], ['ok', ['grace']]);
  });

  it("has a script tool's grant only for the account of the plan that was shown", async () => {
    const rig = await open();
    rig.it.addScriptTool('tidy', 'plan.edit({});', {}, { edit: { plan: rig.plan } });
    await rig.it.approved(await rig.it.use('tidy'), 5);
    await rig.it.use('tidy');
    rig.account = 'grace';
    assert.deepEqual([(await rig.it.use('tidy')).outcome, rig.sentAs], ['pending', ['ada', 'ada']]);
  });

  it('sends no further write of a plan', async () => {
    const rig = await open();
    const plan = () => ({ ...rig.plan(), run: async () => ((rig.account = 'grace'), replyOf({})) });
    rig.it.edit('add_note', { plan });
    rig.it.edit('edit_note', { plan: rig.plan });
    const { text } = await rig.it.approved(await rig.it.write('plan.add_note({}); plan.edit_note({});'));
    assert.match(text, /Refused before it was sent: write 2/);
    assert.deepEqual(rig.sentAs, []);
  });
});
