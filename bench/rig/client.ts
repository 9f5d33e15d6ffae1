import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { Pool } from 'undici';
import { splitLines } from '../../src/domain/lines.ts';
import { defer } from '../../test/support/cleanup.ts';
import { AGENT_KEY } from '../../test/support/server.ts';

const REVISION = '2025-11-25';
const SESSIONLESS_REVISION = '2026-07-28';
const CLIENT_INFO = { name: 'bench', version: '1' };
const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': SESSIONLESS_REVISION,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
};

interface Result {
  tools?: { name: string }[];
  content?: { text: string }[];
  isError?: boolean;
}

interface Answer {
  id?: number;
  result?: Result;
  error?: unknown;
}

export type Client = Awaited<ReturnType<typeof connect>>;

/** Connections to a server that go when the row ends. */
export function poolFor(url: string) {
  const pool = new Pool(url, { bodyTimeout: 0 });
  defer(() => pool.destroy());
  return pool;
}

interface Message {
  id?: number;
  method: string;
  params?: { name?: string; [field: string]: unknown };
}

interface Transport {
  send(message: Message): Promise<void> | void;
  /** Opens a session's own stream. */
  listen?(): void;
}

type Receive = (json: string) => void;

function overHttp(url: string, key: string, isSessionless: boolean, receive: Receive): Transport {
  const pool = poolFor(url);
  const usual: Record<string, string> = {
    authorization: `Bearer ${key}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  };
  const headersOf = ({ method, params }: Message) => ({
    ...usual,
    'mcp-protocol-version': SESSIONLESS_REVISION,
    'mcp-method': method,
    'mcp-name': params?.name,
  });

  async function send(message?: Message) {
    const body = message && JSON.stringify({ jsonrpc: '2.0', ...message });
    const headers = message && isSessionless ? headersOf(message) : usual;
    const reply = await pool.request({ path: '/mcp', method: body ? 'POST' : 'GET', headers, body });
    const session = reply.headers['mcp-session-id'];
    if (session) usual['mcp-session-id'] = String(session);
    if (String(reply.headers['content-type']).startsWith('text/event-stream')) {
      const parser = createParser({ onEvent: ({ data }) => receive(data) });
      const decoder = new StringDecoder();
      for await (const chunk of reply.body) parser.feed(decoder.write(chunk));
      return;
    }
    const text = await reply.body.text();
    if (reply.statusCode >= 400) throw new Error(`${url} answered ${reply.statusCode}: ${text}`);
    if (reply.statusCode === 200) receive(text);
  }

  // The peer answers on that stream. A server may also refuse it, and it breaks when the row ends.
  return { send, listen: () => void send().catch(() => {}) };
}

function overStdio({ stdin, stdout }: ChildProcessWithoutNullStreams, receive: Receive): Transport {
  stdout.on('data', splitLines(Infinity, (line = '') => receive(line)).feed);
  return { send: (message) => void stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`) };
}

/**
 * An MCP client that does as little as it can: the official one would use more processor time than the servers. It
 * speaks to a URL, or over a process's standard streams.
 */
export async function connect(
  server: string | ChildProcessWithoutNullStreams,
  key = AGENT_KEY,
  isSessionless = false,
) {
  const waiting = new Map<number | undefined, (answer: Answer) => void>();
  let lastId = 0;

  function receive(json: string) {
    const answer: Answer = JSON.parse(json || '{}');
    waiting.get(answer.id)?.(answer);
    waiting.delete(answer.id);
  }
  const transport =
    typeof server === 'string' ? overHttp(server, key, isSessionless, receive) : overStdio(server, receive);

  async function ask(method: string, given: Message['params']) {
    const id = ++lastId;
    const params = isSessionless ? { ...given, _meta: ENVELOPE } : given;
    const { result, error } = await new Promise<Answer>((resolve, reject) => {
      waiting.set(id, resolve);
      transport.send({ id, method, params })?.catch(reject);
    });
    if (!result || result.isError) throw new Error(`${method} failed: ${JSON.stringify(error ?? result)}`);
    return result;
  }

  if (isSessionless) await ask('server/discover', {});
  else {
    await ask('initialize', { protocolVersion: REVISION, capabilities: {}, clientInfo: CLIENT_INFO });
    await transport.send({ method: 'notifications/initialized' });
    transport.listen?.();
  }
  const { tools = [] } = await ask('tools/list', {});
  const call = async (name: string, args: object) =>
    (await ask('tools/call', { name, arguments: args })).content![0]!.text;
  return { tools, call };
}
