import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';

const MEBIBYTE = Buffer.alloc(1 << 20, 'a');
export const GZIP_BOMB = Buffer.concat(Array(4096).fill(gzipSync(MEBIBYTE)));

export const hang = () => new Promise<void>(() => {});

export function reset(response: ServerResponse) {
  response.socket!.resetAndDestroy();
  return hang();
}

export function drip(response: ServerResponse, piece = 'a') {
  const timer = setInterval(() => response.write(piece), 10);
  response.on('close', () => clearInterval(timer)).flushHeaders();
}

export function flood(response: ServerResponse, piece: string | Buffer = MEBIBYTE) {
  response.on('drain', () => setImmediate(() => response.write(piece))).write(piece);
}

/** Endless bytes, each in a chunk of its own. */
export function crumble(response: ServerResponse) {
  const [socket, crumbs] = [response.socket!, '1\r\na\r\n'.repeat(20_000)];
  response.flushHeaders();
  socket.on('drain', () => setImmediate(() => socket.write(crumbs)));
  while (socket.write(crumbs));
}

export const gzipped = (body: string | Buffer) => ({ headers: { 'content-encoding': 'gzip' }, body });
