import * as vscode from 'vscode';
import { messageOf } from '../../domain/errors.ts';
import { isJsonObject } from '../../domain/json.ts';
import type { Completion, Message, ModelRequest } from '../../domain/model.ts';
import { objectIn } from '../../llm/json.ts';
import { kindOfWording, ModelError, type FailureKind } from '../../llm/failure.ts';
import { estimateTokens, type CompleteOptions, type LanguageModel } from '../../llm/model.ts';

/** By a `LanguageModelError`'s code, or the name that Copilot gives an error. */
const KINDS = new Map<string, FailureKind>([
  ['NoPermissions', 'no_permission'],
  ['Blocked', 'quota'],
  ['NotFound', 'unknown_model'],
  ['ChatQuotaExceeded', 'quota'],
  ['ChatRateLimited', 'rate_limited'],
]);

const JUSTIFICATION =
  'Forge uses the model to write tools with you, and to test that they are picked when they should be.';

/** The editor tells this of a model, though its stable API does not promise to. */
export function mayCallTools(model: vscode.LanguageModelChat): boolean {
  const capabilities = 'capabilities' in model ? model.capabilities : undefined;
  return !isJsonObject(capabilities) || capabilities.supportsToolCalling !== false;
}

export function editorModel(model: vscode.LanguageModelChat): LanguageModel {
  return {
    name: model.name,
    maxInputTokens: model.maxInputTokens,
    countTokens: async (text) => model.countTokens(text).then(undefined, () => estimateTokens(text)),
    async complete(request, options) {
      const { signal } = options;
      signal.throwIfAborted();
      if (!mayCallTools(model)) throw new ModelError('no_tools', model.name);
      const source = new vscode.CancellationTokenSource();
      const cancel = (): void => source.cancel();
      signal.addEventListener('abort', cancel);
      // A provider may go on for a while after it is told to stop.
      const cancelled = new Promise<never>((_, reject) =>
        source.token.onCancellationRequested(() => reject(signal.reason)),
      );
      try {
        return await Promise.race([stream(model, request, options, source.token), cancelled]);
      } finally {
        signal.removeEventListener('abort', cancel);
        source.dispose();
      }
    },
  };
}

async function stream(
  model: vscode.LanguageModelChat,
  { messages, tools }: ModelRequest,
  { signal, onText }: CompleteOptions,
  token: vscode.CancellationToken,
): Promise<Completion> {
  const completion: Completion = { text: '', toolCalls: [] };
  try {
    const response = await model.sendRequest(
      messages.map(editorMessage),
      { tools, justification: JUSTIFICATION },
      token,
    );
    for await (const part of response.stream) {
      if (signal.aborted) break;
      if (part instanceof vscode.LanguageModelTextPart) {
        completion.text += part.value;
        onText?.(part.value);
      } else if (part instanceof vscode.LanguageModelToolCallPart) {
        completion.toolCalls.push({
          id: part.callId,
          name: part.name,
          arguments: JSON.stringify(part.input ?? {}),
        });
      }
    }
    return completion;
  } catch (error) {
    const message = messageOf(error);
    const code =
      error instanceof vscode.LanguageModelError ? error.code : error instanceof Error ? error.name : '';
    throw new ModelError(
      KINDS.get(code) ?? kindOfWording(message) ?? (completion.text ? 'broken_stream' : 'failed'),
      message,
    );
  }
}

function editorMessage(message: Message): vscode.LanguageModelChatMessage {
  const text = new vscode.LanguageModelTextPart(message.text);
  if (message.role === 'tool')
    return vscode.LanguageModelChatMessage.User([
      new vscode.LanguageModelToolResultPart(message.callId, [text]),
    ]);
  if (message.role !== 'assistant') return vscode.LanguageModelChatMessage.User([text]);
  const calls = message.toolCalls.map(
    (call) => new vscode.LanguageModelToolCallPart(call.id, call.name, objectIn(call.arguments) ?? {}),
  );
  return vscode.LanguageModelChatMessage.Assistant(message.text ? [text, ...calls] : calls);
}
