// What the agent is told of a plan that did not reach its end.
import type { StoredApproval } from '../../domain/approval.ts';
import { textContent, textOf, type CallRow, type Execution } from '../../domain/call.ts';
import type { JsonObject } from '../../domain/json.ts';
import { count, oneLine, shorten } from '../../domain/text.ts';
import { failure, isInDoubt, success, unknownResult } from '../result.ts';

const SHOWN_ARGUMENTS_LENGTH = 400;
const SHOWN_FAILURE_LENGTH = 4000;
const NOT_CONFIRMED = 'Not confirmed';

interface Stop {
  /** The tool of each write. */
  readonly names: readonly string[];
  /** How many writes succeeded. The plan stopped at the next. */
  readonly done: number;
  readonly params?: JsonObject;
  readonly execution: Execution;
  /** False where Forge refused that write itself. */
  readonly wasSent: boolean;
  readonly notes?: readonly string[];
}

/** The outcome is that of the write at which the plan stopped. */
export function stoppedPlan({ names, done, params, execution, wasSent, notes = [] }: Stop): Execution {
  const { outcome, isUnknown, statusCode } = execution;
  const label = wasSent ? labelOf(execution) : 'Refused before it was sent';
  const args = params ? ` with ${oneLine(JSON.stringify(params), SHOWN_ARGUMENTS_LENGTH)}` : '';
  const lead = `The plan stopped at write ${done + 1} of ${names.length}.`;
  const lines = [
    lead,
    `Done: ${rangeOf(names, 0, done)}.`,
    `${label}: ${rangeOf(names, done, done + 1)}${args}.`,
    shorten(textOf(execution.content), SHOWN_FAILURE_LENGTH),
    `Not sent: ${rangeOf(names, done + 1, names.length)}.`,
    ...notes,
    ...(label === NOT_CONFIRMED
      ? [`Check whether write ${done + 1} happened before you plan it again.`]
      : []),
    ...(done > 0 ? ['What was done stays done, so leave it out of any new plan.'] : []),
  ];
  return {
    outcome,
    isUnknown,
    statusCode,
    content: [textContent(lines.join('\n'))],
    error: `${lead} ${execution.error ?? ''}`.trim(),
  };
}

function labelOf(execution: Execution): string {
  const { outcome, isUnknown } = execution;
  if (isUnknown) return 'Unknown';
  if (outcome === 'blocked') return 'Done, but its result is withheld';
  const isUnsettled = outcome === 'upstream_error' || outcome === 'cancelled';
  return isUnsettled && isInDoubt(execution) ? NOT_CONFIRMED : 'Failed';
}

function rangeOf(names: readonly string[], from: number, to: number): string {
  if (to <= from) return 'none';
  if (to === from + 1) return `write ${to} (${names[from]})`;
  const amounts = new Map<string, number>();
  for (const name of names.slice(from, to)) amounts.set(name, (amounts.get(name) ?? 0) + 1);
  return `writes ${from + 1} to ${to} (${[...amounts].map(([name, amount]) => `${amount} × ${name}`).join(', ')})`;
}

/** What the log knows of a script whose process died. A write has its row before it is sent, so one without was not. */
export function interruptedPlan({ steps = [], script }: StoredApproval, rows: readonly CallRow[]): Execution {
  const writes = rows.filter(({ run_part: part }) => part === 'write');
  if (writes.length === 0)
    return failure(
      'cancelled',
      'Forge stopped before the script sent any write. Call it again if it is still wanted.',
    );
  const done = writes.filter(({ outcome }) => outcome === 'ok').length;
  const last = writes.find(({ outcome }) => outcome !== 'ok');
  const isUnknown = last?.outcome === 'running' || last?.outcome === 'unknown';
  if (script?.asks !== 'writes') {
    // Only its reads were approved, and its plan was never stored.
    const doubt = isUnknown
      ? ` One more, of ${last.tool_name}, was under way, and its result is unknown.`
      : '';
    const text = `Forge stopped during the script's plan, after ${count(done, 'write')} had succeeded.${doubt} No other was sent. Check what was done before you try again.`;
    return { ...failure('upstream_error', text), isUnknown };
  }
  if (done === steps.length)
    return success(
      'Every write of the plan succeeded, but Forge stopped before it could keep the result. Do not send them again.',
    );
  const names = steps.map(({ toolName }) => toolName);
  if (!last)
    return stoppedPlan({
      names,
      done,
      execution: failure('cancelled', 'Forge stopped before its turn came.'),
      wasSent: false,
    });
  const { outcome } = last;
  const execution =
    outcome === 'running' || outcome === 'unknown' || outcome === 'ok'
      ? unknownResult()
      : failure(
          outcome,
          `Forge stopped before it could keep the reply. ${last.error ?? ''} Check whether it happened.`,
        );
  return stoppedPlan({ names, done, execution, wasSent: true });
}
