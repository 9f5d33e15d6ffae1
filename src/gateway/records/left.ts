// Each record that an undo would check, as the plan's own writes left it.
import type { JsonObject } from '../../domain/json.ts';
import type { Digests } from '../../domain/preview.ts';
import type { Write } from '../tool.ts';
import { editOf, textsOfOthers, type Edit } from './edit.ts';
import { touchedBy, type Lookup } from './finder.ts';
import { changedFields, digestsOf, isBookkeeping } from './record.ts';
import type { Turn, Watch } from './watch.ts';

/** In place of the digest of a field that someone else changed while the plan ran. No value has it. */
const CHANGED_BY_OTHERS = 'changed';

/** A record that a write may change, as it was just before. */
export interface Touched {
  readonly lookup: Lookup;
  readonly before: JsonObject;
}

export class LeftRecords {
  /** By each record's address. */
  readonly digests: Record<string, Digests> = {};
  private readonly lookups = new Map<string, Lookup>();
  /** The records that the writes of each one named. Closing an issue moves a count in its milestone. */
  private readonly named = new Map<string, Lookup[]>();

  constructor(private readonly watch: Watch) {}

  /** Reads the records that a write may change. What differs in them by now is not the plan's doing. */
  async before(write: Write): Promise<Touched[]> {
    const direct = [...this.lookups.values()].filter(touchedBy(write));
    const all = new Set([...direct, ...direct.flatMap(({ address }) => this.named.get(address) ?? [])]);
    const readings = await Promise.all(
      [...all].map(async (lookup) => {
        const { record } = await this.watch.read(lookup);
        if (record) this.compare(lookup, record);
        return record ? [{ lookup, before: record }] : [];
      }),
    );
    return readings.flat();
  }

  /** Reads them again, and takes what differs for the write's doing. */
  async after({ write, lookup: own, before: guarded }: Turn, touched: readonly Touched[]): Promise<void> {
    // Its own record may be followed from here on, though `before` failed to read it.
    if (own && guarded?.record && this.lookups.has(own.address)) this.compare(own, guarded.record);
    await Promise.all(
      touched.map(async ({ lookup, before }) => {
        const { record } = await this.watch.read(lookup);
        if (!record) return;
        const edit = own?.address === lookup.address ? editOf(write, own, before) : undefined;
        this.take(lookup, write, before, record, edit);
      }),
    );
  }

  /** Follows the record that a write created or updated. */
  follow(lookup: Lookup, write: Write, before: JsonObject, record: JsonObject, edit?: Edit): void {
    const { address } = lookup;
    const named = [...this.lookups.values()].filter(touchedBy(write));
    this.named.set(address, [...new Set([...(this.named.get(address) ?? []), ...named])]);
    if (!this.lookups.has(address)) this.lookups.set(address, lookup);
    this.take(lookup, write, before, record, edit);
  }

  private compare(lookup: Lookup, record: JsonObject): void {
    const expected = { ...digestsOf({}, Object.keys(record)), ...this.digests[lookup.address] };
    this.disown(
      lookup,
      changedFields(expected, record).filter((field) => !isBookkeeping(field, lookup.settable)),
    );
  }

  private take(lookup: Lookup, write: Write, before: JsonObject, record: JsonObject, edit?: Edit): void {
    const known = this.digests[lookup.address] ?? {};
    const settable = edit?.fields.map(({ key }) => key) ?? [];
    this.digests[lookup.address] = digestsOf(record, [
      ...Object.keys(known),
      ...settable,
      ...Object.keys(record),
    ]);
    this.disown(lookup, [
      ...Object.keys(known).filter((field) => known[field] === CHANGED_BY_OTHERS),
      ...changedFields(digestsOf(before, textsOfOthers(write, record, edit)), record),
    ]);
  }

  private disown({ address }: Lookup, fields: readonly string[]): void {
    const marks = Object.fromEntries(fields.map((field) => [field, CHANGED_BY_OTHERS]));
    this.digests[address] = { ...this.digests[address], ...marks };
  }
}
