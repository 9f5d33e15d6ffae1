import type { CallMeta, Execution, NewCallRow, ResultView } from '../domain/call.ts';
import type { Config } from '../domain/config.ts';
import type { JsonObject } from '../domain/json.ts';
import type { JsonPath } from '../domain/parse-input.ts';
import type { UnderProfile } from '../domain/profile.ts';
import type { Assessment } from '../domain/risk.ts';
import type { ScriptState } from '../domain/script.ts';
import type { Secrets } from '../domain/secrets.ts';
import { shorten } from '../domain/text.ts';
import { compactJson } from '../json/text.ts';
import { masked } from './checks/checks.ts';
import { MAX_LOGGED_LENGTH } from './limits.ts';
import type { RiskVerdict } from './risk.ts';
import type { CallContext, GatewayTool, Plan, Write } from './tool.ts';

/** One call on its way through the pipeline. */
export interface Call {
  readonly tool: Pick<GatewayTool, 'name' | 'inputSchema' | 'effect' | 'exempt' | 'verifiers'>;
  readonly context: CallContext;
  /** The config in force when the call came. */
  readonly config: Config;
  /** The git worktree that it was made in. */
  readonly worktree?: string;
  readonly calledAt: string;
  readonly startedAt: number;
  readonly view?: ResultView;
  args: JsonObject;
  verdict: RiskVerdict;
  approvalId?: string;
  /** The arguments that only stand in for references, and so cannot be validated yet. */
  readonly unresolved?: readonly JsonPath[];
  /** On a script's own call: what ties its rows in the log together, and how far it has come. */
  runId?: string;
  readonly script?: ScriptState;
  /** Set on an approved call that writes. Each of its writes goes through it. */
  recorder?: WriteRecorder;
}

export interface WriteRecorder {
  /** Before the first write. It throws a `Refusal` if the record of a later one has changed already. */
  begin(writes: readonly Write[]): Promise<void>;
  /** It throws a `Refusal` in the place of calling `send`, and never after. */
  around<Result>(
    index: number,
    write: Write,
    plan: Plan,
    send: (plan: Plan) => Promise<Result>,
  ): Promise<Result>;
  /** After the last write. It never rejects. */
  end(): Promise<void>;
}

export function startCall(call: Omit<Call, 'calledAt' | 'startedAt'>): Call {
  return Object.assign(call, { calledAt: new Date().toISOString(), startedAt: performance.now() });
}

/** What says which profile a call belongs to. */
export function underOf({ context, config }: Call): UnderProfile {
  return context.under ?? config;
}

export function elapsedMs({ startedAt }: Call): number {
  return Math.round(performance.now() - startedAt);
}

/** What every result says of its call. */
export function metaOf(call: Call): Omit<CallMeta, 'outcome' | 'pendingId'> {
  const { assessment, approvalRequired } = call.verdict;
  return { riskLevel: assessment.level, approvalRequired, executionTime: elapsedMs(call) };
}

const SHORTENED_STRING_LENGTH = 1000;

/** The row of a write that is about to be sent. */
export async function intentRow(call: Call, secrets: Secrets): Promise<NewCallRow> {
  const { tool, config, args } = call;
  const { script } = call.context;
  const { assessment } = call.verdict;
  return {
    tool_name: tool.name,
    called_at: call.calledAt,
    input_json: config.log.bodies
      ? inputJson(await masked(tool.inputSchema, args, config.redact), secrets)
      : null,
    output_json: null,
    status_code: null,
    latency_ms: 0,
    error: null,
    outcome: 'running',
    caller: call.context.caller.name,
    risk_level: assessment.level,
    assessment_json: assessmentJson(assessment),
    approval_id: call.approvalId ?? null,
    run_id: script?.runId ?? call.runId ?? null,
    run_part: script?.part ?? (call.runId === undefined ? null : 'script'),
    profile: underOf(call).profile ?? null,
    worktree: call.worktree ?? null,
  };
}

/** Takes an execution whose secrets are already masked. */
export function finishedRow<Row extends NewCallRow>(intent: Row, call: Call, execution: Execution): Row {
  return {
    ...intent,
    // Earlier values are kept for less time than the log is.
    output_json: call.config.log.bodies && intent.run_part !== 'preview' ? outputJson(execution) : null,
    status_code: execution.statusCode ?? null,
    latency_ms: elapsedMs(call),
    error: execution.error ?? null,
    outcome: execution.isUnknown ? 'unknown' : execution.outcome,
  };
}

const assessmentTexts = new WeakMap<Assessment, string>();

function assessmentJson(assessment: Assessment): string {
  let text = assessmentTexts.get(assessment);
  if (text === undefined) assessmentTexts.set(assessment, (text = JSON.stringify(assessment)));
  return text;
}

function inputJson(args: JsonObject, secrets: Secrets): string {
  const whole = secrets.scrub(JSON.stringify(args));
  if (whole.length <= MAX_LOGGED_LENGTH) return whole;
  // Scrubbed before it is cut, so that no half of a secret is left.
  const cut = JSON.stringify(args, (_key, value: unknown) =>
    typeof value === 'string' ? shorten(secrets.scrub(value), SHORTENED_STRING_LENGTH) : value,
  );
  return cut.length <= MAX_LOGGED_LENGTH
    ? secrets.scrub(cut)
    : JSON.stringify(shorten(whole, MAX_LOGGED_LENGTH));
}

/** A JSON reply as it is; any other text as a JSON string; of bytes, only their type. */
function outputJson({ content: [first], json, isCut }: Execution): string | null {
  if (!first) return null;
  if (first.type !== 'text') {
    return JSON.stringify({
      type: first.type,
      mimeType: first.type === 'resource' ? first.resource.mimeType : first.mimeType,
    });
  }
  const { text } = first;
  const mayStay = text.length <= MAX_LOGGED_LENGTH && (text[0] === '{' || text[0] === '[');
  return mayStay && ((!isCut && text === json?.()) || compactJson(text))
    ? text
    : JSON.stringify(shorten(text, MAX_LOGGED_LENGTH));
}
