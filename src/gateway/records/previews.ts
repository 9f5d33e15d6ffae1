// Reads the records of a waiting approval's writes, and adds to the approval what each write would do to its record.
import { setMaxListeners } from 'node:events';
import type { StoredApproval } from '../../domain/approval.ts';
import type { Caller } from '../../domain/caller.ts';
import { messageOf } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import type { Logger } from '../../domain/logger.ts';
import { stepPreviewSchema, type Digests, type StepPreview, type Undoability } from '../../domain/preview.ts';
import type { Secrets } from '../../domain/secrets.ts';
import { count } from '../../domain/text.ts';
import type { Approvals } from '../../inbox/approvals.ts';
import { mapLeaves } from '../../json/exact.ts';
import { MAX_PREVIEW_LENGTH, PREVIEW_READ_MS, PREVIEW_SAVE_MS, PREVIEWS_MS } from '../limits.ts';
import type { Write } from '../tool.ts';
import { deleterOf } from './deleter.ts';
import { changesOf, editOf, isDeletion, recordAfter, writtenFields } from './edit.ts';
import { endsInKey, type FinderDeps, type Lookup, type Reading, type RecordFinder } from './finder.ts';
import { keepDays } from './kept.ts';
import { lostIn, nameFields, targetOf } from './record.ts';
import { mayBeRounded, type Obstacle, type Reversals } from './reversal.ts';
import { seenOf } from './watch.ts';

interface Deps extends FinderDeps {
  readonly approvals: Approvals;
  readonly finder: RecordFinder;
  readonly reversals: Reversals;
  readonly logger: Logger;
}

/** What the card has before any record is read. */
export interface Outline {
  readonly writes: readonly Write[];
  readonly previews: StepPreview[];
  readonly lookups: readonly (Lookup | undefined)[];
}

const never = (obstacle: Obstacle): Undoability => ({
  state: 'no',
  note: `It cannot be undone: ${obstacle}.`,
});
const UNREAD: Obstacle = 'Forge cannot read the earlier values';
const IF_READ: Undoability = {
  state: 'maybe',
  note: 'It can be undone only if Forge gets to read the earlier values, and can write them back.',
};
const IF_UNUSED = 'It may have to stay if a later write that uses it stays.';
const missing = (reason: string): StepPreview['preview'] => ({ state: 'missing', reason });
const isLoading = ({ preview }: StepPreview): boolean => preview?.state === 'loading';

/** The record and the fields of one write, as a person is shown them. */
export function previewOf(write: Write, lookup: Lookup, record: JsonObject, secrets: Secrets): StepPreview {
  const shown = isDeletion(write)
    ? { lost: lostIn(record) }
    : { changes: changesOf(editOf(write, lookup, record)) };
  // What base64 hid from the masking of a reply is masked now.
  const scrubbed = mapLeaves(shown, (leaf) =>
    typeof leaf === 'string' ? secrets.scrubForApprover(leaf).text : leaf,
  );
  return { ...stepPreviewSchema.parse(scrubbed), preview: { state: 'ready' }, target: targetOf(record) };
}

export class Previews {
  private readonly running = new Map<string, { done: Promise<void>; stop: AbortController }>();

  constructor(private readonly deps: Deps) {
    deps.approvals.onChange(({ id, status }) => {
      if (status !== 'PENDING') this.running.get(id)?.stop.abort('decided');
    });
  }

  /** Sends nothing, so the card does not wait for any API. */
  async outline(writes: readonly Write[], caller: Caller): Promise<Outline> {
    const outlined = [];
    const used = new Set(writes.flatMap(({ references = [] }) => references.map(({ step }) => step)));
    for (const [index, write] of writes.entries()) {
      const one = await this.outlineOf(write, caller);
      const { undo } = one;
      const mayStay = used.has(index) && !one.preview && undo?.state === 'maybe';
      outlined.push(mayStay ? { ...one, undo: { ...undo, note: `${undo.note} ${IF_UNUSED}` } } : one);
    }
    return {
      writes,
      previews: outlined.map(({ lookup: _lookup, ...preview }) => preview),
      lookups: outlined.map(({ lookup }) => lookup),
    };
  }

