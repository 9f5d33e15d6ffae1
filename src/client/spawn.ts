// Loaded ahead of the rest of the command, so it imports little.
import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { stateFolderError } from '../workspace/file-errors.ts';
import {
  OWNER_ONLY,
  SERVER_LOG,
  SERVER_RECORD,
  STARTUP_ERROR_FILE,
  stateFolder,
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
  /** `isExplained` if it left a file that says more. */
  failure?: { readonly cause: string; readonly isExplained?: boolean };
}

/** By state folder. */
const earlyStarts = new Map<string, SpawnState>();

/** Starts the workspace's server if none is on record, for a later `ensureServer` to wait for. */
export function startEarly(launch: ServerLaunch): void {
  const stateDir = stateFolder(launch.root, launch.env);
  if (!existsSync(join(stateDir, SERVER_RECORD))) earlyStarts.set(stateDir, startServer(launch, stateDir));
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
      .on('error', (error) => (start.failure = { cause: `${error.message}.` }))
      .on('exit', (code, signal) => {
        if (code === 0) start.lostAt = performance.now();
        else
          start.failure = {
            cause: `It ended with ${signal ?? `exit code ${code}`}.`,
            isExplained: startupErrorTime(stateDir) !== earlierErrorTime,
          };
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
