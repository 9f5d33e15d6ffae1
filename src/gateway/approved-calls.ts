import type { StoredApproval } from '../domain/approval.ts';
import type { CallRow, Execution, ToolResult } from '../domain/call.ts';
import type { Caller } from '../domain/caller.ts';
import { abortSignalOf } from '../domain/cancellation.ts';
import type { Progress } from '../domain/control/operations.ts';
import { Emitter } from '../domain/emitter.ts';
import { messageOf } from '../domain/errors.ts';
import type { Logger } from '../domain/logger.ts';
import { isAtLeast } from '../domain/risk.ts';
import { isInner } from '../domain/runs.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { Approvals } from '../inbox/approvals.ts';
import { hasExpired } from '../inbox/deadlines.ts';
import type { Store } from '../store/store.ts';
import { digestOf } from './approval-request.ts';
import { metaOf, startCall, type Call, type WriteRecorder } from './call.ts';
import type { Executor } from './executor.ts';
import { pendingResult } from './hold.ts';
import { MAX_RUN_DELAY_MS } from './limits.ts';
import { preflight, type PreflightDeps } from './preflight.ts';
import { failure, failureOf, Refusal, resultOf, success, unknownResult } from './result.ts';
import { interruptedPlan } from './scripts/stopped-plan.ts';
import { fingerprintOf, writesOf, type GatewayTool, type Plan, type ToolSource, type Write } from './tool.ts';

/** More than a plan has writes, with Forge's reads of their records. They are the newest rows of their run. */
const MAX_ROWS_OF_A_PLAN = 20_000;

export interface WorktreeStates {
  exists(worktree: string): boolean;
  /** True of a worktree that is gone and has no pipeline left. The main checkout's ends its approvals. */
  isOrphan(worktree: string): boolean;
}

interface Deps extends PreflightDeps {
  readonly secrets: Secrets;
  readonly isStillValid: (caller: Caller) => boolean;
  readonly store: Store;
  readonly approvals: Approvals;
  readonly executor: Executor;
  readonly tools: ToolSource;
  readonly logger: Logger;
  readonly recorderOf: (approval: StoredApproval, signal: AbortSignal) => WriteRecorder;
  readonly catchUp?: () => Promise<void>;
  readonly worktrees?: WorktreeStates;
}

/**
 * Gives each settled approval its one result and its row in the log. Whichever process claims it in the store does so,
 * and a claim is never given back: that is why an approved call runs at most once.
 */
export class ApprovedCalls {
  private readonly running = new Map<string, { done: Promise<void>; abort: AbortController }>();
  /** Results that the store did not take, to be offered again. */
  private readonly unsaved = new Map<string, ToolResult>();
  private readonly progressed = new Emitter<{ id: string; progress: Progress }>();
  private readonly ending = new AbortController();
  private isTaking = true;

  readonly onProgress = this.progressed.on;
  /** Fires when this process will give no more results. */
  readonly ended = this.ending.signal;

  constructor(private readonly deps: Deps) {}

  /** Starts on an approval that has just been settled. */
  conclude(approval: StoredApproval): void {
    const { id, status, claimedBy } = approval;
    if (status === 'PENDING' || claimedBy !== undefined || this.running.has(id) || !this.isTaking) return;
    if (!this.isOwn(approval)) return;
    const abort = new AbortController();
    const done = this.claimAndRun(id, abort.signal)
      .catch((error: unknown) =>
        this.deps.logger.warn(`Could not conclude approval ${id}: ${messageOf(error)}`),
      )
      .finally(() => this.running.delete(id));
    this.running.set(id, { done, abort });
  }

  /** Takes up what was settled while nothing ran, and ends the calls of processes that died. */
  async recover(): Promise<void> {
    const { store, approvals } = this.deps;
    for (const [id, result] of this.unsaved) await this.save(id, result);
    for (const approval of await approvals.records.list()) {
      const { id, claimedBy, result } = approval;
      if (claimedBy === undefined) this.conclude(approval);
      else if (!result && !this.running.has(id) && !this.unsaved.has(id) && this.isOwn(approval)) {
        if (claimedBy === store.instanceId || !(await store.isAlive(claimedBy))) await this.abandon(id);
      }
    }
  }

