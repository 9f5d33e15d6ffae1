import * as z from 'zod';
import type { Forge } from '../core/forge.ts';
import type { Execution } from '../domain/call.ts';
import { messageOf } from '../domain/errors.ts';
import type { Answer, Prompt, Question, StoredQuestion } from '../domain/question.ts';
import { holdMs, pending, withProgress } from '../gateway/hold.ts';
import { failure, success } from '../gateway/result.ts';
import { exemptTool, type CallContext, type GatewayTool } from '../gateway/tool.ts';
import { waitFor } from '../inbox/deadlines.ts';
import { MAX_PENDING_QUESTIONS_PER_KEY } from '../inbox/limits.ts';
import { decisionOf, formOf, type FormDecision } from './question-form.ts';

type Asked = Pick<Question, 'title' | 'questions'>;

const WAITING = 'Waiting for the user to answer';
const SHUT_DOWN = 'Forge shut down before the user answered.';
const WITHDRAWN = 'The call was cancelled before the user answered.';
const NO_GUESSING = 'Do not guess the answer.';

const prompt = z
  .strictObject({
    question: z.string().min(1).max(2000),
    type: z
      .enum(['text', 'select', 'multi-select', 'confirm'])
      .optional()
      .describe('Default: select with options, else text.'),
    options: z.array(z.string().min(1).max(500)).max(100).optional(),
  })
  .refine(({ type, options }) => (type !== 'select' && type !== 'multi-select') || Boolean(options?.length), {
    path: ['options'],
    message: 'Give the options to choose from',
  })
  .transform(({ question, options = [], type = options.length > 0 ? 'select' : 'text' }): Prompt => {
    const hasChoices = type === 'select' || type === 'multi-select';
    return hasChoices ? { question, type, options: [...new Set(options)] } : { question, type };
  });

export function askUser(forge: Forge): GatewayTool {
  return exemptTool({
    name: 'ask_user',
    description:
      'Asks the user one or more questions and returns the answers within this call. Use it when a choice or a missing fact blocks you, instead of ending your turn. Never ask for a password or a key.',
    input: z.strictObject({
      title: z.string().max(200).optional(),
      questions: z.array(prompt).min(1).max(20),
    }),
    effect: 'read',
    run: ({ title, questions }, context) =>
      ask(forge, { title: title || 'An agent has a question', questions }, context),
  });
}

/** Every question waits in the inbox. With no editor attached, the client's form is a second place to answer it. */
async function ask(forge: Forge, asked: Asked, context: CallContext): Promise<Execution> {
  const { questions } = forge.pipeline;
  const closeForm = new AbortController();
  const form = forge.clients.hasEditor ? undefined : showForm(asked, context, closeForm.signal);
  let question: StoredQuestion | undefined;
  try {
    // A client without a session has left to show the form. Until it calls again, nobody could collect an answer.
    if (context.signal.aborted) return unanswered(WITHDRAWN);
    question = await questions.open(
      { ...asked, worktree: forge.registry.worktree },
      context.caller,
      forge.registry.current.config.approvals.expirySeconds,
    );
  } finally {
    if (!question) closeForm.abort();
  }
  if (!question) {
    return failure(
      'rate_limited',
      `${MAX_PENDING_QUESTIONS_PER_KEY} of your questions are open. Wait for their answers first.`,
    );
  }
  if (form) void followForm(forge, question, form, closeForm);

  const answer = await waitForAnswers(forge, question, context);
  if (!context.signal.aborted) return answer;
  if (!questions.isAwaited(question.id))
    await questions.withdraw(question.id, context.caller.name, WITHDRAWN);
  return answer.outcome === 'pending' ? unanswered(WITHDRAWN) : answer;
}

/** Undefined where the client has no forms. One that fails to show this one has decided nothing. */
function showForm(
  { title, questions }: Asked,
  { elicit }: CallContext,
  signal: AbortSignal,
): Promise<FormDecision | undefined> | undefined {
  return elicit?.(title, formOf(questions), signal).then(
    (response) => decisionOf(questions, response),
    () => undefined,
  );
}

/** Outlives the call. The form settles the question, or is closed once something else has. */
async function followForm(
  { pipeline: { questions, stopping }, logger }: Forge,
  question: StoredQuestion,
  form: Promise<FormDecision | undefined>,
  closeForm: AbortController,
): Promise<void> {
  // Not `questions.wait`, which would count as a call that still wants the answer.
  const waitOptions = { ms: Infinity, signals: [stopping, closeForm.signal] };
  void waitFor(questions.records, question, isSettled, waitOptions).then(() => closeForm.abort());
  const decision = await form;
  closeForm.abort();
  if (!decision) return;
  try {
    // The audit log is for keys that decide, and a form comes from the agent's side.
    await questions.settle(question.id, `the form of ${question.caller}`, () => decision);
  } catch (error) {
    logger.warn(`A form's answer to question ${question.id} was not taken: ${messageOf(error)}`);
  }
}

function isSettled({ status }: StoredQuestion): boolean {
  return status !== 'PENDING';
}

async function waitForAnswers(
  forge: Forge,
  start: StoredQuestion,
  context: CallContext,
  nextAttempt?: number,
): Promise<Execution> {
  const { questions, stopping } = forge.pipeline;
  const waitOptions = {
    ms: holdMs(forge.registry.current.config, context),
    signals: [context.signal, stopping],
  };
  const question = await withProgress(
    context,
    { message: WAITING },
    questions.wait(start, isSettled, waitOptions),
  );
  switch (question.status) {
    case 'ANSWERED':
      return answered(question.questions, question.answers ?? []);
    case 'EXPIRED':
      return failure('expired', `The user did not answer in time. ${NO_GUESSING}`);
    case 'CANCELLED':
      return unanswered(question.reason ?? WITHDRAWN);
    case 'PENDING': {
      // When one of a team's replicas stops, the others carry the question on.
      const isOver =
        stopping.aborted && !forge.isReplica && (await questions.withdraw(question.id, 'forge', SHUT_DOWN));
      return isOver
        ? unanswered(SHUT_DOWN)
        : pending(
            question.id,
            `The user has not answered yet. The question waits in Forge's inbox. ${NO_GUESSING}`,
            nextAttempt,
          );
    }
  }
}

function answered(prompts: readonly Prompt[], answers: readonly Answer[]): Execution {
  return success(
    JSON.stringify({ answers: prompts.map(({ question }, index) => ({ question, answer: answers[index] })) }),
  );
}

function unanswered(why: string): Execution {
  return failure('cancelled', `${why} ${NO_GUESSING}`);
}

export function waitForUser(forge: Forge): GatewayTool {
  const { approvals, questions, approvalStep } = forge.pipeline;
  return exemptTool({
    name: 'wait_for_user',
    description:
      'Waits on for a call that returned "pending", because a person has yet to approve it or answer it, and returns that call\'s own result. If this returns "pending" too, call it again with the arguments that it gives.',
    input: z.strictObject({
      id: z.string().max(100).describe('The id that the pending result gave.'),
      attempt: z
        .number()
        .optional()
        .describe('The attempt that the last pending result gave, if it gave one.'),
    }),
    effect: 'read',
    async run({ id, attempt = 1 }, context) {
      const { keyId } = context.caller;
      const approval = await approvals.records.get(id);
      if (approval?.owner.keyId === keyId)
        return approvalStep.wait(approval, context, forge.registry.current.config, attempt + 1);
      const question = await questions.records.get(id);
      if (question?.keyId === keyId) return waitForAnswers(forge, question, context, attempt + 1);
      return failure('invalid', 'None of your calls has this id. Use the id that the pending result gave.');
    },
  });
}
