import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { isFailure, type CallRow } from '../../domain/call.ts';
import { isInner } from '../../domain/runs.ts';
import { oneLine, revealHidden, underWhich } from '../../domain/text.ts';
import { inWorktree, worktreeName } from '../../domain/worktree.ts';
import { useEditor, usePanel, useWatched } from '../context.ts';
import { duration, moment, readableJson, ownNameOf } from '../format.ts';
import { Button, Disclosure, IconButton } from '../ui/controls.tsx';
import { Code, Risk, Title } from '../ui/text.tsx';
import { OutcomeIcon, OUTCOMES } from './outcome.tsx';
import { Undo, UndoneMark } from './undo.tsx';

function outcomeLabelOf({ outcome, status_code }: CallRow): string {
  return [OUTCOMES[outcome].label, status_code].filter(Boolean).join(' · ');
}

/** A call in a list. A script's calls are often alike but for their arguments, so those stand in for the time. */
export function CallLines({ call }: { call: CallRow }): VNode {
  // Forge's own read for a single call stands among the agents' calls.
  const isInRun = isInner(call) && call.run_id !== null;
  const name = isInRun ? ownNameOf(call.tool_name) : call.tool_name;
  const purpose = call.run_part === 'preview' && 'Preview';
  const args = isInRun && call.input_json !== null && call.input_json !== '{}' && oneLine(call.input_json);
  return (
    <div class="two-lines">
      <OutcomeIcon outcome={call.outcome} />
      <span class="line centred">
        <span class="grow clipped">{oneLine(name)}</span>
        {!isInner(call) && <UndoneMark entry={call} />}
        {call.run_part === 'write' && <span class="method">WRITE</span>}
        {call.outcome !== 'running' && <span class="muted small">{duration(call.latency_ms)}</span>}
      </span>
      <span class="line centred muted small">
        <span class="grow clipped">
          {[
            purpose,
            outcomeLabelOf(call),
            !isInRun && call.profile,
            !isInRun && call.worktree && worktreeName(call.worktree),
            args,
          ]
            .filter(Boolean)
            .join(' · ')}
        </span>
        {!isInRun && <span>{moment(call.called_at)}</span>}
      </span>
    </div>
  );
}

interface CardProps {
  readonly name: string;
  readonly onClose: () => void;
  /** What comes before the name. */
  readonly icon: VNode;
  readonly level?: CallRow['risk_level'];
  readonly children: ComponentChildren;
}

export function CallCard({ name, icon, level, onClose, children }: CardProps): VNode {
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    card.current?.scrollIntoView({ block: 'nearest' });
  }, []);
  return (
    <article ref={card} class="card" aria-label={`Call of ${oneLine(name)}`}>
      <header class="card-header">
        {icon}
        <Title name={name} />
        {level && <Risk level={level} />}
        <IconButton icon="close" label="Close the call" onClick={onClose} />
      </header>
      {children}
    </article>
  );
}

const resultOf = ({ output_json }: CallRow): string | undefined =>
  output_json === null ? undefined : readableJson(output_json);

/** How a call ended. */
export function Ending({ call }: { call: CallRow }): VNode {
  const { caller, error } = call;
  const took = call.outcome !== 'running' && duration(call.latency_ms);
  return (
    <>
      <p class="muted">
        {[outcomeLabelOf(call), took, `by ${oneLine(caller)}${inWorktree(call.worktree)}${underWhich(call)}`]
          .filter(Boolean)
          .join(' · ')}
      </p>
      {error !== null && !resultOf(call)?.includes(error) && <p>{revealHidden(error)}</p>}
    </>
  );
}

export function Arguments({ call: { input_json } }: { call: CallRow }): VNode {
  if (input_json === null) return <p class="muted">The log keeps no arguments or results.</p>;
  return (
    <Disclosure title="Arguments" open>
      <Code label="Arguments" text={readableJson(input_json)} />
    </Disclosure>
  );
}

/** What a call gave, and the way to fix its tool if it failed. */
export function Result({ call }: { call: CallRow }): VNode {
  const { data, host } = usePanel();
  const editor = useEditor();
  const tool = call.tool_name;
  const hasFile = useWatched(data.tools).value?.tools.some(({ name }) => name === tool);
  const result = resultOf(call);
  return (
    <>
      {result !== undefined && (
        <Disclosure title="Result" open>
          <Code label="Result" text={result} />
        </Disclosure>
      )}
      {editor && host.hasWorkspace && hasFile && isFailure(call) && (
        <div class="buttons">
          <Button onClick={() => editor({ type: 'revise', tool, call: call.id })}>Revise in Chat</Button>
        </div>
      )}
    </>
  );
}

export function CallDetails({ call, onClose }: { call: CallRow; onClose: () => void }): VNode {
  return (
    <CallCard
      name={call.tool_name}
      icon={<OutcomeIcon outcome={call.outcome} />}
      level={call.risk_level}
      onClose={onClose}
    >
      <Ending call={call} />
      {!isInner(call) && <Undo entry={call} />}
      <Arguments call={call} />
      <Result call={call} />
    </CallCard>
  );
}
