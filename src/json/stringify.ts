// Escaping a reply, for the log and again for the client, is the largest cost of a call with a long one.
// On Node 20 a loop over bytes that never branches does it in half the time that `JSON.stringify` takes.
import { exactMark } from './exact.ts';

const SHORTEST = 2000;
const LONGEST = 64 * 1024;
/** As deep as a result's text lies in a message. */
const DEPTH = 4;

/** `JSON.stringify`, for a row or a message that may hold a long text. */
export function stringify(value: object): string {
  if (!holdsLongText(value, DEPTH)) return JSON.stringify(value);
  const mark = `+${exactMark()}`;
  const texts: string[] = [];
  const marked = JSON.stringify(value, (_key, inner: unknown) =>
    isLongText(inner) && texts.push(quoteOnce(inner)) ? mark : inner,
  );
  return marked.split(`"${mark}"`).reduce((json, part, at) => json + texts[at - 1] + part);
}

const isLongText = (value: unknown): value is string =>
  typeof value === 'string' && value.length >= SHORTEST && value.length <= LONGEST;

/** Of a list it tries only the first item, since a long one should not cost a second walk. */
function holdsLongText(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null || depth === 0) return isLongText(value);
  if (Array.isArray(value)) return holdsLongText(value[0], depth - 1);
  for (const key in value) if (holdsLongText((value as Record<string, unknown>)[key], depth - 1)) return true;
  return false;
}

const BACKSLASH = 0x5c;
const IS_ESCAPED = 0x100;
const NEEDS_CODE = 0x200;
/** For each byte, the byte to write and the flags above. */
const SPELLINGS = Uint16Array.from({ length: 256 }, (_, byte) => {
  const spelling = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  if (spelling.length === 1) return byte;
  return spelling.length === 2 ? spelling.charCodeAt(1) | IS_ESCAPED : NEEDS_CODE;
});

const scratch = Buffer.allocUnsafeSlow(5 * LONGEST);

/** A result is escaped for the log, and for its client once the rows of its turn are written. */
const lately: { text: string; quoted: string }[] = [];
const MOST_KEPT = 32;

function quoteOnce(text: string): string {
  const at = lately.findIndex((one) => one.text === text);
  const [known] = at === -1 ? [] : lately.splice(at, 1);
  if (known) return known.quoted;
  const quoted = quoteAscii(text, scratch, SPELLINGS) ?? JSON.stringify(text);
  if (lately.push({ text, quoted }) > MOST_KEPT) lately.shift();
  return quoted;
}

/** Other text would have to be decoded again, which costs more than the loop saves. */
function quoteAscii(text: string, bytes: Buffer, spellings: Uint16Array): string | undefined {
  const start = 2 * text.length;
  const stop = start + bytes.write(text, start);
  if (stop - start !== text.length) return undefined;
  let end = 0;
  let flags = 0;
  for (let at = start; at < stop; at++) {
    const spelling = spellings[bytes[at] ?? 0] ?? 0;
    flags |= spelling;
    // Overwritten, unless the byte is escaped.
    bytes[end] = BACKSLASH;
    end += (spelling >> 8) & 1;
    bytes[end++] = spelling;
  }
  return flags & NEEDS_CODE ? undefined : `"${bytes.toString('latin1', 0, end)}"`;
}
