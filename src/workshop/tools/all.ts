import { digestOf } from '../../gateway/approval-request.ts';
import { fingerprintOf, type GatewayTool } from '../../gateway/tool.ts';
import { diagnoseValidity } from '../agreement.ts';
import { checkGates } from '../gates.ts';
import { earlierPromotion, PROMOTION_SCOPE, promotionTool } from '../promotion.ts';
import { sessionContextOf } from '../session-context.ts';
import { DRY_RUN_SCOPE, TRIAL_SCOPE, trialTool } from '../trial/trial.ts';
import type { Workshop } from '../workshop.ts';
import { forgeAddOperation } from './adding.ts';
import { forgeAdvance, forgeDrop, forgeStart, forgeStatus } from './flow.ts';
import { forgeAnswer, forgeChoose, forgeDescribe, forgePropose, forgeSearch } from './planning.ts';
import { forgeEvals, forgePromote, forgeVerifiers } from './proving.ts';
import { forgeTry, forgeWrite } from './writing.ts';

export function workshopTools(workshop: Workshop): GatewayTool[] {
  return [
    forgeStart,
    forgeStatus,
    forgeAdvance,
    forgeSearch,
    forgeAddOperation,
    forgeChoose,
    forgePropose,
    forgeDescribe,
    forgeAnswer,
    forgeWrite,
    forgeTry,
    forgeEvals,
    forgeVerifiers,
    forgePromote,
    forgeDrop,
  ].map((make) => make(workshop));
}

/** The trial or the promotion that an approval is for, as the session stands now. */
export async function toolOfScope(workshop: Workshop, scope: string): Promise<GatewayTool | undefined> {
  const [, id = '', ...name] = scope.split(':');
  const session = await workshop.sessions.records.get(id);
  if (session?.status !== 'open') return undefined;
  const { work, ...rest } = await sessionContextOf(workshop, session);
  if (!work) return undefined;
  const context = { ...rest, work };
  const sends = scope.startsWith(TRIAL_SCOPE);
  if (sends || scope.startsWith(DRY_RUN_SCOPE))
    return diagnoseValidity(context).length === 0
      ? trialTool(context, { sends, test: name.length > 0 ? name.join(':') : undefined })
      : undefined;
  if (!scope.startsWith(PROMOTION_SCOPE) || session.stage !== 'promote') return undefined;
  const { missing, skippable } = checkGates(context);
  // It met the gates of the Forge that asked, and only what nobody can skip is held against it now.
  const earlier = await earlierPromotion(context);
  return missing.length === 0 || (earlier && skippable) ? promotionTool(context, earlier) : undefined;
}

/** Takes back each card whose approval could no longer run what it shows. */
export async function withdrawOutdated(workshop: Workshop): Promise<void> {
  for (const { id, kind, frozen, fingerprint, owner, worktree } of await workshop.approvals.pending()) {
    if (frozen?.scope === undefined || worktree !== workshop.registry.worktree) continue;
    const tool = await toolOfScope(workshop, frozen.scope);
    // A promotion also shows evidence and a diff, which can change while the tool does not.
    const isReworded =
      tool &&
      kind === 'promotion' &&
      frozen.digest !== undefined &&
      digestOf((await tool.plan({}, owner)).describe()) !== frozen.digest;
    if (!tool || fingerprintOf(tool) !== fingerprint || isReworded)
      await workshop.approvals.withdraw(id, 'forge', 'Its session has ended or changed since.');
  }
}
