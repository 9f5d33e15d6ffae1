import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { errorDiagnosticOf, type ErrorDiagnostic } from '../../domain/errors.ts';
import { nameWrites } from '../../domain/plan-summary.ts';
import { UNDO_LIMIT } from '../../domain/preview.ts';
import { isRun, type LogEntry } from '../../domain/runs.ts';
import { count, oneLine, revealHidden } from '../../domain/text.ts';
import type { KeptWrite, UndoPlan, UndoResult, UndoSummary } from '../../domain/undo.ts';
import { usePanel, useWatched } from '../context.ts';
import { moment, someOf, ownNameOf } from '../format.ts';
import { Effect, Target } from '../needs/preview.tsx';
import { Banner, Confirm } from '../ui/banner.tsx';
import { Button, Disclosure, Icon, Loading } from '../ui/controls.tsx';
import { Code, Risk } from '../ui/text.tsx';

/** What Forge has kept to undo an entry of the log with. */
function useUndoOf(entry: LogEntry): UndoSummary | undefined {
  const { undos = [] } = useWatched(usePanel().data.undos).value ?? {};
  // A script may have had an earlier approval, for its reads.
  const row = isRun(entry) ? entry.calls.findLast(({ run_part }) => run_part === 'write') : entry;
  return undos.find(({ id }) => id === row?.approval_id);
}

/** Marks an entry in the list. */
export function UndoneMark({ entry }: { entry: LogEntry }): VNode | null {
  const undo = useUndoOf(entry);
  if (!undo || undo.undone === 0) return null;
  return <Icon name="discard" tone="muted" label={undo.undone < undo.writes ? 'Partly undone' : 'Undone'} />;
}

type State =
  | { readonly step: 'closed' | 'reading' }
  | { readonly step: 'shown' | 'confirming' | 'running'; readonly plan: UndoPlan }
  | { readonly step: 'done'; readonly result: UndoResult }
  | { readonly step: 'failed'; readonly title: string; readonly problem: ErrorDiagnostic };

/** Offers to undo an approved call or plan, and shows what that would send before it does. */
export function Undo({ entry }: { entry: LogEntry }): VNode | null {
  const { data, host } = usePanel();
  const undo = useUndoOf(entry);
  const [state, setState] = useState<State>({ step: 'closed' });
  const element = useRef<HTMLDivElement>(null);
  const reading = useRef<AbortController>(undefined);
  useEffect(() => () => reading.current?.abort(), []);
  useLayoutEffect(() => {
    // The button that had the focus is gone, and the next must not inherit a key press.
    if (!reading.current || state.step === 'confirming' || document.activeElement !== document.body) return;
    if (document.hasFocus()) element.current?.focus({ preventScroll: state.step !== 'done' });
  }, [state.step]);
  if (!undo) return null;
  const { id, writes, undoable, undone, undoneBy, undoneAt, expiresAt } = undo;

  const failed = (title: string) => (error: unknown) =>
    setState({ step: 'failed', title, problem: errorDiagnosticOf(error) });
  function show(): void {
    setState({ step: 'reading' });
    data
      .call('undo.show', { id }, (reading.current = new AbortController()).signal)
      .then((plan) => setState({ step: 'shown', plan }), failed('The undo could not be planned.'));
  }
  function run(plan: UndoPlan): void {
    setState({ step: 'running', plan });
    data
      .call('undo.run', { id, shown: plan.shown })
      .then((result) => setState({ step: 'done', result }), failed('The undo did not finish.'));
  }

  const share = undone < writes ? `${undone} of ${count(writes, 'write')} undone` : 'Undone';
  const isIdle =
    state.step === 'closed' ||
    state.step === 'failed' ||
    (state.step === 'done' && state.result.failure !== undefined);
  return (
    <div ref={element} class="stack undo" role="group" aria-label="Undo" tabIndex={-1}>
      {undone > 0 && state.step !== 'done' && (
        <p class="line">
          <Icon name="discard" />
          <span>
            {share} by {oneLine(undoneBy ?? '')}, {moment(undoneAt ?? '')}.
          </span>
        </p>
      )}
      {state.step === 'failed' && <Banner title={state.title} diagnostic={state.problem} />}
      {state.step === 'done' && <Outcome result={state.result} />}
      {isIdle && undoable > 0 && host.role !== 'viewer' && (
        <div class="buttons">
          <Button onClick={show}>{undone > 0 ? 'Undo the Rest…' : 'Undo…'}</Button>
          <span class="muted small">Possible until {moment(expiresAt)}</span>
        </div>
      )}
      {state.step === 'closed' && undoable + undone === 0 && <p class="muted">This cannot be undone.</p>}
      {state.step === 'reading' && <Loading>Reading the records as they are now…</Loading>}
      {'plan' in state && (
        <>
          <Steps plan={state.plan} />
          <Choice
            {...state}
            onRun={() => run(state.plan)}
            onConfirm={() => setState({ ...state, step: 'confirming' })}
            onCancel={() => setState({ step: 'closed' })}
          />
        </>
      )}
    </div>
  );
}

