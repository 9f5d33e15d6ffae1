// A port of its own for one checkout of a repository whose server is shared. It passes every request on.
import { createServer, request as send, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';
import { sendError } from '../control/http/respond.ts';
import { ForgeError } from '../domain/errors.ts';
import { allowedHostsFor, listen, oneAtATime } from './http/listen.ts';
import { bearerOf, checkHostAndOrigin } from './http/router.ts';
import { KEEP_ALIVE_TIMEOUT_MS, MAX_CONNECTIONS, SHUTDOWN_GRACE_MS } from './limits.ts';

export interface ForwardTarget {
  /** With the checkout's prefix. */
  readonly url: string;
  /** The server's key for one that this port's users were given. */
  keyFor(token: string): string;
}

interface ForwardOptions {
  readonly env: NodeJS.ProcessEnv;
  readonly port: number;
  readonly host?: string;
  /** Waits while the server restarts. */
  readonly target: () => Promise<ForwardTarget>;
}

export async function forward(options: ForwardOptions): Promise<{ url: string; stop(): Promise<void> }> {
  const address = options.host ?? '127.0.0.1';
  const allowedHosts = allowedHostsFor(address, options.env);
  const calls = new Set<Promise<unknown>>();

  async function pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkHostAndOrigin(request, allowedHosts);
    if (!request.url?.startsWith('/')) throw new ForgeError('not_found', 'There is no such route.');
    const target = await options.target();
    if (response.destroyed) return;
    const { host: _host, origin: _origin, connection: _connection, ...headers } = request.headers;
    const token = bearerOf(request);
    if (token !== undefined) headers.authorization = `Bearer ${target.keyFor(token)}`;
    const { hostname, port, pathname } = new URL(target.url);
    const path = pathname.replace(/\/$/, '') + request.url;
    const { method } = request;
    const onward = send({
      host: hostname.replace(/^\[|\]$/g, ''),
      port,
      path,
      method,
      headers,
      agent: false,
    });
    onward.on('response', (reply) => {
      const { connection: _closes, ...kept } = reply.headers;
      response.writeHead(reply.statusCode ?? 502, kept).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on('error', () => {
      if (!response.headersSent)
        sendError(response, new ForgeError('unavailable', 'The Forge server stopped.'));
    });
    const closed = new Promise((resolve) => response.once('close', resolve)).then(() => {
      onward.destroy();
      calls.delete(closed);
    });
    if (method === 'POST') calls.add(closed);
    request.pipe(onward);
  }

  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_TIMEOUT_MS },
    oneAtATime((request, response) => {
      pass(request, response).catch((error: unknown) => sendError(response, error));
    }),
  );
  server.maxConnections = MAX_CONNECTIONS;
  return {
    url: await listen(server, address, options.port),
    async stop() {
      server.close();
      let timer;
      const late = new Promise((resolve) => (timer = setTimeout(resolve, SHUTDOWN_GRACE_MS)));
      await Promise.race([Promise.all(calls), late]);
      clearTimeout(timer);
      server.closeAllConnections();
    },
  };
}
