import { MASK } from '../domain/call.ts';
import { MIN_MASKED_LENGTH, SHORT_SECRET_LENGTH } from './limits.ts';
import { anyOf } from './substrings.ts';
import { asMisread } from './text.ts';

/** Up to this many secrets, all are tried on a text that has a clue of any, which is quicker than the index. */
const FEW = 32;
/** A rolling hash of 30 bits, shifted by five for each character, depends on the last six alone. */
const CLUE_LENGTH = 6;
const roll = (hash: number, code: number): number => ((hash << 5) ^ code) & 0x3fff_ffff;
/** The lengths of a clean text that is worth remembering. */
const SHORTEST_KEPT = 200;
const LONGEST_KEPT = 100_000;
const MOST_KEPT = 16;
/** Stands for a clue that is too short to look for. */
const ALWAYS = -1;
/**
 * Of a named key only the hash is kept, so it is known by its shape: 32 bytes in base64url, which allows only some
 * last characters. Unlike most names, it has a capital inside a word.
 */
const FORGE_KEY = /forge_(?=[\w-]{0,41}[a-z\d][A-Z])[\w-]{42}[AEIMQUYcgkosw048](?![\w-])/g;

/** Masks many secrets, as a team's own credentials are, at a cost that follows the text and not their number. */
export class Scrubbers {
  private readonly all = new Map<string, Scrubber>();
  private readonly byClue = new Map<number, Set<string>>();
  private few?: { sorted: string[]; holdsClue: (text: string) => boolean };
  /** A result is masked when it is shaped and again as it leaves, with only the results of the same moment between. */
  private clean: string[] = [];

  add(secret: string): void {
    if (this.all.has(secret)) return;
    this.all.set(secret, scrubberOf(secret));
    for (const hash of hashesOf(secret))
      this.byClue.set(hash, (this.byClue.get(hash) ?? new Set()).add(secret));
    this.few = undefined;
    this.clean = [];
  }

  delete(secret: string): void {
    this.all.delete(secret);
    for (const hash of hashesOf(secret)) {
      const secrets = this.byClue.get(hash);
      if (secrets?.delete(secret) && secrets.size === 0) this.byClue.delete(hash);
    }
    this.few = undefined;
  }

  get secrets(): string[] {
    return [...this.all.keys()];
  }

  scrub(text: string): string {
    if (this.clean.includes(text)) return text;
    const masked = this.mask(text, this.candidatesFor(text)).replace(FORGE_KEY, MASK);
    const isKept = masked === text && text.length >= SHORTEST_KEPT && text.length <= LONGEST_KEPT;
    if (isKept && this.clean.push(text) > MOST_KEPT) this.clean.shift();
    return masked;
  }

  /** Masks only the secrets that `hides` picks, and only the text shaped like a key that `isKey` knows. */
  scrubSome(text: string, hides: (secret: string) => boolean, isKey: (token: string) => boolean): string {
    const masked = this.mask(text, this.candidatesFor(text).filter(hides));
    return masked.replace(FORGE_KEY, (token) => (isKey(token) ? MASK : token));
  }

  foundIn(text: string): string[] {
    return this.candidatesFor(text).filter((secret) => this.mask(text, [secret]) !== text);
  }

  private mask(text: string, secrets: readonly string[]): string {
    return secrets.reduce((left, secret) => this.all.get(secret)?.(left) ?? left, text);
  }

  private candidatesFor(text: string): string[] {
    if (this.all.size > FEW) return longestFirst(this.suspectsIn(text + cluesBehindEscapes(text)));
    this.few ??= { sorted: longestFirst(this.secrets), holdsClue: anyOf(this.secrets.flatMap(cluesOf)) };
    return this.few.holdsClue(text) || escapesAlphanumerics(text) ? this.few.sorted : [];
  }

  private suspectsIn(text: string): Set<string> {
    const hits = new Set([this.byClue.get(ALWAYS)]);
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      const secrets = this.byClue.get(hash);
      if (secrets) hits.add(secrets);
    }
    return new Set([...hits].flatMap((secrets) => [...(secrets ?? [])]));
  }
}

