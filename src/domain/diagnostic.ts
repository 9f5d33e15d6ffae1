import * as z from 'zod';

export const diagnosticSchema = z.object({
  severity: z.enum(['error', 'warning']),
  message: z.string(),
  fix: z.string().optional(),
  /** Relative to the workspace, with forward slashes; or a URL. */
  file: z.string().optional(),
  /** Counted from 1. */
  line: z.number().optional(),
  /** What inside the file is meant, such as `GET /orders` or `api.baseUrl`. */
  place: z.string().optional(),
});
export type Diagnostic = z.infer<typeof diagnosticSchema>;

/** What is wrong with a tool, with what code needs in order to place it and to group it. */
export const toolDiagnosticSchema = z.object({
  message: z.string(),
  /** The same for every diagnostic of its sort, such as `vague-description`. */
  rule: z.string().optional(),
  /** The keys that lead to it in the tool's file, from the outermost inward. */
  keyPath: z.array(z.string()).optional(),
});
export type ToolDiagnostic = z.infer<typeof toolDiagnosticSchema>;

const errorCodeSchema = z.enum([
  'invalid',
  'unauthorized',
  'forbidden',
  'not_found',
  'conflict',
  'expired',
  'too_large',
  'missing_secret',
  'unavailable',
  'internal',
]);
export type ErrorCode = z.infer<typeof errorCodeSchema>;

export const errorDiagnosticSchema = diagnosticSchema.omit({ severity: true }).extend({
  code: errorCodeSchema,
  /** What is wrong with each argument of a call. The message lists them too. */
  faults: z.array(z.string()).optional(),
});
export type ErrorDiagnostic = z.infer<typeof errorDiagnosticSchema>;
