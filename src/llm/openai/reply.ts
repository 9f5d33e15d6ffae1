import type { Readable } from 'node:stream';
import { createParser } from 'eventsource-parser';
import * as z from 'zod';
import { kindOfWording, ModelError, refuseIfEndless, type FailureKind } from '../failure.ts';
import { jsonOf } from '../json.ts';
import { LINGER_MS, MAX_STRAY_LINES, MAX_STREAM_BYTES } from '../limits.ts';
import { CallAssembler, fragmentSchema, type WireCall } from './calls.ts';
import { ServerError } from './errors.ts';
import { ThinkingFilter } from './thinking.ts';

const partsSchema = z
  .array(z.object({ text: z.string().optional() }))
  .transform((parts) => parts.map(({ text = '' }) => text).join(''));

const deltaSchema = z.object({
  content: z.union([z.string(), partsSchema]).nullish(),
  reasoning_content: z.string().nullish().catch(undefined),
  refusal: z.string().nullish(),
  tool_calls: z.array(fragmentSchema).nullish(),
});

const choiceSchema = z.object({
  delta: deltaSchema.nullish(),
  message: deltaSchema.nullish(),
  finish_reason: z.string().nullish(),
  error: z.unknown().optional(),
});

const chunkSchema = z.object({
  object: z.unknown().optional(),
  error: z.unknown().optional(),
  choices: z.array(choiceSchema).nullish(),
});

/** Any other reason is a good one: Ollama, for one, gives "stop" after calls. */
const BAD_ENDS = new Map<string, FailureKind>([
  ['length', 'cut_short'],
  ['model_length', 'cut_short'],
  ['content_filter', 'refused'],
  ['error', 'broken_stream'],
  ['abort', 'broken_stream'],
  ['insufficient_system_resource', 'broken_stream'],
]);

const KEY_CHARACTER = /[!-~]/;

export interface WireReply {
  readonly text: string;
  readonly reasoning: string;
  readonly calls: readonly WireCall[];
}

export interface ReadOptions {
  readonly onText?: (chunk: string) => void;
  /** Masks the key, which some proxies repeat in an error or even as the reply. */
  readonly scrub: (text: string) => string;
  readonly lingerMs?: number;
}

/** Reads a stream of chunks, or the one JSON value of a server that does not stream. */
export async function readReply(body: Readable, options: ReadOptions): Promise<WireReply> {
  const reply = new Reply(options);
  let linger: NodeJS.Timeout | undefined;
  try {
    for await (const bytes of body as AsyncIterable<Uint8Array>) {
      reply.feed(bytes);
      if (reply.isDone) break;
      linger?.refresh();
      // Some servers give a reason after each call, so the first one does not end the reading.
      if (reply.finishReason) linger ??= setTimeout(() => body.destroy(), options.lingerMs ?? LINGER_MS);
    }
  } catch (error) {
    // A connection that breaks after the reason has cost nothing.
    if (error instanceof ModelError || !reply.finishReason) throw error;
  } finally {
    clearTimeout(linger);
  }
  return reply.end();
}

const noCompletion = (): ModelError => new ModelError('broken_stream', 'it is no chat completion');

class Reply {
  isDone = false;
  finishReason = '';
  private size = 0;
  private strayLines = 0;
  /** The body, for as long as it has held no event. */
  private unstreamed: string | undefined = '';
  private text = '';
  /** The text's last word, which may be the start of the key. */
  private unshown = '';
  private reasoning = '';
  private refusal = '';
  private readonly assembler = new CallAssembler();
  private readonly thinking = new ThinkingFilter();
  private readonly decoder = new TextDecoder();
  private readonly parser = createParser({
    onEvent: ({ event, data }) => (event === 'error' ? this.fail(data) : this.take(data)),
    onError: ({ field, value = '' }) => {
      // Older builds of llama.cpp report a failure in a field of their own.
      if (field === 'error') this.fail(value);
      if (++this.strayLines > MAX_STRAY_LINES && !this.isDone) throw noCompletion();
    },
  });

  constructor(private readonly options: ReadOptions) {}

  feed(bytes: Uint8Array): void {
    if ((this.size += bytes.length) > MAX_STREAM_BYTES)
      throw new ModelError('endless', `past ${MAX_STREAM_BYTES / 2 ** 20} MiB`);
    const text = this.decoder.decode(bytes, { stream: true });
    if (this.unstreamed !== undefined) this.unstreamed += text;
    this.parser.feed(text);
  }

  end(): WireReply {
    this.parser.feed('\n\n');
    if (this.unstreamed?.trim()) this.takeWhole(this.unstreamed);
    const { finishReason: reason, refusal, options } = this;
    if (!this.isDone && !reason) throw new ModelError('broken_stream');
    if (refusal) throw new ModelError('refused', options.scrub(refusal));
    const kind = BAD_ENDS.get(reason) ?? kindOfWording(reason);
    if (kind) throw new ModelError(kind);
    this.unshown += this.thinking.end();
    this.show();
    return { text: this.text, reasoning: this.reasoning, calls: this.assembler.calls };
  }

  private takeWhole(body: string): void {
    const value = jsonOf(body);
    if (value === undefined) throw noCompletion();
    if (!chunkSchema.safeParse(value).data?.choices) this.fail(body);
    this.take(body);
    this.isDone = true;
  }

  private take(data: string): void {
    this.unstreamed = undefined;
    this.isDone ||= data.trim() === '[DONE]';
    if (this.isDone || data.trim() === '') return;
    const chunk = chunkSchema.safeParse(jsonOf(data)).data;
    if (!chunk) throw noCompletion();
    const choice = chunk.choices?.[0];
    if (chunk.error || chunk.object === 'error') this.fail(data);
    if (choice?.error) this.fail(JSON.stringify(choice.error));

    const delta = choice?.delta ?? choice?.message;
    if (!BAD_ENDS.has(this.finishReason)) this.finishReason = choice?.finish_reason || this.finishReason;
    this.refusal += delta?.refusal ?? '';
    this.reasoning += delta?.reasoning_content ?? '';
    for (const fragment of delta?.tool_calls ?? []) {
      this.assembler.add(fragment);
      this.checkLength();
    }
    const more = this.thinking.push(delta?.content ?? '');
    let cut = more.length;
    while (KEY_CHARACTER.test(more.charAt(cut - 1))) cut--;
    this.unshown += more.slice(0, cut);
    if (cut > 0) this.show();
    this.unshown += more.slice(cut);
    this.checkLength();
  }

  private show(): void {
    this.checkLength();
    const text = this.options.scrub(this.unshown);
    this.unshown = '';
    this.text += text;
    if (text) this.options.onText?.(text);
  }

  private checkLength(): void {
    refuseIfEndless(this.text.length + this.unshown.length + this.assembler.length);
  }

  private fail(said: string): void {
    if (!this.isDone) throw new ServerError(this.options.scrub(said));
  }
}
