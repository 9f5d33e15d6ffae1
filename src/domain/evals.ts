import * as z from 'zod';
import { jsonObjectSchema } from './json.ts';
import { fileHeader } from './tool.ts';

/** Of each kind, in one tool's file. */
export const MAX_EVAL_PROMPTS = 200;
export const MAX_EVAL_PROMPT_LENGTH = 4000;
export const MAX_EVAL_REPEAT = 20;

const prompt = z.string().min(1).max(MAX_EVAL_PROMPT_LENGTH);

export const evalsSchema = z.strictObject({
  ...fileHeader,
  shouldPick: z
    .array(z.strictObject({ prompt, arguments: jsonObjectSchema.optional() }))
    .max(MAX_EVAL_PROMPTS)
    .describe('Prompts for which a model should call this tool, with at least these arguments.'),
  shouldNotPick: z
    .array(z.strictObject({ prompt }))
    .max(MAX_EVAL_PROMPTS)
    .describe('Near misses, for which a model should leave this tool alone.'),
});
export type Evals = z.infer<typeof evalsSchema>;
