// Works out the deletion that takes a creation back: its tool before the write, and its key from the reply.
import type { Caller } from '../../domain/caller.ts';
import type { JsonObject } from '../../domain/json.ts';
import { wordsOf } from '../../domain/operation.ts';
import { mayUse } from '../access.ts';
import type { GatewayTool, Resource, Write } from '../tool.ts';
import {
  endsInKey,
  keysOf,
  PER_REQUEST,
  requiredIn,
  textOf,
  valueOf,
  type FinderDeps,
  type RecordFinder,
} from './finder.ts';
import { isMasked } from './record.ts';
import { holdsMasked, NOT_A_RECORD, type Obstacle } from './reversal.ts';

interface Deps extends FinderDeps {
  readonly finder: RecordFinder;
}

export interface Deleter {
  readonly tool: GatewayTool;
  /** All but `key`. */
  readonly args: JsonObject;
  /** The argument that only the reply can fill. */
  readonly key?: { readonly argument: string; readonly name: string };
  readonly canRead: boolean;
}

const PARENT_KEY = /\/\{\}(\/[^/{}]+)$/;

/** The tool that would delete what this write creates. */
export async function deleterOf(deps: Deps, write: Write, caller: Caller): Promise<Deleter | Obstacle> {
  const resource = write.tool.resource?.();
  if (!resource || !['POST', 'PUT'].includes(resource.method) || addsToList(write, resource))
    return NOT_A_RECORD;
  const given = keysOf(resource).map((key) => valueOf(key, write.args));
  const places = endsInKey(resource)
    ? // Some APIs answer 201 to an update too, so only a read tells that the record was not there.
      [{ path: resource.path, given, needsRead: true }]
    : [
        { path: `${resource.path}/{}`, given, needsRead: false },
        // A comment is made under its issue, and is often found without it.
        ...(PARENT_KEY.test(resource.path)
          ? [
              {
                path: resource.path.replace(PARENT_KEY, '$1/{}'),
                given: given.slice(0, -1),
                needsRead: true,
              },
            ]
          : []),
      ];
  const found: Deleter[] = [];
  for (const { path, given: parents, needsRead } of resource.method === 'PUT' && !endsInKey(resource)
    ? []
    : places) {
    for (const tool of await deps.finder.toolsOn('DELETE', path, write.tool)) {
      const args = deletionArguments(tool, write, parents);
      if (!args || !mayUse(caller, tool) || (await holdsMasked(deps, tool, args))) continue;
      const last = keysOf(tool.resource?.() ?? resource)[parents.length];
      if (last && last.argument === undefined) continue;
      const sample = { ...args, ...(last?.argument && { [last.argument]: '1' }) };
      if (!requiredIn(tool.inputSchema).every((name) => Object.hasOwn(sample, name))) continue;
      const canRead = typeof (await deps.finder.lookupOf({ tool, args: sample }, caller)) === 'object';
      const key = last?.argument === undefined ? undefined : { argument: last.argument, name: last.name };
      if (canRead || !needsRead) found.push({ tool, args, key, canRead });
    }
  }
  return (
    found.find(({ canRead }) => canRead) ??
    found[0] ??
    'no promoted tool that the caller may use takes back what it does'
  );
}

/** `POST /issues/7/labels` with `labels` makes no label. */
function addsToList({ args }: Write, { inputs, path }: Resource): boolean {
  return inputs.some(
    (input) =>
      input.in === 'body' &&
      Array.isArray(valueOf(input, args)) &&
      (input.name === '' || path.endsWith(`/${input.name}`)),
  );
}

function deletionArguments(
  tool: GatewayTool,
  write: Write,
  parents: readonly unknown[],
): JsonObject | undefined {
  const [own, written] = [tool.resource?.(), write.tool.resource?.()];
  if (!own || !written) return undefined;
  const args: JsonObject = {};
  for (const input of own.inputs) {
    const twin = written.inputs.find((one) => one.in === input.in && one.name === input.name);
    const isShared =
      twin && !PER_REQUEST.test(input.name) && (input.in !== 'body' || input.name === 'branch');
    const value =
      input.in === 'path'
        ? parents[keysOf(own).indexOf(input)]
        : isShared
          ? valueOf(twin, write.args)
          : undefined;
    if (value === undefined) continue;
    if (input.argument !== undefined)
      args[input.argument] = typeof value === 'number' ? String(value) : value;
    else if (textOf(input.value) !== textOf(value)) return undefined;
  }
  return args;
}

const NAMES = ['name', 'slug', 'key', 'username', 'login', 'id'];

/**
 * What fills a deleter's last parameter: the reply's field of that name, or the end of its Location. `{index}` is not
 * the `id`, and deleting by a wrong guess would hit another record, so a guess counts only where a read can test it.
 */
export function keyOfCreated(
  { key, canRead, tool }: Deleter,
  reply: JsonObject = {},
  location = '',
): string | undefined {
  const words = wordsOf(key?.name ?? '');
  const fields = new Map(Object.entries(reply).map(([name, value]) => [wordsOf(name).join(' '), value]));
  const among = (names: readonly string[]): unknown =>
    names
      .map((name) => fields.get(name))
      .find((value) => typeof value === 'string' || typeof value === 'number');
  const [collection, last] = location
    .replace(/[?#].*/, '')
    .replace(/\/$/, '')
    .split('/')
    .slice(-2);
  const isInCollection = last && tool.resource?.().path.endsWith(`/${collection}/{}`);
  const [whole, ending = ''] = [words.join(' '), words.at(-1)];
  // `/comments/{comment_id}` takes the reply's `id`. `/members/{user_id}` may take another record's.
  const kind = wordsOf(tool.resource?.().path.split('/').at(-2) ?? '').at(-1) ?? '';
  const isOwnKey = kind.startsWith(words.at(-2)?.replace(/y$/, '') ?? '');
  const guesses =
    whole === 'index'
      ? ['number']
      : [ending, `${whole} name`, `${whole} id`, ...(ending === 'id' ? [] : NAMES)];
  const value =
    (isInCollection ? decoded(last) : undefined) ??
    among(isOwnKey ? [whole, ending] : [whole]) ??
    (canRead ? among(guesses) : undefined);
  return value === undefined || isMasked(value) ? undefined : textOf(value);
}

function decoded(segment: string): string | undefined {
  try {
    return decodeURIComponent(segment);
  } catch {
    return undefined;
  }
}
