import * as z from 'zod';
import { jsonOf } from '../../client/http.ts';

const idSchema = z.union([z.string(), z.number()]);
export type BridgeRequestId = z.infer<typeof idSchema>;

const REVISION_KEY = 'io.modelcontextprotocol/protocolVersion';

/** Only the fields that routing needs. The server validates the message, so an invalid field is ignored here. */
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const envelopeSchema = z
  .object({
    id: lenient(idSchema),
    method: lenient(z.string()),
    params: lenient(
      z.object({
        name: lenient(z.string()),
        requestId: lenient(idSchema),
        _meta: lenient(z.object({ [REVISION_KEY]: lenient(z.string()) })),
      }),
    ),
  })
  .catch({});
type Envelope = z.infer<typeof envelopeSchema>;

/** One line from the client. It is passed on as text, since parsing and writing it again would round numbers. */
export interface BridgeMessage {
  readonly text: string;
  readonly method?: string;
  /** The ids of its requests. Only a batch has several. */
  readonly ids: readonly BridgeRequestId[];
  readonly cancels?: BridgeRequestId;
  /** False when the message may have side effects, and so must not be sent twice. */
  readonly isRepeatable: boolean;
  /** The headers that a sessionless protocol revision requires. */
  readonly sessionlessHeaders?: Record<string, string>;
}

export function parseMessage(text: string): BridgeMessage | undefined {
  const value = jsonOf(text);
  if (value === undefined) return undefined;
  const envelopes = envelopesOf(value);
  const { method, params }: Envelope = (Array.isArray(value) ? undefined : envelopes[0]) ?? {};
  const revision = params?._meta?.[REVISION_KEY];
  return {
    text,
    method,
    ids: envelopes.flatMap((one) => (one.id !== undefined && one.method !== undefined ? [one.id] : [])),
    cancels: method === 'notifications/cancelled' ? params?.requestId : undefined,
    isRepeatable: envelopes.every((one) => one.method !== 'tools/call'),
    sessionlessHeaders:
      revision === undefined || method === undefined
        ? undefined
        : {
            'mcp-protocol-version': headerValue(revision),
            'mcp-method': headerValue(method),
            ...(params?.name !== undefined && { 'mcp-name': headerValue(params.name) }),
          },
  };
}

/** The requests that a message from the server answers. */
export function answeredIdsOf(text: string): BridgeRequestId[] {
  return envelopesOf(jsonOf(text)).flatMap(({ id, method }) => (id === undefined || method ? [] : [id]));
}

function envelopesOf(value: unknown): Envelope[] {
  return (Array.isArray(value) ? value : [value]).map((one) => envelopeSchema.parse(one));
}

function headerValue(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

const rpcErrorSchema = z.looseObject({ code: z.number(), message: z.string() });
export type RpcError = z.infer<typeof rpcErrorSchema>;

export const PARSE_ERROR = -32_700;
export const INTERNAL_ERROR = -32_603;

export function errorReply(id: BridgeRequestId | null, error: RpcError): string {
  return JSON.stringify({ jsonrpc: '2.0', id, error });
}

/** The error in the body of a refused request, which seldom names the request's id. */
export function rpcErrorIn(body: unknown, status: number | undefined): RpcError {
  const { data } = z.object({ error: z.union([rpcErrorSchema, z.string()]) }).safeParse(body);
  const error = data?.error ?? `The Forge server answered with HTTP ${status}.`;
  return typeof error === 'string' ? { code: INTERNAL_ERROR, message: error } : error;
}

export const INITIALIZED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/initialized' });
export const LIST_CHANGED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
