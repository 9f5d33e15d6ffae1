import type { VNode } from 'preact';
import * as z from 'zod';
import { describeExposure, describeTrusted, repairLabelOf, summarizeChanges } from '../../domain/changes.ts';
import { outlineOf } from '../../domain/outline.ts';
import { count, oneLine, revealHidden } from '../../domain/text.ts';
import type { Change, Exposure } from '../../domain/trust.ts';
import { useAsyncAction, useEditor, usePanel, useRemembered } from '../context.ts';
import { OpenFile } from '../diagnostics.tsx';
import { Button, Icon } from '../ui/controls.tsx';
import { Title } from '../ui/text.tsx';

const idsSchema = z.array(z.string()).catch([]);

interface Props {
  /** One change, or all of many. */
  readonly changes: Change[];
  readonly exposures: Exposure[];
  readonly isSteady: boolean;
}

function stateOf({ kind, before, isReturning }: Change): string {
  if (isReturning) return 'Retired';
  if (kind === 'lock') return 'Needs a repair';
  if (before === '') return 'Not trusted';
  return kind === 'tool' ? 'Quarantined' : 'Changed';
}

/** The headings of the outline that Show Changes opens. Only there are new tools compared with their spec. */
function Parts({ changes }: Pick<Props, 'changes'>): VNode {
  const parts = outlineOf(changes, []).filter(
    ({ isWarning, changes: [first] }) => isWarning || (first?.group !== 'new' && first?.kind !== 'config'),
  );
  return (
    <ul class="plain" aria-label="Kinds of change">
      {parts.map(({ title, isWarning }) => (
        <li key={title} class="line">
          <Icon name={isWarning ? 'warning' : 'diff'} tone={isWarning ? 'warning' : undefined} />
          <span>{title}</span>
        </li>
      ))}
    </ul>
  );
}

export function ChangeCard({ changes, exposures, isSteady }: Props): VNode {
  const { data, host, link, notices } = usePanel();
  const editor = useEditor();
  const { run, isBusy } = useAsyncAction();
  // An id covers the content, so a file that is saved again must be looked at again.
  const [seenIds, setSeenIds] = useRemembered('needs.seen', idsSchema);
  const seen = new Set(seenIds);
  const repair = repairLabelOf(changes);
  const isSeen = repair !== undefined || changes.every(({ id }) => seen.has(id));

  const only = changes.length === 1 ? changes[0] : undefined;
  const title = only
    ? oneLine(only.kind === 'config' || only.kind === 'lock' ? only.file : only.name)
    : count(changes.length, 'change');
  // Broken settings are explained by a banner above.
  const problem = only?.kind === 'config' ? undefined : only?.problem;
  const trustable = changes.filter((change) => change.problem === undefined);
  const disabled = isBusy || !isSteady || host.role !== 'admin';

  async function review(): Promise<void> {
    // The editor refuses to show other content than this, so nothing counts as seen that was not.
    if ((await link.perform?.({ type: 'diff', ids: changes.map(({ id }) => id) })) !== true) return;
    const waiting = data.review.value?.changes ?? [];
    const shown = new Set([...seenIds, ...changes.map(({ id }) => id)]);
    setSeenIds(waiting.map(({ id }) => id).filter((id) => shown.has(id)));
  }
  async function trust(): Promise<void> {
    await data.call('trust', { ids: trustable.map(({ id }) => id) });
    notices.tell(describeTrusted(trustable));
  }
  async function restore({ id, name }: Change): Promise<void> {
    const { keptAt } = await data.call('restore', { id });
    notices.tell(`Restored ${name}. What it replaced is kept at ${keptAt}`);
  }

  return (
    <article class="card" aria-label={`Review of ${title}`}>
      <header class="card-header">
        <Icon name="workspace-untrusted" tone="warning" />
        <Title name={title} />
        <span class="muted small">{only ? stateOf(only) : 'Not trusted'}</span>
      </header>
      <p>{revealHidden(only ? only.summary : summarizeChanges(changes))}</p>
      {only?.caution !== undefined && (
        <p class="line">
          <Icon name="warning" tone="warning" label="Caution" />
          <span>{revealHidden(only.caution)}</span>
        </p>
      )}
      {problem !== undefined && <p class="muted">{revealHidden(problem)}</p>}
      {changes.some(({ kind }) => kind === 'config') && exposures.length > 0 && (
        <ul class="plain muted" aria-label="Where calls will go">
          {exposures.map((exposure, index) => (
            <li key={index}>{describeExposure(exposure)}</li>
          ))}
        </ul>
      )}
      {!only && <Parts changes={changes} />}
      <div class="buttons">
        {trustable.length === 0 && only && <OpenFile at={only} kind="primary" />}
        {trustable.length > 0 && editor && (
          <Button kind={isSeen ? 'secondary' : 'primary'} onClick={() => run(review)}>
            Show Changes
          </Button>
        )}
        {trustable.length > 0 && (
          <Button
            kind={isSeen ? 'primary' : 'secondary'}
            disabled={disabled || !isSeen}
            title={isSeen ? undefined : 'Look at the changes first'}
            onClick={() => run(trust)}
          >
            {repair ?? 'Trust'}
          </Button>
        )}
        {only?.restorable && (
          <Button disabled={disabled} onClick={() => run(() => restore(only))}>
            Restore
          </Button>
        )}
      </div>
    </article>
  );
}
