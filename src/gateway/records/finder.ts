// Finds the tools that read and delete the record of a write, and reads it as the write's caller.
import pLimit, { type LimitFunction } from 'p-limit';
import type { Caller } from '../../domain/caller.ts';
import { canonicalJson, isJsonObject, type JsonObject } from '../../domain/json.ts';
import type { UnderProfile } from '../../domain/profile.ts';
import type { Secrets } from '../../domain/secrets.ts';
import { mayUse } from '../access.ts';
import { digestOf } from '../approval-request.ts';
import { PARALLEL_RECORD_READS } from '../limits.ts';
import { checkIntegrity, type PreflightDeps } from '../preflight.ts';
import type {
  CallContext,
  GatewayTool,
  Input,
  PageExecution,
  Resource,
  ToolSource,
  Tracking,
  Write,
} from '../tool.ts';
import { recordIn, valueIn } from './record.ts';

export interface FinderDeps extends PreflightDeps {
  readonly tools: ToolSource;
  readonly secrets: Secrets;
  readonly callTool: (tool: GatewayTool, args: JsonObject, context: CallContext) => Promise<unknown>;
}

/** The read that gives a write's record. */
export interface Lookup {
  readonly tool: GatewayTool;
  readonly args: JsonObject;
  /** Equal for two lookups of one record. */
  readonly address: string;
  /** The values that name the record. */
  readonly keys: readonly string[];
  /** The write's own arguments that went into it. They choose the record, and are none of its fields. */
  readonly taken: readonly string[];
  /** It has the write's own URL, so its entity tag holds for the write. */
  readonly isSameUrl: boolean;
  /** The fields that promoted tools set in such a record. */
  readonly settable?: readonly string[];
}

export interface Reading {
  readonly record?: JsonObject;
  readonly etag?: string;
  /** Without a record: why, as a clause. It holds nothing of the reply. */
  readonly fault?: string;
  readonly isGone?: boolean;
  /** The read succeeded, with something that is no record. */
  readonly isOther?: boolean;
}

export interface ReadOptions {
  readonly caller: Caller;
  /** A record is read only under the profile of the write that it is read for. */
  readonly under: UnderProfile;
  readonly runId?: string;
  readonly signal: AbortSignal;
  /** Without it, the API's own timeout holds. */
  readonly timeoutMs?: number;
}

/** Headers that belong to one request, and say nothing of which record it means. */
export const PER_REQUEST = /^(if-.+|content-.+|accept|prefer|(x-)?(idempotency-key|request-id))$/i;
/** Beside the path, these choose among records that have the same one. */
const SCOPE =
  /^(x-)?(tenant|account|org|organi[sz]ation|project|workspace|namespace|env|environment|region|locale|lang|language|branch|ref)([_-]?id)?$/i;
/** Git hosts write a file to a `branch`, and read it from a `ref`. */
const WRITTEN_AS = new Map([['ref', 'branch']]);

export const valueOf = ({ argument, value }: Input, args: JsonObject): unknown =>
  argument === undefined ? value : valueIn(args, argument);

export const endsInKey = ({ path }: Resource): boolean => path.endsWith('/{}');

/** What tells whether a tool still sends its arguments where it did. */
export const signatureOf = (tool: GatewayTool): string => {
  const { method, path, inputs } = tool.resource?.() ?? {};
  return digestOf(canonicalJson([method, path, inputs]));
};

export function requiredIn(schema: unknown): string[] {
  const required: unknown = isJsonObject(schema) ? schema.required : undefined;
  return Array.isArray(required) ? required.map(String) : [];
}

export class RecordFinder {
  private readonly limits = new Map<string, LimitFunction>();

  constructor(private readonly deps: FinderDeps) {}

  /** A served tool by the name that the log gives it, which may be a request of a script tool. */
  async served(name: string): Promise<GatewayTool | undefined> {
    const [owner = '', request] = name.split('.');
    const tool = await this.deps.tools.find(owner);
    if (!tool || request === undefined) return tool;
    const part = tool.requests?.().get(request);
    return part && { ...part, diagnoseIntegrity: async (risk) => tool.diagnoseIntegrity?.(risk) };
  }

