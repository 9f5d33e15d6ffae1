import { ForgeError } from '../domain/errors.ts';
import { canonicalJson } from '../domain/json.ts';
import type { LockEntry } from '../domain/lock.ts';
import { compareText, count, oneLine } from '../domain/text.ts';
import type { Change } from '../domain/trust.ts';
import type { ToolEntry } from '../registry/entry.ts';
import { conflictError, writeLock, type LockEntries } from '../registry/lock-file.ts';
import type { LockConflict } from '../registry/lock-merge.ts';
import type { Snapshot } from '../registry/registry.ts';
import { LOCK_FILE } from '../workspace/layout.ts';

/** A repair of the lock file, and what the file then holds. It accepts no tool. */
interface Repair extends Pick<Change, 'summary' | 'before' | 'after' | 'problem'> {
  readonly lock: LockEntries;
}

/** The tools that are served here, and that a teammate would not be offered. */
export function unlockedTools({ entries, files }: Snapshot): ToolEntry[] {
  // A lock file that cannot be read says nothing of what it lacks.
  if (files.diagnostics.some(({ file }) => file === LOCK_FILE)) return [];
  return [...entries.values()].filter(
    ({ state, lock }) => state === 'promoted' && lock?.state !== 'promoted',
  );
}

export function lockChange(snapshot: Snapshot): Omit<Change, 'id' | 'restorable'>[] {
  const repair = repairOf(snapshot);
  if (!repair) return [];
  const { lock: _lock, ...shown } = repair;
  return [{ kind: 'lock', name: 'lock', file: LOCK_FILE, ...shown }];
}

export function repairLock(root: string, snapshot: Snapshot, { before, after }: Change): void {
  const repair = repairOf(snapshot);
  if (repair?.before !== before || repair.after !== after || repair.problem !== undefined)
    throw new ForgeError('conflict', 'It changed after it was shown.', {
      file: LOCK_FILE,
      fix: 'Review it once more.',
    });
  writeLock(root, repair.lock);
}

function repairOf(snapshot: Snapshot): Repair | undefined {
  const { lock, lockConflict } = snapshot.files;
  if (lockConflict) return resolutionOf(lockConflict, lock);
  const unlocked = unlockedTools(snapshot);
  if (unlocked.length === 0) return undefined;
  const added = unlocked.map(({ name, definition: { fingerprint }, lock: entry }): [string, LockEntry] => [
    name,
    { ...entry, state: 'promoted', fingerprint },
  ]);
  return {
    summary: `It lacks ${count(added.length, 'tool')} that you serve, so your teammates would not get ${added.length === 1 ? 'it' : 'them'}.`,
    before: unlocked.map(({ name, lock: entry }) => lineOf(name, labelOf(entry))).join(''),
    after: added.map(([name, entry]) => lineOf(name, labelOf(entry))).join(''),
    lock: new Map([...lock, ...added]),
  };
}

function resolutionOf(conflict: LockConflict, lock: LockEntries): Repair {
  const summary =
    'It holds a merge conflict. Resolving it keeps the tools of both sides, and the stricter side where they disagree.';
  if (!conflict.isComplete)
    return {
      summary: 'It cannot be read.',
      before: '',
      after: '',
      problem: conflictError(conflict).message,
      lock,
    };
  const [ours, theirs] = conflict.sides.map((side) => new Map(side));
  const disputed = [...new Map(conflict.sides.flat()).keys()]
    .filter((name) => canonicalJson([ours?.get(name)]) !== canonicalJson([theirs?.get(name)]))
    .sort(compareText);
  const resultOf = (name: string): string =>
    lock.has(name) ? labelOf(lock.get(name)) : 'not listed, since its file was deleted';
  const sides = disputed.map((name) =>
    lineOf(name, `ours ${labelOf(ours?.get(name))}; theirs ${labelOf(theirs?.get(name))}`),
  );
  return {
    summary,
    before: sides.join('') || 'Both sides say the same.\n',
    after: disputed.map((name) => lineOf(name, resultOf(name))).join(''),
    lock,
  };
}

const lineOf = (name: string, text: string): string => `${oneLine(`${name}: ${text}`)}\n`;

function labelOf(entry: LockEntry | undefined): string {
  if (!entry) return 'not listed';
  const score = entry.evidence?.evals;
  return `${entry.state} at ${entry.fingerprint.slice(0, 8)}${score ? `, evals ${score.passed}/${score.total}` : ''}`;
}