/** Of each clue's end, since the tokens of one API often begin alike. */
function hashesOf(secret: string): number[] {
  return cluesOf(secret).map((clue) =>
    clue.length < CLUE_LENGTH ? ALWAYS : Buffer.from(clue).reduce(roll, 0),
  );
}

/** One secret may hold another, and masking the inner one first would leave the rest to be read. */
function longestFirst(secrets: Iterable<string>): string[] {
  return [...secrets].sort((a, b) => b.length - a.length);
}

/** A longer secret is matched piece by piece, because the size of a regular expression is bounded. */
const PIECE_LENGTH = 256;
const SHORT_ESCAPES: Record<string, string> = { '\n': 'n', '\r': 'r', '\t': 't', '\b': 'b', '\f': 'f' };
const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

/** Masks one secret in all its spellings. */
type Scrubber = (text: string) => string;

function scrubberOf(secret: string): Scrubber {
  if (secret.length < MIN_MASKED_LENGTH) return (text) => text;
  const forms = secret.length < SHORT_SECRET_LENGTH ? [shortForm(secret)] : longForms(secret);
  return (text) => forms.reduce((masked, form) => form(masked), text);
}

/** Unless it escapes a letter or a digit, a text that holds the secret holds one of these as it is. */
function cluesOf(secret: string): string[] {
  return secret.length < SHORT_SECRET_LENGTH ? [''] : [secret, ...base64Cores(secret)].map(longestRunOf);
}

const ESCAPED_ALPHANUMERIC = /(?:%(?:25){0,8}|\\\\?u00)(3\d|[46][1-9a-f]|[57][\da])/gi;

/**
 * What a clue would read as if one of the text's escapes were its first. What precedes that one is left as it is,
 * since a secret may begin inside what only looks like an escape.
 */
function cluesBehindEscapes(text: string): string {
  if (!escapesAlphanumerics(text)) return '';
  const places: [before: string, start: number][] = [];
  let saved = 0;
  const plain = text.replace(ESCAPED_ALPHANUMERIC, (escape, hex: string, at: number) => {
    places.push([text.slice(Math.max(0, at - CLUE_LENGTH + 1), at), at - saved]);
    saved += escape.length - 1;
    return String.fromCharCode(parseInt(hex, 16));
  });
  return places.map(([before, start]) => before + plain.slice(start, start + CLUE_LENGTH)).join('');
}

/** Encoders seldom do, so most texts with escapes can still be judged by their clues. */
function escapesAlphanumerics(text: string): boolean {
  // Far quicker than the pattern, and it settles most texts.
  if (!text.includes('%') && !text.includes('\\u00')) return false;
  return text.search(ESCAPED_ALPHANUMERIC) !== -1;
}

/** Only where it stands alone, and never as a bare JSON number or literal, which masking would break. */
function shortForm(secret: string): Scrubber {
  const base64 = Buffer.from(secret).toString('base64').replace(/=+$/, '');
  const either = `(?:${patternOf(secret)}|${patternOf(base64, true)})`;
  const isLiteral = /^(-?[\d.]+|true|false|null)$/.test(secret);
  const start = isLiteral ? '(?<=["=])' : '(?:(?<![A-Za-z0-9_])|(?<=%[0-9A-F]{2}|\\\\[nrt]))';
  const pattern = new RegExp(`${start}${either}(?![A-Za-z0-9_]|":)`, 'g');
  return (text) => text.replace(pattern, MASK);
}

function longForms(secret: string): Scrubber[] {
  // A password such as "password" is also part of the names of fields.
  const end = /^[a-z]{8}$/.test(secret) ? '(?!\\w{0,40}":)' : '';
  return [formOf(secret, false, end), ...base64Cores(secret).map((core) => formOf(core, true))];
}

