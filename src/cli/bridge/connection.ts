import type { IncomingMessage } from 'node:http';
import { text as readAll } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { requestFor } from '../../client/http.ts';
import type { Subscription } from '../../client/supervisor.ts';
import type { ErrorDiagnostic } from '../../domain/errors.ts';
import { REATTACH_PAUSE_MS } from '../limits.ts';
import { Channel } from './channel.ts';
import { INITIALIZED, LIST_CHANGED } from './messages.ts';

export interface ServerAddress {
  readonly url: string;
  readonly agentKey: string;
  /** A team's gateway has no channels, since it must check each call's key and may lie behind a proxy. */
  readonly isGateway?: boolean;
}

type SourceState =
  | { readonly status: 'starting' | 'ready' }
  | { readonly status: 'failed'; readonly error: ErrorDiagnostic };

/** The part of a supervisor that the bridge uses. `ready` returns the same object until the server restarts. */
export interface ServerSource {
  readonly state: SourceState;
  onState(listener: (state: SourceState) => void): Subscription;
  ready(): Promise<ServerAddress>;
  restart(): void;
  dispose(): void;
}

/** For a team's gateway, which this process never starts or stops, and whose sessions outlive its replicas. */
export function fixedSource(address: ServerAddress): ServerSource {
  const noop = (): void => {};
  const gateway = { ...address, isGateway: true };
  return {
    state: { status: 'ready' },
    onState: () => ({ dispose: noop }),
    ready: async () => gateway,
    restart: noop,
    dispose: noop,
  };
}

interface SendOptions {
  readonly body?: string;
  /** Sent instead of the session's headers. */
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
}

/** One MCP session with one run of the server. */
export class BridgeLink {
  readonly server: ServerAddress;
  readonly #route: string;
  readonly #dropped = new AbortController();
  #sessionId: string | undefined;
  #channel: Promise<Channel | undefined> | undefined;

  constructor(server: ServerAddress, route: string) {
    this.server = server;
    this.#route = route;
  }

  get isDropped(): boolean {
    return this.#dropped.signal.aborted;
  }

