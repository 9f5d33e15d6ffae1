import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { CALL_META, textContent, type Content, type ToolResult } from '../../../src/domain/call.ts';
import { abortSignalOf } from '../../../src/domain/cancellation.ts';
import type { JsonObject } from '../../../src/domain/json.ts';
import type { CallContext } from '../../../src/gateway/tool.ts';
import { McpEndpoint, type EndpointOptions } from '../../../src/mcp/endpoint.ts';
import type { ListedTool, ToolProvider } from '../../../src/mcp/providers/provider.ts';
import { oneAtATime, routeConnects } from '../../../src/server/http/listen.ts';
import { defer } from '../../support/cleanup.ts';
import { until } from '../../support/wait.ts';

export type Handler = (args: JsonObject, context: CallContext) => unknown;

export function resultOf(content: Content[], outcome: 'ok' | 'upstream_error' = 'ok'): ToolResult {
  const meta = { outcome, riskLevel: 'LOW', approvalRequired: false, executionTime: 0 } as const;
  return { content, _meta: { [CALL_META]: meta }, ...(outcome === 'ok' ? {} : { isError: true }) };
}

export function listed(name: string, rest: Partial<ListedTool> = {}): ListedTool {
  return { name, description: `The tool ${name}.`, inputSchema: { type: 'object' }, effect: 'read', ...rest };
}

/** A surface of plain functions. A list that one returns is its content; any other value comes back as JSON. */
export function surfaceOf(handlers: Record<string, Handler>) {
  const listeners = new Set<() => void>();
  const provider = {
    name: 'stage',
    instructions: () => 'Call the tools.',
    tools: Object.keys(handlers).map((name) => listed(name)),
    /** Of every call so far. */
    contexts: [] as CallContext[],
    changed: () => listeners.forEach((listener) => listener()),
    list: async () => provider.tools,
    async call(name: string, args: JsonObject, context: CallContext) {
      provider.contexts.push(context);
      try {
        const value = await handlers[name]!(args, context);
        return resultOf(Array.isArray(value) ? value : [textContent(JSON.stringify(value ?? null))]);
      } catch (error) {
        return resultOf([textContent(String(error))], 'upstream_error');
      }
    },
    onListChanged(listener: () => void) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
  return provider;
}

export async function listen(listener: RequestListener) {
  const server = createServer(oneAtATime(listener)).listen(0, '127.0.0.1');
  routeConnects(server);
  await once(server, 'listening');
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}

/** An endpoint on loopback. The bearer value stands for the caller's key. */
export async function stage(provider: ToolProvider, options: Partial<EndpointOptions> = {}) {
  const logged: string[] = [];
  const log = (line: string) => void logged.push(line);
  const logger = { info: log, warn: log, error: log };
  const endpoint = new McpEndpoint(provider, {
    logger,
    ...options,
    limits: { closingMs: 50, ...options.limits },
  });
  const url = await listen((incoming, response) => {
    const keyId = incoming.headers.authorization ?? 'Bearer agent';
    endpoint.handle(incoming, response, { keyId, name: keyId, role: 'developer' });
  });
  defer(() => endpoint.close());
  return { url, endpoint, logged };
}

/** Moves the clock on for the rest of the test, and lets a heartbeat of a few milliseconds see it. */
export async function skipTime(ms: number) {
  const now = Date.now;
  Date.now = () => now() + ms;
  defer(() => (Date.now = now));
  await sleep(15);
}

export type Headers = Record<string, string>;

const USUAL_HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

export function begin(url: string, method: string, headers: Headers = {}) {
  return request(url, { method, headers: { ...USUAL_HEADERS, ...headers } }).on('error', () => {});
}

/** One HTTP exchange as the wire has it. It resolves with the headers; `messages` fills as the body comes. */
export async function exchange(url: string, method: string, body?: unknown, headers: Headers = {}) {
  const outgoing = begin(url, method, headers);
  outgoing.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  const isStream = response.headers['content-type'] === 'text/event-stream';
  // oxlint-disable-next-line typescript/no-explicit-any
  const messages: any[] = [];
  const comments: string[] = [];
  const parser = createParser({
    onEvent: ({ data }) => messages.push(JSON.parse(data)),
    onComment: (comment) => comments.push(comment),
  });
  let text = '';
  response.setEncoding('utf8').on('error', () => {});
  response.on('data', (chunk: string) => (isStream ? parser.feed(chunk) : (text += chunk)));
  const ended = new Promise<typeof messages>((resolve) => {
    response.on('close', () => {
      if (text) messages.push(...[JSON.parse(text)].flat());
      resolve(messages);
    });
  });
  return {
    status: response.statusCode,
    headers: response.headers,
    isStream,
    messages,
    comments,
    ended,
    last: async () => (await ended).at(-1),
    next: (name: string) => until(name, () => messages.find((message) => message.method === name)),
    hangUp: () => outgoing.destroy(),
  };
}

export const rpc = (message: object) => ({ jsonrpc: '2.0', ...message });
export const callOf = (name: string, rest: object = {}, id: unknown = 1) =>
  rpc({ id, method: 'tools/call', params: { name, ...rest } });
export const cancellationOf = (requestId: unknown) =>
  rpc({ method: 'notifications/cancelled', params: { requestId } });
export const valueOf = (answer: { result: ToolResult }) =>
  JSON.parse((answer.result.content[0] as { text: string }).text);

export function initializeWith(params: object = {}) {
  const usual = {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  };
  return rpc({ id: 0, method: 'initialize', params: { ...usual, ...params } });
}

export async function openSession(url: string, params: object = {}, ownHeaders: Headers = {}) {
  const opened = await exchange(url, 'POST', initializeWith(params), ownHeaders);
  const headers = { ...ownHeaders, 'mcp-session-id': String(opened.headers['mcp-session-id']) };
  const at = (target: string) => ({
    post: (body: unknown, more: Headers = {}) => exchange(target, 'POST', body, { ...headers, ...more }),
    listen: () => exchange(target, 'GET', undefined, headers),
    end: () => exchange(target, 'DELETE', undefined, headers),
    pingStatus: async () =>
      (await exchange(target, 'POST', rpc({ id: 'ping', method: 'ping' }), headers)).status,
  });
  return { ...at(url), at, headers, status: opened.status, greeting: (await opened.last()).result };
}

/** A request of revision 2026-07-28. */
export function askAlone(
  url: string,
  method: string,
  params: JsonObject = {},
  meta: object = {},
  headers: Headers = {},
) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
    ...meta,
  };
  return exchange(url, 'POST', rpc({ id: 1, method, params: { ...params, _meta } }), {
    'mcp-protocol-version': _meta['io.modelcontextprotocol/protocolVersion'],
    'mcp-method': method,
    ...headers,
    ...(typeof params.name === 'string' ? { 'mcp-name': params.name } : {}),
  });
}

export const FORM = { type: 'object', properties: { colour: { type: 'string' } } };

export const USUAL_TOOLS = {
  echo: (args) => args,
  ask: (_args, { elicit, signal }) => elicit?.('Which colour?', FORM, abortSignalOf(signal)) ?? 'no forms',
  async wait(_args, context) {
    context.progress({ message: 'Waiting.' });
    if (!context.signal.aborted) await once(abortSignalOf(context.signal), 'abort');
  },
} satisfies Record<string, Handler>;
