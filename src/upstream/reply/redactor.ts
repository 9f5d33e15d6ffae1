import { MASK } from '../../domain/call.ts';
import { ForgeError } from '../../domain/errors.ts';
import { keyTestOf, redactFields } from '../../domain/redact.ts';
import { compactJson, maskJson } from '../../json/text.ts';
import { charge } from '../../worker/inline.ts';
import { MAX_REPLY_DEPTH } from '../limits.ts';

/** What it costs to find that a text is no JSON, and to look at the place of one name. */
const FAILED_PARSE = 1000;
const MENTION = 20;
/** How often text may be wrapped in a JSON string, or in escapes. */
const MAX_WRAPPINGS = 4;

type Place = readonly [before: RegExp, after: RegExp];

/** What stands around a name that is a field, in any format. Prose that only uses the word fits none. */
const PLACES: readonly Place[] = [
  // A key whose value is not yet the mask: YAML, forms, headers, attributes, printed objects.
  [/(?:)/y, /\\*["'`*\]]*(?:\[[^[\]]{0,64}\]|\.\w{1,64}){0,8}\s*[:=](?!\s*\\*"?\[REDACTED\])/y],
  // An element.
  [/(?<=<(?:[\w.-]{1,64}:)?)/y, /[\s/>]/y],
  // A label for the value beside it: `name="salary"`, `<th>salary</th>`.
  [/(?<==\s*["'](?:[\w.]{1,64}[.[])?)/y, /\]?["']/y],
  [/(?<=>\s*)/y, /\s*</y],
  // A row of a label and a number.
  [/(?<=^["']?)/y, /["']?[,;\t|]["']?\d/y],
];
/** A whole cell of a table, perhaps with its unit. It counts only in text of several lines. */
const CELL: Place = [
  /(?<=(?:^\uFEFF?|[\r\n,;\t|]| {2})["' #]{0,3}(?:[\w.]{1,64}\.)?)/y,
  /(?: ?[([][^\r\n)\]]{0,20}[)\]])?["']?(?: ?[\r\n,;\t|]| {2})/y,
];

const ESCAPE =
  /\\+(?:u([\da-f]{4})|x([\da-f]{2})|([nrt]))?|((?:%[\da-f]{2})+)|&(#\d{1,5}|#x[\da-f]{1,4}|[a-z]{2,4});/gi;
const ESCAPED: Partial<Record<string, string>> = {
  n: '\n',
  r: '\r',
  t: '\t',
  lt: '<',
  gt: '>',
  amp: '&',
  quot: '"',
  apos: "'",
};

/** Undoes one layer of the escapes of JSON, URLs and XML. The result is only ever searched. */
function unescaped(text: string): string {
  return text.replace(
    ESCAPE,
    (all, wide?: string, byte?: string, letter?: string, bytes?: string, entity?: string) => {
      const hex = wide ?? byte;
      if (hex) return String.fromCharCode(Number.parseInt(hex, 16));
      if (bytes) return Buffer.from(bytes.replaceAll('%', ''), 'hex').toString();
      if (entity?.startsWith('#')) return String.fromCharCode(Number(`0${entity.slice(1)}`));
      return ESCAPED[letter ?? entity ?? ''] ?? (entity ? all : (letter ?? ''));
    },
  );
}

/** JSON Lines and event streams hold one value to a line. */
const JSON_LINE = /^(data: ?)?([[{].*)$/gm;
/** A string, or a number or word. Where a list or an object ends cannot be told, so all that follows goes with it. */
const JSON_VALUE = /(?:"[^"\\]*(?:\\.[^"\\]*)*"?|[\w.+-]+)(?=\s*(?:,\s*"|\}|$))|[[{][^]*/;
const FORM_PAIR = /(?<=^|[?&])([^\s=&?]+=)[^\s&<>"]*/g;

/**
 * Hides the fields that `redact` names. It masks a value where it can tell the value's end: in JSON, URLs and forms.
 * No other format is parsed. Text that still names a field is hidden whole.
 */
class Redactor {
  private readonly name: RegExp;
  private readonly mayName: RegExp;
  private readonly brokenField: RegExp;
  /** As in `Invalid token: expired`, where the value ends with the text. */
  private readonly inSentence: RegExp;

  constructor(private readonly fields: readonly string[]) {
    const names = fields.map((field) => field.replace(/[^\w ]/g, '\\$&').replaceAll(' ', '[ +]')).join('|');
    this.name = new RegExp(`(?<!\\w|\\w-)(?:${names})(?![\\w-])`, 'gi');
    this.mayName = new RegExp(`${names}|[%&\\\\]`, 'i');
    this.inSentence = new RegExp(
      `(?<=[a-z]:? )((?:${names}): )[a-z\\d][^<\\r\\n]{0,500}(?=[\\r\\n]*$)`,
      'gi',
    );
    this.brokenField = new RegExp(
      `("(?:${names})"(?<=[{,]\\s*"[^"]*")\\s*:\\s*)(?:${JSON_VALUE.source})`,
      'gi',
    );
  }

  /** Parsed JSON, with whatever its strings hold. */
  value(value: unknown): unknown {
    return redactFields(value, this.fields, (text) => this.string(text));
  }

  /** The same for compact JSON, which need not be parsed for it. */
  json(json: string, wrappings = 0): string {
    if (this.fields.length === 0) return json;
    const isNamed = keyTestOf(this.fields);
    return maskJson(json, {
      field: (key) => (isNamed(key) ? MASK : undefined),
      string: (text) => this.string(text, wrappings),
    });
  }

  /** One string of a reply, or one argument. */
  string(text: string, wrappings = 0): string {
    if (!this.mentionsField(text)) return text;
    if (wrappings >= MAX_WRAPPINGS) return MASK;
    const json = this.inJson(text, wrappings + 1);
    if (json !== undefined) return json;
    const masked = this.inProse(this.inForms(text));
    return this.fieldIn(masked) === undefined ? masked : MASK;
  }

  /** A whole reply that is not JSON. Throws if it must be withheld. */
  text(text: string): string {
    if (!this.mentionsField(text)) return text;
    const masked = this.inForms(
      text
        .replace(JSON_LINE, (line, prefix: string | undefined, rest: string) => {
          const json = this.inJson(rest, 0);
          return json === undefined ? line : (prefix ?? '') + json;
        })
        .replace(this.brokenField, `$1"${MASK}"`),
    );
    const shown = this.inProse(masked);
    this.refuseFieldsIn(shown);
    return shown;
  }

  refuseFieldsIn(text: string): void {
    const field = this.fieldIn(text);
    if (field === undefined) return;
    const message = `It is withheld: it names the field "${field}", which "redact" hides, in a format that Forge cannot mask.`;
    throw new ForgeError('invalid', message, { fix: 'Ask for JSON if the API offers it, or tell the user.' });
  }

  /** `undefined` if the text is no JSON. JSON with nothing to hide keeps its layout. */
  private inJson(text: string, wrappings: number): string | undefined {
    if (!/^\s*[[{"]/.test(text)) return undefined;
    charge(FAILED_PARSE + text.length);
    // Parsing would drop what stands under a repeated key, and the text would seem to have nothing to hide.
    const compact = compactJson(text, MAX_REPLY_DEPTH);
    if (compact === undefined) return undefined;
    const masked = this.json(compact, wrappings);
    return masked.includes(MASK) ? masked : text;
  }

  private inForms(text: string): string {
    const end = text.trimEnd().length;
    return text.replace(FORM_PAIR, (pair, key: string, at: number) => {
      const next = at + pair.length;
      const isWhole = next === end || text[next] === '&' || text[next] === '>';
      return isWhole && this.fieldIn(key) !== undefined ? key + MASK : pair;
    });
  }

  /** Only where no name stands as a field in any other way, since the rest of a line could hold a table's heading. */
  private inProse(text: string): string {
    const prose = text.replace(this.inSentence, (line, key: string) => line.slice(key.length));
    return this.fieldIn(prose) === undefined ? text.replace(this.inSentence, `$1${MASK}`) : text;
  }

  private mentionsField(text: string): boolean {
    if (this.fields.length === 0 || !this.mayName.test(text)) return false;
    return readingsOf(text).some((reading) => reading.search(this.name) >= 0);
  }

  /** The first name that stands as a field with a value to hide. */
  fieldIn(text: string): string | undefined {
    if (this.fields.length === 0) return undefined;
    for (const reading of readingsOf(text)) {
      const places = /[\r\n]/.test(reading.trim()) ? [...PLACES, CELL] : PLACES;
      for (const { 0: name, index } of reading.matchAll(this.name)) {
        charge(MENTION);
        const isField = places.some(
          ([before, after]) =>
            matchesAt(before, reading, index) && matchesAt(after, reading, index + name.length),
        );
        if (isField) return name;
      }
    }
    return undefined;
  }
}

/** The text, and what it says with each layer of escapes undone. */
function readingsOf(text: string): string[] {
  const readings = [text];
  for (let last = text; readings.length <= MAX_WRAPPINGS;) {
    charge(last.length);
    const next = unescaped(last);
    if (next === last) break;
    readings.push((last = next));
  }
  return readings;
}

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

const NO_FIELDS: readonly string[] = [];
const redactors = new WeakMap<readonly string[], Redactor>();

export function redactorOf(given = NO_FIELDS): Redactor {
  const fields = given.length === 0 ? NO_FIELDS : given;
  let redactor = redactors.get(fields);
  if (!redactor) redactors.set(fields, (redactor = new Redactor(fields)));
  return redactor;
}
