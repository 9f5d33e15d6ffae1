// Reads each record again just before its write, and stops a write whose record is no longer as the person saw it.
import { setMaxListeners } from 'node:events';
import type { Execution } from '../../domain/call.ts';
import { ForgeError } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import type { Digests } from '../../domain/preview.ts';
import { UNSHOWN_READ_MS } from '../limits.ts';
import { isToolResult, Refusal, unknownResult, withNote } from '../result.ts';
import type { Plan, Tracking, Write } from '../tool.ts';
import { editOf, isDeletion, isSent, textsOfOthers, wholeFields, writtenFields } from './edit.ts';
import { touchedBy, type Lookup, type Reading, type ReadOptions, type RecordFinder } from './finder.ts';
import { changedFields, digestsOf, isBookkeeping, isEqual, nameFields, pick, valueIn } from './record.ts';

/** What a write puts at stake: the fields that an update sets or clears, and all of a record that is deleted. */
export function seenOf(write: Write, lookup: Lookup, record: JsonObject): Digests {
  const fields = isDeletion(write)
    ? Object.keys(record).filter((field) => !isBookkeeping(field, lookup.settable))
    : writtenFields(editOf(write, lookup, record)).map(({ key }) => key);
  return digestsOf(record, fields);
}

/** A record is no longer as it was shown, or Forge cannot tell. */
export class Conflict extends Refusal {
  constructor(
    /** As a clause. */
    readonly why: string,
    lead = 'It was approved but not sent',
  ) {
    super(
      'cancelled',
      `${lead}, because ${why}. Read the record again, and call again if it is still wanted.`,
    );
  }
}

/** A write that a person was shown with its record. */
interface Shown {
  readonly write: Write;
  readonly lookup: Lookup;
  readonly fields: readonly string[];
}

/** One write on its way. */
export interface Turn {
  readonly index: number;
  readonly write: Write;
  readonly lookup?: Lookup;
  readonly before?: Reading;
  /** To run in the place of the write's own plan. */
  readonly plan: Plan;
  readonly tracking: Tracking;
  /** The later writes whose records this one may change. */
  readonly touched: readonly Shown[];
  /** Set once it has been sent. */
  execution?: Execution;
}

const CHANGED_MEANWHILE =
  'The API refused it, because someone else changed the record a moment before. Read it again.';

/** Follows the records of one approved call or plan, or of one undo. */
export class Watch {
  private readonly shown = new Map<number, Shown | string>();
  /** By record, what its fields should be: as they were shown, and then as Forge's own writes left them. */
  private readonly expected = new Map<string, Digests>();
  private hasSent = false;
  private isReadable = true;

  constructor(
    private readonly finder: RecordFinder,
    private readonly options: ReadOptions,
  ) {
    setMaxListeners(0, options.signal);
  }

  async expect(index: number, write: Write, seen: Digests): Promise<void> {
    const lookup = await this.finder.lookupOf(write, this.options.caller);
    if (typeof lookup !== 'object') return void this.shown.set(index, 'no tool may read its record any more');
    this.shown.set(index, { write, lookup, fields: Object.keys(seen) });
    this.expected.set(lookup.address, { ...this.expected.get(lookup.address), ...seen });
  }

  /** Before a plan's first write, so that a change made while the person decided stops all of it. */
  async checkAll(): Promise<void> {
    const readings = new Map<string, Promise<Reading>>();
    // The first write has its own check in a moment.
    const checks = [...this.shown]
      .filter(([index]) => index > 0)
      .map(async ([index, shown]) => {
        if (typeof shown === 'string') return { index, why: shown };
        const { lookup } = shown;
        const reading = readings.get(lookup.address) ?? this.read(lookup);
        readings.set(lookup.address, reading);
        return { index, why: this.conflictIn(shown, await reading) };
      });
    const { index = 0, why } = (await Promise.all(checks)).find((one) => one.why !== undefined) ?? {};
    if (why !== undefined)
      throw new Conflict(why, `No write of the plan was sent: write ${index + 1} was stopped`);
  }

  /** Throws a `Conflict`. With `wantsRecord`, it also tries to read a record that was not shown. */
  async guard(index: number, write: Write, plan: Plan, wantsRecord = false): Promise<Turn> {
    const shown = this.shown.get(index);
    if (typeof shown === 'string') throw new Conflict(shown);
    const found =
      shown?.lookup ?? (wantsRecord ? await this.finder.lookupOf(write, this.options.caller) : undefined);
    const lookup = typeof found === 'object' ? found : undefined;

    const touches = touchedBy(write);
    const touched = [...this.shown].flatMap(([later, one]) =>
      later > index &&
      typeof one === 'object' &&
      one.lookup.address !== lookup?.address &&
      touches(one.lookup)
        ? [one]
        : [],
    );
    // What differs in these after the write will pass for its doing, so they are checked before it.
    await this.eachRecord(touched, (one, reading) => {
      const why = this.conflictIn(one, reading);
      for (const [at, other] of this.shown) if (other === one && why !== undefined) this.shown.set(at, why);
    });

    const before =
      lookup && (await (shown ? this.finder.readNow(lookup, this.options) : this.tryToRead(lookup)));
    const why = shown && before && this.conflictIn({ ...shown, write }, before);
    if (why !== undefined) throw new Conflict(why);

    const tracking: Tracking = { ifMatch: shown?.lookup.isSameUrl ? before?.etag : undefined };
    const run: Plan['run'] = async (context) => {
      this.hasSent = true;
      // It stays so if the server stops before the reply, or Forge fails on the way.
      turn.execution = unknownResult();
      const ended = await plan.run({ ...context, tracking }).catch((error: unknown) => {
        if (error instanceof ForgeError || error instanceof Refusal) turn.execution = undefined;
        throw error;
      });
      turn.execution = isToolResult(ended) ? undefined : ended;
      if (isToolResult(ended)) return ended;
      return ended.statusCode === 412 && tracking.ifMatch ? withNote(ended, CHANGED_MEANWHILE) : ended;
    };
    const turn: Turn = { index, write, lookup, before, tracking, touched, plan: { ...plan, run } };
    return turn;
  }

