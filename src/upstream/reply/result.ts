import { STATUS_CODES } from 'node:http';
import { textContent, type Content } from '../../domain/call.ts';
import type { ApiConfig } from '../../domain/config.ts';
import type { Execution } from '../../domain/execution.ts';
import { headerOf } from '../http/exchange.ts';
import type { Answer } from '../http/sender.ts';
import type { PreparedRequest } from '../request/prepared.ts';
import { binaryContent, type BinaryOptions } from './binary.ts';
import { usefulHeaders } from './headers.ts';
import type { Shaping } from './shape.ts';
import type { Shaper } from './shaper.ts';

export interface ResultOptions extends Shaping, BinaryOptions {
  readonly shaper: Shaper;
}

/** The standard phrase, since the API's own is outside text. */
export function statusLine(status: number): string {
  return `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}

/** The reply comes first, and whatever Forge has to add comes in later parts. */
export async function resultOf(
  first: PreparedRequest,
  answer: Answer,
  api: ApiConfig,
  options: ResultOptions,
): Promise<Execution> {
  const { shaper, redact, select, maxBytes } = options;
  const { status, body } = answer.reply;
  // A 303 says that the write was done, wherever it points.
  const isOk = status < 300 || status === 304 || (status === 303 && answer.request.method !== 'GET');
  const mediaType = headerOf(answer.reply, 'content-type') ?? '';
  const lead = status < 300 ? '' : `${statusLine(status)}\n`;
  const shaping = { redact, select: lead ? undefined : select, maxBytes: maxBytes - lead.length };
  const shaped = body.length > 0 ? await shaper.body(body, mediaType, shaping) : undefined;
  const content: Content[] = [];
  let json = 'null';

  if (shaped && 'bytes' in shaped) {
    if (!isOk) content.push(textContent(statusLine(status)));
    content.push(...(await binaryContent(shaped, shaper.scrub(mediaType), options)));
  } else if (shaped?.text.trim()) {
    content.push(textContent(lead + shaped.text));
    if (shaped.note !== undefined) content.push(textContent(shaped.note));
    json = shaped.json;
  } else content.push(textContent(statusLine(status)));

  for (const note of [usefulHeaders(answer, api, shaper.scrub), adviceOn(first, answer, api)]) {
    if (note) content.push(textContent(shaper.scrub(note)));
  }
  const result = { content, statusCode: status, json: () => json };
  return isOk
    ? { ...result, outcome: 'ok' }
    : { ...result, outcome: 'upstream_error', error: statusLine(status) };
}

function adviceOn(
  first: PreparedRequest,
  { reply, request, refusal }: Answer,
  api: ApiConfig,
): string | undefined {
  if (refusal !== undefined) return `Forge did not follow this redirect, because ${refusal}.`;
  if (request.method !== first.method) {
    return `The API took the ${first.method} and redirected. This is the reply to GET ${request.path}; do not repeat the write because of it.`;
  }
  if (reply.status !== 401) return undefined;
  return first.sendAuth && api.auth
    ? "The API refused Forge's credential. Ask the user to check it; other arguments will not help."
    : 'The API wants a credential, and Forge has none for it. Ask the user to set one up.';
}
