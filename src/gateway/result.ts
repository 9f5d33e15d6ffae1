import {
  CALL_META,
  textContent,
  UNKNOWN_RESULT,
  type CallMeta,
  type Content,
  type Execution,
  type Outcome,
  type ToolResult,
} from '../domain/call.ts';
import { describe, errorDiagnosticOf, ForgeError, messageOf } from '../domain/errors.ts';
import { AdvisedError } from '../domain/stage.ts';
import { didYouMean, oneLine } from '../domain/text.ts';

const LOGGED_CAUSE_LENGTH = 500;

/** Thrown by a step to end a call. The message tells the model what happened and what to do next. */
export class Refusal extends Error {
  constructor(
    readonly outcome: Exclude<Outcome, 'ok'>,
    message: string,
    /** What is wrong with each argument. */
    readonly faults?: string[],
  ) {
    super(message);
  }
}

export function cancelledByCaller(name: string): Refusal {
  return new Refusal('cancelled', `${name} was cancelled by its caller, and not run.`);
}

export function failure(outcome: Exclude<Outcome, 'ok'>, text: string, cause = text): Execution {
  return { outcome, content: [textContent(text)], error: oneLine(cause, LOGGED_CAUSE_LENGTH) };
}

export function unknownResult(): Execution {
  const text = `${UNKNOWN_RESULT} Check whether it happened before you try again.`;
  return { ...failure('upstream_error', text, UNKNOWN_RESULT), isUnknown: true };
}

export function success(text: string): Execution {
  return { outcome: 'ok', content: [textContent(text)] };
}

export function withNote(execution: Execution, note: string): Execution {
  const { content, notes = [] } = execution;
  return { ...execution, content: [...content, textContent(note)], notes: [...notes, note] };
}

/** Whatever a step throws, the call is refused. */
export function failureOf(error: unknown): Execution {
  if (error instanceof Refusal) return failure(error.outcome, error.message);
  if (!(error instanceof ForgeError)) {
    return failure('upstream_error', `Forge failed to handle the call: ${messageOf(error)}. Tell the user.`);
  }
  const isCallersMistake = ['invalid', 'too_large', 'not_found', 'conflict'].includes(error.diagnostic.code);
  const failed = failure(isCallersMistake ? 'invalid' : 'upstream_error', messageForAgent(error));
  return error instanceof AdvisedError ? { ...failed, advice: error.diagnostic.fix } : failed;
}

const FORGE_COMMAND = /\bforge-mcp [a-z]/;

/**
 * An error's cause and its fix, without any of Forge's commands: an agent with a terminal would run it.
 * It looks for the command itself, since a flag that an error forgot to set would let the command through.
 * Forge names commands only in a fix. A cause may quote one, as from a server's stderr, and loses only that sentence.
 */
export function messageForAgent(error: unknown): string {
  const { fix, ...cause } = errorDiagnosticOf(error);
  const whole = describe({ ...cause, fix });
  if (!FORGE_COMMAND.test(whole)) return whole;
  const parts = [...describe(cause).split(/(?<=[.!?])\s+/), fix];
  return [...parts.filter((part) => part && !FORGE_COMMAND.test(part)), 'Tell the user.'].join(' ');
}

const SHOWN_NAME_LENGTH = 80;

export function resultOf(
  { outcome, content, pendingId, advice }: Execution,
  meta: Omit<CallMeta, 'outcome' | 'pendingId' | 'advice'>,
): ToolResult {
  const result: ToolResult = { content: [...content], _meta: { [CALL_META]: { outcome, ...meta } } };
  if (pendingId !== undefined) result._meta[CALL_META].pendingId = pendingId;
  if (advice !== undefined) result._meta[CALL_META].advice = advice;
  if (outcome !== 'ok') result.isError = true;
  return result;
}

export function isToolResult(value: Execution | ToolResult): value is ToolResult {
  return '_meta' in value;
}

export function mapTexts(content: readonly Content[], change: (text: string) => string): Content[] {
  return content.map((part) => {
    if (part.type === 'text') return { type: 'text', text: change(part.text) };
    if (part.type !== 'resource' || !('text' in part.resource)) return part;
    return { ...part, resource: { ...part.resource, text: change(part.resource.text) } };
  });
}

/** A call that reached no tool has no row in the log, and is rated as anything unknown is. */
export function unrouted(execution: Execution): ToolResult {
  return resultOf(execution, { riskLevel: 'CRITICAL', approvalRequired: false, executionTime: 0 });
}

export function unknownTool(name: string, known: readonly string[], reason?: string): ToolResult {
  const next = reason
    ? ` ${reason} Only a person can change that, so tell the user if you need it.`
    : didYouMean(name, known) || ' Use one of the listed tools.';
  return unrouted(
    failure('unknown_tool', `No tool named "${oneLine(name, SHOWN_NAME_LENGTH)}" is served.${next}`),
  );
}

/** Only a write that was not sent, or that the API refused, surely changed nothing. A server may fail after its work. */
export function isInDoubt({ outcome, isUnsent, statusCode = 0 }: Execution): boolean {
  return outcome !== 'ok' && !isUnsent && (statusCode < 400 || statusCode >= 500);
}
