import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { AGENT } from '../core/keyring.ts';
import type { Caller } from '../domain/caller.ts';
import { NOT_TAKEN } from '../domain/channel.ts';
import { errorDiagnosticOf, messageOf } from '../domain/errors.ts';
import type { Logger } from '../domain/logger.ts';
import { closeChannel, serveChannel } from './channel.ts';
import { allowsBatches, checkRevisionHeader, handshakeOf } from './client.ts';
import { isSessionless } from './envelope.ts';
import {
  ErrorCode,
  HttpRefusal,
  isRequest,
  parseBatch,
  parseMessage,
  type JsonRpcMessage,
  type JsonRpcRequest,
} from './jsonrpc.ts';
import { LIMITS, type Limits } from './limits.ts';
import type { ToolProvider } from './providers/provider.ts';
import { Replicas, type SharedStore } from './replicas.ts';
import { HttpReply, KeyLoad, OpenReplies } from './reply.ts';
import { headerOf, isChannel, parseBody, readJson } from './request.ts';
import type { McpSession } from './session.ts';
import { Sessionless, type Exchange } from './sessionless.ts';
import { McpSessions } from './sessions.ts';

const SESSION_HEADER = 'mcp-session-id';

export interface EndpointOptions {
  readonly logger: Logger;
  /** Given on a team's gateway, whose replicas then share their sessions through it. */
  readonly sharedStore?: SharedStore;
  readonly limits?: Partial<Limits>;
}

/** Serves one provider's tools over Streamable HTTP, in every revision of MCP. */
export class McpEndpoint {
  private readonly limits: Limits;
  private readonly sessions: McpSessions;
  private readonly sessionless: Sessionless;
  private readonly heartbeat: NodeJS.Timeout;
  private readonly unsubscribe: () => void;
  private readonly replies = new OpenReplies();
  private readonly loads = new Map<string, KeyLoad>();
  private readonly channels = new Set<Socket>();
  private isClosing = false;

  constructor(
    private readonly provider: ToolProvider,
    private readonly options: EndpointOptions,
  ) {
    this.limits = { ...LIMITS, ...options.limits };
    const replicas = options.sharedStore && new Replicas(options.sharedStore, this.limits, options.logger);
    this.sessions = new McpSessions(provider, this.limits, replicas);
    this.sessionless = new Sessionless(provider);
    this.unsubscribe = provider.onListChanged(() => this.announceListChange());
    this.heartbeat = setInterval(() => {
      for (const reply of this.replies.all()) if (reply.isAwaited) reply.keepAlive();
      this.sessions.sweep();
    }, this.limits.heartbeatMs).unref();
  }

  /** Takes a request whose Host, Origin and key were checked, and whose body is still unread. */
  handle(request: IncomingMessage, response: ServerResponse, caller: Caller): void {
    if (isChannel(request) && this.mayOpenChannel(caller)) {
      response.detachSocket(request.socket);
      this.openChannel(request, caller);
    } else void this.serve({ request, reply: new HttpReply(response, this.limits.transferMs), caller });
  }

  /** Refuses new requests, gives running calls a moment to answer, and waits until their answers have left. */
  async close(): Promise<void> {
    this.isClosing = true;
    clearInterval(this.heartbeat);
    this.unsubscribe();
    this.sessions.close();
    const { closingMs } = this.limits;
    await this.replies.flushed(closingMs, (reply) => !reply.isSubscription);
    this.sessionless.close();
    for (const reply of this.replies.all()) if (reply.isAwaited) reply.refuse(stopping());
    await this.replies.flushed(closingMs);
    for (const reply of this.replies.all()) reply.cutOff();
    await Promise.all([...this.channels].map((socket) => closeChannel(socket, closingMs)));
  }

  /** A channel's key is checked only once, so it must be the workspace's own, which cannot be revoked. */
  private mayOpenChannel({ keyId }: Caller): boolean {
    return keyId === AGENT.keyId && !this.options.sharedStore && !this.isClosing;
  }

  private openChannel(request: IncomingMessage, caller: Caller): void {
    const { socket } = request;
    this.channels.add(socket.on('close', () => this.channels.delete(socket)));
    serveChannel(socket, this.limits.transferMs, (body, reply) => {
      // As with a refused connection, the bridge may then give the call to the next server.
      if (this.isClosing || this.provider.stopping?.aborted) reply.acknowledge(NOT_TAKEN);
      else void this.serve({ request, reply, caller }, body);
    });
  }

