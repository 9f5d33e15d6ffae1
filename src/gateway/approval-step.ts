import type { StoredApproval } from '../domain/approval.ts';
import { CALL_META, type ToolResult } from '../domain/call.ts';
import type { CancelSignal } from '../domain/cancellation.ts';
import type { Config } from '../domain/config.ts';
import { describeScope } from '../domain/grant.ts';
import type { Secrets } from '../domain/secrets.ts';
import { isSameCall, type Approvals } from '../inbox/approvals.ts';
import { coveringGrants, listGrants } from '../inbox/grants.ts';
import { MAX_PENDING_APPROVALS_PER_KEY, MAX_PENDING_BYTES_PER_KEY } from '../inbox/limits.ts';
import type { Store } from '../store/store.ts';
import { approvalRequestOf, callKeyOf } from './approval-request.ts';
import type { ApprovedCalls } from './approved-calls.ts';
import { underOf, type Call } from './call.ts';
import type { Executor } from './executor.ts';
import { grantsNeeded } from './grantable.ts';
import { holdMs, pending, pendingResult, withProgress } from './hold.ts';
import { MIN_PROMOTION_SECONDS, RETRY_WINDOW_MS } from './limits.ts';
import type { Previews } from './records/previews.ts';
import { cancelledByCaller, Refusal } from './result.ts';
import { writesOf, type CallContext, type GatewayTool, type Plan } from './tool.ts';

interface Deps {
  readonly store: Store;
  readonly approvals: Approvals;
  readonly approvedCalls: ApprovedCalls;
  readonly executor: Executor;
  readonly previews: Previews;
  readonly secrets: Secrets;
  /** Fires when the server stops, and ends every wait. */
  readonly stopping: AbortSignal;
}

/**
 * Asks a person about a call, and waits. From here on the call belongs to its approval:
 * `ApprovedCalls` runs it and writes its one row in the log, whether or not anyone still waits.
 */
export class ApprovalStep {
  constructor(private readonly deps: Deps) {}

  /** Whether a person has allowed this caller all that the plan needs, for a time. Notes the grants in the assessment. */
  async useGrant(tool: GatewayTool, call: Call, plan: Plan): Promise<boolean> {
    const { assessment } = call.verdict;
    const needs = grantsNeeded(tool, call, plan);
    // A grant for a script tool is bound to that tool's arguments, and not to those of its requests.
    const params = tool.partOf === undefined ? call.args : {};
    const { profile } = underOf(call);
    const asked = {
      keyId: call.context.caller.keyId,
      profile,
      worktree: call.worktree,
      params,
      steps: plan.script?.steps,
    };
    const grants = needs && coveringGrants(await listGrants(this.deps.store), { ...asked, needs });
    if (!grants) return false;
    const factors = new Set(assessment.factors);
    for (const { toolName, grantedBy, caller, expiresAt, same } of grants) {
      const subject = toolName === (tool.partOf ?? tool.name) ? 'it' : toolName;
      const scope = same ? `, ${describeScope(same)}` : '';
      factors.add(`${grantedBy} allowed ${subject} for ${caller} until ${expiresAt}${scope}.`);
    }
    if (await this.isRetry(tool, call, plan)) return false;
    call.verdict = { ...call.verdict, assessment: { ...assessment, factors: [...factors] } };
    return true;
  }

  async ask(tool: GatewayTool, call: Call, plan: Plan): Promise<ToolResult> {
    const { approvals, approvedCalls, previews, secrets } = this.deps;
    const { context, config } = call;
    const request = await approvalRequestOf(tool, call, plan, secrets);
    if (context.signal.aborted) throw cancelledByCaller(tool.name);
    const outline = await previews.outline(writesOf(tool, call.args, plan), context.caller);
    if (outline.writes.length > 0) request.previews = outline.previews;
    const atLeast = request.kind === 'promotion' ? MIN_PROMOTION_SECONDS : 0;
    const approval = await approvals.open(request, Math.max(atLeast, config.approvals.expirySeconds));
    if (!approval) {
      const text = `Too many of your calls already wait for approval: the limit is ${MAX_PENDING_APPROVALS_PER_KEY}, of ${MAX_PENDING_BYTES_PER_KEY / 2 ** 20} MiB in all. Wait for those before you make more.`;
      throw new Refusal('rate_limited', text);
    }
    // A repeat joins an approval that has its previews already.
    if (approval.previews === outline.previews) previews.start(approval, outline);
    // A script that ran again has read again, and those rows need one of their own to belong to.
    if (approval.runId !== call.runId)
      await this.deps.executor.finish(
        call,
        pending(approval.id, 'The same call already waits for approval.'),
      );
    // An approved script has come to its next question, and whoever waits for its result goes on to that.
    if (call.approvalId !== undefined) return pendingResult(approval, 0);
    call.approvalId = approval.id;

    const { latest, answer } = await this.follow(approval, context, config);
    const { id } = latest;
    if (!context.signal.aborted || approvals.isAwaited(id)) return answer;
    await approvals.withdraw(id, context.caller.name, 'The caller cancelled the call.');
    approvedCalls.cancel(id);
    return (await this.resultOn(latest, context.timeoutSeconds * 1000, [])).result ?? answer;
  }

