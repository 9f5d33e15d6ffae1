import type { ResultView, ToolResult } from '../domain/call.ts';
import type { Caller } from '../domain/caller.ts';
import { Emitter } from '../domain/emitter.ts';
import type { JsonObject } from '../domain/json.ts';
import { mayUse } from './access.ts';
import type { ApprovalStep } from './approval-step.ts';
import { startCall, type Call } from './call.ts';
import type { Executor } from './executor.ts';
import { preflight, type PreflightDeps } from './preflight.ts';
import type { RateLimiter } from './rate-limit.ts';
import { failure, failureOf, Refusal, unknownTool, unrouted } from './result.ts';
import type { CallContext, GatewayTool, ToolSource } from './tool.ts';

interface Deps extends PreflightDeps {
  readonly tools: ToolSource;
  readonly isStillValid: (caller: Caller) => boolean;
  readonly rateLimiter: RateLimiter;
  readonly approval: Pick<ApprovalStep, 'useGrant' | 'ask'>;
  readonly executor: Executor;
  readonly stopping: AbortSignal;
}

/** Every tool call goes through here. No call rejects: every failure is a result. */
export class Gateway {
  private underWay = 0;
  private readonly idle = new Emitter();

  constructor(private readonly deps: Deps) {}

  async call(name: string, args: JsonObject, context: CallContext): Promise<ToolResult> {
    let tool;
    try {
      tool = await this.deps.tools.find(name);
    } catch (error) {
      return unrouted(failureOf(error));
    }
    return tool ? this.callTool(tool, args, context) : this.unknown(name, context.caller);
  }

  /** Also for a tool that is not served by name: one of the workshop's, or a candidate on trial. */
  async callTool(
    tool: GatewayTool,
    args: JsonObject,
    context: CallContext,
    view?: ResultView,
  ): Promise<ToolResult> {
    const { assessor, executor } = this.deps;
    let call: Call | undefined;
    this.underWay++;
    try {
      if (!mayUse(context.caller, tool)) return await this.unknown(tool.name, context.caller);
      const config = this.deps.config();
      const verdict = assessor.weigh(tool, context.caller, config);
      call = startCall({ tool, args, context, config, verdict, view, worktree: this.deps.worktree });
      // Forge's own read of a record belongs to a call that was admitted.
      if (context.script?.part === 'preview') this.checkKey(tool.name, context.caller);
      else await this.admit(tool, context.caller);
      return await this.proceed(tool, call);
    } catch (error) {
      return call ? await executor.finish(call, failureOf(error)) : unrouted(failureOf(error));
    } finally {
      if (--this.underWay === 0) this.idle.emit();
    }
  }

  /** Takes an admitted call through the rest, and throws to refuse it. A script's call comes again for each approval that it needs. */
  async proceed(tool: GatewayTool, call: Call): Promise<ToolResult> {
    const { approval, executor } = this.deps;
    const { plan, verdict } = await preflight(tool, call, this.deps);
    call.verdict = verdict;
    const mustAsk = verdict.approvalRequired && !(await approval.useGrant(tool, call, plan));
    if (call.context.test?.stopsAt(plan, mustAsk))
      return executor.finish(
        call,
        failure('cancelled', 'This was a test, which sends no write and asks nobody.'),
      );
    if (!mustAsk) return executor.execute(call, plan);
    const { script } = call.context;
    if (!script) return approval.ask(tool, call, plan);
    return script.allows(tool, verdict.assessment.level, call.args, plan)
      ? executor.execute(call, plan)
      : unrouted(failure('cancelled', `${tool.name} needs approval.`));
  }

  /** Whether to take a request at all. An approved call was admitted when it came, and is not counted twice. */
  async admit({ name, forwards }: Pick<GatewayTool, 'name' | 'forwards'>, caller: Caller): Promise<void> {
    const { stopping, rateLimiter, config } = this.deps;
    if (stopping.aborted)
      throw new Refusal(
        'cancelled',
        `Forge is shutting down, so ${name} was not called. Try again in a moment.`,
      );
    // The key was checked before the request's body came, which a client can hold back.
    this.checkKey(name, caller);

    const { callsPerMinute } = config().limits;
    // The call that is forwarded counts by itself, so a forwarding tool has a looser count of its own.
    const seconds = await (forwards
      ? rateLimiter.take(`${caller.keyId} forwards`, 2 * callsPerMinute)
      : rateLimiter.take(caller.keyId, callsPerMinute));
    if (seconds > 0) {
      throw new Refusal(
        'rate_limited',
        `You may make ${callsPerMinute} calls a minute. Wait ${seconds} s, then call ${name} again.`,
      );
    }
  }

  private checkKey(name: string, caller: Caller): void {
    if (!this.deps.isStillValid(caller))
      throw new Refusal('denied', `Your key was revoked, so ${name} was not called.`);
  }

  /** It counts against the rate limit, since finding the name that was meant goes through the whole catalog. */
  async unknown(name: string, caller: Caller, known?: string[]): Promise<ToolResult> {
    try {
      await this.admit({ name: 'the tool' }, caller);
      const { tools } = this.deps;
      return unknownTool(name, known ?? tools.namesFor(caller), tools.whyNotServed?.(name, caller));
    } catch (error) {
      return unrouted(failureOf(error));
    }
  }

  /** Resolves when no call is under way. */
  async drain(): Promise<void> {
    if (this.underWay > 0) await new Promise((resolve) => this.idle.on(resolve));
  }
}
