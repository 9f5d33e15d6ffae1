import { randomUUID } from 'node:crypto';
import { approvalSchema, stepsOf, type Approval, type StoredApproval } from '../domain/approval.ts';
import { isSamePerson, type Role } from '../domain/caller.ts';
import type { Config } from '../domain/config.ts';
import { Emitter } from '../domain/emitter.ts';
import { errorDiagnosticOf, ForgeError } from '../domain/errors.ts';
import { boundValues, describeScope } from '../domain/grant.ts';
import type { Logger } from '../domain/logger.ts';
import { isSameProfile, otherProfile } from '../domain/profile.ts';
import { underWhich } from '../domain/text.ts';
import { inWorktree } from '../domain/worktree.ts';
import type { Store } from '../store/store.ts';
import { hasExpired } from './deadlines.ts';
import { addGrant } from './grants.ts';
import { MAX_PENDING_APPROVALS_PER_KEY, MAX_PENDING_BYTES_PER_KEY } from './limits.ts';
import { lifetime, PendingRequests } from './pending-requests.ts';

export type ApprovalRequest = Omit<StoredApproval, 'id' | 'status' | 'createdAt' | 'expiresAt' | 'caller'>;

/** Whoever decides. It comes from the key. */
export interface Decider {
  readonly name: string;
  readonly role: Role;
  readonly owner?: string;
  readonly aliases?: string[];
}

export interface Decision {
  readonly status: 'APPROVED' | 'DENIED';
  readonly reason?: string;
  /** Also allows this tool, for this caller, for so long. */
  readonly grantMinutes?: number;
  /** Binds that grant to the call's values of these arguments. */
  readonly same?: readonly string[];
  /** False refuses it when the call came from the decider's own agent. */
  readonly allowOwn?: boolean;
  /** The config in force. With it, a call of another profile is refused, and goes on waiting. */
  readonly under?: Config;
}

/** Without what only the gateway needs. */
export function shownApproval(approval: StoredApproval): Approval {
  return approvalSchema.parse({ ...approval, steps: stepsOf(approval) });
}

/** Whether two `callKey`s are of the same call, even if its script planned other writes each time. */
export function isSameCall(one: string, other: string): boolean {
  return one.split('/')[0] === other.split('/')[0];
}

const EARLIER_PLAN =
  'An earlier plan of this same call also waits for approval. Approving both may do the job twice.';

export class Approvals extends PendingRequests<StoredApproval> {
  private readonly opened = new Emitter<StoredApproval>();

  /** Tells of each new approval in the one process that opened it. */
  readonly onOpened = this.opened.on;

  constructor(
    private readonly store: Store,
    logger: Logger,
  ) {
    super('approval', store.approvals, logger);
  }

  /** The approval that this call waits on: the open one of the same call, else a new one. Undefined past a limit. */
  open(request: ApprovalRequest, expirySeconds: number): Promise<StoredApproval | undefined> {
    const { keyId, name: caller } = request.owner;
    const opening = this.store.exclusive(`approvals ${keyId}`, async () => {
      const own = (await this.records.list()).filter((approval) => approval.owner.keyId === keyId);
      const waiting = own.filter((one) => one.status === 'PENDING' && !hasExpired(one));
      const isHere = ({ worktree }: StoredApproval): boolean => worktree === request.worktree;
      const approved = own.findLast(
        (one) => one.status === 'APPROVED' && isHere(one) && isSameCall(one.callKey, request.callKey),
      );
      const same = waiting.find((one) => isHere(one) && one.callKey === request.callKey);
      if (same) return same;
      // Also where the plans differ: the later one was made from what the running one has half changed.
      if (approved && !approved.result) return approved;
      const size = [...waiting, request].reduce((sum, one) => sum + (one.size ?? 0), 0);
      const isTooLarge = waiting.length > 0 && size > MAX_PENDING_BYTES_PER_KEY;
      if (waiting.length >= MAX_PENDING_APPROVALS_PER_KEY || isTooLarge) return undefined;

      // An agent that never collected its result may ask again, and the person should know.
      const repeat = approved ? [`This same call was already approved at ${approved.decidedAt}.`] : [];
      if (waiting.some((one) => isHere(one) && isSameCall(one.callKey, request.callKey)))
        repeat.push(EARLIER_PLAN);
      const approval: StoredApproval = {
        ...request,
        ...lifetime(expirySeconds),
        id: randomUUID(),
        status: 'PENDING',
        caller,
        factors: [...request.factors, ...repeat],
        warnings: [...(request.warnings ?? []), ...repeat],
      };
      await this.records.put(approval.id, approval);
      this.opened.emit(approval);
      return approval;
    });
    return opening.catch((error: unknown) => {
      const { code, message } = errorDiagnosticOf(error);
      if (code !== 'unavailable') throw error;
      throw new ForgeError(
        code,
        `Nothing was sent, because nobody can be asked to approve it just now. ${message}`,
        {
          fix: 'Try again in a moment, and tell the user if it lasts.',
        },
      );
    });
  }

  async decide(id: string, decider: Decider, decision: Decision): Promise<StoredApproval> {
    const { status, reason, grantMinutes, same } = decision;
    const action = status === 'APPROVED' ? 'approve' : 'deny';
    const approval = await this.settle(
      id,
      decider.name,
      (pending) => {
        checkDecision(pending, decider, decision);
        return { status, reason };
      },
      (settled) => {
        const scope = same?.length ? ` ${describeScope(boundValues(settled, same))}` : '';
        const span = grantMinutes === undefined ? '' : `, allowed for ${grantMinutes} min${scope}`;
        return {
          action,
          subject: `${settled.toolName} for ${settled.caller}${inWorktree(settled.worktree)}${underWhich(settled)} (${id})${span}`,
        };
      },
    );
    if (grantMinutes !== undefined)
      await addGrant(this.store, approval, decider.name, grantMinutes, boundValues(approval, same));
    return approval;
  }
}

/** Throws unless this person may decide so. */
export function checkDecision(
  pending: StoredApproval,
  decider: Decider,
  { grantMinutes, same, allowOwn = true, under }: Decision,
): void {
  if (under && !isSameProfile(pending, under))
    throw otherProfile(`This call of ${pending.toolName}`, pending, under);
  if (pending.riskLevel === 'CRITICAL' && decider.role !== 'admin') {
    throw new ForgeError('forbidden', 'Only an admin decides a CRITICAL call.');
  }
  if (pending.kind === 'promotion' && decider.role !== 'admin') {
    throw new ForgeError('forbidden', 'Only an admin decides a promotion.');
  }
  if (!allowOwn && isSamePerson(pending.owner, decider)) {
    throw new ForgeError(
      'forbidden',
      `${pending.caller} is your own agent, so you cannot approve its call.`,
      {
        fix: 'Ask a colleague. You may still deny it.',
      },
    );
  }
  if (grantMinutes !== undefined && !pending.grantable) {
    throw new ForgeError('invalid', 'This tool cannot be allowed for a time.', {
      fix: 'Approve this one call instead.',
    });
  }
  if (grantMinutes === undefined && same?.length)
    throw new ForgeError('invalid', '"same" narrows a grant.', { fix: 'Give "grantMinutes" too.' });
  boundValues(pending, same);
}
