import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { count } from '../domain/text.ts';
import { parseArguments } from '../json/exact.ts';
import { scanJson } from '../json/text.ts';
import { endOfTurn } from '../worker/turn.ts';
import { ErrorCode, HttpRefusal } from './jsonrpc.ts';
import { MAX_BODY_BYTES, MAX_BODY_DEPTH, MAX_BODY_VALUES } from './limits.ts';

const JSON_TYPE = /^\s*application\/json\s*(;|$)/i;
const ADMITS_JSON = /application\/(json|\*)|\*\/\*/i;
const ADMITS_STREAM = /text\/(event-stream|\*)|\*\/\*/i;
/** About what a parsed value, and a piece of a body, take in memory besides their bytes. */
const VALUE_BYTES = 64;
const CHUNK_BYTES = 256;
const utf8 = new TextDecoder();

/** Counts memory that a body takes, and throws when there is no room for it. */
type Hold = (bytes: number) => void;

export function headerOf(request: IncomingMessage, name: string): string | undefined {
  return request.headers[name]?.toString();
}

/** Whether it asks for a bridge's channel. Every message on that channel then counts as this request's. */
export function isChannel({ method }: IncomingMessage): boolean {
  return method === 'CONNECT';
}

export function acceptsStream({ headers }: IncomingMessage): boolean {
  return ADMITS_STREAM.test(headers.accept ?? '*/*');
}

/** The JSON that a POST carries. Rejects with an `HttpRefusal`. */
export async function readJson(request: IncomingMessage, hold: Hold, timeoutMs: number): Promise<unknown> {
  if (!ADMITS_JSON.test(request.headers.accept ?? '*/*')) {
    throw new HttpRefusal(406, ErrorCode.transport, 'Accept both application/json and text/event-stream.');
  }
  if (!JSON_TYPE.test(request.headers['content-type'] ?? '')) {
    throw new HttpRefusal(415, ErrorCode.transport, 'Send the body as Content-Type: application/json.');
  }
  const length = Number(request.headers['content-length']);
  if (length > MAX_BODY_BYTES) throw tooLarge();
  // Most bodies come in one packet with their headers. Once Node has parsed it, they need no timer or listeners.
  await endOfTurn();
  if (request.destroyed) throw notArrived();
  const isHere = length > 0 && request.readableLength === length;
  const bytes = isHere ? takeBytes(request, hold) : await readBytes(request, hold, timeoutMs);
  if (!isUtf8(bytes)) throw notJson();
  return parseBody(utf8.decode(bytes), hold);
}

/** Throws an `HttpRefusal`. */
export function parseBody(text: string, hold: Hold): unknown {
  hold(countValues(text) * VALUE_BYTES);
  try {
    return parseArguments(text);
  } catch {
    throw notJson();
  }
}

function notJson(): HttpRefusal {
  return new HttpRefusal(400, ErrorCode.parse, 'The body is not valid JSON in UTF-8.');
}

function countValues(text: string): number {
  const { values, depth } = scanJson(text);
  if (depth > MAX_BODY_DEPTH)
    throw new HttpRefusal(
      400,
      ErrorCode.invalidRequest,
      `The body nests deeper than ${MAX_BODY_DEPTH} levels.`,
    );
  if (values > MAX_BODY_VALUES)
    throw new HttpRefusal(
      413,
      ErrorCode.transport,
      `The body holds more than ${count(MAX_BODY_VALUES, 'value')}.`,
    );
  return values;
}

function tooLarge(): HttpRefusal {
  return new HttpRefusal(
    413,
    ErrorCode.transport,
    `The body is larger than ${MAX_BODY_BYTES / 2 ** 20} MiB.`,
  );
}

function notArrived(): HttpRefusal {
  return new HttpRefusal(408, ErrorCode.transport, 'The body did not arrive.', {
    headers: { connection: 'close' },
  });
}

function takeBytes(request: IncomingMessage, hold: Hold): Buffer {
  const bytes = request.read() as Buffer;
  // Without this the request would never end, and its connection would keep it.
  request.resume();
  hold(bytes.length);
  return bytes;
}

function readBytes(request: IncomingMessage, hold: Hold, timeoutMs: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const collect = (chunk: Buffer): void => {
      try {
        if ((size += chunk.length) > MAX_BODY_BYTES) throw tooLarge();
        hold(chunk.length + CHUNK_BYTES);
        chunks.push(chunk);
      } catch (error) {
        giveUp(error);
      }
    };
    // The rest keeps flowing and is dropped: a client that is still sending would not see the refusal otherwise.
    const giveUp = (refusal: unknown): void => {
      clearTimeout(timer);
      request.off('data', collect);
      chunks.length = 0;
      reject(refusal);
    };
    const incomplete = (): void => giveUp(notArrived());
    const timer = setTimeout(incomplete, timeoutMs);
    request.on('data', collect);
    request.on('error', incomplete);
    request.on('end', () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks.splice(0)));
    });
  });
}
