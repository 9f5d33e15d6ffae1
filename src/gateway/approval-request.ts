import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { stepSchema } from '../domain/approval.ts';
import { canonicalJson, jsonObjectSchema, type JsonObject } from '../domain/json.ts';
import { DEFAULT_PROFILE, profileOf } from '../domain/profile.ts';
import { promotionSchema } from '../domain/promotion.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { ApprovalRequest } from '../inbox/approvals.ts';
import { underOf, type Call } from './call.ts';
import { bindingsOf, grantsNeeded, isGrantable } from './grantable.ts';
import { Refusal } from './result.ts';
import { fingerprintOf, type GatewayTool, type Plan } from './tool.ts';

const MASKS_SECRET =
  'The request holds the value of a secret, which is masked here and will be sent as it is.';
const SHOWS_SECRET = 'The request holds the value of a secret from .env, which will be sent as it is shown.';

const shownPartsSchema = stepSchema.pick({ params: true, request: true, account: true });

/** What the person is shown, and all that is needed to run that very call later. */
export async function approvalRequestOf(
  tool: GatewayTool,
  call: Call,
  plan: Plan,
  secrets: Secrets,
): Promise<ApprovalRequest> {
  const { level, reasoning, factors } = call.verdict.assessment;
  const described = plan.describe();
  const { text: request, exposed } = secrets.scrubForApprover(described);
  if (exposed.length > 0) refuseSecretInFile(tool, call, plan, secrets);
  const shown = (text: string): string => secrets.scrubForApprover(text).text;
  const warnings = [
    ...(plan.warnings?.() ?? []).map(shown),
    ...(request === described ? [] : [MASKS_SECRET]),
    ...(exposed.length > 0 ? [SHOWS_SECRET] : []),
  ];

  const params = jsonObjectSchema.parse(mapStrings(call.args, shown));
  const logged = jsonObjectSchema.parse(mapStrings(call.args, (text) => secrets.scrub(text)));
  const identity = identityOf(tool, call, plan, described);
  const { script } = plan;
  // A grant would cover the writes of a script tool too, of which a question about its reads shows none.
  const grantable = isGrantable(tool, level) && (script?.shown.asks !== 'reads' || tool.effect === 'read');
  return {
    kind: tool.unaccepted?.kind ?? 'call',
    toolName: tool.name,
    params,
    request,
    promotion: plan.promotion && promotionSchema.parse(mapStrings(plan.promotion(), shown)),
    steps: script?.steps.map((step) => ({ ...step, ...shownPartsSchema.parse(mapStrings(step, shown)) })),
    script: script && { ...script.shown, code: shown(script.shown.code) },
    runId: call.runId,
    riskLevel: level,
    reasoning,
    factors: [...factors, ...warnings],
    warnings,
    grantable,
    ...(grantable && (await bindingsOf(tool, call, plan, logged))),
    owner: call.context.caller,
    profile: underOf(call).profile,
    ...(call.worktree !== undefined && { worktree: call.worktree }),
    fingerprint: fingerprintOf(tool),
    callKey: keyOf(tool, call, plan, identity),
    frozen: {
      ...frozenOf(tool, call, plan),
      digest: digestOf(described),
      loggedParams: isDeepStrictEqual(logged, params) ? undefined : logged,
      view: call.view,
      script: script?.state,
      needs: grantsNeeded(tool, call, plan),
    },
    size: identity.length + (script ? JSON.stringify(script.state).length + described.length : 0),
  };
}

export function callKeyOf(tool: GatewayTool, call: Call, plan: Plan): string {
  return keyOf(tool, call, plan, identityOf(tool, call, plan, plan.describe()));
}

/** A script that runs again may plan other writes. Its key starts with that of the call alone, for `isSameCall`. */
function keyOf(tool: GatewayTool, call: Call, plan: Plan, identity: string): string {
  // The same call under another profile is another call.
  const profile = profileOf(underOf(call));
  const digest = (text: string): string => digestOf(profile === DEFAULT_PROFILE ? text : profile + text);
  const key = digest(identity);
  return plan.script?.state.proposal ? `${digest(canonicalJson([tool.name, call.args]))}/${key}` : key;
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** Equal for the plans that go to one installation of an API, where an id means one record. */
export function destinationOf({ outgoing }: Plan): string | undefined {
  return (
    outgoing &&
    digestOf(`${outgoing.request.origin} ${outgoing.api.baseUrl?.replace(/\/$/, '')}`).slice(0, 16)
  );
}

/** Nothing in it is masked, or a change to `.env` would make a repeat pass for a new call. */
function identityOf(tool: GatewayTool, call: Call, plan: Plan, described: string): string {
  const { level } = call.verdict.assessment;
  // What a script is allowed grows with each question, so a later one never passes for a repeat of an earlier one.
  const allowed = plan.script?.state.allowed ?? [];
  return canonicalJson([
    tool.name,
    fingerprintOf(tool),
    level,
    frozenOf(tool, call, plan),
    described,
    ...allowed,
  ]);
}

function frozenOf(tool: GatewayTool, call: Call, plan: Plan): { arguments: JsonObject; scope?: string } {
  return { arguments: plan.frozenArguments ?? call.args, scope: tool.unaccepted?.scope };
}

/**
 * An agent knows what it typed, but may only have named a file. Showing a secret in that would give it away, and
 * masking it would let the agent hide what it had written there.
 */
export function refuseSecretInFile(
  tool: GatewayTool,
  call: Call,
  { frozenArguments }: Plan,
  secrets: Secrets,
): void {
  const exposedIn = (args: JsonObject): readonly string[] =>
    secrets.scrubForApprover(JSON.stringify(args)).exposed;
  const typed = exposedIn(call.args);
  if (!frozenArguments || exposedIn(frozenArguments).every((secret) => typed.includes(secret))) return;
  throw new Refusal(
    'invalid',
    `${tool.name} was not called: a file that it would send holds the value of a secret from .env. Send a copy without it.`,
  );
}

function mapStrings(json: object, change: (text: string) => string): unknown {
  return JSON.parse(JSON.stringify(json), (_key, value: unknown) =>
    typeof value === 'string' ? change(value) : value,
  );
}
