import * as jsonc from 'jsonc-parser';
import { lockEntrySchema, type LockEntry } from '../domain/lock.ts';
import type { Conflict } from '../workspace/conflict.ts';
import { plainSpaces } from '../workspace/jsonc.ts';

/** One side's entry for a tool. Git may leave a tool twice on one side. */
export type NamedEntry = readonly [name: string, entry: LockEntry];

/** What the two sides of a conflict in the lock file say. */
export interface LockConflict {
  readonly line: number;
  readonly sides: readonly (readonly NamedEntry[])[];
  /** False if an entry could not be read, so that writing the others would lose it. */
  readonly isComplete: boolean;
}

const ENTRY_START = /"([^"\\\s]+)"\s*:\s*(?=\{\s*"(?:state|fingerprint|baseline)"\s*:\s*")/g;
const STATE = /"state"\s*:\s*"/g;

/**
 * Git cuts hunks by lines, and merges the changes around them into both sides. So a side alone may lack a comma
 * or a brace, and is read entry by entry.
 */
export function readSides({ line, sides }: Conflict): LockConflict {
  const read = sides.map((side) => entriesIn(plainSpaces(side)));
  const isComplete = sides.every((side, at) => (side.match(STATE)?.length ?? 0) === read[at]?.length);
  return { line, sides: withoutStrays(read), isComplete };
}

/**
 * Entries look alike, so git may put one tool's lines under its neighbour's name, beside the neighbour's own entry.
 * A fingerprint covers the tool's name, so one that stands under two names gives that away.
 */
function withoutStrays(sides: readonly NamedEntry[][]): NamedEntry[][] {
  const namesOf = new Map<string, Set<string>>();
  for (const [name, { fingerprint }] of sides.flat())
    namesOf.set(fingerprint, (namesOf.get(fingerprint) ?? new Set<string>()).add(name));
  const isShared = ([, { fingerprint }]: NamedEntry): boolean =>
    fingerprint !== '' && (namesOf.get(fingerprint)?.size ?? 0) > 1;
  return sides.map((side) => {
    const withOwnEntry = new Set(side.filter((one) => !isShared(one)).map(([name]) => name));
    return side.filter((one) => !isShared(one) || !withOwnEntry.has(one[0]));
  });
}

function entriesIn(text: string): NamedEntry[] {
  const starts = [...text.matchAll(ENTRY_START)];
  return starts.flatMap(({ 0: key, 1: name = '', index }, at): NamedEntry[] => {
    const body = text.slice(index + key.length, starts[at + 1]?.index);
    const entry = lockEntrySchema.safeParse(tolerantly(body)).data;
    // A retirement counts even where the rest of its entry is beyond reading.
    if (/"state"\s*:\s*"retired"/.test(body))
      return [[name, { fingerprint: '', ...entry, state: 'retired' }]];
    return entry ? [[name, entry]] : [];
  });
}

function tolerantly(body: string): unknown {
  try {
    return jsonc.parse(body, [], { allowTrailingComma: true });
  } catch {
    // It nests too deep for the stack.
    return undefined;
  }
}

const STRICTNESS = { promoted: 0, candidate: 1, retired: 2 } as const;

/**
 * Every tool of either side, unless the other deleted it with its file. Where the sides disagree, the stricter state
 * wins; then the entry that describes the tool's file as it is now; then the lower eval score, and evidence over none.
 */
export function mergeSides(
  { sides }: LockConflict,
  fingerprints: ReadonlyMap<string, string | undefined>,
): Map<string, LockEntry> {
  const merged = new Map<string, LockEntry>();
  for (const [name, entry] of sides.flat()) {
    const other = merged.get(name) ?? entry;
    const lead = (rank: (one: LockEntry) => number): number => rank(entry) - rank(other);
    const advantage =
      lead(({ state }) => STRICTNESS[state]) ||
      lead(({ fingerprint }) => Number(fingerprint === fingerprints.get(name))) ||
      lead(({ evidence }) =>
        evidence?.evals ? 1 - evidence.evals.passed / (evidence.evals.total || 1) : -1,
      );
    const [winner, loser] = advantage > 0 ? [entry, other] : [other, entry];
    merged.set(name, winner.fingerprint === loser.fingerprint ? { ...loser, ...winner } : winner);
  }
  // With no tool file at all, the folder is more likely unreadable or not checked out.
  if (fingerprints.size === 0) return merged;
  const listed = sides.map((side) => new Set(side.map(([name]) => name)));
  for (const [name, { state }] of merged) {
    const isDeleted = !fingerprints.has(name) && listed.some((names) => !names.has(name));
    if (isDeleted && state !== 'retired') merged.delete(name);
  }
  return merged;
}
