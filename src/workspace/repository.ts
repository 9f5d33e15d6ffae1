// Whether a workspace is in a git worktree, and of which repository. Any folder can claim to be, so both sides must agree.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { messageOf, systemCodeOf } from '../domain/errors.ts';
import { oneLine } from '../domain/text.ts';
import { isInside } from './layout.ts';
import { GIT_TIMEOUT_MS, MAX_GIT_LINK_BYTES } from './limits.ts';
import { readText } from './text.ts';

/** A worktree that its repository lists. All paths are real. */
export interface Worktree {
  /** The worktree's top folder. */
  readonly folder: string;
  /** The main checkout, or the repository itself if it is bare. */
  readonly main: string;
  /** The repository's record of this worktree. */
  readonly gitDir: string;
}

/** The nearest folder at or above this one that has a `.git`. */
export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** In a worktree or a submodule, `.git` is a file that points to the real folder. */
function gitDirOf(folder: string): string {
  const dotGit = join(folder, '.git');
  if (lstatSync(dotGit).isDirectory()) return dotGit;
  const link = readText(dotGit, MAX_GIT_LINK_BYTES) ?? '';
  return realpathSync.native(resolve(folder, link.replace(/^gitdir:/, '').trim()));
}

function linkIn(gitDir: string, name: string): string | undefined {
  const link = readText(join(gitDir, name), MAX_GIT_LINK_BYTES)?.trim();
  return link ? resolve(gitDir, link) : undefined;
}

/**
 * What git's files say of a checkout's top folder, without running git: the worktree, or why its claim to be one is
 * false. Undefined for a main checkout or a submodule.
 */
export function readWorktree(folder: string): Worktree | { problem: string } | undefined {
  try {
    if (!lstatSync(join(folder, '.git')).isFile()) return undefined;
    const gitDir = gitDirOf(folder);
    const claimed = linkIn(gitDir, 'commondir');
    if (claimed === undefined) return undefined;
    const common = realpathSync.native(claimed);
    const back = linkIn(gitDir, 'gitdir');
    const isListed = dirname(gitDir) === join(common, 'worktrees') && back && isFolder(dirname(back), folder);
    if (!isListed) return { problem: 'Its repository does not list this folder as a worktree.' };
    return { folder, main: mainOf(common), gitDir };
  } catch (error) {
    return { problem: `Its .git file leads to no repository (${systemCodeOf(error) ?? messageOf(error)}).` };
  }
}

export function isLinkedWorktree(folder: string): boolean {
  const worktree = readWorktree(folder);
  return worktree !== undefined && !('problem' in worktree);
}

/** A bare repository is often kept as `.bare`, beside a `.git` file that points to it. */
function mainOf(common: string): string {
  const parent = dirname(common);
  if (basename(common) === '.git') return parent;
  const isPointedTo =
    lstatSync(join(parent, '.git'), { throwIfNoEntry: false })?.isFile() && gitDirOf(parent) === common;
  return isPointedTo ? parent : common;
}

function isFolder(path: string, real: string): boolean {
  return existsSync(path) && realpathSync.native(path) === real;
}

const confirmed = new Set<string>();

/** Why git does not take this for a worktree, if it does not. Listing them runs no hook, filter or monitor. */
export function diagnoseWithGit(
  { folder, main, gitDir }: Worktree,
  env: NodeJS.ProcessEnv,
): string | undefined {
  const key = `${folder}\0${gitDir}`;
  if (confirmed.has(key)) return undefined;
  let lines: string[];
  try {
    lines = execFileSync('git', ['--no-pager', '-C', folder, 'worktree', 'list', '--porcelain'], {
      // Windows looks for a program in the working folder first.
      cwd: dirname(process.execPath),
      env: Object.fromEntries(Object.entries(env).filter(([name]) => !/^GIT_/i.test(name))),
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: GIT_TIMEOUT_MS,
      windowsHide: true,
    }).split('\n');
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT')
      return 'Forge asks git whether it is one, and git is not on the PATH.';
    return `Git did not confirm it: ${oneLine(messageOf(error), 500)}`;
  }
  const isThis = (line: string): boolean =>
    line.startsWith('worktree ') && isFolder(resolve(gitDir, line.slice('worktree '.length)), folder);
  if (!lines.some(isThis)) return 'Git does not list this folder as a worktree.';
  if (main === dirname(dirname(gitDir)) && lines[1] !== 'bare')
    return 'Git does not say where its main checkout is, as for a submodule or a separate git folder.';
  confirmed.add(key);
  return undefined;
}

/**
 * The folder of the main checkout that stands where `root` does in the worktree. It need not exist. Undefined if a
 * link or another repository is there, since that may be somebody else's workspace.
 */
export function counterpartOf(root: string, { folder, main }: Worktree): string | undefined {
  const counterpart = join(main, relative(folder, root));
  let existing = counterpart;
  while (!existsSync(existing)) existing = dirname(existing);
  const around = repositoryOf(existing);
  const isInOther = around !== undefined && around !== main && isInside(main, around);
  return isFolder(existing, existing) && !isInOther ? counterpart : undefined;
}
