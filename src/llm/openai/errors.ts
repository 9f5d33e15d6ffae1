import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import type { ModelApi } from '../../domain/config.ts';
import { retryAfterMs } from '../../domain/retry-after.ts';
import { tryParse } from '../../json/exact.ts';
import { kindOfWording, ModelError, type FailureKind } from '../failure.ts';
import { FIRST_RETRY_MS, MAX_ERROR_BYTES, MAX_ERROR_DEPTH } from '../limits.ts';

const BY_CODE = new Map<string | undefined, FailureKind>([
  ['context_length_exceeded', 'too_long'],
  ['insufficient_quota', 'quota'],
  ['invalid_api_key', 'wrong_key'],
  ['model_not_found', 'unknown_model'],
  ['unsupported_country_region_territory', 'no_permission'],
  ['invalid_prompt', 'refused'],
  ['bio_policy', 'refused'],
  // Azure
  ['content_filter', 'refused'],
  ['DeploymentNotFound', 'unknown_model'],
  ['OperationNotSupported', 'wrong_api'],
]);

const BY_STATUS: Record<number, FailureKind> = {
  401: 'wrong_key',
  402: 'quota',
  403: 'wrong_key',
  404: 'unknown_model',
  413: 'too_long',
  429: 'rate_limited',
};

/** An error inside a stream has no status of its own. */
const STATUS_OF_CODE = new Map<string | undefined, number>([
  ['rate_limit_exceeded', 429],
  ['too_many_requests', 429],
  ['server_error', 500],
  ['server_is_overloaded', 503],
]);

/** llama.cpp answers 503 while it loads its model, and Anthropic 529 when it is overloaded. */
const PASSING_STATUSES = new Set([408, 429, 500, 502, 503, 504, 529]);

/** Azure, and gateways that drop an error's `param`, say it only in words. */
const WANTS_RESPONSES = /v1\/responses|requested operation is unsupported/i;

const word = z.string().optional().catch(undefined);
const fieldsSchema = z.object({
  message: z.string(),
  code: z.union([z.string(), z.number()]).optional().catch(undefined),
  type: word,
  param: word,
  // OpenRouter's. Its own message is often no more than "Provider returned error".
  metadata: z
    .object({
      provider_name: word,
      raw: z.unknown().optional(),
      reasons: z.array(z.string()).optional().catch(undefined),
    })
    .optional()
    .catch(undefined),
});
type Fields = z.infer<typeof fieldsSchema>;

const bareSchema = z.union([z.string().transform((message): Fields => ({ message })), fieldsSchema]);
const wrappedSchema = z.object({ error: bareSchema }).transform(({ error }) => error);
/** Gemini puts its error in an array. */
const enclosedSchema = z.union([
  wrappedSchema,
  z.tuple([wrappedSchema], z.unknown()).transform(([one]) => one),
]);
const errorBodySchema = z.union([enclosedSchema, bareSchema]);

/** Whether a JSON value is an error in its usual wrapping. */
export const isErrorBody = (value: unknown): boolean => enclosedSchema.safeParse(value).success;

/** What a server said, with the cause that a gateway wrapped in place of the gateway's own words. */
interface Report {
  readonly words: string;
  readonly status?: number;
  readonly code?: string;
  readonly type?: string;
  readonly param?: string;
  /** Who failed behind a gateway. */
  readonly provider?: string;
  readonly isFlagged?: boolean;
}

