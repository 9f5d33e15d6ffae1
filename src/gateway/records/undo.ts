// An undo is a plan of its own. It is made anew from the kept values and the records as they are now, and only a person runs it.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Execution } from '../../domain/call.ts';
import { isSamePerson, type Caller } from '../../domain/caller.ts';
import type { Progress } from '../../domain/control/operations.ts';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import { valueAt } from '../../domain/parse-input.ts';
import type { Digests } from '../../domain/preview.ts';
import { isSameProfile, otherProfile } from '../../domain/profile.ts';
import { highestRisk } from '../../domain/risk.ts';
import { UNDO_RUN } from '../../domain/runs.ts';
import { count } from '../../domain/text.ts';
import type { KeptCall, KeptValues, KeptWrite, Reversal, UndoPlan, UndoResult } from '../../domain/undo.ts';
import type { Approvals, Decider } from '../../inbox/approvals.ts';
import { auditEntry, type Store } from '../../store/store.ts';
import { mayUse } from '../access.ts';
import { destinationOf, digestOf } from '../approval-request.ts';
import { startCall, type Call } from '../call.ts';
import type { Executor } from '../executor.ts';
import { preflight } from '../preflight.ts';
import { failure, failureOf, isInDoubt, success } from '../result.ts';
import type { CallContext, GatewayTool, Plan, Write } from '../tool.ts';
import { editOf, recordAfter, wholeFields } from './edit.ts';
import { signatureOf, type Lookup, type Reading } from './finder.ts';
import { keepDays } from './kept.ts';
import { previewOf } from './previews.ts';
import { changedFields, digestsOf, isBookkeeping, isMasked, isPassing, nameFields, pick } from './record.ts';
import type { RecorderDeps } from './recorder.ts';
import { argumentsOf } from './reversal.ts';
import { Conflict, seenOf, Watch } from './watch.ts';

interface Deps extends RecorderDeps {
  readonly store: Store;
  readonly approvals: Approvals;
  readonly executor: Executor;
  readonly isStillValid: (caller: Caller) => boolean;
  readonly stopping: AbortSignal;
  readonly catchUp?: () => Promise<void>;
}

export interface UndoRequest {
  readonly person: Decider;
  readonly signal: AbortSignal;
  readonly progress: (progress: Progress) => void;
}

type State = KeptCall['states'][number];

/** A kept write, with its place among the states. */
type Entry = KeptValues['writes'][number] & { readonly at: number; state: State };

interface UndoStep {
  readonly entry: Entry;
  readonly write: Write;
  readonly shown: UndoPlan['steps'][number];
  readonly key: string;
  readonly address?: string;
  readonly seen?: Digests;
}

/** One making of the plan. Its reads and writes are one run in the log. */
interface Planning {
  readonly call: KeptCall;
  readonly values: KeptValues;
  readonly runId: string;
  readonly request: UndoRequest;
  readonly steps: UndoStep[];
  readonly kept: KeptWrite[];
}

/** A record while the plan is made: as it was read, and as the steps so far would leave it. */
interface Followed {
  readonly reading: Reading;
  planned?: JsonObject;
}

const REASONS: Partial<Record<State, string>> = {
  undone: 'It was already undone.',
  incomplete: 'It was undone before, and the API did not take all of the earlier values.',
};
const GONE = 'Its record no longer exists.';
const heldBy = ({ write }: Entry): string =>
  `Write ${write} stays and uses its record, so deleting that could remove more than this write made.`;
const UNCHECKED =
  'Forge cannot read what a deletion here removes, so it cannot tell whether that has changed since.';
const CUT_OFF =
  'Forge stopped during this plan, so its last writes may be missing here. The log has them all.';

const namesOf = ({ write, toolName, target }: Entry): Omit<KeptWrite, 'reason'> => ({
  write,
  toolName,
  target,
});

export class Undo {
  private readonly running = new Set<Promise<unknown>>();

  constructor(private readonly deps: Deps) {}

