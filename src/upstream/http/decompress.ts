import { promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate, inflateRaw } from 'node:zlib';
import pLimit from 'p-limit';
import { ForgeError, messageOf, systemCodeOf } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { MAX_CONTENT_ENCODINGS, SMALL_REPLY_BYTES } from '../limits.ts';
import type { Deadline } from './deadline.ts';
import { tooLarge } from './intake.ts';

type Decompress = (bytes: Buffer, options: { maxOutputLength: number; chunkSize: number }) => Promise<Buffer>;

const DECOMPRESSORS = new Map<string, Decompress>([
  ['gzip', promisify(gunzip)],
  ['x-gzip', promisify(gunzip)],
  ['br', promisify(brotliDecompress)],
  // Some servers leave out the zlib wrapper, whose first byte always ends in 8.
  [
    'deflate',
    (bytes, options) => promisify(bytes.readUInt8() % 16 === 8 ? inflate : inflateRaw)(bytes, options),
  ],
]);

/** Each chunk costs a turn of the event loop, so a body gets about this many. */
const CHUNKS = 16;

// Whatever turns out large starts again in a queue of its own, so bombs neither add up nor hold up small replies.
const smallInTurn = pLimit(2);
const largeInTurn = pLimit(1);

/** Undoes the encodings that a `Content-Encoding` header lists. */
export async function decompress(
  body: Buffer,
  header: string,
  { maxBytes, deadline }: { maxBytes: number; deadline: Deadline },
): Promise<Buffer> {
  const within = async (limit: number): Promise<Buffer | undefined> =>
    deadline.reason ? Promise.reject(deadline.reason) : undoWithin(limit, body, header);
  const bytes =
    (await smallInTurn(within, Math.min(SMALL_REPLY_BYTES, maxBytes))) ??
    (await largeInTurn(within, maxBytes));
  if (!bytes) throw tooLarge(maxBytes);
  return bytes;
}

/** Undefined when the result is past the limit. */
async function undoWithin(limit: number, body: Buffer, header: string): Promise<Buffer | undefined> {
  const options = { maxOutputLength: limit, chunkSize: limit / CHUNKS };
  const encodings = header.toLowerCase().split(/\s*,\s*/);
  try {
    if (encodings.length > MAX_CONTENT_ENCODINGS) throw new Error('it has too many layers');
    let bytes = body;
    for (const encoding of encodings.toReversed()) {
      if (encoding === 'zstd' || encoding === 'compress') throw new Error('Forge did not ask for it');
      // Any other value, such as "identity" or a misplaced "utf-8", names no compression.
      bytes = (await DECOMPRESSORS.get(encoding)?.(bytes, options)) ?? bytes;
    }
    return bytes;
  } catch (error) {
    if (systemCodeOf(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    const cause = `The reply's compression (${oneLine(header, 60)}) cannot be undone`;
    throw new ForgeError('unavailable', `${cause}: ${messageOf(error)}.`);
  }
}
