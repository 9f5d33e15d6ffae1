// Sends a write once, and makes the end of the job that it begins the call's result.
import { setTimeout as sleep } from 'node:timers/promises';
import { textContent, type Execution } from '../../../domain/call.ts';
import { abortSignalOf } from '../../../domain/cancellation.ts';
import { messageOf } from '../../../domain/errors.ts';
import { retryAfterMs } from '../../../domain/retry-after.ts';
import { DEFAULT_WAIT_SECONDS, type Wait } from '../../../domain/routing.ts';
import { count, oneLine, revealHidden } from '../../../domain/text.ts';
import type { CallContext } from '../../../gateway/tool.ts';
import type { Send } from '../../../upstream/client.ts';
import { MAX_FAILED_POLLS, MAX_POLL_DELAY_MS, MIN_POLL_DELAY_MS } from '../../../upstream/limits.ts';
import type { Answer } from '../../../upstream/reply/result.ts';
import { REPORTS_ERRORS } from '../../../upstream/reply/select.ts';
import type { PreparedRequest } from '../../../upstream/request/prepared.ts';
import { addressIn, replyValuesOf, statusRequestOf, type Write } from './status.ts';

const ACCEPTED = 202;
const ALWAYS = '`true`';
/** A job may not be listed at once, and a server may be busy. */
const PASSING_FAILURES = new Set([404, 408, 425, 429]);
const SHOWN_PATH_LENGTH = 500;

/** What the approver reads below the request. */
export function describeWait({ endpoint, seconds = DEFAULT_WAIT_SECONDS }: Wait): string {
  const where = endpoint === undefined ? 'the address in the reply' : revealHidden(oneLine(endpoint));
  return `Forge then polls ${where} with GET, on the same origin, until the job ends or for up to ${count(seconds, 'second')}.`;
}

export class Job {
  private readonly startedAt = performance.now();

  constructor(
    private readonly write: Write,
    private readonly send: Send,
    private readonly context: CallContext,
    private readonly isReplay = false,
  ) {}

  async run(): Promise<Execution> {
    const { request, wait } = this.write;
    const job = wait.endpoint === undefined ? wait : { values: replyValuesOf(wait) };
    const accepted = await this.send(request, { questions: { job } });
    const { execution, facts } = accepted;
    if (execution.statusCode !== ACCEPTED) {
      // A `select` that was written for the job's end may fail on this reply, though the API took the write.
      const isTaken = execution.outcome === 'ok' || (facts?.job && execution.error !== REPORTS_ERRORS);
      if (!isTaken) return execution;
      // An API may finish a short job at once.
      if (facts?.job?.hasFailed) return failed(execution);
      if (wait.endpoint === undefined && (facts?.job?.isDone || addressIn(accepted) === undefined))
        return execution;
    }
    let status: PreparedRequest;
    try {
      status = statusRequestOf(this.write, accepted);
    } catch (error) {
      return unfinished(execution, accepted.mask(messageOf(error)));
    }
    return this.poll(status, accepted);
  }

  private async poll(request: PreparedRequest, accepted: Answer): Promise<Execution> {
    const { wait, api } = this.write;
    const { signal, timeoutSeconds } = this.context;
    const { seconds = DEFAULT_WAIT_SECONDS } = wait;
    const endsAt = Math.min(performance.now() + seconds * 1000, this.startedAt + timeoutSeconds * 1000);
    const left = (): number => Math.max(0, Math.round(endsAt - performance.now()));
    const where = `Its status is at GET ${oneLine(accepted.mask(request.path), SHOWN_PATH_LENGTH)}`;
    let last = accepted;
    const stop = (cause: string): Execution => unfinished(last.execution, cause, where);

    for (let [polls, failures] = [0, 0]; ; polls++) {
      const asked = retryAfterMs(last.header('retry-after'));
      const backoff = Math.min(MIN_POLL_DELAY_MS * 2 ** polls, MAX_POLL_DELAY_MS, left() / 2);
      const delay = Math.max(asked || backoff, MIN_POLL_DELAY_MS);
      if (delay >= left())
        return stop(
          asked ? 'The API asks for a longer pause than Forge has time for.' : 'The time to wait ran out.',
        );
      if (!this.isReplay) await this.pause(delay);
      const timeoutMs = Math.min(api.timeoutMs, Math.max(left(), MIN_POLL_DELAY_MS));
      const answer = await this.send(request, { questions: { job: wait }, signal, timeoutMs });
      if (signal.aborted) return { ...stop('The call was cancelled.'), outcome: 'cancelled' };

      last = answer;
      const { execution, facts: { job } = {} } = answer;
      const { statusCode = 0 } = execution;
      if (job?.hasFailed) return failed(execution);
      // A job may end in a file, over which no expression can be read.
      const isDone = job?.isDone ?? (wait.done.trim() === ALWAYS && execution.outcome === 'ok');
      if (isDone && statusCode !== ACCEPTED) return finished(execution);
      failures = job || statusCode === ACCEPTED || statusCode === 429 ? 0 : failures + 1;
      const isRefused = statusCode >= 300 && statusCode < 500 && !PASSING_FAILURES.has(statusCode);
      if (isRefused || failures >= MAX_FAILED_POLLS)
        return stop(`Forge could not read its status. ${answer.facts?.error ?? ''}`.trimEnd());
    }
  }

  /** Reports progress as it goes, and ends early if the call is cancelled. */
  private async pause(milliseconds: number): Promise<void> {
    const { progress } = this.context;
    const signal = abortSignalOf(this.context.signal);
    const until = performance.now() + milliseconds;
    while (performance.now() < until && !signal.aborted) {
      const seconds = Math.round((performance.now() - this.startedAt) / 1000);
      progress({ message: `Waiting for the API's job to end (${seconds} s)` });
      const slice = Math.min(Math.ceil(until - performance.now()) + 1, MAX_POLL_DELAY_MS);
      await sleep(slice, undefined, { signal }).catch(() => {});
    }
  }
}

function finished(execution: Execution): Execution {
  return execution.outcome === 'ok'
    ? execution
    : withLead(execution, 'The job finished, so do not send the write again.');
}

function failed(execution: Execution): Execution {
  const error = 'The API accepted the write, but its job failed.';
  return { ...withLead(execution, `${error} A part of it may have been done.`), error };
}

function unfinished(last: Execution, cause: string, where = ''): Execution {
  const lead = `The API accepted the write, and its job may still finish or fail. ${cause} Do not send it again: check on the job before you report it as done. ${where}`;
  return {
    ...withLead(last, lead.trimEnd()),
    error: `The end of the job is not known. ${cause}`,
    isUnknown: true,
  };
}

/** An error that says `lead`, and then shows the API's last reply. */
function withLead({ content, statusCode, error }: Execution, lead: string): Execution {
  return { outcome: 'upstream_error', content: [textContent(lead), ...content], statusCode, error };
}
