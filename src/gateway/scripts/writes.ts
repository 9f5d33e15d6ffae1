// A script's plan: its writes are checked as they are proposed, again before the first is sent, and each just before its turn.
import type { Step } from '../../domain/approval.ts';
import type { Execution } from '../../domain/call.ts';
import { canonicalJson, type JsonObject } from '../../domain/json.ts';
import { placeOf, valueAt } from '../../domain/parse-input.ts';
import { highestRisk, isAtLeast } from '../../domain/risk.ts';
import {
  referenceText,
  type PlannedWrite,
  type Proposal,
  type Reference,
  type ScriptFault,
} from '../../domain/script.ts';
import { count } from '../../domain/text.ts';
import { mapExact } from '../../json/exact.ts';
import { readJson } from '../../upstream/json.ts';
import { sizeText } from '../../upstream/limits.ts';
import { digestOf, refuseSecretInFile } from '../approval-request.ts';
import { elapsedMs, startCall, underOf, type Call } from '../call.ts';
import { masked } from '../checks/checks.ts';
import { MAX_PLAN_BYTES, WORK_PROGRESS_MS } from '../limits.ts';
import { checkIntegrity, preflight, type RatedPlan } from '../preflight.ts';
import { failure, failureOf, Refusal } from '../result.ts';
import type { RiskVerdict } from '../risk.ts';
import {
  accountsOf,
  fingerprintOf,
  type GatewayTool,
  type InScript,
  type Plan,
  type ScriptPlan,
  type UnsentWrite,
} from '../tool.ts';
import { filledArguments, foreseen } from './references.ts';
import { notesOfWrites, resultOfScript } from './report.ts';
import { faultOfError, toolNamed, type ScriptCall } from './script-call.ts';
import { stoppedPlan } from './stopped-plan.ts';

/** A write that passed the preflight, with a stand-in for each reference. */
interface Prepared extends RatedPlan {
  readonly write: PlannedWrite;
  readonly tool: GatewayTool;
  readonly call: Call;
  readonly step: Step;
  readonly spell: (text: string) => string;
}

/** What `plan.<name>(args)` adds to. */
export class ProposedWrites {
  readonly planned: PlannedWrite[] = [];
  readonly steps: (Step & UnsentWrite)[] = [];
  private bytes = 0;

  constructor(private readonly scriptCall: ScriptCall) {}

  async add(name: string, args: JsonObject, references: Reference[]): Promise<ScriptFault | undefined> {
    const { deps } = this.scriptCall;
    try {
      const fingerprint = fingerprintOf(await toolNamed(this.scriptCall, name));
      const { write, tool, call, plan, step, spell } = await prepare(this.scriptCall, {
        name,
        fingerprint,
        arguments: args,
        references,
      });
      refuseSecretInFile(tool, call, plan, deps.secrets);
      if ((this.bytes += step.request.length) > MAX_PLAN_BYTES)
        throw new Refusal(
          'invalid',
          `The plan's requests hold more than ${sizeText(MAX_PLAN_BYTES)}. Split the job.`,
        );
      // A file goes as it was when the person was asked.
      const frozen = plan.frozenArguments && filledArguments(plan.frozenArguments, references, () => null);
      this.planned.push(frozen ? { ...write, arguments: frozen } : write);
      this.steps.push({ ...step, outgoing: plan.outgoing, spell });
      return undefined;
    } catch (error) {
      return faultOfError(deps, error);
    }
  }
}

function callOf(
  { deps, call, runId }: ScriptCall,
  tool: GatewayTool,
  args: JsonObject,
  more: Pick<Call, 'unresolved'> & Partial<Pick<InScript, 'onEnd'>>,
): Call {
  const { unresolved, onEnd = (): void => {} } = more;
  const config = deps.config();
  const script: InScript = { runId, part: 'write', allows: () => false, onEnd };
  const verdict = deps.assessor.weigh(tool, call.context.caller, config);
  // A write that waits for its job has only the time that the caller has left.
  const timeoutSeconds = Math.max(0, call.context.timeoutSeconds - elapsedMs(call) / 1000);
  return startCall({
    tool,
    args,
    context: { ...call.context, timeoutSeconds, script, under: underOf(call) },
    config,
    verdict,
    unresolved,
    approvalId: call.approvalId,
    worktree: call.worktree,
  });
}

