import * as vscode from 'vscode';
import type { Answer, Prompt, Question } from '../../domain/question.ts';
import { count, oneLine } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { QUOTE_LENGTH } from '../limits.ts';
import type { Panel } from '../panel/panel.ts';
import type { Sources } from '../source.ts';
import { registerCommand } from '../ui/commands.ts';
import { notify } from '../ui/notify.ts';
import { plainLabel, withoutLinks } from '../ui/plain-text.ts';
import { decide, PendingRequests, type PendingRequest, type RequestKind } from './pending.ts';

type PendingQuestion = PendingRequest<Question>;

const QUESTIONS: RequestKind<Question> = {
  list: async (source) => (await source.call('questions.list', {})).questions,
  itemIn: (event) => (event.type === 'question' ? event.question : undefined),
};

const drafts = new WeakMap<PendingQuestion, DraftAnswer>();

export function registerQuestions(context: vscode.ExtensionContext, servers: Sources[], panel: Panel): void {
  const pending = new PendingRequests(servers, QUESTIONS, (asked) => {
    if (!panel.showsInboxOf(asked.source)) offer(asked);
  });
  context.subscriptions.push(pending);
  registerCommand(context, 'forge.showQuestions', async () => {
    if (pending.all.length === 0) return notify('info', 'No question waits for an answer.');
    for (const asked of pending.all) if (!asked.settled.aborted && !(await answer(asked))) return;
  });
}

/** The steps open only on a click. If they took the focus, the user's typing could become an answer. */
function offer(asked: PendingQuestion): void {
  const { source, item } = asked;
  const [first, ...others] = item.questions;
  const more = others.length > 0 ? ` (and ${count(others.length, 'more question')})` : '';
  const asks = `${source.qualify(`"${item.caller}"${inWorktree(item.worktree)} asks`)}: ${oneLine(first?.question ?? item.title, QUOTE_LENGTH)}`;
  notify('info', `${asks}${more} · ${item.id.slice(-6)}`, {
    Answer: () => answer(asked),
    Dismiss: () => decide(source.call('questions.cancel', { id: item.id })),
  });
}

/**
 * False if the user left the steps. Any other quick input closes them too, so leaving does not dismiss the question.
 */
async function answer(asked: PendingQuestion): Promise<boolean> {
  const { source, item, settled } = asked;
  const draft = drafts.get(asked) ?? { step: 0, answers: [] };
  drafts.set(asked, draft);
  if (await fillIn(item, draft, settled)) {
    await decide(source.call('questions.answer', { id: item.id, answers: draft.answers }));
    return true;
  }
  if (settled.aborted) notify('info', 'Too late: that question has expired, or was settled elsewhere.');
  else offer(asked);
  return settled.aborted;
}

/** The answers so far. They outlive the quick input, so that nothing typed is lost when it closes. */
export interface DraftAnswer {
  step: number;
  answers: Answer[];
}

interface Step {
  input: vscode.InputBox | vscode.QuickPick<Choice>;
  /** Undefined while nothing is chosen. */
  read(): Answer | undefined;
}

interface Choice extends vscode.QuickPickItem {
  value: string | boolean;
}

const YES_OR_NO: Choice[] = [
  { label: 'Yes', value: true },
  { label: 'No', value: false },
];

/** Walks through the prompts. False if the person leaves, or the question is settled meanwhile. */
export async function fillIn(question: Question, draft: DraftAnswer, settled: AbortSignal): Promise<boolean> {
  let shown: Step | undefined;
  const hide = (): void => shown?.input.hide();
  settled.addEventListener('abort', hide);
  try {
    for (let prompt; (prompt = question.questions[draft.step]);) {
      if (settled.aborted) return false;
      const previous = shown;
      shown = stepFor(prompt, draft.answers[draft.step]);
      const moved = show(shown, question, draft.step);
      previous?.input.dispose();
      const move = await moved;
      const answer = shown.read();
      if (answer !== undefined) draft.answers[draft.step] = answer;
      if (move === 'leave') return false;
      draft.step += move === 'next' ? 1 : -1;
    }
    draft.step = 0;
    return true;
  } finally {
    settled.removeEventListener('abort', hide);
    shown?.input.dispose();
  }
}

function show(step: Step, question: Question, index: number): Promise<'next' | 'back' | 'leave'> {
  const { input } = step;
  input.title = oneLine(question.title);
  input.ignoreFocusOut = true;
  input.buttons = index > 0 ? [vscode.QuickInputButtons.Back] : [];
  if (question.questions.length > 1) {
    input.step = index + 1;
    input.totalSteps = question.questions.length;
  }
  return new Promise((resolve) => {
    input.onDidAccept(() => step.read() !== undefined && resolve('next'));
    input.onDidTriggerButton(() => resolve('back'));
    input.onDidHide(() => resolve('leave'));
    input.show();
  });
}

function stepFor(prompt: Prompt, earlier: Answer | undefined): Step {
  const step = prompt.type === 'text' ? textStep(earlier) : choiceStep(prompt, earlier);
  step.input.prompt = withoutLinks(prompt.question);
  return step;
}

function textStep(earlier: Answer | undefined): Step {
  const input = vscode.window.createInputBox();
  input.value = typeof earlier === 'string' ? earlier : '';
  return { input, read: () => input.value };
}

function choiceStep({ type, options = [] }: Prompt, earlier: Answer | undefined): Step {
  const input = vscode.window.createQuickPick<Choice>();
  input.items =
    type === 'confirm' ? YES_OR_NO : options.map((value) => ({ label: plainLabel(value), value }));
  const chosen = input.items.filter(({ value }) => [earlier].flat().includes(value));
  if (type === 'multi-select') {
    input.canSelectMany = true;
    input.selectedItems = chosen;
    return { input, read: () => input.selectedItems.map(({ value }) => String(value)) };
  }
  if (chosen.length > 0) input.activeItems = chosen;
  return { input, read: () => (input.selectedItems[0] ?? input.activeItems[0])?.value };
}