function reportOf(text: string, depth = 0): Report {
  // A gateway may put words of its own before the JSON that it passes on.
  const value = tryParse(text) ?? (depth > 0 ? tryParse(text.slice(text.search(/\[?\s*\{/))) : undefined);
  const fields = errorBodySchema.safeParse(value).data;
  if (!fields) return { words: /^\s*</.test(text) ? '' : text };

  const { message, code, type, param, metadata: { raw, reasons, provider_name: provider } = {} } = fields;
  const passedOn = typeof raw === 'string' ? raw : raw ? JSON.stringify(raw) : '';
  const cause = passedOn && depth < MAX_ERROR_DEPTH ? reportOf(passedOn, depth + 1) : undefined;
  const isStatus = /^[45]\d\d$/.test(String(code));
  return {
    words: [cause?.words.trim() || message, reasons?.join(', ')].filter(Boolean).join(': '),
    status: isStatus ? Number(code) : cause?.status,
    code: cause?.code ?? (typeof code === 'string' && !isStatus ? code : undefined),
    type,
    param: cause?.param ?? param,
    provider,
    isFlagged: reasons !== undefined,
  };
}

interface Circumstances {
  /** Masks the key. */
  readonly scrub: (text: string) => string;
  /** Both are left out for an error inside a stream. */
  readonly status?: number;
  readonly api?: ModelApi;
}

/** A failure that the model's server reported, by its status or inside a stream. */
export class ServerError extends ModelError {
  /** The start of what the server sent, with the key masked. */
  readonly body: string;
  /** What the message quotes. */
  readonly detail: string;
  readonly report: Report;
  /** Whether the same request may succeed a little later. */
  readonly mayPass: boolean;

  constructor(sent: string, { scrub, status: httpStatus, api }: Circumstances) {
    const body = scrub(sent).slice(0, MAX_ERROR_BYTES);
    const report = reportOf(body);
    const stated = httpStatus ?? report.status;
    const status = stated ?? STATUS_OF_CODE.get(report.code) ?? STATUS_OF_CODE.get(report.type) ?? 0;
    const kind = kindOf(report, body, status, api);
    const source = [stated ? `HTTP ${stated}` : report.code, report.provider].filter(Boolean).join(' from ');
    // Each layer of JSON that was taken off may have hidden the key.
    const detail = scrub([source, report.words].filter(Boolean).join(': '));
    super(kind, detail, fixOf(kind, report));
    this.body = body;
    this.detail = detail;
    this.report = report;
    this.mayPass = PASSING_STATUSES.has(status) && (kind === 'rate_limited' || kind === 'failed');
  }
}

/** Codes and fields decide where there are any, then words, and last the status. */
function kindOf(report: Report, body: string, status: number, api: ModelApi | undefined): FailureKind {
  const { code, param, provider, isFlagged } = report;
  if (isFlagged) return 'refused';
  if (/^reasoning([._]effort)?$/.test(param ?? '')) return 'wrong_effort';
  const kind = BY_CODE.get(code) ?? kindOfWording(body);
  if (kind) return kind;
  if (isWrongApi(report, status, api)) return 'wrong_api';
  // The gateway took the user's key, and it is the provider behind it that refuses.
  if (provider && BY_STATUS[status] === 'wrong_key') return 'no_permission';
  return BY_STATUS[status] ?? 'failed';
}

function isWrongApi({ code, type, param, words }: Report, status: number, api?: ModelApi): boolean {
  if (api === 'responses') return [404, 405, 501].includes(status) && !code && !param;
  if (status !== 400 && status !== 404) return false;
  return (param === 'model' && type === 'invalid_request_error' && !code) || WANTS_RESPONSES.test(words);
}

/** Where an endpoint calls for another fix than a model in the editor would. */
function fixOf(kind: FailureKind, { code, param }: Report): string | undefined {
  if (kind === 'quota') return "Check the account's credit and limits, or pick another model.";
  if (kind === 'no_permission') return "Check the account's access to it, or pick another model.";
  // This is how OpenAI refuses tools to a model that reasons, also when no effort was sent.
  if (param === 'reasoning_effort' && !code)
    return 'Set "model.api" to "responses", or try "model.reasoningEffort": "none".';
  return undefined;
}

/** Beside `Retry-After`, Azure gives milliseconds, and Gemini only a field of its error. */
export function retryDelayMs(headers: IncomingHttpHeaders, body: string, attempt: number): number {
  const after = headers['retry-after'] ?? /"retryDelay\\?":\s*\\?"([\d.]+)s/.exec(body)?.[1];
  const exact = /^\d+(\.\d+)?$/.exec(String(headers['retry-after-ms']))?.[0];
  return exact ? Number(exact) : (retryAfterMs(after) ?? FIRST_RETRY_MS * 2 ** (attempt - 1));
}
