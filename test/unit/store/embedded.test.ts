import assert from 'node:assert/strict';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { mock } from 'node:test';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { Archives } from '../../../src/store/embedded/archives.ts';
import { Journal } from '../../../src/store/embedded/journal.ts';
import { openEmbeddedStore } from '../../../src/store/embedded/store.ts';
import { MAX_RECENT_CALL_BYTES } from '../../../src/store/limits.ts';
import { exportAll, importAll } from '../../../src/store/transfer.ts';
import { defer } from '../../support/cleanup.ts';
import { forgeError } from '../../support/failures.ts';
import { storeContract } from './contract.ts';
import { flipBit, storeFolder } from './folder.ts';
import { assertHoldsSample, EMBEDDED_FIXTURE, EXPORT_FIXTURE, exportedSample } from './formats.ts';
import { audit, call, collect, daysAgo, key, keyNames, notes, silent } from './samples.ts';

const FIXTURE = fileURLToPath(EMBEDDED_FIXTURE);

/** Key `revoked` is in the previous snapshot, and is revoked in journal 1. Journal 2 adds key `late`. */
async function crashedAfterTwoSnapshots() {
  const folder = storeFolder();
  let store = await folder.open();
  await store.keys.putMany([
    ['kept', key('kept')],
    ['revoked', key('revoked')],
  ]);
  await notes(store).put('note', 'harmless');
  await store.close();
  store = await folder.open();
  await store.keys.deleteMany(['revoked']);
  await store.calls.append(call());
  await store.close();
  store = await folder.open();
  await store.keys.put('late', key('late'));
  await store.calls.append(call());
  return folder.afterCrash();
}

