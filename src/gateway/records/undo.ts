// Shows an undo's plan, and sends the steps that are still as they were shown. Only a person runs it.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Execution } from '../../domain/call.ts';
import { isSamePerson } from '../../domain/caller.ts';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import { isSameProfile, otherProfile } from '../../domain/profile.ts';
import { highestRisk } from '../../domain/risk.ts';
import { UNDO_RUN } from '../../domain/runs.ts';
import { count } from '../../domain/text.ts';
import type { UndoPlan, UndoResult } from '../../domain/undo.ts';
import type { Approvals } from '../../inbox/approvals.ts';
import { auditEntry, type Store } from '../../store/store.ts';
import { startCall, type Call } from '../call.ts';
import type { Executor } from '../executor.ts';
import { failure, failureOf, isInDoubt, success } from '../result.ts';
import { keepDays } from './kept.ts';
import { changedFields, nameFields } from './record.ts';
import {
  contextOf,
  heldBy,
  keyOf,
  namesOf,
  UndoPlanner,
  type Entry,
  type Planning,
  type State,
  type UndoPlannerDeps,
  type UndoRequest,
  type UndoStep,
} from './undo-planner.ts';
import { Conflict, Watch } from './watch.ts';

interface Deps extends UndoPlannerDeps {
  readonly store: Store;
  readonly approvals: Approvals;
  readonly executor: Executor;
  readonly stopping: AbortSignal;
  readonly catchUp?: () => Promise<void>;
}

const UNCHECKED =
  'Forge cannot read what a deletion here removes, so it cannot tell whether that has changed since.';
const CUT_OFF =
  'Forge stopped during this plan, so its last writes may be missing here. The log has them all.';

export class Undo {
  private readonly running = new Set<Promise<unknown>>();
  private readonly planner: UndoPlanner;

  constructor(private readonly deps: Deps) {
    this.planner = new UndoPlanner(deps);
  }

  /** Sends no write. */
  async show(id: string, request: UndoRequest): Promise<UndoPlan> {
    const planning = await this.open(id, request);
    const row = this.rowOf('undo preview', planning);
    const hasRead = await this.planner.plan(planning);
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
      const hasRead = await this.planner.plan(planning);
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
      const prepared = await this.planner.prepare(planning, write);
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
