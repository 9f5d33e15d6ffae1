import type { Caller, Role } from '../domain/caller.ts';
import type { Config, Environment } from '../domain/config.ts';
import { highestRisk, isAtLeast, RISK_LEVELS, type Assessment, type RiskLevel } from '../domain/risk.ts';
import { matchesGlob } from './access.ts';
import type { GatewayTool, Plan } from './tool.ts';

/** It comes from the key and the accepted config, never from the caller's arguments or headers. */
export interface RiskContext {
  readonly userId: string;
  readonly projectId: string;
  readonly environment: Environment;
  readonly userRole: Role;
}

export type Rated = Pick<GatewayTool, 'name' | 'risk' | 'exempt' | 'unaccepted' | 'partOf'>;
type Matrix = Config['risk'];

interface Rating {
  readonly level: RiskLevel;
  readonly factor: string;
}

export interface RiskVerdict {
  readonly assessment: Assessment;
  readonly approvalRequired: boolean;
}

/** Weighs the calls of one project. It keeps each tool's last verdict, since the next call nearly always gets the same. */
export class Assessor {
  private readonly last = new WeakMap<Rated, { caller: Caller; config: Config; verdict: RiskVerdict }>();

  constructor(private readonly projectId: string) {}

  weigh(tool: Rated, caller: Caller, config: Config): RiskVerdict {
    const last = this.last.get(tool);
    if (last?.caller === caller && last.config === config) return last.verdict;
    const assessment = assess(tool, config.risk, {
      userId: caller.name,
      userRole: caller.role,
      projectId: this.projectId,
      environment: config.environment,
    });
    const verdict = { assessment, approvalRequired: needsApproval(tool, assessment, config) };
    this.last.set(tool, { caller, config, verdict });
    return verdict;
  }

  /** A plan knows the arguments, which for some tools decide the level. */
  weighPlan(tool: Rated, { risk }: Pick<Plan, 'risk'>, caller: Caller, config: Config): RiskVerdict {
    return this.weigh(risk ? { ...tool, risk } : tool, caller, config);
  }
}

export function assess(
  tool: Rated,
  matrix: Matrix,
  { environment, userRole, userId }: RiskContext,
): Assessment {
  if (tool.exempt && tool.risk) {
    const factor = `${tool.name} touches nothing but Forge itself.`;
    return { level: tool.risk, reasoning: factor, factors: [factor] };
  }
  const base = baseRating(tool, matrix);
  const factors = [base.factor];
  const causes = [`it is rated ${base.level}`];
  let { level } = base;

  const raised = RISK_LEVELS[RISK_LEVELS.indexOf(level) + 1];
  if (environment === 'production' && raised) {
    level = raised;
    factors.push(`Production adds one level, to ${level}.`);
    causes.push('this is production');
  }
  if (userRole === 'viewer' && isAtLeast(level, 'MEDIUM') && level !== 'CRITICAL') {
    level = 'CRITICAL';
    factors.push(`${userId} is a viewer, for whom MEDIUM and above is CRITICAL.`);
    causes.push('the caller is a viewer');
  }
  if (tool.unaccepted?.mustAsk) factors.push(tool.unaccepted.mustAsk);
  const reasoning =
    causes.length === 1 ? base.factor : `${tool.name} is ${level} here, because ${causes.join(' and ')}.`;
  return { level, reasoning, factors };
}

export function needsApproval(tool: Rated, { level }: Assessment, { approvals }: Config): boolean {
  return !tool.exempt && (isAtLeast(level, approvals.from) || tool.unaccepted?.mustAsk !== undefined);
}

/** A tool's level before its context is weighed. */
export function baseRating({ name, risk, unaccepted, partOf }: Rated, matrix: Matrix): Rating {
  const rule = ruleFor(name, matrix);
  // An agent chose the name of an unaccepted tool, or of a script's request, so no rule for it may lower its level.
  const isFloor = unaccepted !== undefined || partOf !== undefined;
  if (rule && !(isFloor && highestRisk(rule.level, risk ?? 'CRITICAL') !== rule.level)) {
    return { level: rule.level, factor: `The config's rule "${rule.pattern}" rates ${name} ${rule.level}.` };
  }
  // A dry run of a tool that writes is rated by its reads alone.
  const rated = unaccepted?.kind === 'trial' ? `This trial of ${name}` : name;
  if (risk) return { level: risk, factor: `${rated} is rated ${risk}.` };
  return { level: 'CRITICAL', factor: `Nobody has rated ${name}, so it is CRITICAL.` };
}

/** A name beats a glob, and among globs the highest wins. */
function ruleFor(name: string, matrix: Matrix): { pattern: string; level: RiskLevel } | undefined {
  let best;
  for (const [pattern, level] of Object.entries(matrix)) {
    if (pattern === name) return { pattern, level };
    if (matchesGlob(name, pattern) && (!best || isAtLeast(level, best.level))) best = { pattern, level };
  }
  return best;
}
