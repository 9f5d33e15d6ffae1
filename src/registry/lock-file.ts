import { join } from 'node:path';
import { ForgeError } from '../domain/errors.ts';
import { lockFileSchema, type LockEntry } from '../domain/lock.ts';
import { compareText } from '../domain/text.ts';
import { writeJson } from '../workspace/atomic.ts';
import { CONFLICT_FIX, CONFLICT_MESSAGE, conflictIn } from '../workspace/conflict.ts';
import { parseJsonFile } from '../workspace/json-file.ts';
import { LOCK_FILE } from '../workspace/layout.ts';
import { readText } from '../workspace/text.ts';
import { MAX_LOCK_FILE_BYTES } from './limits.ts';
import { readSides, type LockConflict } from './lock-merge.ts';

export type LockEntries = Map<string, LockEntry>;

/** For a change to the lock file. It refuses one with a merge conflict, which only `trust` resolves. */
export function readLock(root: string): LockEntries {
  const lock = readLockOrConflict(root);
  if (lock instanceof Map) return lock;
  throw conflictError(lock);
}

export function readLockOrConflict(root: string): LockEntries | LockConflict {
  const text = readText(join(root, LOCK_FILE), MAX_LOCK_FILE_BYTES);
  if (text === undefined) return new Map();
  const conflict = conflictIn(text);
  if (!conflict) return new Map(Object.entries(parseJsonFile(text, lockFileSchema, LOCK_FILE).tools));
  // Resolving it would drop what a newer Forge wrote.
  for (const [header] of text.matchAll(/"formatVersion"\s*:\s*\d+/g))
    parseJsonFile(`{${header}, "tools": {}}`, lockFileSchema, LOCK_FILE);
  return readSides(conflict);
}

export function conflictError({ line, isComplete }: LockConflict): ForgeError {
  const fix = isComplete
    ? 'Run "forge-mcp trust", which resolves it and keeps the tools of both sides.'
    : `An entry in it is damaged, so Forge cannot resolve it. ${CONFLICT_FIX}`;
  return new ForgeError('invalid', CONFLICT_MESSAGE, { file: LOCK_FILE, line, fix });
}

/** Sorted, and without times, so that two branches' changes merge. */
export function writeLock(root: string, lock: LockEntries): void {
  const entries = [...lock]
    .sort(([a], [b]) => compareText(a, b))
    .map(
      ([name, { state, fingerprint, baseline, evidence }]) =>
        [name, { state, fingerprint, baseline, evidence }] as const,
    );
  writeJson(join(root, LOCK_FILE), { formatVersion: 1, tools: Object.fromEntries(entries) });
}
