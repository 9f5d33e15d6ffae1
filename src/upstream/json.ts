// JSON from an API or a relayed server, within the limits on replies.
import { ForgeError } from '../domain/errors.ts';
import { count } from '../domain/text.ts';
import { isRecord, JsonLimitError, parseJson } from '../json/exact.ts';
import { compactJson, scanJson } from '../json/text.ts';
import { charge } from '../worker/inline.ts';
import { MAX_REPLY_DEPTH, MAX_REPLY_VALUES } from './limits.ts';

/** Parses JSON with its exact numbers, or gives `undefined` for other text. */
export function readJson(text: string): unknown {
  try {
    return parseJson(text, { maxValues: MAX_REPLY_VALUES, maxDepth: MAX_REPLY_DEPTH });
  } catch (error) {
    if (!(error instanceof JsonLimitError)) throw error;
    if (error.limit === 'depth')
      throw new ForgeError('too_large', `Its JSON is nested more than ${MAX_REPLY_DEPTH} levels deep.`);
    throw new ForgeError('too_large', `Its JSON holds more than ${count(MAX_REPLY_VALUES, 'value')}.`, {
      fix: 'Ask for less at a time.',
    });
  }
}

/** The same without parsing: it gives the JSON as compact text. */
export function readCompactJson(text: string): string | undefined {
  const json = compactJson(text, MAX_REPLY_DEPTH);
  const isTooMuch = json && json.length > MAX_REPLY_VALUES && scanJson(json).values > MAX_REPLY_VALUES;
  // Only to throw, if a limit is the cause.
  if (json === undefined || isTooMuch) readJson(text);
  return json;
}

/** Whether the text is a JSON list or object. */
export function isJsonText(text: string): boolean {
  return /^\s*[[{]/.test(text) && readJson(text) !== undefined;
}

/** The value of a result's JSON. Text that is no JSON, or is past the limits for parsing, stands for itself. */
export function valueOrText(text: string): unknown {
  try {
    const value = readJson(text);
    return value === undefined ? text : value;
  } catch {
    return text;
  }
}

const PLAIN_ASCII = /^[ !#-[\]-~]*$/;

/** The bytes that `value` takes as JSON. Counting stops somewhere past `limit`. */
export function jsonSize(value: unknown, limit: number): number {
  if (typeof value === 'string') {
    if (value.length > limit || PLAIN_ASCII.test(value)) return value.length + 2;
    return Buffer.byteLength(JSON.stringify(value));
  }
  let size = 1;
  if (Array.isArray(value)) {
    for (const item of value) {
      charge(1);
      size += jsonSize(item, limit - size) + 1;
      if (size > limit) break;
    }
  } else if (isRecord(value)) {
    const keys = Object.keys(value);
    charge(keys.length);
    for (const key of keys) {
      size += jsonSize(key, limit) + jsonSize(value[key], limit - size) + 2;
      if (size > limit) break;
    }
  } else {
    return String(value).length;
  }
  return Math.max(size, 2);
}
