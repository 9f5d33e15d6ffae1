import { healthSchema, type Health } from '../domain/control/server.ts';
import { ForgeError } from '../domain/errors.ts';
import type { ServerRecord } from '../domain/server-record.ts';
import { CONTROL_PROTOCOL, VERSION } from '../domain/version.ts';
import { routePrefixOf } from '../domain/worktree.ts';
import { tryLock } from '../workspace/lock.ts';
import { readServerRecord } from '../workspace/state-files.ts';
import { locate, stateFolder } from '../workspace/state.ts';
import { send, smallJsonOf } from './http.ts';
import { HEALTH_TIMEOUT_MS } from './limits.ts';

export interface FoundServer {
  readonly record: ServerRecord;
  readonly health: Health;
  readonly stateDir: string;
}

/** Where a workspace's requests go. In a worktree, that is a path on its repository's server. */
export function urlFor({ record }: FoundServer, root: string, env: NodeJS.ProcessEnv = process.env): string {
  return record.url + routePrefixOf(locate(root, env).worktree);
}

/** The workspace's running server. One that speaks another protocol is an error. */
export async function findServer(
  root: string,
  env: NodeJS.ProcessEnv = process.env,
): Promise<FoundServer | undefined> {
  return findServerIn(stateFolder(root, env));
}

/** For repeated looks, since finding a worktree's state folder runs git. */
export async function findServerIn(stateDir: string): Promise<FoundServer | undefined> {
  const found = await probeServer(stateDir);
  if (found && found.health.protocol !== CONTROL_PROTOCOL) throw protocolMismatchError(found);
  return found;
}

/** Finds a running server of any version. No key is sent, because another program may have taken the recorded port. */
export async function probeServer(stateDir: string): Promise<FoundServer | undefined> {
  const record = readServerRecord(stateDir);
  const health = record && (await healthOf(record.url));
  return record && health?.instance === record.instance ? { record, health, stateDir } : undefined;
}

/** A server removes its record as it begins to stop. */
export function isStopping({ record, stateDir }: FoundServer): boolean {
  return readServerRecord(stateDir)?.instance !== record.instance;
}

/**
 * The record of a server whose process is alive, whether or not it answers. The lock is checked instead of the
 * process id, which another program may have reused.
 */
export async function liveServerRecord(stateDir: string): Promise<ServerRecord | undefined> {
  if (!readServerRecord(stateDir)) return undefined;
  const lock = await tryLock(stateDir);
  await lock?.release();
  // Read again, since a new owner removes a dead server's record.
  return lock ? undefined : readServerRecord(stateDir);
}

export function notAnsweringError({ pid }: ServerRecord): ForgeError {
  return new ForgeError('unavailable', `This workspace's server, process ${pid}, does not answer.`, {
    fix: 'It is suspended or busy. Resume that process, as with "fg" in its terminal, or end it.',
  });
}

export async function healthOf(url: string): Promise<Health | undefined> {
  try {
    const response = await send(url, '/health', { signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) });
    return healthSchema.parse(await smallJsonOf(response));
  } catch {
    return undefined;
  }
}

function protocolMismatchError({ health, record }: FoundServer): ForgeError {
  const message = `This workspace's server is Forge ${health.version}, which Forge ${VERSION} cannot talk to.`;
  const fix =
    health.protocol > CONTROL_PROTOCOL
      ? 'Update this Forge; in the editor, then reload the window.'
      : `Reload the windows that use it, or end its process, ${record.pid}.`;
  return new ForgeError('conflict', message, { fix });
}
