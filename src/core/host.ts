import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ForgeError } from '../domain/errors.ts';
import type { Logger } from '../domain/logger.ts';
import type { Secrets } from '../domain/secrets.ts';
import { loadKeys } from '../workspace/keys.ts';
import { openLog } from '../workspace/log.ts';
import { rememberRoot } from '../workspace/moved.ts';
import { createSecrets } from '../workspace/secrets.ts';
import { locate, stateFolder, type Location } from '../workspace/state.ts';
import { Clients } from './clients.ts';
import { EditorValues } from './editor-values.ts';
import { Keyring, randomKey, type OwnKeys } from './keyring.ts';

export interface HostOptions {
  readonly root: string;
  readonly env: NodeJS.ProcessEnv;
  /** Also shows each line of the log. */
  readonly echo?: (line: string) => void;
}

/** What a process has before its store is open, and still has if the store cannot be opened. */
export interface Host {
  /** The main checkout's workspace, even if the process was started for a worktree. */
  readonly root: string;
  /** Its real path. A worktree's `Forge` has another `root`, and the same `mainRoot`. */
  readonly mainRoot: string;
  readonly env: NodeJS.ProcessEnv;
  readonly stateDir: string;
  readonly databaseUrl?: string;
  /** A command that does its work in its own process, with no server running. */
  readonly isOneShot: boolean;
  /** One of a team's servers, which reads no workspace files. */
  readonly isReplica: boolean;
  readonly logger: Logger;
  readonly secrets: Secrets;
  readonly editorValues: EditorValues;
  readonly keys: OwnKeys;
  readonly keyring: Keyring;
  readonly clients: Clients;
}

export function databaseUrlOf(env: NodeJS.ProcessEnv): string | undefined {
  return env.FORGE_DATABASE_URL?.trim() || undefined;
}

export function createHost(
  { root: given, env, echo }: HostOptions,
  life: 'one-shot' | 'foreground' | 'spawned',
): Host {
  const stateDir = stateFolder(given, env);
  const databaseUrl = databaseUrlOf(env);
  // A checkout that publishes to a team shares nothing with another.
  const { mainRoot, worktree }: Location =
    databaseUrl === undefined ? locate(given, env) : { mainRoot: given };
  const root = worktree === undefined ? given : mainRoot;
  rememberRoot(stateDir, root);
  const isOneShot = life === 'one-shot';
  const clients = new Clients();
  const editorValues = new EditorValues(clients, life === 'spawned');
  const isReplica = databaseUrl !== undefined && !isOneShot;
  // A replica reads no workspace's .env. Its operator may give it a folder with one.
  const sources = isReplica
    ? { root: secretsFolderOf(env), rootName: 'FORGE_SECRETS_DIR' }
    : { root, fromEditor: (name: string) => editorValues.secret(name) };
  const chosenKeys = loadKeys(sources.root ?? stateDir, stateDir, env);
  const keys = { ...chosenKeys, commandKey: randomKey(), editorKey: randomKey() };
  const keyring = new Keyring(keys);
  const isKey = (token: string): boolean => keyring.principalOf(token) !== undefined;
  const secrets = createSecrets({ ...sources, env, alwaysMask: Object.values(keys), isKey });
  const logger = openLog(stateDir, {
    echo,
    json: logsJson(env, isReplica),
    scrub: (text) => secrets.scrub(text),
  });
  return {
    root,
    mainRoot,
    env,
    stateDir,
    databaseUrl,
    isOneShot,
    isReplica,
    logger,
    secrets,
    editorValues,
    keys,
    keyring,
    clients,
  };
}

function secretsFolderOf(env: NodeJS.ProcessEnv): string | undefined {
  const folder = env.FORGE_SECRETS_DIR?.trim();
  if (!folder) return undefined;
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return resolve(folder);
  throw new ForgeError('not_found', `FORGE_SECRETS_DIR is ${folder}, which is no folder.`, {
    fix: 'Give the folder that holds the .env file with the secrets.',
  });
}

function logsJson(env: NodeJS.ProcessEnv, byDefault: boolean): boolean {
  const format = env.FORGE_LOG_FORMAT?.trim().toLowerCase();
  if (!format) return byDefault;
  if (format === 'json' || format === 'text') return format === 'json';
  throw new ForgeError('invalid', 'FORGE_LOG_FORMAT is neither "json" nor "text".');
}
