import { isJsonObject, isSame } from '../domain/json.ts';
import { revealHidden, shorten } from '../domain/text.ts';
import type { Definition, EditKind } from '../domain/trust.ts';
import { editedLines } from './readable.ts';
import { looserParts } from './strictness.ts';

/** How much is quoted of a value that is gone. What is new is quoted whole, since an order could hide behind a cut. */
const REMOVED_LENGTH = 120;

type Content = Pick<Definition, 'tool' | 'verifiers'>;

interface Edit {
  readonly path: string[];
  readonly before: unknown;
  readonly after: unknown;
}

export interface Comparison {
  readonly kind: EditKind;
  /** Where it may allow more than the accepted version. */
  readonly looser: string[];
}

/** What kind of change turns `accepted` into `found`. */
export function compareDefinitions(accepted: Definition, found: Definition): Comparison {
  const looser = looserParts(found, accepted);
  if (looser.length > 0) return { kind: 'widened', looser };
  if (editsOf(contentOf(accepted), contentOf(found)).every(isWording)) return { kind: 'reworded', looser };
  return { kind: looserParts(accepted, found).length > 0 ? 'narrowed' : 'altered', looser };
}

/** A line for each value that differs, and for each line of the script that does. */
export function describeEdits(accepted: Content, found: Content): string[] {
  const [before = '', after = ''] = [accepted.tool.script, found.tool.script];
  return [
    ...describeJsonEdits(contentOf(accepted), contentOf(found)),
    ...(before === after ? [] : editedLines(before, after).map((line) => `script: ${revealHidden(line)}`)),
  ];
}

export function describeJsonEdits(before: unknown, after: unknown): string[] {
  return editsOf(before, after).map((edit) => revealHidden(`${edit.path.join('.')}: ${describeEdit(edit)}`));
}

function contentOf({ tool: { script: _script, ...tool }, verifiers }: Content): unknown {
  return { ...tool, verifiers };
}

function editsOf(before: unknown, after: unknown, path: string[] = []): Edit[] {
  // A new object at the top, such as an API, is too long for one line.
  const old = before === undefined && path.length === 1 && !isSame(after, {}) ? {} : before;
  if (!isJsonObject(old) || !isJsonObject(after))
    return isSame(before, after) ? [] : [{ path, before, after }];
  const own = (object: typeof old, key: string): unknown =>
    Object.hasOwn(object, key) ? object[key] : undefined;
  return Object.keys({ ...old, ...after }).flatMap((key) =>
    editsOf(own(old, key), own(after, key), [...path, key]),
  );
}

function isWording({ path, before = '', after = '' }: Edit): boolean {
  if (path[0] === 'triggerPhrases' || path[0] === 'tags') return true;
  return (
    /^(description|title)$/.test(path.at(-1) ?? '') && typeof before === 'string' && typeof after === 'string'
  );
}

function describeEdit(edit: Edit): string {
  const [before, after] = isWording(edit) ? withoutSharedWords(edit) : [edit.before, edit.after];
  const gone = before === undefined ? '' : shorten(JSON.stringify(before), REMOVED_LENGTH);
  if (after === undefined) return `removed ${gone}`;
  return before === undefined ? `added ${JSON.stringify(after)}` : `${gone} → ${JSON.stringify(after)}`;
}

/** Leaves out the words that both texts start or end with. */
function withoutSharedWords({ before, after }: Edit): unknown[] {
  if (typeof before !== 'string' || typeof after !== 'string') return [before, after];
  const [old, fresh] = [before.split(' '), after.split(' ')];
  const shortest = Math.min(old.length, fresh.length);
  let [start, end] = [0, 0];
  while (start < shortest && old[start] === fresh[start]) start++;
  while (start + end < shortest && old.at(-1 - end) === fresh.at(-1 - end)) end++;
  return [old, fresh].map((words) => {
    const own = words.slice(start, words.length - end);
    return own.length > 0 ? own.join(' ') : undefined;
  });
}
