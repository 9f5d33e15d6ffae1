import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import type { Definition } from '../domain/trust.ts';
import type { LoadedSpecs } from '../drafting/specs.ts';
import { kindOf } from '../kinds/index.ts';
import type { Reviewed } from '../trust/review.ts';
import type { Forge } from './forge.ts';

// Serving never needs a spec, so the code that reads one is loaded on first use.
export async function loadSpecs(
  { registry, upstream }: Forge,
  which: 'accepted' | 'edited',
  only?: string,
): Promise<LoadedSpecs> {
  const { readSpecs } = await import('../drafting/specs.ts');
  return readSpecs({ root: registry.root, snapshot: await registry.refresh(), upstream }, which, only);
}

function specsInReach(forge: Forge, timeoutMs?: number): Promise<LoadedSpecs | undefined> {
  const reading = loadSpecs(forge, 'accepted').catch(() => undefined);
  return timeoutMs === undefined
    ? reading
    : Promise.race([reading, sleep(timeoutMs, undefined, { ref: false })]);
}

/**
 * Why each outdated revision is so, and the APIs whose spec was read for that. A spec is read only while a revision
 * waits, and one that is out of reach, or takes longer than `timeoutMs`, outdates none.
 */
export async function checkRevisions(
  forge: Forge,
  timeoutMs?: number,
): Promise<{ outdated: ReadonlyMap<string, string>; apis: readonly string[] }> {
  const { registry } = forge;
  if ((await registry.refresh()).files.revisions.size === 0) return { outdated: new Map(), apis: [] };
  const specs = await specsInReach(forge, timeoutMs);
  const { outdatedRevisions } = await import('../drafting/update.ts');
  return {
    outdated: outdatedRevisions(registry.root, registry.current, specs),
    apis: specs?.apis.map(({ name }) => name) ?? [],
  };
}

/** Gives the warnings that only a spec can give of a script tool. It is read only if one is among those `waiting`. */
export async function specCautionsFor(
  forge: Forge,
  waiting: readonly { readonly definition?: Definition }[],
  config: Config,
  timeoutMs?: number,
): Promise<(definition: Definition) => string[]> {
  const hasScript = waiting.some(({ definition }) => definition && kindOf(definition.tool).isScripted);
  const specs = hasScript ? await specsInReach(forge, timeoutMs) : undefined;
  if (!specs) return () => [];
  const { cautionsFromSpec } = await import('../drafting/wrapped.ts');
  return ({ tool }) => cautionsFromSpec(tool, { ...forge.registry.current, config }, specs);
}

/** Sorts a review's new tools by what their specs say. Where no spec can be read in time, each says so and stays listed. */
export async function withDraftsCompared(
  forge: Forge,
  changes: readonly Reviewed[],
  timeoutMs: number,
): Promise<Reviewed[]> {
  if (!changes.some(({ group }) => group === 'new' || group === 'script')) return [...changes];
  const specs = await Promise.race([
    loadSpecs(forge, 'edited').catch(messageOf),
    sleep(timeoutMs, 'It took too long.', { ref: false }),
  ]);
  if (typeof specs === 'string') {
    const reason = `The spec could not be read. ${specs}`;
    return changes.map((change) => (change.group === 'new' ? { ...change, reason } : change));
  }
  const { compareWithDrafts } = await import('../drafting/compare.ts');
  return compareWithDrafts(changes, specs, forge.registry.current);
}

/** Nothing drafts a script tool, so its baseline is recorded when it is accepted. A spec out of reach only delays that. */
export async function recordFirstBaselines(
  forge: Forge,
  accepted: readonly { readonly definition?: Definition }[],
): Promise<void> {
  const tools = accepted.flatMap(({ definition }) =>
    definition && kindOf(definition.tool).firstBaseline ? definition.tool : [],
  );
  const specs = tools.length > 0 ? await specsInReach(forge) : undefined;
  if (specs) await (await import('../drafting/scan.ts')).writeFirstBaselines(forge.registry, tools, specs);
}
