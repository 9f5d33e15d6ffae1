import * as z from 'zod';
import { resultViewSchema, toolResultSchema } from './call.ts';
import { callerSchema } from './caller.ts';
import { jsonObjectSchema } from './json.ts';
import { digestsSchema, stepPreviewSchema } from './preview.ts';
import { promotionSchema } from './promotion.ts';
import { riskLevelSchema } from './risk.ts';
import { referenceSchema, scriptStateSchema } from './script.ts';
import { accountSchema } from './sign-in.ts';
import { count, underWhich } from './text.ts';
import { inWorktree } from './worktree.ts';

const approvalStatusSchema = z.enum(['PENDING', 'APPROVED', 'DENIED', 'EXPIRED', 'CANCELLED']);

/** One call of a plan. */
export const stepSchema = z.object({
  toolName: z.string(),
  /** Each of `references` stands in them as its `referenceText`. */
  params: jsonObjectSchema,
  request: z.string(),
  riskLevel: riskLevelSchema.optional(),
  references: z.array(referenceSchema).optional(),
  /** The signed-in account that a plan's write is sent as. `request` names it too, but an argument could imitate that. */
  account: accountSchema.optional(),
  ...stepPreviewSchema.shape,
});
export type Step = z.infer<typeof stepSchema>;

const shownScriptSchema = z.object({
  code: z.string(),
  /**
   * With `writes` the script has ended, and the steps are all that will be sent. With `reads` it has yet to run, and
   * the approval covers any arguments for the tool of the one step.
   */
  asks: z.enum(['writes', 'reads']),
});

/** What a person sees and decides. */
export const approvalSchema = z.object({
  id: z.string(),
  /** A `promotion` asks to serve a tool, and its `request` sums up the evidence. */
  kind: z.enum(['call', 'trial', 'promotion']),
  toolName: z.string(),
  params: jsonObjectSchema,
  /** The exact request or command, with credentials masked. */
  request: z.string(),
  promotion: promotionSchema.optional(),
  /** A single call is a plan of one step. The server of an earlier Forge sends none, so read them with `stepsOf`. */
  steps: z.array(stepSchema).optional(),
  /** Set where a script made the steps. `request` then holds them all as text. */
  script: shownScriptSchema.optional(),
  /** Ties the log rows of a script's call together. */
  runId: z.string().optional(),
  caller: z.string(),
  /** Where the config has profiles: the only one under which the call can run. */
  profile: z.string().optional(),
  /** The git worktree that the call was made in. It runs there, or not at all. */
  worktree: z.string().optional(),
  riskLevel: riskLevelSchema,
  reasoning: z.string(),
  factors: z.array(z.string()),
  /** Those of the factors that could change a person's mind. An earlier Forge did not set them apart. */
  warnings: z.array(z.string()).optional(),
  /** Whether the approver may allow this tool for a time. */
  grantable: z.boolean(),
  /** The arguments whose values such a grant can be bound to. */
  bindable: z.array(z.string()).optional(),
  /** Those of them that name what the record is in, such as `owner` and `repo`. */
  container: z.array(z.string()).optional(),
  status: approvalStatusSchema,
  createdAt: z.string(),
  expiresAt: z.string(),
  decidedBy: z.string().optional(),
  decidedAt: z.string().optional(),
  reason: z.string().optional(),
});
export type Approval = z.infer<typeof approvalSchema>;

export function stepsOf(approval: Approval & Pick<StoredApproval, 'previews'>): Step[] {
  const { toolName, params, request, riskLevel, previews } = approval;
  const { steps = [{ toolName, params, request, riskLevel }] } = approval;
  return previews ? steps.map((step, index) => ({ ...step, ...previews[index] })) : steps;
}

const VERBS = { call: 'call', trial: 'try the candidate', promotion: 'promote' } as const;

/** What a person is told of an approval, beside its arguments and its request. */
export interface ApprovalFacts {
  /** The tool that it is about. A promotion is a call of the workshop's own tool, about another. */
  readonly subject: string;
  /** Stands between the caller and the subject. */
  readonly intent: string;
  readonly headline: string;
  /** Shown wherever the approval is, however little room there is. */
  readonly warnings: readonly string[];
  /** Why it has its level, and why it needs approval. */
  readonly reasons: readonly string[];
  /** The label of the button that approves. */
  readonly action: string;
  /** For a script: what approving it covers. */
  readonly scope?: string;
}

/** The one source for every place that shows an approval. */
export function factsOf(approval: Approval): ApprovalFacts {
  const { caller, kind, riskLevel, reasoning, factors } = approval;
  const subject = approval.promotion?.tool ?? approval.toolName;
  const { verb, action, scope } = askedIn(approval);
  const intent = `${inWorktree(approval.worktree)} wants to ${kind === 'call' ? verb : VERBS[kind]}`.trim();
  // Where one factor alone decides the level, it is also the reasoning.
  const others = factors.filter((factor) => factor !== reasoning);
  const { warnings = others } = approval;
  return {
    subject,
    intent,
    headline: `"${caller}" ${intent} ${subject}${underWhich(approval)} (${riskLevel} risk)`,
    warnings,
    // They rate the workshop's own tool, and a review says how the new one is rated.
    reasons: approval.promotion?.review
      ? []
      : [reasoning, ...others.filter((factor) => !warnings.includes(factor))],
    action,
    scope,
  };
}

