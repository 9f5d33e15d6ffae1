import { MASK } from '../domain/call.ts';
import type { Config } from '../domain/config.ts';
import type { JsonObject } from '../domain/json.ts';
import { isSameProfile, missingProfile, profileOf, type UnderProfile } from '../domain/profile.ts';
import type { RiskLevel } from '../domain/risk.ts';
import { plainArguments } from './arguments/check.ts';
import { underOf, type Call } from './call.ts';
import { checked } from './checks/checks.ts';
import { holdsMask } from './checks/mask.ts';
import { Refusal } from './result.ts';
import type { Assessor, RiskVerdict } from './risk.ts';
import { isScript, type GatewayTool, type Plan, type Script } from './tool.ts';
import { planWithView } from './view.ts';

/** Refuses a call by throwing a `Refusal`. It gets the validated arguments. */
export type Check = (tool: GatewayTool, call: Call, args: JsonObject) => Promise<void> | void;

/** Add a check here, and it holds for fresh calls and approved calls alike. */
export const CHECKS: readonly Check[] = [
  (tool, { verdict }) => checkIntegrity(tool, verdict.assessment.level),
];

export interface PreflightDeps {
  /** The git worktree whose tools these are. */
  readonly worktree?: string;
  readonly checks: readonly Check[];
  readonly assessor: Assessor;
  readonly config: () => Config;
  /** Makes the plan for what a script's call does next: run the script, or send the writes that it proposed. */
  readonly planScript: (
    tool: GatewayTool,
    call: Call,
    script: Script,
    args: JsonObject,
  ) => Promise<RatedPlan>;
}

export interface RatedPlan {
  readonly plan: Plan;
  readonly verdict: RiskVerdict;
}

/**
 * Validates, checks, plans and rates a call, with no effect. It is the only source of a plan that the gateway runs.
 * An approved call comes through a second time, with the arguments that were stored for it.
 */
export async function preflight(
  tool: GatewayTool,
  call: Call,
  { checks, assessor, config, planScript }: PreflightDeps,
  approvedArgs?: JsonObject,
): Promise<RatedPlan> {
  const { caller } = call.context;
  checkProfile(tool, call, config());
  const args = await validate(tool, approvedArgs ?? call.args, call.unresolved);
  // An approved call is logged with the arguments that its approval holds, in which secrets are masked.
  if (!approvedArgs) call.args = plainArguments(args);
  for (const check of checks) await check(tool, call, args);
  // A tool reads the config as its plan begins, so nothing may be awaited between these two.
  checkProfile(tool, call, config());
  const planned = await tool.plan(args, caller);
  const { plan, verdict } = isScript(planned)
    ? await planScript(tool, call, planned, args)
    : {
        plan: planned,
        verdict: assessor.weighPlan(tool, planned, caller, approvedArgs ? config() : call.config),
      };
  checkProfile(tool, call, config());
  return { plan: call.view ? planWithView(tool, plan, call.view) : plan, verdict };
}

/** A call is rated, planned and sent under one profile. Forge's own tools go on without one, to wait and to ask. */
function checkProfile({ name, exempt }: GatewayTool, call: Call, inForce: Config): void {
  const own = underOf(call);
  if (!isSameProfile(own, inForce) || !isSameProfile(call.config, inForce))
    throw new Refusal('cancelled', switchedAway(name, own, inForce));
  if (inForce.isProfileMissing && !exempt)
    throw new Refusal(
      'cancelled',
      `${name} was not called. ${missingProfile(profileOf(inForce)).diagnostic.message} Tell the user, who can pick another. Never switch it for them.`,
    );
}

export function switchedAway(toolName: string, own: UnderProfile, inForce: UnderProfile): string {
  return `${toolName} was not sent: it began under the profile "${profileOf(own)}", and a person has switched to "${profileOf(inForce)}". Ask the user before you call it again.`;
}

/** The arguments as the tool takes them, or a refusal that names each wrong one. */
export async function validate(
  tool: Pick<GatewayTool, 'name' | 'inputSchema' | 'defaults' | 'effect' | 'exempt'>,
  args: JsonObject,
  unresolved?: Call['unresolved'],
): Promise<JsonObject> {
  const { inputSchema, defaults } = tool;
  let outcome = await checked(inputSchema, defaults ? { ...defaults, ...args } : args, unresolved);
  // The check drops what only stands for a missing argument, such as a `null`.
  if (defaults && outcome.ok) {
    const { values } = outcome;
    if (Object.keys(defaults).some((name) => Object.hasOwn(args, name) && !Object.hasOwn(values, name)))
      outcome = await checked(inputSchema, { ...defaults, ...plainArguments(values) }, unresolved);
  }
  if (!outcome.ok) {
    const list = outcome.diagnostics.map((diagnostic) => `- ${diagnostic}`).join('\n');
    throw new Refusal(
      'invalid',
      `${tool.name} was not called. Fix these arguments and call it again:\n${list}`,
      outcome.diagnostics,
    );
  }
  const masked = tool.effect === 'read' || tool.exempt ? undefined : holdsMask(outcome.values);
  if (masked !== undefined) {
    throw new Refusal(
      'invalid',
      `${tool.name} was not called: ${masked} holds ${MASK}, which stands for a hidden value and would overwrite it. Leave it out, or give the real value.`,
    );
  }
  return outcome.values;
}

export async function checkIntegrity(
  tool: Pick<GatewayTool, 'name' | 'diagnoseIntegrity'>,
  risk: RiskLevel,
): Promise<void> {
  const diagnostic = await tool.diagnoseIntegrity?.(risk);
  if (diagnostic === undefined) return;
  throw new Refusal(
    'quarantined',
    `${tool.name} is quarantined, and was not called: ${diagnostic} Tell the user, who has been alerted. Do not work around it.`,
  );
}
