// Escaping a reply, for the log and again for the client, is the largest cost of a call with a long one. Here it is
// escaped once, as bytes, in half the time that `JSON.stringify` takes on Node 20.
import { exactMark } from './exact.ts';

const SHORTEST = 2000;
const LONGEST = 64 * 1024;
/** As deep as a result's text lies in a message. */
const DEPTH = 4;

/**
 * JSON that is UTF-8 once it is written in `encoding`. In `latin1`, each character stands for one byte. Buffers would
 * do too, but V8 answers a stream of large ones with full collections.
 */
export interface Encoded {
  readonly text: string;
  readonly encoding: 'utf8' | 'latin1';
}

/** `JSON.stringify`, for a row or a message that may hold a long text. */
export function encodeJson(value: object): Encoded {
  if (!holdsLongText(value, DEPTH)) return { text: JSON.stringify(value), encoding: 'utf8' };
  const mark = `+${exactMark()}`;
  const texts: string[] = [];
  const marked = JSON.stringify(value, (_key, inner: unknown) =>
    isLongText(inner) && texts.push(escapeOnce(inner)) ? mark : inner,
  );
  const parts = asBytes(marked).split(`"${mark}"`);
  return { text: parts.reduce((json, part, at) => `${json}"${texts[at - 1]}"${part}`), encoding: 'latin1' };
}

/** For a reader that takes only ordinary text. */
export function decoded({ text, encoding }: Encoded): string {
  return encoding === 'utf8' ? text : Buffer.from(text, encoding).toString();
}

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

const isLongText = (value: unknown): value is string =>
  typeof value === 'string' && value.length >= SHORTEST && value.length <= LONGEST;

/** Of a list it tries only the first item, since a long one should not cost a second walk. */
function holdsLongText(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null || depth === 0) return isLongText(value);
  if (Array.isArray(value)) return holdsLongText(value[0], depth - 1);
  for (const key in value) if (holdsLongText((value as Record<string, unknown>)[key], depth - 1)) return true;
  return false;
}

/** A result is escaped for the log, and for its client once the rows of its turn are written. */
const lately: { text: string; escaped: string }[] = [];
const MOST_KEPT = 32;

function escapeOnce(text: string): string {
  const at = lately.findIndex((one) => one.text === text);
  const [known] = at === -1 ? [] : lately.splice(at, 1);
  if (known) return known.escaped;
  const escaped = escapeQuickly(text) ?? asBytes(JSON.stringify(text).slice(1, -1));
  if (lately.push({ text, escaped }) > MOST_KEPT) lately.shift();
  return escaped;
}

const NEEDS_CODE = 1 << 16;
const LENGTH_SHIFT = 24;
/** For each byte: the one or two to write in the low half, and their number in the top byte. */
const SPELLINGS = Int32Array.from({ length: 256 }, (_, byte) => {
  const spelling = Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1), 'latin1');
  if (spelling.length > 2) return NEEDS_CODE;
  return spelling.readUIntLE(0, spelling.length) | (spelling.length << LENGTH_SHIFT);
});

/** Escaped or not, a character takes three bytes at most. The output comes first, and then the input. */
const INPUT_AT = 3 * LONGEST + 8;
const scratch = Buffer.allocUnsafeSlow(2 * INPUT_AT);
const scratchView = new DataView(scratch.buffer);

/** `undefined` for a text that needs a `\u` escape. */
function escapeQuickly(text: string): string | undefined {
  if (!text.isWellFormed()) return undefined;
  const length = scratch.write(text, INPUT_AT);
  const padding = -length & 3;
  scratchView.setUint32(INPUT_AT + length, 0x2020_2020);
  const end = spell(scratchView, INPUT_AT, INPUT_AT + length, SPELLINGS);
  return end === -1 ? undefined : scratch.toString('latin1', 0, end - padding);
}

/** It never branches, and reads four bytes before it writes any, so that the processor can overlap the steps. */
function spell(view: DataView, start: number, stop: number, spellings: Int32Array): number {
  let end = 0;
  let flags = 0;
  for (let at = start; at < stop; at += 4) {
    const word = view.getInt32(at, true);
    const a = spellings[word & 0xff] ?? 0;
    const b = spellings[(word >> 8) & 0xff] ?? 0;
    const c = spellings[(word >> 16) & 0xff] ?? 0;
    const d = spellings[word >>> 24] ?? 0;
    flags |= a | b | c | d;
    view.setUint16(end, a, true);
    view.setUint16((end += a >> LENGTH_SHIFT), b, true);
    view.setUint16((end += b >> LENGTH_SHIFT), c, true);
    view.setUint16((end += c >> LENGTH_SHIFT), d, true);
    end += d >> LENGTH_SHIFT;
  }
  return flags & NEEDS_CODE ? -1 : end;
}