/** For each alignment, the base64 characters that depend on the secret alone. What was encoded may be a URL or JSON. */
function base64Cores(secret: string): string[] {
  const inUrl = encodeURIComponent(Buffer.from(secret).toString());
  const spellings = new Set([secret, inUrl, JSON.stringify(secret).slice(1, -1)]);
  return [...spellings].flatMap((spelling) => {
    const bytes = Buffer.from(spelling);
    return [0, 1, 2].map((offset) =>
      Buffer.concat([Buffer.alloc(offset), bytes])
        .toString('base64')
        .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
    );
  });
}

function formOf(value: string, isBase64: boolean, end = ''): Scrubber {
  const [head = '', ...tail] = value.match(new RegExp(`[^]{1,${PIECE_LENGTH}}`, 'gu')) ?? [];
  const first = new RegExp(patternOf(head, isBase64) + end, 'g');
  const others = tail.map((piece) => new RegExp(patternOf(piece, isBase64), 'y'));
  const mayHold = quickTestOf(value, isBase64);
  return (text) => {
    if (text.length < value.length || !mayHold(text)) return text;
    let masked = '';
    let copied = 0;
    for (let match = first.exec(text); match; match = first.exec(text)) {
      for (const piece of others) {
        piece.lastIndex = first.lastIndex;
        if (!piece.test(text)) break;
        first.lastIndex = piece.lastIndex;
      }
      masked += text.slice(copied, match.index) + MASK;
      copied = first.lastIndex;
    }
    return masked + text.slice(copied);
  };
}

/**
 * Spares most texts the patterns, which are slow to compile. A letter or digit stands as itself unless
 * it is escaped with `%` or `\u`, and in base64 always.
 */
function quickTestOf(value: string, isBase64: boolean): (text: string) => boolean {
  const run = longestRunOf(value);
  return (text) => text.includes(run) || (!isBase64 && escapesAlphanumerics(text));
}

function longestRunOf(value: string): string {
  return value.split(/[^A-Za-z0-9]/).reduce((longest, one) => (one.length > longest.length ? one : longest));
}

/** Encoders differ in which characters they escape, so each may have any of its spellings. */
function patternOf(value: string, isBase64 = false): string {
  return Array.from(value, (character) => {
    const urlSafe = isBase64 ? { '+': ['-'], '/': ['_'] }[character] : undefined;
    const isPlain = /[A-Za-z0-9]/.test(character);
    if (isPlain && isBase64) return character;
    const spellings = isPlain ? [character, ...escapesOf(character)] : spellingsOf(character);
    return `(?:${[...spellings, ...(urlSafe ?? [])].join('|')})`;
  }).join('');
}

function spellingsOf(character: string): string[] {
  const literal = literalOf(character);
  const point = character.codePointAt(0) ?? 0;
  const entities = [`#0*${point}`, `#[xX]0*${anyCase(point.toString(16))}`, ENTITIES[character]];
  // Backslashes pile up when JSON is held in JSON. Fixed counts keep a run of them from backtracking long.
  const escaped =
    character === '\\' ? '\\\\\\\\(?:\\\\\\\\)?' : `\\\\{1,3}${SHORT_ESCAPES[character] ?? literal}`;
  const plus = character === ' ' ? ['\\+'] : [];
  const misread = point > 0x7f ? [literalOf(asMisread(character))] : [];
  const entity = `&(?:${entities.filter(Boolean).join('|')});`;
  return [...escapesOf(character), entity, escaped, ...misread, literal, ...plus];
}

function literalOf(text: string): string {
  return unitsOf(text)
    .map((unit) => `\\u${unit}`)
    .join('');
}

/** Percent-encoded, as often as nested return addresses do it, and as `\u` escapes, once or twice over. */
function escapesOf(character: string): string[] {
  const bytes = Buffer.from(character).toString('hex').match(/../g) ?? [];
  return [
    bytes.map((byte) => `%(?:25){0,8}${anyCase(byte)}`).join(''),
    unitsOf(character)
      .map((unit) => `\\\\\\\\?u${anyCase(unit)}`)
      .join(''),
  ];
}

function unitsOf(character: string): string[] {
  return character.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
}

function anyCase(hex: string): string {
  return hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
}
