import type { Keyring } from '../core/keyring.ts';
import type { Registry } from '../registry/registry.ts';
import type { Store } from '../store/store.ts';

/**
 * A replica follows the database in the background, so it lags, most of all just after it reconnects. The returned
 * function resolves once the keys, tools and settings in memory are at least as new as the call to it.
 */
export function catchUpWith(store: Store, keyring: Keyring, registry: Registry): () => Promise<void> {
  let changesHeard = 0;
  let changesRead = 0;
  for (const collection of [store.keys, store.tools, store.configs, store.profile])
    collection.onChange(() => changesHeard++);

  return async () => {
    await store.ping();
    const changes = changesHeard;
    if (changes === changesRead) return;
    await Promise.all([keyring.load(store), registry.refresh()]);
    changesRead = changes;
  };
}
