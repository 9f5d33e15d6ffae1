import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type Approval } from '../../domain/approval.ts';
import { describeBinding, describeScope, grantCaveat } from '../../domain/grant.ts';
import { oneLine } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { useAsyncAction, usePanel, useWatched } from '../context.ts';
import { Icon, IconButton, Select } from '../ui/controls.tsx';
import { Countdown } from '../ui/text.tsx';

const SPANS = [
  ['', 'This call only'],
  ['15', 'Allow for 15 minutes'],
  ['60', 'Allow for 1 hour'],
  ['240', 'Allow for 4 hours'],
] as const;

export interface GrantTerms {
  readonly grantMinutes?: number;
  readonly same: string[];
}

interface Props {
  readonly approval: Approval;
  readonly terms: GrantTerms;
  readonly onChange: (terms: GrantTerms) => void;
}

/** For how long, and for which arguments, approving a call also allows its tool. */
export function GrantChoice({ approval, terms, onChange }: Props): VNode {
  const { bindable = [], params } = approval;
  const caveat = grantCaveat(approval);
  const { grantMinutes, same } = terms;
  const toggle = (name: string): void =>
    onChange({ grantMinutes, same: bindable.filter((one) => same.includes(one) !== (one === name)) });
  return (
    <>
      <Select
        label="How long to allow it"
        value={String(grantMinutes ?? '')}
        choices={SPANS}
        onChange={(span) => onChange({ same, grantMinutes: span === '' ? undefined : Number(span) })}
      />
      {grantMinutes !== undefined && bindable.length > 0 && (
        <fieldset class="bindings">
          <legend class="muted small">Only for calls where</legend>
          {bindable.map((name) => (
            <label key={name} class="choice">
              <input type="checkbox" checked={same.includes(name)} onChange={() => toggle(name)} />
              <span class="mono">{describeBinding(name, params[name])}</span>
            </label>
          ))}
        </fieldset>
      )}
      {grantMinutes !== undefined && (
        <p class="muted small" aria-live="polite">
          {same.length === 0
            ? 'It may be called with any arguments.'
            : 'Its other arguments may be anything.'}
          {caveat && ` ${caveat}`}
        </p>
      )}
    </>
  );
}

/** What runs without asking for now, so that a grant is never forgotten. */
export function Grants(): VNode | null {
  const { data, host } = usePanel();
  const { run } = useAsyncAction();
  const [, setLapsed] = useState(0);
  const grants = (useWatched(data.grants).value?.grants ?? []).filter(
    ({ expiresAt }) => Date.parse(expiresAt) > Date.now(),
  );
  const firstEnd = Math.min(...grants.map(({ expiresAt }) => Date.parse(expiresAt)));
  useEffect(() => {
    const timer =
      firstEnd < Infinity ? setTimeout(() => setLapsed(firstEnd), firstEnd - Date.now() + 100) : undefined;
    return () => clearTimeout(timer);
  }, [firstEnd]);

  if (grants.length === 0) return null;
  return (
    <div>
      <h3 class="subheading">Allowed without asking</h3>
      <ul class="plain">
        {grants.map(({ id, toolName, caller, worktree, expiresAt, same, profile }) => (
          <li key={id}>
            <div class="line centred">
              <Icon name="unlock" />
              <span class="grow clipped" title={oneLine(`${toolName} for ${caller}${inWorktree(worktree)}`)}>
                {oneLine(toolName)} <span class="muted">for {oneLine(caller + inWorktree(worktree))}</span>
              </span>
              <Countdown until={expiresAt} />
              {host.role !== 'viewer' && (
                <IconButton
                  icon="close"
                  label={`Revoke the grant of ${oneLine(toolName)}`}
                  onClick={() => run(() => data.call('grants.revoke', { id }))}
                />
              )}
            </div>
            <p class="indented muted small">
              {[profile && `Under the profile ${profile}`, describeScope(same)].filter(Boolean).join(', ')}
            </p>
          </li>
        ))}
      </ul>
    </div>
  );
}
