import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { retirementNotices } from '../../../src/registry/retirement.ts';
import { retire } from '../../../src/trust/retire.ts';
import { trust } from '../../../src/trust/trust.ts';
import { FILE, openRegistry, toolOf } from '../registry/workspace.ts';

const LOCK = 'forge.lock.json';
const entry = (name: string, state: string, more = {}) =>
  `"${name}": ${JSON.stringify({ state, fingerprint: 'f', ...more }, null, 2)}`;
const hunk = (ours: string, theirs: string, base?: string) =>
  ['<<<<<<< HEAD', ours, ...(base ? ['||||||| base', base] : []), '=======', theirs, '>>>>>>> other'].join(
    '\n',
  );
const file = (...lines: string[]) =>
  ['{', '"formatVersion": 1,', '"tools": {', ...lines, '}', '}'].join('\n');

/** Resolves a conflict, and nothing else. */
async function resolved(text: string | Buffer) {
  const { registry, root, read, write, changes } = await openRegistry();
  for (const name of ['b', 'c']) write(`forge/tools/${name}.json`, toolOf({ name }));
  writeFileSync(join(root, LOCK), text);
  await trust(
    registry,
    (await changes()).filter(({ kind }) => kind === 'lock'),
    'ada',
  );
  return JSON.parse(read(LOCK)).tools;
}
const statesOf = async (text: string | Buffer) =>
  Object.entries<{ state: string }>(await resolved(text)).map(([name, { state }]) => `${name} ${state}`);

describe('a conflict in the lock file', () => {
  const [b, c] = [entry('b', 'promoted'), entry('c', 'promoted')];
  const plain = file(hunk(b, c));
  const forms = {
    'whole entries': plain,
    'two whole files': hunk(file(b), file(c)),
    'a byte-order mark and CRLF': `\uFEFF${hunk(file(b), `\uFEFF${file(c)}`).replaceAll('\n', '\r\n')}`,
    'UTF-16': Buffer.from(`\uFEFF${plain}`, 'utf16le'),
    'a hunk that ends inside an entry': file(hunk(b.slice(0, -2), c.slice(0, -2)), '}'),
    'sides that lack a comma or a brace': file(hunk(b.slice(0, -2), ''), c),
    'several hunks': file(hunk(`${b},`, ''), hunk('', `${c},`)),
    'an ancestor with a conflict of its own': file(
      hunk(b, c, hunk(entry('old', 'retired'), entry('b', 'retired')).replace(/^([<=>])\1{6}/gm, '$&$1$1')),
    ),
  };
  for (const [form, text] of Object.entries(forms))
    it(`keeps both sides, with ${form}`, async () =>
      assert.deepEqual(await statesOf(text), ['b promoted', 'c promoted']));

  it('keeps the stricter state, whichever side has it', async () => {
    for (const [looser, stricter] of [
      ['promoted', 'retired'],
      ['candidate', 'retired'],
      ['promoted', 'candidate'],
    ] as const) {
      const text = file(
        hunk(entry('b', looser), entry('b', stricter)),
        hunk(entry('c', stricter), entry('c', looser)),
      );
      assert.deepEqual(await statesOf(text), [`b ${stricter}`, `c ${stricter}`]);
    }
  });

  it("keeps the entry of the tool's file as it is, and the lower score", async () => {
    const { fingerprint } = JSON.parse((await openRegistry()).read(LOCK)).tools.get_order;
    const scored = (passed: number) =>
      entry('b', 'promoted', { evidence: { evals: { model: 'm', hash: 'h', passed, total: 6 } } });
    const tools = await resolved(
      file(
        hunk(entry('get_order', 'promoted'), entry('get_order', 'promoted', { fingerprint })),
        hunk(scored(6), scored(4)),
      ),
    );
    assert.deepEqual([tools.get_order.fingerprint, tools.b.evidence.evals.passed], [fingerprint, 4]);
  });

  it('does not give a tool the state of a neighbour whose lines git put under its name', async () => {
    const tools = await resolved(
      file(
        '"b": {',
        hunk('', '"state": "candidate", "fingerprint": "their b" },\n"c": {'),
        '"state": "candidate", "fingerprint": "our b" },',
        entry('c', 'promoted'),
      ),
    );
    assert.deepEqual(tools.c, { state: 'promoted', fingerprint: 'f' });
  });

  it('drops a tool that one side deleted with its file, but never a retirement', async () => {
    const ours = `${entry('deleted', 'promoted')},\n${entry('ended', 'retired')}`;
    const text = file(hunk(ours, b), entry('on_both', 'promoted'));
    assert.deepEqual(await statesOf(text), ['b promoted', 'ended retired', 'on_both promoted']);
  });

  it('grants no trust by being resolved', async () => {
    const { registry, write, changes, state } = await openRegistry();
    write('forge/tools/b.json', toolOf({ name: 'b' }));
    write(LOCK, plain);
    await trust(
      registry,
      (await changes()).filter(({ kind }) => kind === 'lock'),
      'ada',
    );
    assert.equal(await state('b'), 'candidate');
  });

  it('is left alone if an entry is damaged, and a retirement in it still holds', async () => {
    const { write, read, changes, state, trust: trustAll } = await openRegistry();
    const text = file(hunk(entry('b', 'unheard of'), '"get_order": {\n"state": "retired"'));
    write(LOCK, text);
    assert.equal(await state(), 'retired');
    assert.match((await changes())[0]?.problem ?? '', /An entry in it is damaged/);
    await assert.rejects(trustAll());
    assert.equal(read(LOCK), text);
  });

  it('is left alone if a newer Forge wrote one side, or if it changed after it was shown', async () => {
    const { registry, write, changes } = await openRegistry();
    write('forge/tools/c.json', toolOf({ name: 'c' }));
    write(LOCK, plain);
    const shown = await changes();
    write(LOCK, file(hunk(b, entry('c', 'retired'))));
    await assert.rejects(trust(registry, shown, 'ada'), /changed after it was shown/);
    write(LOCK, hunk(file(b), file(c).replace(': 1,', ': 99,')));
    assert.deepEqual(await changes(), []);
    assert.match(registry.current.files.diagnostics[0]?.message ?? '', /newer Forge/);
  });
});