  /** The call's own result, or `pending` once the client should wait no longer. */
  async wait(
    start: StoredApproval,
    context: CallContext,
    config: Config,
    nextAttempt?: number,
  ): Promise<ToolResult> {
    return (await this.follow(start, context, config, nextAttempt)).answer;
  }

  /** Waits on an approval, and on each that its result points to. */
  private async follow(
    start: StoredApproval,
    context: CallContext,
    config: Config,
    nextAttempt?: number,
  ): Promise<{ latest: StoredApproval; answer: ToolResult }> {
    const { approvals, approvedCalls } = this.deps;
    const startedAt = performance.now();
    const elapsed = (): number => performance.now() - startedAt;
    for (let latest = start; ;) {
      const awaited = latest.id;
      const unsubscribe = approvedCalls.onProgress(({ id, progress }) => {
        if (id === awaited) context.progress(progress);
      });
      const waiting = { message: `Waiting for a person to approve ${start.toolName}`, awaitsApproval: true };
      latest = await withProgress(context, waiting, this.hold(latest, context, config, elapsed)).finally(
        unsubscribe,
      );
      const { result } = latest;
      if (!result) return { latest, answer: pendingResult(latest, Math.round(elapsed()), nextAttempt) };
      if (!context.signal.aborted) await this.markCollected(latest);
      const { pendingId } = result._meta[CALL_META];
      const next = pendingId === undefined ? undefined : await approvals.records.get(pendingId);
      if (!next) return { latest, answer: result };
      latest = next;
    }
  }

  private async hold(
    start: StoredApproval,
    context: CallContext,
    config: Config,
    elapsed: () => number,
  ): Promise<StoredApproval> {
    const { approvals, stopping } = this.deps;
    const ms = holdMs(config, context);
    const signals = [context.signal, stopping];
    const approval = await approvals.wait(start, isDecided, { ms: Math.max(0, ms - elapsed()), signals });
    if (!isDecided(approval)) return approval;
    // The hold is for a person. Once they have decided, the call gets all the time that its client will give it.
    return this.resultOn(approval, Math.max(ms, context.timeoutSeconds * 1000) - elapsed(), [context.signal]);
  }

  private resultOn(approval: StoredApproval, ms: number, signals: CancelSignal[]): Promise<StoredApproval> {
    const { approvals, approvedCalls } = this.deps;
    return approvals.wait(approval, ({ result }) => result !== undefined, {
      ms,
      signals: [...signals, approvedCalls.ended],
    });
  }

  /** A caller that last heard `pending` may send its call again. Under a grant that would run it twice, unseen. */
  private async isRetry(tool: GatewayTool, call: Call, plan: Plan): Promise<boolean> {
    const { approvals } = this.deps;
    const callKey = callKeyOf(tool, call, plan);
    const isInDoubt = ({ status, decidedAt = '' }: StoredApproval): boolean =>
      status === 'PENDING' || (status === 'APPROVED' && Date.parse(decidedAt) > Date.now() - RETRY_WINDOW_MS);
    return (await approvals.records.list()).some(
      (one) =>
        isSameCall(one.callKey, callKey) &&
        one.worktree === call.worktree &&
        one.owner.keyId === call.context.caller.keyId &&
        isInDoubt(one),
    );
  }

  /** Once its caller has the result, the same call again is a new one and no retry. */
  private async markCollected({ id, status, callKey }: StoredApproval): Promise<void> {
    if (status !== 'APPROVED' || callKey === '') return;
    // If this cannot be stored, a repeat only asks again.
    await this.deps.approvals.records
      .update(id, (current) => current && { ...current, callKey: '' })
      .catch(() => undefined);
  }
}

function isDecided({ status }: StoredApproval): boolean {
  return status !== 'PENDING';
}
