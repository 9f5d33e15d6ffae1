import type { IncomingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, ProxyAgent, request, type Dispatcher } from 'undici';
import type { ModelConfig } from '../../domain/config.ts';
import { ForgeError, messageOf, systemCodeOf } from '../../domain/errors.ts';
import type { Completion, ModelRequest } from '../../domain/model.ts';
import type { Secrets } from '../../domain/secrets.ts';
import { proxyFor, type Environment } from '../../workspace/proxy.ts';
import { ModelError } from '../failure.ts';
import {
  DEFAULT_CONTEXT_TOKENS,
  LONGEST_RETRY_MS,
  MAX_ATTEMPTS,
  MAX_ERROR_BYTES,
  MAX_REQUEST_MS,
  REPLY_TOKENS,
  SILENCE_MS,
} from '../limits.ts';
import { estimateTokens, type CompleteOptions, type LanguageModel } from '../model.ts';
import { retryDelayMs, ServerError } from './errors.ts';
import { readReply } from './reply.ts';
import { RequestWriter } from './request.ts';

/** A model behind an OpenAI-compatible endpoint. No redirect is followed, so its key reaches no other origin. */
export function openAiModel(
  config: ModelConfig,
  secrets: Secrets,
  env: Environment,
  maxRequestMs = MAX_REQUEST_MS,
): LanguageModel {
  const url = new URL(config.baseUrl);
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, '')}/chat/completions`;
  const writer = new RequestWriter(config.name);
  const scrub = (text: string): string => secrets.scrub(text);

  async function post(
    body: string,
    dispatcher: Dispatcher,
    signal: AbortSignal,
  ): Promise<Dispatcher.ResponseData> {
    const headers = {
      'content-type': 'application/json',
      authorization: config.secret && `Bearer ${await secrets.require(config.secret)}`,
    };
    return request(url, { method: 'POST', headers, body, dispatcher, signal }).catch((error: unknown) => {
      throw lost('unreachable', error);
    });
  }

  function lost(kind: 'unreachable' | 'broken_stream', error: unknown): ModelError {
    const cause = systemCodeOf(error) ?? scrub(messageOf(error));
    const isSilence = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(cause);
    return isSilence ? new ModelError('timed_out') : new ModelError(kind, `${url.origin}: ${cause}`);
  }

  /** Asks again when the server wants another form of request, or is busy, unless text was already shown. */
  async function ask(
    wanted: ModelRequest,
    dispatcher: Dispatcher,
    options: CompleteOptions,
  ): Promise<Completion> {
    let hasShown = false;
    const onText = (chunk: string): void => {
      hasShown = true;
      options.onText?.(chunk);
    };
    for (let attempt = 1; ; attempt++) {
      const sent = writer.body(wanted);
      const { statusCode, headers, body } = await post(sent, dispatcher, options.signal);
      try {
        if (statusCode >= 300) throw new ServerError(scrub(await startOf(body)), statusCode);
        const reply = await readReply(body, { onText, scrub });
        writer.remember(reply);
        return { text: reply.text, toolCalls: reply.calls.map(({ signature: _signature, ...call }) => call) };
      } catch (error) {
        if (!(error instanceof ServerError) || hasShown || attempt === MAX_ATTEMPTS) throw error;
        writer.learnFrom(error.body);
        if (writer.body(wanted) === sent) await waitOut(error, headers, attempt, options);
      }
    }
  }

  return {
    name: config.name,
    maxInputTokens: (config.contextTokens ?? DEFAULT_CONTEXT_TOKENS) - REPLY_TOKENS,
    countTokens: async (text) => estimateTokens(text),
    async complete(wanted, options) {
      const dispatcher = dispatcherFor(proxyFor(url.origin, env));
      const late = new AbortController();
      const timer = setTimeout(() => late.abort(new ModelError('timed_out')), maxRequestMs);
      const signal = AbortSignal.any([options.signal, late.signal]);
      try {
        return await ask(wanted, dispatcher, { ...options, signal });
      } catch (error) {
        signal.throwIfAborted();
        throw error instanceof ForgeError ? error : lost('broken_stream', error);
      } finally {
        clearTimeout(timer);
        await dispatcher.destroy();
      }
    },
  };
}

function dispatcherFor(proxy: string | undefined): Dispatcher {
  const timeouts = { headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS };
  if (proxy === undefined) return new Agent(timeouts);
  if (URL.canParse(proxy)) return new ProxyAgent({ uri: proxy, ...timeouts });
  throw new ModelError('unreachable', 'the proxy variable holds no URL');
}

/** Throws the failure, unless it may pass soon. */
async function waitOut(
  failure: ServerError,
  headers: IncomingHttpHeaders,
  attempt: number,
  { signal, onWait }: CompleteOptions,
): Promise<void> {
  if (!failure.mayPass) throw failure;
  const delayMs = retryDelayMs(headers, failure.body, attempt);
  const seconds = Math.ceil(delayMs / 1000);
  if (delayMs > LONGEST_RETRY_MS) throw new ModelError(failure.kind, `its server asks to wait ${seconds} s`);
  onWait?.(`${failure.problem.message} Trying again in ${seconds} s`);
  await sleep(delayMs, undefined, { signal });
}

async function startOf(body: AsyncIterable<Uint8Array>): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const bytes of body) {
    start = Buffer.concat([start, bytes]);
    if (start.length > MAX_ERROR_BYTES) break;
  }
  return start.toString();
}