function Steps({ plan: { steps, kept, riskLevel, warnings, caller } }: { plan: UndoPlan }): VNode {
  return (
    <>
      {steps.length === 0 ? (
        <strong>Nothing can be undone now.</strong>
      ) : (
        <>
          <div class="card-header">
            <h4 class="grow">The undo sends {count(steps.length, 'write')}</h4>
            <Risk level={riskLevel} />
          </div>
          <p class="muted small">
            With the credential of {oneLine(caller)}
            {steps.length > 1 && ', and the last write first'}.
          </p>
        </>
      )}
      {warnings.map((warning) => (
        <p key={warning} class="line">
          <Icon name="warning" tone="warning" label="Warning" />
          <span>{revealHidden(warning)}</span>
        </p>
      ))}
      <Kept kept={kept} title={`${count(kept.length, 'write')} will be left alone`} />
      {steps.length > 0 && (
        <ol class="plain stack" aria-label="Writes of the undo">
          {steps.map((step, index) => (
            <li key={index} class={`plan-group is-${(step.riskLevel ?? riskLevel).toLowerCase()}`}>
              <Target step={step} />
              <Effect step={step} isWhole={step.lost === undefined} />
              <Disclosure
                title={`Request of ${oneLine(ownNameOf(step.toolName))}`}
                open={!step.changes && !step.lost}
              >
                <Code
                  label={`Exact request that undoes write ${step.write}`}
                  text={step.request}
                  isUnfolded
                />
              </Disclosure>
            </li>
          ))}
        </ol>
      )}
    </>
  );
}

interface ChoiceProps {
  readonly step: 'shown' | 'confirming' | 'running';
  readonly plan: UndoPlan;
  readonly onRun: () => void;
  readonly onConfirm: () => void;
  readonly onCancel: () => void;
}

function Choice({ step, plan: { steps, riskLevel }, onRun, onConfirm, onCancel }: ChoiceProps): VNode {
  const { role } = usePanel().host;
  const isCritical = riskLevel === 'CRITICAL';
  if (step === 'running') return <Loading>Undoing…</Loading>;
  if (steps.length === 0 || (isCritical && role !== 'admin')) {
    return (
      <>
        {steps.length > 0 && <p class="muted">Only an admin runs a CRITICAL undo.</p>}
        <div class="buttons">
          <Button onClick={onCancel}>Close</Button>
        </div>
      </>
    );
  }
  if (step === 'confirming') {
    return (
      <Confirm key={step} action="Run Critical Undo" onConfirm={onRun} onCancel={onCancel}>
        This undo is rated CRITICAL, and cannot itself be undone.
      </Confirm>
    );
  }
  return (
    <Confirm
      key={step}
      tone="info"
      keepsScroll
      action={`Undo ${count(steps.length, 'Write')}`}
      onConfirm={isCritical ? onConfirm : onRun}
      onCancel={onCancel}
    >
      {UNDO_LIMIT}
    </Confirm>
  );
}

function Outcome({ result: { undone, kept, failure } }: { result: UndoResult }): VNode {
  const done = `Undid ${count(undone.length, 'write')}`;
  return (
    <>
      {failure === undefined ? (
        <p class="line" role="status">
          <Icon name="check" tone="good" />
          <strong>{done}.</strong>
        </p>
      ) : (
        <Banner title={`${done}, and then one failed.`} diagnostic={{ message: failure }} />
      )}
      <Kept kept={kept} title={`${count(kept.length, 'write was', 'writes were')} left alone`} />
    </>
  );
}

/** Writes that stay for one reason are listed together, since there may be hundreds. */
function Kept({ kept, title }: { kept: readonly KeptWrite[]; title: string }): VNode | null {
  if (kept.length === 0) return null;
  const reasons = [...new Set(kept.map(({ reason }) => reason))];
  return (
    <div class="stack tight" role="group" aria-label="Left alone">
      <p class="line">
        <Icon name="warning" tone="warning" />
        <strong>{title}</strong>
      </p>
      {reasons.map((reason) => {
        const writes = kept.filter((one) => one.reason === reason);
        const names = new Set(writes.map(({ target, toolName }) => oneLine(target ?? toolName)));
        const numbers = writes.map(({ write }) => write).sort((a, b) => a - b);
        return (
          <p key={reason} class="indented">
            {someOf([...names])} <span class="muted">({nameWrites(numbers, Infinity)})</span>
            <br />
            <span class="small">{revealHidden(reason)}</span>
          </p>
        );
      })}
    </div>
  );
}
