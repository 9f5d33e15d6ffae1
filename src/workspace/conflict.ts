/** A text that git left with conflict markers. */
export interface Conflict {
  /** That of the first marker, counted from 1. */
  readonly line: number;
  /** The whole text as it would be if every hunk were settled for that side. */
  readonly sides: readonly [ours: string, theirs: string];
}

/** Git's markers have seven characters, unless the attribute `conflict-marker-size` says otherwise. */
const OPENING = /^<{3,}(?: |$)/m;
const MARKER = /^(<{3,}|\|{3,}|={3,}|>{3,})(?: |$)/;

type Part = 'both' | 'ours' | 'base' | 'theirs';
const NEXT: Record<Part, Record<string, Part | undefined>> = {
  both: { '<': 'ours' },
  ours: { '|': 'base', '=': 'theirs' },
  base: { '=': 'theirs' },
  theirs: { '>': 'both' },
};

/** Undefined unless the text has a whole hunk. The common ancestor that `diff3` adds belongs to neither side. */
export function conflictIn(text: string): Conflict | undefined {
  if (!OPENING.test(text)) return undefined;
  const [ours, theirs]: [string[], string[]] = [[], []];
  let part: Part = 'both';
  let size = 0;
  let first = 0;
  let isWhole = false;
  for (const [index, line] of text.split(/\r\n|\r|\n/).entries()) {
    const marker = MARKER.exec(line)?.[1] ?? '';
    // An ancestor that was itself merged has longer markers of its own.
    const next: Part | undefined =
      part === 'both' || marker.length === size ? NEXT[part][marker.charAt(0)] : undefined;
    if (next) {
      [part, size] = [next, marker.length];
      first ||= index + 1;
      isWhole ||= next === 'both';
      continue;
    }
    if (part === 'both' || part === 'ours') ours.push(line);
    if (part === 'both' || part === 'theirs') theirs.push(line);
  }
  return isWhole ? { line: first, sides: [ours.join('\n'), theirs.join('\n')] } : undefined;
}

export const CONFLICT_MESSAGE = 'The file holds a merge conflict.';
export const CONFLICT_FIX = 'Keep what you want of each side, and remove the markers.';
