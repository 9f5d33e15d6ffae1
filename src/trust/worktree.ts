// What a person must know of trust in a git worktree, which shares all that is accepted with its repository.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ForgeError, type Diagnostic } from '../domain/errors.ts';
import type { Change } from '../domain/trust.ts';
import type { Registry } from '../registry/registry.ts';
import { CONFIG_FILE, ENV_FILE, LOCAL_CONFIG_FILE, LOCK_FILE } from '../workspace/layout.ts';
import { MAX_SETTINGS_BYTES } from '../workspace/limits.ts';
import { locate } from '../workspace/state.ts';
import { readText } from '../workspace/text.ts';

/** A repository has one accepted config and one accepted text of a skill, while a tool has a version for each branch. */
export function withReach<One extends Change>(change: One): One {
  if (change.problem !== undefined || (change.kind !== 'config' && change.kind !== 'skill')) return change;
  const reach = `Once accepted here, this ${change.kind} holds in the main checkout and every worktree.`;
  return { ...change, caution: [change.caution ?? [], reach].flat().join(' ') };
}

/** The main checkout would revoke the tool again at once. */
export function refuseIfRetiredInMain(registry: Registry, names: readonly string[]): void {
  const retired = registry.retiredInMain();
  const name = names.find((one) => retired.has(one));
  if (name === undefined) return;
  throw new ForgeError(
    'conflict',
    `The main checkout's ${LOCK_FILE} retires ${name} for every worktree, so no tool was accepted.`,
    { fix: `Leave it out, or first run "forge-mcp promote ${name}" in ${registry.main?.root}.` },
  );
}

/** A worktree's own secrets and local settings, where they are no copy of the main checkout's. */
export function unreadFiles({ main, root }: Registry): Diagnostic[] {
  if (!main) return [];
  return [ENV_FILE, LOCAL_CONFIG_FILE]
    .filter((file) => existsSync(join(root, file)) && !isCopy(join(root, file), join(main.root, file)))
    .map((file) => ({
      severity: 'warning',
      file,
      message: `This worktree's ${file} is not read.`,
      fix: `Put what you need of it in ${join(main.root, file)}.`,
    }));
}

function isCopy(file: string, original: string): boolean {
  try {
    return readText(file, MAX_SETTINGS_BYTES) === readText(original, MAX_SETTINGS_BYTES);
  } catch {
    return false;
  }
}

/** Why a folder that looks like a worktree is treated as a clone. */
export function whyApart({ root, publishes }: Registry, env: NodeJS.ProcessEnv): Diagnostic[] {
  const apart = publishes || !existsSync(root) ? undefined : locate(root, env).apart;
  if (!apart) return [];
  const message = `This folder does not share a repository's trust and secrets, as a worktree does. ${apart.message}`;
  return [{ severity: 'warning', file: CONFIG_FILE, message, fix: apart.fix }];
}

/** For every listing. A person who has trusted a folder that is apart needs no reminder. */
export function worktreeNotices(registry: Registry, env: NodeJS.ProcessEnv): Diagnostic[] {
  return [...unreadFiles(registry), ...(registry.current.isConfigAccepted ? [] : whyApart(registry, env))];
}
