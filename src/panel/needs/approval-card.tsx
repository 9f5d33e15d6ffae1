import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { factsOf, stepsOf, type Approval, type Step } from '../../domain/approval.ts';
import type { JsonObject } from '../../domain/json.ts';
import { scriptArgumentsOf, showsFile, summarizePlan } from '../../domain/plan-summary.ts';
import type { Promotion } from '../../domain/promotion.ts';
import { count, oneLine, revealHidden, shorten } from '../../domain/text.ts';
import { useEditor, usePanel } from '../context.ts';
import { argumentLines } from '../format.ts';
import { UNFOLDED_REQUEST } from '../limits.ts';
import { Button, Disclosure, Icon, IconButton } from '../ui/controls.tsx';
import { Code, Countdown, Risk, Title, Wrapping } from '../ui/text.tsx';
import { Decision } from './decision.tsx';
import { Plan } from './plan.tsx';
import { Effect, isChangeCut, Target, UndoNotes } from './preview.tsx';
import { otherArguments } from './previewed.ts';
import { SelectBox } from './several.tsx';
import { PromotionReview } from './promotion.tsx';

const ICONS = { call: 'shield', trial: 'beaker', promotion: 'rocket' };

interface Props {
  readonly approval: Approval;
  readonly isSteady: boolean;
}

export function ApprovalCard({ approval, isSteady }: Props): VNode {
  const { id, kind, caller, riskLevel, script, expiresAt } = approval;
  const { subject, intent, warnings, reasons, scope } = factsOf(approval);
  const review = approval.promotion?.review;
  const { host, data } = usePanel();
  const editor = useEditor();
  // What an approval asks for never changes, but each reading of the list makes new objects.
  const plan = useMemo(() => summarizePlan(approval), [id]);
  const previewed = script ? undefined : stepsOf(approval).find(({ preview }) => preview);
  return (
    <article
      id={`card-${id}`}
      class="card"
      tabIndex={-1}
      aria-label={`Approval of ${oneLine(titleOf(approval))}`}
    >
      <header class="card-header">
        <SelectBox approval={approval} />
        <Icon name={ICONS[kind]} />
        <Title name={plan ? `Plan of ${count(plan.writes, 'write')}` : titleOf(approval)} />
        <Risk level={riskLevel} />
        {(script ?? review) && editor && host.approval === undefined && (
          <IconButton
            icon="go-to-file"
            label="Open in an editor tab"
            onClick={() => editor({ type: 'openApproval', id })}
          />
        )}
      </header>
      {plan && (
        <ul class="plain plan-counts" aria-label="Writes by tool">
          {plan.counts.map((text, index) => (
            <li key={index}>
              <Wrapping text={text} />
            </li>
          ))}
        </ul>
      )}
      <p class="line">
        <span class="grow">
          <strong>{oneLine(caller)}</strong> {oneLine(intent)} {oneLine(subject)}
          {approval.profile && (
            <>
              {' '}
              under the profile <strong>{approval.profile}</strong>
            </>
          )}
          .
        </span>
        {data.pendingApprovals.some((one) => one.id === id) && <Countdown until={expiresAt} />}
      </p>
      {warnings.map((warning) => (
        <p key={warning} class="line">
          <Icon name="warning" tone="warning" label="Warning" />
          <span>{revealHidden(warning)}</span>
        </p>
      ))}
      <ul class="plain muted" aria-label="Reasons">
        {reasons.map((reason) => (
          <li key={reason}>
            <Wrapping text={revealHidden(reason)} />
          </li>
        ))}
        {plan && <li>{scope}</li>}
      </ul>
      {!plan && scope !== undefined && (
        <p class="line">
          <Icon name="info" tone="info" />
          <span>{revealHidden(scope)}</span>
        </p>
      )}
      {!approval.promotion && !previewed && <Arguments params={scriptArgumentsOf(approval)} />}
      {plan ? (
        <Plan approval={approval} plan={plan} isSteady={isSteady} />
      ) : review ? (
        <PromotionReview approval={approval} review={review} isSteady={isSteady} />
      ) : previewed ? (
        <PreviewedCall approval={approval} step={previewed} isSteady={isSteady} />
      ) : (
        <Request approval={approval} isSteady={isSteady} />
      )}
    </article>
  );
}

/** What is approved when it is not a plan, and beneath it the decision. */
function Request({ approval, isSteady }: Props): VNode {
  const { request, promotion } = approval;
  const texts = textsOf(approval);
  const [isUnfolded, setUnfolded] = useState(() =>
    isShort(approval.script ? texts.map(({ text }) => text).join('') : request),
  );
  const fold = { isUnfolded, onUnfold: () => setUnfolded(true) };
  return (
    <>
      {promotion ? (
        <Evidence promotion={promotion} {...fold} />
      ) : (
        texts.map((text) => <FoldedText key={text.title} {...text} {...fold} />)
      )}
      <UndoNotes steps={stepsOf(approval)} />
      <Decision approval={approval} isSteady={isSteady} isUnfolded={isUnfolded} />
    </>
  );
}

