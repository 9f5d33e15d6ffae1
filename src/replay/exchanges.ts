// Requests and replies as a test's file holds them: masked, and free of the address and the settings of one machine.
import { MASK } from '../domain/call.ts';
import type { ApiConfig } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import { isJsonObject, isSame } from '../domain/json.ts';
import { essenceOf, isJsonType, JSON_TYPE } from '../domain/media-type.ts';
import { DEFAULT_API, httpMethodSchema } from '../domain/operation.ts';
import type { TestReply, TestRequest } from '../domain/tool-test.ts';
import { exactMark, isRounded, mapExact } from '../json/exact.ts';
import { jsonOf } from '../registry/test-files.ts';
import type { Outgoing } from '../upstream/client.ts';
import { withoutQueryCredentials } from '../upstream/credentials.ts';
import { headerOf } from '../upstream/http/exchange.ts';
import type { SendResult } from '../upstream/http/sender.ts';
import { readJson } from '../upstream/json.ts';
import { CREDENTIAL_HEADER, isAskedFor } from '../upstream/reply/headers.ts';
import { shapeBody } from '../upstream/reply/shape.ts';
import { configuredHeaders, defaultHeaders } from '../upstream/request/headers.ts';
import { sizeAndHashOf, type PreparedRequest } from '../upstream/request/prepared.ts';
import { baseOf } from '../upstream/request/server.ts';
import { maskText, maskValue, type Masks } from './masks.ts';

/** JSON text as a test holds it, or `undefined` for other text. */
export function valueOf(json: string): unknown {
  return mapExact(readJson(json), (literal) =>
    isRounded(literal) ? exactMark() + literal : Number(literal),
  );
}

/** The addresses that a file names by a placeholder, the most exact first. */
function placesOf(api: ApiConfig): [placeholder: string, address: string][] {
  const others = Object.entries(api.otherServers ?? {}).map(([name, one]) => [name, baseOf(one)] as const);
  const base = baseOf(api);
  return [
    ['{baseUrl}', base.origin + base.path],
    ...others.map(([name, { origin, path }]): [string, string] => [`{${name}}`, origin + path]),
    ['{origin}', base.origin],
  ];
}

function withPlaceholders(text: string, api: ApiConfig): string {
  return text.replace(/https?:\/\/[^\s<>]+/g, (url) => {
    const isBelow = (address: string): boolean =>
      url.startsWith(address) && /^(?:[/?]|$)/.test(url.slice(address.length));
    const [placeholder = '', address = ''] = placesOf(api).find(([, one]) => isBelow(one)) ?? [];
    return placeholder + url.slice(address.length);
  });
}

function withAddresses(text: string, api: ApiConfig): string {
  return placesOf(api).reduce(
    (all, [placeholder, address]) => all.replaceAll(placeholder, () => address),
    text,
  );
}

function lineOf({ method, origin, path }: PreparedRequest, api: ApiConfig): string {
  return `${method} ${withPlaceholders(origin + path, api).replace(/^\{baseUrl\}(?=\/)/, '')}`;
}

const orNothing = <Value>(entries: [string, Value][]): Record<string, Value> | undefined =>
  entries.length > 0 ? Object.fromEntries(entries) : undefined;

/** It is a hash of the parts, and so of what is masked in them. */
const BOUNDARY = /forge-[\da-f]{40}/g;

/** `spell` turns what stands in for a plan's references into their words. */
export function testRequestOf(
  { apiName, api, request }: Outgoing,
  masks: Masks,
  spell = (text: string): string => text,
): TestRequest {
  const clean = (text: string): string => spell(text).replace(BOUNDARY, 'boundary');
  const usual = { ...defaultHeaders(), ...configuredHeaders(api) };
  const headers = Object.entries(request.headers)
    .filter(
      ([name, value]) =>
        value !== usual[name] && !(value === JSON_TYPE && /^(accept|content-type)$/.test(name)),
    )
    .map(([name, value]): [string, string] => [name, maskHeader(name, clean(value), masks)]);
  const text = request.body && clean(request.body.map(textOfPiece).join(''));
  const json = text && isJsonType(request.headers['content-type'] ?? '') ? valueOf(text) : undefined;
  const [method, ...address] = clean(lineOf(request, api)).split(' ');
  return {
    api: apiName === DEFAULT_API ? undefined : apiName,
    request: `${method} ${maskText(address.join(' '), masks)}`,
    headers: orNothing(headers),
    body: maskValue(json === undefined ? text : json, masks),
  };
}

function textOfPiece(piece: string | Buffer): string {
  return typeof piece === 'string' ? piece : sizeAndHashOf(piece);
}

function maskHeader(name: string, value: string, masks: Masks): string {
  const isHidden =
    /^(authorization|cookie)$|api-?key$/.test(name) || masks.fields.some((one) => one.toLowerCase() === name);
  return isHidden ? MASK : maskText(value, masks);
}

