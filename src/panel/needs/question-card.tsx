import type { VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import * as z from 'zod';
import { answerSchema, type Answer, type Prompt, type Question } from '../../domain/question.ts';
import { oneLine, revealHidden } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { useAsyncAction, usePanel, useRemembered } from '../context.ts';
import { Button, Icon, IconButton } from '../ui/controls.tsx';
import { Countdown } from '../ui/text.tsx';

const draftSchema = z.object({ step: z.int(), answers: z.array(answerSchema.nullable()) });
type Draft = z.infer<typeof draftSchema>;
const draftsSchema = z.record(z.string(), draftSchema).catch({});

/** What counts as answered before the person has done anything. A choice of one must be made. */
const BLANK: Record<Prompt['type'], Answer | null> = {
  text: '',
  'multi-select': [],
  select: null,
  confirm: null,
};

interface Props {
  readonly question: Question;
  readonly queue: Question[];
  readonly onChoose: (id: string) => void;
  readonly isSteady: boolean;
}

export function QuestionCard({ question, queue, onChoose, isSteady }: Props): VNode {
  const { id, title, caller, questions: prompts, expiresAt } = question;
  const { data, host, notices } = usePanel();
  const { run, isBusy } = useAsyncAction();
  const [drafts, setDrafts] = useRemembered('needs.drafts', draftsSchema);
  const { step, answers } = drafts[id] ?? { step: 0, answers: prompts.map(({ type }) => BLANK[type]) };
  const save = (draft: Draft): void => {
    const open = Object.entries(drafts).filter(([key]) => queue.some((one) => one.id === key));
    setDrafts({ ...Object.fromEntries(open), [id]: draft });
  };

  const card = useRef<HTMLElement>(null);
  const shownStep = useRef(step);
  useLayoutEffect(() => {
    const field =
      card.current?.querySelector<HTMLElement>(':checked') ??
      card.current?.querySelector<HTMLElement>('textarea, input');
    if (step !== shownStep.current) field?.focus();
    shownStep.current = step;
  }, [step]);

  const [prompt, answer = null] = [prompts[step], answers[step]];
  const isLast = step === prompts.length - 1;
  const canGoOn = answer !== null && isSteady && !isBusy && host.role !== 'viewer';
  function goOn(): void {
    if (!canGoOn) return;
    if (!isLast) return save({ step: step + 1, answers });
    const given = answers.filter((one) => one !== null);
    run(() => notices.decide(data.call('questions.answer', { id, answers: given })));
  }
  const cancel = (): void => run(() => notices.decide(data.call('questions.cancel', { id })));

  return (
    <article
      ref={card}
      id={`card-${id}`}
      class="card"
      tabIndex={-1}
      aria-label={`Question: ${oneLine(title)}`}
    >
      <header class="card-header">
        <Icon name="question" />
        <h3>{oneLine(title)}</h3>
        <Countdown until={expiresAt} />
      </header>
      <p class="muted">
        From <strong>{oneLine(caller)}</strong>
        {inWorktree(question.worktree)}
        {prompts.length > 1 && ` · Step ${step + 1} of ${prompts.length}`}
      </p>
      {prompt && (
        <PromptField
          key={step}
          prompt={prompt}
          answer={answer}
          onAnswer={(given) => save({ step, answers: answers.with(step, given) })}
          onEnter={goOn}
        />
      )}
      {host.role === 'viewer' ? (
        <p class="muted">A viewer cannot answer.</p>
      ) : (
        <div class="buttons">
          <Button kind="primary" disabled={!canGoOn} onClick={goOn}>
            {isLast ? 'Submit' : 'Next'}
          </Button>
          {prompts.length > 1 && (
            <Button disabled={step === 0} onClick={() => save({ step: step - 1, answers })}>
              Back
            </Button>
          )}
          <Button disabled={isBusy || !isSteady} onClick={cancel}>
            Cancel
          </Button>
        </div>
      )}
      {queue.length > 1 && <PlaceInQueue question={question} queue={queue} onChoose={onChoose} />}
    </article>
  );
}

function PlaceInQueue({ question, queue, onChoose }: Omit<Props, 'isSteady'>): VNode {
  const place = queue.indexOf(question);
  const turnTo = (step: number) => () => onChoose(queue.at((place + step) % queue.length)?.id ?? '');
  return (
    <p class="line centred muted">
      <span class="grow">
        {place + 1} of {queue.length} in the queue
      </span>
      <IconButton icon="chevron-left" label="Earlier in the queue" onClick={turnTo(-1)} />
      <IconButton icon="chevron-right" label="Later in the queue" onClick={turnTo(1)} />
    </p>
  );
}

interface FieldProps {
  readonly prompt: Prompt;
  readonly answer: Answer | null;
  readonly onAnswer: (answer: Answer) => void;
  readonly onEnter: () => void;
}

function PromptField({
  prompt: { question, type, options = [] },
  answer,
  onAnswer,
  onEnter,
}: FieldProps): VNode {
  const name = useId();
  const ticked = Array.isArray(answer) ? answer : [];
  const toggled = (option: string): string[] =>
    options.filter((one) => ticked.includes(one) !== (one === option));
  const choices =
    type === 'confirm'
      ? [true, false].map((value) => ({
          label: value ? 'Yes' : 'No',
          checked: answer === value,
          gives: value,
        }))
      : options.map((option) =>
          type === 'select'
            ? { label: option, checked: answer === option, gives: option }
            : { label: option, checked: ticked.includes(option), gives: toggled(option) },
        );

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) onEnter();
  }

  return (
    <fieldset onKeyDown={onKeyDown}>
      <legend id={name}>{revealHidden(question)}</legend>
      {type === 'text' ? (
        <textarea
          aria-labelledby={name}
          rows={2}
          maxLength={100_000}
          placeholder="Shift+Enter adds a line"
          value={typeof answer === 'string' ? answer : ''}
          onInput={({ currentTarget }) => onAnswer(currentTarget.value)}
        />
      ) : (
        choices.map(({ label, checked, gives }, index) => (
          <label key={index} class="choice">
            <input
              type={type === 'multi-select' ? 'checkbox' : 'radio'}
              name={name}
              checked={checked}
              onChange={() => onAnswer(gives)}
            />
            <span>{revealHidden(label)}</span>
          </label>
        ))
      )}
    </fieldset>
  );
}
