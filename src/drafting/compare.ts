// Which of a review's new tools are exactly what `draft` would write. The lock file has no say in that.
import { messageOf } from '../domain/errors.ts';
import { isAtLeast } from '../domain/risk.ts';
import { freeToolName, operationKey, type Tool } from '../domain/tool.ts';
import type { Definition } from '../domain/trust.ts';
import { nearestDraft } from '../kinds/http/draft.ts';
import { kindOf } from '../kinds/index.ts';
import { historyOf } from '../registry/acceptance.ts';
import { describeEdits } from '../registry/edits.ts';
import { mapPaced } from '../registry/pace.ts';
import type { Snapshot } from '../registry/registry.ts';
import { looserParts } from '../registry/strictness.ts';
import type { Reviewed } from '../trust/review.ts';
import { draftsOf } from './scan.ts';
import type { LoadedSpecs } from './specs.ts';
import { cautionsFromSpec } from './wrapped.ts';

const operationOf = (tool: Tool): string => operationKey(kindOf(tool).target);

/** The changes, with each new HTTP tool in its group. */
export function compareWithDrafts(
  changes: readonly Reviewed[],
  specs: LoadedSpecs,
  snapshot: Snapshot,
): Promise<Reviewed[]> {
  const { entries, accepted, files } = snapshot;
  const ratings = { accepted, config: files.config ?? snapshot.config };
  const counted = new Set<string>();
  const acceptedAs = new Map(
    [...accepted.values()].flatMap((one) => historyOf(one).map(({ tool }) => [operationOf(tool), one.name])),
  );
  const waiting = new Map<string, Reviewed[]>();
  for (const change of changes) {
    const operation = change.definition && operationOf(change.definition.tool);
    if (operation) waiting.set(operation, [...(waiting.get(operation) ?? []), change]);
  }

  function judge({ tool, verifiers }: Definition): Pick<Reviewed, 'group' | 'reason' | 'edits'> {
    const drafts = draftsOf(tool, specs);
    if (!drafts) return { group: 'new', reason: 'The spec of its API could not be read.' };
    const [draft] = drafts;
    if (!draft) return { group: 'handwritten' };
    // `draft` numbers a name that another operation's tool has, and writes one tool for each operation.
    const name = freeToolName(draft.tool.name, (one) => one === tool.name || !entries.has(one));
    const { drafted, keys } = nearestDraft(tool, draft);
    if (verifiers.length > 0) keys.push('verifiers');
    if (name !== tool.name || (keys.length === 0 && counted.has(operationOf(tool)))) keys.unshift('name');
    if (keys.length > 0) {
      const edits = describeEdits({ tool: drafted, verifiers: [] }, { tool, verifiers });
      return { group: 'edited', reason: `Differs in ${keys.join(', ')}.`, edits };
    }
    counted.add(operationOf(tool));
    return { group: 'drafted' };
  }

  /** A plain draft under another name would undo the limits that a tool was given, and be only counted. */
  function twinsOf({ target }: Reviewed, definition: Definition): string[] {
    const operation = operationOf(definition.tool);
    const known = acceptedAs.get(operation);
    if (known !== undefined) return [`It calls the same operation as ${known}, which you accepted before.`];
    const stricter = waiting.get(operation)?.find((other) => {
      if (!target || !other.target || !other.definition) return false;
      const looser = looserParts(definition, other.definition);
      return !isAtLeast(target.risk, other.target.risk) || looser.includes('verifiers');
    });
    return stricter ? [`It calls the same operation as ${stricter.name}, which is guarded more.`] : [];
  }

  function byAgent({ tool }: Definition): string[] {
    const isByAgent = kindOf(tool).operations.some((route) =>
      specs.apis.find(({ name }) => name === route.api)?.isByAgent?.(route),
    );
    return isByAgent ? ['An agent added its operation to the spec.'] : [];
  }

  return mapPaced(changes, (change) => {
    const { group, definition, caution = '' } = change;
    const warned = (more: string[]): string | undefined =>
      [caution, ...more.filter((one) => !caution.includes(one))].join(' ').trim() || undefined;
    // A review has these already, unless its settings were never accepted.
    if (group === 'script' && definition)
      return { ...change, caution: warned(cautionsFromSpec(definition.tool, ratings, specs)) };
    if (group !== 'new' || !definition) return change;
    try {
      const verdict = judge(definition);
      const twins = verdict.group === 'drafted' ? twinsOf(change, definition) : [];
      return { ...change, ...verdict, caution: warned([...byAgent(definition), ...twins]) };
    } catch (error) {
      return { ...change, reason: `It cannot be drafted: ${messageOf(error)}` };
    }
  });
}
