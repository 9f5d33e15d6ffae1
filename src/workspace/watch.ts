import { readdirSync, statSync, watch, type FSWatcher } from 'node:fs';
import { basename, join } from 'node:path';
import { isMissing } from './file-errors.ts';
import { CONFIG_FILE, FORGE_DIR, LOCAL_CONFIG_FILE, LOCK_FILE } from './layout.ts';

const QUIET_MS = 40;
/** A steady stream of changes is still reported this often. */
const LONGEST_DELAY_MS = 500;
/** Stands in for events while the system has no watchers left. */
const POLL_MS = 2000;
/** Reaches `forge/skills/<name>/<folder>`. */
const DEEPEST_FOLDER = 3;

/** On Windows and macOS these are found in any case of letters. */
const WATCHED_IN_ROOT = new Set([CONFIG_FILE, LOCAL_CONFIG_FILE, LOCK_FILE, FORGE_DIR]);

/** Calls `onChange` soon after the config, the lock file or anything under `forge/` may have changed. */
export function watchWorkspace(root: string, onChange: () => void): { close(): void } {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let firstChangeAt: number | undefined;

  function schedule(delay: number): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      firstChangeAt = undefined;
      rewatch();
      onChange();
    }, delay).unref();
  }

  function noteChange(): void {
    const now = performance.now();
    firstChangeAt ??= now;
    if (now - firstChangeAt < LONGEST_DELAY_MS) schedule(QUIET_MS);
  }

  function add(folder: string, matters: (name: string) => boolean): void {
    const watcher = watch(folder, { persistent: false }, (_event, name) => {
      if (name === null || matters(name)) noteChange();
    });
    watchers.push(watcher.on('error', noteChange));
  }

  /** A folder is watched before it is listed, so that nothing made meanwhile is missed. */
  function addTree(folder: string, depth: number): void {
    try {
      if (!statSync(folder).isDirectory()) return;
      add(folder, (name) => !name.startsWith('.'));
      if (depth === DEEPEST_FOLDER) return;
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        if (!entry.isFile() && !entry.name.startsWith('.')) addTree(join(folder, entry.name), depth + 1);
      }
    } catch (error) {
      if (!isMissing(error)) schedule(POLL_MS);
    }
  }

  /** A watcher follows a folder, not its path, so after each change they are all set anew. */
  function rewatch(): void {
    const previous = watchers;
    watchers = [];
    try {
      // When the root itself is moved or deleted, the event bears its own name.
      add(root, (name) => WATCHED_IN_ROOT.has(name.toLowerCase()) || name === basename(root));
      addTree(join(root, FORGE_DIR), 0);
    } catch {
      schedule(POLL_MS);
    }
    for (const watcher of previous) watcher.close();
  }

  rewatch();
  return {
    close() {
      clearTimeout(timer);
      for (const watcher of watchers) watcher.close();
    },
  };
}
