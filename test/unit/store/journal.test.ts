import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parseJournal } from '../../../src/store/embedded/journal.ts';
import { fuzzing } from '../../support/fuzz.ts';
import { flipBit, storeFolder } from './folder.ts';
import { AWKWARD_TEXTS, key, keyNames, notes } from './samples.ts';

const JOURNAL = 'records-0.journal';

describe('a fuzzed journal', () => {
  let bytes: Buffer;
  let entries: (string | undefined)[];
  let source: ReturnType<typeof storeFolder>;

  before(async () => {
    source = storeFolder();
    const store = await source.open();
    for (const [at, text] of AWKWARD_TEXTS.entries()) {
      await store.keys.put(`revoked ${at}`, key('revoked'));
      await notes(store).put(text, text);
      await store.keys.deleteMany([`revoked ${at}`]);
    }
    bytes = readFileSync(source.path(JOURNAL));
    entries = parseJournal(bytes).entries;
    assert.equal(entries.filter(Boolean).length, 3 * AWKWARD_TEXTS.length);
  });

  const fraction = fc.nat(9999);
  const placeIn = (length: number, part: number) => Math.floor((length * part) / 10_000);
  const splice = (at: number, length: number, filling: Uint8Array) =>
    Buffer.concat([bytes.subarray(0, at), filling, bytes.subarray(at + length)]);

  /** Any harm short of cutting off the end, which no reader can tell from a crash. */
  const harm = fc.oneof(
    fc.tuple(fraction, fc.nat(7)).map(
      ([part, bit]) =>
        () =>
          flipBit(bytes, placeIn(bytes.length, part), bit),
    ),
    fc.nat(7).map((bit) => () => flipBit(bytes, bytes.length - 1, bit)),
    fc.tuple(fraction, fc.nat(300), fc.uint8Array({ maxLength: 40 })).map(
      ([part, length, filling]) =>
        () =>
          splice(placeIn(bytes.length - 400, part), length, filling),
    ),
    fc.tuple(fraction, fc.constantFrom(0, 2)).map(([part, copies]) => () => {
      const lines = bytes.toString().split(/(?<=\n)/);
      const at = placeIn(lines.length - 1, part);
      return Buffer.from(lines.toSpliced(at, 1, ...Array<string>(copies).fill(lines[at]!)).join(''));
    }),
  );

  it('gives its whole lines, and no damage, wherever it is cut', () => {
    const property = fc.property(fraction, (part) => {
      const cut = bytes.subarray(0, placeIn(bytes.length, part));
      const read = parseJournal(cut);
      assert.deepEqual(read.entries, entries.slice(0, cut.filter((byte) => byte === 0x0a).length));
      assert.equal(read.end.size, cut.lastIndexOf('\n') + 1);
    });
    fc.assert(property, fuzzing(100));
  });

  it('shows every harm, and invents no entry', () => {
    const property = fc.property(harm, (harmed) => {
      const journal = Buffer.from(harmed());
      const read = parseJournal(journal).entries;
      assert.equal(read.includes(undefined), !journal.equals(bytes));
      assert.ok(read.every((entry) => entry === undefined || entries.includes(entry)));
    });
    fc.assert(property, fuzzing(200));
  });

  it('always opens, and never brings a revoked key back', async () => {
    const property = fc.asyncProperty(harm, async (harmed) => {
      const folder = source.afterCrash();
      folder.edit(JOURNAL, harmed);
      const store = await folder.open();
      assert.deepEqual(await keyNames(store), []);
      await store.close();
    });
    await fc.assert(property, fuzzing(10));
  });
});
