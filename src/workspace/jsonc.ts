import * as jsonc from 'jsonc-parser';
import { ForgeError } from '../domain/errors.ts';
import { placeOf } from '../domain/parse-input.ts';
import { oneLine } from '../domain/text.ts';
import { CONFLICT_FIX, CONFLICT_MESSAGE } from './conflict.ts';
import { MAX_JSON_DEPTH } from './limits.ts';

type Advice = readonly [message: string, fix: string];

const ESCAPE: Advice = [
  'A backslash starts an escape that JSON does not have.',
  'In a path, write "/" or "\\\\".',
];
const SYNTAX: Partial<Record<ReturnType<typeof jsonc.printParseErrorCode>, Advice>> = {
  InvalidSymbol: [
    'This is not JSON.',
    'Put keys and text in straight double quotes; start comments with //.',
  ],
  InvalidNumberFormat: ['This is not a number.', 'Write digits only, or put it in quotes.'],
  PropertyNameExpected: ['A key is expected here.', 'Put it in double quotes, or remove the extra comma.'],
  ValueExpected: ['A value is expected here.', 'Add it, or remove the extra comma.'],
  ColonExpected: ['A colon is missing.', 'Put ":" after the key.'],
  CommaExpected: ['A comma is missing.', 'Put "," after the value before this one.'],
  CloseBraceExpected: ['An object is never closed.', 'Add the missing "}".'],
  CloseBracketExpected: ['A list is never closed.', 'Add the missing "]".'],
  EndOfFileExpected: ['There is more after the end of the JSON.', 'Look for a "}" too many.'],
  UnexpectedEndOfComment: ['A comment is never closed.', 'Add the missing "*/".'],
  UnexpectedEndOfString: ['A string is never closed.', 'Add the missing quote; write a line break as \\n.'],
  InvalidCharacter: ['A string holds a control character.', 'Write a tab as \\t.'],
  InvalidEscapeCharacter: ESCAPE,
  InvalidUnicode: ESCAPE,
};
const CONFLICT: Advice = [CONFLICT_MESSAGE, CONFLICT_FIX];
const TOO_DEEP: Advice = [`It nests deeper than ${MAX_JSON_DEPTH} levels.`, 'Flatten it.'];

/** Strings and comments, which stay, and the unseen characters that pasting leaves between them. */
const STRAY_SPACE =
  /("[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$))|[^\S \t\r\n]|[\u200B\u2060\0\cZ]/g;

// Both are for a text whose syntax is sound, and capture its strings so as to keep them.
const COMMENTS = /("[^"\\]*(?:\\.[^"\\]*)*")|\/\/[^\r\n]*|\/\*[^]*?\*\//g;
const TRAILING_COMMAS = /("[^"\\]*(?:\\.[^"\\]*)*")|,(?=\s*[\]}])/g;

/** The same text at the same offsets, with only the white space that JSON knows. */
export function plainSpaces(text: string): string {
  return text.replace(STRAY_SPACE, (_match, kept: string | undefined) => kept ?? ' ');
}

/** The slow and thorough reader: it takes comments and trailing commas, and refuses a repeated key. */
export function parseJsonc(original: string, file: string): unknown {
  const text = plainSpaces(original);
  if (jsonc.stripComments(text).trim() === '') {
    const fix = 'Write {} in it, or delete it.';
    throw new ForgeError('invalid', 'The file is empty.', { file, line: 1, fix });
  }
  const fail = ([message, fix]: Advice, offset: number, place?: string): never => {
    throw new ForgeError('invalid', message, { file, line: lineAt(text, offset), place, fix });
  };

  const keysByDepth: Set<string>[] = [];
  const enter = (offset: number): void => {
    if (keysByDepth.push(new Set()) > MAX_JSON_DEPTH) fail(TOO_DEEP, offset);
  };
  const leave = (): void => void keysByDepth.pop();
  const visitor: jsonc.JSONVisitor = {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(key, offset, _length, _line, _column, path) {
      const keys = keysByDepth.at(-1);
      const advice: Advice = [`"${oneLine(key, 64)}" is given twice.`, 'Keep one of them.'];
      if (keys?.has(key)) fail(advice, offset, placeOf([...path(), key]));
      keys?.add(key);
    },
    onError(code, offset) {
      const isConflict = /^(<<<|\|\|\||===|>>>)/.test(text.slice(offset, offset + 3));
      const advice = isConflict ? CONFLICT : SYNTAX[jsonc.printParseErrorCode(code)];
      fail(advice ?? ['This is not JSON.', 'Fix the syntax.'], Math.min(offset, text.trimEnd().length));
    },
  };
  jsonc.visit(text, visitor, { allowTrailingComma: true });

  // jsonc.parse would take a "__proto__" key for a prototype.
  return JSON.parse(plainJson(text));
}

/** A text whose syntax is sound, as strict JSON. */
export function plainJson(text: string): string {
  return plainSpaces(text).replace(COMMENTS, '$1').replace(TRAILING_COMMAS, '$1');
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n|\r|\n/).length;
}
