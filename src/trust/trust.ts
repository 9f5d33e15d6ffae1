import { ForgeError } from '../domain/errors.ts';
import { revoked, stampedBy } from '../registry/acceptance.ts';
import { readLock, writeLock } from '../registry/lock-file.ts';
import type { Registry } from '../registry/registry.ts';
import { writeDefinition } from '../registry/tool-files.ts';
import { auditEntry } from '../store/store.ts';
import { acceptConfig, acceptTools } from './accept.ts';
import { repairLock } from './lock-change.ts';
import type { Reviewed } from './review.ts';

/** The changes with these ids. An id covers the content, so one that is gone was edited since it was shown. */
export function pickChanges(changes: readonly Reviewed[], ids: readonly string[]): Reviewed[] {
  const byId = new Map(changes.map((change) => [change.id, change]));
  return ids.map((id) => {
    const change = byId.get(id);
    if (change) return change;
    throw new ForgeError('conflict', 'The files changed again, or were settled, after they were shown.', {
      fix: 'Review them once more.',
    });
  });
}

/** If the lock file still said `promoted`, a tool that its server dropped would be offered for trust again. */
function lockAsRetired(root: string, name: string): void {
  const lock = readLock(root);
  const entry = lock.get(name);
  if (entry) writeLock(root, lock.set(name, { ...entry, state: 'retired' }));
}

export async function trust(registry: Registry, changes: readonly Reviewed[], author: string): Promise<void> {
  const invalid = changes.find((change) => change.problem !== undefined);
  if (invalid) throw new ForgeError('invalid', `${invalid.name} cannot be accepted. ${invalid.problem}`);

  const { root, store } = registry;
  await registry.change(async (snapshot) => {
    // First, since accepting a tool writes to the lock file too.
    for (const change of changes) if (change.kind === 'lock') repairLock(root, snapshot, change);
    const acceptances = changes.flatMap(({ definition }) => (definition ? [{ definition }] : []));
    const files = changes.flatMap(({ definition, file }) => (definition ? [file] : []));
    await acceptTools(registry, snapshot, acceptances, auditEntry(author, 'trust', files.join(', ')));
    for (const { name, file, config, skill, definition, removes } of changes) {
      const decision = auditEntry(author, 'trust', file);
      if (config) await acceptConfig(store, config, author);
      if (skill !== undefined)
        await store.skills.put(name, { name, text: skill, ...stampedBy(author) }, decision);
      if (removes) await store.tools.put(name, revoked(name, snapshot.accepted.get(name)), decision);
      if (removes && snapshot.accepted.get(name)?.upstreamChange) lockAsRetired(root, name);
      // A definition that its server changed is pinned anew in the file.
      if (definition && snapshot.accepted.get(name)?.upstreamChange) writeDefinition(root, definition);
    }
  });
}