  /** The promoted tools with this method and path, and then the requests of the write's own script tool. */
  async toolsOn(method: string, path: string, { partOf }: GatewayTool): Promise<GatewayTool[]> {
    const owner = partOf === undefined ? undefined : await this.deps.tools.find(partOf);
    const isSound =
      owner &&
      (await checkIntegrity(owner, 'LOW').then(
        () => true,
        () => false,
      ));
    const own = isSound ? [...(owner.requests?.().values() ?? [])] : [];
    return [...(this.deps.tools.onPath?.(path) ?? []), ...own].filter((tool) => {
      const resource = tool.resource?.();
      return resource?.method === method && resource.path === path;
    });
  }

  /** The read for an update or a deletion, or a sentence on why there is none. Nothing for any other write. */
  async lookupOf(write: Write, caller: Caller): Promise<Lookup | string | undefined> {
    const resource = write.tool.resource?.();
    if (!resource) return undefined;
    // Nobody has accepted the read that a candidate names.
    const named = write.tool.unaccepted ? undefined : resource.preview;
    const isAtRecord = resource.method === 'POST' && endsInKey(resource);
    const isOnRecord = ['PATCH', 'PUT', 'DELETE'].includes(resource.method);
    if (!named && !isOnRecord && !isAtRecord) return undefined;
    if (named === false) return 'Its tool file turns the preview off.';

    const reads = named
      ? [(await this.served(named.tool)) ?? []].flat()
      : await this.toolsOn('GET', resource.path, write.tool);
    const fitting = reads
      .flatMap((tool) => (tool.effect === 'read' && lookupBy(tool, write, resource, named)) || [])
      .sort((a, b) => Number(isShaped(a.tool)) - Number(isShaped(b.tool)));
    if (fitting.length === 0 && named)
      return `Its tool file names ${named.tool}, which is no promoted read of an API that these arguments fit.`;
    if (fitting.length === 0)
      return isOnRecord
        ? 'No promoted tool reads this record. Promote one for the GET of its path.'
        : undefined;

    const { assessor, config } = this.deps;
    const allowed = fitting.filter(({ tool }) => mayUse(caller, tool));
    const free = allowed.find(({ tool }) => !assessor.weigh(tool, caller, config()).approvalRequired);
    if (free) return { ...free, settable: this.settableAt(resource.path) };
    return allowed[0]
      ? `${allowed[0].tool.name} reads this record, and itself needs approval.`
      : "The caller's key may not read this record.";
  }

  private settableAt(path: string): string[] {
    return [path, path.replace(/\/\{\}$/, '')]
      .flatMap((one) => this.deps.tools.onPath?.(one) ?? [])
      .flatMap((tool) => tool.resource?.().inputs ?? [])
      .flatMap((input) => (input.in === 'body' ? input.name.split('.') : []));
  }

  /** Takes the whole gateway but for the rate limit. Only so many reads of one key are under way at once. */
  async read(lookup: Lookup, options: ReadOptions): Promise<Reading> {
    const { keyId } = options.caller;
    const limit = this.limits.get(keyId) ?? pLimit(PARALLEL_RECORD_READS);
    this.limits.set(keyId, limit);
    return limit(() => this.readNow(lookup, options));
  }

  /** For the one read that a write waits on, which must not stand in line behind previews. */
  async readNow(
    { tool, args }: Lookup,
    { caller, under, runId, signal, timeoutMs }: ReadOptions,
  ): Promise<Reading> {
    if (signal.aborted) return { fault: 'Forge stopped reading before its turn came' };
    const stop = new AbortController();
    const abort = (): void => stop.abort('ended');
    const timer = timeoutMs === undefined ? undefined : setTimeout(abort, timeoutMs);
    signal.addEventListener('abort', abort);
    let execution: PageExecution | undefined;
    const tracking: Tracking = {};
    await this.deps.callTool(tool, args, {
      caller,
      signal: stop.signal,
      timeoutSeconds: Infinity,
      progress() {},
      tracking,
      under,
      script: { runId, part: 'preview', allows: () => false, onEnd: (ended) => (execution = ended) },
    });
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);

    if (execution?.outcome === 'ok') {
      if (execution.hasNextPage) return { fault: `${tool.name} gave only one page of it` };
      const record = this.recordOf(tool, execution);
      return record
        ? { record, etag: tracking.etag }
        : { fault: `${tool.name} gave no record`, isOther: true };
    }
    const status = execution?.statusCode ?? 0;
    if (status >= 300)
      return { fault: `${tool.name} answered ${status}`, isGone: status === 404 || status === 410 };
    if (stop.signal.aborted) return { fault: `${tool.name} did not answer in time` };
    return { fault: `${tool.name} ended as ${execution?.outcome ?? 'a read that needs approval'}` };
  }

  recordOf(tool: GatewayTool, { json }: PageExecution): JsonObject | undefined {
    const resource = tool.resource?.();
    return json && resource && recordIn(this.deps.secrets.scrub(json()), resource);
  }
}

