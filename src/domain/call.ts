import * as z from 'zod';
import { riskLevelSchema } from './risk.ts';

export const outcomeSchema = z.enum([
  'ok',
  'unknown_tool',
  'invalid',
  'quarantined',
  'rate_limited',
  'pending',
  'denied',
  'expired',
  'cancelled',
  'upstream_error',
  'blocked',
]);
export type Outcome = z.infer<typeof outcomeSchema>;

/** Another server's advice on a part. It never bears on risk. */
const annotations = z
  .object({
    audience: z.array(z.enum(['user', 'assistant'])).optional(),
    priority: z.number().min(0).max(1).optional(),
    lastModified: z.iso.datetime({ offset: true }).optional(),
  })
  .optional()
  .catch(undefined);

export const contentSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string(), annotations }),
  z.object({ type: z.literal('image'), data: z.string(), mimeType: z.string(), annotations }),
  z.object({ type: z.literal('audio'), data: z.string(), mimeType: z.string(), annotations }),
  z.object({
    type: z.literal('resource'),
    resource: z.union([
      z.object({ uri: z.string(), mimeType: z.string().optional(), blob: z.string() }),
      z.object({ uri: z.string(), mimeType: z.string().optional(), text: z.string() }),
    ]),
    annotations,
  }),
  z.object({
    type: z.literal('resource_link'),
    uri: z.string(),
    name: z.string(),
    title: z.string().optional(),
    description: z.string().optional(),
    mimeType: z.string().optional(),
    size: z.number().optional(),
    annotations,
  }),
]);
export type Content = z.infer<typeof contentSchema>;

export const CALL_META = 'forge/call';

/** In the `_meta` of a progress notification, and true, while its call waits for a person to approve it. */
export const AWAITS_APPROVAL_META = 'forge/awaitsApproval';

export const callMetaSchema = z.object({
  outcome: outcomeSchema,
  riskLevel: riskLevelSchema,
  approvalRequired: z.boolean(),
  /** In milliseconds. */
  executionTime: z.number(),
  pendingId: z.string().optional(),
  /** The end of a refusal's text, which names the tool to call next. Forge's chat does not show it to a person. */
  advice: z.string().optional(),
});
export type CallMeta = z.infer<typeof callMetaSchema>;

/** What the gateway answers, in the shape of MCP's `CallToolResult`. */
export const toolResultSchema = z.object({
  content: z.array(contentSchema),
  isError: z.literal(true).optional(),
  _meta: z.object({ [CALL_META]: callMetaSchema }),
});
export type ToolResult = z.infer<typeof toolResultSchema>;

export function textContent(text: string): Content {
  return { type: 'text', text };
}

export function textOf(content: readonly Content[]): string {
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
}

/** What stands in for a secret or a redacted value. */
export const MASK = '[REDACTED]';

/** A row of `mcp_call_log`. */
export const callRowSchema = z.object({
  id: z.number(),
  tool_name: z.string(),
  called_at: z.string(),
  input_json: z.string().nullable(),
  output_json: z.string().nullable(),
  status_code: z.number().nullable(),
  latency_ms: z.number(),
  error: z.string().nullable(),
  /** A write is `running` from just before it is sent, and `unknown` if its server died meanwhile. */
  outcome: z.enum([...outcomeSchema.options, 'running', 'unknown']),
  caller: z.string(),
  risk_level: riskLevelSchema.nullable(),
  assessment_json: z.string().nullable(),
  approval_id: z.string().nullable(),
  /** Shared by all the rows of one call of a script. Rows from before format 2 lack this and `run_part`. */
  run_id: z.string().nullable().default(null),
  /** The script's own row, one of its reads, or a write of its plan. A `preview` is a read that Forge made itself. */
  run_part: z.enum(['script', 'read', 'write', 'preview']).nullable().default(null),
  /** Null where the config had no profiles. */
  profile: z.string().nullable().default(null),
  /** The git worktree that the call was made in. */
  worktree: z.string().nullable().default(null),
});
export type CallRow = z.infer<typeof callRowSchema>;
export type NewCallRow = Omit<CallRow, 'id'>;

export const UNKNOWN_RESULT =
  'Forge stopped while this write was under way, so its result is unknown. It was not sent again.';

/** How many runs one query may name, and how many of their rows are read at a time. */
export const RUN_PAGE_SIZE = 2000;

export const callQuerySchema = z.object({
  tool: z.string().optional(),
  approvalId: z.string().optional(),
  runId: z.string().optional(),
  /** Only rows of any of these runs. */
  runIds: z.array(z.string()).min(1).max(RUN_PAGE_SIZE).optional(),
  /** Gives a script's reads and writes without their results, and with only the start of their arguments. */
  abridged: z.boolean().optional(),
  /** Gives every row without its arguments and its result. */
  withoutBodies: z.boolean().optional(),
  /** Only rows with a smaller id, for the next page. */
  before: z.int().optional(),
  limit: z.int().positive().default(50),
});
export type CallQuery = z.infer<typeof callQuerySchema>;

/** Outcomes in which the tool or its API failed. A denial or a rate limit is not a failure. */
const FAILURES = new Set<CallRow['outcome']>(['upstream_error', 'invalid', 'blocked', 'unknown']);

export const isFailure = ({ outcome }: CallRow): boolean => FAILURES.has(outcome);

/** A row gets its id when its call ends, so a slow call's is higher than that of calls made after it. */
export function newestFirst(a: CallRow, b: CallRow): number {
  return Number(a.called_at < b.called_at) - Number(a.called_at > b.called_at) || b.id - a.id;
}

/** How a caller wants a result, beside the tool's own arguments. */
export const resultViewSchema = z.object({
  /** JMESPath. It is applied after the tool's own `select` and redaction, and before the cut. */
  select: z.string().optional(),
  /** Makes the result one list of the items of so many pages. */
  pages: z.union([z.int().positive(), z.literal('all')]).optional(),
});
export type ResultView = z.infer<typeof resultViewSchema>;

/** What running a tool gave. The gateway verifies it, logs it and makes it a result. */
export interface Execution {
  readonly outcome: Outcome;
  readonly content: readonly Content[];
  readonly statusCode?: number;
  /** One line on the cause, for the log. It holds nothing of the reply's body. */
  readonly error?: string;
  /** What to do about `error`, where the API gave no reply. */
  readonly fix?: string;
  readonly advice?: CallMeta['advice'];
  readonly pendingId?: string;
  /** Set on a write that was cut off, and may or may not have happened. Its row's outcome is `unknown`. */
  readonly isUnknown?: boolean;
  /** Set on a request that failed before any of it was sent. */
  readonly isUnsent?: boolean;
  /**
   * The result as verifiers see it: shaped and redacted, but not cut. It is valid JSON with exact numbers,
   * in which a reply of other text is one string.
   */
  readonly json?: () => string;
  /** The later parts of `content` that still hold for a result which is made anew from `json`, such as a warning. */
  readonly notes?: readonly string[];
  /** The first part of `content` is only the start of the result. */
  readonly isCut?: boolean;
  /** Set on a list of several pages that may lack items. It says why. */
  readonly shortfall?: string;
  /** The reply is one page of a list, and the API says that another follows. */
  readonly hasNextPage?: boolean;
}
