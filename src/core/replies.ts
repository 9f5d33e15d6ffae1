// What search can tell of a tool's reply. The shapes come from the specs, and are stored apart from what was accepted.
import { resolve } from 'node:path';
import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { apisOf } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import type { Route } from '../domain/operation.ts';
import {
  isReplyShape,
  storedShapesSchema,
  type ReplyShape,
  type StoredShapes,
} from '../domain/reply-shape.ts';
import { isSameTarget, type Tool } from '../domain/tool.ts';
import type { ApiSpec } from '../drafting/specs.ts';
import { kindOf } from '../kinds/index.ts';
import type { ToolEntry } from '../registry/entry.ts';
import { stampOf } from '../registry/folder.ts';
import { SHAPES_FRESH_MS, SHAPES_RETRY_MS, SHAPES_WAIT_MS } from '../search/limits.ts';
import { selectedShape, shapeOfOutput, shapeOfSchema } from '../search/reply-shape.ts';
import type { Collection, Store } from '../store/store.ts';
import { evaluate } from '../upstream/jmespath.ts';
import type { Forge } from './forge.ts';
import { loadSpecs } from './specs.ts';

export interface ReplyFacts {
  /** After the tool's own `select`. It is `any` where nothing is known. */
  readonly shape: ReplyShape;
  readonly pages: boolean;
  /** A script makes the reply, and any writes are a plan of its own. */
  readonly isScripted: boolean;
}

/** One API's spec while its shapes are being stored. Neither promise rejects. */
interface Reading {
  /** The spec, or nothing if it failed or is taking too long. */
  soon(): Promise<ApiSpec | undefined>;
  readonly done: Promise<void>;
}

interface Stored extends StoredShapes {
  /** Whether the spec's files are unchanged, or its URL was read lately. */
  readonly isFresh: boolean;
}

/** By API and spec. One that failed stays for a while, so that not every search tries again. */
const readings = new WeakMap<Forge, Map<string, Reading>>();

/** For each entry, in order. A spec or a store that fails or is slow costs only the shapes. */
export async function repliesOf(forge: Forge, entries: readonly ToolEntry[]): Promise<ReplyFacts[]> {
  const records = await storedIn(forge);
  return Promise.all(
    entries.map(async (entry) => {
      const { tool } = entry.definition;
      const kind = kindOf(tool);
      const shape = kind.pin
        ? shapeOfOutput(kind.pin.definition.outputSchema)
        : await declaredShape(forge, entry, records).catch((): ReplyShape => 'any');
      const select = tool.response?.select;
      return {
        shape: select === undefined || shape === 'any' ? shape : selectedShape(shape, select, evaluate),
        pages: kind.pages?.() ?? false,
        isScripted: kind.isScripted ?? false,
      };
    }),
  );
}

/** A team's replicas have no spec, so the command that publishes tools leaves them the shapes. Never rejects. */
export async function publishShapes(forge: Forge): Promise<void> {
  if (!forge.registry.publishes) return;
  const records = await storedIn(forge);
  const outdated = [...forge.search.entries.values()].flatMap((entry) => {
    const source = sourceOf(forge, entry, records);
    return source && !source.isCurrent ? readingOf(forge, source.route.api, source.spec).done : [];
  });
  await Promise.all(outdated);
}

async function declaredShape(
  forge: Forge,
  entry: ToolEntry,
  records: readonly Stored[],
): Promise<ReplyShape> {
  const source = sourceOf(forge, entry, records);
  if (!source) return 'any';
  const { route, spec, json, isCurrent } = source;
  const read = isCurrent ? undefined : await readingOf(forge, route.api, spec).soon();
  if (read) return shapeOfSchema(read.drafter.replySchema(route));
  const stored: unknown = json && JSON.parse(json);
  return isReplyShape(stored) ? stored : 'any';
}