  /** Uses `node:http`, because `fetch` gives up on a call that waits five minutes for a person. */
  async send(
    method: 'POST' | 'GET' | 'DELETE',
    { body, headers, signal }: SendOptions,
  ): Promise<IncomingMessage> {
    const options = {
      method,
      signal,
      // On a new connection, ECONNREFUSED proves that nothing was delivered.
      agent: false,
      headers: {
        ...this.#headers(headers),
        accept: 'application/json, text/event-stream',
        ...(body !== undefined && { 'content-type': 'application/json' }),
      },
    };
    const request = await requestFor(this.server.url);
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.server.url + this.#route, options, resolve)
        .on('error', reject)
        .end(body);
    });
    const opened = response.headers['mcp-session-id'];
    if (typeof opened === 'string') {
      this.#sessionId = opened;
      this.#retireChannel();
    } else if (response.statusCode === 404 && !headers) this.loseSession();
    return response.setEncoding('utf8');
  }

  /** The channel for this session's calls, if the server has one. */
  async channel(): Promise<Channel | undefined> {
    if (this.server.isGateway) return undefined;
    const opening = (this.#channel ??= Channel.open(this.server.url + this.#route, this.#headers()));
    const channel = await opening;
    if (!channel || channel.isOpen) return channel;
    // This call goes over HTTP, and the next opens another.
    if (this.#channel === opening) this.#channel = undefined;
    return undefined;
  }

  /** The server does not know the session. */
  loseSession(): void {
    if (this.#sessionId !== undefined) this.drop();
  }

  /** Repeats the client's handshake, which the client does not see. */
  async reopen(initialize: string): Promise<void> {
    for (const body of [initialize, INITIALIZED]) {
      const response = await this.send('POST', { body });
      await readAll(response);
      if (!isAccepted(response))
        throw new Error(`it answered the handshake with HTTP ${response.statusCode}`);
    }
  }

  /** Forwards the server's own requests and notifications, until the link is dropped. */
  async listen(onMessage: (text: string) => void): Promise<void> {
    const { signal } = this.#dropped;
    while (!signal.aborted) {
      await this.send('GET', { signal })
        .then((response) =>
          isAccepted(response) ? readMessages(response, onMessage) : void response.resume(),
        )
        .catch(() => undefined);
      await sleep(REATTACH_PAUSE_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  drop(): void {
    this.#dropped.abort();
    this.#retireChannel();
  }

  /** A failure is ignored, because the server expires the session later. */
  async end(signal: AbortSignal): Promise<void> {
    const isOpen = !this.isDropped && this.#sessionId !== undefined;
    this.drop();
    if (isOpen) await this.send('DELETE', { signal }).catch(() => undefined);
  }

  #headers(own?: Record<string, string>): Record<string, string> {
    return {
      authorization: `Bearer ${this.server.agentKey}`,
      ...(own ?? (this.#sessionId !== undefined && { 'mcp-session-id': this.#sessionId })),
    };
  }

  #retireChannel(): void {
    void this.#channel?.then((channel) => channel?.retire());
    this.#channel = undefined;
  }
}

export function isAccepted({ statusCode }: IncomingMessage): boolean {
  return statusCode === 200 || statusCode === 202;
}

/** Hands over each message of a JSON or SSE reply as one line. */
export async function readMessages(
  response: IncomingMessage,
  onMessage: (text: string) => void,
): Promise<void> {
  const take = (json: string): void => {
    if (json.trim() !== '') onMessage(json.replace(/[\r\n]+/g, ' '));
  };
  if (!response.headers['content-type']?.startsWith('text/event-stream'))
    return take(await readAll(response));
  const parser = createParser({ onEvent: ({ data }) => take(data) });
  for await (const chunk of response) parser.feed(String(chunk));
}

/** Gives the client one unbroken session, over however many runs of the server. */
export class BridgeConnection {
  readonly #source: ServerSource;
  readonly #route: string;
  readonly #write: (text: string) => void;
  #current: { link: BridgeLink; opened: Promise<void> } | undefined;
  /** The client's `initialize`, once it has been accepted. */
  #handshake: string | undefined;
  #isClosed = false;

  constructor(source: ServerSource, route: string, write: (text: string) => void, handshake?: string) {
    this.#handshake = handshake;
    this.#source = source;
    this.#route = route;
    this.#write = write;
    source.onState(({ status }) => (status === 'ready' ? this.#resume() : this.#current?.link.drop()));
  }

  /** The link to the current server. If the client has initialized, its session is reopened first. */
  async link(): Promise<BridgeLink> {
    // The cause of the failure may have been fixed since.
    if (this.#source.state.status === 'failed') this.#source.restart();
    const server = await this.#source.ready();
    if (this.#current?.link.server !== server || this.#current.link.isDropped) {
      const link = new BridgeLink(server, this.#route);
      this.#current = { link, opened: this.#reopen(link) };
    }
    const { link, opened } = this.#current;
    await opened;
    return link;
  }

  onInitialized(link: BridgeLink, initialize: string): void {
    if (this.#handshake === undefined) this.#listen(link);
    this.#handshake = initialize;
  }

  async close(signal: AbortSignal): Promise<void> {
    this.#isClosed = true;
    await this.#current?.link.end(signal);
    this.#source.dispose();
  }

  async #reopen(link: BridgeLink): Promise<void> {
    if (this.#handshake === undefined) return;
    try {
      await link.reopen(this.#handshake);
    } catch (error) {
      link.drop();
      throw error;
    }
    this.#listen(link);
    // The tools may have changed while no session was open.
    this.#write(LIST_CHANGED);
  }

  #listen(link: BridgeLink): void {
    void link.listen(this.#write).then(() => this.#resume());
  }

  /** Reopens the session before the client needs it. If that fails, the client's next message tries again. */
  #resume(): void {
    if (!this.#isClosed && this.#source.state.status === 'ready') this.link().catch(() => undefined);
  }
}
