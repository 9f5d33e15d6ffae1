import type { Config } from '../domain/config.ts';
import type { LockEntry } from '../domain/lock.ts';
import type { AuditEntry, Definition } from '../domain/trust.ts';
import { stampedBy, withVersion } from '../registry/acceptance.ts';
import { readLock, writeLock } from '../registry/lock-file.ts';
import { CONFIG_ID, type Registry, type Snapshot } from '../registry/registry.ts';
import { auditEntry, type Store } from '../store/store.ts';
import { refuseIfRetiredInMain } from './worktree.ts';

/** A definition that a person has agreed to, and the fields to add to its lock entry. */
export interface Acceptance extends Pick<LockEntry, 'baseline' | 'evidence'> {
  readonly definition: Definition;
}

/** Grants end with the settings that they were given under: the same tool may now reach another server. */
export async function acceptConfig(store: Store, config: Config, author: string): Promise<void> {
  await store.grants.deleteMany((await store.grants.list()).map(({ id }) => id));
  await store.configs.put(CONFIG_ID, { config, ...stampedBy(author) }, auditEntry(author, 'trust', 'config'));
}

/** The lock file is written first: while it says `retired`, the store would be revoked again. */
export async function acceptTools(
  registry: Registry,
  snapshot: Snapshot,
  acceptances: readonly Acceptance[],
  decision: AuditEntry,
): Promise<void> {
  if (acceptances.length === 0) return;
  const { root, store } = registry;
  refuseIfRetiredInMain(
    registry,
    acceptances.map(({ definition }) => definition.tool.name),
  );
  const lock = readLock(root);
  const accepted = acceptances.map(({ definition: { tool, verifiers, fingerprint }, baseline, evidence }) => {
    const before = lock.get(tool.name);
    lock.set(tool.name, {
      state: 'promoted',
      fingerprint,
      baseline: baseline ?? before?.baseline,
      evidence: evidence ?? before?.evidence,
    });
    const file = snapshot.entries.get(tool.name)?.file;
    const textHash = file?.definition?.fingerprint === fingerprint ? file.textHash : undefined;
    const version = { tool, verifiers, fingerprint, textHash, ...stampedBy(decision.author) };
    return [tool.name, withVersion(snapshot.accepted.get(tool.name), version)] as const;
  });
  writeLock(root, lock);
  await store.tools.putMany(accepted, decision);
}
