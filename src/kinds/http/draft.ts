import { actionOf } from '../../domain/action.ts';
import type { ApiConfig } from '../../domain/config.ts';
import { errorDiagnosticOf, ForgeError, type Diagnostic } from '../../domain/errors.ts';
import { isSame, type JsonObject } from '../../domain/json.ts';
import { mayReturnSecret, type Route } from '../../domain/operation.ts';
import { effectOfMethod, riskOfEffect } from '../../domain/risk.ts';
import { oneLine } from '../../domain/text.ts';
import type { Tool } from '../../domain/tool.ts';
import { MAX_DETAILS_LENGTH } from '../../openapi/limits.ts';
import { mediaKindOf } from '../../openapi/media.ts';
import { nameOperations } from '../../openapi/names.ts';
import { operationOf } from '../../openapi/operations.ts';
import { describeTool, proseOf } from '../../openapi/prose.ts';
import {
  exampleOf,
  outlineOf,
  replyHeadersOf,
  replyOf,
  skeletonOf,
  type DeclaredResponse,
} from '../../openapi/replies.ts';
import { draftArguments } from '../../openapi/request/arguments.ts';
import { fitSchema } from '../../openapi/schema/fit.ts';
import { SchemaReader } from '../../openapi/schema/reader.ts';
import { Subtypes } from '../../openapi/schema/subtypes.ts';
import { ownServerOf } from '../../openapi/servers.ts';
import {
  entryKey,
  LATEST_EDITION,
  type Edition,
  type OperationEntry,
  type Spec,
} from '../../openapi/spec.ts';
import { compact, flagOf } from '../../openapi/values.ts';
import { isWorthNaming } from '../../upstream/reply/headers.ts';
import { writeBaseline } from './drift/baseline.ts';
import { byOutline, outlineKey } from './drift/path-parameters.ts';
import { inferPaging } from './paging/infer.ts';
import { canPageBy } from './paging/setting.ts';
import { isHttpTool, type HttpTool } from './tool.ts';

export interface Draft {
  tool: HttpTool;
  /** What the spec asks of the operation now, to find drift against later. */
  baseline: string;
  /** What a person should know: where the tool sends or checks less than the spec asks. */
  diagnostics: Diagnostic[];
  /** Every change made to the schemas, routine ones included. */
  repairs: string[];
  /** The same operation by the first edition's rules, if they can draft it. */
  firstEdition?(): Draft | undefined;
}

type Address = Pick<Route, 'method' | 'endpoint'>;

export interface Drafter {
  nameOf(route: Address): string;
  /** Throws a ForgeError when the operation is unknown or cannot become a tool. */
  draft(route: Address): Draft;
  /** What a tool on this route is compared with, also when its path parameters were renamed. Undefined for a removed operation. */
  redraft(route: Address): Draft | undefined;
  exampleReply(route: Address): unknown;
  replySchema(route: Address): JsonObject | undefined;
  /** The operation's prose, for search. */
  detailsOf(route: Address): string;
}

interface Context {
  spec: Spec;
  api: string;
  config: ApiConfig;
  reader: SchemaReader;
}

export function createDrafter(spec: Spec, { api, config }: { api: string; config: ApiConfig }): Drafter {
  const { references, entries, source } = spec;
  const [reader, firstReader] = [readerOf(spec, LATEST_EDITION), readerOf(spec, 1)];
  let names: Map<string, string> | undefined;
  let outlines: Map<string, OperationEntry | undefined> | undefined;

  const placeOf = (route: Address): { file: string; place: string } => ({
    file: source,
    place: oneLine(entryKey(route), 200),
  });
  const entryOf = (route: Address): OperationEntry => {
    const entry = entries.get(entryKey(route));
    if (entry) return entry;
    const fix = 'Run `forge-mcp scan` to see the operations.';
    throw new ForgeError('not_found', 'The spec has no such operation.', { ...placeOf(route), fix });
  };
  const nameOf = (route: Address): string =>
    (names ??= nameOperations(spec, api)).get(entryKey(entryOf(route))) ?? '';
  const replyTo = (route: Address): DeclaredResponse =>
    replyOf(spec, references.resolveOrEmpty(entryOf(route).operation));

  const draft = (route: Address, by = reader): Draft => {
    try {
      const context = { spec, api, config, reader: by };
      const { warnings, ...rest } = by.afresh(() => draftTool(nameOf(route), entryOf(route), context));
      return {
        ...rest,
        diagnostics: warnings.map((message) => ({ severity: 'warning', ...placeOf(route), message })),
      };
    } catch (error) {
      throw ForgeError.from({ ...errorDiagnosticOf(error), ...placeOf(route) });
    }
  };

  const withFirstEdition = (route: Address): Draft => ({
    ...draft(route),
    firstEdition: () => unlessBroken(firstReader, () => draft(route, firstReader)),
  });

  return {
    nameOf,
    draft: withFirstEdition,
    redraft(route) {
      const entry =
        entries.get(entryKey(route)) ?? (outlines ??= byOutline(entries.values())).get(outlineKey(route));
      return entry && withFirstEdition(entry);
    },
    exampleReply: (route) => unlessBroken(reader, () => exampleOf(replyTo(route), reader)),
    replySchema: (route) =>
      unlessBroken(reader, () => {
        const { schema, accept = '' } = replyTo(route);
        // XML reaches the agent as text, which has none of the schema's fields.
        if (schema === undefined || mediaKindOf(accept.split(',')[0] ?? '') === 'xml') return undefined;
        return fitSchema(reader, 'writeOnly', (writer) => writer.write(reader.shapeOf(schema), 'reply'))
          ?.schema;
      }),
    detailsOf(route) {
      const entry = entryOf(route);
      return proseOf(references.resolveOrEmpty(entry.operation), entry, MAX_DETAILS_LENGTH);
    },
  };
}