  /** Takes in what a write did. For an update it gives the record as it now is, if that is wanted and can be had. */
  async settle(turn: Turn, wantsRecord: boolean): Promise<JsonObject | undefined> {
    const { index, write, lookup, before, execution, touched } = turn;
    if (execution?.outcome !== 'ok') return undefined;
    await this.eachRecord(touched, ({ lookup: { address }, fields }, { record }) => {
      if (record)
        this.update(address, record, [...fields, ...Object.keys(record)], textsOfOthers(write, record));
    });
    if (!lookup || !before?.record || isDeletion(write)) return undefined;
    const isNeededLater = [...this.shown].some(
      ([later, one]) => later > index && typeof one === 'object' && one.lookup.address === lookup.address,
    );
    if (!wantsRecord && !isNeededLater) return undefined;

    const edit = editOf(write, lookup, before.record);
    const reply = lookup.isSameUrl ? this.finder.recordOf(write.tool, execution) : undefined;
    // A reply stands in for a read only if it has the very same fields.
    const isWhole = reply && isEqual(Object.keys(reply).sort(), Object.keys(before.record).sort());
    const after = isWhole ? reply : (await this.finder.readNow(lookup, this.options)).record;
    // A reply is the write's own doing. In a later read, only the fields that it wrote are known to be.
    const own = writtenFields(edit);
    const changed = isWhole ? changedFields(digestsOf(before.record), reply) : [];
    const derived = Object.keys({ ...before.record, ...after }).filter(
      (key) => !edit.fields.some((field) => field.key === key),
    );
    const fields = [...own.map(({ key }) => key), ...derived];
    const assumed = { ...before.record, ...Object.fromEntries(own.map(({ key, sent }) => [key, sent])) };
    const record = after ?? assumed;
    this.update(lookup.address, record, [...fields, ...changed], textsOfOthers(write, record, edit));
    return after;
  }

  read(lookup: Lookup): Promise<Reading> {
    return this.finder.read(lookup, this.options);
  }

  /** Nothing depends on this read but an undo, so an API that is slow to give it is not asked again. */
  async tryToRead(lookup: Lookup): Promise<Reading> {
    if (!this.isReadable) return {};
    const startedAt = performance.now();
    const reading = await this.finder.readNow(lookup, { ...this.options, timeoutMs: UNSHOWN_READ_MS });
    this.isReadable = reading.record !== undefined || performance.now() - startedAt < UNSHOWN_READ_MS / 2;
    return reading;
  }

  private update(address: string, record: JsonObject, fields: string[], except: string[]): void {
    const digests = digestsOf(
      record,
      fields.filter((field) => !except.includes(field)),
    );
    this.expected.set(address, { ...this.expected.get(address), ...digests });
  }

  private async eachRecord(
    all: readonly Shown[],
    use: (one: Shown, reading: Reading) => void,
  ): Promise<void> {
    const lookups = new Map(all.map(({ lookup }) => [lookup.address, lookup]));
    await Promise.all(
      [...lookups].map(async ([address, lookup]) => {
        const reading = await this.read(lookup);
        for (const one of all) if (one.lookup.address === address) use(one, reading);
      }),
    );
  }

  private conflictIn(
    { write, lookup, fields }: Shown,
    { record, fault, isGone }: Reading,
  ): string | undefined {
    if (!record)
      return isGone
        ? 'its record no longer exists'
        : `Forge could not check that its record is unchanged: ${fault}`;
    const edit = isDeletion(write) ? undefined : editOf(write, lookup, record);
    // Once the plan is under way, its writes to other records may move a count here, or do this write's work.
    const mayBeOwn = (key: string): boolean =>
      edit
        ? edit.fields.some(
            (field) => field.key === key && isSent(field) && isEqual(field.sent, valueIn(record, key)),
          )
        : typeof record[key] === 'number' && COUNT.test(key);
    // Some APIs leave out an empty field, so a deletion is also stopped by one that has appeared.
    const all = edit
      ? fields
      : [...fields, ...Object.keys(record).filter((key) => !isBookkeeping(key, lookup.settable))];
    const expected = { ...digestsOf({}, [...all]), ...pick(this.expected.get(lookup.address) ?? {}, all) };
    const changed = changedFields(expected, record, edit && wholeFields(edit)).filter(
      (key) => !(this.hasSent && mayBeOwn(key)),
    );
    return changed.length === 0
      ? undefined
      : `someone else changed ${nameFields(changed)} of its record after the person saw it`;
  }
}

const COUNT = /count|total|size|^num|s$/i;
