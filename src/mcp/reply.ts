import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { encodeJson } from '../json/encode.ts';
import { ErrorCode, errorResponse, HttpRefusal } from './jsonrpc.ts';
import { MAX_UNREAD_BYTES, type Limits } from './limits.ts';
import { acceptsStream, headerOf } from './request.ts';

const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  // Without it nginx holds the events back.
  'x-accel-buffering': 'no',
};

const eventOf = (message: object): string => `event: message\ndata: ${JSON.stringify(message)}\n\n`;

/** The answer to one request, over HTTP or on a bridge's channel. */
export abstract class ReplyWriter {
  /** Set once a client waits on it, so that it hears something at each heartbeat. */
  isAwaited = false;

  abstract readonly canStream: boolean;
  /** Revision 2026-07-28's stream of list changes, which never ends by itself. */
  abstract readonly isSubscription: boolean;
  /** Whether the client can still be told anything. */
  abstract readonly isOpen: boolean;
  abstract readonly unreadBytes: number;
  protected abstract readonly isAnswered: boolean;

  /** Runs `listener` once the answer is flushed or the client has gone. */
  abstract onClose(listener: () => void): void;
  abstract setHeader(name: string, value: string): void;
  /** Sends a message ahead of the answer. */
  abstract send(message: object): void;
  abstract keepAlive(): void;
  abstract answer(answer: object | readonly object[]): void;
  /** Ends a stream that will have no answer. */
  abstract abandon(): void;
  abstract acknowledge(status: number): void;
  abstract refuse(refusal: HttpRefusal): void;
  abstract cutOff(): void;

  /** Runs `listener` if the client goes before it has been answered. */
  onHangUp(listener: () => void): void {
    this.onClose(() => this.isAnswered || listener());
  }

  /** Ends a POST. It has no answer if it asked nothing, or if its calls were cancelled. */
  conclude(answer: object | readonly object[] | undefined): void {
    if (answer) this.answer(answer);
    else if (this.isAwaited) this.abandon();
    else this.acknowledge(202);
  }
}

/** Plain JSON, unless something must be said first, which makes it a stream. */
export class HttpReply extends ReplyWriter {
  constructor(
    private readonly response: ServerResponse,
    private readonly transferMs: number,
  ) {
    super();
  }

  get canStream(): boolean {
    return acceptsStream(this.response.req);
  }

  get isSubscription(): boolean {
    return headerOf(this.response.req, 'mcp-method') === 'subscriptions/listen';
  }

  get isOpen(): boolean {
    return !this.isAnswered && !this.response.destroyed;
  }

  get unreadBytes(): number {
    return this.response.writableLength;
  }

  protected get isAnswered(): boolean {
    return this.response.writableEnded;
  }

  onClose(listener: () => void): void {
    if (this.response.destroyed) listener();
    else this.response.on('close', listener);
  }

  setHeader(name: string, value: string): void {
    if (!this.response.headersSent) this.response.setHeader(name, value);
  }

  send(message: object): void {
    this.stream(eventOf(message));
  }

  keepAlive(): void {
    this.stream(': waiting\n\n');
  }

  answer(answer: object | readonly object[]): void {
    if (this.response.headersSent) this.end([answer].flat().map(eventOf).join(''));
    else this.json(200, answer);
  }

  abandon(): void {
    this.keepAlive();
    if (this.response.headersSent) this.end('');
    else this.acknowledge(202);
  }

  acknowledge(status: number): void {
    if (this.isOpen) this.response.writeHead(status, { 'content-length': 0 }).end();
  }

  refuse({ status, code, message, details }: HttpRefusal): void {
    const error = errorResponse(details.id ?? null, code, message, details.data);
    if (this.response.headersSent) return this.answer(error);
    for (const [name, value] of Object.entries(details.headers ?? {})) this.setHeader(name, value);
    this.json(status, error);
  }

  cutOff(): void {
    this.response.destroy();
  }

  private json(status: number, value: object): void {
    if (!this.isOpen) return;
    const { text, encoding } = encodeJson(value);
    this.response.writeHead(status, {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(text, encoding),
    });
    this.end(text, encoding);
  }

  private stream(text: string): void {
    if (!this.isOpen || !this.canStream) return;
    if (!this.response.headersSent) this.response.writeHead(200, STREAM_HEADERS);
    if (this.unreadBytes > MAX_UNREAD_BYTES) this.cutOff();
    else this.response.write(text);
  }

  private end(text: string, encoding: BufferEncoding = 'utf8'): void {
    if (!this.isOpen) return;
    this.response.end(text, encoding);
    if (this.response.writableFinished) return;
    const timer = setTimeout(() => this.cutOff(), this.transferMs).unref();
    this.onClose(() => clearTimeout(timer));
  }
}

/** The replies that have not left yet. */
export class OpenReplies<Reply extends ReplyWriter = ReplyWriter> {
  // Not a Set: the tables that a busy one outgrows stay linked, and keep every finished request alive until a full collection.
  private readonly replies: Reply[] = [];

  add(reply: Reply): void {
    this.replies.push(reply);
    reply.onClose(() => this.replies.splice(this.replies.lastIndexOf(reply), 1));
  }

  all(): Reply[] {
    return [...this.replies];
  }

  /** Resolves when the chosen ones have left, or when the time is up. */
  async flushed(timeoutMs: number, isChosen: (reply: ReplyWriter) => boolean = () => true): Promise<void> {
    const closings = this.all()
      .filter(isChosen)
      .map((reply) => new Promise<void>((resolve) => reply.onClose(resolve)));
    await Promise.race([Promise.all(closings), sleep(timeoutMs, undefined, { ref: false })]);
  }
}

/** One request's part of its key's load. */
interface Share {
  /** Throws an `HttpRefusal` when the key would hold too much. */
  readonly hold: (bytes: number) => void;
  /** The request has been served. Its share lasts until the answer has left too. */
  readonly end: () => void;
}

/** What one key's requests hold in memory: their bodies, and the answers that it has not read. */
export class KeyLoad {
  private readonly replies: ReplyWriter[] = [];
  private bodyBytes = 0;

  constructor(private readonly limits: Limits) {}

  admit(reply: ReplyWriter): Share {
    const { requestsPerKey, heldBytesPerKey } = this.limits;
    if (this.replies.length >= requestsPerKey)
      throw overloaded(`${requestsPerKey} of your requests are open.`);
    const unreadBytes = this.replies.reduce((sum, one) => sum + one.unreadBytes, 0);
    const checkRoomFor = (bytes: number): void => {
      if (unreadBytes + this.bodyBytes + bytes > heldBytesPerKey)
        throw overloaded('Your open requests and unread answers take too much memory.');
    };
    checkRoomFor(0);
    this.replies.push(reply);

    let held = 0;
    return {
      hold: (bytes) => {
        checkRoomFor(bytes);
        this.bodyBytes += bytes;
        held += bytes;
      },
      end: () => {
        this.bodyBytes -= held;
        reply.onClose(() => this.replies.splice(this.replies.lastIndexOf(reply), 1));
      },
    };
  }
}

function overloaded(cause: string): HttpRefusal {
  return new HttpRefusal(429, ErrorCode.transport, `${cause} Try again when some have ended.`, {
    headers: { 'retry-after': '1' },
  });
}