  cancel(id: string): void {
    this.running.get(id)?.abort.abort();
  }

  /** Takes no more, and resolves when the running ones have their results. */
  async drain(): Promise<void> {
    this.isTaking = false;
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  end(): void {
    this.ending.abort();
  }

  private isOwn({ worktree }: StoredApproval): boolean {
    if (worktree === this.deps.worktree) return true;
    if (worktree === undefined || this.deps.worktree !== undefined) return false;
    return this.deps.worktrees?.isOrphan(worktree) ?? true;
  }

  private async claimAndRun(id: string, signal: AbortSignal): Promise<void> {
    const { approvals, store, executor } = this.deps;
    const approval = await approvals.records.update(id, (current) =>
      current && current.claimedBy === undefined ? { ...current, claimedBy: store.instanceId } : undefined,
    );
    if (!approval) return;

    // A call is refused unless it is checked against what holds now.
    const caughtUp = Promise.resolve(this.deps.catchUp?.());
    await Promise.allSettled([caughtUp]);
    const tool = await this.toolOf(approval);
    const call = this.callOf(approval, tool, signal);
    const result = await caughtUp
      .then(() => approvedPlan(approval, tool, call, this.deps))
      .then(({ plan, writes }) => this.run(approval, call, plan, writes))
      .catch((error: unknown) => executor.finish(call, failureOf(error)));
    await call.recorder?.end();
    await this.save(id, result);
  }

  private async run(
    approval: StoredApproval,
    call: Call,
    plan: Plan,
    writes: readonly Write[],
  ): Promise<ToolResult> {
    const execute = (guarded: Plan): Promise<ToolResult> => this.deps.executor.execute(call, guarded);
    const [first] = writes;
    if (!first) return execute(plan);
    call.recorder = this.deps.recorderOf(approval, abortSignalOf(call.context.signal));
    await call.recorder.begin(writes);
    return plan.script ? execute(plan) : call.recorder.around(0, first, plan, execute);
  }

  /** Ends a call whose process died. It is never sent again, and gets a row unless it has one. */
  private async abandon(id: string): Promise<void> {
    const { store, approvals, executor } = this.deps;
    await store.exclusive('abandoned calls', async () => {
      const approval = await approvals.records.get(id);
      if (!approval || approval.result) return;
      const { runId, status, createdAt } = approval;
      const isSequel = (one: StoredApproval): boolean =>
        one.runId === runId && one.id !== id && one.createdAt >= createdAt;
      const sequel = runId === undefined ? undefined : (await approvals.records.list()).find(isSequel);
      if (sequel) return this.save(id, pendingResult(sequel, 0));

      const rows = await store.calls.list(
        runId === undefined ? { approvalId: id, limit: 1 } : { runId, limit: MAX_ROWS_OF_A_PLAN },
      );
      const row = rows.find((one) => !isInner(one));
      const lost = (): Execution => (runId === undefined ? lostReply(row) : interruptedPlan(approval, rows));
      const execution = status === 'APPROVED' ? lost() : failureOf(refusalOf(approval));
      const call = this.callOf(approval, await this.toolOf(approval), this.ended);
      await this.save(id, row ? resultOf(execution, metaOf(call)) : await executor.finish(call, execution));
    });
  }

  /** The arguments go, since they may hold a password or a redacted field. The log has them masked. */
  private async save(id: string, result: ToolResult): Promise<void> {
    this.unsaved.set(id, result);
    await this.deps.approvals.records.update(
      id,
      (current) =>
        current && {
          ...current,
          params: {},
          request: '',
          promotion: current.promotion && { ...current.promotion, review: undefined },
          steps: undefined,
          script: undefined,
          frozen: undefined,
          previews: undefined,
          seen: undefined,
          result,
        },
    );
    this.unsaved.delete(id);
  }

  private async toolOf({ toolName, frozen, worktree }: StoredApproval): Promise<GatewayTool | undefined> {
    if (worktree !== this.deps.worktree) return undefined;
    return this.deps.tools.find(toolName, frozen?.scope).catch(() => undefined);
  }

  private callOf(approval: StoredApproval, tool: GatewayTool | undefined, signal: AbortSignal): Call {
    const { id, toolName, riskLevel, reasoning, factors, owner, decidedBy } = approval;
    const progress = (update: Progress): void => this.progressed.emit({ id, progress: update });
    // Without the schema that the call was made with, nothing says which argument is a password.
    const isSameTool = tool !== undefined && fingerprintOf(tool) === approval.fingerprint;
    return startCall({
      tool: tool ?? { name: toolName, inputSchema: {}, effect: 'write' },
      args: isSameTool ? (approval.frozen?.loggedParams ?? approval.params) : {},
      context: {
        caller: owner,
        signal,
        timeoutSeconds: Infinity,
        progress,
        approvedBy: decidedBy,
        under: approval,
      },
      config: this.deps.config(),
      verdict: { assessment: { level: riskLevel, reasoning, factors }, approvalRequired: true },
      approvalId: id,
      runId: approval.runId,
      worktree: approval.worktree,
      view: approval.frozen?.view,
      script: approval.frozen?.script,
    });
  }
}

/** What the log knows of an approved call whose result was never stored. */
function lostReply(row: CallRow | undefined): Execution {
  if (!row || row.outcome === 'running' || row.outcome === 'unknown') return unknownResult();
  if (row.outcome === 'ok')
    return success(
      `${row.tool_name} succeeded, but Forge stopped before it could keep the reply. Do not send it again.`,
    );
  const lead = `${row.tool_name} ended as ${row.outcome}, and Forge stopped before it could keep the reply.`;
  return failure(row.outcome, `${lead} ${row.error ?? ''} Check whether it happened before you try again.`);
}

/** Plans an approved call again, and refuses it unless it is exactly what the person saw. */
async function approvedPlan(
  approval: StoredApproval,
  tool: GatewayTool | undefined,
  call: Call,
  deps: Deps,
): Promise<{ plan: Plan; writes: readonly Write[] }> {
  const { toolName, frozen, owner, riskLevel } = approval;
  const voided = (why: string): Refusal =>
    new Refusal(
      'cancelled',
      `${toolName} was approved but not run, because ${why}. Call it again if it is still wanted.`,
    );

  if (approval.status !== 'APPROVED') throw refusalOf(approval);
  if (isTooLate(approval)) throw voided('Forge stopped before it could run it');
  const { worktree } = approval;
  if (worktree !== undefined && (worktree !== deps.worktree || !deps.worktrees?.exists(worktree)))
    throw voided('its worktree is gone');
  if (!tool || !frozen || fingerprintOf(tool) !== approval.fingerprint)
    throw voided('the tool changed meanwhile');

  const { plan, verdict } = await preflight(tool, call, deps, frozen.arguments);
  if (!deps.isStillValid(owner)) throw voided("its caller's key was revoked");
  const described = plan.describe();
  // An earlier Forge stored no digest.
  const isSame = frozen.digest
    ? digestOf(described) === frozen.digest
    : deps.secrets.scrub(described) === approval.request;
  if (!isSame && plan.account && !approval.request.includes(plan.account.id))
    throw voided('another account has signed in meanwhile');
  if (!isSame) throw voided('it would no longer be what the person saw');
  const { level } = verdict.assessment;
  if (!isAtLeast(riskLevel, level)) throw voided(`its risk has risen from ${riskLevel} to ${level}`);
  return { plan, writes: writesOf(tool, frozen.arguments, plan) };
}

function isTooLate({ id, createdAt, decidedAt = createdAt }: StoredApproval): boolean {
  const expiresAt = new Date(Date.parse(decidedAt) + MAX_RUN_DELAY_MS).toJSON();
  return hasExpired({ id, createdAt: decidedAt, expiresAt });
}

/** For an approval that was settled in any other way. */
function refusalOf({ status, toolName, decidedBy, reason }: StoredApproval): Refusal {
  if (status === 'DENIED') {
    const why = reason ? ` Their reason: ${reason}` : '';
    return new Refusal(
      'denied',
      `${toolName} was denied by ${decidedBy}, and not run. Do not try it again unless the user asks.${why}`,
    );
  }
  if (status === 'EXPIRED') {
    return new Refusal(
      'expired',
      `Nobody approved ${toolName} in time, so it was not run. Ask the user whether to try again.`,
    );
  }
  return new Refusal('cancelled', `${toolName} was cancelled, and not run. ${reason ?? ''}`.trim());
}
