import type { Message, ModelRequest } from '../../domain/model.ts';
import { LARGEST_BOUND } from '../limits.ts';
import type { WireReply } from './reply.ts';

/** What some servers demand, and others refuse. Each is known by the words of the refusal, not by its fields. */
const DEMANDS = {
  // Gemini
  signatures: /thought_signature(?!":)/,
  // DeepSeek and Kimi
  reasoning: /reasoning_content(?!":)/,
  // Mistral
  turns: /role 'user' after role 'tool'|roles must alternate/,
  // OpenAI, for an organisation that is not verified; older builds of llama.cpp
  noStream: /"param":\s*"stream"|tools with stream/,
};
type Demand = keyof typeof DEMANDS;

/** What Gemini takes for a call that it did not sign: one of Forge's own, or of an earlier turn. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } };
const NO_REASONING = 'None was kept.';

/**
 * Writes the requests to one server. They begin as plain as can be, with no temperature and no limit on tokens,
 * since models disagree on those, and gain only what the server turns out to demand.
 */
export class RequestWriter {
  private readonly demands = new Set<Demand>();
  /** What came with each call, by its id. */
  private readonly thoughts = new Map<string, { reasoning: string; signature?: unknown }>();

  constructor(private readonly model: string) {}

  body({ messages, tools }: ModelRequest): string {
    const functions = tools.map(({ name, description, inputSchema }) => ({
      type: 'function',
      function: { name, description, parameters: { properties: {}, ...inputSchema } },
    }));
    return JSON.stringify(
      {
        model: this.model,
        stream: !this.demands.has('noStream'),
        messages: this.inTurns(messages).map((message) => this.wireMessage(message)),
        tools: functions.length > 0 ? functions : undefined,
      },
      withoutLargeBounds,
    );
  }

  learnFrom(refusal: string): void {
    for (const demand of Object.keys(DEMANDS) as Demand[])
      if (DEMANDS[demand].test(refusal)) this.demands.add(demand);
  }

  remember({ calls, reasoning }: WireReply): void {
    for (const { id, signature } of calls) this.thoughts.set(id, { reasoning, signature });
  }

  /** Some chat templates refuse two user messages in a row, and some one that follows a call's result. */
  private inTurns(messages: readonly Message[]): Message[] {
    const turns: Message[] = [];
    for (const message of messages) {
      const before = message.role === 'user' ? turns.at(-1) : undefined;
      if (before?.role === 'tool' && this.demands.has('turns'))
        turns.push({ role: 'assistant', text: 'Noted.', toolCalls: [] });
      if (before?.role === 'user')
        turns.splice(-1, 1, { role: 'user', text: `${before.text}\n\n${message.text}` });
      else turns.push(message);
    }
    return turns;
  }

  private wireMessage(message: Message): object {
    const { demands, thoughts } = this;
    const { role, text: content } = message;
    if (message.role === 'tool') return { role, content, tool_call_id: message.callId };
    if (message.role !== 'assistant') return { role, content };
    const calls = message.toolCalls.map(({ id, ...call }) => ({
      id,
      type: 'function',
      function: call,
      extra_content: demands.has('signatures') ? (thoughts.get(id)?.signature ?? UNSIGNED) : undefined,
    }));
    const reasoning = (calls[0] && thoughts.get(calls[0].id)?.reasoning) || NO_REASONING;
    return {
      role,
      content,
      reasoning_content: demands.has('reasoning') ? reasoning : undefined,
      tool_calls: calls.length > 0 ? calls : undefined,
    };
  }
}

/** llama.cpp turns each bound into a repetition in a grammar, and refuses the whole request for a large one. */
function withoutLargeBounds(key: string, value: unknown): unknown {
  const isBound = key === 'maxLength' || key === 'maxItems';
  return isBound && typeof value === 'number' && value > LARGEST_BOUND ? undefined : value;
}
