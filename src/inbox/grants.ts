import { randomUUID } from 'node:crypto';
import { factsOf, type Grant, type GrantedCall, type Step, type StoredApproval } from '../domain/approval.ts';
import { ForgeError } from '../domain/errors.ts';
import { isSame, type JsonObject } from '../domain/json.ts';
import { isSameProfile, profileOf, type UnderProfile } from '../domain/profile.ts';
import { isAtLeast } from '../domain/risk.ts';
import { auditEntry, type Store } from '../store/store.ts';
import { hasExpired } from './deadlines.ts';
import { lifetime } from './pending-requests.ts';

export async function addGrant(
  store: Store,
  approval: StoredApproval,
  grantedBy: string,
  minutes: number,
  same?: JsonObject,
): Promise<void> {
  const { toolName, fingerprint, caller, riskLevel, owner, profile } = approval;
  const id = randomUUID();
  const grant = {
    id,
    toolName,
    fingerprint,
    keyId: owner.keyId,
    caller,
    profile,
    ...(approval.worktree !== undefined && { worktree: approval.worktree }),
    riskLevel,
    same,
    accounts: approval.frozen?.needs?.[0]?.accounts,
    grantedBy,
    ...lifetime(minutes * 60),
  };
  // `hasExpired` also starts the grant's monotonic deadline, which setting the clock back cannot extend.
  if (hasExpired(grant)) return;
  // Revoking one of two equal grants would seem to end it, and would not.
  const termsOf = (one: Grant): unknown[] => [
    one.toolName,
    one.fingerprint,
    one.keyId,
    profileOf(one),
    one.worktree,
    one.riskLevel,
    one.same,
    one.accounts,
  ];
  const replaced = (await store.grants.list()).filter(
    (one) => isSame(termsOf(one), termsOf(grant)) && one.expiresAt <= grant.expiresAt,
  );
  await store.grants.put(id, grant);
  if (replaced.length > 0) await store.grants.deleteMany(replaced.map((one) => one.id));
}

export async function listGrants(store: Store): Promise<Grant[]> {
  return (await store.grants.list()).filter((grant) => !hasExpired(grant));
}

type Arguments = Pick<Step, 'params' | 'references'>;

export interface Asked extends Arguments, UnderProfile {
  readonly keyId: string;
  readonly worktree?: string;
  readonly needs: readonly GrantedCall[];
  readonly steps?: readonly Arguments[];
}

/** The grants that together cover all that is asked, or undefined if they do not. */
export function coveringGrants(grants: readonly Grant[], asked: Asked): Grant[] | undefined {
  const used = new Set<Grant>();
  for (const { toolName, fingerprint, riskLevel, step, accounts = [] } of asked.needs) {
    const args = step === undefined ? asked : asked.steps?.[step];
    const grant = grants.find(
      (one) =>
        one.toolName === toolName &&
        one.fingerprint === fingerprint &&
        one.keyId === asked.keyId &&
        isSameProfile(one, asked) &&
        one.worktree === asked.worktree &&
        isAtLeast(one.riskLevel, riskLevel) &&
        accounts.every((id) => one.accounts?.includes(id) ?? true) &&
        hasValues(args ?? { params: {} }, one.same),
    );
    if (!grant) return undefined;
    used.add(grant);
  }
  return [...used];
}

/** An argument that holds a reference has no value yet, whatever stands in its place. */
function hasValues({ params, references = [] }: Arguments, same: JsonObject = {}): boolean {
  return Object.entries(same).every(
    ([name, value]) =>
      Object.hasOwn(params, name) &&
      isSame(params[name], value) &&
      !references.some(({ at: [first = name] }) => String(first) === name),
  );
}

/** The ids of the waiting calls that grants cover, with the help of one for these approvals' tool and caller. */
export async function coveredCalls(
  store: Store,
  waiting: readonly StoredApproval[],
  granted: readonly StoredApproval[],
): Promise<string[]> {
  const grants = await listGrants(store);
  const isNew = (grant: Grant): boolean =>
    granted.some(
      (one) =>
        one.toolName === grant.toolName && one.owner.keyId === grant.keyId && isSameProfile(one, grant),
    );
  const isCovered = (approval: StoredApproval): boolean => {
    const needs = approval.frozen?.needs;
    // A warning, such as that of a repeat, is for a person to read.
    if (!needs || factsOf(approval).warnings.length > 0) return false;
    const { owner, profile, worktree, params, steps } = approval;
    return (
      coveringGrants(grants, { keyId: owner.keyId, profile, worktree, needs, params, steps })?.some(isNew) ??
      false
    );
  };
  return waiting.filter(isCovered).map(({ id }) => id);
}

export async function revokeGrant(store: Store, id: string, author: string): Promise<void> {
  const grant = await store.grants.get(id);
  if (!grant) throw new ForgeError('not_found', 'There is no grant with this id.');
  await store.grants.deleteMany(
    [id],
    auditEntry(author, 'revoke grant', `${grant.toolName} for ${grant.caller}`),
  );
}

/** Deletes grants that ran out, or whose tool changed: putting the tool back does not bring its grant back. */
export async function dropVoidGrants(
  store: Store,
  stillHolds: (grant: Grant) => boolean = () => true,
): Promise<void> {
  const ended = (await store.grants.list()).filter((grant) => hasExpired(grant) || !stillHolds(grant));
  if (ended.length > 0) await store.grants.deleteMany(ended.map((grant) => grant.id));
}
