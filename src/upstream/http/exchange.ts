import { promisify } from 'node:util';
import { brotliDecompress, constants, gunzip, inflate, inflateRaw } from 'node:zlib';
import type { Dispatcher } from 'undici';
import pLimit from 'p-limit';
import type { CancelSignal } from '../../domain/cancellation.ts';
import { ForgeError, messageOf, systemCodeOf } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { endOfTurn } from '../../worker/turn.ts';
import { decodeText } from '../../workspace/text.ts';
import { MAX_CONTENT_ENCODINGS, PACED_REPLY_BYTES, sizeText, SMALL_REPLY_BYTES } from '../limits.ts';
import type { PreparedRequest } from '../request/prepared.ts';
import { Intake, tooLarge } from './intake.ts';
import { pace } from './pace.ts';
import { isStreamType, mayBeStream, wholeEventsOf } from './streams.ts';

export interface HttpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: Buffer;
  /** For a stream that had not ended: the time or the size at which it was cut. */
  readonly cutBy?: string;
}

/** How far a call got, which decides whether it may be tried again and what its failure means. */
export interface ExchangeProgress {
  /** The request went out, so the API may have acted on it. */
  sent: boolean;
  /** Set once a reply has begun. */
  status?: number;
}

export interface ExchangeOptions {
  readonly deadline: Deadline;
  readonly maxBytes: number;
  readonly progress: ExchangeProgress;
  /** A stream that outlasts the deadline or `maxBytes` gives its first events, and not a failure. */
  readonly cutsStreams?: boolean;
}

export function headerOf({ headers }: HttpResponse, name: string): string | undefined {
  const value = headers[name];
  const latin1 = Array.isArray(value) ? value.join(', ') : value;
  // A header is bytes. Beyond ASCII they are mostly UTF-8, as in a Location that nobody percent-encoded.
  return latin1 && /[^ -~]/.test(latin1) ? decodeText(Buffer.from(latin1, 'latin1')) : latin1;
}

/** One request and its whole reply, decompressed. */
export async function exchange(
  dispatcher: Dispatcher,
  request: PreparedRequest,
  options: ExchangeOptions,
): Promise<HttpResponse> {
  const { deadline, maxBytes } = options;
  const intake = new Intake(maxBytes, (reason) => deadline.end(reason));
  try {
    const reply = await dispatch(dispatcher, request, intake, options);
    await endOfTurn();
    const encodings = headerOf(reply, 'content-encoding');
    const isPlain = encodings === undefined || reply.body.length === 0;
    if (isPlain && !reply.cutBy) return reply;
    const body = isPlain ? reply.body : await decompress(reply, encodings, options);
    if (!reply.cutBy) return { ...reply, body };
    const events = wholeEventsOf(body, headerOf(reply, 'content-type') ?? '');
    if (!events) throw new TimedOut(deadline.milliseconds);
    return { ...reply, body: events };
  } finally {
    intake.release();
  }
}

function dispatch(
  dispatcher: Dispatcher,
  { method, origin, path, headers, body }: PreparedRequest,
  intake: Intake,
  { deadline, maxBytes, progress, cutsStreams }: ExchangeOptions,
): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    if (deadline.reason) throw deadline.reason;
    let status = 0;
    let replyHeaders: HttpResponse['headers'] = {};
    let [received, announced] = [0, 0];
    const openType = (): string =>
      cutsStreams && status >= 200 && status < 300 && replyHeaders['content-length'] === undefined
        ? String(replyHeaders['content-type'])
        : '';
    const cut = (cutBy: string, bytes: Buffer): void => {
      resolve({ status, headers: replyHeaders, body: bytes, cutBy });
      deadline.abort?.(new Cancelled());
    };
    deadline.cut = () => {
      if (!deadline.abort || !mayBeStream(openType())) return false;
      cut(`${deadline.milliseconds} ms`, intake.read());
      return true;
    };
    dispatcher.dispatch(
      { method, origin, path, headers: asHeaderBytes(headers), body: body && joinPieces(body) },
      {
        onRequestStart(controller) {
          if (deadline.reason) return controller.abort(deadline.reason);
          deadline.abort = (reason) => controller.abort(reason);
          progress.sent = true;
        },
        onResponseStart(controller, code, sent) {
          // An interim reply is an empty piece, so that these too cannot go on for ever.
          if (code < 200) return intake.add(Buffer.of());
          progress.status = status = code;
          replyHeaders = sent;
          announced = method === 'HEAD' || code === 304 ? 0 : Number(sent['content-length']);
          if (announced > maxBytes) controller.abort(tooLarge(maxBytes));
        },
        onResponseData(controller, chunk) {
          if ((received += chunk.length) <= maxBytes || !isStreamType(openType())) intake.add(chunk);
          else cut(sizeText(maxBytes), Buffer.from(intake.read().subarray(0, SMALL_REPLY_BYTES)));
          // Paused at its last byte, a whole reply would fail if the server then closed the connection.
          if (received > PACED_REPLY_BYTES && received !== announced && !controller.aborted)
            pace(controller, chunk.length);
        },
        onResponseEnd() {
          deadline.abort = undefined;
          resolve({ status, headers: replyHeaders, body: intake.read() });
        },
        onResponseError(_controller, error) {
          deadline.abort = undefined;
          reject(error);
        },
      },
    );
  });
}

