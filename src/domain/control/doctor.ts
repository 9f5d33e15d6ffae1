import * as z from 'zod';
import { diagnosticSchema } from '../diagnostic.ts';
import { routeSchema } from '../operation.ts';

export const SUBJECTS = {
  config: 'Config',
  trust: 'Trust',
  secrets: 'Secrets',
  api: 'API',
  port: 'Port',
  store: 'Store',
} as const;

/** What a person can do about a failed check. An editor offers each as a button. */
const remedySchema = z.enum(['connect', 'open', 'trust', 'secret', 'baseUrl', 'auth', 'restart']);
export type Remedy = z.infer<typeof remedySchema>;

const checkResultSchema = diagnosticSchema.omit({ severity: true }).extend({
  subject: z.enum(['config', 'trust', 'secrets', 'api', 'port', 'store']),
  status: z.enum(['ok', 'warning', 'error', 'skipped']),
  remedies: z.array(remedySchema).optional(),
  /** The names of the secrets that it is about. */
  secrets: z.array(z.string()).optional(),
  /** The read that an API answered. */
  route: routeSchema.optional(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

export const doctorOperations = {
  /** Checks the whole set-up, or with `api` only the connection to that one. It sends nothing but reads. */
  doctor: {
    input: z.object({ api: z.string().optional() }),
    output: z.object({ findings: z.array(checkResultSchema) }),
  },
};
