import { isUtf8 } from 'node:buffer';
import { BYTES_TYPE, charsetOf, essenceOf, isJsonType } from '../../domain/media-type.ts';
import { redactFields } from '../../domain/redact.ts';
import { ExactNumber, mapLeaves, parseJson, writeJson } from '../../json/exact.ts';
import { compactJson } from '../../json/text.ts';
import { decodeText } from '../../workspace/text.ts';
import { cutJson, cutJsonText, cutText, type Cut } from '../cut.ts';
import { evaluate } from '../jmespath.ts';
import { isJsonText, readCompactJson, readJson } from '../json.ts';
import { jobFactsOf, pageFactsOf, type Facts, type Questions } from './facts.ts';
import { redactorOf } from './redactor.ts';
import { errorsBehind, errorsBeside, holdsRecord, notSelectable, trimError } from './select.ts';

export type Scrub = (text: string) => string;

export interface Shaping {
  /** The names of the fields to mask. */
  readonly redact?: readonly string[];
  readonly select?: string;
  /** The reply reports a failure, which `select` was not written for. */
  readonly isError?: boolean;
  readonly maxBytes: number;
  readonly questions?: Questions;
}

export interface Shaped extends Cut {
  /** The result before it was cut, as JSON. Other text is a JSON string. */
  readonly json: string;
  /** What to tell the agent when `select` found nothing in a reply that reports errors. */
  readonly errors?: string;
  /** The part of `note` that is not about the cut. */
  readonly caution?: string;
  readonly isCut?: boolean;
  readonly facts?: Facts;
}

export interface Scrubbed {
  readonly bytes: Buffer;
  readonly heldSecret: boolean;
}

/** An API's reply as text, or else as the other bytes that it is. Throws if it must be withheld. */
export function shapeBody(
  body: Buffer,
  mediaType: string,
  shaping: Shaping,
  scrub: Scrub,
  asUtf8 = (): string => body.toString(),
): Shaped | Scrubbed {
  // JSON that is served as a download must not slip past `redact` or `select`.
  const mayBeText = shaping.redact?.length && essenceOf(mediaType) === BYTES_TYPE;
  const text = textOfBody(body, mayBeText ? '' : mediaType, asUtf8) ?? textToShape(body, shaping);
  refuseMisreadFields(body, text, shaping);
  if (text === undefined) return scrubBytes(body, scrub);
  const isJson = mediaType === '' || isJsonType(mediaType);
  const shaped = shapeText(text, isJson, shaping, scrub);
  if (!shaping.questions || shaping.isError) return shaped;
  const shown = (): string => (isJson ? shaped : shapeText(text, true, shaping, scrub)).json;
  return { ...shaped, facts: factsOf(text.replace(SCRIPT_GUARD, ''), shown, shaping) };
}

/** Answers `questions` about a reply that is JSON. Whatever goes wrong here leaves the call's own result as it is. */
export function factsOf(
  text: string,
  shownJson: () => string,
  { questions, redact }: Shaping,
): Facts | undefined {
  try {
    const raw = readJson(text);
    if (raw === undefined) return undefined;
    if (questions?.job) return { job: jobFactsOf(raw, questions.job) };
    const json = shownJson();
    const reply = { raw, masked: redactorOf(redact).value(raw), shown: json === text ? raw : readJson(json) };
    return { page: pageFactsOf(reply, questions?.paging ?? {}) };
  } catch {
    // The cause may quote the reply, unmasked.
    return { error: 'An expression fails on this reply, or the reply is too large.' };
  }
}

/** JSON that needs no change keeps its layout: it may be a file, which an agent goes on to edit by its exact text. */
export function shapeInLayout(text: string, shaping: Shaping, scrub: Scrub): Shaped {
  const isJson = isJsonText(text);
  const shaped = shapeText(text, isJson, shaping, scrub);
  const mayStay = isJson && Buffer.byteLength(text) <= shaping.maxBytes && scrub(text) === text;
  return mayStay && shaped.text === compactJson(text) ? { ...shaped, text } : shaped;
}

/** Bytes that must stay bytes, so nothing in them can be redacted. Throws if they must be withheld. */
export function shapeBytes(bytes: Buffer, shaping: Shaping, scrub: Scrub): Scrubbed {
  refuseMisreadFields(bytes, undefined, shaping);
  redactorOf(shaping.redact).refuseFieldsIn(textToShape(bytes, shaping) ?? '');
  return scrubBytes(bytes, scrub);
}

/** One stray byte has UTF-8 read as Windows-1252, in which a field whose name is not ASCII would go unnoticed. */
function refuseMisreadFields(body: Buffer, text: string | undefined, { redact = [] }: Shaping): void {
  const fields = redact.filter((field) => /\P{ASCII}/u.test(field));
  if (fields.length === 0 || isUtf8(body)) return;
  const asUtf8 = body.toString();
  if (asUtf8 !== text) redactorOf(fields).refuseFieldsIn(asUtf8);
}

/** The text in what is typed as other bytes, if `select` or `redact` has work there. */
function textToShape(bytes: Buffer, { redact = [], select }: Shaping): string | undefined {
  if (select === undefined && redact.length === 0) return undefined;
  const text = textInBytes(bytes);
  if (select !== undefined && text === undefined) throw notSelectable();
  return select !== undefined || redactorOf(redact).fieldIn(text ?? '') !== undefined ? text : undefined;
}

export function scrubBytes(body: Buffer, scrub: Scrub): Scrubbed {
  let bytes = body;
  // Latin-1 keeps every other byte as it is. Only a secret beyond ASCII is left for the second pass.
  for (const encoding of ['latin1', 'utf8'] as const) {
    const text = bytes.toString(encoding);
    const clean = scrub(text);
    if (clean !== text) bytes = Buffer.from(clean, encoding);
  }
  return { bytes, heldSecret: bytes !== body };
}