/** Where a tool's shape comes from, what is stored of it, and whether there is nothing newer to be had. */
function sourceOf(
  forge: Forge,
  { definition, accepted }: ToolEntry,
  records: readonly Stored[],
): { route: Route; spec: string; json?: string; isCurrent: boolean } | undefined {
  const route = operationOf(definition.tool);
  const spec = route && apisOf(forge.registry.current.acceptedConfig).get(route.api)?.spec;
  if (!route || spec === undefined) return undefined;
  const record = records.find((one) => one.api === route.api && one.spec === spec);
  const json = record?.shapes[record.operations[keyOf(route)] ?? -1];
  if (forge.isReplica) return { route, spec, json, isCurrent: true };
  if (!record?.isFresh || json === undefined) return { route, spec, json, isCurrent: false };
  // A URL does not tell when it changes, but a tool that was accepted since may have been updated for that.
  const acceptedAt = Date.parse(accepted?.versions[0]?.acceptedAt ?? '');
  const isAcceptedSince = acceptedAt > record.readAt && acceptedAt <= Date.now();
  return { route, spec, json, isCurrent: record.files.length > 0 || !isAcceptedSince };
}

/** The operation whose reply is the tool's own. A tool with a target of its own answers what it likes. */
function operationOf(tool: Tool): Route | undefined {
  const { operations, target } = kindOf(tool);
  return operations.find((operation) => isSameTarget(operation, target));
}

function readingOf(forge: Forge, api: string, spec: string): Reading {
  const all = readings.get(forge) ?? new Map<string, Reading>();
  readings.set(forge, all);
  const key = `${api} ${spec}`;
  const known = all.get(key);
  if (known) return known;

  const readAt = Date.now();
  const loading = loadSpecs(forge, 'accepted', api).then(({ apis }) => apis.find(({ name }) => name === api));
  const loaded = loading.catch(() => undefined);
  const timeout = sleep(SHAPES_WAIT_MS, undefined, { ref: false });
  const done = loading
    .then((read) => read && storeShapes(forge, read, { spec, readAt }))
    .then(
      () => void all.delete(key),
      (error: unknown) => {
        forge.logger.warn(`Search may lack the shapes of replies from the API "${api}": ${messageOf(error)}`);
        setTimeout(() => all.delete(key), SHAPES_RETRY_MS).unref();
      },
    );
  const reading = { soon: () => Promise.race([loaded, timeout]), done };
  all.set(key, reading);
  return reading;
}

/** One operation at a time, so that a server with thousands of tools goes on answering. */
async function storeShapes(
  forge: Forge,
  { name: api, files, drafter }: ApiSpec,
  source: Pick<StoredShapes, 'spec' | 'readAt'>,
): Promise<void> {
  const stamp = stampOfAll(forge, files);
  const places = new Map<string, number>();
  const operations: StoredShapes['operations'] = {};
  for (const { definition } of forge.search.entries.values()) {
    const route = operationOf(definition.tool);
    if (route?.api !== api) continue;
    const json = JSON.stringify(shapeOfSchema(drafter.replySchema(route)));
    const place = places.get(json) ?? places.size;
    places.set(json, place);
    operations[keyOf(route)] = place;
    await breathe();
    if (forge.pipeline.stopping.aborted) return;
  }
  const shapes = [...places.keys()];
  await collectionOf(forge).put(api, { api, ...source, files: [...files], stamp, shapes, operations });
}

const keyOf = ({ method, endpoint }: Route): string => `${method} ${endpoint}`;

const stampOfAll = ({ root }: Forge, files: readonly string[]): string =>
  files.map((file) => stampOf(resolve(root, file))).join();

/** A worktree has its own spec, which may be a stranger's. */
const shapesIn = (store: Store, worktree?: string): Collection<StoredShapes> =>
  store.collection(worktree === undefined ? 'reply_shapes' : `reply_shapes ${worktree}`, storedShapesSchema);

const collectionOf = ({ store, registry }: Forge): Collection<StoredShapes> =>
  shapesIn(store, registry.worktree);

export async function forgetShapesOf(store: Store, worktree: string): Promise<void> {
  const shapes = shapesIn(store, worktree);
  await shapes.deleteMany((await shapes.list()).map(({ api }) => api));
}

async function storedIn(forge: Forge): Promise<Stored[]> {
  const listing = collectionOf(forge).list();
  const records = await Promise.race([listing.catch(() => []), sleep(SHAPES_WAIT_MS, [], { ref: false })]);
  const isFresh = ({ files, stamp, readAt }: StoredShapes): boolean =>
    files.length > 0 ? stamp === stampOfAll(forge, files) : Date.now() - readAt < SHAPES_FRESH_MS;
  return records.map((record) => ({ ...record, isFresh: forge.isReplica || isFresh(record) }));
}
