import type { ServerResponse } from 'node:http';
import { sendJson } from '../../control/http/respond.ts';
import type { Forge } from '../../core/forge.ts';
import type { Host } from '../../core/host.ts';
import type { Health } from '../../domain/control/server.ts';
import { describe, type ErrorDiagnostic } from '../../domain/errors.ts';
import { CONTROL_PROTOCOL, VERSION } from '../../domain/version.ts';
import { McpEndpoint } from '../../mcp/endpoint.ts';
import { servedProvider } from '../../mcp/providers/served.ts';
import { workshopProvider } from '../../mcp/providers/workshop.ts';
import type { Replica } from '../../team/replica.ts';

export interface Running {
  readonly forge: Forge;
  /** By path. */
  readonly endpoints: ReadonlyMap<string, McpEndpoint>;
  readonly replica?: Replica;
}

const endpointsByForge = new WeakMap<Forge, Running['endpoints']>();

/** Each checkout has its own, which close with it. */
export function endpointsOf(forge: Forge): Running['endpoints'] {
  const known = endpointsByForge.get(forge);
  if (known) return known;
  const { logger, isReplica } = forge;
  const sharedStore = isReplica ? forge.store : undefined;
  const endpoints = new Map([['/mcp', new McpEndpoint(servedProvider(forge), { logger, sharedStore })]]);
  if (!isReplica) endpoints.set('/mcp/workshop', new McpEndpoint(workshopProvider(forge), { logger }));
  for (const endpoint of endpoints.values()) forge.onClose(() => endpoint.close());
  endpointsByForge.set(forge, endpoints);
  return endpoints;
}

export interface Site {
  readonly host: Host;
  readonly instance: string;
  readonly allowedHosts: readonly string[];
  /** What serves requests, or why the store could not be opened. */
  readonly state: Running | { readonly error: ErrorDiagnostic };
  readonly stop: () => void;
  /** Fires when it is asked to stop, which may be some time before it does. */
  readonly draining: AbortSignal;
}

/** Anyone may ask, so a team's gateway keeps the name of its database for the log. */
const TEAM_STORE_MESSAGE = "The store has a problem. The server's log says which.";

/** `/health`: the process lives. It stays 200 while the store is away, since a restart would not help. */
export function healthOf({ instance, state, host }: Site): Health {
  const problem = 'error' in state ? describe(state.error) : state.forge.store.warnings()[0];
  return {
    status: problem ? 'degraded' : 'ok',
    version: VERSION,
    protocol: CONTROL_PROTOCOL,
    instance,
    problem: problem && host.isReplica ? TEAM_STORE_MESSAGE : problem,
  };
}

/** Probes that come together share one look at the store. */
const looking = new WeakMap<Site, Promise<boolean>>();

/** `/ready`: it should be sent traffic. */
export async function serveReadiness(site: Site, response: ServerResponse): Promise<void> {
  if (site.draining.aborted) return sendJson(response, 503, { status: 'draining' });
  let look = looking.get(site);
  if (!look) looking.set(site, (look = isWritable(site).finally(() => looking.delete(site))));
  if (await look) sendJson(response, 200, { status: 'ready' });
  else sendJson(response, 503, { status: 'store unavailable' });
}

async function isWritable({ state }: Site): Promise<boolean> {
  if ('error' in state) return false;
  return state.forge.store.ping().then(
    () => true,
    () => false,
  );
}