/** A call whose record Forge reads. Its changes and its other arguments then say all, and the request is closed. */
function PreviewedCall({ approval, step, isSteady }: Props & { step: Step }): VNode {
  const { request, kind } = approval;
  const [hasUnfolded, setUnfolded] = useState(false);
  const unfold = (): void => setUnfolded(true);
  const box = useRef<HTMLDivElement>(null);
  function unfoldChanges(): void {
    unfold();
    box.current?.focus({ preventScroll: true });
  }
  const others = otherArguments(step);
  const amount = Object.keys(others).length;
  const isReady = step.preview?.state === 'ready';
  const needsRequest = !isReady || kind === 'trial' || showsFile(request);
  const isRequestWhole = hasUnfolded || isShort(request);
  const lines = argumentLines(others);
  const hasCutChange = !hasUnfolded && (step.changes ?? []).some(isChangeCut) && !isShort(request);
  const isUnfolded = isRequestWhole || (!needsRequest && !hasCutChange && isShort(lines));
  return (
    <>
      <div ref={box} class="preview" role="group" aria-label="Preview" tabIndex={-1}>
        <Target step={step} />
        {hasCutChange && (
          <Button kind="link" onClick={unfoldChanges}>
            Show all of the changes
          </Button>
        )}
        <Effect step={step} isWhole={isRequestWhole && !step.lost} />
      </div>
      {needsRequest ? (
        <>
          <Arguments params={others} />
          <FoldedText title="Exact request" text={request} isUnfolded={isRequestWhole} onUnfold={unfold} />
        </>
      ) : (
        <>
          {amount > 0 && (
            <FoldedText
              title={count(amount, step.changes?.length ? 'other argument' : 'argument')}
              text={lines}
              isUnfolded={hasUnfolded || isShort(lines)}
              onUnfold={unfold}
            />
          )}
          <Disclosure title="Exact request">
            <Code label="Exact request" text={request} isUnfolded />
          </Disclosure>
        </>
      )}
      <UndoNotes steps={[step]} />
      <Decision approval={approval} isSteady={isSteady} isUnfolded={isUnfolded} />
    </>
  );
}

function textsOf(approval: Approval): { title: string; text: string }[] {
  const { script, request, toolName } = approval;
  if (!script) return [{ title: 'Exact request', text: request }];
  const reads = stepsOf(approval).filter((step) => step.toolName !== toolName);
  return [
    { title: 'Script', text: script.code },
    ...reads.map((read) => ({ title: 'First read', text: read.request })),
  ];
}

function titleOf({ toolName, promotion }: Approval): string {
  return promotion ? `${promotion.replaces ? 'Replace' : 'Serve'} ${promotion.tool}` : toolName;
}

function isShort(request: string): boolean {
  return request.length <= UNFOLDED_REQUEST.length && request.split('\n').length <= UNFOLDED_REQUEST.lines;
}

interface FoldProps {
  readonly isUnfolded: boolean;
  readonly onUnfold: () => void;
}

/** The text being approved. The link is above it, so that unfolding moves no button under the pointer. */
function FoldedText({
  title,
  text,
  isUnfolded,
  onUnfold,
}: FoldProps & { title: string; text: string }): VNode {
  const unfold = (): void => {
    onUnfold();
    document.activeElement?.closest('details')?.querySelector('pre')?.focus({ preventScroll: true });
  };
  return (
    <Disclosure title={title} open>
      {!isUnfolded && (
        <Button kind="link" onClick={unfold}>
          Show all {count(text.length, 'character')}
        </Button>
      )}
      <Code
        label={title}
        text={isUnfolded ? text : shorten(text, UNFOLDED_REQUEST.length)}
        isUnfolded={isUnfolded}
      />
    </Disclosure>
  );
}

function Arguments({ params }: { params: JsonObject }): VNode | null {
  const amount = Object.keys(params).length;
  if (amount === 0) return null;
  return (
    <Disclosure title={count(amount, 'argument')} open>
      <Code label="Arguments" text={argumentLines(params)} />
    </Disclosure>
  );
}

/** A promotion that an earlier Forge asked for, which has no review. */
function Evidence({ promotion, ...fold }: FoldProps & { promotion: Promotion }): VNode {
  const { evidence, definition, replaces } = promotion;
  return (
    <>
      <dl class="evidence">
        {evidence.map(({ name, finding }) => (
          <div key={name}>
            <dt class="muted">{name}</dt>
            <dd>{revealHidden(finding)}</dd>
          </div>
        ))}
      </dl>
      <p class="muted">Read what would be served. Approve and Deny are beneath it.</p>
      <FoldedText title={replaces ? 'Changes' : 'Definition'} text={definition} {...fold} />
    </>
  );
}