function askedIn(approval: Approval): { verb: string; action: string; scope?: string } {
  if (!approval.script) return { verb: VERBS.call, action: 'Approve' };
  const steps = stepsOf(approval);
  if (approval.script.asks === 'writes') {
    const order =
      steps.length > 1 ? ' They go in the order of their numbers, and a failure stops the rest.' : '';
    return {
      verb: `send ${count(steps.length, 'write')} with`,
      action: `Approve ${count(steps.length, 'Write')}`,
      scope: `The script has ended, and only ${steps.length > 1 ? 'these writes' : 'this write'} will be sent.${order}`,
    };
  }
  const tool = steps[0]?.toolName ?? approval.toolName;
  const isOwnCall = tool === approval.toolName;
  const covered = isOwnCall
    ? 'This lets the script run once with these arguments, and read through its own requests.'
    : `This covers every read through ${tool}, with any arguments, for this run only. The script then starts again.`;
  return {
    verb: isOwnCall ? VERBS.call : `read through ${tool} with`,
    action: 'Approve Reads',
    scope: `${covered} It covers no write: writes are asked about separately.`,
  };
}

/** The warnings and the reasons, as plain lines. They go above the request, where no cut reaches them. */
export function explanationOf(approval: Approval): string {
  const { warnings, reasons, scope = [] } = factsOf(approval);
  return [...warnings.map((warning) => `Warning: ${warning}`), ...reasons, scope].flat().join('\n');
}

/** A call that a grant must cover. Its arguments are those of the plan's `step`, or else the whole call's. */
const grantedCallSchema = z.object({
  toolName: z.string(),
  fingerprint: z.string(),
  riskLevel: riskLevelSchema,
  step: z.int().optional(),
  /** The ids of the signed-in accounts that it is sent as. Absent where a script has yet to make its requests. */
  accounts: z.array(z.string()).optional(),
});
export type GrantedCall = z.infer<typeof grantedCallSchema>;

/** An approval, with all that is needed to run its call once, in any process. */
export const storedApprovalSchema = approvalSchema.extend({
  owner: callerSchema,
  /** The fingerprint of the definition that the person saw. */
  fingerprint: z.string(),
  /** Equal for the same call by the same key, so that a retry joins it. */
  callKey: z.string(),
  /** What the call runs with, files included. Dropped once the call has its result. */
  frozen: z
    .object({
      arguments: jsonObjectSchema,
      scope: z.string().optional(),
      /** Of the request before it was masked. What is masked changes with the secrets that a process has read. */
      digest: z.string().optional(),
      /** `params` for the log, where they show a secret. The process that logs may not have read it. */
      loggedParams: jsonObjectSchema.optional(),
      view: resultViewSchema.optional(),
      script: scriptStateSchema.optional(),
      /** Absent where no grant could stand in for this approval. */
      needs: z.array(grantedCallSchema).optional(),
    })
    .optional(),
  /** For each step that writes. `stepsOf` adds them to the steps. They are dropped with `frozen`, and so is `seen`. */
  previews: z.array(stepPreviewSchema).optional(),
  /** For each step with a preview, the fields that must be unchanged when it is sent. */
  seen: z.array(digestsSchema.nullable()).optional(),
  /** About how many characters it takes while it waits. */
  size: z.number().optional(),
  /** The store instance that claimed the call. It is set once, before anything is sent. */
  claimedBy: z.string().optional(),
  result: toolResultSchema.optional(),
});
export type StoredApproval = z.infer<typeof storedApprovalSchema>;

export const MAX_GRANT_MINUTES = 8 * 60;

/** Lets one caller use one version of one tool without asking, for a time. */
export const grantSchema = z.object({
  id: z.string(),
  toolName: z.string(),
  fingerprint: z.string(),
  keyId: z.string(),
  caller: z.string(),
  profile: z.string().optional(),
  /** It covers only the calls of this worktree, or without one, of the main checkout. */
  worktree: z.string().optional(),
  /** The level that the approver saw. A call rated higher still asks. */
  riskLevel: riskLevelSchema,
  /** It covers only calls whose arguments have these values. */
  same: jsonObjectSchema.optional(),
  /** The ids of the signed-in accounts that the approver saw. A call that is sent as another still asks. */
  accounts: z.array(z.string()).optional(),
  grantedBy: z.string(),
  createdAt: z.string().optional(),
  expiresAt: z.string(),
});
export type Grant = z.infer<typeof grantSchema>;