describe('the embedded store', () => {
  describe('keeps the contract', () => storeContract(async () => storeFolder().open));

  it('opens the files of format 1', async () => {
    await assertHoldsSample(await storeFolder(FIXTURE).open());
  });

  it('loses nothing of format 1, wherever its migration is cut off', async () => {
    const folder = storeFolder(FIXTURE);
    const store = await folder.open();
    const opened = folder.afterCrash();
    await store.close();
    const formats = ['forge.sqlite', 'forge.previous.sqlite'].map((name) =>
      readFileSync(folder.path(name)).readUInt32BE(60),
    );
    assert.deepEqual(formats, [2, 1]);
    const betweenRenames = folder.afterCrash();
    renameSync(betweenRenames.path('forge.sqlite'), betweenRenames.path('forge.sqlite.new'));
    const halfWritten = betweenRenames.afterCrash();
    renameSync(halfWritten.path('forge.previous.sqlite'), halfWritten.path('forge.sqlite'));
    halfWritten.edit('forge.sqlite.new', (bytes) => bytes.subarray(0, 5000));
    for (const moment of [opened, halfWritten, betweenRenames, folder])
      await assertHoldsSample(await moment.open());
  });

  it('names its format in the journal, and refuses a journal that names a later one', async () => {
    const folder = storeFolder();
    await notes(await folder.open()).put('a', 'x');
    assert.match(readFileSync(folder.path('records-0.journal'), 'utf8'), /\[\{"op":"format","format":2\}/);
    const later = storeFolder();
    const journal = new Journal(later.path('records-0.journal'));
    journal.append(['[{"op":"format","format":3}]'], 'soon');
    journal.close();
    await assert.rejects(later.open(), forgeError('unavailable', /newer Forge wrote .*records-0/));
  });

  it('refuses a newer format untouched', async () => {
    const folder = storeFolder(FIXTURE);
    folder.edit('forge.sqlite', (bytes) => bytes.fill(99, 63, 64));
    const before = folder.contents();
    await assert.rejects(folder.open(), forgeError('unavailable', /newer Forge .*format 99.* Update Forge/));
    assert.deepEqual(folder.contents(), before);
  });

  it('refuses a journal of a newer format untouched, though no snapshot says so', async () => {
    const folder = storeFolder();
    const journal = new Journal(folder.path('records-0.journal'));
    journal.append(['[{"op":"merge"}]'], 'soon');
    journal.close();
    const before = folder.contents();
    await assert.rejects(folder.open(), forgeError('unavailable', /newer Forge wrote .*records-0/));
    assert.deepEqual(folder.contents(), before);
  });

  it('keeps no change whose audit entry a crash cut off', async () => {
    const folder = storeFolder();
    await notes(await folder.open()).put('a', 'x', audit('put'));
    const crashed = folder.afterCrash();
    crashed.edit('records-0.journal', (bytes) => bytes.subarray(0, -9));
    const store = await crashed.open();
    assert.deepEqual([await notes(store).list(), await store.audit.list(9)], [[], []]);
  });

  it('keeps all of an import or none, wherever it was killed', async () => {
    const folder = storeFolder();
    await importAll(await folder.open(), [readFileSync(EXPORT_FIXTURE)]);
    const committed = folder.afterCrash();
    renameSync(committed.path('archives'), committed.path('archives.new'));
    const staged = committed.afterCrash();
    staged.edit('records-0.journal', (bytes) => bytes.subarray(0, -9));

    assert.deepEqual(await collect((await staged.open()).dump()), []);
    assert.equal(existsSync(staged.path('archives.new')), false);
    const exported = await collect(exportAll(await committed.open()));
    assert.equal(exported.join(''), exportedSample());
  });

  it('writes nothing when it is only read', async () => {
    const folder = storeFolder(FIXTURE);
    await (await folder.open()).close();
    const before = folder.contents();
    const store = await folder.open();
    store.calls.setRetention(100_000);
    await Promise.all([store.keys.list(), store.calls.list({ limit: 9 }), store.ping()]);
    await store.close();
    assert.deepEqual(folder.contents(), before);
  });

  it('says why it cannot be opened', async () => {
    const folder = storeFolder();
    mkdirSync(folder.path('forge.sqlite'), { recursive: true });
    await assert.rejects(folder.open(), forgeError('unavailable', /cannot be opened .*Check that/));
  });

  describe('after damage', () => {
    type Folder = ReturnType<typeof storeFolder>;
    const ruin = (name: string) => (folder: Folder) => folder.edit(name, flipBit);
    const remove = (name: string) => (folder: Folder) => rmSync(folder.path(name));
    const tear = (folder: Folder) =>
      folder.edit('records-2.journal', (bytes) => `${bytes.toString()}1a2b3c4d [{"op`);
    const empty = (folder: Folder) => folder.edit('forge.sqlite', () => '');
    const snapshot = ruin('forge.sqlite');
    const all = ['kept', 'late'];
    const cases: [string, ((folder: Folder) => void)[], string[], RegExp][] = [
      ['a torn last line', [tear], all, /^$/],
      ['a crash between the renames', [remove('forge.sqlite')], all, /^$/],
      ['a flipped bit in the snapshot', [snapshot], all, /forge.sqlite is set aside.*Everything/],
      ['an emptied snapshot', [empty], all, /Everything in it was recovered/],
      ['a damaged call row', [ruin('calls-2.journal')], all, /Some rows of the call log/],
      ['a damaged change', [ruin('records-2.journal')], [], /no longer count/],
      [
        'a damaged snapshot and revocation',
        [snapshot, ruin('records-1.journal')],
        ['late'],
        /no longer count/,
      ],
      [
        'a damaged snapshot and a lost journal',
        [snapshot, remove('records-1.journal')],
        ['late'],
        /no longer/,
      ],
      [
        'a damaged snapshot and a lost last journal',
        [snapshot, remove('records-2.journal')],
        [],
        /no longer/,
      ],
      ['two damaged snapshots', [snapshot, ruin('forge.previous.sqlite')], ['late'], /no longer count/],
    ];
    for (const [name, faults, keys, warning] of cases) {
      it(`recovers what is safe from ${name}`, async () => {
        const folder = await crashedAfterTwoSnapshots();
        for (const fault of faults) fault(folder);
        const store = await folder.open();
        assert.deepEqual(await keyNames(store), keys);
        assert.match(store.warnings().join(), warning);

        await store.keys.put('new', key('new'));
        assert.deepEqual(await keyNames(await folder.afterCrash().open()), [...keys, 'new']);
      });
    }

    it('keeps a damaged snapshot, and reports it until it is deleted', async () => {
      const folder = await crashedAfterTwoSnapshots();
      snapshot(folder);
      const damaged = folder.contents().get('forge.sqlite');
      await (await folder.open()).close();
      const setAside = [...folder.contents()].filter(([name]) => name.startsWith('damaged/'));
      assert.deepEqual(
        setAside.map(([, bytes]) => bytes),
        [damaged],
      );
      assert.match((await folder.afterCrash().open()).warnings().join(), /Delete that folder/);
      rmSync(folder.path('damaged'), { recursive: true });
      assert.deepEqual((await folder.open()).warnings(), []);
    });

    it('never overwrites a damaged snapshot that it cannot set aside', async () => {
      const folder = await crashedAfterTwoSnapshots();
      snapshot(folder);
      writeFileSync(folder.path('damaged'), 'in the way');
      const damaged = folder.contents().get('forge.sqlite');
      const store = await folder.open();
      await store.keys.put('new', key('new'));
      await store.close();
      assert.deepEqual(folder.contents().get('forge.sqlite'), damaged);
      assert.deepEqual(await keyNames(await folder.open()), [...all, 'new']);
    });
  });

  it('refuses a write that it cannot journal, reads on, and recovers', async () => {
    const folder = storeFolder();
    const store = await folder.open();
    mkdirSync(folder.path('records-0.journal'), { recursive: true });
    await assert.rejects(store.keys.put('a', key('a')), forgeError('unavailable', /cannot be written/));
    await assert.rejects(store.calls.begin(call()), forgeError('unavailable'));
    await assert.rejects(store.ping(), forgeError('unavailable'));
    assert.deepEqual(await collect(store.dump()), []);
    assert.match(store.warnings().join(), /cannot be written/);

    rmdirSync(folder.path('records-0.journal'));
    await store.ping();
    assert.deepEqual(store.warnings(), []);
    await store.keys.put('b', key('b'));
    assert.deepEqual(await keyNames(await folder.afterCrash().open()), ['b']);
  });

  it('syncs the intents of one moment together, before any is acknowledged', async () => {
    const store = await openEmbeddedStore(storeFolder().path(), silent);
    defer(() => store.close());
    const { calls } = store;
    const append = mock.method(Journal.prototype, 'append');
    defer(() => append.mock.restore());
    const writes = () => append.mock.calls.map(({ arguments: [lines, when] }) => `${lines.length} ${when}`);
    const begin = () => calls.begin(call()).then((row) => (assert.deepEqual(writes(), ['3 now']), row));
    const [, ...intents] = await Promise.all([calls.append(call()), begin(), begin()]);
    await Promise.all(intents.map((row) => calls.finish({ ...row, outcome: 'ok' })));
    assert.deepEqual(writes(), ['3 now', '2 soon']);
  });

  it('keeps the outcome of a write that shared a failed append, and drops the rest', async () => {
    const folder = storeFolder();
    const store = await openEmbeddedStore(folder.path(), silent);
    const intent = await store.calls.begin(call());
    const append = mock.method(Journal.prototype, 'append', () => assert.fail('The disk is full.'));
    const rows = [store.calls.finish({ ...intent, outcome: 'ok' }), store.calls.begin(call())];
    const settled = await Promise.allSettled(rows);
    append.mock.restore();
    assert.deepEqual(
      settled.map(({ status }) => status),
      ['rejected', 'rejected'],
    );
    await store.close();
    const kept = await (await folder.open()).calls.list({ limit: 5 });
    assert.deepEqual(
      kept.map(({ id, outcome }) => [id, outcome]),
      [[intent.id, 'ok']],
    );
  });

  describe('archives', () => {
    const ARCHIVE = 'archives/calls-1-2-since-2026-01-05.jsonl.gz';
    const ids = (rows: { id: number }[]) => rows.map(({ id }) => id);

    it('finds a run whose rows are in several, and in none', async () => {
      const store = await storeFolder().open();
      const output_json = 'x'.repeat(MAX_RECENT_CALL_BYTES);
      for (const run_id of ['r1', 'r2', 'r1'])
        await store.calls.append(call({ run_id, run_part: 'read', output_json }));
      await store.calls.append(call({ run_id: 'r1', run_part: 'script' }));
      const rows = await store.calls.list({ limit: 2000, runId: 'r1', abridged: true });
      assert.deepEqual(
        rows.map(({ id, output_json: output }) => [id, output]),
        [
          [4, call().output_json],
          [3, null],
          [1, null],
        ],
      );
    });

    it('takes finished rows once they are large, and pages across them', async () => {
      const folder = storeFolder();
      const store = await folder.open();
      const running = await store.calls.begin(call());
      await store.calls.append(call({ tool_name: 'old', called_at: daysAgo(40), approval_id: 'a"1' }));
      await store.calls.list({ limit: 1 });
      await store.calls.append(call({ tool_name: 'kept', input_json: '{"tool_name":"old"}' }));
      await store.calls.append(
        call({ called_at: daysAgo(40), output_json: 'x'.repeat(MAX_RECENT_CALL_BYTES) }),
      );
      assert.match(readdirSync(folder.path('archives')).join(), /^calls-2-4-[^,]+$/);
      await store.calls.finish({ ...running, outcome: 'ok' });
      await store.calls.append(call());

      assert.deepEqual(ids(await store.calls.list({ limit: 3, before: 4 })), [3, 2, 1]);
      assert.deepEqual(ids(await store.calls.list({ limit: 9, tool: 'old' })), [2]);
      store.calls.setRetention(30);
      await store.close();
      const rows = await (await folder.open()).calls.list({ limit: 9 });
      assert.deepEqual(
        rows.map(({ id, outcome }) => `${id} ${outcome}`),
        ['5 ok', '3 ok', '1 ok'],
      );
    });

    it('keeps every text whole while the memory of rows is used again, also that of a write under way', async () => {
      const folder = storeFolder();
      const store = await folder.open();
      const texts = (index: number) => ({
        run_id: `rø${index}`,
        input_json: `"${index}é"`,
        output_json: `${index}"€😀\\`.repeat(index % 2 === 0 ? 8000 : 1),
      });
      const running = await store.calls.begin(call(texts(0)));
      const appended = [];
      for (let index = 1; index < 500; index++) appended.push(await store.calls.append(call(texts(index))));
      assert.equal(readdirSync(folder.path('archives')).length, 1);

      const wanted = [running, ...appended].toReversed();
      const replayed = await (await folder.afterCrash().open()).calls.list({ limit: 499 });
      assert.ok(isDeepStrictEqual(replayed, wanted.slice(0, -1)));
      assert.ok(isDeepStrictEqual(await store.calls.list({ limit: 500 }), wanted));
      assert.deepEqual(ids(await store.calls.list({ limit: 9, runId: 'rø2' })), [3]);
    });

    it('keeps every text whole through a failed append and a failed archive', async () => {
      const folder = storeFolder();
      const store = await openEmbeddedStore(folder.path(), silent);
      defer(() => store.close());
      const append = mock.method(Journal.prototype, 'append');
      const archive = mock.method(Archives.prototype, 'write', () => assert.fail('The disk is full.'));
      defer(() => mock.restoreAll());
      const rowOf = (name: string, times = 500) => call({ output_json: `${name}"€`.repeat(times) });

      const kept = [await store.calls.begin(rowOf('running')), await store.calls.append(rowOf('first'))];
      append.mock.mockImplementationOnce(() => assert.fail('The disk is full.'));
      await assert.rejects(store.calls.append(rowOf('refused')), forgeError('unavailable'));
      kept.push(await store.calls.append(rowOf('large', MAX_RECENT_CALL_BYTES / 8)));
      assert.equal(archive.mock.callCount(), 1);
      kept.push(await store.calls.append(rowOf('last', 2000)));

      archive.mock.restore();
      await store.close();
      const rows = await (await folder.open()).calls.list({ limit: 9 });
      const texts = (some: typeof rows) => some.map(({ output_json: text }) => text);
      assert.ok(isDeepStrictEqual(texts(rows), texts(kept.toReversed())));
      assert.match(readdirSync(folder.path('archives')).join(), /^calls-2-4-[^,]+$/);
    });

    it('holds a row once after a crash between an archive and its snapshot', async () => {
      const folder = storeFolder();
      const store = await folder.open();
      for (let count = 0; count < 3; count++) await store.calls.append(call());
      const crashed = folder.afterCrash();
      mkdirSync(crashed.path('archives'));
      writeFileSync(crashed.path(ARCHIVE), readFileSync(`${FIXTURE}/${ARCHIVE}`));
      assert.equal((await collect((await crashed.open()).dump())).length, 3);
    });

    it('reports a damaged archive, keeps it, and lists the rest', async () => {
      const folder = storeFolder(FIXTURE);
      folder.edit(ARCHIVE, flipBit);
      const store = await folder.open();
      assert.deepEqual(ids(await store.calls.list({ limit: 9 })), [4, 3]);
      assert.match(store.warnings().join(), /calls-1-2.* cannot be read/);
      await assert.rejects(
        collect(exportAll(store)),
        forgeError('unavailable', /calls-1-2.* cannot be read/),
      );
      store.calls.setRetention(0.001);
      assert.ok(folder.contents().has(ARCHIVE));
    });
  });
});