  private async outlineOf(write: Write, caller: Caller): Promise<StepPreview & { lookup?: Lookup }> {
    const { finder, reversals, config } = this.deps;
    const obstacle = reversals.obstacleOf(write);
    const ruledOut = obstacle === undefined ? undefined : never(obstacle);
    const lookup = await finder.lookupOf(write, caller);
    if (lookup === undefined) return { undo: ruledOut ?? (await this.ifCreated(write, caller)) };
    if (!config().approvals.preview)
      return {
        undo: ruledOut ?? never('"approvals.preview" is off, so Forge does not read the earlier values'),
      };
    if (typeof lookup === 'string') return { preview: missing(lookup), undo: ruledOut ?? never(UNREAD) };
    const undo = ruledOut ?? IF_READ;
    if (write.references?.some(({ at }) => lookup.taken.includes(String(at[0]))))
      return { preview: missing('Which record it is depends on an earlier write of this plan.'), undo };
    return { preview: { state: 'loading' }, undo, lookup };
  }

  private async ifCreated(write: Write, caller: Caller): Promise<Undoability> {
    const deleter = await deleterOf(this.deps, write, caller);
    if (typeof deleter === 'string') return never(deleter);
    const note = `It can be undone ${this.span()} with ${deleter.tool.name}, if the API says that it created a record (201).`;
    return { state: 'maybe', note };
  }

  private span(): string {
    const days = keepDays(this.deps.config());
    return `for ${days >= 1 ? count(Math.floor(days), 'day') : count(Math.floor(days * 1440), 'minute')}`;
  }

  start(approval: StoredApproval, outline: Outline): void {
    if (!outline.previews.some(isLoading)) return;
    const { id } = approval;
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const timer = setTimeout(() => stop.abort('late'), PREVIEWS_MS);
    const done = this.load(approval, outline, stop.signal)
      .catch((error: unknown) =>
        this.deps.logger.warn(`Could not preview approval ${id}: ${messageOf(error)}`),
      )
      .finally(() => {
        clearTimeout(timer);
        this.running.delete(id);
      });
    this.running.set(id, { done, stop });
  }

  private async load(approval: StoredApproval, outline: Outline, signal: AbortSignal): Promise<void> {
    const { id, owner: caller, runId, size = 0 } = approval;
    const { finder, approvals } = this.deps;
    const previews = [...outline.previews];
    const seen: (Digests | null)[] = previews.map(() => null);
    const save = (): Promise<unknown> =>
      approvals.records.update(id, (current) =>
        current?.status === 'PENDING' ? { ...current, previews: [...previews], seen: [...seen] } : undefined,
      );
    const byRecord = new Map<string, [number, Write, Lookup][]>();
    for (const [index, write] of outline.writes.entries()) {
      const lookup = outline.lookups[index];
      if (lookup)
        byRecord.set(lookup.address, [...(byRecord.get(lookup.address) ?? []), [index, write, lookup]]);
    }

    let room = MAX_PREVIEW_LENGTH;
    let timer: NodeJS.Timeout | undefined;
    const loadRecord = async (steps: readonly [number, Write, Lookup][]): Promise<void> => {
      const first = steps[0]?.[2];
      const reading =
        first &&
        (await finder.read(first, { caller, under: approval, runId, signal, timeoutMs: PREVIEW_READ_MS }));
      let record = reading?.record;
      const earlier: { index: number; fields: string[] }[] = [];
      for (const [index, write, lookup] of steps) {
        const outlined = previews[index] ?? {};
        if (!record || !reading?.record) {
          previews[index] = await this.withoutRecord(outlined, write, caller, reading);
          continue;
        }
        const shown = previewOf(write, lookup, record, this.deps.secrets);
        const { length } = JSON.stringify(shown);
        const fits = length <= room;
        if (fits) room -= length;
        const undo =
          outlined.undo?.state === 'no' ? outlined.undo : await this.ifUpdated(write, lookup, record, caller);
        previews[index] = fits
          ? { ...shown, undo }
          : { preview: missing('It is too large to show.'), target: shown.target, undo };
        if (fits) seen[index] = seenOf(write, lookup, reading.record);
        const fields = Object.keys(seenOf(write, lookup, record));
        const overwritten = earlier.filter(
          (one) => isDeletion(write) || one.fields.some((key) => fields.includes(key)),
        );
        for (const { index: at } of undo?.state === 'no' ? overwritten : [])
          if (previews[at]?.undo?.state !== 'no')
            previews[at] = {
              ...previews[at],
              undo: never(`write ${index + 1} replaces what it wrote, for good`),
            };
        earlier.push({ index, fields });
        record = isDeletion(write) ? undefined : recordAfter(editOf(write, lookup, record));
      }
      // Each save writes the whole approval, so a large one is saved less often.
      timer ??= setTimeout(
        () =>
          void save().then(
            () => (timer = undefined),
            () => {},
          ),
        PREVIEW_SAVE_MS * (1 + (size + MAX_PREVIEW_LENGTH - room) / 2 ** 20),
      );
    };
    const loaded = await Promise.allSettled([...byRecord.values()].map(loadRecord));
    clearTimeout(timer);
    for (const [index, one] of previews.entries()) previews[index] = givenUp(one);
    await save();
    for (const one of loaded) if (one.status === 'rejected') throw one.reason;
  }