function readerOf(spec: Spec, edition: Edition): SchemaReader {
  const reader = new SchemaReader(spec.references, { siblingsApply: spec.version === '3.1', edition });
  const subtypes = new Subtypes(spec, reader);
  reader.withSubtypes = (shape, limit) => subtypes.addTo(shape, limit);
  return reader;
}

function draftTool(
  name: string,
  entry: OperationEntry,
  context: Context,
): Omit<Draft, 'diagnostics'> & { warnings: string[] } {
  const { spec, api, config, reader } = context;
  const { method, endpoint } = entry;
  const operation = spec.references.resolve(entry.operation);
  const { inputSchema, routing, hint, repairs, warnings } = draftArguments(
    spec,
    entry,
    operation,
    config,
    reader,
  );
  const { baseUrl, ...server } = ownServerOf(spec, entry, operation, config);
  if (server.otherServer !== undefined && !config.otherServers?.[server.otherServer]) {
    const setting = JSON.stringify({ [server.otherServer]: { baseUrl } });
    warnings.push(
      `It goes to another origin, and gets no call until the API's "otherServers" holds ${setting}.`,
    );
  }
  const listed = operationOf(spec, entry, api);
  const action = actionOf(listed);
  const risk = riskOfEffect(action?.effect ?? effectOfMethod(method));
  if (action) {
    warnings.push(
      `Its name or path says that it acts ("${action.verb}"), so it is drafted as a write, rated ${risk}. If it only reads, set "effect" to "read" and "risk" to "LOW".`,
    );
  } else if (mayReturnSecret(entry)) {
    warnings.push('Its reply may hold a credential, and a read needs no approval. If so, raise its "risk".');
  }
  const reply = replyOf(spec, operation);
  const replyHeaders = replyHeadersOf(spec, operation).filter(isWorthNaming);
  const { tags } = listed;
  const tool: HttpTool = compact({
    name,
    description: describeTool(name, operation, entry, hint),
    tags: tags.length > 0 ? tags : undefined,
    inputSchema,
    risk,
    mcpRouting: compact({
      api,
      method,
      endpoint,
      effect: action?.effect,
      ...routing,
      accept: reply.accept,
      replyHeaders: replyHeaders.length > 0 ? replyHeaders : undefined,
      ...server,
    }),
  });
  const paging = inferPaging(
    tool,
    unlessBroken(reader, () => skeletonOf(reply, reader)),
  );
  if (paging) tool.mcpRouting.paging = paging;
  const baseline = writeBaseline(tool, {
    edition: reader.edition,
    deprecated: flagOf(operation.deprecated) ?? false,
    replyFields: unlessBroken(reader, () => outlineOf(reply, reader)) ?? [],
  });
  return { tool, baseline, repairs, warnings };
}

/** A broken reference in a response must not stop the draft. */
function unlessBroken<T>(reader: SchemaReader, read: () => T): T | undefined {
  try {
    return reader.afresh(read);
  } catch (error) {
    if (error instanceof ForgeError) return undefined;
    throw error;
  }
}

/** The tool with the draft's arguments and routing again, under its own name and description. */
export function resetToDraft(
  { defaults: _defaults, ...tool }: Tool,
  { tool: { inputSchema, mcpRouting } }: Draft,
): Tool {
  return { ...tool, inputSchema, mcpRouting };
}

/** The tool with its draft's paging, if it has no setting of its own and can use that one. */
export function withDraftedPaging(tool: Tool, draft: Draft | undefined): Tool | undefined {
  const paging = draft?.tool.mcpRouting.paging;
  if (!paging || !isHttpTool(tool) || tool.mcpRouting.paging !== undefined) return undefined;
  return canPageBy(tool, paging) ? { ...tool, mcpRouting: { ...tool.mcpRouting, paging } } : undefined;
}

/** The draft that a tool is nearest to, under the tool's name, and the keys that differ. One of an earlier edition counts too. */
export function nearestDraft(tool: Tool, draft: Draft): { drafted: Tool; keys: string[] } {
  const compared = (one: Tool): { drafted: Tool; keys: string[] } => {
    const drafted = { ...one, name: tool.name };
    const [mine, theirs]: Record<string, unknown>[] = [tool, drafted];
    const keys = Object.keys({ ...mine, ...theirs }).filter((key) => !isSame(mine?.[key], theirs?.[key]));
    return { drafted, keys };
  };
  const latest = compared(draft.tool);
  const first = latest.keys.length > 0 ? draft.firstEdition?.()?.tool : undefined;
  if (!first) return latest;
  // The first edition's drafts were written before there were these two.
  const { paging: _paging, replyHeaders: _headers, ...mcpRouting } = first.mcpRouting;
  return [compared(first), compared({ ...first, mcpRouting })].reduce(
    (nearest, one) => (one.keys.length < nearest.keys.length ? one : nearest),
    latest,
  );
}
