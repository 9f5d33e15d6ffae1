import type { Config } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import type { LockEntry } from '../domain/lock.ts';
import type { Definition, PromotionChange } from '../domain/trust.ts';
import { historyOf } from '../registry/acceptance.ts';
import { diffHunks, readableDefinition, readableText } from '../registry/readable.ts';
import type { Snapshot } from '../registry/registry.ts';
import { testsFile, toolFile } from '../workspace/layout.ts';
import { isUntouchedDraft, type PlannedPromotion, type Promotable } from './promote.ts';
import { cautionsOf, configChange, headlineOf, highestLevelOf, idOf, type Rate } from './review.ts';

/** What a person is shown of a promotion: each tool against the version that was accepted last. */
export function reviewPromotion({ tools, config, basis }: PlannedPromotion, rate: Rate): PromotionChange[] {
  const settings = (config ? configChange(basis) : []).map(({ config: _config, ...change }) => ({
    ...change,
    id: idOf({ ...change, config }),
    restorable: false,
    needsReading: true,
  }));
  return [...settings, ...tools.map((tool) => reviewTool(tool, basis, config ?? basis.config, rate))];
}

/** The promotion's tools that differ from an accepted version or carry a warning. The rest are only listed. */
export function notableChanges({ tools, config, basis }: PlannedPromotion, rate: Rate): PromotionChange[] {
  const inForce = config ?? basis.config;
  return tools
    .filter((tool) => {
      const { last, cautions } = factsOf(tool, basis, inForce, rate);
      if (tool.revision?.tests?.revised !== undefined) return true;
      return cautions.length > 0 || (last !== undefined && last.fingerprint !== tool.definition.fingerprint);
    })
    .map((tool) => reviewTool(tool, basis, inForce, rate));
}

/** The part of a promotion that was shown under these ids. It is a conflict if any of it has changed since. */
export function pickPromotion(
  promotion: PlannedPromotion,
  ids: readonly string[],
  rate: Rate,
): PlannedPromotion {
  const wanted = new Set(ids);
  const changes = reviewPromotion(promotion, rate);
  const picked = changes.filter(({ id }) => wanted.has(id));
  const names = new Set(picked.flatMap(({ kind, name }) => (kind === 'tool' ? name : [])));
  const hasUnseenSettings =
    names.size > 0 && changes.some(({ kind, id }) => kind === 'config' && !wanted.has(id));
  if (picked.length < wanted.size || hasUnseenSettings) {
    throw new ForgeError('conflict', 'What you were shown has changed since, so nothing was promoted.', {
      fix: 'Look at it once more.',
    });
  }
  const tools = promotion.tools.filter(({ definition }) => names.has(definition.tool.name));
  return { ...promotion, tools, config: tools.length > 0 ? promotion.config : undefined };
}

function factsOf(
  { definition, revision, isSpecUnread, specCautions = [] }: Promotable,
  snapshot: Snapshot,
  config: Config,
  rate: Rate,
): { last?: Definition; cautions: string[] } {
  const { name } = definition.tool;
  const cautions = cautionsOf(definition, { ...snapshot, config }, rate);
  cautions.push(...specCautions);
  if (revision && revision.base === undefined)
    cautions.push('Its revision does not say what it was made from, so it may undo later edits.');
  if (isSpecUnread) cautions.push('The spec could not be read, so its revision may be outdated.');
  return { last: historyOf(snapshot.accepted.get(name))[0], cautions };
}

function reviewTool(promotable: Promotable, snapshot: Snapshot, config: Config, rate: Rate): PromotionChange {
  const { definition, revision, baseline } = promotable;
  const { tool, fingerprint } = definition;
  const { last, cautions } = factsOf(promotable, snapshot, config, rate);
  const tests = revision?.tests?.before === revision?.tests?.after ? undefined : revision?.tests;
  const withTests = (text: string | undefined): string =>
    text === undefined ? '' : `\n// ${testsFile(tool.name)}\n${readableText(text)}`;
  const before =
    last && (last.fingerprint !== fingerprint || tests)
      ? readableDefinition(last) + withTests(tests?.before)
      : '';
  const after = readableDefinition(definition) + withTests(tests?.after);
  const note = noteOn(promotable, last, snapshot.files.lock.get(tool.name));
  const level = highestLevelOf(tool, rate(tool, config), { ...snapshot, config });
  const change = {
    kind: 'tool',
    name: tool.name,
    file: toolFile(tool.name),
    summary: [headlineOf(tool, level), note].filter(Boolean).join('. '),
    before,
    after,
    caution: cautions.join(' ') || undefined,
  } as const;
  const isRetired = snapshot.entries.get(tool.name)?.state === 'retired';
  return {
    ...change,
    id: idOf({ ...change, definition }, [
      change.summary,
      change.caution,
      isRetired,
      revision?.evals,
      baseline,
    ]),
    restorable: false,
    fingerprint,
    diff: before === '' ? undefined : diffHunks(before, after),
    needsReading: note !== undefined || cautions.length > 0,
  };
}

/** Why a person should read the whole tool. An untouched draft and the last accepted version need no reading. */
function noteOn(
  { definition, revision }: Promotable,
  last: Definition | undefined,
  lock: LockEntry | undefined,
): string | undefined {
  if (revision) return `This is its revision${revision.evals ? ', which also replaces its evals' : ''}.`;
  if (last)
    return last.fingerprint === definition.fingerprint ? undefined : 'It changed after it was last accepted.';
  if (lock && lock.state !== 'candidate') return 'No accepted version of it is known here.';
  return isUntouchedDraft(definition, lock) ? undefined : 'It was written or edited by hand.';
}
