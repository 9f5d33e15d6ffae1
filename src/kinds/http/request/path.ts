import {
  demandsSlashes,
  PATH_PARAMETER,
  SPANNING_PARAMETER,
  splitEndpoint,
} from '../../../domain/endpoint.ts';
import { ForgeError } from '../../../domain/errors.ts';
import { isJsonObject } from '../../../domain/json.ts';
import type { HttpRouting } from '../../../domain/routing.ts';
import { withNullAsType } from '../../../domain/type-lists.ts';
import { encodePathText, encodeStrictly, type Encode } from '../../../upstream/request/encoding.ts';
import { nameOf, refuse, type Placed } from '../../../upstream/request/prepared.ts';
import { expandInline } from '../../../upstream/request/styles.ts';

/** Text and the names of path parameters, in turn. */
type Pieces = readonly string[];

interface Template {
  readonly path: Pieces;
  /** The pairs after a `?` that hold a path parameter. The others are among the tool's fixed values. */
  readonly query: Pieces;
  /** The argument that fills each path parameter. */
  readonly argumentOf: ReadonlyMap<string, string>;
}

const isPathParameter = (index: number): boolean => index % 2 === 1;
const templates = new WeakMap<HttpRouting, Template>();

function templateOf(routing: HttpRouting): Template {
  let template = templates.get(routing);
  if (!template) templates.set(routing, (template = parseTemplate(routing)));
  return template;
}

function parseTemplate({ endpoint, paramMap = {} }: HttpRouting): Template {
  const argumentOf = new Map<string, string>();
  for (const [argument, target] of Object.entries(paramMap)) {
    if (target.in === 'path') argumentOf.set(nameOf(target, argument), argument);
  }
  const { path, query } = splitEndpoint(endpoint);
  // Some specs keep their router's `/users/:id`.
  const braced = path.replace(/\/:(\w+)/g, (text, name: string) =>
    argumentOf.has(name) ? `/{${name}}` : text,
  );
  const pairs = query.filter((pair) => PATH_PARAMETER.test(pair));
  const split = (text: string): Pieces =>
    text.split(PATH_PARAMETER).map((part, index) => (isPathParameter(index) ? part : encodePathText(part)));
  return { path: split(braced), query: split(pairs.join('&')), argumentOf };
}

export function pathParametersOf(routing: HttpRouting): string[] {
  const { path, query } = templateOf(routing);
  return [path, query].flatMap((parts) => parts.filter((_, index) => isPathParameter(index)));
}

/**
 * The arguments that name what a record is in: `owner` and `repo` of `/repos/{owner}/{repo}/issues/{index}`. Parameters
 * that follow each other name one thing, and the last thing is the record, unless it is the only one.
 */
export function containerOf(routing: HttpRouting): string[] {
  const { path, argumentOf } = templateOf(routing);
  const things: string[][] = [];
  for (const [index, part] of path.entries()) {
    if (!isPathParameter(index)) continue;
    if (things.length === 0 || /\w/.test(path[index - 1] ?? '')) things.push([]);
    things.at(-1)?.push(part);
  }
  return (things.length > 1 ? things.slice(0, -1) : things)
    .flat()
    .flatMap((name) => argumentOf.get(name) ?? []);
}

export const DOT_SEGMENT = 'No part of the path may be "." or "..".';

export function hasDotSegment(path: string): boolean {
  // Java servers drop what follows ";" in a segment before they resolve it.
  return /\/(\.|%2e){1,2}([/;]|$)/i.test(path);
}

/** The endpoint with its path parameters filled, below `basePath`. */
export function fillEndpoint(
  routing: HttpRouting,
  basePath: string,
  values: readonly Placed[],
): { pathname: string; query: string } {
  const { path, query, argumentOf } = templateOf(routing);
  const fill = (parts: Pieces, expand: (placed: Placed, before: string) => string): string =>
    parts
      .map((part, index) => {
        if (!isPathParameter(index)) return part;
        const placed = values.find(({ name }) => name === part);
        if (placed)
          return expand(isQuoted(parts, index) ? withDoubledQuotes(placed) : placed, parts[index - 1] ?? '');
        throw refuse(
          { argument: argumentOf.get(part) ?? part, name: part },
          'is missing, and the path needs it.',
        );
      })
      .join('');
  const pathname = basePath + fill(path, expandInPath);
  if (hasDotSegment(pathname)) throw new ForgeError('invalid', DOT_SEGMENT);
  return { pathname, query: fill(query, (placed) => expandInline(placed, encodeStrictly)) };
}

/** As an OData key is, in `/People('{name}')`, or a part of one, in `/Folder('/sites/{site}/{name}')`. */
function isQuoted(parts: Pieces, index: number): boolean {
  if (!parts.some((part) => /'|%27/.test(part))) return false;
  const texts = parts.map((part, at) => (isPathParameter(at) ? '_' : part.replaceAll('%27', "'")));
  const [before, after] = [texts.slice(0, index).join(''), texts.slice(index + 1).join('')];
  const open = before.replace(/(?<=(?:^|[/(=,]|%20)\w*)'[^']*(?:''[^']*)*'(?!')/g, '');
  return /(?:[(=,]|%20)\w*'/.test(open) ? after.includes("'") : before.endsWith("'") && after.startsWith("'");
}

/** Percent-encoding is undone before the key is read, so a lone apostrophe would end it. */
function withDoubledQuotes(placed: Placed): Placed {
  return typeof placed.value === 'string' ? { ...placed, value: placed.value.replaceAll("'", "''") } : placed;
}

const encodeKeepingSlashes: Encode = (text) => text.split('/').map(encodeStrictly).join('/');

function expandInPath(placed: Placed, before: string): string {
  const { target, name, schema } = placed;
  const isPatterned =
    target.allowReserved === true && isJsonObject(schema) && demandsSlashes(withNullAsType(schema).pattern);
  const spans = isPatterned || (target.allowReserved === true && SPANNING_PARAMETER.test(name));
  const text = expandInline(placed, spans ? encodeKeepingSlashes : encodeStrictly);
  // A pattern may demand a slash at either end, as that of Azure's `/subscriptions/1` does.
  const segments = (isPatterned ? text.replace(/^\/|\/$/g, '') : text).split('/');
  if ([placed.value ?? '', ...segments].some((one) => one === '' || one === '.' || one === '..')) {
    throw refuse(placed, 'is part of the path, so it cannot be empty, "." or "..".');
  }
  return before.endsWith('/') ? text.replace(/^\//, '') : text;
}