/** The headers by which Forge reads a body, finds a page or follows a job. */
const KEPT_HEADER =
  /^(content-(type|range)|link|retry-after|azure-asyncoperation)$|location$|total|count|page|pagination|cursor|has-?more|next|continuation/;

/** Throws for a reply that cannot be masked. */
export function testReplyOf(
  { api, request: first, replyHeaders }: Outgoing,
  { reply, request, refusal, writeStatus }: SendResult,
  masks: Masks,
): TestReply {
  const type = headerOf(reply, 'content-type') ?? '';
  const shaping = { redact: masks.fields, maxBytes: Infinity };
  const shaped = reply.body.length > 0 ? shapeBody(reply.body, type, shaping, masks.scrub) : undefined;
  const text = shaped && 'text' in shaped ? shaped.text : undefined;
  const json = text !== undefined && isJsonType(type) ? valueOf(text) : undefined;
  const headers = Object.keys(reply.headers)
    .filter((name) => KEPT_HEADER.test(name) || isAskedFor(name, api, replyHeaders))
    .flatMap((name): [string, string][] => {
      if (CREDENTIAL_HEADER.test(name)) return [[name, MASK]];
      // The file holds text as Unicode, whatever charset it came in.
      const value = name === 'content-type' ? essenceOf(type) : (headerOf(reply, name) ?? '');
      if (value === JSON_TYPE && json !== undefined) return [];
      return [[name, maskHeader(name, withPlaceholders(withoutQueryCredentials(value, api), api), masks)]];
    });
  const isMoved = request !== first || refusal !== undefined;
  return {
    status: reply.status === 200 ? undefined : reply.status,
    headers: orNothing(headers),
    json,
    text: json === undefined ? text : undefined,
    base64: shaped && 'bytes' in shaped ? shaped.bytes.toString('base64') : undefined,
    cutBy: reply.cutBy,
    redirect: isMoved ? { request: maskText(lineOf(request, api), masks), writeStatus, refusal } : undefined,
  };
}

/** What the API would have answered. */
export function sendResultOf({ api, request }: Outgoing, recorded: TestReply): SendResult {
  const { status = 200, headers = {}, json, text, base64 = '', cutBy, redirect } = recorded;
  const given = Object.entries(headers).map(([name, value]): [string, string] => [
    name.toLowerCase(),
    Buffer.from(withAddresses(value, api)).toString('latin1'),
  ]);
  const reply = {
    status,
    cutBy,
    headers: { ...(json !== undefined && { 'content-type': JSON_TYPE }), ...Object.fromEntries(given) },
    body:
      json === undefined && text === undefined
        ? Buffer.from(base64, 'base64')
        : Buffer.from(text ?? jsonOf(json)),
  };
  if (!redirect) return { reply, request };
  const [method, address = ''] = redirect.request.split(' ');
  const url = withAddresses(address.replace(/^\//, '{baseUrl}/'), api);
  if (!url.startsWith(request.origin))
    throw new ForgeError('invalid', 'The recorded redirect leaves the API.');
  const last = { ...request, method: httpMethodSchema.parse(method), path: url.slice(request.origin.length) };
  return { reply, request: last, writeStatus: redirect.writeStatus, refusal: redirect.refusal };
}

/** Whether a request is the recorded one, in whatever order and encoding. A recorded mask stands for any value. */
export function isRecordedAs(recorded: TestRequest, sent: TestRequest): boolean {
  return fits(partsOf(recorded), partsOf(sent));
}

const parts = new WeakMap<TestRequest, unknown>();

function partsOf(one: TestRequest): unknown {
  if (!parts.has(one)) {
    const { api = DEFAULT_API, request, headers = {}, body } = one;
    const [path = '', ...rest] = request.replaceAll(encodeURIComponent(MASK), MASK).split('?');
    const query = new URLSearchParams(rest.join('?'));
    query.sort();
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
    parts.set(one, [api, path.split('/'), [...query], Object.fromEntries(named), body]);
  }
  return parts.get(one);
}

function fits(recorded: unknown, sent: unknown): boolean {
  if (recorded === MASK) return sent !== undefined;
  if (typeof recorded === 'string') return typeof sent === 'string' && fitsText(recorded.split(MASK), sent);
  if (Array.isArray(recorded))
    return (
      Array.isArray(sent) &&
      recorded.length === sent.length &&
      recorded.every((one, at) => fits(one, sent[at]))
    );
  if (!isJsonObject(recorded) || !isJsonObject(sent)) return recorded === sent;
  const keys = Object.keys(recorded);
  return (
    isSame(keys.toSorted(), Object.keys(sent).sort()) && keys.every((key) => fits(recorded[key], sent[key]))
  );
}

function fitsText([first = '', ...pieces]: readonly string[], text: string): boolean {
  const last = pieces.pop();
  if (last === undefined || !text.startsWith(first)) return text === first;
  let end = first.length;
  for (const piece of pieces) {
    const at = text.indexOf(piece, end);
    if (at < 0) return false;
    end = at + piece.length;
  }
  return text.slice(end).endsWith(last);
}
