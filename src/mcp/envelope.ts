// What every message of revision 2026-07-28 says of itself: in its `_meta`, and again in HTTP headers.
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { isJsonObject, type JsonObject } from '../domain/json.ts';
import { shorten } from '../domain/text.ts';
import {
  capabilitiesSchema,
  clientInfoSchema,
  REVISION_HEADER,
  SESSIONLESS_REVISION,
  traitsOf,
  type ClientTraits,
} from './client.ts';
import { describeZodError, ErrorCode, HttpRefusal, type JsonRpcRequest, type RequestId } from './jsonrpc.ts';
import { headerOf, isChannel } from './request.ts';

const REVISION = 'io.modelcontextprotocol/protocolVersion';
const CLIENT_INFO = 'io.modelcontextprotocol/clientInfo';
const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';

const envelopeSchema = z.object({
  _meta: z.object({
    [REVISION]: z.string(),
    [CLIENT_INFO]: clientInfoSchema.optional(),
    [CAPABILITIES]: capabilitiesSchema,
  }),
});

export function isSessionless(request: IncomingMessage, body: unknown): boolean {
  if (headerOf(request, REVISION_HEADER) === SESSIONLESS_REVISION) return true;
  const meta = isJsonObject(body) && isJsonObject(body.params) ? body.params._meta : undefined;
  return isJsonObject(meta) && REVISION in meta;
}

/**
 * What a request says of its client. Throws an `HttpRefusal` unless the headers agree with the body, since a proxy may
 * have routed or admitted the request by them.
 */
export function readEnvelope(request: IncomingMessage, { id, method, params }: JsonRpcRequest): ClientTraits {
  const { data, error } = envelopeSchema.safeParse(params ?? {});
  if (error) throw new HttpRefusal(400, ErrorCode.invalidParams, describeZodError(error), { id });
  const { [REVISION]: revision, [CLIENT_INFO]: info, [CAPABILITIES]: capabilities } = data._meta;
  const hasHeaders = !isChannel(request);
  if (hasHeaders) checkHeader(REVISION_HEADER, headerOf(request, REVISION_HEADER), revision, id);
  checkRevision(revision, id);
  if (hasHeaders) checkHeader('mcp-method', headerOf(request, 'mcp-method'), method, id);
  if (hasHeaders && method === 'tools/call' && typeof params?.name === 'string')
    checkHeader('mcp-name', decoded(headerOf(request, 'mcp-name')), params.name, id);
  return traitsOf(info, capabilities);
}

/** A notification may leave out its envelope and its headers, but what it has must agree. */
export function checkNotification(request: IncomingMessage, method: string, params?: JsonObject): void {
  const named = headerOf(request, REVISION_HEADER);
  const revision = (isJsonObject(params?._meta) ? params._meta[REVISION] : undefined) ?? named;
  if (typeof revision !== 'string')
    throw new HttpRefusal(400, ErrorCode.invalidParams, `_meta.${REVISION}: Expected a string`);
  checkHeader(REVISION_HEADER, named ?? revision, revision);
  checkRevision(revision);
  checkHeader('mcp-method', headerOf(request, 'mcp-method') ?? method, method);
}

function checkRevision(revision: string, id?: RequestId): void {
  if (revision === SESSIONLESS_REVISION) return;
  const requested = shorten(revision, 40);
  throw new HttpRefusal(400, ErrorCode.unsupportedRevision, `Unsupported protocol version: ${requested}.`, {
    id,
    data: { requested, supported: [SESSIONLESS_REVISION] },
  });
}

function checkHeader(name: string, value: string | undefined, wanted: string, id?: RequestId): void {
  if (value === wanted) return;
  const message = `Send the header ${name} with the value that the body has, ${JSON.stringify(shorten(wanted, 80))}.`;
  throw new HttpRefusal(400, ErrorCode.headerMismatch, message, { id });
}

/** A value that a header cannot hold comes in Base64. Undefined unless that is well formed, which Node does not check. */
function decoded(value: string | undefined): string | undefined {
  const base64 = value && /^=\?base64\?(.*)\?=$/.exec(value)?.[1];
  if (base64 === undefined) return value;
  const text = Buffer.from(base64, 'base64').toString();
  return Buffer.from(text).toString('base64') === base64 ? text : undefined;
}
