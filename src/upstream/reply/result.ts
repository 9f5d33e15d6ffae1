import { textContent, type Content, type Execution } from '../../domain/call.ts';
import type { ApiConfig } from '../../domain/config.ts';
import { messageOf } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { headerOf, type HttpResponse } from '../http/exchange.ts';
import type { SendResult } from '../http/sender.ts';
import type { PreparedRequest } from '../request/prepared.ts';
import { binaryContent, type BinaryOptions } from './binary.ts';
import type { Facts } from './facts.ts';
import { usefulHeaders, type HeaderOptions } from './headers.ts';
import { outcomeOf, statusLine } from './outcome.ts';
import { redactorOf } from './redactor.ts';
import { REPORTS_ERRORS } from './select.ts';
import { factsOf, type Shaped, type Shaping } from './shape.ts';
import type { Shaper } from './shaper.ts';

export interface ResultOptions extends Shaping, BinaryOptions, HeaderOptions {
  readonly shaper: Shaper;
}

/** A call's result, and what Forge needs to go on from it. All but `execution` is unmasked. */
export interface Answer {
  readonly execution: Execution;
  /** Only for a success that is empty or JSON, and only if there were questions. */
  readonly facts?: Facts;
  /** The last of any redirects. */
  readonly request: PreparedRequest;
  readonly header: (name: string) => string | undefined;
  /** Masks secrets and redacted fields. */
  readonly mask: (text: string) => string;
}

interface ShownBody extends Pick<Shaped, 'facts' | 'caution' | 'isCut'> {
  readonly content: Content[];
  readonly json?: () => string;
  readonly error?: string;
}

/** The reply comes first, and whatever Forge has to add comes in later parts. Never rejects. */
export async function answerOf(
  first: PreparedRequest,
  answer: SendResult,
  api: ApiConfig,
  options: ResultOptions,
): Promise<Answer> {
  const { shaper, redact } = options;
  const { status } = answer.reply;
  const mask = (text: string): string => redactorOf(redact).string(shaper.scrub(text));
  const outcome = outcomeOf(first, answer, api, mask);
  const body = await showBody(answer.reply, options).catch(async (error: unknown): Promise<ShownBody> => {
    const cause = `${statusLine(status)}, but the reply cannot be shown.`;
    const done = outcome.isDone ? ' The write was done, so do not repeat it.' : '';
    return {
      content: [textContent(`${cause} ${oneLine(shaper.scrub(messageOf(error)), 500)}${done}`)],
      error: cause,
      facts: await jobFactsIn(answer.reply, options),
    };
  });

  const { content, json = () => 'null', caution, isCut, facts } = body;
  for (const note of [usefulHeaders(answer, api, mask, options), outcome.note]) {
    if (note) content.push(textContent(shaper.scrub(note)));
  }
  const error = outcome.error ?? body.error;
  const notes = [caution, outcome.note && shaper.scrub(outcome.note)].filter((note) => note !== undefined);
  const execution: Execution = {
    outcome: error === undefined ? 'ok' : 'upstream_error',
    content,
    statusCode: status,
    json,
    notes,
    isCut: isCut ?? (answer.reply.cutBy === undefined ? undefined : true),
  };
  return {
    execution: error === undefined ? execution : { ...execution, error },
    facts: outcome.error === undefined && !answer.reply.cutBy ? facts : undefined,
    request: answer.request,
    header: (name) => headerOf(answer.reply, name),
    mask,
  };
}

/** A `select` that was written for a job's end may fail on its earlier states, which must still be read. */
async function jobFactsIn(reply: HttpResponse, options: ResultOptions): Promise<Facts | undefined> {
  if (!options.questions?.job || options.select === undefined) return undefined;
  const shown = await showBody(reply, { ...options, select: undefined, downloads: undefined }).catch(
    () => undefined,
  );
  return shown?.facts;
}

async function showBody(reply: HttpResponse, options: ResultOptions): Promise<ShownBody> {
  const { shaper, redact, select, questions, maxBytes } = options;
  const { status, body } = reply;
  const isError = status >= 300;
  const mediaType = headerOf(reply, 'content-type') ?? '';
  const lead = isError ? `${statusLine(status)}\n` : '';
  const shaping = { redact, select, questions, isError, maxBytes: maxBytes - lead.length };
  const shaped = body.length > 0 ? await shaper.body(body, mediaType, shaping) : undefined;

  if (shaped && 'bytes' in shaped) {
    const bytes = await binaryContent(shaped, shaper.scrub(mediaType), options);
    return { content: isError ? [textContent(statusLine(status)), ...bytes] : bytes };
  }
  if (!shaped?.text.trim()) {
    const facts = questions && status < 300 ? factsOf('null', () => 'null', shaping) : undefined;
    return { content: [textContent(statusLine(status))], facts };
  }
  const { text, note, errors, facts, caution, isCut } = shaped;
  const content = [lead + text, note, errors].filter((part) => part !== undefined).map(textContent);
  return { content, json: () => shaped.json, facts, caution, isCut, error: errors && REPORTS_ERRORS };
}
