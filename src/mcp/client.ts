import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import { AWAITS_APPROVAL_META, textContent, type ToolResult } from '../domain/call.ts';
import type { Caller } from '../domain/caller.ts';
import type { Progress } from '../domain/control/operations.ts';
import type { JsonObject } from '../domain/json.ts';
import { shorten } from '../domain/text.ts';
import {
  describeZodError,
  ErrorCode,
  HttpRefusal,
  metaSchema,
  objectSchema,
  type JsonRpcRequest,
  type RequestId,
} from './jsonrpc.ts';
import { DEFAULT_CLIENT_TIMEOUT_SECONDS, VS_CODE_TIMEOUT_SECONDS } from './limits.ts';
import { headerOf } from './request.ts';

export const SESSIONLESS_REVISION = '2026-07-28';
export const REVISION_HEADER = 'mcp-protocol-version';
const LAST_REVISION_WITH_SESSIONS = '2025-11-25';
const SESSION_REVISIONS = [
  LAST_REVISION_WITH_SESSIONS,
  '2025-06-18',
  '2025-03-26',
  '2024-11-05',
  '2024-10-07',
];
const LAST_REVISION_WITH_BATCHES = '2025-03-26';

/** The header may be absent: VS Code sends none. */
export function checkRevisionHeader(request: IncomingMessage): void {
  const named = headerOf(request, REVISION_HEADER);
  if (named === undefined || SESSION_REVISIONS.includes(named)) return;
  if (named === SESSIONLESS_REVISION) {
    throw new HttpRefusal(405, ErrorCode.transport, `Revision ${named} has only POST.`, {
      headers: { allow: 'POST' },
    });
  }
  const requested = shorten(named, 40);
  throw new HttpRefusal(400, ErrorCode.unsupportedRevision, `Unsupported protocol version: ${requested}.`, {
    data: { requested, supported: [SESSIONLESS_REVISION, ...SESSION_REVISIONS] },
  });
}

function agreedRevision(asked: string): string {
  return SESSION_REVISIONS.includes(asked) ? asked : LAST_REVISION_WITH_SESSIONS;
}

export function allowsBatches(revision: string): boolean {
  return revision <= LAST_REVISION_WITH_BATCHES;
}

/** All that Forge needs to know of a client. */
const clientTraitsSchema = z.object({
  /** The client's timeout for a call. A team's store holds it under this name. */
  patienceSeconds: z.number(),
  showsForms: z.boolean(),
  /** It parses a result's first text, and fails the call if that is JSON other than an object. */
  refusesBareJson: z.boolean().optional(),
});
export type ClientTraits = z.infer<typeof clientTraitsSchema>;

/** VS Code's own client sends the product's long name, which each build and edition sets. */
const VS_CODE = /^(Visual Studio Code|Code - OSS|VSCodium|code-server|OpenVSCode Server)( |$)/;
const GEMINI_CLI = 'gemini-cli-mcp-client';

/**
 * The holds that clients were seen to survive, by the name that each gives, and the version that was run. An older
 * one may time out sooner, and would then cancel the call and so withdraw its approval.
 */
const KNOWN_CLIENTS = new Map([
  ['claude-code', { since: '2.1.358', seconds: 300 }],
  [GEMINI_CLI, { since: '0.72.0', seconds: 300 }],
  // These give up at 300 s: Codex by default, and all three by the entry that `register` writes.
  ['codex-mcp-client', { since: '0.177.3', seconds: 285 }],
  ['copilot-cli', { since: '1.0.102', seconds: 285 }],
  ['opencode', { since: '1.19.5', seconds: 285 }],
]);

export const clientInfoSchema = z.object({ name: z.string(), version: z.string() });
type ClientInfo = z.infer<typeof clientInfoSchema>;

export const capabilitiesSchema = z.object({ elicitation: objectSchema.optional() });

function timeoutOf({ name, version }: ClientInfo): number {
  if (VS_CODE.test(name)) return VS_CODE_TIMEOUT_SECONDS;
  const known = KNOWN_CLIENTS.get(name);
  return known && isAtLeast(version, known.since) ? known.seconds : DEFAULT_CLIENT_TIMEOUT_SECONDS;
}

function isAtLeast(version: string, oldest: string): boolean {
  const release = /^\d{1,9}\.\d{1,9}\.\d{1,9}/.exec(version)?.[0];
  return release !== undefined && release.localeCompare(oldest, 'en', { numeric: true }) >= 0;
}

export function traitsOf(
  info: ClientInfo | undefined,
  { elicitation: modes }: z.infer<typeof capabilitiesSchema>,
): ClientTraits {
  return {
    patienceSeconds: info ? timeoutOf(info) : DEFAULT_CLIENT_TIMEOUT_SECONDS,
    // A capability that names no mode means forms.
    showsForms: modes !== undefined && (modes.form !== undefined || modes.url === undefined),
    refusesBareJson: info?.name === GEMINI_CLI,
  };
}

/** What the handshake settled. Any replica can go on with a session from it. */
export const handshakeSchema = clientTraitsSchema.extend({
  id: z.string(),
  keyId: z.string(),
  revision: z.string(),
});
export type Handshake = z.infer<typeof handshakeSchema>;

const openingSchema = z.object({
  protocolVersion: z.string(),
  clientInfo: clientInfoSchema,
  capabilities: capabilitiesSchema,
  _meta: metaSchema,
});

export function handshakeOf(opening: JsonRpcRequest, { keyId }: Caller): Handshake {
  const { data, error } = openingSchema.safeParse(opening.params);
  if (error) throw new HttpRefusal(400, ErrorCode.invalidParams, describeZodError(error), { id: opening.id });
  const { protocolVersion, clientInfo, capabilities } = data;
  const revision = agreedRevision(protocolVersion);
  return { id: randomUUID(), keyId, revision, ...traitsOf(clientInfo, capabilities) };
}

const MAY_BE_BARE_JSON = /^\s*(?:[["\d-]|true|false|null)/;

/** The result in a form that this client can read. */
export function readableBy({ refusesBareJson }: ClientTraits, result: ToolResult): ToolResult {
  const [first] = result.content;
  if (!refusesBareJson || first?.type !== 'text' || !MAY_BE_BARE_JSON.test(first.text)) return result;
  return { ...result, content: [textContent('The result follows.'), ...result.content] };
}

export interface ProgressNotification {
  method: 'notifications/progress';
  params: { progressToken: RequestId; progress: number; total?: number; message: string; _meta?: JsonObject };
}

/** MCP wants each value above the last, so a report that counts nothing new still moves it on a little. */
export function progressNotifier(progressToken: RequestId): (progress: Progress) => ProgressNotification {
  let last = -1;
  return ({ message, done, total, awaitsApproval }) => {
    if (done === undefined) last += 1;
    else last = done > last ? done : last + 0.001;
    const meta = awaitsApproval && { _meta: { [AWAITS_APPROVAL_META]: true } };
    return {
      method: 'notifications/progress',
      params: { progressToken, progress: last, total, message, ...meta },
    };
  };
}
