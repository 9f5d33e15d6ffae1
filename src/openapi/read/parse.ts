import {
  CORE_SCHEMA,
  floatCoreTag,
  intCoreTag,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  YAMLException,
  type ScalarTagDefinition,
} from 'js-yaml';
import { printParseErrorCode, stripComments, visit, type JSONVisitor } from 'jsonc-parser';
import { ForgeError, messageOf, type Diagnostic } from '../../domain/errors.ts';
import { count, oneLine } from '../../domain/text.ts';
import { MAX_ALIASED_VALUES, MAX_NESTING, MAX_SPEC_BYTES } from '../limits.ts';
import { nestedTooDeeply } from './references.ts';
import { withIndentedValues, type Indented } from './yaml-indent.ts';

export interface Parsed {
  value: unknown;
  diagnostics: Diagnostic[];
}

const LOOKS_LIKE_JSON = /^\s*(?:\/[/*]|\[|\{\s*(?:["}/]|$))/;
/** An unquoted `01` or `1.10` is more often a code or a version than a number, and as one would lose its zeros. */
const ZEROS_MATTER = /^0\d+$|^\d+\.\d*0$/;
const YAML_SCHEMA = CORE_SCHEMA.withTags(mergeTag, [intCoreTag, floatCoreTag].map(keepingZeros));

/** Such a value stays text. Where a number is wanted, the schema's repairs make it one. */
function keepingZeros(tag: ScalarTagDefinition<number>): ScalarTagDefinition<number> {
  return {
    ...tag,
    resolve: (source, isExplicit, name) =>
      !isExplicit && ZEROS_MATTER.test(source) ? NOT_RESOLVED : tag.resolve(source, isExplicit, name),
  };
}

/** Reads JSON or YAML, whatever the file is called. */
export function parseDocument(saved: string, file: string): Parsed {
  const text = withoutFence(saved);
  return LOOKS_LIKE_JSON.test(text)
    ? { value: parseJson(text, file), diagnostics: [] }
    : parseYaml(text, file);
}

/** Text copied from a chat or a README keeps its Markdown fence. The lines stay, so errors point right. */
function withoutFence(text: string): string {
  const opening = /^(\s*)```\w*/.exec(text);
  return opening ? (opening[1] ?? '') + text.slice(opening[0].length).trimEnd().replace(/```$/, '') : text;
}

function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const repaired = withoutNonNumbers(text);
    refuseSyntaxError(repaired, file);
    return JSON.parse(asStrictJson(repaired));
  }
}

/** Comments and trailing commas are no errors. */
function refuseSyntaxError(text: string, file: string): void {
  const onError: JSONVisitor['onError'] = (code, _offset, _length, line) => {
    const cause = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
    throw new ForgeError('invalid', `This is not valid JSON: ${cause.toLowerCase()}.`, {
      file,
      line: line + 1,
      fix: 'Fix the syntax at or just before this line.',
    });
  };
  try {
    visit(text, { onError }, { allowTrailingComma: true });
  } catch (error) {
    throw error instanceof ForgeError ? error : nestedTooDeeply(file);
  }
}

const STRING_OR_COMMENT = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|\/\/[^\r\n]*|\/\*[^]*?(?:\*\/|$)/;

function replaceInSyntax(json: string, pattern: RegExp, replacement: string): string {
  const either = new RegExp(`(${STRING_OR_COMMENT.source})|${pattern.source}`, 'g');
  return json.replace(either, (_match, kept: string | undefined) => kept ?? replacement);
}

/** Python writes an unbounded number as `Infinity`. It becomes a value that no keyword uses. */
function withoutNonNumbers(text: string): string {
  return /NaN|Infinity/.test(text) ? replaceInSyntax(text, /-?Infinity|NaN/, '[]') : text;
}

/** jsonc-parser's own `parse` would take a key `__proto__` for the object's prototype. */
function asStrictJson(text: string): string {
  return replaceInSyntax(stripComments(text), /,(?=\s*[\]}])/, '');
}

function parseYaml(text: string, file: string, lastKeyWins = false, indented?: Indented): Parsed {
  let documents: unknown[];
  try {
    documents = loadAll(text, {
      schema: YAML_SCHEMA,
      json: lastKeyWins,
      maxDepth: MAX_NESTING,
      maxTotalMergeKeys: MAX_ALIASED_VALUES,
    });
  } catch (error) {
    const { reason, mark } =
      error instanceof YAMLException ? error : { reason: messageOf(error), mark: undefined };
    const line = mark && mark.line + 1;
    if (reason.includes('maxDepth')) throw nestedTooDeeply(file);
    if (reason.includes('maxTotalMergeKeys')) throw aliasBomb(file);
    if (!lastKeyWins && reason.includes('duplicated mapping key')) {
      const message = 'A key is repeated, and only its last value is read.';
      const repeated: Diagnostic = { severity: 'warning', file, line, message, fix: 'Merge the two.' };
      return { ...parseYaml(text, file, true, indented), diagnostics: [repeated] };
    }
    if (!indented && reason.includes('deficient indentation')) {
      const repaired = withIndentedValues(text);
      return parseYaml(repaired.text, file, lastKeyWins, repaired);
    }
    // A value that was never closed runs on into the keys below it, and fails somewhere among them.
    const [opening] = indented?.values.find(([first, last]) => line && line > first && line <= last) ?? [];
    if (opening !== undefined) {
      throw new ForgeError('invalid', `This is not valid YAML: ${oneLine(reason, 120)} on line ${line}.`, {
        file,
        line: opening,
        fix: 'Check that the quote or bracket which opens on this line is closed.',
      });
    }
    throw new ForgeError('invalid', `This is not valid YAML: ${oneLine(reason, 120)}.`, {
      file,
      line,
      fix: /(?:^ *|:)\u00A0/m.test(text)
        ? 'Replace its non-breaking spaces with plain ones.'
        : 'Fix the syntax at or just before this line.',
    });
  }
  const value = documents.find((document) => document !== null && document !== undefined);
  if (/&\S/.test(text)) refuseAliasBomb(value, file);
  return { value, diagnostics: [] };
}

interface Extent {
  values: number;
  characters: number;
}

/** Aliases share their value, so a bomb is harmless until something walks it. This counts without walking twice. */
function refuseAliasBomb(document: unknown, file: string): void {
  const extents = new Map<object, Extent>();
  let aliased = 0;
  const measure = (value: unknown, depth: number): Extent => {
    if (typeof value !== 'object' || value === null)
      return { values: 1, characters: typeof value === 'string' ? value.length : 0 };
    const known = extents.get(value);
    if (known) {
      aliased += known.values;
      if (aliased > MAX_ALIASED_VALUES) throw aliasBomb(file);
      return known;
    }
    if (depth > MAX_NESTING) throw nestedTooDeeply(file);
    const extent = { values: 1, characters: 0 };
    for (const [key, inner] of Object.entries(value)) {
      const { values, characters } = measure(inner, depth + 1);
      extent.values += values;
      extent.characters += key.length + characters;
    }
    extents.set(value, extent);
    return extent;
  };
  if (measure(document, 0).characters > MAX_SPEC_BYTES) throw aliasBomb(file);
}

function aliasBomb(file: string): ForgeError {
  return new ForgeError(
    'too_large',
    `Its YAML aliases expand to more than ${count(MAX_ALIASED_VALUES, 'value')} or ${MAX_SPEC_BYTES / 1e6} MB.`,
    {
      file,
      fix: 'Use $ref in place of nested aliases.',
    },
  );
}
