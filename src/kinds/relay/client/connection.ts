import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ErrorCode, McpError, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { signInOf } from '../../../auth/schemes.ts';
import { authsOf, type McpServerConfig } from '../../../domain/config.ts';
import type { Progress } from '../../../domain/control/operations.ts';
import { Emitter } from '../../../domain/emitter.ts';
import { ForgeError, messageOf } from '../../../domain/errors.ts';
import { isJsonObject, jsonObjectSchema, type JsonObject } from '../../../domain/json.ts';
import type { Logger } from '../../../domain/logger.ts';
import type { Secrets } from '../../../domain/secrets.ts';
import { oneLine } from '../../../domain/text.ts';
import { markExact } from '../../../json/exact.ts';
import { ChildTransport } from './child.ts';
import { ChildLog, countPerSecond } from './child-log.ts';
import type { Network } from './fetch.ts';
import { HttpTransport } from './http.ts';
import {
  MAX_CALL_MS,
  MAX_CALL_ROUNDS,
  MIN_START_MS,
  PROGRESS_PER_SECOND,
  SHOWN_CAUSE_LENGTH,
} from './limits.ts';
import { NegotiatingTransport } from './negotiation.ts';
import { pageSchema, readOffer, type Offer } from './offer.ts';
import { CLIENT_INFO } from './sessionless.ts';
import { SseTransport } from './sse.ts';

export interface ConnectionDeps extends Network {
  /** Where a child starts. */
  readonly root: string;
  readonly secrets: Secrets;
  readonly logger: Logger;
}

export interface ServerCallOptions {
  readonly signal: AbortSignal;
  readonly onProgress: (progress: Progress) => void;
}

const TIMED_OUT: number = ErrorCode.RequestTimeout;
const CLOSED: number = ErrorCode.ConnectionClosed;
const hasCode = (error: unknown, code: number): boolean => error instanceof McpError && error.code === code;

/** One life of a child, or one session over HTTP. It sends each request once, and its errors are all `ForgeError`s. */
export class ServerConnection {
  private readonly client = new Client(CLIENT_INFO);
  private readonly transport: NegotiatingTransport;
  private offer?: Offer;
  private readonly listChanged = new Emitter();
  private readonly idled = new Emitter();
  private closing?: Promise<void>;
  private probing?: Promise<void>;
  private running = 0;
  private cause?: string;

  isOpen = true;
  /** Resolves with the reason, once the child has gone or the session is over. */
  readonly closed: Promise<ForgeError>;
  readonly onListChanged = this.listChanged.on;

  constructor(
    private readonly name: string,
    private readonly config: McpServerConfig,
    /** The child's variables, with the values of their secrets. */
    readonly env: Readonly<Record<string, string>>,
    private readonly surroundings: ConnectionDeps,
  ) {
    const { root, logger, secrets } = surroundings;
    if ('url' in config) {
      const [url, api] = [new URL(config.url), { ...config, baseUrl: config.url }];
      const http = new HttpTransport(
        url,
        api,
        surroundings,
        (tool) => this.offer?.tools.get(tool)?.inputSchema,
      );
      this.transport = new NegotiatingTransport(http, () => new SseTransport(url, api, surroundings));
    } else {
      const log = new ChildLog(name, logger, secrets);
      this.transport = new NegotiatingTransport(new ChildTransport({ ...config, env, cwd: root, log }));
    }
    this.client.setNotificationHandler(ToolListChangedNotificationSchema, () => this.listChanged.emit());
    this.closed = new Promise((resolve) => {
      // oxlint-disable-next-line unicorn/prefer-add-event-listener -- the SDK's client has only this
      this.client.onclose = () => {
        this.isOpen = false;
        resolve(this.lost());
      };
    });
  }

  get isIdle(): boolean {
    return this.running === 0;
  }

  async open(): Promise<void> {
    const timeout = Math.max(this.config.timeoutMs, MIN_START_MS);
    // The handshake's last step has no timeout of its own.
    const timer = setTimeout(() => void this.close(`did not start within ${timeout} ms.`), timeout);
    try {
      await this.client.connect(this.transport, { timeout: MAX_CALL_MS });
    } catch (error) {
      const failure = this.explain(error);
      await this.close();
      throw failure;
    } finally {
      clearTimeout(timer);
    }
    // A broken HTTP stream is told of only here, and its call would wait out the timeout.
    // oxlint-disable-next-line unicorn/prefer-add-event-listener -- the SDK's client has only this
    this.client.onerror = () => void (this.isIdle || this.probe());
  }

  async list(): Promise<Offer> {
    const deadline = Date.now() + this.config.timeoutMs;
    const readPage = (cursor: string | undefined): Promise<z.infer<typeof pageSchema>> =>
      this.client.request({ method: 'tools/list', params: { cursor } }, pageSchema, {
        timeout: Math.max(1, deadline - Date.now()),
      });
    return (this.offer = await this.track(
      readOffer(readPage, (text) => this.surroundings.secrets.scrub(text)),
    ));
  }

