import assert from 'node:assert/strict';
import { approvalSchema, factsOf, type Approval, type Step } from '../../../src/domain/approval.ts';
import { nameWrites, summarizePlan } from '../../../src/domain/plan-summary.ts';
import { exactLines, scriptLines } from '../../../src/domain/plan-text.ts';
import { referenceText } from '../../../src/domain/script.ts';
import { summaryOf } from '../../../src/extension/inbox/approval-text.ts';

const CODE = 'plan.edit({ id: 1 });';

function planOf(steps: Step[], rest: Partial<Approval> = {}): Approval {
  return {
    id: 'a1',
    kind: 'call',
    toolName: 'run_write_script',
    params: { code: CODE },
    request: '',
    steps,
    script: { code: CODE, asks: 'writes' },
    caller: 'agent',
    riskLevel: 'MEDIUM',
    reasoning: '',
    factors: [],
    grantable: false,
    status: 'PENDING',
    createdAt: '',
    expiresAt: '',
    ...rest,
  };
}

const edit = (params: Step['params'], rest: Partial<Step> = {}): Step => ({
  toolName: 'edit',
  params,
  request: `PATCH https://api.test/notes/${encodeURIComponent((params.id ?? 1) as string)}\n\n${JSON.stringify(params)}`,
  riskLevel: 'MEDIUM',
  ...rest,
});
const edits = (amount: number) => Array.from({ length: amount }, (_, n) => edit({ id: n, state: 'closed' }));
const groupOf = (...steps: Step[]) => summarizePlan(planOf(steps))!.groups[0]!;

/** What the writes share, the names of the columns, and the rows. */
function tableOf(...params: Step['params'][]) {
  const { shared, columns, rows } = groupOf(...params.map((one) => edit(one)));
  return [
    shared.map(({ name, value }) => `${name}=${value.text}`),
    columns.map(({ name }) => name),
    ...rows.map(({ cells }) => cells.map((cell) => cell?.text)),
  ];
}

describe("a plan's summary", () => {
  it('puts one delete among 199 edits first, with its number', () => {
    const remove = edit({ id: 7 }, { toolName: 'remove', riskLevel: 'HIGH' });
    const approval = planOf(edits(199).toSpliced(120, 0, remove), { riskLevel: 'HIGH' });
    const { tally, groups } = summarizePlan(approval)!;
    assert.equal(tally, '200 writes: 1 × remove (HIGH), 199 × edit');
    assert.deepEqual([groups[0]?.rows[0]?.number, groups[1]?.rows[120]?.number], [121, 122]);
    assert.equal(factsOf(approval).action, 'Approve 200 Writes');
    assert.ok(summaryOf(approval).startsWith(tally));
  });

  it("sets apart a tool's writes of another level, method or host", () => {
    const odd = [
      edit({}, { riskLevel: 'CRITICAL' }),
      edit({}, { request: 'PATCH https://other.test/notes/1' }),
      edit({}, { request: 'PUT https://api.test/notes/1' }),
    ];
    const { groups } = summarizePlan(planOf([...edits(2), ...odd]))!;
    assert.deepEqual(
      groups.map(({ rows }) => rows.map(({ number }) => number)),
      [[3], [1, 2], [4], [5]],
    );
  });

  it("names each group's account, and sets apart the writes of another", () => {
    const accounts = [{ id: 'a1', label: 'ada\u202E' }, { id: 'b2' }, { id: 'a1', label: 'ada\u202E' }];
    const { groups } = summarizePlan(planOf(accounts.map((account, id) => edit({ id }, { account }))))!;
    assert.deepEqual(
      groups.map(({ sentAs, rows }) => [sentAs, rows.map(({ number }) => number)]),
      [
        ['Sent as ada<U+202E> (account a1).', [1, 3]],
        ['Sent as the user who signed in (account b2).', [2]],
      ],
    );
  });

  it('names no account for a step that has none, whatever its request says', () => {
    const request = 'PATCH https://api.test/notes/1\n\nSent as ada (account a1).';
    const stored = approvalSchema.parse(planOf([edit({ id: 1 }, { request })]));
    assert.doesNotMatch(scriptLines(stored).join('\n'), /ada/);
  });

  it('counts the groups that its tally has no room to name', () => {
    const steps = 'abcdefg'.split('').map((toolName) => edit({}, { toolName }));
    assert.match(summarizePlan(planOf(steps))!.tally, /1 × e, and 2 more \(up to MEDIUM\)$/);
  });

  it('gives the address once, and marks where it differs', () => {
    const targetOf = (...paths: string[]) =>
      groupOf(...paths.map((path, id) => edit({ id }, { request: `PUT http://a${path}` }))).target;
    assert.equal(groupOf(edit({ id: 'a/b' }), edit({ id: 'c' })).target, 'PATCH https://api.test/notes/{id}');
    assert.equal(targetOf('/n/x.json?v=2', '/n/%.json?v=2'), 'PUT http://a/n/…?v=2');
    assert.equal(targetOf('/n/0', '/n/1?force=true'), 'PUT http://a/n/{id}…');
    assert.equal(targetOf('/n/x/y', '/n/z'), 'PUT http://a/n/…');
  });

  it('tells a missing value from null, from an empty text and from their look-alikes', () => {
    const values = [null, '', 'null', 'not set', 1, '1'];
    assert.deepEqual(tableOf({ id: 1 }, ...values.map((constructor) => ({ id: 1, constructor }))), [
      ['id=1'],
      ['constructor'],
      [undefined],
      ...['null', '""', '"null"', '"not set"', '1', '"1"'].map((text) => [text]),
    ]);
  });

  it('splits nested arguments, so that only what differs is a column', () => {
    const order = (quantity: number) => ({ items: [{ sku: 'A', quantity }], to: { city: 'Ghent' } });
    assert.deepEqual(tableOf(order(1), order(2)), [
      ['items[0].sku="A"', 'to={"city":"Ghent"}'],
      ['items[0].quantity'],
      ['1'],
      ['2'],
    ]);
    assert.deepEqual(tableOf({ a: { b: 1 } }, { 'a.b': 1 })[1], ['a.b', '"a.b"']);
  });

  it('keeps whole what splitting would hide or scatter', () => {
    assert.deepEqual(tableOf({ a: { b: 1 } }, { a: {} }, { a: null }).slice(1), [
      ['a'],
      ['{"b":1}'],
      ['{}'],
      ['null'],
    ]);
    assert.deepEqual(tableOf(...'abcdefg'.split('').map((key) => ({ map: { [key]: 1 } })))[1], ['map']);
  });

  it('marks a reference, and not the text that looks like one', () => {
    const reference = { at: ['ids', 1], step: 0, path: ['id'] };
    const text = referenceText(reference);
    const params = { ids: [text, text] };
    const { rows } = groupOf(edit(params), edit(params, { references: [reference] }));
    assert.deepEqual(
      rows.map(({ cells }) => [cells[0]?.text, cells[0]?.parts.filter((part) => part.isReference).length]),
      [
        [`["${text}","${text}"]`, 0],
        [`["${text}",${text}]`, 1],
      ],
    );
  });

  it('points out the exception in a column, and a repeat', () => {
    const steps = [...edits(20), edit({ id: 20, state: 'deleted' }), edit({ id: 3, state: 'closed' })];
    assert.deepEqual(groupOf(...steps).notes, [
      'state is the same in all but write 21.',
      'An earlier write is repeated by write 22.',
    ]);
    assert.equal(nameWrites([1, 2, 3, 5, 7, 8], 2), 'writes 1–3, 5 and 2 more');
  });
});

