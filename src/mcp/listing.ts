import type { Caller } from '../domain/caller.ts';
import { isJsonObject, type JsonObject } from '../domain/json.ts';
import type { Effect } from '../domain/risk.ts';
import { VERSION } from '../domain/version.ts';
import { InvalidParams } from './jsonrpc.ts';
import { TOOLS_PER_PAGE } from './limits.ts';
import type { ListedTool, ToolProvider } from './providers/provider.ts';

export const CAPABILITIES = { tools: { listChanged: true } };

export function serverInfoOf({ name }: ToolProvider): { name: string; version: string } {
  return { name, version: VERSION };
}

// MCP's `destructiveHint: false` promises that a tool only adds. A write may overwrite, so it promises nothing.
const ANNOTATIONS = {
  read: { readOnlyHint: true, destructiveHint: false },
  write: { readOnlyHint: false },
  destroy: { readOnlyHint: false, destructiveHint: true },
} satisfies Record<Effect, object>;

type WireTool = {
  name: string;
  description: string;
  inputSchema: JsonObject & { type: 'object' };
  annotations: (typeof ANNOTATIONS)[Effect];
};

function toWire({ name, description, inputSchema, effect }: ListedTool): WireTool {
  return {
    name,
    description,
    inputSchema: wireSchema(inputSchema),
    annotations: ANNOTATIONS[effect],
  };
}

/** Clients check the top of each schema, and refuse the whole list for one that is not as MCP's types have it. */
function wireSchema({ properties, required, ...rest }: JsonObject): WireTool['inputSchema'] {
  const schema: WireTool['inputSchema'] = { ...rest, type: 'object' };
  if (isJsonObject(properties)) {
    const allowed = Object.entries(properties).filter(([, one]) => one !== false);
    schema.properties = Object.fromEntries(
      allowed.map(([name, one]) => [name, isJsonObject(one) ? one : {}]),
    );
  }
  if (Array.isArray(required)) schema.required = required.filter((name) => typeof name === 'string');
  return schema;
}

export async function listPage(
  provider: ToolProvider,
  caller: Caller,
  cursor: unknown,
): Promise<{ tools: WireTool[]; nextCursor?: string }> {
  const all = await provider.list(caller);
  const start = cursor === undefined ? 0 : positionOf(cursor, all);
  const end = start + TOOLS_PER_PAGE;
  const tools = all.slice(start, end).map(toWire);
  const next = all[end];
  return next ? { tools, nextCursor: `${end}:${next.name}` } : { tools };
}

/** A cursor names its tool as well as its place, so that a change between two pages skips and repeats nothing. */
function positionOf(cursor: unknown, tools: readonly ListedTool[]): number {
  const [, place, name] = (typeof cursor === 'string' && /^(\d{1,9}):(.+)$/.exec(cursor)) || [];
  if (place === undefined) throw new InvalidParams('Forge did not give this cursor. List again without one.');
  const found = tools.findIndex((tool) => tool.name === name);
  return found === -1 ? Number(place) : found;
}
