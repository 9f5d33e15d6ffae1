import { lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { systemCodeOf } from '../domain/errors.ts';
import { isInside } from '../workspace/layout.ts';

const isAbsent = (error: unknown): boolean => ['ENOENT', 'ENOTDIR'].includes(systemCodeOf(error) ?? '');

/** The names, without their ending, of a folder's files of one kind. Editors' hidden files are left out. */
export function namesIn(folder: string, ending: string): string[] {
  try {
    return readdirSync(folder)
      .filter((file) => file.endsWith(ending) && !file.startsWith('.'))
      .map((file) => file.slice(0, -ending.length))
      .sort();
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

/** Changes whenever the file does. The change time is in it, since a program can set the modification time. */
export function stampOf(file: string): string {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : '';
  } catch (error) {
    return isAbsent(error) ? '' : 'unreadable';
  }
}

/** The first link at or below these paths of `root` that leads out of `limit`, which is a real path. */
export function linkOutOf(limit: string, root: string, paths: readonly string[]): string | undefined {
  const seen = new Set<string>();
  const waiting = [...paths];
  for (const path of waiting) {
    try {
      const real = realpathSync.native(join(root, path));
      if (!isInside(limit, real)) return path;
      if (seen.has(real) || !lstatSync(real).isDirectory()) continue;
      seen.add(real);
      for (const entry of readdirSync(real, { withFileTypes: true }))
        if (!entry.isFile()) waiting.push(`${path}/${entry.name}`);
    } catch {
      // It is missing, or a link that leads nowhere. Git checks out nothing else that cannot be listed.
    }
  }
  return undefined;
}
