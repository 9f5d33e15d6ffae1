import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { isFailure, type CallRow } from '../../domain/call.ts';
import { errorDiagnosticOf, type ErrorDiagnostic } from '../../domain/errors.ts';
import { codeOf, nameOf, tallyOf, type Run } from '../../domain/runs.ts';
import { oneLine } from '../../domain/text.ts';
import { worktreeName } from '../../domain/worktree.ts';
import { useEditor, usePanel, useWatched } from '../context.ts';
import { figure, moment } from '../format.ts';
import { Banner } from '../ui/banner.tsx';
import { Button, Disclosure, Icon, Loading } from '../ui/controls.tsx';
import { Code } from '../ui/text.tsx';
import { VirtualList } from '../ui/virtual-list.tsx';
import { Arguments, CallCard, CallDetails, CallLines, Ending, Result } from './call.tsx';
import { OutcomeIcon, OUTCOMES } from './outcome.tsx';
import { Undo, UndoneMark } from './undo.tsx';

const isPreview = ({ run_part }: CallRow): boolean => run_part === 'preview';

/** The log cannot tell a run that waits for approval from one that broke off, since neither has a row of its own. */
function useIsWaiting({ runId, script }: Run): boolean {
  const { data } = usePanel();
  useWatched(data.approvals);
  return !script && data.pendingApprovals.some((approval) => approval.runId === runId);
}

/** A script can catch a read that failed, and end well. */
function RunIcon({ run: { script, calls }, isWaiting }: { run: Run; isWaiting: boolean }): VNode {
  if (isWaiting) return <OutcomeIcon outcome="pending" />;
  if (!script) return <Icon name="ellipsis" tone="info" />;
  if (script.outcome === 'ok' && calls.some((call) => !isPreview(call) && isFailure(call)))
    return <Icon name="warning" tone="warning" />;
  return <OutcomeIcon outcome={script.outcome} />;
}

export function RunLines({ run }: { run: Run }): VNode {
  const { script, head } = run;
  const isWaiting = useIsWaiting(run);
  const outcome = isWaiting ? 'pending' : script?.outcome;
  const state = outcome ? outcome !== 'ok' && OUTCOMES[outcome].label : 'Unfinished';
  const summary = [state, head.profile, head.worktree && worktreeName(head.worktree), tallyOf(run)]
    .filter(Boolean)
    .join(' · ');
  return (
    <div class="two-lines">
      <RunIcon run={run} isWaiting={isWaiting} />
      <span class="line centred">
        <span class="grow clipped">{oneLine(nameOf(run))}</span>
        <UndoneMark entry={run} />
        <span class="muted small">{moment(head.called_at)}</span>
      </span>
      <span class="clipped muted small" title={summary}>
        {summary}
      </span>
    </div>
  );
}

interface Props {
  readonly run: Run;
  /** The rows that pass Activity's filters. */
  readonly matching: ReadonlySet<CallRow>;
  readonly onClose: () => void;
}

export function RunDetails({ run, matching, onClose }: Props): VNode {
  const { script, head, calls } = run;
  const isWaiting = useIsWaiting(run);
  const [openId, setOpenId] = useState<number>();
  const found = calls.filter((call) => matching.has(call));
  // Forge's own reads would bury the script's writes.
  const listed = (found.length > 0 ? found : calls).toSorted(
    (a, b) => Number(isPreview(a)) - Number(isPreview(b)),
  );
  const open = listed.find(({ id }) => id === openId);
  const code = codeOf(run);
  return (
    <CallCard
      name={nameOf(run)}
      icon={<RunIcon run={run} isWaiting={isWaiting} />}
      level={script?.risk_level}
      onClose={onClose}
    >
      {script ? (
        <Ending call={script} />
      ) : (
        <p class="muted">
          Started by {oneLine(head.caller)}.{' '}
          {isWaiting ? 'It waits for approval.' : 'It is still running, or Forge stopped before it ended.'}
        </p>
      )}
      <Undo entry={run} />
      {code !== undefined && (
        <Disclosure title="Script" open>
          <div class="run-code">
            <Code label="Script" text={code} />
          </div>
        </Disclosure>
      )}
      {code !== undefined && script?.outcome === 'ok' && calls.length > 0 && <MakeTool run={run.runId} />}
      {script && code === undefined && <Arguments call={script} />}
      {script && <Result call={script} />}
      {calls.length > 0 && (
        <Disclosure title={tallyOf(run)} open>
          <div class="run-calls">
            <VirtualList
              label="Calls of the script"
              items={listed}
              rowHeight={40}
              maxRows={6}
              keyOf={({ id }) => id}
              isSelected={(call) => call === open}
              onChoose={({ id }) => setOpenId(id === openId ? undefined : id)}
            >
              {(call) => <CallLines call={call} />}
            </VirtualList>
            {listed.length < calls.length && (
              <p class="muted">
                The filter leaves {figure(listed.length)} of {figure(calls.length)}.
              </p>
            )}
            {open && <InnerCall key={open.id} call={open} onClose={() => setOpenId(undefined)} />}
          </div>
        </Disclosure>
      )}
    </CallCard>
  );
}

function MakeTool({ run }: { run: string }): VNode | null {
  const editor = useEditor();
  const { hasWorkspace } = usePanel().host;
  if (!editor || !hasWorkspace) return null;
  return (
    <div class="buttons">
      <Button
        title="Starts a session, in which the model is shown this script"
        onClick={() => editor({ type: 'forgeFromUse', use: { run } })}
      >
        Make this a tool
      </Button>
    </div>
  );
}

/** The list holds a script's calls abridged, so the one that is opened is read whole. */
function InnerCall({ call, onClose }: { call: CallRow; onClose: () => void }): VNode {
  const { calls } = usePanel().data;
  const [read, setRead] = useState<{ whole?: CallRow; error?: ErrorDiagnostic }>();
  useEffect(() => {
    let isCurrent = true;
    calls.readWhole(call).then(
      (whole) => isCurrent && setRead({ whole }),
      (error: unknown) => isCurrent && setRead({ error: errorDiagnosticOf(error) }),
    );
    return () => void (isCurrent = false);
  }, [call.outcome]);

  if (!read) return <Loading>Loading…</Loading>;
  if (read.error) return <Banner title="The call cannot be read" diagnostic={read.error} />;
  if (!read.whole) return <p class="muted">The log no longer holds this call.</p>;
  return <CallDetails call={read.whole} onClose={onClose} />;
}