  /** Sends no write. */
  async show(id: string, request: UndoRequest): Promise<UndoPlan> {
    const planning = await this.open(id, request);
    const row = this.rowOf('undo preview', planning);
    const hasRead = await this.plan(planning);
    const { call, steps, kept } = planning;
    if (hasRead)
      await this.deps.executor.finish(row, success(`Read the records for ${request.person.name}.`));
    return {
      id,
      toolName: call.toolName,
      caller: call.owner.name,
      expiresAt: this.deps.kept.expiryOf(call),
      steps: steps.map(({ shown }) => shown),
      kept,
      riskLevel: highestRisk('LOW', ...steps.map(({ shown }) => shown.riskLevel)),
      warnings: [
        ...(steps.some(({ seen }) => !seen) ? [UNCHECKED] : []),
        ...(call.isComplete ? [] : [CUT_OFF]),
      ],
      shown: steps.map(({ key }) => key),
    };
  }

  /** Sends those steps that are still exactly as `shown`. Of two undos of one call, the second waits for the first. */
  run(id: string, shown: readonly string[], request: UndoRequest): Promise<UndoResult> {
    const done = this.deps.store.exclusive(`undo ${id}`, async () => {
      const planning = await this.open(id, request);
      const row = this.rowOf('undo', planning);
      const hasRead = await this.plan(planning);
      const result = await this.send(planning, new Set(shown)).catch(async (error: unknown) => {
        await this.deps.executor.finish(row, failureOf(error));
        throw error;
      });
      const summary = `${request.person.name} undid ${count(result.undone.length, 'write')}, and ${result.kept.length} stayed.`;
      if (hasRead || planning.steps.length > 0)
        await this.deps.executor.finish(
          row,
          result.failure === undefined
            ? success(summary)
            : failure('upstream_error', `${summary} ${result.failure}`),
        );
      return result;
    });
    const ended = done.catch(() => {}).finally(() => this.running.delete(ended));
    this.running.add(ended);
    return done;
  }

  async drain(): Promise<void> {
    await Promise.all(this.running);
  }

  private async open(id: string, request: UndoRequest): Promise<Planning> {
    const { kept, approvals, config } = this.deps;
    await this.deps.catchUp?.();
    const approval = await approvals.records.get(id);
    if (approval?.status === 'APPROVED' && !approval.result)
      throw new ForgeError('conflict', `${approval.toolName} is still running.`, {
        fix: 'Undo it once it has ended.',
      });
    const [call, values] = await Promise.all([kept.calls.get(id), kept.values.get(id)]);
    if (!call || !values || !kept.isKept(call)) {
      const isUnsent = approval !== undefined && approval.status !== 'APPROVED';
      const message = isUnsent
        ? `${approval.toolName} is ${approval.status.toLowerCase()}, so it has sent nothing to undo.`
        : `Forge keeps no write of an approval with this id. It keeps those of approved calls for ${count(keepDays(config()), 'day')}.`;
      throw new ForgeError('not_found', message, { fix: 'Run "forge-mcp undo" to see what can be undone.' });
    }
    if (!isSameProfile(call, config())) throw otherProfile(`This call of ${call.toolName}`, call, config());
    setMaxListeners(0, request.signal);
    return { call, values, request, runId: randomUUID() + UNDO_RUN, steps: [], kept: [] };
  }

