import { request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { CLOSED, firstWordOf, MORE_FOLLOWS, NOT_TAKEN } from '../../domain/channel.ts';
import { gathering, splitLines } from '../../domain/lines.ts';

export interface ChannelAnswer {
  readonly status: number;
  readonly body: string;
}

export interface ChannelCall {
  /** Undefined if the channel broke, or after `hangUp`. */
  readonly answer: Promise<ChannelAnswer | undefined>;
  readonly hangUp: () => void;
}

interface Waiting {
  readonly onAhead: (body: string) => void;
  readonly resolve: (answer?: ChannelAnswer) => void;
}

/** The bridge's end of what `domain/channel.ts` describes. */
export class Channel {
  readonly #socket: Socket;
  readonly #waiting = new Map<string, Waiting>();
  #calls = 0;
  #isRetired = false;

  /** Undefined if the server offers none, as an older Forge does not. */
  static open(url: string, headers: OutgoingHttpHeaders): Promise<Channel | undefined> {
    return new Promise((resolve) => {
      request(url, { method: 'CONNECT', headers, agent: false })
        .on('connect', ({ statusCode }: IncomingMessage, socket: Socket) =>
          resolve(statusCode === 200 ? new Channel(socket) : void socket.destroy()),
        )
        .on('error', () => resolve(undefined))
        .end();
    });
  }

  private constructor(socket: Socket) {
    this.#socket = socket.setNoDelay().setEncoding('utf8');
    socket.on('data', splitLines(Infinity, (frame = '') => this.#receive(frame)).feed);
    socket.on('error', () => {});
    socket.on('close', () => {
      for (const number of this.#waiting.keys()) this.#settle(number);
    });
  }

  get isOpen(): boolean {
    return !this.#isRetired && this.#socket.writable;
  }

  /** `onAhead` gets each message that comes before the answer, and an empty one for a mere sign of life. */
  call(body: string, onAhead: Waiting['onAhead']): ChannelCall {
    const number = String(++this.#calls);
    gathering(this.#socket).write(`${number} ${body}\n`);
    return {
      answer: new Promise((resolve) => this.#waiting.set(number, { onAhead, resolve })),
      hangUp: () => {
        this.#socket.write(`${number}\n`);
        this.#settle(number);
      },
    };
  }

  /** Closes it once the calls on it have ended. */
  retire(): void {
    this.#isRetired = true;
    if (this.#waiting.size === 0) this.#socket.end();
  }

  #receive(frame: string): void {
    if (frame === CLOSED) {
      this.retire();
      for (const number of this.#waiting.keys()) this.#settle(number, { status: NOT_TAKEN, body: '' });
      return;
    }
    const [number, rest] = firstWordOf(frame);
    const [word, body] = firstWordOf(rest);
    const status = Number(word);
    if (status === MORE_FOLLOWS) this.#waiting.get(number)?.onAhead(body);
    else this.#settle(number, { status, body });
  }

  #settle(number: string, answer?: ChannelAnswer): void {
    this.#waiting.get(number)?.resolve(answer);
    this.#waiting.delete(number);
    if (this.#isRetired) this.retire();
  }
}