describe('a conflict in another file', () => {
  it('is named, with its line, in the config, a tool and a script', async () => {
    const { registry, write } = await openRegistry();
    write('forge.config.json', `{\n"port": 1\n${hunk(',"a": 1', ',"a": 2')}\n}`);
    write(FILE, `{\n${hunk('"risk": "LOW"', '"risk": "HIGH"')}\n}`);
    const { mcpRouting, ...rest } = toolOf({ name: 'job' });
    write('forge/tools/job.json', { formatVersion: 2, ...rest, requests: { list: { mcpRouting } } });
    write('forge/tools/job.js', hunk('one();', 'other();'));
    const { diagnostics } = (await registry.refresh()).files;
    assert.deepEqual(
      diagnostics.map(({ file: name, line, message }) => `${name}:${line} ${message}`),
      ['forge.config.json:3', `${FILE}:2`, 'forge/tools/job.js:1'].map(
        (at) => `${at} The file holds a merge conflict.`,
      ),
    );
  });
});

describe('a tool that another branch retired', () => {
  async function afterLookingAtIt() {
    const made = await openRegistry();
    const lock = made.read(LOCK);
    made.write(LOCK, lock.replace('promoted', 'retired'));
    await made.state();
    made.write(LOCK, lock);
    return made;
  }

  it('needs no reading only while its file is the version that was accepted', async () => {
    const { write, changes, state } = await afterLookingAtIt();
    assert.deepEqual([(await changes())[0]?.isReturning, await state()], [true, 'retired']);
    write(FILE, toolOf({ description: 'Something else.' }));
    const [change] = await changes();
    assert.equal(change?.isReturning, undefined);
    assert.match(change?.summary ?? '', /another branch.*not the version that you accepted/);
  });

  it('is offered also where the lock file does not list it', async () => {
    const { remove, trust: trustAll, state } = await afterLookingAtIt();
    remove(LOCK);
    await trustAll();
    assert.equal(await state(), 'promoted');
  });

  it("is told from a person's own retirement", async () => {
    const { registry, read, write } = await afterLookingAtIt();
    const lock = read(LOCK);
    await retire(registry, ['get_order'], 'ada');
    assert.deepEqual(retirementNotices(registry.current.entries.values()), []);
    write(LOCK, lock);
    const [notice] = retirementNotices((await registry.refresh()).entries.values());
    assert.match(notice?.message ?? '', /A person retired it/);
  });
});
