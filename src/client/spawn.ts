// Loaded ahead of the rest of the command, so it imports little.
import { spawn } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { errorDiagnosticSchema, ForgeError } from '../domain/errors.ts';
import { stateFolderError } from '../workspace/file-errors.ts';
import {
  OWNER_ONLY,
  readServerRecord,
  readStateFile,
  SERVER_LOG,
  STARTUP_ERROR_FILE,
  stateFolder,
  unwritableState,
} from '../workspace/state.ts';

export interface ServerLaunch {
  readonly root: string;
  readonly serverScript: string;
  readonly env?: NodeJS.ProcessEnv;
  /** By default the running Node, which in the editor is the editor itself. */
  readonly execPath?: string;
  readonly args?: readonly string[];
}

/** The state of a spawned server. Both fields are unset while it runs. */
export interface SpawnState {
  /** When it exited because another process had the workspace's lock. */
  lostAt?: number;
  failure?: () => ForgeError;
}

/** By state folder. */
const earlyStarts = new Map<string, SpawnState>();

/** Starts the workspace's server if none is on record, for a later `ensureServer` to wait for. */
export function startEarly(launch: ServerLaunch): void {
  const stateDir = stateFolder(launch.root, launch.env);
  if (!readServerRecord(stateDir)) earlyStarts.set(stateDir, startServer(launch, stateDir));
}

export function takeEarlyStart(stateDir: string): SpawnState | undefined {
  const start = earlyStarts.get(stateDir);
  earlyStarts.delete(stateDir);
  return start;
}

export function startServer(launch: ServerLaunch, stateDir: string): SpawnState {
  const { root, serverScript, env = process.env, execPath = process.execPath, args = [] } = launch;
  const earlierErrorTime = startupErrorTime(stateDir);
  const log = openCrashLog(stateDir);
  const start: SpawnState = {};
  try {
    spawn(execPath, [resolve(serverScript), '--workspace', resolve(root), ...args], {
      // On Windows, nobody could move or delete a workspace that a process stands in.
      cwd: stateDir,
      env: {
        ...env,
        FORGE_HOME: dirname(stateDir),
        ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: '1' }),
      },
      detached: true,
      windowsHide: true,
      stdio: ['ignore', 'ignore', log],
    })
      .on('error', (error) => (start.failure = () => startFailure(`${error.message}.`, stateDir)))
      .on('exit', (code, signal) => {
        if (code === 0) start.lostAt = performance.now();
        else start.failure = () => exitFailure(signal ?? `exit code ${code}`, stateDir, earlierErrorTime);
      })
      .unref();
  } finally {
    closeSync(log);
  }
  return start;
}

/** Node's crash output goes to the server's log. */
function openCrashLog(stateDir: string): number {
  try {
    return openSync(join(stateDir, SERVER_LOG), 'a', OWNER_ONLY);
  } catch (error) {
    throw stateFolderError(error, stateDir);
  }
}

/** Tells a new startup error from an earlier one. Deleting the old file could hide the error of a concurrent start. */
function startupErrorTime(stateDir: string): number | undefined {
  return statSync(join(stateDir, STARTUP_ERROR_FILE), { throwIfNoEntry: false })?.mtimeMs;
}

function exitFailure(ending: string, stateDir: string, earlierErrorTime: number | undefined): ForgeError {
  const isNew = startupErrorTime(stateDir) !== earlierErrorTime;
  const error = isNew ? readStateFile(stateDir, STARTUP_ERROR_FILE, errorDiagnosticSchema) : undefined;
  if (error) return ForgeError.from(error);
  // On a full disk the server has nowhere to say why.
  return unwritableState(stateDir) ?? startFailure(`It ended with ${ending}.`, stateDir);
}

export function startFailure(cause: string, stateDir: string): ForgeError {
  return new ForgeError('unavailable', `The Forge server did not start. ${cause}`, {
    fix: `See ${join(stateDir, SERVER_LOG)}.`,
  });
}
