import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import type { Caller } from '../domain/caller.ts';
import { Cancellation } from '../domain/cancellation.ts';
import { isJsonObject, type JsonObject } from '../domain/json.ts';
import { callSchema, callTool } from './call.ts';
import { SESSIONLESS_REVISION, type ClientTraits } from './client.ts';
import { checkNotification, readEnvelope } from './envelope.ts';
import { FormRounds } from './form-rounds.ts';
import {
  ErrorCode,
  failureResponse,
  HttpRefusal,
  isRequest,
  parseMessage,
  parseParams,
  resultResponse,
  type JsonRpcRequest,
  type RequestId,
} from './jsonrpc.ts';
import { CAPABILITIES, listPage, serverInfoOf } from './listing.ts';
import type { ToolProvider } from './providers/provider.ts';
import type { ReplyWriter } from './reply.ts';

const SERVER_INFO = 'io.modelcontextprotocol/serverInfo';
const SUBSCRIPTION_ID = 'io.modelcontextprotocol/subscriptionId';
/** What a key may see depends on the key, and may change at any moment. */
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };

const roundSchema = callSchema.extend({
  requestState: z.string().optional(),
  inputResponses: z.unknown().optional(),
});
const listenSchema = z.object({ notifications: z.object({ toolsListChanged: z.boolean().optional() }) });

export interface Exchange {
  readonly request: IncomingMessage;
  readonly reply: ReplyWriter;
  readonly caller: Caller;
}

/** Revision 2026-07-28, in which every request stands alone. */
export class Sessionless {
  /** The streams of list changes, each with the id of the request that opened it. */
  private readonly subscriptions = new Map<ReplyWriter, RequestId>();

  constructor(private readonly provider: ToolProvider) {}

  /** Rejects with an `HttpRefusal`. */
  async handle(exchange: Exchange, body: unknown): Promise<void> {
    const { request, reply } = exchange;
    const message = parseMessage(body);
    if (message.method === undefined)
      throw new HttpRefusal(
        400,
        ErrorCode.invalidRequest,
        `Revision ${SESSIONLESS_REVISION} takes no responses.`,
      );
    if (!isRequest(message)) {
      checkNotification(request, message.method, message.params);
      return reply.acknowledge(202);
    }
    const traits = readEnvelope(request, message);
    reply.isAwaited = true;
    try {
      const result = await this.resultOf(exchange, message, traits);
      if (result) reply.answer(this.respond(message.id, result));
    } catch (error) {
      if (error instanceof HttpRefusal) throw error;
      reply.answer(failureResponse(message.id, error));
    }
  }

  announceListChange(): void {
    for (const [reply, id] of this.subscriptions) reply.send(notice(id, 'notifications/tools/list_changed'));
  }

  /** A subscription's result tells its client that the stream was ended, and not lost. */
  close(): void {
    for (const [reply, id] of this.subscriptions) reply.answer(this.respond(id, lastOf(id)));
  }

  /** Nothing for a subscription that stays open. */
  private resultOf(
    exchange: Exchange,
    { id, method, params }: JsonRpcRequest,
    traits: ClientTraits,
  ): Promise<Result> | Result | undefined {
    const { provider } = this;
    switch (method) {
      case 'tools/call':
        return this.call(exchange, params, traits);
      case 'tools/list':
        return listPage(provider, exchange.caller, params?.cursor).then((page) => ({ ...page, ...UNCACHED }));
      case 'server/discover':
        return {
          supportedVersions: [SESSIONLESS_REVISION],
          capabilities: CAPABILITIES,
          instructions: provider.instructions() || undefined,
          ...UNCACHED,
        };
      case 'subscriptions/listen':
        return this.subscribe(exchange.reply, id, params);
      default:
        throw new HttpRefusal(404, ErrorCode.methodNotFound, 'Method not found', { id });
    }
  }

  private async call(
    { caller, reply }: Exchange,
    params: JsonObject | undefined,
    traits: ClientTraits,
  ): Promise<Result> {
    const call = parseParams(roundSchema, params);
    const signal = new Cancellation();
    const cancel = (): void => signal.abort();
    const responses = isJsonObject(call.inputResponses) ? call.inputResponses : undefined;
    const rounds = new FormRounds(call.requestState, responses, cancel);
    reply.onHangUp(cancel);
    const result = await callTool(this.provider, call, {
      caller,
      traits,
      reply,
      signal,
      elicit: (message, schema) => rounds.elicit(message, schema),
    });
    return rounds.inputRequired ?? result;
  }

  private subscribe(reply: ReplyWriter, id: RequestId, params: JsonObject | undefined): Result | undefined {
    const { toolsListChanged } = parseParams(listenSchema, params).notifications;
    if (!reply.canStream)
      throw new HttpRefusal(406, ErrorCode.transport, 'Accept text/event-stream.', { id });
    const notifications = toolsListChanged ? { toolsListChanged } : {};
    reply.send(notice(id, 'notifications/subscriptions/acknowledged', { notifications }));
    if (!toolsListChanged) return lastOf(id);
    this.subscriptions.set(reply, id);
    reply.onClose(() => this.subscriptions.delete(reply));
    return undefined;
  }

  private respond(id: RequestId, result: Result): object {
    const _meta = { [SERVER_INFO]: serverInfoOf(this.provider), ...result._meta };
    return resultResponse(id, { resultType: 'complete', ...result, _meta });
  }
}

type Result = JsonObject & { readonly _meta?: object };

function notice(subscription: RequestId, method: string, params?: object): object {
  return { jsonrpc: '2.0', method, params: { ...params, _meta: { [SUBSCRIPTION_ID]: subscription } } };
}

function lastOf(subscription: RequestId): Result {
  return { _meta: { [SUBSCRIPTION_ID]: subscription } };
}
