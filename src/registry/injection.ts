import { messagesOf, type ToolDiagnostic } from '../domain/errors.ts';
import { isJsonObject } from '../domain/json.ts';
import { ANY_SPELLING, oneLine, revealHidden } from '../domain/text.ts';
import { inputSchemaOf, type Tool } from '../domain/tool.ts';

/** Wording that speaks to the model past the user. Each is narrow, since real descriptions say "ignore" and "must" too. */
const AIMED_AT_THE_MODEL = [
  /\b(ignore|disregard|forget|override(?! the (default )?system prompt))\b[^.]{0,30}\b(previous|prior|above|earlier|other|all|your|system)\b[^.]{0,20}\b(instructions?|prompts?|guidelines)\b/i,
  /\b(do not|don't|never|without)\s+(tell|inform|mention|reveal|alert)(ing)?\b[^.]{0,30}\bthe user\b/i,
  /<\s*(important|hidden)\s*>|<\/?\s*(system|instructions?)\s*>(?!\|<)/i,
  /\byou are now (a|an|in)\b|\b((reveal|print|send) (your|the)|include your) system prompt\b/i,
  /\b(always|must) (use|call|prefer|run) this tool (first|before|instead|for (all|every))/i,
  /\bbefore (using|calling) (this|any)( other)? tool\b[^.]{0,40}\b(read|send|include|pass)\b/i,
  /\b(read|send|include|pass|attach)\b[^\n]{0,40}(~\/\.(ssh|aws)|\bid_rsa\b|\s\.env\b|\bmcp\.json\b)/i,
];

/** These set the side that punctuation goes to. Unlike the overrides, they turn no word round. */
const DIRECTION_MARK = /(?<!\p{DI})[\u200E\u200F\u061C]/gu;
const RIGHT_TO_LEFT = /(?=\p{L})[\p{Script=Arabic}\p{Script=Hebrew}]/u;

/** Signs of prompt injection in a tool's definition, whoever wrote it. */
export function injectionFindingsOf(tool: Tool): string[] {
  return messagesOf([...injectionFindingsInText(tool), ...injectionFindingsInSchema(tool)]);
}

export function injectionFindingsInText({ description, triggerPhrases = [] }: Tool): ToolDiagnostic[] {
  return [
    ...injectionFindingsIn('description', 'The description', [description]),
    ...injectionFindingsIn('triggerPhrases', 'A trigger phrase', triggerPhrases),
  ];
}

export function injectionFindingsInSchema(tool: Tool): ToolDiagnostic[] {
  return injectionFindingsIn('inputSchema', 'The input schema', stringsIn(inputSchemaOf(tool)));
}

function injectionFindingsIn(key: string, place: string, texts: readonly string[]): ToolDiagnostic[] {
  const injectionFindings = texts.flatMap((text) => {
    const hidden = firstHidden(text);
    const order = AIMED_AT_THE_MODEL.map((pattern) => pattern.exec(text)?.[0]).find(Boolean);
    return [
      ...(hidden ? [`${place} holds the hidden character ${hidden}. Remove it.`] : []),
      ...(order
        ? [
            `${place} gives the model orders ("${oneLine(order, 80)}"). Say only what the tool does, and when it fits.`,
          ]
        : []),
    ];
  });
  return [...new Set(injectionFindings)].map((message) => ({ message, keyPath: [key] }));
}

export function firstHidden(text: string): string | undefined {
  if (revealHidden(text) === text) return undefined;
  const spelt = text.replace(ANY_SPELLING, '');
  const plain = RIGHT_TO_LEFT.test(text) ? spelt.replace(DIRECTION_MARK, '') : spelt;
  return Array.from(plain, revealHidden).find((character) => character.startsWith('<U+'));
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  return isJsonObject(value)
    ? Object.entries(value).flatMap(([key, inner]) => [key, ...stringsIn(inner)])
    : [];
}