  /** A message on a channel comes with its `body`. */
  private async serve(exchange: Exchange, body?: string): Promise<void> {
    const { request, reply, caller } = exchange;
    this.replies.add(reply);
    let share;
    try {
      if (this.isClosing) throw stopping();
      share = this.loadOf(caller).admit(reply);
      if (body !== undefined) {
        share.hold(body.length);
        await this.post(exchange, parseBody(body, share.hold));
      } else if (request.method === 'POST')
        await this.post(exchange, await readJson(request, share.hold, this.limits.transferMs));
      else if (request.method === 'GET') await this.listen(exchange);
      else if (request.method === 'DELETE') await this.endSession(exchange);
      else throw wrongMethod();
    } catch (error) {
      reply.refuse(this.refusalOf(error));
    } finally {
      share?.end();
    }
  }

  private async post(exchange: Exchange, body: unknown): Promise<void> {
    const { request, reply } = exchange;
    if (isSessionless(request, body)) return this.sessionless.handle(exchange, body);
    if (Array.isArray(body)) return this.postBatch(exchange, body);
    const message = parseMessage(body);
    if (isOpening(message)) return this.openSession(exchange, message);

    const session = await this.sessionOf(exchange);
    reply.isAwaited = isRequest(message);
    reply.conclude(await this.receive(exchange, session, message));
  }

  private async postBatch(exchange: Exchange, body: unknown[]): Promise<void> {
    const { reply } = exchange;
    const messages = parseBatch(body);
    if (messages.some(isOpening))
      throw new HttpRefusal(400, ErrorCode.invalidRequest, 'Send "initialize" by itself.');
    const session = await this.sessionOf(exchange);
    const { revision } = session.handshake;
    if (!allowsBatches(revision))
      throw new HttpRefusal(400, ErrorCode.invalidRequest, `Revision ${revision} has no batches.`);
    reply.isAwaited = messages.some(isRequest);
    const outcomes = await Promise.all(messages.map((message) => this.receive(exchange, session, message)));
    const answers = outcomes.filter((outcome) => outcome !== undefined);
    reply.conclude(answers.length > 0 ? answers : undefined);
  }

  private receive(
    { caller, reply }: Exchange,
    session: McpSession,
    message: JsonRpcMessage,
  ): Promise<object | undefined> {
    if (isRequest(message)) return session.respond(message, caller, reply);
    return this.sessions.deliver(session, message).then(() => undefined);
  }

  private async openSession({ caller, reply }: Exchange, opening: JsonRpcRequest): Promise<void> {
    const session = await this.sessions.open(handshakeOf(opening, caller));
    reply.setHeader(SESSION_HEADER, session.handshake.id);
    reply.answer(session.greet(opening.id));
  }

  private async listen(exchange: Exchange): Promise<void> {
    const { reply } = exchange;
    const session = await this.sessionOf(exchange);
    if (!reply.canStream) throw new HttpRefusal(406, ErrorCode.transport, 'Accept text/event-stream.');
    reply.isAwaited = true;
    session.listen(reply);
  }

  private async endSession(exchange: Exchange): Promise<void> {
    await this.sessions.end(await this.sessionOf(exchange));
    exchange.reply.acknowledge(200);
  }

  private async sessionOf({ request, caller }: Exchange): Promise<McpSession> {
    checkRevisionHeader(request);
    const id = headerOf(request, SESSION_HEADER);
    if (!id)
      throw new HttpRefusal(400, ErrorCode.transport, 'Send "initialize" first, then its Mcp-Session-Id.');
    const session = await this.sessions.find(id, caller);
    if (!session)
      throw new HttpRefusal(404, ErrorCode.sessionNotFound, 'Session not found. Initialize again.');
    return session;
  }

  private loadOf({ keyId }: Caller): KeyLoad {
    let load = this.loads.get(keyId);
    if (!load) this.loads.set(keyId, (load = new KeyLoad(this.limits)));
    return load;
  }

  private announceListChange(): void {
    for (const session of this.sessions.values()) session.announceListChange();
    this.sessionless.announceListChange();
  }

  private refusalOf(error: unknown): HttpRefusal {
    if (error instanceof HttpRefusal) return error;
    if (errorDiagnosticOf(error).code === 'unavailable')
      return new HttpRefusal(503, ErrorCode.transport, messageOf(error));
    this.options.logger.error(`An MCP request failed: ${messageOf(error)}`);
    return new HttpRefusal(
      500,
      ErrorCode.internal,
      "Forge could not serve the request. The server's log says why.",
    );
  }
}

function isOpening(message: JsonRpcMessage): message is JsonRpcRequest & { method: 'initialize' } {
  return message.method === 'initialize' && isRequest(message);
}

function wrongMethod(): HttpRefusal {
  return new HttpRefusal(405, ErrorCode.transport, 'Use POST, GET or DELETE.', {
    headers: { allow: 'GET, POST, DELETE' },
  });
}

function stopping(): HttpRefusal {
  return new HttpRefusal(503, ErrorCode.transport, 'Forge is stopping. Try again soon.');
}