const isShaped = (tool: GatewayTool): boolean => tool.resource?.().ownFields !== undefined;

export const keysOf = ({ inputs }: Resource): Input[] => inputs.filter((input) => input.in === 'path');

function lookupBy(
  tool: GatewayTool,
  { args: given }: Write,
  written: Resource,
  named: Exclude<Resource['preview'], false>,
): Lookup | undefined {
  const read = tool.resource?.();
  if (!read) return undefined;
  const isSameUrl = read.path === written.path;
  const byArgument = (name?: string): Input | undefined =>
    name === undefined ? undefined : written.inputs.find(({ argument }) => argument === name);
  const sourceOf = (input: Input): Input | undefined => {
    const mapped = byArgument(input.argument && named?.arguments?.[input.argument]);
    if (mapped) return mapped;
    if (input.in === 'path' && isSameUrl) return keysOf(written)[keysOf(read).indexOf(input)];
    if (PER_REQUEST.test(input.name)) return undefined;
    const twin = written.inputs.find((one) => one.in === input.in && one.name === input.name);
    if (twin) return twin;
    const isNeeded = requiredIn(tool.inputSchema).includes(input.argument ?? '');
    if (named && isNeeded)
      return byArgument(input.argument) ?? written.inputs.find(({ name }) => name === input.name);
    return written.inputs.find(({ name }) => name === WRITTEN_AS.get(input.name));
  };

  const args: JsonObject = {};
  const taken: string[] = [];
  const parts: [Input, string][] = [];
  const sources = new Set<Input | undefined>();
  for (const input of read.inputs) {
    const source = sourceOf(input);
    const value = source && valueOf(source, given);
    sources.add(source);
    if (value === undefined || value === null) {
      // The read would go to its own branch, and the write to the API's default one.
      if (source && SCOPE.test(input.name) && valueOf(input, tool.defaults ?? {}) !== undefined)
        return undefined;
      if (input.in === 'path' && input.argument === undefined) parts.push([input, textOf(input.value)]);
      continue;
    }
    if (input.argument !== undefined)
      args[input.argument] = typeof value === 'number' ? String(value) : value;
    else if (textOf(input.value) !== textOf(value)) return undefined;
    if (source?.argument !== undefined) taken.push(source.argument);
    parts.push([input, textOf(value)]);
  }
  if (!requiredIn(tool.inputSchema).every((name) => Object.hasOwn({ ...tool.defaults, ...args }, name)))
    return undefined;
  const isCommit = written.inputs.some(({ name }) => name === 'message');
  const isUnreadScope = (input: Input): boolean =>
    (input.in === 'body' ? isCommit && input.name === 'branch' : SCOPE.test(input.name)) &&
    valueOf(input, given) !== undefined &&
    !sources.has(input);
  if (!named && written.inputs.some(isUnreadScope)) return undefined;
  // `DELETE /items?id=3` is not about all that `GET /items` gives.
  const narrows = ({ in: place, argument = '' }: Input): boolean =>
    place !== 'header' && Object.hasOwn(given, argument) && !taken.includes(argument);
  if (!named && written.method === 'DELETE' && !endsInKey(written) && written.inputs.some(narrows))
    return undefined;

  const place = parts.map(([input, text]) => (input.in === 'path' ? text : `${input.name}=${text}`));
  const keys = parts.filter(([input]) => input.in !== 'header').map(([, text]) => text);
  return { tool, args, taken, isSameUrl, keys, address: digestOf(canonicalJson([read.path, place])) };
}

export const textOf = (value: unknown): string => (typeof value === 'string' ? value : canonicalJson(value));

/**
 * Tells which records a write may change beside its own: those of which it names every key, as a comment names its
 * issue and a move names its folder.
 */
export function touchedBy(write: Write): (record: Pick<Lookup, 'keys'>) => boolean {
  const values = valuesIn(write);
  return ({ keys }) => keys.every((key) => values.has(key));
}

export function valuesIn({ tool, args }: Write): Set<string> {
  const values = new Set<string>();
  const add = (value: unknown): void => {
    if (typeof value === 'object' && value !== null) Object.values(value).forEach(add);
    else values.add(textOf(value));
  };
  add([args, tool.resource?.().inputs.map(({ value }) => value)]);
  return values;
}