async function prepare(scriptCall: ScriptCall, write: PlannedWrite): Promise<Prepared> {
  const { name, references } = write;
  const tool = await scriptCall.script.tools.find(name);
  if (!tool || fingerprintOf(tool) !== write.fingerprint)
    throw new Refusal('cancelled', `${name} has changed since the plan was made.`);
  if (tool.effect === 'read')
    throw new Refusal(
      'invalid',
      `${name} only reads, so it is no step of a plan. Use await tools.${name}(…).`,
    );

  // Letters and digits pass through any encoding, and no arguments can hold their own hash.
  const mark = references.length > 0 ? digestOf(canonicalJson(write)).slice(0, 16) : '';
  const standIn = (_reference: Reference, index: number): string => `ref${index}x${mark}`;
  const args = filledArguments(write.arguments, references, standIn);
  const call = callOf(scriptCall, tool, args, { unresolved: references.map(({ at }) => at) });
  const { plan, verdict } = await preflight(tool, call, scriptCall.deps);
  if (plan.script)
    throw new Refusal(
      'invalid',
      `${name} is a script with a plan of its own, so it is no step of this one. Call it by itself.`,
    );

  const described = plan.describe();
  for (const [index, reference] of references.entries()) {
    if (!described.includes(standIn(reference, index)))
      throw new Refusal(
        'invalid',
        `${placeOf(reference.at)} cannot be a reference, since the request would not show it. Give its value.`,
      );
  }
  const spell = (text: string): string =>
    references.reduce(
      (all, one, index) => all.replaceAll(standIn(one, index), () => referenceText(one)),
      text,
    );
  const request = spell(described);
  const params = filledArguments(call.args, references, referenceText);
  const step = {
    toolName: tool.name,
    params,
    request,
    riskLevel: verdict.assessment.level,
    references,
    account: plan.account,
  };
  return { write, tool, call, plan, verdict, step, spell };
}

export async function planWrites(scriptCall: ScriptCall, proposal: Proposal): Promise<RatedPlan> {
  const prepared: Prepared[] = [];
  for (const [index, write] of proposal.writes.entries()) {
    try {
      prepared.push(await prepare(scriptCall, write));
    } catch (error) {
      const { outcome, message } = faultOfError(scriptCall.deps, error);
      throw new Refusal(
        outcome === 'ok' ? 'invalid' : outcome,
        `No write of the plan was sent, because of write ${index + 1}: ${message}`,
      );
    }
  }
  const { verdict, needs } = weigh(scriptCall, prepared);
  const steps = prepared.map(({ step }) => step);
  const plan: Plan = {
    effect: 'write',
    script: {
      shown: { code: scriptCall.script.code, asks: 'writes' },
      steps,
      writes: prepared.map(({ tool, step }) => ({ tool, args: step.params, references: step.references })),
      state: { allowed: [], proposal },
      needs,
      unsent: {
        writes: prepared.map(({ plan: { outgoing }, spell }) => ({ outgoing, spell })),
        result: () => resultOfScript(scriptCall, proposal, undefined, (one) => foreseen(one, steps)),
      },
    },
    describe: () =>
      [
        `A plan of ${count(steps.length, 'write')}, in this order. The first that fails stops the rest.`,
        ...steps.map(({ toolName, request }, index) => `${index + 1}. ${toolName}\n${request}`),
      ].join('\n\n'),
    warnings: () => [
      ...new Set([...proposal.warnings, ...prepared.flatMap((one) => one.plan.warnings?.() ?? [])]),
    ],
    run: () => sendAll(scriptCall, proposal, prepared),
  };
  return { plan, verdict };
}

