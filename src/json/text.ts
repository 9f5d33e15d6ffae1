// JSON as text. Nothing here builds a value, so no number is rounded.

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** A digit or `-`. */
const startsNumber = (code: number): boolean => (code >= 0x30 && code <= 0x39) || code === 0x2d;
/** One of those, or of `.+eE`. */
const continuesNumber = (code: number): boolean =>
  startsNumber(code) || code === 0x2e || code === 0x2b || code === 0x65 || code === 0x45;

/** A token is a string, a number, a run of white space or any other one character. The text need not be valid. */
function endOfToken(text: string, start: number): number {
  const { length } = text;
  const first = text.charCodeAt(start);
  let end = start + 1;
  if (first === QUOTE) return endOfString(text, start);
  if (startsNumber(first)) while (end < length && continuesNumber(text.charCodeAt(end))) end++;
  else if (first <= SPACE) while (end < length && text.charCodeAt(end) <= SPACE) end++;
  return end;
}

/** `indexOf` skips a long string far faster than a loop does. A quote after an odd number of backslashes is escaped. */
function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

interface Scanned {
  /** About how many values parsing would make. */
  readonly values: number;
  readonly depth: number;
  /** With the numbers replaced. */
  readonly text: string;
}

/**
 * Measures what may be JSON, and gives up past `maxValues`. In the same pass, `replaceNumber` may give other text for
 * whatever looks like a number.
 */
export function scanJson(
  text: string,
  maxValues = Infinity,
  replaceNumber?: (token: string, end: number) => string | undefined,
): Scanned {
  let [values, level, depth] = [1, 0, 0];
  const edited = new EditedText(text);
  for (let start = 0, end = 0; start < text.length && values <= maxValues; start = end) {
    end = endOfToken(text, start);
    const first = text.charCodeAt(start);
    if (first === COMMA) values++;
    else if (first === CLOSE_LIST || first === CLOSE_OBJECT) level--;
    else if (first === OPEN_LIST || first === OPEN_OBJECT) {
      values++;
      depth = Math.max(depth, ++level);
    } else if (replaceNumber && startsNumber(first)) {
      const replacement = replaceNumber(text.slice(start, end), end);
      if (replacement !== undefined) edited.replace(start, end, replacement);
    }
  }
  return { values, depth, text: edited.toString() };
}

