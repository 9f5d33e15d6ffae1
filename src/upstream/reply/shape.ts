import { isLosslessNumber } from 'lossless-json';
import { MASK } from '../../domain/call.ts';
import { BYTES_TYPE, essenceOf, isJsonType } from '../../domain/media-type.ts';
import { redactFields } from '../../domain/redact.ts';
import { charge } from '../../worker/brief.ts';
import { cutJson, cutText, type Cut } from '../cut.ts';
import { evaluate } from '../jmespath.ts';
import { compactJson, isCompact, isJsonText, mapLeaves, readJson, writeJson } from '../json.ts';
import { textOfBody } from './text.ts';

export type Scrub = (text: string) => string;

export interface Shaping {
  /** The names of the fields to mask. */
  readonly redact?: readonly string[];
  readonly select?: string;
  readonly maxBytes: number;
}

export interface Shaped extends Cut {
  /** The result before it was cut, as JSON. Text that only claims to be JSON stands for itself. */
  readonly json: string;
}

export interface Scrubbed {
  readonly bytes: Buffer;
  readonly heldSecret: boolean;
}

/** An API's reply as text, or else as the other bytes that it is. */
export function shapeBody(
  body: Buffer,
  mediaType: string,
  shaping: Shaping,
  scrub: Scrub,
): Shaped | Scrubbed {
  // JSON that is served as a download must not slip past redaction.
  const mayBeText = shaping.redact?.length && essenceOf(mediaType) === BYTES_TYPE;
  const text = textOfBody(body, mayBeText ? '' : mediaType);
  if (text === undefined) return scrubBytes(body, scrub);
  return shapeText(text, mediaType === '' || isJsonType(mediaType), shaping, scrub);
}

/** JSON that needs no change keeps its layout: it may be a file, which an agent goes on to edit by its exact text. */
export function shapeInLayout(text: string, shaping: Shaping, scrub: Scrub): Shaped {
  const isJson = isJsonText(text);
  const shaped = shapeText(text, isJson, shaping, scrub);
  const mayStay = isJson && Buffer.byteLength(text) <= shaping.maxBytes && scrub(text) === text;
  return mayStay && shaped.text === compactJson(text) ? { ...shaped, text } : shaped;
}

export function scrubBytes(body: Buffer, scrub: Scrub): Scrubbed {
  let bytes = body;
  // Latin-1 keeps every other byte as it is. Only a secret beyond ASCII is left for the second pass.
  for (const encoding of ['latin1', 'utf8'] as const) {
    const text = bytes.toString(encoding);
    const clean = scrub(text);
    if (clean !== text) bytes = Buffer.from(clean, encoding);
  }
  return { bytes, heldSecret: bytes !== body };
}

/** Scrubs, redacts, selects and cuts, in that order: no later step can then split a secret or rename a field first. */
function shapeText(text: string, isJson: boolean, shaping: Shaping, scrub: Scrub): Shaped {
  const { redact = [], select, maxBytes } = shaping;
  const needsValue = redact.length > 0 || select !== undefined;
  if (!needsValue && Buffer.byteLength(text) <= maxBytes && isCompact(text) && scrub(text) === text) {
    return { text, json: isJson ? text : JSON.stringify(text) };
  }

  // A text file that happens to hold JSON keeps its layout, unless something must look inside it.
  const mayBeJson = isJson || (/^\s*[[{]/.test(text) && (needsValue || Buffer.byteLength(text) > maxBytes));
  let value = mayBeJson ? readJson(text) : undefined;
  if (value === undefined) {
    const clean = scrub(redactText(text, redact));
    return { ...cutText(clean, maxBytes), json: JSON.stringify(clean) };
  }
  let json = compactJson(text);
  const holdsSecret = scrub(json) !== json;
  if (holdsSecret) value = mapLeaves(value, (leaf) => scrubLeaf(leaf, scrub), scrub);
  value = redactFields(value, redact);
  if (select !== undefined) value = redactFields(evaluate(select, value), redact);
  if (holdsSecret || needsValue) json = writeJson(value);
  const size = Buffer.byteLength(json);
  return { json, ...(size <= maxBytes ? { text: json } : cutJson(value, maxBytes, size)) };
}

/** A secret made of digits may come back as a number. */
function scrubLeaf(leaf: unknown, scrub: Scrub): unknown {
  if (typeof leaf === 'string') return scrub(leaf);
  if (typeof leaf !== 'number' && !isLosslessNumber(leaf)) return leaf;
  const clean = scrub(leaf.toString());
  return clean === leaf.toString() ? leaf : clean;
}

/** What it costs to find that a line is no JSON. */
const FAILED_PARSE = 1000;
/** A string, or a bare word. Where a list or an object ends cannot be told, so all that follows goes with it. */
const ANY_VALUE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[[{][^]*|[^\s,\]}]+/;

/** JSON Lines and event streams hold one value to a line. JSON that is broken, as by a NaN, is masked by its look. */
function redactText(text: string, fields: readonly string[]): string {
  if (fields.length === 0) return text;
  const names = fields.map((field) => field.replace(/[^\w]/g, '\\$&')).join('|');
  const field = new RegExp(`("(?:${names})"\\s*:\\s*)(?:${ANY_VALUE.source})`, 'gi');
  return text
    .replace(/^(data: ?)?([[{].*)$/gm, (line, prefix: string | undefined, rest: string) => {
      charge(FAILED_PARSE);
      const value = readJson(rest);
      return value === undefined ? line : (prefix ?? '') + writeJson(redactFields(value, fields));
    })
    .replace(field, `$1"${MASK}"`);
}
