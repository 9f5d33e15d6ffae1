// Which of a review's new tools are exactly what `draft` would write. The lock file has no say in that.
import { messageOf } from '../domain/errors.ts';
import { labelOf, mayReturnSecret } from '../domain/operation.ts';
import { freeToolName } from '../domain/tool.ts';
import type { Definition } from '../domain/trust.ts';
import { differencesFromDraft } from '../kinds/http/draft.ts';
import { kindOf } from '../kinds/index.ts';
import { mapPaced } from '../registry/pace.ts';
import type { Reviewed } from '../trust/review.ts';
import { draftsOf } from './scan.ts';
import type { LoadedSpecs } from './specs.ts';

const SECRET_REPLY = 'Its reply may hold a credential, and a read needs no approval.';

/** The changes, with each new HTTP tool in its group. `names` holds the name of every tool in the workspace. */
export function compareWithDrafts(
  changes: readonly Reviewed[],
  specs: LoadedSpecs,
  names: ReadonlySet<string>,
): Promise<Reviewed[]> {
  const counted = new Set<string>();

  function judge({ tool, verifiers }: Definition): Pick<Reviewed, 'group' | 'reason'> {
    const drafts = draftsOf(tool, specs);
    if (!drafts) return { group: 'new', reason: 'The spec of its API could not be read.' };
    const [draft] = drafts;
    if (!draft) return { group: 'handwritten' };
    const { target } = kindOf(tool);
    const operation = `${target.api} ${labelOf(target)}`;
    // `draft` numbers a name that another operation's tool has, and writes one tool for each operation.
    const name = freeToolName(draft.tool.name, (one) => one === tool.name || !names.has(one));
    const keys = [...differencesFromDraft(tool, draft), ...(verifiers.length > 0 ? ['verifiers'] : [])];
    if (name !== tool.name || (keys.length === 0 && counted.has(operation))) keys.unshift('name');
    if (keys.length > 0) return { group: 'edited', reason: `Differs in ${keys.join(', ')}.` };
    counted.add(operation);
    return { group: 'drafted' };
  }

  return mapPaced(changes, (change) => {
    const { group, definition, target, caution } = change;
    if (group !== 'new' || !definition) return change;
    // `draft` warned whoever ran it, and this may be somebody else.
    const isRevealing = target?.risk === 'LOW' && mayReturnSecret(kindOf(definition.tool).target);
    const warned = isRevealing
      ? { ...change, caution: [caution ?? [], SECRET_REPLY].flat().join(' ') }
      : change;
    try {
      return { ...warned, ...judge(definition) };
    } catch (error) {
      return { ...warned, reason: `It cannot be drafted: ${messageOf(error)}` };
    }
  });
}