  /** Since revision 2026-07-28 a server may answer with a state, to be called again with it and with any input. */
  async call(tool: string, args: JsonObject, options: ServerCallOptions): Promise<JsonObject> {
    const params: JsonObject = { name: tool, arguments: markExact(args) };
    for (let round = 0; round < MAX_CALL_ROUNDS; round++) {
      const result = await this.callOnce({ ...params }, options);
      if (result.resultType !== 'input_required') return result;
      if (isJsonObject(result.inputRequests) && Object.keys(result.inputRequests).length > 0) break;
      // Without a state the next call would be the same one again, and a write would be done twice.
      if (typeof result.requestState !== 'string') break;
      params.requestState = result.requestState;
    }
    throw new ForgeError(
      'unavailable',
      `The server "${this.name}" wants more input for this call, which Forge does not pass on.`,
    );
  }

  /** The result is read loosely, so that a part of an unknown type does not lose the rest. */
  private callOnce(params: JsonObject, { signal, onProgress }: ServerCallOptions): Promise<JsonObject> {
    const thisSecond = countPerSecond();
    const result = this.client.request({ method: 'tools/call', params }, jsonObjectSchema, {
      signal,
      timeout: this.config.timeoutMs,
      resetTimeoutOnProgress: true,
      maxTotalTimeout: MAX_CALL_MS,
      onprogress: ({ message = '', progress, total }) => {
        if (thisSecond() > PROGRESS_PER_SECOND) return;
        onProgress({ message: this.shown(message) || 'The call is running.', done: progress, total });
      },
    });
    return this.track(result, signal);
  }

  async whenIdle(): Promise<void> {
    if (!this.isIdle) await new Promise((resolve) => this.idled.on(resolve));
  }

  /** `cause` goes on from "The server …". */
  close(cause?: string): Promise<void> {
    if (this.isOpen) this.cause ??= cause;
    this.isOpen = false;
    return (this.closing ??= this.transport.close());
  }

  private async track<Result>(request: Promise<Result>, signal?: AbortSignal): Promise<Result> {
    this.running++;
    try {
      return await request;
    } catch (error) {
      const failure = this.explain(error);
      // After a failure of the transport, the caller must know whether the session still stands.
      if (!(error instanceof McpError)) await this.probe();
      else if (hasCode(error, TIMED_OUT) && !signal?.aborted) void this.probe();
      throw failure;
    } finally {
      if (--this.running === 0) this.idled.emit();
    }
  }

  /** One slow tool is no reason to restart a server, but silence to a ping is. Even an error is an answer. */
  private probe(): Promise<void> {
    if (!this.isOpen) return Promise.resolve();
    return (this.probing ??= this.client
      .ping({ timeout: this.config.timeoutMs })
      .then(undefined, async (error: unknown) => {
        if (hasCode(error, TIMED_OUT)) await this.close('stopped answering.');
        else if (!(error instanceof McpError)) await this.close('lost its connection.');
      })
      .then(() => void (this.probing = undefined)));
  }

  private lost(): ForgeError {
    const cause = this.cause ?? this.transport.ending ?? 'was stopped.';
    return new ForgeError('unavailable', `The server "${this.name}" ${cause}`);
  }

  private explain(error: unknown): ForgeError {
    const server = `The server "${this.name}"`;
    if (error instanceof ForgeError) {
      const { code, message, fix } = error.diagnostic;
      const needsSignIn = code === 'unauthorized' && 'url' in this.config && signInOf(authsOf(this.config));
      return new ForgeError(needsSignIn ? code : 'unavailable', `${server} failed. ${this.shown(message)}`, {
        fix,
      });
    }
    if (!this.isOpen && (hasCode(error, CLOSED) || this.cause !== undefined)) return this.lost();
    if (hasCode(error, TIMED_OUT)) {
      return new ForgeError('unavailable', `${server} timed out after ${this.config.timeoutMs} ms.`, {
        fix: 'If it is just slow, raise its "timeoutMs".',
      });
    }
    if (error instanceof StreamableHTTPError && error.code !== undefined && error.code > 0) {
      const isWrongUrl = error.code === 404 || error.code === 405;
      return new ForgeError('unavailable', `${server} answered HTTP ${error.code}.`, {
        fix: isWrongUrl
          ? 'Check that "url" is its MCP endpoint, which often ends in /mcp or /sse.'
          : undefined,
      });
    }
    if (error instanceof z.core.$ZodError)
      return new ForgeError('unavailable', `${server} gave an answer that is not valid MCP.`);
    return new ForgeError('unavailable', `${server} failed: ${this.shown(messageOf(error))}`);
  }

  private shown(text: string): string {
    return oneLine(this.surroundings.secrets.scrub(text), SHOWN_CAUSE_LENGTH);
  }
}
