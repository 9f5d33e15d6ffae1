import * as z from 'zod';

/** Stands for the model's name when evals were ranked by search, for want of a model. */
export const BY_SEARCH = 'search (no model)';

export const evalScoreSchema = z.object({
  model: z.string(),
  /** Of the eval file and of what the model saw of the tool. An edit to either makes the score stale. */
  hash: z.string(),
  passed: z.number(),
  total: z.number(),
});

/** What was shown about a tool. A tool that went through the workshop has a goal. */
export const evidenceSchema = z.object({
  goal: z.string().optional(),
  skeptic: z.array(z.object({ question: z.string(), answer: z.string() })).optional(),
  trial: z.enum(['call', 'dry run']).optional(),
  evals: evalScoreSchema.optional(),
  verifiers: z.array(z.string()).optional(),
  /** The stages whose gates a person skipped. */
  skipped: z.array(z.string()).optional(),
});
export type Evidence = z.infer<typeof evidenceSchema>;

export const evidenceStateSchema = z.enum(['none', 'fresh', 'stale', 'failing']);
export type EvidenceState = z.infer<typeof evidenceStateSchema>;
