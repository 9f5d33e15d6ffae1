import * as z from 'zod';
import { callQuerySchema, callRowSchema, toolResultSchema } from '../call.ts';
import { diagnosticSchema } from '../diagnostic.ts';
import { evidenceStateSchema } from '../evals.ts';
import { jsonObjectSchema } from '../json.ts';
import { riskLevelSchema } from '../risk.ts';
import { toolSchema, toolStateSchema } from '../tool.ts';
import { alertSchema, changeSchema, exposureSchema, promotionChangeSchema } from '../trust.ts';
import { nothing } from './server.ts';

const names = z.array(z.string());
const refusals = z.array(z.object({ name: z.string(), reason: z.string() }));
/** A name with a revision stands for that revision. `all` takes candidates only. */
const selection = z.object({ all: z.boolean().optional(), names: names.optional() });
const invocation = z.object({ name: z.string(), arguments: jsonObjectSchema.default({}) });

const toolSummarySchema = z.object({
  name: z.string(),
  state: toolStateSchema,
  /** The API's name, or the MCP server's. */
  api: z.string(),
  method: z.string(),
  endpoint: z.string(),
  /** For a script tool, the highest of its own level and its requests'. */
  risk: riskLevelSchema,
  isScripted: z.boolean().optional(),
  file: z.string(),
  /** It is quarantined, or a teammate promoted it and nobody here has accepted it. */
  needsTrust: z.boolean().optional(),
  hasRevision: z.boolean(),
  /** Why its revision must be made again before it can be promoted. */
  revisionOutdated: z.string().optional(),
  /** The fingerprint of the version that was accepted last, or else of its file. */
  version: z.string().optional(),
  evidence: evidenceStateSchema,
});
export type ToolSummary = z.infer<typeof toolSummarySchema>;

const completionSchema = z.object({
  name: z.string(),
  kind: z.enum(['method', 'field']),
  /** A few words, such as a type or an operation. */
  detail: z.string(),
  description: z.string(),
});
export type Completion = z.infer<typeof completionSchema>;

export const toolOperations = {
  tools: {
    input: nothing,
    output: z.object({ tools: z.array(toolSummarySchema), diagnostics: z.array(diagnosticSchema) }),
  },
  tool: { input: z.object({ name: z.string() }), output: z.object({ tool: toolSchema }) },
  /** What may be typed in a tool's script, after the text `before`. */
  complete: {
    input: z.object({ name: z.string(), before: z.string() }),
    output: z.object({ completions: z.array(completionSchema) }),
  },
  search: {
    input: z.object({ query: z.string(), limit: z.int().positive().default(10) }),
    output: z.object({ tools: z.array(toolSummarySchema.extend({ description: z.string() })) }),
  },
  /** What `promote` would accept, for a person to read first. */
  'promote.review': {
    input: selection,
    output: z.object({
      changes: z.array(promotionChangeSchema),
      refused: refusals,
      exposures: z.array(exposureSchema),
    }),
  },
  promote: {
    /** With `ids` from `promote.review`, it accepts exactly those or nothing. Only a script may leave them out. */
    input: selection.extend({ ids: names.optional() }),
    output: z.object({
      promoted: names,
      refused: refusals,
      /** The promoted tools that differ from an accepted version, or carry a warning. */
      changes: z.array(promotionChangeSchema).default([]),
      /** The served tools whose revisions still wait. */
      waitingRevisions: names,
      /** Set when this also accepted the config. */
      exposures: z.array(exposureSchema).optional(),
    }),
  },
  retire: {
    /** `versions` holds each tool's `version` as it was shown. Another one now is a conflict. */
    input: z.object({ names, versions: z.record(z.string(), z.string().optional()).optional() }),
    output: z.object({ retired: names }),
  },
  review: {
    /** `compare` drafts each new tool again. That may fetch a spec, so it is only for a review that a person asked for. */
    input: z.object({ compare: z.boolean().optional() }),
    output: z.object({ changes: z.array(changeSchema), exposures: z.array(exposureSchema) }),
  },
  /** Accepts the changes that `review` showed. One that has changed since is a conflict. */
  trust: {
    input: z.object({ ids: names }),
    output: z.object({
      accepted: names,
      /** What each newly accepted server that takes a sign-in named as its issuer, or why it named none. */
      issuers: z
        .array(
          z.object({ server: z.string(), issuer: z.string().optional(), problem: z.string().optional() }),
        )
        .optional(),
    }),
  },
  /** Puts the accepted content back, and keeps the edited file in the state folder. */
  restore: { input: z.object({ id: z.string() }), output: z.object({ keptAt: z.string() }) },
  alerts: { input: nothing, output: z.object({ alerts: z.array(alertSchema) }) },
  /** Makes a call through the gateway, and waits for as long as its approval does. */
  call: { input: invocation, output: toolResultSchema },
  /** The request that a call would send. */
  preview: { input: invocation, output: z.object({ request: z.string() }) },
  log: { input: callQuerySchema, output: z.object({ calls: z.array(callRowSchema) }) },
};

/** The input that retires these tools as they were listed. */
export function retirementOf(tools: readonly ToolSummary[]): z.input<typeof toolOperations.retire.input> {
  return {
    names: tools.map(({ name }) => name),
    versions: Object.fromEntries(tools.map(({ name, version }) => [name, version])),
  };
}
