import { oneLine } from './text.ts';

const LONGEST_NAME = 40;
const PREFIX = /^\/worktrees\/([\da-f]+)(?=\/|$)/;

/** Whoever makes a worktree names it, so the name is short, and has no quotation mark to break out with. */
export function worktreeName(folder: string): string {
  return oneLine((folder.split(/[\\/]/).at(-1) ?? '').replaceAll('"', "'"), LONGEST_NAME);
}

/** Follows a caller's name. Empty for the main checkout. */
export function inWorktree(folder: string | null | undefined): string {
  return folder ? ` in worktree "${worktreeName(folder)}"` : '';
}

/** What a client puts before every route, to name its checkout. */
export function routePrefixOf(worktree: string | undefined): string {
  if (worktree === undefined) return '';
  const bytes = Array.from(new TextEncoder().encode(worktree), (byte) => byte.toString(16).padStart(2, '0'));
  return `/worktrees/${bytes.join('')}`;
}

/** The worktree that a path claims to be for, and the route that follows. */
export function splitRoutePrefix(path: string): { worktree?: string; path: string } {
  const [prefix, hex] = PREFIX.exec(path) ?? [];
  if (!prefix || !hex) return { path };
  const bytes = Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  return { worktree: new TextDecoder().decode(bytes), path: path.slice(prefix.length) };
}
