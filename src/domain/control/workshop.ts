import * as z from 'zod';
import { chainSchema, useSchema } from '../chain.ts';
import { modelSchema } from '../config.ts';
import { diagnosticSchema, errorDiagnosticSchema, toolDiagnosticSchema } from '../diagnostic.ts';
import { MAX_EVAL_REPEAT } from '../evals.ts';
import { turnSchema } from '../model.ts';
import { httpMethodSchema, routeSchema } from '../operation.ts';
import { toolNameSchema } from '../tool.ts';
import { nothing } from './server.ts';

/** Every `forge_*` tool about a session answers with at least this, as JSON. */
export const sessionStateSchema = z.object({
  session: z.string(),
  /** One of `STAGES`, unless another version of Forge stored it. */
  stage: z.string(),
  status: z.enum(['open', 'promoted', 'dropped']),
  /** What the gates up to this stage still need. */
  missing: z.array(z.string()),
  tool: z.string().optional(),
  /** The files that the session has written, relative to the workspace. */
  files: z.array(z.string()),
  /** After a drop: the tool was there before the session, and still is. */
  toolRemains: z.boolean().optional(),
});
export type SessionState = z.infer<typeof sessionStateSchema>;

/** What `forge_start`, `forge_status` and `forge_advance` answer. The last leaves out `guide`. */
export const stageContextSchema = sessionStateSchema.extend({
  goal: z.string(),
  /** The workspace that the tool is written to. It comes with the guide. */
  folder: z.string().optional(),
  /** The base prompt. */
  guide: z.string().optional(),
  /** The stage's skill. */
  instructions: z.string(),
  /** What code found for this stage: matches, nearest tools, challenges, the draft, a sample reply. */
  facts: z.unknown().optional(),
  warnings: z.array(z.string()).optional(),
});
export type StageContext = z.infer<typeof stageContextSchema>;

const sessionViewSchema = sessionStateSchema.extend({
  goal: z.string(),
  updatedAt: z.string(),
  skipped: z.array(z.string()),
  /** Whether a person may go on although something is missing. */
  skippable: z.boolean(),
  /** Changes with the stage, the tool, the files and what is missing. */
  version: z.string(),
});
export type SessionView = z.infer<typeof sessionViewSchema>;

const checkDiagnosticSchema = diagnosticSchema.extend({
  ...toolDiagnosticSchema.shape,
  /** The diagnostics that the message joins. */
  parts: z.array(toolDiagnosticSchema).optional(),
});
export type CheckDiagnostic = z.infer<typeof checkDiagnosticSchema>;

const evalReportSchema = z.object({
  tool: z.string(),
  passed: z.number(),
  total: z.number(),
  cases: z.array(
    z.object({
      prompt: z.string(),
      shouldPick: z.boolean(),
      passed: z.number(),
      runs: z.number(),
      /** The tools that were picked, over all runs. */
      picked: z.array(z.string()),
      /** What went wrong, such as which tool was picked in error. */
      failures: z.array(z.string()),
    }),
  ),
});
export type EvalReport = z.infer<typeof evalReportSchema>;

const session = z.string();
/** With the `version` that was on screen, a move is a conflict once the session has changed. */
const shownSession = z.object({ session, version: z.string().optional() });
const wantedRoute = z.object({
  api: z.string().optional(),
  method: z.string().toUpperCase().pipe(httpMethodSchema),
  endpoint: z.string().startsWith('/').max(2000),
});
const queue = z.array(routeSchema);

export const workshopOperations = {
  /** The unfinished sessions, the latest first, and the operations that wait to be forged. */
  'workshop.state': { input: nothing, output: z.object({ sessions: z.array(sessionViewSchema), queue }) },
  /** These two begin a session, or give the unfinished one that does the same. `call` is a row of the log. */
  'workshop.forge': { input: routeSchema, output: sessionViewSchema },
  'workshop.revise': {
    input: z.object({ tool: z.string(), goal: z.string().optional(), call: z.int().optional() }),
    output: sessionViewSchema,
  },
  /** Begins a script tool from what agents did, or gives the unfinished session that began so. */
  'workshop.fromUse': { input: useSchema, output: sessionViewSchema },
  /** The chains of calls that the queue offers, the most useful first. */
  'workshop.chains': { input: nothing, output: z.object({ chains: z.array(chainSchema) }) },
  'workshop.dismissChain': {
    input: z.object({ tools: z.array(toolNameSchema).min(2).max(100) }),
    output: z.object({ chains: z.array(chainSchema) }),
  },
  'workshop.back': { input: shownSession, output: sessionViewSchema },
  /** Stays where it is while something is missing, unless the person chooses to `skip` it. */
  'workshop.next': {
    input: shownSession.extend({ skip: z.boolean().optional() }),
    output: sessionViewSchema.extend({ moved: z.boolean() }),
  },
  /** Its `files` are those that stay, because somebody edited them. */
  'workshop.drop': { input: shownSession, output: sessionStateSchema },
  enqueue: { input: wantedRoute, output: z.object({ success: z.literal(true), queue }) },
  dequeue: { input: wantedRoute, output: z.object({ success: z.literal(true), queue }) },
  /** Gives the content with every secret masked, even if a `problem` kept it from being stored. */
  'conversation.append': {
    input: turnSchema.pick({ stage: true, role: true, content: true }).extend({ session }),
    output: z.object({ content: z.string(), problem: errorDiagnosticSchema.optional() }),
  },
  'conversation.list': { input: z.object({ session }), output: z.object({ turns: z.array(turnSchema) }) },
  /** The accepted config's model, which is the only one that may get its secret. */
  model: { input: nothing, output: z.object({ model: modelSchema.optional() }) },
  /** Without names, every tool that has evals. `dryRun` only says which model and how many requests. */
  eval: {
    input: z.object({
      names: z.array(z.string()).optional(),
      repeat: z.int().min(1).max(MAX_EVAL_REPEAT).default(1),
      dryRun: z.boolean().optional(),
    }),
    output: z.object({
      model: z.string(),
      requests: z.number(),
      reports: z.array(evalReportSchema),
      /** The eval files that could not be run. */
      diagnostics: z.array(diagnosticSchema),
    }),
  },
  /** For a team's CI. It fails on any error among the diagnostics. */
  check: {
    input: nothing,
    output: z.object({ tools: z.number(), diagnostics: z.array(checkDiagnosticSchema) }),
  },
};
