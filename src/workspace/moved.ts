import { createHash } from 'node:crypto';
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { writeJson } from './atomic.ts';
import { isMissing } from './file-errors.ts';
import { CONFIG_FILE } from './layout.ts';
import { readStateFile } from './state-files.ts';
import { OWNER_ONLY } from './state.ts';

const ORIGIN_FILE = 'workspace.json';
const originSchema = z.object({
  root: z.string(),
  identity: z.string().optional(),
  movedFrom: z.string().optional(),
  movedAt: z.number().optional(),
});

/** A state folder whose workspace is no longer at `root`. */
export interface LeftState {
  readonly folder: string;
  readonly root: string;
  /** Whether the file system shows that the workspace asking is that very folder, and no other clone. */
  readonly isSameFolder: boolean;
}

/** A state folder's name ends in a hash of its workspace's real path, so a path can be proved but not read from it. */
export function isStateOf(folder: string, root: string): boolean {
  return folder.endsWith(`-${createHash('sha256').update(root).digest('hex').slice(0, 16)}`);
}

/** Notes the workspace's path in its state folder, so that the state can be found after a move. */
export function rememberRoot(stateDir: string, root: string, movedFrom?: string): void {
  try {
    const real = realpathSync.native(root);
    if (!isStateOf(stateDir, real)) return;
    const known = originOf(stateDir);
    const move = movedFrom && { movedFrom, movedAt: Date.now() };
    const origin = { ...known, ...move, root: real, identity: identityOf(real) };
    if (move || known?.root !== real || known.identity !== origin.identity)
      writeJson(join(stateDir, ORIGIN_FILE), origin, { mode: OWNER_ONLY });
  } catch {
    // Forge also starts on a full disk, and the next start tries again.
  }
}

/**
 * What a folder keeps when it is renamed, and no clone or copy can bring. A deleted folder's inode is soon used again,
 * so a time goes with it: the folder's birth or, where the file system keeps none, the config's last change.
 */
function identityOf(root: string): string | undefined {
  const { ino, birthtimeNs } = statSync(root, { bigint: true });
  const time =
    birthtimeNs || statSync(join(root, CONFIG_FILE), { bigint: true, throwIfNoEntry: false })?.ctimeNs;
  return time ? `${ino}-${time}` : undefined;
}

/** The path whose state was taken over, until another workspace has been there: its secrets are its own. */
export function takenOverFrom(stateDir: string): string | undefined {
  const { movedFrom, movedAt = 0 } = originOf(stateDir) ?? {};
  if (movedFrom === undefined) return undefined;
  const home = dirname(stateDir);
  const name = readdirSync(home).find((one) => isStateOf(one, movedFrom));
  const noted = name && statSync(join(home, name, ORIGIN_FILE), { throwIfNoEntry: false });
  return noted && noted.mtimeMs > movedAt ? undefined : movedFrom;
}

function originOf(stateDir: string): z.infer<typeof originSchema> | undefined {
  return readStateFile(stateDir, ORIGIN_FILE, originSchema);
}

/** The state folders beside `stateDir` whose workspaces are known to be gone. With `from`, only that path's. */
export function leftStates(stateDir: string, root: string, from?: string): LeftState[] {
  const home = dirname(stateDir);
  const identity = identityOf(root);
  return readdirSync(home).flatMap((name) => {
    const folder = join(home, name);
    const label = /^(.*)-[\da-f]{16}$/.exec(name)?.[1];
    if (label === undefined || folder === stateDir) return [];
    try {
      const origin = originOf(folder);
      const paths =
        from === undefined ? [origin?.root ?? guessesFor(label, root)].flat() : [realPathOf(from)];
      const old = paths.find((path) => isStateOf(folder, path));
      const isSameFolder = identity !== undefined && origin?.identity === identity;
      return old !== undefined && isGone(old) ? [{ folder, root: old, isSameFolder }] : [];
    } catch {
      // What cannot be read is not known to be gone.
      return [];
    }
  });
}

/** The first release noted no path. These are where a folder was if it was renamed, or moved down the tree. */
function guessesFor(label: string, root: string): string[] {
  const parent = dirname(root);
  return parent === root ? [] : [join(parent, label), ...guessesFor(label, parent)];
}

/** A link that was left in its place leads to another state folder, so that counts as gone too. */
function isGone(root: string): boolean {
  try {
    return realpathSync.native(root) !== root;
  } catch (error) {
    if (isMissing(error)) return true;
    throw error;
  }
}

/** The real path that a missing folder had, as far as its parents still tell. */
function realPathOf(path: string): string {
  const parent = dirname(resolve(path));
  if (parent === resolve(path)) return parent;
  const exists = statSync(parent, { throwIfNoEntry: false }) !== undefined;
  return join(exists ? realpathSync.native(parent) : realPathOf(parent), basename(resolve(path)));
}