/** Some APIs put this before their JSON, so that no web page can load it as a script. */
const SCRIPT_GUARD = /^\)\]\}',?/;

/** Scrubs, redacts, selects and cuts, in that order: no later step can then split a secret or rename a field first. */
function shapeText(text: string, isJson: boolean, shaping: Shaping, scrub: Scrub): Shaped {
  const { redact = [], select, isError, maxBytes } = shaping;
  const redactor = redactorOf(redact);
  const source = select === undefined ? text : text.replace(SCRIPT_GUARD, '');
  // A text file that happens to hold JSON keeps its layout, unless something must look inside it.
  const mayBeJson =
    isJson ||
    select !== undefined ||
    (/^\s*[[{]/.test(text) && (redact.length > 0 || Buffer.byteLength(text) > maxBytes));
  const compact = mayBeJson ? readCompactJson(source) : undefined;
  if (compact === undefined) {
    if (select !== undefined && text.trim() && (!isError || holdsRecord(text, select))) throw notSelectable();
    const clean = scrub(redactor.text(text));
    return shapedOf(JSON.stringify(clean), cutText(clean, maxBytes));
  }
  const holdsSecret = scrub(compact) !== compact;
  if (holdsSecret || select !== undefined)
    return shapeValue(parseJson(compact), shaping, holdsSecret ? scrub : undefined);
  const json = redactor.json(compact);
  return shapedOf(json, cutJsonText(json, maxBytes));
}

/** For what cannot be done on the text of JSON: to select, and to mask a secret without breaking the syntax. */
export function shapeValue(parsed: unknown, shaping: Shaping, scrub?: Scrub): Shaped {
  const { redact = [], select, isError, maxBytes } = shaping;
  const clean = scrub ? mapLeaves(parsed, (leaf) => scrubLeaf(leaf, scrub), scrub) : parsed;
  const whole = redactorOf(redact).value(clean);
  let value = whole;
  let errors, caution;
  if (select !== undefined && isError) value = trimError(whole, select);
  else if (select !== undefined) {
    value = redactFields(evaluate(select, whole), redact);
    errors = errorsBehind(value, whole);
    caution = errors === undefined ? errorsBeside(select, whole) : undefined;
  }
  const json = writeJson(value);
  const size = Buffer.byteLength(json);
  const cut: Cut = size <= maxBytes ? { text: json } : cutJson(value, maxBytes, size);
  return {
    ...shapedOf(json, cut),
    errors,
    ...(caution && { caution, note: `${caution} ${cut.note ?? ''}`.trimEnd() }),
  };
}

function shapedOf(json: string, { text, note }: Cut): Shaped {
  return note === undefined ? { json, text } : { json, text, note, isCut: true };
}

/** A secret made of digits may come back as a number. */
function scrubLeaf(leaf: unknown, scrub: Scrub): unknown {
  if (typeof leaf === 'string') return scrub(leaf);
  if (typeof leaf !== 'number' && !(leaf instanceof ExactNumber)) return leaf;
  const clean = scrub(leaf.toString());
  return clean === leaf.toString() ? leaf : clean;
}

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|javascript|x-yaml|x-ndjson|x-www-form-urlencoded)$/;
const BINARY_TYPE = /^(image|audio|video|font)\/|^application\/(octet-stream|pdf|zip|gzip|.*protobuf)$/;
/** The labels that browsers read as Windows-1252, which some versions of Node decode wrongly. */
const WESTERN = /^(iso-?8859-1|latin-?1|(windows-|cp)1252|(us-)?ascii)$/;

/** The body as text, or `undefined` if it is other bytes. Where the type does not say, the bytes do. */
function textOfBody(body: Buffer, mediaType: string, asUtf8: () => string): string | undefined {
  const essence = essenceOf(mediaType);
  const charset = charsetOf(mediaType);
  if (!TEXT_TYPE.test(essence)) {
    if (BINARY_TYPE.test(essence)) return undefined;
    if (charset === undefined && (!isUtf8(body) || body.includes(0))) return undefined;
  }
  const first = body[0] ?? 0;
  const isPlain = first > 0 && first < 0xef && body[1] !== 0;
  if (isPlain && (charset ?? 'utf-8') === 'utf-8' && isUtf8(body)) return asUtf8();
  if (hasByteOrderMark(body)) return decodeText(body);
  const label = charset ?? declaredCharset(body);
  if (label === undefined || WESTERN.test(label)) return decodeText(body);
  try {
    return new TextDecoder(label).decode(body);
  } catch {
    return decodeText(body);
  }
}

/** Bytes of any type as text, if they begin as text does in some encoding. */
function textInBytes(bytes: Buffer): string | undefined {
  const isControl = (byte: number): boolean => byte > 0 && byte < 0x20 && !(byte >= 0x09 && byte <= 0x0d);
  const mayBeText = hasByteOrderMark(bytes) || !bytes.subarray(0, 1024).some(isControl);
  return mayBeText ? decodeText(bytes) : undefined;
}

function hasByteOrderMark(body: Buffer): boolean {
  return /^(efbbbf|feff|fffe)/.test(body.toString('hex', 0, 3));
}

/** XML and HTML may name their charset themselves. */
function declaredCharset(body: Buffer): string | undefined {
  const head = body.toString('latin1', 0, 1024);
  return /(?:<\?xml[^>]*encoding|<meta[^>]*charset)=["']?([\w-]+)/i.exec(head)?.[1]?.toLowerCase();
}
