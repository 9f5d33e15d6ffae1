import type { Caller } from '../domain/caller.ts';
import { Cancellation } from '../domain/cancellation.ts';
import { callSchema, callTool } from './call.ts';
import type { Handshake } from './client.ts';
import { OpenForms } from './forms.ts';
import {
  describeZodError,
  ErrorCode,
  errorResponse,
  failureResponse,
  metaSchema,
  requestIdSchema,
  resultResponse,
  type JsonRpcMessage,
  type JsonRpcRequest,
  type RequestId,
} from './jsonrpc.ts';
import { EARLY_CANCELLATION_MS, MAX_EARLY_CANCELLATIONS } from './limits.ts';
import { CAPABILITIES, listPage, serverInfoOf } from './listing.ts';
import type { ToolProvider } from './providers/provider.ts';
import type { ReplyWriter } from './reply.ts';

/** The calls of one session that run in this process, by request id. */
class RunningCalls {
  // Not a Map, for the reason that `OpenReplies` gives.
  private running: { id: RequestId; signal: Cancellation }[] = [];
  private early: { id: RequestId; at: number }[] = [];
  private lastEnded?: RequestId;

  get size(): number {
    return this.running.length;
  }

  has(id: RequestId): boolean {
    return this.running.some((call) => call.id === id);
  }

  /** The signal has already fired if the cancellation overtook its call. */
  begin(id: RequestId): Cancellation {
    const signal = new Cancellation();
    this.running.push({ id, signal });
    if (this.early.some((one) => one.id === id && Date.now() - one.at < EARLY_CANCELLATION_MS))
      signal.abort();
    return signal;
  }

  end(id: RequestId): void {
    this.running = this.running.filter((call) => call.id !== id);
    this.lastEnded = id;
  }

  /** False when the call is not known here. */
  cancel(id: RequestId): boolean {
    const signal = this.running.find((call) => call.id === id)?.signal;
    signal?.abort();
    if (signal || id === this.lastEnded) return true;
    this.early = [{ id, at: Date.now() }, ...this.early].slice(0, MAX_EARLY_CANCELLATIONS);
    return false;
  }
}

/** One client's session in this process, for the revisions up to 2025-11-25. */
export class McpSession {
  lastUsed = Date.now();

  private readonly calls = new RunningCalls();
  private readonly forms = new OpenForms((message) => {
    if (this.isListening) this.notify(message);
    else this.notifyElsewhere(message);
  });
  private stream?: ReplyWriter;
  private missedListChange = false;

  constructor(
    readonly handshake: Handshake,
    private readonly provider: ToolProvider,
    /** For a client whose stream another replica may hold. */
    private readonly notifyElsewhere: (message: JsonRpcMessage) => void,
  ) {}

  get isCalling(): boolean {
    return this.calls.size > 0;
  }

  get isListening(): boolean {
    return this.stream !== undefined;
  }

  isIdleSince(time: number): boolean {
    return this.lastUsed < time && !this.isCalling && !this.isListening && this.forms.size === 0;
  }

  /** The answer to "initialize". */
  greet(id: RequestId): object {
    return resultResponse(id, {
      protocolVersion: this.handshake.revision,
      capabilities: CAPABILITIES,
      serverInfo: serverInfoOf(this.provider),
      instructions: this.provider.instructions() || undefined,
    });
  }

  /** The response, or nothing for a call that the client cancelled. */
  respond(request: JsonRpcRequest, caller: Caller, reply: ReplyWriter): Promise<object | undefined> {
    return request.method === 'tools/call' ? this.call(request, caller, reply) : this.answer(request, caller);
  }

  /** Takes a notification or a response. False when it is meant for a call that this process does not hold. */
  accept(message: JsonRpcMessage): boolean {
    if (message.method === undefined) return this.forms.settle(message);
    if (message.method !== 'notifications/cancelled') return true;
    const id = requestIdSchema.safeParse(message.params?.requestId).data;
    return id === undefined || this.calls.cancel(id);
  }

  /** A newer stream takes the place of the last, which a client behind a proxy may have lost unseen. */
  listen(reply: ReplyWriter): void {
    this.stopListening();
    this.stream = reply;
    reply.keepAlive();
    reply.onClose(() => {
      if (this.stream === reply) this.stream = undefined;
      this.lastUsed = Date.now();
    });
    if (this.missedListChange) this.announceListChange();
  }

  stopListening(): void {
    this.stream?.abandon();
  }

  /** Lost unless the client listens here. */
  notify(message: JsonRpcMessage): void {
    this.stream?.send(message);
  }

  announceListChange(): void {
    this.missedListChange = !this.stream?.isOpen;
    this.notify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
  }

  private async answer({ id, method, params }: JsonRpcRequest, caller: Caller): Promise<object> {
    if (!metaSchema.safeParse(params?._meta).success)
      return errorResponse(id, ErrorCode.invalidParams, 'The "_meta" of the request is malformed.');
    if (method === 'ping') return resultResponse(id, {});
    if (method !== 'tools/list') return errorResponse(id, ErrorCode.methodNotFound, 'Method not found');
    try {
      return resultResponse(id, await listPage(this.provider, caller, params?.cursor));
    } catch (error) {
      return failureResponse(id, error);
    }
  }

  private async call(
    { id, params }: JsonRpcRequest,
    caller: Caller,
    reply: ReplyWriter,
  ): Promise<object | undefined> {
    const { data: call, error } = callSchema.safeParse(params);
    if (error) return errorResponse(id, ErrorCode.invalidParams, describeZodError(error));
    if (this.calls.has(id)) {
      return errorResponse(id, ErrorCode.invalidRequest, 'A call with this id is still running.');
    }
    const signal = this.calls.begin(id);
    try {
      if (signal.aborted) return undefined;
      const result = await callTool(this.provider, call, {
        caller,
        traits: this.handshake,
        reply,
        signal,
        elicit: reply.canStream
          ? (message, schema, withdrawn) => this.forms.show(reply, message, schema, withdrawn)
          : undefined,
      });
      return signal.aborted ? undefined : resultResponse(id, result);
    } finally {
      this.calls.end(id);
      this.lastUsed = Date.now();
    }
  }
}
