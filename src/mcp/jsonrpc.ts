import * as z from 'zod';
import { messageOf } from '../domain/errors.ts';
import { isJsonObject, type JsonObject } from '../domain/json.ts';
import { MAX_BATCH_MESSAGES, MAX_ID_LENGTH } from './limits.ts';

export const ErrorCode = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  transport: -32000,
  sessionNotFound: -32001,
  headerMismatch: -32020,
  unsupportedRevision: -32022,
} as const;

export const requestIdSchema = z.union([z.string().max(MAX_ID_LENGTH), z.int()]);
export type RequestId = z.infer<typeof requestIdSchema>;

/** Checks without copying, so that the arguments reach the gateway as they were sent. */
export const objectSchema = z.custom<JsonObject>(isJsonObject, 'Expected an object');

export const metaSchema = z.object({ progressToken: requestIdSchema.optional() }).optional();

const jsonrpc = z.literal('2.0');
const requestSchema = z.object({
  jsonrpc,
  id: requestIdSchema,
  method: z.string(),
  params: objectSchema.optional(),
});
export const messageSchema = z.union([
  requestSchema,
  requestSchema.extend({ id: z.undefined().optional() }),
  z.object({ jsonrpc, id: requestIdSchema, method: z.undefined().optional(), result: objectSchema }),
  z.object({
    jsonrpc,
    id: requestIdSchema.nullish(),
    method: z.undefined().optional(),
    error: z.object({ code: z.number(), message: z.string() }),
  }),
]);
export type JsonRpcMessage = z.infer<typeof messageSchema>;
export type JsonRpcRequest = z.infer<typeof requestSchema>;

export function isRequest(message: JsonRpcMessage): message is JsonRpcRequest {
  return message.method !== undefined && message.id !== undefined;
}

/** Ends an HTTP request with a status and a JSON-RPC error. */
export class HttpRefusal extends Error {
  constructor(
    readonly status: number,
    readonly code: number,
    message: string,
    readonly details: { id?: RequestId; data?: JsonObject; headers?: Record<string, string> } = {},
  ) {
    super(message);
  }
}

/** Answers a well-formed request with an error. */
export class InvalidParams extends Error {}

export function resultResponse(id: RequestId, result: object): object {
  return { jsonrpc: '2.0', id, result };
}

export function errorResponse(
  id: RequestId | null,
  code: number,
  message: string,
  data?: JsonObject,
): object {
  return { jsonrpc: '2.0', id, error: { code, message, data } };
}

export function failureResponse(id: RequestId, error: unknown): object {
  const code = error instanceof InvalidParams ? ErrorCode.invalidParams : ErrorCode.internal;
  return errorResponse(id, code, messageOf(error));
}

export function parseParams<Params>(schema: z.ZodType<Params>, params: unknown): Params {
  const { data, error } = schema.safeParse(params);
  if (error) throw new InvalidParams(describeZodError(error));
  return data;
}

export function describeZodError(error: z.ZodError): string {
  return error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${path.join('.') || 'params'}: ${message}`)
    .join('; ');
}

export function parseMessage(value: unknown): JsonRpcMessage {
  const parsed = messageSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  const id = isJsonObject(value) ? requestIdSchema.safeParse(value.id).data : undefined;
  throw new HttpRefusal(400, ErrorCode.invalidRequest, 'The body is not a JSON-RPC 2.0 message.', { id });
}

export function parseBatch(values: readonly unknown[]): JsonRpcMessage[] {
  if (values.length > 0 && values.length <= MAX_BATCH_MESSAGES) return values.map(parseMessage);
  throw new HttpRefusal(400, ErrorCode.invalidRequest, `A batch holds 1 to ${MAX_BATCH_MESSAGES} messages.`);
}
