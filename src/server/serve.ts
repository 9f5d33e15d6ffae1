import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import type { Clients } from '../core/clients.ts';
import type { Forge } from '../core/forge.ts';
import { createHost, databaseUrlOf, type Host, type HostOptions } from '../core/host.ts';
import { errorDiagnosticOf, messageOf } from '../domain/errors.ts';
import { VERSION } from '../domain/version.ts';
import type { Replica } from '../team/replica.ts';
import { removeServerRecord, writeServerRecord } from '../workspace/state-files.ts';
import { stateFolder } from '../workspace/state.ts';
import { allowedHostsFor, listen, oneAtATime, routeConnects } from './http/listen.ts';
import { router } from './http/router.ts';
import { endpointsOf, type Site } from './http/site.ts';
import { KEEP_ALIVE_TIMEOUT_MS, MAX_CONNECTIONS, SHUTDOWN_GRACE_MS } from './limits.ts';
import { openForge } from './open-forge.ts';
import { own } from './ownership.ts';

export interface ServeOptions extends HostOptions {
  readonly port?: number;
  readonly host?: string;
  /** Set when an editor or a bridge started it, and is about to attach. */
  readonly isSpawned?: boolean;
}

export interface RunningServer {
  readonly url: string;
  readonly stateDir: string;
  readonly isReplica: boolean;
  readonly clients: Clients;
  readonly stopped: Promise<void>;
  stop(): Promise<void>;
}

export async function serve(options: ServeOptions): Promise<RunningServer> {
  const address = options.host ?? '127.0.0.1';
  const allowedHosts = allowedHostsFor(address, options.env);
  // A team's replicas agree through their database; a workspace has one owner.
  const lock =
    databaseUrlOf(options.env) === undefined
      ? await own(stateFolder(options.root, options.env), { outwaitsIdleServer: !options.isSpawned })
      : undefined;
  const host = createHost(options, options.isSpawned ? 'spawned' : 'foreground');
  const { stateDir, logger, clients } = host;
  const state = await open(host);
  const instance = randomUUID();

  const draining = new AbortController();
  const requestStop = (): void => draining.abort();
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_TIMEOUT_MS },
    oneAtATime(router({ host, instance, allowedHosts, state, stop: requestStop, draining: draining.signal })),
  );
  server.maxConnections = MAX_CONNECTIONS;
  if (!host.isReplica) routeConnects(server);
  const stopped = once(draining.signal, 'abort').then(async () => {
    if (lock) removeServerRecord(stateDir);
    const hasServed = server.listening;
    await shutDown(server, state);
    if (hasServed) logger.info('Stopped.');
    await lock?.release();
  });
  const stop = (): Promise<void> => {
    requestStop();
    return stopped;
  };

  try {
    const configured = 'forge' in state ? state.forge.registry.current.config.port : 0;
    const url = await listen(server, address, options.port ?? configured, stateDir);
    const { commandKey, editorKey } = host.keys;
    const foreground = !options.isSpawned;
    if (lock)
      writeServerRecord(stateDir, { pid: process.pid, url, instance, foreground, commandKey, editorKey });
    tuneGarbageCollector();
    logger.info(`Forge ${VERSION} is serving on ${url}, as process ${process.pid}.`);
    return { url, stateDir, isReplica: host.isReplica, clients, stopped, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** V8's own guesses fit a page in a browser better than a stream of short calls. */
function tuneGarbageCollector(): void {
  // After a burst of calls it would make their objects among the old ones. There they keep each finished call alive
  // until a full collection, which costs a small call a seventh of its CPU.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // A reply's buffers count towards the next full collection, but not when V8 picks the limit for it, which is up to
  // four times the live heap. With large replies it would pick so little that every eighth one set off another.
  setFlagsFromString('--heap-growing-percent=200');
}

/** A store that cannot be opened leaves the server up, so that `/health` can say why. */
async function open(host: Host): Promise<Site['state']> {
  try {
    const forge = await openForge(host);
    const endpoints = endpointsOf(forge);
    return { forge, endpoints, replica: forge.isReplica ? await replicaOf(forge) : undefined };
  } catch (error) {
    if (host.databaseUrl !== undefined) throw error;
    host.logger.error(`Nothing is served, because the store cannot be opened. ${messageOf(error)}`);
    return { error: errorDiagnosticOf(error) };
  }
}

async function replicaOf(forge: Forge): Promise<Replica> {
  try {
    return await (await import('../team/replica.ts')).startReplica(forge);
  } catch (error) {
    await forge.close(0);
    throw error;
  }
}

async function shutDown(server: Server, state: Site['state']): Promise<void> {
  const { forge, replica } = 'forge' in state ? state : {};
  if (replica && server.listening) {
    forge?.logger.info('Draining.');
    await sleep(replica.drainMs);
  }
  server.close();
  await forge?.close(replica?.graceMs ?? SHUTDOWN_GRACE_MS);
  server.closeAllConnections();
}
