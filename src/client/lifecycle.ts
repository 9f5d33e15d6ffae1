import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorDiagnosticSchema } from '../domain/diagnostic.ts';
import { ForgeError } from '../domain/errors.ts';
import type { ServerRecord } from '../domain/server-record.ts';
import { readStateFile } from '../workspace/state-files.ts';
import { SERVER_LOG, STARTUP_ERROR_FILE, stateFolder, unwritableState } from '../workspace/state.ts';
import { controlClient } from './control.ts';
import { findServerIn, liveServerRecord, notAnsweringError, probeServer, type FoundServer } from './find.ts';
import { RESPAWN_MS, START_POLL_MS, START_TIMEOUT_MS, STOP_TIMEOUT_MS } from './limits.ts';
import { startServer, takeEarlyStart, type ServerLaunch, type SpawnState } from './spawn.ts';

/** The workspace's server, started if need be. It outlives this process. */
export async function ensureServer(launch: ServerLaunch, signal?: AbortSignal): Promise<FoundServer> {
  const stateDir = stateFolder(launch.root, launch.env);
  let start = takeEarlyStart(stateDir);
  for (
    const deadline = performance.now() + START_TIMEOUT_MS;
    performance.now() < deadline;
    await sleep(START_POLL_MS)
  ) {
    const found = await findServerIn(stateDir);
    signal?.throwIfAborted();
    if (found) return found;
    if (start?.failure) throw explain(start.failure, stateDir);
    // The lock may belong to a one-shot command or a stopping server, so the start is retried.
    const isDue = !start || (start.lostAt !== undefined && performance.now() - start.lostAt > RESPAWN_MS);
    if (isDue) start = startServer(launch, stateDir);
  }
  const unresponsive = await liveServerRecord(stateDir);
  if (unresponsive) throw notAnsweringError(unresponsive);
  const cause =
    start?.lostAt === undefined ? 'It does not answer.' : 'Another Forge process holds the workspace.';
  throw startFailure(cause, stateDir);
}

function explain({ cause, isExplained }: NonNullable<SpawnState['failure']>, stateDir: string): ForgeError {
  const error = isExplained ? readStateFile(stateDir, STARTUP_ERROR_FILE, errorDiagnosticSchema) : undefined;
  if (error) return ForgeError.from(error);
  // On a full disk the server has nowhere to say why.
  return unwritableState(stateDir) ?? startFailure(cause, stateDir);
}

function startFailure(cause: string, stateDir: string): ForgeError {
  return new ForgeError('unavailable', `The Forge server did not start. ${cause}`, {
    fix: `See ${join(stateDir, SERVER_LOG)}.`,
  });
}

/** Asks a server to stop, and waits until it has begun to. */
export async function stopServer({ record, stateDir }: FoundServer): Promise<void> {
  const signal = AbortSignal.timeout(STOP_TIMEOUT_MS);
  // The server may exit before it replies, or another client may have asked first.
  await controlClient(record.url, record.commandKey)
    .call('shutdown', {}, { signal })
    .catch(() => undefined);
  const current = async (): Promise<ServerRecord | undefined> =>
    (await probeServer(stateDir))?.record ?? liveServerRecord(stateDir);
  while ((await current())?.instance === record.instance) {
    if (signal.aborted) {
      const fix = `End its process, ${record.pid}.`;
      throw new ForgeError('unavailable', 'The Forge server was asked to stop, and has not.', { fix });
    }
    await sleep(START_POLL_MS);
  }
}
