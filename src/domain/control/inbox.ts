import * as z from 'zod';
import { approvalSchema, grantSchema, MAX_GRANT_MINUTES } from '../approval.ts';
import { errorDiagnosticSchema } from '../diagnostic.ts';
import { answerSchema, questionSchema } from '../question.ts';
import { nothing } from './server.ts';

const id = z.string();
const reason = z.string().max(2000).optional();
const grant = {
  grantMinutes: z.number().positive().max(MAX_GRANT_MINUTES).optional(),
  /** The arguments whose present values the grant is bound to. */
  same: z.array(z.string()).optional(),
};
/** The ids of the waiting calls that a new grant covers. They go on waiting until a person approves them. */
const covered = z.array(id);
const decided = z.object({ success: z.literal(true), approval: approvalSchema, covered: covered.optional() });
const answered = z.object({ success: z.literal(true), question: questionSchema });

export const inboxOperations = {
  'approvals.list': { input: nothing, output: z.object({ approvals: z.array(approvalSchema) }) },
  'approvals.approve': {
    input: z.object({ id, reason, ...grant }),
    output: decided,
  },
  'approvals.deny': { input: z.object({ id, reason }), output: decided },
  /** Decides several. If one may not be decided so, none is. One that was settled meanwhile is in `failed`. */
  'approvals.decide': {
    input: z.object({ ids: z.array(id).min(1), status: z.enum(['APPROVED', 'DENIED']), reason, ...grant }),
    output: z.object({
      success: z.boolean(),
      approvals: z.array(approvalSchema),
      failed: z.array(z.object({ id, problem: errorDiagnosticSchema })),
      covered,
    }),
  },
  'grants.list': { input: nothing, output: z.object({ grants: z.array(grantSchema) }) },
  'grants.revoke': { input: z.object({ id }), output: nothing },
  'questions.list': { input: nothing, output: z.object({ questions: z.array(questionSchema) }) },
  'questions.answer': { input: z.object({ id, answers: z.array(answerSchema) }), output: answered },
  'questions.cancel': { input: z.object({ id }), output: answered },
};
