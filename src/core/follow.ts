import { alertNews, describeAlert } from '../domain/changes.ts';
import { messageOf } from '../domain/errors.ts';
import { BUILT_IN } from '../gateway/tool.ts';
import { shownApproval } from '../inbox/approvals.ts';
import { dropVoidGrants } from '../inbox/grants.ts';
import { MAX_SETTLED } from '../inbox/limits.ts';
import { shownQuestion } from '../inbox/questions.ts';
import type { Snapshot } from '../registry/registry.ts';
import { secretNamesOf } from '../trust/exposure.ts';
import { watchWorkspace } from '../workspace/watch.ts';
import type { Forge } from './forge.ts';
import { ALERT_QUIET_MS, CATCH_UP_MS, SWEEP_INTERVAL_MS } from './limits.ts';

/** Reads the state once, then keeps memory and attached clients in step with the files and the store. */
export async function follow(forge: Forge): Promise<void> {
  const { store, registry, keyring, pipeline, logger } = forge;
  const inBackground = (what: string, work: Promise<unknown>): void => {
    work.catch((error: unknown) => logger.warn(`Could not ${what}: ${messageOf(error)}`));
  };

  const { worktree } = registry;
  pipeline.executor.onLogged((call) => forge.clients.publish({ type: 'call', call }));
  registry.onChange(() => forge.clients.publishIn(worktree, { type: 'changed', what: 'workspace' }));
  if (!forge.main) publishStoredEvents(forge, inBackground);
  // A change that a replica failed to read could be a revocation, so the read is retried until it succeeds.
  const catchUp = (what: string, read: () => Promise<unknown>): void => {
    read().catch((error: unknown) => {
      logger.warn(`Could not ${what}: ${messageOf(error)}`);
      if (forge.isReplica && !pipeline.stopping.aborted) setTimeout(catchUp, CATCH_UP_MS, what, read).unref();
    });
  };
  if (!forge.main) {
    store.keys.onChange(() =>
      catchUp('read the keys', async () => {
        await keyring.load(store);
        // This also ends the streams of a key that was revoked.
        forge.clients.publish({ type: 'changed', what: 'keys' });
      }),
    );
    forge.clients.onChange(() => inBackground('read the secrets', learnSecrets(forge)));
  }
  registry.onChange((snapshot) => {
    if (snapshot.isConfigAccepted) store.calls.setRetention(snapshot.config.log.retentionDays);
    if (!registry.publishes) inBackground('drop void grants', dropGrants(forge, snapshot));
    if (!forge.isOneShot) inBackground('read the secrets', learnSecrets(forge));
  });

  const refresh = (): void => catchUp('read the workspace', () => registry.refresh());
  const heed = (): void => {
    registry.noteStoreChange();
    refresh();
  };
  forge.onClose(store.profile.onChange(heed));
  if (forge.main) {
    for (const accepted of [store.tools, store.configs, store.skills]) forge.onClose(accepted.onChange(heed));
    // The main checkout holds the local settings.
    forge.onClose(forge.main.registry.onChange(refresh));
  }
  if (forge.isReplica)
    for (const accepted of [store.tools, store.configs]) forge.onClose(accepted.onChange(refresh));
  else if (!forge.isOneShot) {
    const watcher = watchWorkspace(forge.root, refresh);
    forge.onClose(() => watcher.close());
  }
  await Promise.all([forge.main ? undefined : keyring.load(store), registry.refresh()]);

  const sweep = (): Promise<void> =>
    pipeline.sweep().catch((error: unknown) => logger.warn(`Could not sweep the inbox: ${messageOf(error)}`));
  await sweep();
  const timer = setInterval(() => void sweep(), SWEEP_INTERVAL_MS).unref();
  forge.onClose(() => clearInterval(timer));
}

/** A secret is masked from the moment it is first read, and any tool's result could hold one. */
export function learnSecrets({ secrets, registry }: Forge): Promise<unknown> {
  return Promise.all(secretNamesOf(registry.current.acceptedConfig).map((name) => secrets.find(name)));
}

function dropGrants({ store, registry }: Forge, { entries }: Snapshot): Promise<void> {
  return dropVoidGrants(store, ({ toolName, fingerprint, worktree }) => {
    const entry = entries.get(toolName);
    return (
      worktree !== registry.worktree ||
      fingerprint === BUILT_IN ||
      (entry?.state === 'promoted' && entry.definition.fingerprint === fingerprint)
    );
  });
}

/** What happens in the store is told once, to the clients of every checkout. */
function publishStoredEvents(
  forge: Forge,
  inBackground: (what: string, work: Promise<unknown>) => void,
): void {
  const { store, pipeline, clients } = forge;

  // A decided approval goes on changing as it is run and collected, but in nothing that a client shows.
  const decided = new Set<string>();
  pipeline.approvals.onChange((approval) => {
    if (decided.has(approval.id)) return;
    clients.publish({ type: 'approval', approval: shownApproval(approval) });
    if (approval.status !== 'PENDING') decided.add(approval.id);
    if (decided.size > MAX_SETTLED) decided.delete(decided.values().next().value ?? '');
  });
  pipeline.questions.onChange((question) =>
    clients.publish({ type: 'question', question: shownQuestion(question) }),
  );
  publishAlerts(forge, inBackground);
  store.grants.onChange(() => clients.publish({ type: 'changed', what: 'grants' }));
  pipeline.kept.calls.onChange(() => clients.publish({ type: 'changed', what: 'undo' }));
}

/** An alert grows while the files of a pull arrive, so it is told of once they have stopped. */
function publishAlerts(forge: Forge, inBackground: (what: string, work: Promise<unknown>) => void): void {
  const { store, clients, logger } = forge;
  const isNews = alertNews();
  const timers = new Map<string, NodeJS.Timeout>();
  async function publish(id: string): Promise<void> {
    timers.delete(id);
    const alert = await store.alerts.get(id);
    if (!alert) return;
    if (isNews(alert))
      logger.warn(`${alert.severity === 'CRITICAL' ? `${alert.type}: ` : ''}${describeAlert(alert)}`);
    clients.publish({ type: 'alert', alert });
  }
  store.alerts.onChange((ids = []) => {
    for (const id of ids) {
      const tell = (): void => inBackground('read an alert', publish(id));
      clearTimeout(timers.get(id));
      if (forge.isOneShot) tell();
      else timers.set(id, setTimeout(tell, ALERT_QUIET_MS).unref());
    }
  });
  forge.onClose(() => timers.forEach((timer) => clearTimeout(timer)));
}
