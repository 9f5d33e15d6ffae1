import type { Socket } from 'node:net';
import { StringDecoder } from 'node:string_decoder';
import { CLOSED, firstWordOf, LONGEST_CHANNEL_MESSAGE, MORE_FOLLOWS } from '../domain/channel.ts';
import { gathering, splitLines } from '../domain/lines.ts';
import { encodeJson } from '../json/encode.ts';
import { errorResponse, type HttpRefusal } from './jsonrpc.ts';
import { MAX_UNREAD_BYTES } from './limits.ts';
import { OpenReplies, ReplyWriter } from './reply.ts';

/** Leaves room for the frame's number. */
const LONGEST_FRAME = LONGEST_CHANNEL_MESSAGE + 32;

/** Accepts a CONNECT, and hands over each message that comes on it. `domain/channel.ts` describes the frames. */
export function serveChannel(
  socket: Socket,
  transferMs: number,
  onMessage: (body: string, reply: ReplyWriter) => void,
): void {
  const replies = new OpenReplies<ChannelReply>();
  const frames = splitLines(LONGEST_FRAME, (frame) => {
    if (frame === undefined || socket.destroyed) return void socket.destroy();
    if (socket.writableEnded) return;
    const [number, body] = firstWordOf(frame);
    if (body === '')
      return replies
        .all()
        .find((one) => one.number === number)
        ?.close();
    const reply = new ChannelReply(socket, number, transferMs);
    replies.add(reply);
    onMessage(body, reply);
  });
  socket.write('HTTP/1.1 200 OK\r\n\r\n');
  // An HTTP server's socket refuses `setEncoding`.
  const decoder = new StringDecoder();
  socket.on('data', (chunk) => frames.feed(decoder.write(chunk)));
  socket.on('end', () => socket.destroy());
  socket.on('close', () => {
    for (const reply of replies.all()) reply.close();
  });
}

/** For a channel with no open call. One that is still on its way can then go to the next server. */
export function closeChannel(socket: Socket, timeoutMs: number): Promise<void> {
  if (socket.destroyed) return Promise.resolve();
  const timer = setTimeout(() => socket.destroy(), timeoutMs);
  socket.end(`${CLOSED}\n`);
  return new Promise((resolve) => socket.once('close', () => resolve(clearTimeout(timer))));
}

/** Takes no more from a bridge that is behind, and cuts off one that stays so: all bridges share one key's limits. */
function pauseUntilRead(socket: Socket, timeoutMs: number): void {
  const timer = setTimeout(() => socket.destroy(), timeoutMs).unref();
  socket.pause().once('drain', () => {
    clearTimeout(timer);
    socket.resume();
  });
}

class ChannelReply extends ReplyWriter {
  readonly canStream = true;
  readonly isSubscription = false;
  unreadBytes = 0;
  protected isAnswered = false;
  /** Gone once it has closed. */
  private listeners?: (() => void)[] = [];

  constructor(
    private readonly socket: Socket,
    readonly number: string,
    private readonly transferMs: number,
  ) {
    super();
  }

  get isOpen(): boolean {
    return !this.isAnswered && this.listeners !== undefined;
  }

  onClose(listener: () => void): void {
    if (this.listeners) this.listeners.push(listener);
    else listener();
  }

  close(): void {
    const { listeners = [] } = this;
    this.listeners = undefined;
    for (const listener of listeners) listener();
  }

  setHeader(): void {}

  send(message: object): void {
    this.write(MORE_FOLLOWS, JSON.stringify(message));
  }

  keepAlive(): void {
    this.write(MORE_FOLLOWS, '');
  }

  answer(answer: object): void {
    const { text, encoding } = encodeJson(answer);
    this.write(200, text, encoding);
  }

  abandon(): void {
    this.acknowledge(202);
  }

  acknowledge(status: number): void {
    this.write(status, '');
  }

  refuse({ status, code, message, details }: HttpRefusal): void {
    this.write(status, JSON.stringify(errorResponse(details.id ?? null, code, message, details.data)));
  }

  cutOff(): void {
    this.socket.destroy();
  }

  private write(status: number, body: string, encoding: BufferEncoding = 'utf8'): void {
    if (!this.isOpen) return;
    if (this.unreadBytes > MAX_UNREAD_BYTES) return this.cutOff();
    const frame = `${this.number} ${status} ${body}\n`;
    const isLast = status !== MORE_FOLLOWS;
    this.isAnswered = isLast;
    this.unreadBytes += frame.length;
    gathering(this.socket).write(frame, encoding, () => {
      this.unreadBytes -= frame.length;
      if (isLast) this.close();
    });
    if (this.socket.writableNeedDrain && !this.socket.isPaused())
      pauseUntilRead(this.socket, this.transferMs);
  }
}