/** A plan is as risky as its riskiest write. The level of the tool that made it can only raise that. */
function weigh(
  { deps, tool, call }: ScriptCall,
  prepared: readonly Prepared[],
): { verdict: RiskVerdict; needs: ScriptPlan['needs'] } {
  const ofWrites = highestRisk('LOW', ...prepared.map(({ verdict }) => verdict.assessment.level));
  const own = deps.assessor.weigh(
    tool.exempt ? { name: tool.name, risk: 'LOW' } : tool,
    call.context.caller,
    deps.config(),
  );
  const raises = !isAtLeast(ofWrites, own.assessment.level);
  const ratings = [...(raises || !tool.exempt ? [{ tool, verdict: own }] : []), ...prepared];
  const level = highestRisk(ofWrites, own.assessment.level);
  const riskiest = prepared.find(({ verdict }) => verdict.assessment.level === level);
  const reasoning = riskiest
    ? `The plan is as risky as its riskiest write. ${riskiest.verdict.assessment.reasoning}`
    : own.assessment.reasoning;
  const factors = new Set(ratings.flatMap(({ verdict }) => verdict.assessment.factors));
  factors.delete(riskiest?.verdict.assessment.reasoning ?? '');

  const asking = ratings.filter(({ verdict }) => verdict.approvalRequired);
  const needs = asking.map((one) => ({
    tool: one.tool,
    level: one.verdict.assessment.level,
    step: 'step' in one ? prepared.indexOf(one) : undefined,
    accounts: 'step' in one ? accountsOf([one.plan]) : undefined,
  }));
  return {
    verdict: {
      assessment: { level, reasoning, factors: [reasoning, ...factors] },
      approvalRequired: asking.length > 0,
    },
    // A grant for a script tool covers its requests, and those cannot be granted by themselves.
    needs: tool.exempt ? needs : [{ tool, level, accounts: accountsOf(prepared.map(({ plan }) => plan)) }],
  };
}

async function sendAll(
  scriptCall: ScriptCall,
  proposal: Proposal,
  prepared: readonly Prepared[],
): Promise<Execution> {
  const { deps, call } = scriptCall;
  const refused =
    call.context.approvedBy === undefined ? await admitAll(scriptCall, prepared.length) : undefined;
  if (refused) return refused;

  const referenced = new Set(
    [...proposal.writes, proposal.returned].flatMap(({ references }) => references.map(({ step }) => step)),
  );
  const results = new Map<number, unknown>();
  const valueOf = ({ step, path }: Reference): unknown => valueAt(results.get(step), path);
  const notes: (readonly string[])[] = [];
  const names = prepared.map(({ tool }) => tool.name);
  let reportedAt = elapsedMs(call);
  for (const [index, one] of prepared.entries()) {
    const { execution, wasSent } = await send(scriptCall, index, one, valueOf);
    if (execution.outcome !== 'ok') {
      const params = await masked(one.tool.inputSchema, one.step.params, call.config.redact);
      return stoppedPlan({ names, done: index, params, execution, wasSent, notes: notesOfWrites(notes) });
    }
    notes.push(execution.notes ?? []);
    if (referenced.has(index)) results.set(index, resultIn(deps.secrets.scrub(execution.json?.() ?? 'null')));
    if (elapsedMs(call) - reportedAt >= WORK_PROGRESS_MS) {
      reportedAt = elapsedMs(call);
      call.context.progress({ message: `Sent ${index + 1} of ${count(prepared.length, 'write')}` });
    }
  }
  const done =
    prepared.length === 1
      ? "The plan's one write was sent, and succeeded."
      : `The plan's ${prepared.length} writes were all sent, and succeeded.`;
  const approved = call.context.approvedBy === undefined ? '' : ' A person had approved the plan.';
  const summary = [done + approved, ...notesOfWrites(notes)].join('\n');
  return resultOfScript(scriptCall, proposal, summary, valueOf);
}

/** A reply past the limits of parsing gives references nothing, and must not make a write that is done read as failed. */
function resultIn(json: string): unknown {
  try {
    return readJson(json);
  } catch {
    return undefined;
  }
}

