import type { Forge } from '../core/forge.ts';
import type { Output } from '../domain/control/operations.ts';
import { ForgeError, type Diagnostic } from '../domain/errors.ts';
import { canonicalJson } from '../domain/json.ts';
import { hintOf, targetOf, type ServerSummary } from '../domain/servers.ts';
import { didYouMean, oneLine } from '../domain/text.ts';
import { writeDrafts } from '../drafting/drafts.ts';
import { draftablesOf } from '../kinds/relay/draft.ts';
import type { OtherServers } from '../kinds/relay/servers.ts';
import type { Snapshot } from '../registry/registry.ts';
import { refusing, type PlannedPromotion } from '../trust/promote.ts';
import { CONFIG_FILE } from '../workspace/layout.ts';
import type { ControlRequest } from './handler.ts';

/** It starts and contacts nothing. */
export function summarizeServers(snapshot: Snapshot, servers: OtherServers): ServerSummary[] {
  const { config, acceptedConfig, files } = snapshot;
  // One that is accepted and not in force is left out by the profile in use.
  const unaccepted = Object.entries(files.config?.servers ?? {}).filter(
    ([name]) => !Object.hasOwn(acceptedConfig.servers, name),
  );
  return [...Object.entries(config.servers), ...unaccepted].map(([name, server]) => {
    const { lastFailure, latest } = servers.used(name) ?? {};
    const drafted = servers.draftedNames(name, snapshot);
    const whenUp = latest ? 'running' : 'idle';
    const whenAccepted = lastFailure ? 'failed' : whenUp;
    return {
      name,
      target: targetOf(server),
      state: Object.hasOwn(config.servers, name) ? whenAccepted : 'untrusted',
      problem: lastFailure?.message,
      undrafted: [...(latest?.tools ?? [])]
        .filter(([tool]) => !drafted.has(tool))
        .map(([tool, definition]) => ({ tool, hint: hintOf(definition) })),
    };
  });
}

/** Writes a candidate for each named tool of a server, or for all of them. */
export async function draftFromServer(
  server: string,
  names: readonly string[],
  { forge, progress }: ControlRequest,
): Promise<Output<'draft'>> {
  const diagnostics = checkAccepted(server, await forge.registry.refresh());
  progress({ message: `Asking ${server} for its tools` });
  const offer = await forge.servers.link(server).list();
  const draftables = draftablesOf(server, offer, names);
  const hints = new Map(draftables.map(({ endpoint, hint }) => [endpoint, hint]));
  const { drafted, skipped } = await writeDrafts(forge.registry, draftables, progress);
  const warnings = offer.tools.size === 0 ? [...offer.warnings, 'It lists no tools.'] : offer.warnings;
  return {
    drafted: drafted.map((one) => ({ ...one, hint: hints.get(one.endpoint) })),
    skipped,
    diagnostics: [
      ...diagnostics,
      ...warnings.map((message) => ({ severity: 'warning', place: server, message }) as const),
    ],
  };
}

function checkAccepted(server: string, { acceptedConfig: config, files }: Snapshot): Diagnostic[] {
  const edited = files.config?.servers ?? {};
  const fix = 'Review it with "forge-mcp trust".';
  const where = { file: CONFIG_FILE, place: `servers.${server}` };
  if (Object.hasOwn(config.servers, server)) {
    if (canonicalJson(edited[server]) === canonicalJson(config.servers[server])) return [];
    return [
      { severity: 'warning', ...where, message: 'It was edited, but the accepted entry was used.', fix },
    ];
  }
  if (files.configError) throw ForgeError.from(files.configError);
  if (Object.hasOwn(edited, server))
    throw new ForgeError('forbidden', 'It is not trusted yet, so it was not started or contacted.', {
      ...where,
      fix,
    });
  const guess = didYouMean(server, Object.keys({ ...edited, ...config.servers }));
  throw new ForgeError('not_found', `There is no server "${oneLine(server, 100)}".${guess}`, {
    fix: guess ? undefined : `Add it to "servers" in ${CONFIG_FILE}.`,
  });
}

/** Refuses each tool whose server has changed it since it was drafted. */
export async function withoutStalePins(
  { servers }: Forge,
  promotion: PlannedPromotion,
): Promise<PlannedPromotion> {
  const reasons = await servers.diagnoseStale(promotion.tools.map(({ definition }) => definition.tool));
  return refusing(promotion, reasons);
}
