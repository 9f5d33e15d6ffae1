// Stands around each write of an approved call: it guards the write, and keeps what an undo of it would need.
import type { StoredApproval } from '../../domain/approval.ts';
import type { Execution } from '../../domain/call.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Logger } from '../../domain/logger.ts';
import type { KeptValues, Reversal } from '../../domain/undo.ts';
import { destinationOf } from '../approval-request.ts';
import type { WriteRecorder } from '../call.ts';
import { KEPT_SAVE_MS, MAX_KEPT_LENGTH_PER_CALL } from '../limits.ts';
import { isInDoubt } from '../result.ts';
import type { Plan, Write } from '../tool.ts';
import { deleterOf, keyOfCreated } from './deleter.ts';
import { editOf } from './edit.ts';
import {
  keysOf,
  signatureOf,
  textOf,
  touchedBy,
  valueOf,
  type FinderDeps,
  type RecordFinder,
} from './finder.ts';
import type { KeptCalls } from './kept.ts';
import { LeftRecords, type Touched } from './left.ts';
import { changedFields, digestsOf, isBookkeeping, targetOf } from './record.ts';
import type { Obstacle, Reversals } from './reversal.ts';
import { Watch, type Turn } from './watch.ts';

export interface RecorderDeps extends FinderDeps {
  readonly finder: RecordFinder;
  readonly reversals: Reversals;
  readonly kept: KeptCalls;
  readonly logger: Logger;
}

type KeptWrite = KeptValues['writes'][number];

/** A record that the call created, and that an undo would delete. */
interface Created {
  readonly index: number;
  readonly path: string;
  readonly keys: readonly string[];
}

function placeOf({ tool, args }: Write): Omit<Created, 'index'> {
  const resource = tool.resource?.();
  const keys = resource ? keysOf(resource).map((key) => textOf(valueOf(key, args))) : [];
  return { path: resource?.path ?? '', keys };
}

export class Recorder implements WriteRecorder {
  private readonly watch: Watch;
  private readonly left: LeftRecords;
  private readonly values: KeptValues;
  private readonly createdAt = new Date().toISOString();
  private readonly created: Created[] = [];
  private planned: readonly Write[] = [];
  private length = 0;
  private timer?: NodeJS.Timeout;
  private saving = Promise.resolve();

  constructor(
    private readonly deps: RecorderDeps,
    private readonly approval: StoredApproval,
    signal: AbortSignal,
  ) {
    this.watch = new Watch(deps.finder, {
      caller: approval.owner,
      under: approval,
      runId: approval.runId,
      signal,
    });
    this.left = new LeftRecords(this.watch);
    this.values = { writes: [], records: this.left.digests };
  }

  async begin(writes: readonly Write[]): Promise<void> {
    this.planned = writes;
    for (const [index, write] of writes.entries()) {
      const seen = this.approval.seen?.[index];
      if (seen) await this.watch.expect(index, write, seen);
    }
    await this.watch.checkAll();
  }

  async around<Result>(
    index: number,
    write: Write,
    plan: Plan,
    send: (plan: Plan) => Promise<Result>,
  ): Promise<Result> {
    const promised = this.approval.previews?.[index]?.undo;
    const obstacle =
      this.deps.reversals.obstacleOf(write) ??
      (promised?.state === 'no' ? promised.note.replace(/^[^:]*: |\.$/g, '') : undefined);
    const touched = this.mayRead ? await this.left.before(write) : [];
    const turn = await this.watch.guard(index, write, plan, obstacle === undefined && this.mayRead);
    const result = await send(turn.plan);
    await this.record(turn, obstacle, touched).catch((error: unknown) => {
      this.warn(error);
      this.keep(turn, { obstacle: 'Forge failed to keep what it needs' });
    });
    return result;
  }

  async end(): Promise<void> {
    if (this.values.writes.length > 0) await this.save(true);
  }

  private get mayRead(): boolean {
    return this.deps.config().approvals.preview === true;
  }

  private async record(
    turn: Turn,
    obstacle: Obstacle | undefined,
    touched: readonly Touched[],
  ): Promise<void> {
    const { write, lookup, before, execution } = turn;
    if (!execution || (execution.outcome !== 'ok' && !isInDoubt(execution))) return;
    const after = await this.watch.settle(turn, obstacle === undefined);
    await this.left.after(turn, touched);

    if (execution.outcome !== 'ok')
      return this.keep(turn, { obstacle: 'it is not known whether it happened' });
    if (obstacle !== undefined) return this.keep(turn, { obstacle });
    if (execution.statusCode === 202)
      return this.keep(turn, { obstacle: 'the API only accepted it, to do it later' });
    if (!lookup || before?.isGone) return this.keep(turn, await this.ofCreation(turn, execution));
    if (!before?.record || !after) return this.keep(turn, { obstacle: 'Forge could not read its record' });

    const edit = editOf(write, lookup, before.record);
    const reversal = await this.deps.reversals.ofUpdate(write, lookup, edit, this.approval.owner, after);
    if (typeof reversal === 'string') return this.keep(turn, { obstacle: reversal });
    if (Object.keys(reversal.update?.earlier ?? {}).length === 0)
      return this.keep(turn, { obstacle: 'it changed nothing' });
    this.left.follow(lookup, write, before.record, after, edit);
    this.keep(turn, { reversal });
  }

