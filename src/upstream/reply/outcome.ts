import { STATUS_CODES } from 'node:http';
import type { ApiConfig } from '../../domain/config.ts';
import { essenceOf } from '../../domain/media-type.ts';
import { headerOf, type HttpResponse } from '../http/exchange.ts';
import type { SendResult } from '../http/sender.ts';
import { isWrite, type PreparedRequest } from '../request/prepared.ts';

/** What the statuses and redirects of a call say became of it. */
export interface CallOutcome {
  /** One line for the log. Absent if the call succeeded. */
  readonly error?: string;
  readonly note?: string;
  /** It is a write, and the API says that it is finished. */
  readonly isDone?: boolean;
}

/** The standard phrase, since the API's own is outside text. */
export function statusLine(status: number): string {
  return `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}

/** Successes whose body reads like more than they are. */
const UNFINISHED: Partial<Record<number, string>> = {
  202: 'HTTP 202: the API has only accepted the request. The work is not finished and may still fail, so check on it before you report it as done. Do not send it again.',
  207: 'HTTP 207: each part has a status of its own, and some may have failed.',
};

const SIGN_IN =
  /(?<![a-z])(?:(?:log|sign)[_-]?(?:in|on)|sso|saml2?|idp|o?auth[2nz]?|authori[sz]e|authenticate|session(?:s?\/new|[_-]?(?:expired|timeout)))(?![a-z])/g;
const FAILURE =
  /(?<![a-z])(?:errors?|fail(?:ed|ure)?|(?:access)?denied|forbidden|unauthori[sz]ed|maintenance)(?![a-z])/g;
const PASSWORD_FIELD = /type=["']?password/i;
const PAGE_HEAD_BYTES = 200_000;

/** `mask` hides what a path may hold. */
export function outcomeOf(
  first: PreparedRequest,
  answer: SendResult,
  api: ApiConfig,
  mask: (text: string) => string,
): CallOutcome {
  const { reply, request, refusal, writeStatus } = answer;
  const { status } = reply;
  if (reply.cutBy !== undefined) return outcomeOfCut(first, reply);
  const error = status < 300 || status === 304 ? undefined : statusLine(status);
  const plain = {
    error,
    note: UNFINISHED[status],
    isDone: isWrite(first) && status < 300 && !UNFINISHED[status],
  };
  const isMoved = request !== first || refusal !== undefined;
  const isSignIn = isMoved && leadsToSignIn(first, answer);
  const notFollowed = refusal && `Forge did not follow this redirect, because ${refusal}.`;

  if (isWrite(first) && (writeStatus !== undefined || refusal !== undefined || isSignIn)) {
    const source = notFollowed ?? `This is the reply to ${request.method} ${mask(request.path)}.`;
    if (isSignIn || !confirmsWrite(first, answer)) {
      const where = isSignIn ? ' to what looks like a sign-in, so the credential may have been refused' : '';
      return {
        error: `${statusLine(writeStatus ?? status)}: the write was redirected, and its outcome is not known.`,
        note: `The API redirected the ${first.method}${where}. It is not known whether the write happened: check before you report it or try it again. ${source}`,
      };
    }
    const note = `The API took the ${first.method} and redirected, so do not repeat the write. ${source} ${plain.note ?? ''}`;
    return { error: refusal && writeStatus === undefined ? undefined : error, note: note.trimEnd() };
  }
  if (notFollowed) return { error, note: notFollowed };
  if (isSignIn && isPage(reply)) {
    const note =
      'The API redirected to a sign-in page, so this is not what was asked for. Ask the user to check the credential.';
    return { error: error ?? 'Redirected to a sign-in page.', note };
  }
  if (status >= 500 && isWrite(first))
    return {
      error,
      note: 'The write may have happened in spite of this error. Check before you try it again.',
    };
  if (status !== 401) return plain;
  const note =
    first.sendAuth && api.auth
      ? "The API refused Forge's credential. Ask the user to check it; other arguments will not help."
      : 'The API wants a credential, and Forge has none for it. Ask the user to set one up.';
  return { error, note };
}

/** A read has done its job by listening. A write whose stream has not ended may not be finished. */
function outcomeOfCut(first: PreparedRequest, { status, body, cutBy }: HttpResponse): CallOutcome {
  const came =
    body.length > 0 ? 'These are the events that came first, and more may follow.' : 'No event had come.';
  const note = `The reply is a stream that was still open after ${cutBy}, so Forge cut it. ${came}`;
  if (!isWrite(first)) return { note };
  return {
    error: `${statusLine(status)}: the stream was cut, and the write's outcome is not known.`,
    note: `${note} The write was sent and may still be running. Check before you report it or try it again.`,
  };
}

/** A 303 says "done, now look there", and a 302 says so by leading to a record. A web page may be any form or error. */
function confirmsWrite(first: PreparedRequest, answer: SendResult): boolean {
  const { reply, refusal, writeStatus } = answer;
  const target = targetOf(answer);
  if (isNewIn(target, FAILURE, first) || reply.status === 401) return false;
  if (writeStatus === undefined) return reply.status === 303;
  if (writeStatus === 303 && !isPage(reply)) return true;
  if (refusal !== undefined || reply.status >= 300) return false;
  if (isPage(reply))
    return (
      writeStatus === 303 &&
      !target.search.toLowerCase().match(FAILURE) &&
      /\/[a-z][^/]*\/(\d+|[\da-f-]{12,})\/?$/i.test(target.pathname)
    );
  const own = new URL(first.origin + first.path).pathname.replace(/\/$/, '');
  const isBelow = target.pathname.startsWith(`${own}/`) && target.pathname.length > own.length + 1;
  return (
    isBelow || /\/(?!v\d+(?:\/|$))[^/]*\d[^/]*\/?$/.test(target.pathname) || /[?&]\w*id=/i.test(target.search)
  );
}

function leadsToSignIn(first: PreparedRequest, answer: SendResult): boolean {
  const { reply } = answer;
  if (isNewIn(targetOf(answer), SIGN_IN, first)) return true;
  return isPage(reply) && PASSWORD_FIELD.test(reply.body.toString('latin1', 0, PAGE_HEAD_BYTES));
}

/** Where the redirects ended, or where the one that was not followed points. */
function targetOf({ reply, request, refusal }: SendResult): URL {
  const last = request.origin + request.path;
  const location = refusal === undefined ? undefined : headerOf(reply, 'location');
  return new URL(location !== undefined && URL.canParse(location, last) ? location : last, last);
}

/** A word that the call's own address has, as in `POST /auth/users`, tells nothing. Nor does a query's value. */
function isNewIn({ host, pathname, searchParams }: URL, words: RegExp, first: PreparedRequest): boolean {
  const own: readonly string[] = (first.origin + first.path).toLowerCase().match(words) ?? [];
  const address = [host + pathname, ...searchParams.keys()].join(' ').toLowerCase();
  return address.match(words)?.some((word) => !own.includes(word)) ?? false;
}

function isPage(reply: HttpResponse): boolean {
  const type = essenceOf(headerOf(reply, 'content-type') ?? '');
  return type.includes('html') || /^\s*<(?:!doctype html|html)/i.test(reply.body.toString('latin1', 0, 100));
}
