// What a grant can cover, and what it can be bound to.
import type { Approval, GrantedCall } from '../domain/approval.ts';
import { isSame, type JsonObject } from '../domain/json.ts';
import type { RiskLevel } from '../domain/risk.ts';
import type { Call } from './call.ts';
import { masked } from './checks/checks.ts';
import { MAX_BOUND_LENGTH } from './limits.ts';
import { accountsOf, fingerprintOf, type GatewayTool, type Plan } from './tool.ts';

/** For a tool whose address does not tell. */
const CONTAINER_NAME =
  /^(owner|repo|repository|org|organi[sz]ation|project|workspace|namespace|tenant|account|team|channel|bucket|database)([_-]?(id|name|key|slug))?$/i;

export function isGrantable(tool: GatewayTool, level: RiskLevel): boolean {
  return level !== 'CRITICAL' && tool.effect !== 'destroy' && !tool.unaccepted && !tool.exempt;
}

/** The calls that grants must cover to stand in for an approval. Undefined if no grant could cover one of them. */
export function grantsNeeded(tool: GatewayTool, call: Call, plan: Plan): GrantedCall[] | undefined {
  const needs = plan.script?.needs ?? [
    { tool, level: call.verdict.assessment.level, accounts: accountsOf([plan]) },
  ];
  if (!needs.every((need) => isGrantable(need.tool, need.level))) return undefined;
  return needs.map(({ tool: needed, level, step, accounts }) => ({
    toolName: needed.partOf ?? needed.name,
    fingerprint: fingerprintOf(needed),
    riskLevel: level,
    step,
    accounts,
  }));
}

/** A grant is stored and listed with its values, so it is bound only to what the log would show as it is. */
export async function bindingsOf(
  tool: GatewayTool,
  { args, config }: Call,
  { frozenArguments = args }: Plan,
  scrubbed: JsonObject,
): Promise<Pick<Approval, 'bindable' | 'container'>> {
  const logged = await masked(tool.inputSchema, scrubbed, config.redact);
  const bindable = Object.keys(scrubbed).filter(
    (name) =>
      JSON.stringify(args[name]).length <= MAX_BOUND_LENGTH &&
      isSame(args[name], logged[name]) &&
      // The same path may hold another file the next time.
      isSame(args[name], frozenArguments[name]),
  );
  const named = tool.container?.length
    ? tool.container
    : bindable.filter((name) => CONTAINER_NAME.test(name));
  return { bindable, container: named.filter((name) => bindable.includes(name)) };
}
