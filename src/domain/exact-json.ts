import { compareNumber } from 'lossless-json';

/** A double keeps any number of up to 15 digits with an exponent of up to two. */
const MAYBE_INEXACT = /(?:^|[\s,:[])-?\d(?:[\d.]{15}|[\d.]{0,14}[eE][+-]?\d{3})/;
const QUOTE_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;

/** Parses as infinity, which no number that was kept does. */
const INEXACT = '1e999';

/** `JSON.parse`, but a number that a double cannot keep exactly becomes `NaN`. */
export function parseExactJson(text: string): unknown {
  const parsed: unknown = JSON.parse(text);
  if (!MAYBE_INEXACT.test(text)) return parsed;
  const marked = markInexact(text);
  return marked === undefined ? parsed : infinityToNaN(JSON.parse(marked));
}

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, OPEN_OBJECT, END_LIST, END_OBJECT] = new TextEncoder().encode(
  '"\\,[{]}',
);

/** About how many values parsing this JSON in UTF-8 would make, and how deeply they would nest. */
export function measureJson(json: Uint8Array): { values: number; depth: number } {
  let [values, depth, level] = [1, 0, 0];
  let isInString = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) isInString = !isInString;
    else if (isInString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === COMMA) values++;
    else if (byte === END_LIST || byte === END_OBJECT) level--;
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      values++;
      depth = Math.max(depth, ++level);
    }
  }
  return { values, depth };
}

function markInexact(json: string): string | undefined {
  const tokens = new RegExp(QUOTE_OR_NUMBER);
  let marked = '';
  let copied = 0;
  for (let token = tokens.exec(json); token; token = tokens.exec(json)) {
    if (token[0] === '"') tokens.lastIndex = endOfString(json, token.index);
    else if (!isExact(token[0])) {
      marked += json.slice(copied, token.index) + INEXACT;
      copied = tokens.lastIndex;
    }
  }
  return copied === 0 ? undefined : marked + json.slice(copied);
}

function endOfString(json: string, start: number): number {
  for (let quote = json.indexOf('"', start + 1); ; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}

function isExact(literal: string): boolean {
  const value = Number(literal);
  if (value === 0) return !/^[^eE]*[1-9]/.test(literal);
  const written = String(value);
  return written === literal || (Number.isFinite(value) && compareNumber(literal, written) === 0);
}

/** Walks without recursion, because `JSON.parse` takes nesting that the stack would not. */
function infinityToNaN(value: unknown): unknown {
  const root = [value];
  const waiting: object[] = [root];
  for (let holder = waiting.pop(); holder; holder = waiting.pop()) {
    for (const [key, child] of Object.entries(holder) as [string, unknown][]) {
      if (child === Infinity) Reflect.set(holder, key, NaN);
      else if (typeof child === 'object' && child !== null) waiting.push(child);
    }
  }
  return root[0];
}
