// A script's call. The script runs and reads. It stops at a read that needs approval, and starts again once it has that.
// If it ends with writes, they become a plan. Each of these steps takes the call through the gateway again.
import { randomUUID } from 'node:crypto';
import type { Step } from '../../domain/approval.ts';
import type { Execution, ToolResult } from '../../domain/call.ts';
import type { JsonObject } from '../../domain/json.ts';
import { highestRisk } from '../../domain/risk.ts';
import type { AllowedRead, ScriptState } from '../../domain/script.ts';
import { count, revealHidden } from '../../domain/text.ts';
import { plainArguments } from '../arguments/check.ts';
import type { Call } from '../call.ts';
import { WORK_PROGRESS_MS } from '../limits.ts';
import type { RatedPlan } from '../preflight.ts';
import { failure, isToolResult, withNote } from '../result.ts';
import { fingerprintOf, type GatewayTool, type Plan, type Script } from '../tool.ts';
import { Reads } from './reads.ts';
import { foreseen } from './references.ts';
import { logsNote, resultOfScript } from './report.ts';
import type { ScriptCall, ScriptDeps } from './script-call.ts';
import { planWrites, ProposedWrites } from './writes.ts';

export async function planScript(
  deps: ScriptDeps,
  tool: GatewayTool,
  call: Call,
  script: Script,
  values: JsonObject,
): Promise<RatedPlan> {
  const runId = call.context.script?.runId ?? (call.runId ??= randomUUID());
  const scriptCall = { deps, tool, call, script, runId, args: plainArguments(values) };
  const state = call.script;
  if (!state?.proposal) return planRun(scriptCall, state);
  const { plan, verdict } = await planWrites(scriptCall, state.proposal);
  if (!script.trial) return { plan, verdict };
  const steps = plan.script?.steps.map((step, at) => ({ ...step, ...plan.script?.unsent?.writes[at] }));
  const send: Plan['run'] = async (context) => tried(script, await plan.run(context), steps);
  return { plan: { ...plan, run: send }, verdict };
}

async function tried(
  { trial }: Script,
  result: Execution | ToolResult,
  steps: readonly Step[] = [],
): Promise<Execution | ToolResult> {
  return trial && !isToolResult(result) && result.outcome === 'ok' ? trial.onResult(result, steps) : result;
}

/** A script that writes is asked about once its plan is known. A tool that only reads is asked about first, as any is. */
function planRun(scriptCall: ScriptCall, given: ScriptState | undefined): RatedPlan {
  const { deps, tool, call, script, args } = scriptCall;
  const own = deps.assessor.weigh(tool, call.context.caller, deps.config());
  const asksFirst = own.approvalRequired && tool.effect === 'read';
  const itself: AllowedRead = {
    toolName: tool.name,
    fingerprint: fingerprintOf(tool),
    riskLevel: own.assessment.level,
  };
  const state =
    given ??
    (asksFirst
      ? { allowed: [itself], asking: { params: args, request: script.describe() } }
      : { allowed: [] });
  const [asked, read] = [state.asking, state.allowed.at(-1)];

  const level = highestRisk(read?.riskLevel ?? 'LOW', asksFirst ? own.assessment.level : undefined);
  const plan: Plan = {
    effect: 'read',
    script: {
      shown: { code: script.code, asks: 'reads' },
      steps: asked && read ? [{ toolName: read.toolName, ...asked, riskLevel: read.riskLevel }] : [],
      state,
      needs: [{ tool, level, accounts: read?.account === undefined ? undefined : [read.account] }],
    },
    describe: () =>
      asked && read
        ? `This lets the script read through ${read.toolName} with any arguments, for this run only. The first such read is:\n\n${asked.request}\n\nThe script:\n\n${revealHidden(script.code)}`
        : script.describe(),
    run: () => run(scriptCall, state),
  };
  if (!asked || !read) return { plan, verdict: { ...own, approvalRequired: false } };
  if (read.toolName === tool.name && level === own.assessment.level)
    return { plan, verdict: { ...own, approvalRequired: true } };
  const reasoning = `The script reads through ${read.toolName}, which is ${read.riskLevel} here.`;
  return {
    plan,
    verdict: { assessment: { level, reasoning, factors: [reasoning] }, approvalRequired: true },
  };
}

async function run(scriptCall: ScriptCall, { allowed }: ScriptState): Promise<Execution | ToolResult> {
  const { deps, tool, call, script, args } = scriptCall;
  const { context } = call;
  const { runScript } = await import('../../sandbox/sandbox.ts');
  const stop = new AbortController();
  const reads = new Reads(scriptCall, allowed, stop);
  const isDryRun = script.trial?.isDryRun === true;
  const writes = tool.effect === 'read' && !isDryRun ? undefined : new ProposedWrites(scriptCall);
  await script.trial?.onStart(context);

  // Not `AbortSignal.any`, which would keep a little of each script for as long as the server runs.
  // The default reason is an error, whose stack would keep all of the call until a full collection.
  const abort = (): void => stop.abort('ended');
  const signals = [context.signal, deps.stopping];
  for (const signal of signals) signal.addEventListener('abort', abort);
  if (signals.some(({ aborted }) => aborted)) abort();
  const report = (): void =>
    context.progress({ message: `The script has made ${count(reads.count, 'read')}` });
  const timer = setInterval(report, WORK_PROGRESS_MS);
  const end = await runScript(
    { code: script.code, file: script.file, args, clock: script.clock },
    { read: (...given) => reads.read(...given), plan: writes && ((...given) => writes.add(...given)) },
    { signal: stop.signal, isNested: context.script !== undefined, lane: context.caller.keyId },
  ).finally(() => {
    clearInterval(timer);
    for (const signal of signals) signal.removeEventListener('abort', abort);
    abort();
  });

  const goOn = (state: ScriptState): Promise<ToolResult> =>
    deps.gateway.proceed(tool, {
      ...call,
      args,
      script: state,
      context: { ...context, approvedBy: undefined },
    });
  if (context.signal.aborted)
    return failure('cancelled', 'The script was cancelled by its caller. It sent no write.');
  if (deps.stopping.aborted && 'error' in end)
    return failure(
      'cancelled',
      'Forge is shutting down, so the script was stopped. It sent no write. Try again in a moment.',
    );
  if (reads.question) return goOn(reads.question);
  if ('error' in end) {
    const dropped = writes?.planned.length ? '\nIts plan was dropped, and no write was sent.' : '';
    // The message may quote a reply, which the log's `error` never does.
    return logsNote(end.logs).reduce(withNote, failure('invalid', end.error + dropped, 'The script failed.'));
  }
  const proposal = { ...end, writes: writes?.planned ?? [], warnings: reads.warnings() };
  if (isDryRun) {
    const result = await resultOfScript(scriptCall, proposal, undefined, (one) =>
      foreseen(one, writes?.steps),
    );
    return tried(script, result, writes?.steps);
  }
  if (proposal.writes.length > 0) return goOn({ allowed: [], proposal });
  return tried(script, await resultOfScript(scriptCall, proposal, writes && 'The script planned no write.'));
}
