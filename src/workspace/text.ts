import { isUtf8 } from 'node:buffer';
import { closeSync, constants, fstatSync, openSync, readFileSync, statSync } from 'node:fs';
import { ForgeError } from '../domain/errors.ts';
import { fileError, isMissing } from './file-errors.ts';
import { MAX_DECODED_PIECES, MAX_FILE_BYTES } from './limits.ts';

const UTF8_MARK = Buffer.from('\uFEFF');
/** Bytes 0x80 to 0x9F. Some Node versions' `TextDecoder` reads Windows-1252 as Latin-1. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ';

/** Reads UTF-8, UTF-16 and Windows-1252, with or without a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  return decode(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)).replace(/^\uFEFF+/, '');
}

function decode(bytes: Buffer): string {
  const order = utf16OrderOf(bytes);
  if (order === 'little') return bytes.toString('utf16le');
  if (order === 'big') {
    const whole = bytes.subarray(0, bytes.length - (bytes.length % 2));
    return Buffer.from(whole).swap16().toString('utf16le');
  }
  if (isUtf8(bytes)) return bytes.toString('utf8');
  return decodeMixed(bytes.subarray(bytes.subarray(0, 3).equals(UTF8_MARK) ? 3 : 0));
}

/** Line by line, because two programs may each have written a part of the file. */
function decodeMixed(bytes: Buffer): string {
  const shortest = Math.floor(bytes.length / MAX_DECODED_PIECES);
  let text = '';
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf('\n', start + shortest) + 1 || bytes.length;
    const piece = bytes.subarray(start, end);
    text += isUtf8(piece) ? piece.toString('utf8') : decodeWindows1252(piece);
  }
  return text;
}

function decodeWindows1252(bytes: Buffer): string {
  const units = new Uint16Array(bytes).map((byte) =>
    byte >= 0x80 && byte <= 0x9f ? WINDOWS_1252.charCodeAt(byte - 0x80) : byte,
  );
  return Buffer.from(units.buffer).toString('utf16le');
}

/** Without a mark, UTF-16 shows in the zero half of the first character, which is ASCII in JSON, YAML and .env. */
function utf16OrderOf([first, second]: Buffer): 'little' | 'big' | undefined {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'little';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'big' : undefined;
}

/** The text of a file, or `undefined` when there is none. */
export function readText(path: string, maxBytes = MAX_FILE_BYTES): string | undefined {
  let descriptor: number | undefined;
  try {
    // Most tools have no verifiers' file, and an exception is slow.
    if (!statSync(path, { throwIfNoEntry: false })) return undefined;
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new ForgeError('invalid', `${path} is not a file.`, { fix: 'Move it away.' });
    if (stats.size > maxBytes) {
      const message = `${path} is larger than the limit of ${maxBytes.toLocaleString('en-US')} bytes.`;
      throw new ForgeError('too_large', message, { fix: 'Check that it is the right file.' });
    }
    return decodeText(readFileSync(descriptor));
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw fileError(error, `read ${path}`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
