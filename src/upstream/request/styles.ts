import type { JsonObject } from '../../domain/json.ts';
import { essenceOf, FORM_TYPE, isJsonType } from '../../domain/media-type.ts';
import type { RequestTarget, Style } from '../../domain/routing.ts';
import { isRecord, writeJson } from '../../json/exact.ts';
import { encodeKeepingReserved, encodeStrictly, textOfValue, type Encode } from './encoding.ts';
import type { Placed } from './prepared.ts';

/** A key as it is meant, and its value as it is sent. */
export type Pair = readonly [key: string, encodedValue: string];

const DELIMITERS: Partial<Record<Style, string>> = {
  spaceDelimited: ' ',
  pipeDelimited: '|',
  tabDelimited: '\t',
};

function delimiterOf(style: Style | undefined, encode: Encode): string {
  const delimiter = style && DELIMITERS[style];
  return delimiter ? encode(delimiter) : ',';
}

/** A parameter with a media type is one string in that type, whatever its style. */
function contentOf({ target, value }: Placed): unknown {
  const { contentType } = target;
  if (contentType === undefined) return value;
  if (isJsonType(contentType)) return target.in === 'header' ? inAscii(writeJson(value)) : writeJson(value);
  if (essenceOf(contentType) !== FORM_TYPE || !isRecord(value)) return textOfValue(value);
  return joinPairs(spread(value, encodeStrictly));
}

/** Servers disagree on a header's charset, and JSON needs none. */
function inAscii(json: string): string {
  return json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The items of a list, or the keys and values of an object in turn. */
function flatten(value: unknown, encode: Encode, itemStyle?: Style): string[] {
  if (typeof value === 'string') return [encode(textOfValue(value))];
  const items: unknown[] = isRecord(value) ? Object.entries(value).flat() : [value].flat();
  return items.map((item) =>
    itemStyle && Array.isArray(item)
      ? flatten(item, encode, itemStyle).join(delimiterOf(itemStyle, encode))
      : encode(textOfValue(item)),
  );
}

/** The styles `simple`, `label` and `matrix`: one string, for a path or a header. */
export function expandInline(placed: Placed, encode: Encode): string {
  const { style, explode = false, itemStyle } = placed.target;
  const value = contentOf(placed);
  const members = explode && isRecord(value);
  const items = members
    ? Object.entries(value).map(([key, item]) => `${encode(key)}=${encode(textOfValue(item))}`)
    : flatten(value, encode, itemStyle);
  if (items.length === 0) return '';
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return items.join(delimiterOf(style, encode));
  if (members) return `;${items.join(';')}`;
  const named = (item: string): string => `;${encode(placed.name)}${item && '='}${item}`;
  return explode ? items.map(named).join('') : named(items.join(','));
}

function explodes({ style = 'form', explode = style === 'form' }: RequestTarget): boolean {
  return explode;
}

/** Whether the value's own keys become keys of the query, the form or the cookie. */
export function spreadsKeys({ target, value }: Placed): boolean {
  return (
    isRecord(value) && target.contentType === undefined && target.style !== 'deepObject' && explodes(target)
  );
}

/** RFC 6570 leaves an empty list out. Where the API requires it, OpenAPI's `name=` says that it is empty. */
export function isRequiredButEmpty({ isRequired = false, value }: Placed): boolean {
  return isRequired && Array.isArray(value) && value.length === 0;
}

/** The styles `form`, `deepObject` and the delimited ones: pairs, for a query, a form or a cookie. */
export function expandPairs(placed: Placed, encode: Encode): Pair[] {
  const { name, target } = placed;
  const value = contentOf(placed);
  if (isRequiredButEmpty(placed) && target.contentType === undefined) return [[name, '']];
  if (target.style === 'deepObject') return bracketed(name, value, encode);
  if (isRecord(value) && explodes(target)) return spread(value, encode);
  const items = flatten(value, encode, target.itemStyle);
  if (explodes(target)) return items.map((item) => [name, item]);
  return items.length === 0 ? [] : [[name, items.join(delimiterOf(target.style, encode))]];
}

function spread(object: JsonObject, encode: Encode): Pair[] {
  return Object.entries(object).flatMap(([key, value]) => {
    // Each key stands for a parameter of its own, and RFC 6570 leaves out one without a value.
    if (value === null) return [];
    return isRecord(value)
      ? bracketed(key, value, encode)
      : flatten(value, encode).map((item): Pair => [key, item]);
  });
}

/** OpenAPI defines one level. Deeper ones are written as Rails, PHP, Stripe and `qs` read them. */
function bracketed(key: string, value: unknown, encode: Encode): Pair[] {
  if (isRecord(value)) {
    return Object.entries(value).flatMap(([inner, item]) => bracketed(`${key}[${inner}]`, item, encode));
  }
  if (!Array.isArray(value)) return [[key, encode(textOfValue(value))]];
  const isNested = value.some((item) => isRecord(item) || Array.isArray(item));
  return value.flatMap((item, index) => bracketed(`${key}[${isNested ? index : ''}]`, item, encode));
}

export function joinPairs(pairs: readonly Pair[], separator = '&'): string {
  return pairs.map(([key, value]) => `${encodeStrictly(key)}=${value}`).join(separator);
}

/** A field of a form that names none of these is written by its media type instead. */
export function isStyled({ style, explode, allowReserved }: RequestTarget): boolean {
  return style !== undefined || explode !== undefined || allowReserved !== undefined;
}

export function queryPairs(placed: Placed): Pair[] {
  return expandPairs(placed, placed.target.allowReserved ? encodeKeepingReserved : encodeStrictly);
}

/** A query that is one value in a media type, such as JSON. It is encoded whole, so it can start no parameter. */
export function wholeQuery(placed: Placed): string {
  return encodeStrictly(textOfValue(contentOf(placed)));
}
