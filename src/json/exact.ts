// JSON whose numbers are never rounded. A number that a double would change is an `ExactNumber`, which holds its text.
// To pass through code that knows only plain JSON (`JSON.parse`, the MCP SDK, the JMESPath parser, a worker's channel),
// it becomes a marked string: its text behind a random prefix that no outside string can have.
import { compareNumber, isNumber, LosslessNumber as ExactNumber } from 'lossless-json';
import { scanJson } from './text.ts';

export { ExactNumber };
export { compareNumber, isInteger, isNumber, splitNumber } from 'lossless-json';

/** A JSON object, as opposed to a list or an `ExactNumber`. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber)
  );
}

/** A copy with every scalar, and with `mapKey` every key, replaced. */
export function mapLeaves(
  value: unknown,
  mapLeaf: (leaf: unknown) => unknown,
  mapKey = (key: string): string => key,
): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, mapLeaf, mapKey));
  if (!isRecord(value)) return mapLeaf(value);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [mapKey(key), mapLeaves(item, mapLeaf, mapKey)]),
  );
}

/** A copy with every `ExactNumber` replaced. */
export function mapExact(value: unknown, replace: (literal: string) => unknown): unknown {
  return mapLeaves(value, (leaf) => (leaf instanceof ExactNumber ? replace(leaf.value) : leaf));
}

export function writeJson(value: unknown): string {
  if (!holdsExact(value)) return JSON.stringify(value) ?? 'null';
  // Not the usual mark, since a string that has it already must stay a string.
  const mark = `=${exactMark()}`;
  const marked = JSON.stringify(value, (_key, inner: unknown) =>
    inner instanceof ExactNumber ? mark + inner.value : inner,
  );
  return withoutMarks(marked, mark);
}

function holdsExact(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (
    value instanceof ExactNumber || (Array.isArray(value) ? value : Object.values(value)).some(holdsExact)
  );
}

export class JsonLimitError extends Error {
  constructor(readonly limit: 'values' | 'depth') {
    super(`The JSON is past its limit of ${limit}.`);
  }
}

/**
 * Parses JSON so that `writeJson` spells each number as it came, or gives `undefined` for other text. Throws a
 * `JsonLimitError`. lossless-json's own parser builds strings a character at a time, which is too slow for a large reply.
 */
export function parseJson(text: string, { maxValues = Infinity, maxDepth = Infinity } = {}): unknown {
  const marked = markLiterals(text, isRespelled, maxValues);
  if (marked.values > maxValues) throw new JsonLimitError('values');
  const value = tryParse(marked.text);
  if (value !== undefined && marked.depth > maxDepth) throw new JsonLimitError('depth');
  return marked.text === text ? value : reviveExact(value);
}

/** A double keeps any number of up to 15 digits with an exponent of up to two. */
const MAYBE_ROUNDED = /(?:^|[\s,:[])-?\d(?:[\d.]{15}|[\d.]{0,14}[eE][+-]?\d{3})/;

/**
 * `JSON.parse` for a call's arguments. A number that a double would round becomes `NaN`, and the call is refused:
 * its sender may have rounded it already, and must pass it as a string.
 */
export function parseArguments(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const marked = MAYBE_ROUNDED.test(text) ? markLiterals(text, isRounded).text : text;
  return marked === text ? value : reviveExact(JSON.parse(marked), () => NaN);
}

/** The same for text that should hold one object, or `undefined` if it does not. */
export function objectIn(text: string): Record<string, unknown> | undefined {
  const value = tryParse(text, parseArguments);
  return isRecord(value) ? value : undefined;
}

export function holdsInexactNumber(value: unknown): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsInexactNumber);
}

/** Gives `undefined` for text that is not JSON. The default parser rounds numbers. */
export function tryParse(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** Whether a double would be written otherwise, as `1.0` would. */
const isRespelled = (literal: string): boolean => String(Number(literal)) !== literal;

/** Whether a double would have another value. */
export function isRounded(literal: string): boolean {
  const value = Number(literal);
  if (value === 0) return /^[^eE]*[1-9]/.test(literal);
  return !Number.isFinite(value) || compareNumber(literal, String(value)) !== 0;
}

let ownMark: string | undefined;

/** This process's prefix. It must never be shown. It is made on first use, since loading Web Crypto slows a start. */
export function exactMark(): string {
  return (ownMark ??= `#${crypto.getRandomValues(new BigUint64Array(1)).join()}#`);
}

const BEFORE_COLON = /\s*:/y;

/** The text with each number that `needsMark` as a marked string. Text that is not JSON does not become JSON. */
export function markLiterals(
  text: string,
  needsMark = isRespelled,
  maxValues = Infinity,
): ReturnType<typeof scanJson> {
  return scanJson(text, maxValues, (token, end) => {
    if (!needsMark(token) || !isNumber(token)) return undefined;
    // In the place of a key, a string would be valid where the number is not.
    BEFORE_COLON.lastIndex = end;
    return BEFORE_COLON.test(text) ? undefined : `"${exactMark()}${token}"`;
  });
}

/** The text with each marked string as a number again. */
export function unmarkLiterals(text: string): string {
  return ownMark === undefined ? text : withoutMarks(text, ownMark);
}

function withoutMarks(text: string, mark: string): string {
  return text.replace(new RegExp(`"${mark}([\\d.eE+-]+)"`, 'g'), '$1');
}

/** A copy with each `ExactNumber` as a marked string. A worker uses the `mark` of the process that it answers. */
export function markExact(value: unknown, mark?: string): unknown {
  return mapExact(value, (literal) => (mark ?? exactMark()) + literal);
}

/** Undoes `markExact`, in place. It does not recurse, because `JSON.parse` takes nesting that the stack would not. */
export function reviveExact(
  value: unknown,
  revive = (literal: string): unknown => new ExactNumber(literal),
): unknown {
  const mark = exactMark();
  const root = { value };
  const waiting: object[] = [root];
  const visit = (parent: object, key: string | number, child: unknown): void => {
    if (typeof child === 'object' && child !== null) waiting.push(child);
    else if (typeof child === 'string' && child.startsWith(mark))
      Reflect.set(parent, key, revive(child.slice(mark.length)));
  };
  for (let parent = waiting.pop(); parent; parent = waiting.pop()) {
    if (Array.isArray(parent)) for (let at = 0; at < parent.length; at++) visit(parent, at, parent[at]);
    else for (const key of Object.keys(parent)) visit(parent, key, Reflect.get(parent, key));
  }
  return root.value;
}
