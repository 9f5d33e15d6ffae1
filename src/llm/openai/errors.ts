import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import { kindOfWording, ModelError, type FailureKind } from '../failure.ts';
import { jsonOf } from '../json.ts';
import { FIRST_RETRY_MS, MAX_ERROR_BYTES } from '../limits.ts';

const BY_STATUS: Record<number, FailureKind> = {
  401: 'wrong_key',
  402: 'quota',
  403: 'wrong_key',
  404: 'unknown_model',
  413: 'too_long',
  429: 'rate_limited',
};

/** llama.cpp answers 503 while it loads its model, and Anthropic 529 when it is overloaded. */
const PASSING_STATUSES = new Set([408, 429, 500, 502, 503, 504, 529]);

const sayingSchema = z.union([
  z.string().transform((message) => ({ message, code: undefined })),
  z.object({ message: z.string(), code: z.int().min(400).max(599).optional().catch(undefined) }),
]);
const wrappedSchema = z.object({ error: sayingSchema }).transform(({ error }) => error);
const errorBodySchema = z.union([
  wrappedSchema,
  z.tuple([wrappedSchema]).transform(([one]) => one),
  sayingSchema,
]);

/** A failure that the model's server reported, by its status or inside a stream. */
export class ServerError extends ModelError {
  /** Whether the same request may succeed a little later. */
  readonly mayPass: boolean;

  /** `body` must hold no secret. Inside a stream, the error's own `code` stands for the status. */
  constructor(
    readonly body: string,
    httpStatus?: number,
  ) {
    const start = body.slice(0, MAX_ERROR_BYTES);
    const said = errorBodySchema.safeParse(jsonOf(start)).data;
    const status = httpStatus ?? said?.code ?? 0;
    const words = said?.message ?? (/^\s*</.test(start) ? '' : start);
    const kind = kindOfWording(start) ?? BY_STATUS[status] ?? 'failed';
    super(kind, [status && `HTTP ${status}`, words].filter(Boolean).join(': '));
    this.mayPass = PASSING_STATUSES.has(status) && (kind === 'rate_limited' || kind === 'failed');
  }
}

/** `Retry-After` holds seconds or a date; Azure also gives milliseconds, and Gemini only a field of its error. */
export function retryDelayMs(headers: IncomingHttpHeaders, body: string, attempt: number): number {
  const after = headers['retry-after'] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
  const asked = [
    amountOf(headers['retry-after-ms']),
    amountOf(after) * 1000,
    Date.parse(after ?? '') - Date.now(),
  ];
  return Math.max(asked.find(Number.isFinite) ?? FIRST_RETRY_MS * 2 ** (attempt - 1), 0);
}

const amountOf = (value: unknown): number => Number(/^\d+(\.\d+)?$/.exec(String(value))?.[0]);