  /** Fills in the steps and what is kept. Returns whether it read anything. */
  private async plan(planning: Planning): Promise<boolean> {
    const { call, values, runId, request } = planning;
    const { finder } = this.deps;
    const entries = values.writes.map((write, at): Entry => ({
      ...write,
      at,
      state: call.states[at] ?? 'kept',
    }));
    const found = await Promise.all(entries.reverse().map((entry) => this.locate(entry, call.owner)));

    const records = new Map<string, Promise<Followed>>();
    for (const { entry, lookup } of found) {
      if (!lookup || REASONS[entry.state] || records.has(lookup.address)) continue;
      const reading = finder.read(lookup, { caller: call.owner, under: call, runId, signal: request.signal });
      records.set(
        lookup.address,
        reading.then((one) => ({ reading: one, planned: one.record })),
      );
    }
    // An undo that was cut off before its reply may have got through.
    for (const { entry, lookup } of found) {
      const wanted = entry.state === 'sent' && entry.reversal?.update?.wanted;
      const record = wanted && lookup && (await records.get(lookup.address))?.reading.record;
      if (wanted && record && changedFields(wanted, record).length === 0) entry.state = 'undone';
    }
    // What an earlier undo restored is Forge's own doing, and so is the time of that change.
    const expected = structuredClone(values.records);
    for (const { entry, lookup } of found) {
      const digests = lookup && expected[lookup.address];
      if (!digests || !REASONS[entry.state]) continue;
      const own = Object.keys(digests).filter((field) => !isBookkeeping(field, lookup.settable));
      expected[lookup.address] = { ...pick(digests, own), ...entry.reversal?.update?.wanted };
    }

    const staying: Entry[] = [];
    for (const { entry, tool, lookup, reason } of found) {
      const followed = lookup && (await records.get(lookup.address));
      const holder = staying.find(({ holds }) => holds?.includes(entry.write));
      const step =
        REASONS[entry.state] ??
        reason ??
        (holder && heldBy(holder)) ??
        (tool && entry.reversal
          ? await this.stepOf(
              planning,
              entry,
              entry.reversal,
              tool,
              lookup && followed && { lookup, followed, expected: expected[lookup.address] },
            )
          : `It cannot be undone: ${entry.obstacle}.`);
      if (typeof step === 'string') planning.kept.push({ ...namesOf(entry), reason: step });
      else planning.steps.push(step);
      if (typeof step === 'string' && step !== GONE && entry.state !== 'undone') staying.push(entry);
    }
    // A failure stops the rest, so a record at which an earlier undo failed must not hold up the others again.
    const failed = new Set(
      planning.steps.flatMap((step) => (step.entry.state !== 'undoable' ? (step.address ?? step.key) : [])),
    );
    const rank = (step: UndoStep): number => Number(failed.has(step.address ?? step.key));
    planning.steps.sort((a, b) => rank(a) - rank(b));
    return records.size > 0;
  }

  private async locate(
    entry: Entry,
    owner: Caller,
  ): Promise<{ entry: Entry; tool?: GatewayTool; lookup?: Lookup; reason?: string }> {
    const { finder, isStillValid } = this.deps;
    const { reversal } = entry;
    if (!reversal) return { entry };
    if (!isStillValid(owner))
      return { entry, reason: `The key of ${owner.name} was revoked, and an undo uses its credential.` };
    const tool = await finder.served(reversal.toolName);
    if (!tool || !mayUse(owner, tool)) return { entry, reason: `${reversal.toolName} is no longer served.` };
    if (signatureOf(tool) !== reversal.signature) return { entry, reason: `${tool.name} has changed since.` };
    const lookup = await finder.lookupOf({ tool, args: reversal.args }, owner);
    return typeof lookup === 'object' ? { entry, tool, lookup } : { entry, tool };
  }

  /** The step that reverses one write, or a sentence on why that write stays. */
  private async stepOf(
    planning: Planning,
    entry: Entry,
    reversal: Reversal,
    tool: GatewayTool,
    known?: { lookup: Lookup; followed: Followed; expected?: Digests },
  ): Promise<UndoStep | string> {
    const { secrets } = this.deps;
    const { update } = reversal;
    if (!known && (update || entry.known))
      return 'Forge can no longer read its record, to tell whether that has changed.';
    if (!known && entry.state === 'sent')
      return 'An earlier undo of it was not confirmed, so it is not sent again.';
    const write = { tool, args: argumentsOf(reversal, known?.followed.planned ?? {}) };
    if (update && Object.values(update.paths).some((path) => isMasked(valueAt(write.args, path))))
      return 'It would need a value that is masked.';
    // Before the record is judged, since another account may not even see it.
    const elsewhere = await this.diagnoseRoute(planning, write, entry);
    if (elsewhere) return elsewhere;
    let preview = {};
    let seen: Digests | undefined;
    if (known) {
      const { lookup, followed, expected } = known;
      const { record, fault, isGone } = followed.reading;
      if (isGone || (record && !followed.planned)) return GONE;
      if (!record || !followed.planned) return `Forge could not check its record: ${fault}.`;
      if (!expected)
        return 'Another tool now reads its record, so Forge cannot tell whether that has changed.';
      const edit = update && editOf(write, lookup, record);
      const fields = edit
        ? edit.fields.map(({ key }) => key).filter((key) => key in update.earlier || !isBookkeeping(key))
        : Object.keys({ ...record, ...(entry.known === 'read' && expected) }).filter(
            (key) =>
              !isPassing(key, lookup.settable) &&
              (key in expected || (entry.known === 'read' && !isBookkeeping(key, lookup.settable))),
          );
      const was = { ...digestsOf({}, fields), ...pick(expected, fields) };
      const changed = changedFields(was, record, edit && wholeFields(edit));
      if (changed.length > 0) return `Its record has changed since, in ${nameFields(changed)}.`;
      const overwritten = update ? changedFields(update.wrote, followed.planned) : [];
      if (overwritten.length > 0)
        return `A later write that stays has changed ${nameFields(overwritten)} again.`;
      preview = previewOf(write, lookup, followed.planned, secrets);
      seen = { ...seenOf(write, lookup, record), ...(edit && digestsOf(record, fields)) };
    }

    try {
      const { call, plan } = await this.prepare(planning, write);
      const shown = {
        write: entry.write,
        toolName: tool.name,
        params: call.args,
        request: secrets.scrubForApprover(plan.describe()).text,
        riskLevel: call.verdict.assessment.level,
        target: entry.target,
        ...preview,
      };
      if (known?.followed.planned)
        known.followed.planned = update && recordAfter(editOf(write, known.lookup, known.followed.planned));
      return { entry, write, shown, seen, address: known?.lookup.address, key: keyOf(entry, call, plan) };
    } catch (error) {
      return secrets.scrub(messageOf(error));
    }
  }

