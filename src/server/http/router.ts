import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { isIP } from 'node:net';
import { finished } from 'node:stream';
import { sendError, sendJson } from '../../control/http/respond.ts';
import { serveControl, unknownRoute } from '../../control/http/routes.ts';
import type { Person } from '../../core/keyring.ts';
import type { Caller } from '../../domain/caller.ts';
import { errorDiagnosticOf, ForgeError, messageOf } from '../../domain/errors.ts';
import { isLoopback } from '../../domain/team.ts';
import { splitRoutePrefix } from '../../domain/worktree.ts';
import type { ResourceServer } from '../../team/oidc/resource-server.ts';
import type { Replica } from '../../team/replica.ts';
import { STREAM_CHECK_MS } from '../limits.ts';
import { endpointsOf, healthOf, serveReadiness, type Running, type Site } from './site.ts';

interface HttpContext {
  readonly site: Site;
  /** Set on a team's gateway. */
  readonly replica?: Replica;
  /** The folder that the client says it works in. It is checked once the key has been. */
  readonly worktree?: string;
  readonly path: string;
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
}

type Served = Promise<void> | void;

interface Route {
  matches(context: HttpContext): boolean;
  handle(context: HttpContext): Served;
}

/** Each is what it matches, its guard, and its handler. The first match serves the request. */
const ROUTES = [
  route(({ path }) => path === '/mcp' || path === '/mcp/workshop', requireCaller, serveMcp),
  route(({ path }) => path.startsWith('/api/') || path === '/enqueue', requirePerson, serveApi),
  route(({ path, replica }) => !!replica && path === '/metrics', requirePerson, serveMetrics),
  route(isReadOf('/health'), anyone, ({ site, response }) => sendJson(response, 200, healthOf(site))),
  route(isReadOf('/ready'), anyone, ({ site, response }) => serveReadiness(site, response)),
  route(
    ({ path }) => /^\/\.well-known\/oauth-protected-resource(\/mcp)?$/.test(path),
    anyone,
    serveResourceMetadata,
  ),
  // The pages have a sign-in of their own.
  route(({ path }) => path === '' || /^\/ui(\/|$)/.test(path), anyone, serveUi),
];
const NOT_FOUND = route(
  () => true,
  anyone,
  () => {
    throw unknownRoute();
  },
);

/** A load balancer or Prometheus reaches each replica by its address, and not by the team's name for them all. */
const PROBES = new Set(['/health', '/ready', '/metrics']);

export function router(site: Site): RequestListener {
  const replica = 'forge' in site.state ? site.state.replica : undefined;
  return (request, response) => {
    const fail = (error: unknown): void => {
      // The query may hold an issuer's code.
      if (!(error instanceof ForgeError))
        site.host.logger.error(`${request.method} ${pathOf(request)}: ${messageOf(error)}`);
      sendError(response, error);
    };
    // A proxy then has no idle connection left that the stop could cut under a request.
    if (site.draining.aborted) response.setHeader('connection', 'close');
    try {
      const { worktree, path } = splitRoutePrefix(pathOf(request));
      const context = { site, replica, worktree, path, request, response };
      const found = ROUTES.find((one) => one.matches(context)) ?? NOT_FOUND;
      found.handle(context)?.catch(fail);
    } catch (error) {
      fail(error);
    }
  };
}

/** Every route checks `Host` and `Origin`, after its guard. */
function route<Admitted>(
  matches: Route['matches'],
  guard: (context: HttpContext) => Admitted,
  serve: (context: HttpContext, admitted: Admitted) => Served,
): Route {
  return {
    matches,
    handle(context) {
      const { site, path, request } = context;
      const admitted = guard(context);
      checkHostAndOrigin(request, site.allowedHosts, site.host.isReplica && PROBES.has(path));
      return serve(context, admitted);
    },
  };
}

function anyone(): void {}

/** A key is known at once. A token is checked later, when the request has passed the cheaper checks. */
function requireCaller({ site, replica, request }: HttpContext): Caller | ResourceServer {
  const admitted = site.host.keyring.principalOf(bearerOf(request))?.caller ?? replica?.resourceServer;
  if (!admitted) throw wrongKey('a key that calls tools, such as FORGE_MCP_KEY');
  return admitted;
}

async function requireToken(
  { site, request, response }: HttpContext,
  server: ResourceServer,
): Promise<Caller> {
  const token = bearerOf(request);
  try {
    return site.host.keyring.apartFromKeys(await server.callerOf(token));
  } catch (error) {
    if (errorDiagnosticOf(error).code === 'unauthorized')
      response.setHeader('www-authenticate', server.challenge(token !== undefined));
    throw error;
  }
}

