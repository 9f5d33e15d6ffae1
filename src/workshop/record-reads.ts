// A preview, and so an undo, needs the GET of the record that a write changes. A script rarely needs it itself.
import { isRead } from '../domain/action.ts';
import { routeKey, type Route } from '../domain/operation.ts';
import { requestsOf, type Tool } from '../domain/tool.ts';
import { kindOf } from '../kinds/index.ts';
import type { Snapshot } from '../registry/registry.ts';
import { MAX_OPERATIONS } from './limits.ts';
import { promotedEntries } from './nearest.ts';
import type { KnownOperation, Operations } from './operations.ts';

/** The reads that the previews of these writes go through. */
function recordReadsOf(routes: readonly Route[]): Route[] {
  return routes
    .filter(({ method }) => ['PATCH', 'PUT', 'DELETE'].includes(method))
    .map(({ api, endpoint }) => ({ api, method: 'GET', endpoint }));
}

/** Adds each such read that the spec has and no promoted tool makes, while there is room. */
export function withRecordReads(
  chosen: readonly KnownOperation[],
  known: Operations,
  snapshot: Snapshot,
): KnownOperation[] {
  // Another script tool's requests are its own.
  const served = new Set(
    promotedEntries(snapshot)
      .map(({ definition }) => kindOf(definition.tool))
      .flatMap(({ isScripted, operations }) => (isScripted ? [] : operations.map(routeKey))),
  );
  const reads = (snapshot.config.approvals.preview ? recordReadsOf(chosen) : [])
    .flatMap((route) => known.get(route) ?? [])
    .filter((read) => isRead(read) && !served.has(routeKey(read)));
  return [...new Set([...chosen, ...reads])].slice(0, MAX_OPERATIONS);
}

/** The requests that the script never names: those that the previews of the named ones need, and the rest. */
export function unnamedRequests(tool: Tool): { forPreviews: string[]; unused: string[] } {
  const words = new Set(tool.script?.match(/\w+/g));
  const used = requestsOf(tool).filter(({ name }) => words.has(name));
  const reads = new Set(recordReadsOf(used.flatMap((one) => kindOf(one).operations)).map(routeKey));
  const unnamed = requestsOf(tool).filter(({ name }) => !words.has(name));
  const forPreviews = unnamed
    .filter((one) => kindOf(one).operations.some((route) => reads.has(routeKey(route))))
    .map(({ name }) => name);
  return {
    forPreviews,
    unused: unnamed.map(({ name }) => name).filter((name) => !forPreviews.includes(name)),
  };
}
