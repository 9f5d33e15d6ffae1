import { createHash } from 'node:crypto';
import { promotionSchema } from '../domain/approval.ts';
import { canonicalJson, jsonObjectSchema } from '../domain/json.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { ApprovalRequest } from '../inbox/approvals.ts';
import type { Call } from './call.ts';
import { fingerprintOf, type GatewayTool, type Plan } from './tool.ts';

/** An agent can write `.env`, and so make any text a secret that the person would not see. */
const HOLDS_SECRET =
  'The request holds the value of a secret, which is masked here and will be sent as it is.';

/** What the person is shown, and all that is needed to run that very call later. */
export function approvalRequestOf(
  tool: GatewayTool,
  call: Call,
  plan: Plan,
  secrets: Secrets,
): ApprovalRequest {
  const { level, reasoning, factors } = call.verdict.assessment;
  const fingerprint = fingerprintOf(tool);
  const frozen = { arguments: plan.frozenArguments ?? call.args, scope: tool.unaccepted?.scope };
  const described = plan.describe();
  const request = secrets.scrub(described);
  const identity = canonicalJson([tool.name, fingerprint, level, frozen, request]);
  const scrubbed = (json: object): unknown =>
    JSON.parse(JSON.stringify(json), (_key, value: unknown) =>
      typeof value === 'string' ? secrets.scrub(value) : value,
    );
  return {
    kind: tool.unaccepted?.kind ?? 'call',
    toolName: tool.name,
    params: jsonObjectSchema.parse(scrubbed(call.args)),
    request,
    promotion: plan.promotion && promotionSchema.parse(scrubbed(plan.promotion())),
    riskLevel: level,
    reasoning,
    factors: request === described ? factors : [...factors, HOLDS_SECRET],
    grantable: isGrantable(tool, call),
    owner: call.context.caller,
    fingerprint,
    callKey: createHash('sha256').update(identity).digest('hex'),
    frozen,
    size: identity.length,
  };
}

export function isGrantable(tool: GatewayTool, { verdict }: Call): boolean {
  return verdict.assessment.level !== 'CRITICAL' && tool.effect !== 'destroy' && !tool.unaccepted;
}