  private async diagnoseRoute(
    planning: Planning,
    write: Write,
    { account, destination }: Entry,
  ): Promise<string | undefined> {
    try {
      const { plan } = await this.prepare(planning, write);
      if (destination !== undefined && destination !== destinationOf(plan))
        return 'It was sent to another address than its API has now.';
      return account === undefined || plan.account?.id === account
        ? undefined
        : 'It was sent by another account than the one that is signed in now.';
    } catch (error) {
      // Arguments that lack the record are explained with it.
      if (!(error instanceof ForgeError) || error.diagnostic.code !== 'unauthorized') return undefined;
      return error.diagnostic.message;
    }
  }

  private async prepare(planning: Planning, { tool, args }: Write): Promise<{ call: Call; plan: Plan }> {
    const { assessor, config } = this.deps;
    const script = { runId: planning.runId, part: 'write' as const, allows: () => false, onEnd() {} };
    const context = { ...contextOf(planning), script };
    const verdict = assessor.weigh(tool, context.caller, config());
    const call = startCall({ tool, args, context, config: config(), verdict, worktree: this.deps.worktree });
    const rated = await preflight(tool, call, this.deps);
    call.verdict = rated.verdict;
    return { call, plan: rated.plan };
  }

  private rowOf(name: string, planning: Planning): Call {
    const { call, request, runId } = planning;
    const reasoning = `${request.person.name} asked to undo ${call.toolName}.`;
    return startCall({
      tool: { name, inputSchema: {}, effect: 'read' },
      args: { approval: call.id },
      context: contextOf(planning),
      config: this.deps.config(),
      worktree: this.deps.worktree,
      verdict: { assessment: { level: 'LOW', reasoning, factors: [reasoning] }, approvalRequired: true },
      runId,
    });
  }

  private async send(planning: Planning, shown: ReadonlySet<string>): Promise<UndoResult> {
    const { call, request, runId, steps } = planning;
    const { finder, store, stopping, isStillValid } = this.deps;
    const { person, signal } = request;
    const result: UndoResult = { undone: [], kept: planning.kept };
    const agreed = steps.filter(({ key }) => shown.has(key));
    if (agreed.length > 0) {
      this.authorize(planning, agreed);
      const subject = `${call.toolName} for ${call.owner.name} (${call.id}), ${count(agreed.length, 'write')}`;
      await store.audit.append(auditEntry(person.name, 'undo', subject));
    }

    const watch = new Watch(finder, { caller: call.owner, under: call, runId, signal });
    for (const [index, { write, seen }] of steps.entries()) if (seen) await watch.expect(index, write, seen);
    const leftAlone = new Set<string | undefined>();
    for (const [index, step] of steps.entries()) {
      if (signal.aborted || stopping.aborted) result.failure ??= 'The undo was interrupted.';
      if (!isStillValid(call.owner)) result.failure ??= `The key of ${call.owner.name} was revoked.`;
      const holder = steps.find(
        ({ entry }) => entry.holds?.includes(step.entry.write) && entry.state !== 'undone',
      );
      const { reason, hasFailed } =
        result.failure !== undefined
          ? { reason: 'It was not tried, since the undo had stopped.', hasFailed: false }
          : !shown.has(step.key) || (step.address && leftAlone.has(step.address))
            ? { reason: 'Its record or its tool changed after the undo was shown.', hasFailed: false }
            : holder
              ? { reason: heldBy(holder.entry), hasFailed: false }
              : await this.sendStep(planning, watch, index, step);
      if (hasFailed) result.failure = `The undo stopped at write ${step.entry.write}. ${reason}`;
      if (reason === undefined) result.undone.push(namesOf(step.entry));
      else {
        result.kept.push({ ...namesOf(step.entry), reason });
        leftAlone.add(step.address);
      }
      request.progress({ message: 'Undoing', done: index + 1, total: steps.length });
    }
    result.kept.sort((a, b) => b.write - a.write);
    return result;
  }