  private async ofCreation(
    { index, write, before, tracking }: Turn,
    execution: Execution,
  ): Promise<Partial<KeptWrite>> {
    const { finder } = this.deps;
    const { owner } = this.approval;
    const deleter = await deleterOf(this.deps, write, owner);
    if (typeof deleter === 'string') return { obstacle: deleter };
    if (execution.statusCode !== 201)
      return {
        obstacle: `the API answered ${execution.statusCode}, and did not say that it created a record`,
      };
    const { tool, key } = deleter;
    if (!key && !before?.isGone) return { obstacle: 'Forge could not tell that its record is new' };
    const reply = finder.recordOf(write.tool, execution);
    const value = key && keyOfCreated(deleter, reply, tracking.location);
    if (key && value === undefined) return { obstacle: 'its reply does not say which record it created' };
    const args = key ? { ...deleter.args, [key.argument]: value } : deleter.args;
    const reversal: Reversal = { toolName: tool.name, signature: signatureOf(tool), args };

    const lookup = await finder.lookupOf({ tool, args }, owner);
    const target = reply && targetOf(reply);
    const created = { index, ...placeOf({ tool, args }) };
    if (typeof lookup !== 'object') {
      this.created.push(created);
      return { target, reversal };
    }
    const { record, isGone } = this.mayRead
      ? await this.watch.tryToRead(lookup)
      : { record: undefined, isGone: false };
    const isOther =
      record &&
      reply &&
      'id' in reply &&
      'id' in record &&
      changedFields(digestsOf(reply, ['id']), record).length > 0;
    if (isOther || isGone) return { target, obstacle: 'Forge could not find the record that it created' };
    this.created.push(created);
    // A reply may be older than the API's own last touches to the record.
    const settled = Object.entries(reply ?? {}).filter(([field]) => !isBookkeeping(field, lookup.settable));
    const made = record ?? Object.fromEntries(settled);
    this.left.follow(lookup, write, { ...made, ...reply }, made);
    return { target: target ?? (record && targetOf(record)), reversal, known: record ? 'read' : 'reply' };
  }

  /**
   * The creations whose deletion could take this write's record along, as a folder takes what is in it. That is no
   * loss if the plan itself made the record, unless the undo then finds it changed.
   */
  private holdsOf({ index, write }: Turn, isChecked: boolean): number[] {
    const { path, keys } = placeOf(write);
    const isWithin = (one: Created): boolean =>
      path.startsWith(one.path) && one.keys.every((key, at) => key === keys[at]);
    if (!isChecked && this.created.some(isWithin)) return [];
    const touches = touchedBy(write);
    // Only a reference gives an id that the API chose. An equal number is another record's.
    const isUsed = (one: Created): boolean =>
      this.planned[index]?.references?.some(({ step }) => step === one.index) ||
      (!/^\d+$/.test(one.keys.at(-1) ?? '') && touches(one));
    return this.created
      .filter((one) => one.index < index && isUsed(one) && !(path === one.path && isWithin(one)))
      .filter((one) => isChecked || keys.some((key) => !one.keys.includes(key)))
      .map((one) => one.index + 1);
  }

  private keep(turn: Turn, found: Partial<KeptWrite>): void {
    const names = {
      write: turn.index + 1,
      toolName: turn.write.tool.name,
      account: turn.plan.account?.id,
      destination: destinationOf(turn.plan),
    };
    const holds = this.holdsOf(turn, found.reversal !== undefined);
    const entry = { ...names, holds, target: turn.before?.record && targetOf(turn.before.record), ...found };
    const { length } = JSON.stringify(entry);
    const fits = this.length + length <= MAX_KEPT_LENGTH_PER_CALL;
    if (fits) this.length += length;
    const bare = {
      ...names,
      holds,
      obstacle: found.obstacle ?? 'the earlier values of this plan are too large to keep',
    };
    this.values.writes.push(fits && this.deps.config().log.bodies ? entry : bare);
    // A plan that is cut off can still be undone as far as it was saved.
    this.timer ??= setTimeout(() => void this.save(false), KEPT_SAVE_MS);
  }

  private save(isComplete: boolean): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { kept } = this.deps;
    const { id, toolName, owner, profile, worktree } = this.approval;
    const values = structuredClone(this.values);
    const write = async (): Promise<void> => {
      // The call comes first, since a sweep finds the values only through it.
      await kept.calls.put(id, {
        id,
        toolName,
        owner,
        profile,
        worktree,
        createdAt: this.createdAt,
        isComplete,
        size: JSON.stringify(values).length,
        holdsValues: values.writes.some(({ reversal, target }) => reversal ?? target),
        states: values.writes.map(({ reversal }) => (reversal ? 'undoable' : 'kept')),
      });
      await kept.values.put(id, values);
    };
    return (this.saving = this.saving.then(write).catch((error: unknown) => this.warn(error)));
  }

  private warn(error: unknown): void {
    this.deps.logger.warn(`Could not keep what undoes approval ${this.approval.id}: ${messageOf(error)}`);
  }
}
