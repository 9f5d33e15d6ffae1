import { createHash, randomUUID } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import envPaths from 'env-paths';
import { ForgeError } from '../domain/errors.ts';
import { fileError, isMissing, stateFolderError } from './file-errors.ts';
import { isInside } from './layout.ts';
import { counterpartOf, diagnoseWithGit, readWorktree, repositoryOf } from './repository.ts';

export const SERVER_LOG = 'server.log';
/** Where a detached server that cannot start says why. */
export const STARTUP_ERROR_FILE = 'startup-problem.json';
export const STORE_FOLDER = 'store';
export const SERVER_RECORD = 'server.json';

export const OWNER_ONLY = 0o600;

/** Where the state folders live. */
export function forgeHome(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.FORGE_HOME?.trim() || envPaths('forge-mcp', { suffix: '' }).data);
}

/** Where a workspace's trust, secrets and server are. */
export interface Location {
  /** The real path of the workspace, or of its counterpart in the main checkout if it is in a worktree. */
  readonly mainRoot: string;
  /** The top folder of the git worktree that it is in. */
  readonly worktree?: string;
  /** Why it shares nothing with a repository, though it looks like a worktree. */
  readonly apart?: { readonly message: string; readonly fix: string };
}

/** A main checkout runs no git. */
export function locate(root: string, env: NodeJS.ProcessEnv = process.env): Location {
  const real = realRoot(root);
  const top = repositoryOf(real);
  const worktree = top === undefined ? undefined : readWorktree(top);
  if (!worktree) return { mainRoot: real };
  const apart = (message: string, fix: string): Location => ({ mainRoot: real, apart: { message, fix } });
  if ('problem' in worktree)
    return apart(worktree.problem, 'If it or its repository was moved, run "git worktree repair".');

  const own = statePathOf(real, env);
  if (hasContent(join(own, STORE_FOLDER))) {
    const fix = `To share the repository's, run "forge-mcp stop" here and delete ${own}.`;
    return apart('It has a state folder of its own, with what was accepted and logged here.', fix);
  }
  const problem = diagnoseWithGit(worktree, env);
  if (problem) return apart(problem, 'See that "git worktree list" works here, and names the main checkout.');
  const mainRoot = counterpartOf(real, worktree);
  if (mainRoot !== undefined) return { mainRoot, worktree: worktree.folder };
  return apart(
    'In the main checkout, this folder is a link or belongs to another repository.',
    'Trust it here, as in a clone.',
  );
}

/** A store that was only tested for room, as the doctor does, has an empty journal. */
function hasContent(store: string): boolean {
  const isEmpty = (name: string): boolean =>
    statSync(join(store, name), { throwIfNoEntry: false })?.size === 0;
  return existsSync(store) && !readdirSync(store).every(isEmpty);
}

/** The counterpart of a workspace in `folder`, if that is a worktree of its repository. Git is asked only once its files agree. */
export function workspaceIn(folder: string, mainRoot: string, env: NodeJS.ProcessEnv): string | undefined {
  const worktree = readWorktree(folder);
  if (!worktree || 'problem' in worktree || !isInside(worktree.main, mainRoot)) return undefined;
  const root = join(folder, relative(worktree.main, mainRoot));
  const found = existsSync(root) ? locate(root, env) : undefined;
  return found?.mainRoot === mainRoot && found.worktree === folder ? root : undefined;
}

/** Where a workspace's local settings and CA files are. A checkout that publishes to a team has its own. */
export function localRootOf(root: string, env: NodeJS.ProcessEnv = process.env): string {
  if (env.FORGE_DATABASE_URL?.trim() || !existsSync(root)) return root;
  const { mainRoot, worktree } = locate(root, env);
  return worktree === undefined ? root : mainRoot;
}

function statePathOf(real: string, env: NodeJS.ProcessEnv): string {
  const label = basename(real)
    .replace(/[^\w-]/g, '_')
    .slice(0, 24);
  const digest = createHash('sha256').update(real).digest('hex').slice(0, 16);
  return join(forgeHome(env), `${label}-${digest}`);
}

/** The workspace's folder under `FORGE_HOME`, which its worktrees share. It is made if need be. */
export function stateFolder(root: string, env: NodeJS.ProcessEnv = process.env): string {
  const folder = statePathOf(locate(root, env).mainRoot, env);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (process.platform !== 'win32' && statSync(folder).mode & 0o077) chmodSync(folder, 0o700);
  } catch (error) {
    throw stateFolderError(error, folder);
  }
  return folder;
}

/** The native call also settles the case of letters, in which an editor and a shell differ on Windows. */
function realRoot(root: string): string {
  try {
    return realpathSync.native(root);
  } catch (error) {
    if (!isMissing(error)) throw fileError(error, `open the workspace ${root}`);
    throw new ForgeError('not_found', `The workspace ${root} does not exist.`, { fix: 'Check the path.' });
  }
}

/** Why the state folder cannot be written just now, if it cannot. */
export function unwritableState(stateDir: string): ForgeError | undefined {
  const probe = join(stateDir, `.${randomUUID()}.tmp`);
  try {
    try {
      writeFileSync(probe, 'probe');
    } finally {
      rmSync(probe, { force: true });
    }
    return undefined;
  } catch (error) {
    return stateFolderError(error, stateDir);
  }
}