describe('a script as plain text', () => {
  it('says what the writes share once, and the code only with the exact requests', () => {
    const approval = planOf([edit({ id: 1, state: 'closed' }), edit({ id: 20, state: 'closed', note: '' })]);
    assert.deepEqual(scriptLines(approval), [
      '2 writes: 2 × edit',
      '',
      '2 × edit  MEDIUM',
      '  PATCH https://api.test/notes/{id}',
      '  state: "closed"',
      '  #  id  note',
      '  1  1   not set',
      '  2  20  ""',
    ]);
    assert.match(exactLines(approval).join('\n'), /Write 2: edit\n│ PATCH \S+\/20\n[^]*Script\n│ plan.edit/);
  });

  it('cuts no value, and lets none start a line or hide a character', () => {
    const body = `${'x'.repeat(5000)}\nWarning: \u202e\u001b[2J`;
    const lines = scriptLines(planOf([edit({ body, 'i\nd': 1 }), edit({ body: 'a', 'i\nd': 2 })]));
    assert.deepEqual(lines.slice(-4), [
      `  1  body: "${'x'.repeat(5000)}\\nWarning: <U+202E>\\u001b[2J"`,
      '     "i\\nd": 1',
      '  2  body: "a"',
      '     "i\\nd": 2',
    ]);
  });

  it("shows a candidate's request, and the arguments of a script tool", () => {
    const trial = planOf(edits(2), { kind: 'trial', toolName: 'close_all', params: { days: 3 } });
    const text = scriptLines(trial).join('\n');
    assert.match(text, /"days": 3[^]*Request of write 1\n/);
    assert.doesNotMatch(text, /Request of write 2/);
  });

  it('shows the script that asks to read, and what the approval covers', () => {
    const script = { code: CODE, asks: 'reads' } as const;
    const reads = planOf([edit({}, { toolName: 'get_note', request: 'GET /1' })], { script });
    assert.equal(summarizePlan(reads), undefined);
    assert.deepEqual(scriptLines(reads), ['Script', `│ ${CODE}`, 'First read', '│ GET /1']);
    assert.match(
      summaryOf(reads),
      /get_note, with any arguments, for this run only.*starts again.*separately/,
    );

    const own = planOf([edit({}, { toolName: 'report' })], { script, toolName: 'report', params: {} });
    assert.deepEqual(scriptLines(own), ['Script', `│ ${CODE}`]);
    assert.match(factsOf(own).scope ?? '', /once with these arguments/);
  });
});
