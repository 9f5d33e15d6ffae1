import * as z from 'zod';

const promptSchema = z.object({
  question: z.string(),
  type: z.enum(['text', 'select', 'multi-select', 'confirm']),
  options: z.array(z.string()).optional(),
});
export type Prompt = z.infer<typeof promptSchema>;

export const answerSchema = z.union([z.string().max(100_000), z.array(z.string()), z.boolean()]);
export type Answer = z.infer<typeof answerSchema>;

/** One call of `ask_user`: a few prompts that a person answers together. */
export const questionSchema = z.object({
  id: z.string(),
  title: z.string(),
  questions: z.array(promptSchema),
  caller: z.string(),
  /** The git worktree that it was asked in. */
  worktree: z.string().optional(),
  status: z.enum(['PENDING', 'ANSWERED', 'EXPIRED', 'CANCELLED']),
  createdAt: z.string(),
  expiresAt: z.string(),
  answers: z.array(answerSchema).optional(),
  decidedBy: z.string().optional(),
  decidedAt: z.string().optional(),
  reason: z.string().optional(),
});
export type Question = z.infer<typeof questionSchema>;

export const storedQuestionSchema = questionSchema.extend({ keyId: z.string() });
export type StoredQuestion = z.infer<typeof storedQuestionSchema>;
