import { setTimeout as sleep } from 'node:timers/promises';
import { jsonOf, smallJsonOf } from '../../client/http.ts';
import { LONGEST_CHANNEL_MESSAGE, NOT_TAKEN } from '../../domain/channel.ts';
import { ForgeError, messageOf, systemCodeOf } from '../../domain/errors.ts';
import { BRIDGE_RETRY_MS, BRIDGE_RETRY_PAUSE_MS, CANCEL_WAIT_MS } from '../limits.ts';
import type { Channel } from './channel.ts';
import { isAccepted, readMessages, type BridgeConnection, type BridgeLink } from './connection.ts';
import {
  answeredIdsOf,
  errorReply,
  INTERNAL_ERROR,
  PARSE_ERROR,
  parseMessage,
  rpcErrorIn,
  type BridgeMessage,
  type BridgeRequestId,
  type RpcError,
} from './messages.ts';

const NO_ANSWER: RpcError = { code: INTERNAL_ERROR, message: 'The Forge server does not answer.' };
const BROKEN_CALL: RpcError = {
  code: INTERNAL_ERROR,
  message:
    'The Forge server stopped during this call, and the call was not sent again. Check whether it took effect before you repeat it.',
};

interface Refusal {
  readonly status: number | undefined;
  readonly body: unknown;
}

/** A client message in flight, until its requests are answered or cancelled. */
class Delivery {
  readonly message: BridgeMessage;
  readonly unanswered: Set<BridgeRequestId>;
  /** Resolves once the server has received the message, or delivery has failed. */
  readonly arrived: Promise<void>;
  arrive: () => void = () => {};
  /** Gives up on the answer to the latest attempt. */
  hangUp: () => void = () => {};
  lastError: RpcError | undefined;

  constructor(message: BridgeMessage) {
    this.message = message;
    this.unanswered = new Set(message.ids);
    this.arrived = new Promise((resolve) => (this.arrive = resolve));
  }
}

/** Carries a stdio client's messages to the server and back. Every request gets an answer, and no call runs twice. */
export class Bridge {
  readonly #connection: BridgeConnection;
  readonly #write: (text: string) => void;
  readonly #running = new Map<Delivery, Promise<void>>();
  /** Requests run concurrently, but all wait for the handshake. */
  #handshake: Promise<void> = Promise.resolve();

  constructor(connection: BridgeConnection, write: (text: string) => void) {
    this.#connection = connection;
    this.#write = write;
  }

  receive(line: string): void {
    const message = parseMessage(line);
    if (!message)
      return this.#write(errorReply(null, { code: PARSE_ERROR, message: 'The line is not JSON.' }));
    const delivery = new Delivery(message);
    const running = this.#handshake.then(() => this.#carry(delivery));
    this.#running.set(delivery, running);
    if (message.method === 'initialize' || message.method === 'notifications/initialized') {
      this.#handshake = running;
    }
  }

  /** Resolves when all that was received has been answered. */
  async drained(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  async #carry(delivery: Delivery): Promise<void> {
    const { cancels } = delivery.message;
    const cancelled =
      cancels !== undefined && [...this.#running.keys()].find((one) => one.unanswered.has(cancels));
    try {
      if (cancelled) await this.#cancel(cancelled, delivery);
      else await this.#deliver(delivery);
    } catch (error) {
      this.#fail(delivery, { code: INTERNAL_ERROR, message: messageOf(error) });
    } finally {
      delivery.arrive();
      this.#running.delete(delivery);
    }
  }

  /** A sessionless request is cancelled by closing it. In a session, the notification is sent too. */
  async #cancel(target: Delivery, notification: Delivery): Promise<void> {
    const { cancels } = notification.message;
    if (cancels !== undefined) target.unanswered.delete(cancels);
    if (!target.message.sessionlessHeaders) {
      await Promise.race([target.arrived, sleep(CANCEL_WAIT_MS)]);
      await this.#deliver(notification);
    }
    if (target.unanswered.size === 0) target.hangUp();
  }

  async #deliver(delivery: Delivery): Promise<void> {
    let deadline: number | undefined;
    while (!(await this.#attempt(delivery))) {
      // A subscription lives long, and is opened again after every restart.
      if (delivery.message.method === 'subscriptions/listen') deadline = undefined;
      deadline ??= Date.now() + BRIDGE_RETRY_MS;
      if (Date.now() > deadline) return this.#fail(delivery, delivery.lastError ?? NO_ANSWER);
      await sleep(BRIDGE_RETRY_PAUSE_MS);
    }
  }

  /** False when the message should be sent again. */
  async #attempt(delivery: Delivery): Promise<boolean> {
    const link = await this.#connection.link().catch((error: unknown) => {
      if (error instanceof ForgeError) throw error;
    });
    const { message, unanswered } = delivery;
    const fitsChannel = message.method === 'tools/call' && message.text.length <= LONGEST_CHANNEL_MESSAGE;
    const channel = fitsChannel ? await link?.channel() : undefined;
    if (message.ids.length > 0 && unanswered.size === 0) return true;
    if (!link) return false;
    try {
      const refusal = await (channel ? this.#call(link, channel, delivery) : this.#post(link, delivery));
      if (refusal) return this.#isFinal(refusal, link, delivery);
    } catch (error) {
      if (systemCodeOf(error) === 'ECONNREFUSED') return false;
    }
    if (unanswered.size > 0 && message.isRepeatable) return false;
    this.#fail(delivery, BROKEN_CALL);
    return true;
  }

  /** Passes a refusal on to the client, unless another session or server may take the message. */
  #isFinal({ status, body }: Refusal, link: BridgeLink, delivery: Delivery): boolean {
    if (status === NOT_TAKEN && !link.server.isGateway) return false;
    delivery.lastError = rpcErrorIn(body, status);
    const isSessionLost = status === 404 && link.isDropped;
    const isStopping = status === 503 && delivery.message.isRepeatable;
    if (isSessionLost || isStopping) return false;
    this.#fail(delivery, delivery.lastError);
    return true;
  }

  async #call(link: BridgeLink, channel: Channel, delivery: Delivery): Promise<Refusal | undefined> {
    const { message, unanswered } = delivery;
    const call = channel.call(message.text, (text) => {
      delivery.arrive();
      if (text !== '') this.#write(text);
    });
    delivery.hangUp = call.hangUp;
    const answer = await call.answer;
    if (!answer || answer.status === 202) return undefined;
    const { status, body } = answer;
    if (status === 200) {
      unanswered.clear();
      this.#write(body);
      return undefined;
    }
    if (status === 404 && !message.sessionlessHeaders) link.loseSession();
    return { status, body: jsonOf(body) };
  }

  async #post(link: BridgeLink, delivery: Delivery): Promise<Refusal | undefined> {
    const { message, unanswered } = delivery;
    const { text: body, sessionlessHeaders: headers } = message;
    const request = new AbortController();
    delivery.hangUp = () => request.abort();
    const response = await link.send('POST', { body, headers, signal: request.signal });
    if (!isAccepted(response)) return { status: response.statusCode, body: await smallJsonOf(response) };
    delivery.arrive();
    if (message.method === 'initialize') this.#connection.onInitialized(link, body);
    await readMessages(response, (text) => {
      for (const id of answeredIdsOf(text)) unanswered.delete(id);
      this.#write(text);
    });
    return undefined;
  }

  #fail({ unanswered }: Delivery, error: RpcError): void {
    for (const id of unanswered) this.#write(errorReply(id, error));
    unanswered.clear();
  }
}
