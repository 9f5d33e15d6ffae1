import { once } from 'node:events';
import { ServerResponse, type IncomingMessage, type RequestListener, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { ForgeError, messageOf, systemCodeOf } from '../../domain/errors.ts';
import { isLoopback } from '../../domain/team.ts';
import { cleanValue } from '../../workspace/env-file.ts';
import { rememberedPort, rememberPort } from '../../workspace/state-files.ts';
import { MAX_PIPELINED_REQUESTS } from '../limits.ts';

/** The names that clients may reach this server by, beyond loopback's. Listening there needs them, and chosen keys. */
export function allowedHostsFor(address: string, env: NodeJS.ProcessEnv): string[] {
  const names = cleanValue(env.FORGE_ALLOWED_HOSTS)?.match(/[^\s,]+/g) ?? [];
  const missing = [
    ...(names.length === 0 ? ['FORGE_ALLOWED_HOSTS'] : []),
    ...['FORGE_MCP_KEY', 'FORGE_ADMIN_KEY'].filter((name) => cleanValue(env[name]) === undefined),
  ];
  if (!isLoopback(address) && missing.length > 0) {
    throw new ForgeError('invalid', `Listening on ${address} lets other machines in.`, {
      fix: `Set ${missing.join(', ')} first. FORGE_ALLOWED_HOSTS lists the names that clients use, such as forge.example.com.`,
    });
  }
  return names.map(hostNameOf);
}

/** People also paste the gateway's address. */
function hostNameOf(entry: string): string {
  const name = URL.parse(entry.includes('://') ? entry : `http://${entry}`)?.hostname;
  if (name && !name.includes('*')) return name;
  throw new ForgeError('invalid', `FORGE_ALLOWED_HOSTS holds "${entry}", which is no host's name.`, {
    fix: 'List each name in full, such as forge.example.com. An IPv6 address goes in square brackets.',
  });
}

/** Returns the server's URL. Port 0 takes the one that it had before, so that clients find it again, or else a free one. */
export async function listen(
  server: Server,
  address: string,
  wanted: number,
  stateDir?: string,
): Promise<string> {
  const bind = (port: number): Promise<unknown> => once(server.listen(port, address), 'listening');
  try {
    if (wanted === 0) await bind((stateDir && rememberedPort(stateDir)) || 0).catch(() => bind(0));
    else await bind(wanted);
  } catch (error) {
    const isBusy = systemCodeOf(error) === 'EADDRINUSE';
    const message = isBusy
      ? `Port ${wanted} is busy: another program is using it.`
      : `Cannot listen on ${address}: ${messageOf(error)}.`;
    throw new ForgeError('conflict', message, {
      fix: 'Choose another with --port, or with "port" in forge.config.local.json.',
    });
  }
  const bound = server.address();
  const port = typeof bound === 'object' && bound ? bound.port : wanted;
  if (wanted === 0 && stateDir) rememberPort(stateDir, port);
  const reachable = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}

/**
 * Serves a connection's requests one after another. Node would start those that a client sends ahead all at once, keep
 * their answers in memory, and never tell them when the connection has gone.
 */
export function oneAtATime(listener: RequestListener): RequestListener {
  const queued = new WeakMap<Socket, number>();
  return (request, response) => {
    if (response.socket) return listener(request, response);
    const { socket } = request;
    const count = (change: number): number => {
      const total = (queued.get(socket) ?? 0) + change;
      queued.set(socket, total);
      return total;
    };
    if (count(1) > MAX_PIPELINED_REQUESTS) return void socket.destroy();
    response.once('socket', () => {
      count(-1);
      // Node is not done with handing the socket over.
      process.nextTick(listener, request, response);
    });
  };
}

/** Node hands over a CONNECT with no response. With one, it takes the same route and checks as any other request. */
export function routeConnects(server: Server): void {
  server.on('connect', (request: IncomingMessage) => {
    const socket = request.socket.on('error', () => {});
    const response = new ServerResponse(request).on('finish', () => socket.destroySoon());
    response.shouldKeepAlive = false;
    try {
      response.assignSocket(socket);
    } catch {
      // It was sent ahead, and the answer to another request has the socket.
      return void socket.destroy();
    }
    server.emit('request', request, response);
  });
}