  private async withoutRecord(
    { undo }: StepPreview,
    write: Write,
    caller: Caller,
    { fault, isGone, isOther }: Reading = {},
  ): Promise<StepPreview> {
    if (fault === undefined)
      return { preview: missing('An earlier write of this plan deletes the record.'), undo };
    const unread = undo?.state === 'no' ? undo : never(UNREAD);
    if (!isGone)
      return { preview: missing(`The record could not be read: ${fault}.`), undo: isOther ? unread : undo };
    const resource = write.tool.resource?.();
    const mayCreate = undo?.state !== 'no' && resource && endsInKey(resource) && resource.method !== 'PATCH';
    return {
      preview: missing(`There is no such record now: ${fault}.`),
      undo: mayCreate ? await this.ifCreated(write, caller) : unread,
    };
  }

  private async ifUpdated(
    write: Write,
    lookup: Lookup,
    record: JsonObject,
    caller: Caller,
  ): Promise<Undoability> {
    const edit = editOf(write, lookup, record);
    const reversal = await this.deps.reversals.ofUpdate(write, lookup, edit, caller);
    if (typeof reversal === 'string') return never(reversal);
    const deadline = writtenFields(edit).find((field) => mayBeRounded(field, record));
    if (deadline) {
      const note = `It can be undone ${this.span()}, unless the API rounds ${nameFields([deadline.name])} to a whole day.`;
      return { state: 'maybe', note };
    }
    return { state: 'yes', note: `It can be undone ${this.span()}, by writing the earlier values back.` };
  }

  /** Ends the wait for previews whose process died. */
  async sweep(): Promise<void> {
    const { approvals } = this.deps;
    for (const { id, previews, createdAt } of await approvals.pending()) {
      if (
        !previews?.some(isLoading) ||
        this.running.has(id) ||
        Date.parse(createdAt) > Date.now() - PREVIEWS_MS
      )
        continue;
      await approvals.records.update(id, (current) =>
        current?.status === 'PENDING' ? { ...current, previews: current.previews?.map(givenUp) } : undefined,
      );
    }
  }

  async stop(): Promise<void> {
    for (const { stop } of this.running.values()) stop.abort('stopping');
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }
}

function givenUp(step: StepPreview): StepPreview {
  return isLoading(step)
    ? { ...step, preview: missing('Forge stopped before it had read the record.') }
    : step;
}
