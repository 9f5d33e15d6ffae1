import { MASK, textContent, type Execution } from '../domain/call.ts';
import type { CancelSignal } from '../domain/cancellation.ts';
import type { ApiConfig } from '../domain/config.ts';
import type { JsonObject } from '../domain/json.ts';
import type { Clock } from '../domain/script.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { Account } from '../domain/sign-in.ts';
import type { Environment } from '../workspace/proxy.ts';
import { Credentials, type Identity, type SignedIn } from './credentials.ts';
import { download, type Downloaded } from './download.ts';
import { Connections, type AskEditorNetwork } from './http/connections.ts';
import { Cancelled, Deadline, type ExchangeProgress } from './http/exchange.ts';
import { explainFailure } from './http/failure.ts';
import { Sender, type SendResult } from './http/sender.ts';
import { MAX_REPLY_BYTES } from './limits.ts';
import { statusLine } from './reply/outcome.ts';
import type { Questions } from './reply/facts.ts';
import { answerOf, type Answer } from './reply/result.ts';
import { Shaper } from './reply/shaper.ts';
import { isWrite, type PreparedRequest } from './request/prepared.ts';

export interface UpstreamOptions {
  readonly secrets: Secrets;
  /** What the paths of TLS files are relative to. */
  readonly root?: string;
  readonly env: Environment;
  readonly editorNetwork?: AskEditorNetwork;
  /** The folder for large binary replies. */
  readonly downloads?: string;
  readonly signIns?: SignedIn;
}

export interface UpstreamCallOptions extends Identity {
  /** The tool's name. Its costly replies wait only for one another. */
  readonly tool?: string;
  readonly signal?: CancelSignal;
  readonly select?: string;
  readonly resultBytes: number;
  /** The names of the fields to mask. */
  readonly redact?: readonly string[];
  readonly replyHeaders?: readonly string[];
  readonly questions?: Questions;
  /** Takes the place of the API's own. */
  readonly timeoutMs?: number;
  /** Stands between the request and the network. */
  readonly through?: (send: () => Promise<SendResult>) => Promise<SendResult>;
}

/** A request with the API that it is for. */
export interface Outgoing {
  readonly apiName: string;
  readonly api: ApiConfig;
  readonly request: PreparedRequest;
  /** The headers of its reply that the tool asks for. */
  readonly replyHeaders?: readonly string[];
  /** What it was built from. The schema tells which of the arguments are passwords. */
  readonly source: { readonly args: JsonObject; readonly schema: JsonObject };
}

/** Records a call's requests for a test, or answers them from one. */
export interface Tape {
  readonly clock: Clock;
  /** Nothing is sent, so there is nothing to wait for. */
  readonly isReplay: boolean;
  send(outgoing: Outgoing, send: () => Promise<SendResult>): Promise<SendResult>;
}

/** Sends one request of a call that may make several. */
export type Send = (
  request: PreparedRequest,
  options?: Pick<UpstreamCallOptions, 'questions' | 'signal' | 'timeoutMs'>,
) => Promise<Answer>;

/** Forge's way out to HTTP APIs. No execution that it returns, and nothing that it throws, holds a secret. */
export class Upstream {
  private readonly connections: Connections;
  private readonly sender: Sender;
  private readonly secrets: Secrets;
  private readonly downloads?: string;
  private readonly credentials: Credentials;
  private readonly signIns?: SignedIn;

  constructor({ secrets, root, env, editorNetwork, downloads, signIns }: UpstreamOptions) {
    this.connections = new Connections(root, env, editorNetwork);
    this.credentials = new Credentials(secrets, this.connections, undefined, signIns);
    this.sender = new Sender(this.connections, this.credentials);
    this.secrets = secrets;
    this.downloads = downloads;
    this.signIns = signIns;
  }

  /** Who is signed in, for an API that a person signs in to. It rejects if nobody is. */
  accountOf(identity: Identity): Promise<Account> | undefined {
    return this.credentials.accountOf(identity);
  }

  /** Never rejects: whatever goes wrong is an outcome. */
  async call(request: PreparedRequest, options: UpstreamCallOptions): Promise<Execution> {
    return (await this.ask(request, options)).execution;
  }

  /** The same, for a caller that goes on from the reply. */
  async ask(request: PreparedRequest, options: UpstreamCallOptions): Promise<Answer> {
    const {
      api,
      tool = '',
      signal,
      select,
      redact,
      replyHeaders,
      questions,
      resultBytes: maxBytes,
    } = options;
    const progress: ExchangeProgress = { sent: false };
    let answer: SendResult;
    try {
      const send = (): Promise<SendResult> =>
        Deadline.run(options.timeoutMs ?? api.timeoutMs, signal, (deadline) =>
          this.sender.send(request, options, {
            deadline,
            progress,
            maxBytes: MAX_REPLY_BYTES,
            cutsStreams: true,
          }),
        );
      answer = await (options.through?.(send) ?? send());
    } catch (error) {
      return {
        execution: this.failure(error, request, progress),
        request,
        header: () => undefined,
        mask: () => MASK,
      };
    }
    const { secrets, downloads } = this;
    const shaper = new Shaper(secrets, tool);
    return answerOf(request, answer, api, {
      shaper,
      select,
      redact,
      replyHeaders,
      questions,
      maxBytes,
      downloads,
    });
  }

  /** With `api`, its TLS files are used; and on its own origin, its credential and headers too. */
  download(address: string, api?: ApiConfig): Promise<Downloaded> {
    return download(address, api ?? { timeoutMs: 0 }, this.sender, this.secrets, this.signIns);
  }

  close(): Promise<void> {
    return this.connections.close();
  }

  private failure(error: unknown, request: PreparedRequest, { sent, status }: ExchangeProgress): Execution {
    const isCancelled = error instanceof Cancelled;
    const { message, fix } = isCancelled
      ? { message: 'The call was cancelled.', fix: undefined }
      : explainFailure(error, request.origin).diagnostic;
    const cause = this.secrets.scrub(
      status === undefined ? message : `${statusLine(status)}, but then: ${message}`,
    );
    const fate = sent
      ? 'The request was sent, so the write may have happened. Check before you try it again.'
      : 'The write was not made.';
    const text = [cause, isWrite(request) && fate, fix].filter(Boolean).join(' ');
    return {
      outcome: isCancelled ? 'cancelled' : 'upstream_error',
      content: [textContent(text)],
      statusCode: status,
      isUnsent: !sent,
      error: cause,
      fix,
    };
  }
}