function requirePerson({ site, request }: HttpContext): Person {
  const person = site.host.keyring.principalOf(bearerOf(request))?.person;
  if (!person) throw wrongKey('a key that decides, such as FORGE_ADMIN_KEY');
  return person;
}

function serveMcp(context: HttpContext, caller: Caller | ResourceServer): Served {
  if (!('keyId' in caller)) return requireToken(context, caller).then((found) => serveMcp(context, found));
  const { path, request, response } = context;
  return whenRunning(context, ({ endpoints }) => {
    const endpoint = endpoints.get(path);
    if (!endpoint) throw unknownRoute();
    endpoint.handle(request, response, caller);
    if (request.method === 'GET' || request.headers['mcp-method'] === 'subscriptions/listen')
      endWithCredential(context);
  });
}

/** A stream of notifications never ends by itself, so its key or token is checked again. The client then opens another. */
function endWithCredential(context: HttpContext): void {
  const { request, response } = context;
  const check = async (): Promise<void> => {
    const admitted = requireCaller(context);
    if (!('keyId' in admitted)) await admitted.callerOf(bearerOf(request));
  };
  const timer = setInterval(() => void check().catch(() => response.end()), STREAM_CHECK_MS).unref();
  // It also takes the error of a notification that comes just after the end.
  finished(response, () => clearInterval(timer));
}

function serveApi(context: HttpContext, person: Person): Served {
  const { site, path, request, response } = context;
  // A server whose store did not open has no control API, but must still stop when asked.
  if (path === '/api/control/shutdown' && 'error' in site.state) site.stop();
  return whenRunning(context, ({ forge }) => {
    const token = bearerOf(request);
    const isValid = (): boolean => person.via !== 'named' || forge.keyring.principalOf(token) !== undefined;
    return serveControl(path, request, response, { forge, person, isValid, stop: site.stop });
  });
}

function serveMetrics({ replica, request, response }: HttpContext): Served {
  if (!replica || !isRead(request)) throw unknownRoute();
  return replica.serveMetrics(response);
}

async function serveResourceMetadata({ replica, request, response }: HttpContext): Promise<void> {
  if (!replica?.resourceServer || !isRead(request)) throw unknownRoute();
  sendJson(response, 200, await replica.resourceServer.metadata());
}

function serveUi({ replica, path, request, response }: HttpContext): Served {
  if (replica && path !== '') return replica.serveUi(path, request, response);
  if (!replica || !isRead(request)) throw unknownRoute();
  response.writeHead(302, { location: '/ui' }).end();
}

/** Refuses if the store did not open, or if a replica's view of the keys is too old. */
function whenRunning(
  { site: { state }, worktree }: HttpContext,
  serve: (running: Running) => Served,
): Served {
  if ('error' in state) throw ForgeError.from({ ...state.error, code: 'unavailable' });
  if (worktree !== undefined)
    return state.forge.inWorktree(worktree).then((forge) => serve({ forge, endpoints: endpointsOf(forge) }));
  return state.replica ? state.replica.checkRecent().then(() => serve(state)) : serve(state);
}

function isRead({ method }: IncomingMessage): boolean {
  return method === 'GET' || method === 'HEAD';
}

function isReadOf(wanted: string): Route['matches'] {
  return ({ path, request }) => path === wanted && isRead(request);
}

function pathOf({ url = '/' }: IncomingMessage): string {
  const [path = ''] = url.split('?', 1);
  return path.endsWith('/') ? path.slice(0, -1) : path;
}

function wrongKey(wanted: string): ForgeError {
  return new ForgeError('unauthorized', 'The key is missing or wrong.', {
    fix: `Send "Authorization: Bearer <key>" with ${wanted}.`,
  });
}

export function bearerOf({ headers }: IncomingMessage): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(headers.authorization ?? '')?.[1];
}

/**
 * Refuses a request for a foreign host, as DNS rebinding makes, and one from a page that this server did not serve.
 * The host's port is not compared, since a forwarded port differs.
 */
export function checkHostAndOrigin(
  { headers: { host = '', origin } }: IncomingMessage,
  allowedHosts: readonly string[],
  allowsAddress = false,
): void {
  const name = host.replace(/:\d+$/, '').toLowerCase();
  const isAllowedAddress = allowsAddress && isIP(name.replace(/^\[|\]$/g, '')) !== 0;
  if (!isLoopback(name) && !allowedHosts.includes(name) && !isAllowedAddress) {
    throw new ForgeError('forbidden', 'This server does not answer to that Host.');
  }
  if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
    throw new ForgeError('forbidden', 'This server takes no requests from that Origin.');
  }
}