function joinPieces(pieces: readonly (string | Buffer)[]): string | Buffer | undefined {
  if (pieces.length === 1) return pieces[0];
  return Buffer.concat(pieces.map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : piece)));
}

/** A header is bytes. Latin-1 text goes as it is, which is how most servers read it; other text goes as UTF-8. */
function asHeaderBytes(headers: PreparedRequest['headers']): string[] {
  const flat: string[] = [];
  for (const [name, value] of Object.entries(headers)) {
    flat.push(name, /[\u0100-\uFFFF]/.test(value) ? Buffer.from(value).toString('latin1') : value);
  }
  return flat;
}

export class TimedOut extends Error {
  constructor(readonly milliseconds: number) {
    super(`Timed out after ${milliseconds} ms`);
  }
}

export class Cancelled extends Error {}

/** One call's time, from its first secret to its last byte. It is far cheaper than `AbortSignal.any`. */
export class Deadline {
  /** Why the call is over, once it is. */
  reason?: Error;
  /** Ends the exchange that is under way. */
  abort?: (reason: Error) => void;

  /** Asked when the time is up. If it ends the exchange with what has come, the call does not fail. */
  cut?: () => boolean;

  /** `end` fails the call before its time is up. */
  private constructor(
    readonly milliseconds: number,
    readonly end: (reason: Error) => void,
  ) {}

  /** Settles when the time is up or the signal fires, whatever `work` is waiting for then. */
  static run<T>(
    milliseconds: number,
    signal: CancelSignal | undefined,
    work: (deadline: Deadline) => Promise<T>,
  ): Promise<T> {
    if (signal?.aborted) return Promise.reject(new Cancelled());
    return new Promise((resolve, reject) => {
      const release = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', cancel);
      };
      const fail = (reason: Error): void => {
        release();
        deadline.reason = reason;
        reject(reason);
        deadline.abort?.(reason);
      };
      const deadline = new Deadline(milliseconds, fail);
      const cancel = (): void => fail(new Cancelled());
      const timer = setTimeout(() => deadline.cut?.() || fail(new TimedOut(milliseconds)), milliseconds);
      signal?.addEventListener('abort', cancel);
      work(deadline).then((result) => {
        release();
        resolve(result);
      }, fail);
    });
  }
}

type Decompress = (
  bytes: Buffer,
  options: { maxOutputLength: number; chunkSize: number; finishFlush?: number },
) => Promise<Buffer>;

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
async function decompress(
  reply: HttpResponse,
  header: string,
  { maxBytes, deadline }: { maxBytes: number; deadline: Deadline },
): Promise<Buffer> {
  const within = async (limit: number): Promise<Buffer | undefined> =>
    deadline.reason ? Promise.reject(deadline.reason) : undoWithin(limit, reply, header);
  const bytes =
    (await smallInTurn(within, Math.min(SMALL_REPLY_BYTES, maxBytes))) ??
    (await largeInTurn(within, maxBytes));
  if (!bytes) throw tooLarge(maxBytes);
  return bytes;
}

/** Undefined when the result is past the limit. */
async function undoWithin(
  limit: number,
  { body, cutBy }: HttpResponse,
  header: string,
): Promise<Buffer | undefined> {
  const options = { maxOutputLength: limit, chunkSize: limit / CHUNKS };
  const encodings = header.toLowerCase().split(/\s*,\s*/);
  try {
    if (encodings.length > MAX_CONTENT_ENCODINGS) throw new Error('it has too many layers');
    let bytes = body;
    for (const encoding of encodings.toReversed()) {
      if (encoding === 'zstd' || encoding === 'compress') throw new Error('Forge did not ask for it');
      // Any other value, such as "identity" or a misplaced "utf-8", names no compression.
      const flush = encoding === 'br' ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH;
      bytes =
        (await DECOMPRESSORS.get(encoding)?.(bytes, cutBy ? { ...options, finishFlush: flush } : options)) ??
        bytes;
    }
    return bytes;
  } catch (error) {
    if (systemCodeOf(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    const cause = `The reply's compression (${oneLine(header, 60)}) cannot be undone`;
    throw new ForgeError('unavailable', `${cause}: ${messageOf(error)}.`);
  }
}