  /** The rules for approving a call. */
  private authorize({ call, request: { person } }: Planning, steps: readonly UndoStep[]): void {
    if (person.role !== 'admin' && steps.some(({ shown }) => shown.riskLevel === 'CRITICAL'))
      throw new ForgeError('forbidden', 'This undo is CRITICAL, and only an admin runs one.');
    if (this.deps.config().approvals.allowOwn === false && isSamePerson(call.owner, person))
      throw new ForgeError(
        'forbidden',
        `${call.owner.name} is your own agent, so you cannot send writes in its name.`,
        {
          fix: 'Ask a colleague.',
        },
      );
  }

  /** Without a reason, the write is undone. */
  private async sendStep(
    planning: Planning,
    watch: Watch,
    index: number,
    { entry, write, key }: UndoStep,
  ): Promise<{ reason?: string; hasFailed?: boolean }> {
    const { executor, secrets } = this.deps;
    let call, turn;
    try {
      const prepared = await this.prepare(planning, write);
      if (keyOf(entry, prepared.call, prepared.plan) !== key)
        return { reason: 'Its tool changed after the undo was shown.' };
      ({ call } = prepared);
      turn = await watch.guard(index, write, prepared.plan);
      await this.mark(planning, entry, 'sent');
    } catch (error) {
      if (error instanceof Conflict) return { reason: `It was left alone, because ${error.why}.` };
      return { reason: secrets.scrub(messageOf(error)), hasFailed: true };
    }
    await executor.execute(call, turn.plan);
    const execution: Execution | undefined = turn.execution;
    if (execution?.outcome !== 'ok') {
      const isUnsure = !execution || isInDoubt(execution);
      if (!isUnsure) await this.mark(planning, entry, 'failed');
      if (execution?.statusCode === 412)
        return { reason: 'It was left alone, because its record changed a moment before.' };
      const cause = secrets.scrub(execution?.error ?? '');
      return {
        reason: `${write.tool.name} ${isUnsure ? 'was not confirmed' : 'failed'}. ${cause}`.trim(),
        hasFailed: true,
      };
    }
    const after = await watch.settle(turn, true);
    const wrong = after ? changedFields(entry.reversal?.update?.wanted ?? {}, after) : [];
    await this.mark(planning, entry, wrong.length === 0 ? 'undone' : 'incomplete');
    return wrong.length === 0
      ? {}
      : {
          reason: `The earlier values were sent, but ${nameFields(wrong)} did not get back the earlier value.`,
        };
  }

  private async mark({ call, request }: Planning, entry: Entry, state: State): Promise<void> {
    entry.state = state;
    const by = state === 'undone' && { undoneBy: request.person.name, undoneAt: new Date().toISOString() };
    await this.deps.kept.calls.update(
      call.id,
      (current) => current && { ...current, ...by, states: current.states.with(entry.at, state) },
    );
  }
}

function contextOf({ call, request }: Planning): CallContext {
  const { person, signal } = request;
  return {
    caller: call.owner,
    under: call,
    signal,
    timeoutSeconds: Infinity,
    progress() {},
    approvedBy: person.name,
  };
}

const keyOf = ({ write }: Entry, { verdict }: Call, plan: Plan): string =>
  digestOf(`${write} ${verdict.assessment.level} ${plan.describe()}`).slice(0, 32);
