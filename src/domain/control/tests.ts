import * as z from 'zod';
import { diagnosticSchema } from '../diagnostic.ts';
import { jsonObjectSchema } from '../json.ts';
import { testNameSchema, testReportSchema } from '../tool-test.ts';

export const testOperations = {
  /** Without names, every tool that has tests. `live` and `update` repeat the reads against the API. */
  test: {
    input: z.object({
      names: z.array(z.string()).optional(),
      mode: z.enum(['replay', 'live', 'update']).default('replay'),
      /** In a live run, other data of the same form is no difference. */
      ignoreData: z.boolean().optional(),
    }),
    /** `diagnostics` holds the files that could not be run. */
    output: z.object({ tests: z.array(testReportSchema), diagnostics: z.array(diagnosticSchema) }),
  },
  /** Calls a promoted tool without sending a write, and keeps the call as a test. */
  record: {
    input: z.object({
      tool: z.string(),
      arguments: jsonObjectSchema,
      name: testNameSchema.optional(),
      expectFailure: z.boolean().optional(),
    }),
    output: z.object({
      file: z.string(),
      name: z.string(),
      replaced: z.boolean(),
      replies: z.number(),
      plannedWrites: z.number(),
      bytes: z.number(),
    }),
  },
};
