import { once } from 'node:events';
import { connect } from 'node:net';
import { defer } from '../../support/cleanup.ts';

export interface WireRequest {
  method?: string;
  path?: string;
  headers?: Record<string, string | undefined>;
  body?: string;
  /** Sends the body in chunks of this many bytes. */
  chunked?: number;
}

/** A request's bytes, as Latin-1 text. */
export function wireOf({ method = 'POST', path = '/mcp', headers, body = '', chunked }: WireRequest) {
  const bytes = Buffer.from(body).toString('latin1');
  const framing = chunked ? { 'transfer-encoding': 'chunked' } : { 'content-length': bytes.length };
  const lines = Object.entries({
    host: '127.0.0.1',
    'content-type': 'application/json',
    ...framing,
    ...headers,
  })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${value}\r\n`);
  const chunks = chunked && [...(bytes.match(new RegExp(`[^]{1,${chunked}}`, 'g')) ?? []), ''];
  const framed = chunks ? chunks.map((one) => `${one.length.toString(16)}\r\n${one}\r\n`).join('') : bytes;
  return `${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n${framed}`;
}

/** A bare connection, which sends whatever it is given. */
export async function dial(url: string) {
  const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
  let received = '';
  socket.on('error', () => {}).on('data', (chunk) => (received += chunk.toString('latin1')));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  await once(socket, 'connect');
  const statuses = () =>
    Array.from(received.matchAll(/HTTP\/1\.1 ([2-5]\d\d) /g), ([, status]) => Number(status));
  return {
    socket,
    closed,
    statuses,
    received: () => received,
    send: (text: string) => new Promise((resolve) => socket.write(text, 'latin1', resolve)),
    /** Resolves when `isEnough` holds of what came, or the server has hung up. */
    read: (isEnough: () => boolean) =>
      new Promise((resolve) => {
        if (isEnough()) resolve(undefined);
        socket.on('data', () => isEnough() && resolve(undefined));
        void closed.then(resolve);
      }),
  };
}

/** The same, closed at the end of the test. */
export async function dialForTest(url: string) {
  const line = await dial(url);
  defer(() => line.socket.destroy());
  return line;
}
