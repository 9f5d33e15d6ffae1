import { randomUUID } from 'node:crypto';
import type { Caller } from '../domain/caller.ts';
import { ForgeError } from '../domain/errors.ts';
import { canonicalJson } from '../domain/json.ts';
import type { Logger } from '../domain/logger.ts';
import type { Answer, Question, StoredQuestion } from '../domain/question.ts';
import type { Store } from '../store/store.ts';
import { diagnoseAnswers } from './answers.ts';
import { MAX_PENDING_QUESTIONS_PER_KEY } from './limits.ts';
import { lifetime, PendingRequests } from './pending-requests.ts';

export function shownQuestion({ keyId: _keyId, ...question }: StoredQuestion): Question {
  return question;
}

export const DISMISSED = 'The user dismissed the question.';

const auditAs =
  (action: string) =>
  ({ id, caller }: StoredQuestion) => ({ action, subject: `a question of ${caller} (${id})` });

export class Questions extends PendingRequests<StoredQuestion> {
  constructor(
    private readonly store: Store,
    logger: Logger,
  ) {
    super('question', store.questions, logger);
  }

  /** Queues a question, unless its caller has the same one open. Undefined past the limit. */
  open(
    { title, questions, worktree }: Pick<Question, 'title' | 'questions' | 'worktree'>,
    { keyId, name: caller }: Caller,
    expirySeconds: number,
  ): Promise<StoredQuestion | undefined> {
    return this.store.exclusive(`questions ${keyId}`, async () => {
      const own = (await this.pending()).filter((question) => question.keyId === keyId);
      const same = own.find(
        (one) =>
          one.worktree === worktree &&
          one.title === title &&
          canonicalJson(one.questions) === canonicalJson(questions),
      );
      if (same || own.length >= MAX_PENDING_QUESTIONS_PER_KEY) return same;

      const id = randomUUID();
      const question: StoredQuestion = {
        id,
        title,
        questions,
        caller,
        ...(worktree !== undefined && { worktree }),
        keyId,
        status: 'PENDING',
        ...lifetime(expirySeconds),
      };
      await this.records.put(id, question);
      return question;
    });
  }

  answer(id: string, by: string, answers: Answer[]): Promise<StoredQuestion> {
    return this.settle(
      id,
      by,
      ({ questions }) => {
        const diagnostic = diagnoseAnswers(questions, answers);
        if (diagnostic) throw new ForgeError('invalid', diagnostic);
        return { status: 'ANSWERED', answers };
      },
      auditAs('answer'),
    );
  }

  dismiss(id: string, by: string): Promise<StoredQuestion> {
    return this.settle(id, by, () => ({ status: 'CANCELLED', reason: DISMISSED }), auditAs('dismiss'));
  }
}