/** A plan that nobody was asked about counts against the rate limit before it starts, so that it is never stopped halfway. */
async function admitAll({ deps, tool, call }: ScriptCall, writes: number): Promise<Execution | undefined> {
  const { callsPerMinute } = call.config.limits;
  if (writes > callsPerMinute)
    return failure(
      'rate_limited',
      `No write was sent: the plan has ${writes}, and you may make ${callsPerMinute} calls a minute. Split the job.`,
    );
  try {
    for (let left = writes; left > 0; left--)
      await deps.gateway.admit({ name: tool.name }, call.context.caller);
    return undefined;
  } catch (error) {
    const { outcome, message } = faultOfError(deps, error);
    return failure(
      outcome === 'ok' ? 'invalid' : outcome,
      `No write was sent. ${message} The script, its reads and its writes each count as a call, so split the job if together they are more than ${callsPerMinute}.`,
    );
  }
}

/** Sends one write, with its own intent on disk and its own row in the log, if it is still the one that was shown. */
async function send(
  scriptCall: ScriptCall,
  index: number,
  shown: Prepared,
  valueOf: (reference: Reference) => unknown,
): Promise<{ execution: Execution; wasSent: boolean }> {
  const { deps } = scriptCall;
  let execution = failure(
    'upstream_error',
    'The write gave no result. It may have happened, so check before you try again.',
  );
  const onEnd = (ended: Execution): void => void (execution = ended);
  const call = callOf(scriptCall, shown.tool, shown.step.params, { onEnd });
  const { recorder } = scriptCall.call;
  const execute = (plan: Plan): Promise<unknown> => deps.executor.execute(call, plan);
  try {
    const plan = await finalPlan(scriptCall, shown, call, valueOf);
    await (recorder
      ? recorder.around(index, { tool: shown.tool, args: call.args }, plan, execute)
      : execute(plan));
  } catch (error) {
    await deps.executor.finish(call, failureOf(error));
    return { execution, wasSent: false };
  }
  return { execution, wasSent: true };
}

/** A script tool's requests are its own, so only this notices that the tool was retired or changed meanwhile. */
async function checkScriptTool({ deps, tool, call }: ScriptCall): Promise<void> {
  if (tool.exempt || tool.unaccepted || !deps.tools) return;
  const served = await deps.tools.find(tool.name);
  if (!served || fingerprintOf(served) !== fingerprintOf(tool))
    throw new Refusal('cancelled', `${tool.name} has changed since the plan was made.`);
  await checkIntegrity(served, call.verdict.assessment.level);
}

async function finalPlan(
  scriptCall: ScriptCall,
  shown: Prepared,
  call: Call,
  valueOf: (reference: Reference) => unknown,
): Promise<Plan> {
  const { deps } = scriptCall;
  const { write } = shown;
  if (call.context.signal.aborted) throw new Refusal('cancelled', 'The caller cancelled the call.');
  if (!deps.isStillValid(call.context.caller)) throw new Refusal('denied', 'Your key was revoked.');
  await checkScriptTool(scriptCall);
  const now = await prepare(scriptCall, write);
  if (now.step.request !== shown.step.request)
    throw new Refusal('cancelled', 'Its request would no longer be the one that was planned.');

  call.args = filledArguments(write.arguments, write.references, (reference) => {
    const value = valueOf(reference);
    if (value !== undefined && value !== null) return mapExact(value, String);
    throw new Refusal(
      'invalid',
      `Its argument ${placeOf(reference.at)} is ${referenceText(reference)}, and that result has nothing there.`,
    );
  });
  const { plan, verdict } = write.references.length > 0 ? await preflight(now.tool, call, deps) : now;
  if (plan.frozenArguments) throw new Refusal('invalid', 'A reference names a file, which nobody has seen.');
  const [was, is] = [shown.verdict, verdict];
  if (
    !isAtLeast(was.assessment.level, is.assessment.level) ||
    (is.approvalRequired && !scriptCall.call.verdict.approvalRequired)
  )
    throw new Refusal('cancelled', 'Its risk has risen since the plan was made.');
  call.verdict = verdict;
  return plan;
}