// A pattern reads text three times as fast as a loop does, so one takes whatever values it can, whole. It knows only
// what is compact already. Its repeats are bounded, since a match that fails late is wasted. Lists are often long.
const PLAIN_STRING = String.raw`"[^"\\\0-\x1f]*(?:\\["\\bfnrt][^"\\\0-\x1f]*){0,8}"`;
const PLAIN_SCALAR = String.raw`${PLAIN_STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;
const PLAIN_DEPTH = 3;

function plainValue(depth: number): string {
  if (depth === 0) return PLAIN_SCALAR;
  const within = (open: string, key: string, close: string, most: number): string =>
    `${open}(?:${key}(?:${plainValue(depth - 1)})(?:,(?!${close})|(?=${close}))){0,${most}}${close}`;
  return [PLAIN_SCALAR, within('\\{', `${PLAIN_STRING}:`, '\\}', 100), within('\\[', '', '\\]', 8)].join('|');
}

const SCALAR = new RegExp(PLAIN_SCALAR, 'y');
const SHALLOW_VALUE = new RegExp(plainValue(PLAIN_DEPTH), 'y');

/** `start` itself if the pattern does not match there, or runs out of stack. */
function endOf(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  try {
    return pattern.test(text) ? pattern.lastIndex : start;
  } catch {
    return start;
  }
}

/** What the grammar allows next, as bits. */
const VALUE = 1;
const KEY = 2;
const AFTER_KEY = 4;
const SEPARATOR = 8;
const END = 16;

/**
 * JSON without white space and needless escapes. Numbers and key order stay. It gives `undefined` for any text that
 * `JSON.parse` refuses, in a fraction of that function's time, and for JSON that is nested past `maxDepth`.
 */
export function compactJson(text: string, maxDepth = Infinity): string | undefined {
  const edited = new EditedText(text);
  /** The brackets that would close what is open around the innermost, which is `closer`. */
  const outer: number[] = [];
  let closer = 0;
  let allowed = VALUE;
  for (let start = 0, end = 0; start < text.length; start = end) {
    const first = text.charCodeAt(start);
    end = start + 1;
    if (first === COLON) {
      if (allowed !== AFTER_KEY) return undefined;
      allowed = VALUE;
    } else if (first === COMMA) {
      if (!(allowed & SEPARATOR) || closer === 0) return undefined;
      allowed = closer === CLOSE_LIST ? VALUE : KEY;
    } else if (first === CLOSE_LIST || first === CLOSE_OBJECT) {
      if (first !== closer || !(allowed & END)) return undefined;
      closer = outer.pop() ?? 0;
      allowed = SEPARATOR | END;
    } else if (isWhiteSpace(first)) {
      while (end < text.length && isWhiteSpace(text.charCodeAt(end))) end++;
      edited.replace(start, end, '');
    } else {
      if (!(allowed & (first === QUOTE ? KEY | VALUE : VALUE))) return undefined;
      allowed = allowed & KEY ? AFTER_KEY : SEPARATOR | END;
      const opens = first === OPEN_LIST || first === OPEN_OBJECT;
      end = endOf(opens && outer.length + PLAIN_DEPTH <= maxDepth ? SHALLOW_VALUE : SCALAR, text, start);
      if (end > start) continue;
      end = endOfToken(text, start);
      if (opens) {
        if (outer.push(closer) > maxDepth) return undefined;
        closer = first === OPEN_LIST ? CLOSE_LIST : CLOSE_OBJECT;
        allowed = (first === OPEN_LIST ? VALUE : KEY) | END;
        continue;
      }
      const string = first === QUOTE ? respelled(text.slice(start, end)) : undefined;
      if (string === undefined) return undefined;
      if (string !== '') edited.replace(start, end, string);
    }
  }
  return closer === 0 && allowed & END ? edited.toString() : undefined;
}

const isWhiteSpace = (code: number): boolean =>
  code === SPACE || code === 0x0a || code === 0x0d || code === 0x09;

const NEEDLESS_ESCAPE = /\\[u/]/;

/** A string without its needless escapes. It is empty if there are none, and `undefined` if the string is not valid. */
function respelled(string: string): string | undefined {
  try {
    const value: unknown = JSON.parse(string);
    return NEEDLESS_ESCAPE.test(string) ? JSON.stringify(value) : '';
  } catch {
    return undefined;
  }
}

export interface Masking {
  /** What stands for the whole value of a field, if it is to be hidden. */
  field(key: string): string | undefined;
  /** What stands for any other string that is no key. */
  string(text: string): string;
}

/** Compact JSON with fields and strings masked. */
export function maskJson(json: string, masking: Masking): string {
  const edited = new EditedText(json);
  for (let start = json.indexOf('"'), end = 0; start !== -1; start = json.indexOf('"', end)) {
    end = endOfString(json, start);
    const inner = json.slice(start + 1, end - 1);
    const text = inner.includes('\\') ? String(JSON.parse(json.slice(start, end))) : inner;
    if (json.charCodeAt(end) === COLON) {
      const mask = masking.field(text);
      if (mask !== undefined)
        edited.replace(end + 1, (end = endOfValue(json, end + 1)), JSON.stringify(mask));
    } else {
      const masked = masking.string(text);
      if (masked !== text) edited.replace(start, end, JSON.stringify(masked));
    }
  }
  return edited.toString();
}

/** In compact JSON. */
function endOfValue(json: string, start: number): number {
  let at = start;
  let level = 0;
  do {
    const code = json.charCodeAt(at);
    const opens = code === OPEN_LIST || code === OPEN_OBJECT;
    const end = opens || level === 0 ? endOf(SHALLOW_VALUE, json, at) : at;
    if (opens && end === at) level++;
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) level--;
    at = end > at ? end : endOfToken(json, at);
  } while (level > 0 && at < json.length);
  return at;
}

/**
 * Compact JSON in which each list has 0 for every item that starts past both its first `length` characters and its
 * first `items`.
 */
export function blankListTails(json: string, length: number, items: number): string {
  const edited = new EditedText(json);
  const open: { start: number; items: number }[] = [];
  for (let at = 0; at < json.length; at = endOfToken(json, at)) {
    const code = json.charCodeAt(at);
    if (code === OPEN_LIST || code === OPEN_OBJECT) open.push({ start: at, items: 0 });
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) open.pop();
    const inner = code === COMMA ? open.at(-1) : undefined;
    if (!inner || ++inner.items < items || at - inner.start <= length) continue;
    if (json.charCodeAt(inner.start) !== OPEN_LIST) continue;
    const tail = at;
    let blanks = 0;
    for (; json.charCodeAt(at) === COMMA; blanks++) at = endOfValue(json, at + 1);
    edited.replace(tail, at, ',0'.repeat(blanks));
    open.pop();
  }
  return edited.toString();
}

const EMPTY = /\{\s*\}|\[\s*\]/y;
const DEEPEST_INDENT = 20;

/** Valid JSON with one member to a line. */
export function indentJson(json: string): string {
  let [indented, depth] = ['', 0];
  const newLine = (step: number): string => `\n${'  '.repeat(Math.min(DEEPEST_INDENT, (depth += step)))}`;
  for (let start = 0, end = 0; start < json.length; start = end) {
    EMPTY.lastIndex = start;
    end = EMPTY.test(json) ? EMPTY.lastIndex : endOfToken(json, start);
    const token = json.slice(start, end);
    if (token === '{' || token === '[') indented += token + newLine(1);
    else if (token === '}' || token === ']') indented += newLine(-1) + token;
    else if (token === ',') indented += token + newLine(0);
    else indented += token === ':' ? ': ' : token.trim();
  }
  return indented;
}

const PIECES_TO_JOIN = 2048;

/** A text with ranges of it replaced, from left to right. */
class EditedText {
  private done = '';
  /** Joined now and then, since a million pieces that all stay alive would keep the garbage collector busy. */
  private pieces: string[] = [];
  private copied = 0;

  constructor(private readonly source: string) {}

  replace(start: number, end: number, replacement: string): void {
    this.pieces.push(this.source.slice(this.copied, start));
    if (replacement !== '') this.pieces.push(replacement);
    this.copied = end;
    if (this.pieces.length < PIECES_TO_JOIN) return;
    this.done += this.pieces.join('');
    this.pieces = [];
  }

  toString(): string {
    if (this.copied === 0) return this.source;
    // A joined text is flat, and so is read faster than a sum of texts.
    return [this.done, ...this.pieces, this.source.slice(this.copied)].join('');
  }
}
