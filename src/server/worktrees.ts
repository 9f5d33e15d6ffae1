// The git worktrees that a repository's server serves, from their first use until they are removed.
import type { Forge } from '../core/forge.ts';
import { SWEEP_INTERVAL_MS, WORKTREE_CHECK_MS } from '../core/limits.ts';
import { forgetShapesOf } from '../core/replies.ts';
import { forgetSessionsOf } from '../core/workshop.ts';
import type { StoredApproval } from '../domain/approval.ts';
import { ForgeError, messageOf } from '../domain/errors.ts';
import { worktreeSchema } from '../domain/caller.ts';
import type { WorktreeStates } from '../gateway/approved-calls.ts';
import type { Collection } from '../store/store.ts';
import { isLinkedWorktree } from '../workspace/repository.ts';
import { workspaceIn } from '../workspace/state.ts';
import { SHUTDOWN_GRACE_MS } from './limits.ts';

const REMOVED = 'Its worktree was removed.';

export class Worktrees implements WorktreeStates {
  private readonly open = new Map<string, Promise<Forge>>();
  private readonly leaving = new Map<string, Promise<void>>();
  /** Each that may have left something in the store. */
  private readonly known: Collection<string>;
  private checks?: NodeJS.Timeout;
  private isClosed = false;

  constructor(
    private readonly host: Pick<Forge, 'mainRoot' | 'env' | 'store' | 'logger' | 'databaseUrl'>,
    private readonly main: () => Forge,
    private readonly openAt: (root: string) => Promise<Forge>,
  ) {
    this.known = host.store.collection('worktrees', worktreeSchema);
  }

  exists(folder: string): boolean {
    return this.rootIn(folder) !== undefined;
  }

  isOrphan(folder: string): boolean {
    return !this.open.has(folder) && !this.exists(folder);
  }

  /** A client only claims its folder, so each request checks it. */
  async get(folder: string): Promise<Forge> {
    await this.leaving.get(folder);
    return this.opened(folder);
  }

  /** Keeps the main checkout in step with what its worktrees accept, and takes up what an earlier run left. */
  async follow(): Promise<void> {
    const main = this.main();
    const { store, registry, pipeline } = main;
    for (const accepted of [store.tools, store.configs, store.skills])
      accepted.onChange(() => {
        if (this.open.size === 0) return;
        registry.noteStoreChange();
        this.inBackground(registry.refresh());
      });

    pipeline.approvals.onChange((approval) => this.wake(approval));
    for (const approval of await store.approvals.list()) this.wake(approval);
    await this.sweep();
    const timer = setInterval(() => this.inBackground(this.sweep()), SWEEP_INTERVAL_MS).unref();
    main.onClose(() => clearInterval(timer));
  }

  async close(graceMs: number): Promise<void> {
    this.isClosed = true;
    clearInterval(this.checks);
    const closing = [...this.open]
      .filter(([folder]) => !this.leaving.has(folder))
      .map(async ([, forge]) => (await forge).close(graceMs));
    await Promise.allSettled([...closing, ...this.leaving.values()]);
  }

  private rootIn(folder: string): string | undefined {
    const { mainRoot, env, databaseUrl } = this.host;
    return databaseUrl === undefined ? workspaceIn(folder, mainRoot, env) : undefined;
  }

  private opened(folder: string): Promise<Forge> {
    if (this.isClosed) throw new ForgeError('unavailable', 'Forge is shutting down.');
    const root = this.rootIn(folder);
    if (root === undefined) {
      throw new ForgeError('not_found', "That folder is not a worktree of this server's repository.", {
        fix: 'If it is one, the server could not confirm that with git. Restart it with git on its PATH.',
      });
    }
    let forge = this.open.get(folder);
    if (!forge) {
      this.open.set(folder, (forge = this.openAt(root)));
      forge.catch(() => this.open.delete(folder));
      this.inBackground(this.known.update(folder, (known) => (known === undefined ? folder : undefined)));
      this.checks ??= setInterval(() => this.leaveRemoved(this.open.keys()), WORKTREE_CHECK_MS).unref();
    }
    return forge;
  }

  /** A decided call is run by its worktree's pipeline, which may not have been needed since the server started. */
  private wake({ worktree, status, result }: StoredApproval): void {
    if (worktree === undefined || status === 'PENDING' || result || this.open.has(worktree)) return;
    if (!this.isClosed && this.exists(worktree)) this.inBackground(this.opened(worktree));
  }

  private async sweep(): Promise<void> {
    this.leaveRemoved(await this.known.list());
    await Promise.all(this.leaving.values());
  }

  private leaveRemoved(folders: Iterable<string>): void {
    for (const folder of folders) {
      // Only by git's files, so that the main checkout runs no git for a worktree that nobody uses.
      const isThere = this.open.has(folder) ? this.exists(folder) : isLinkedWorktree(folder);
      if (isThere || this.isClosed || this.leaving.has(folder)) continue;
      const left = this.leave(folder).catch((error: unknown) => this.warn(error));
      this.leaving.set(
        folder,
        left.finally(() => this.leaving.delete(folder)),
      );
    }
  }

  /** Only its rows in the log, and what was accepted in it, stay. */
  private async leave(folder: string): Promise<void> {
    const main = this.main();
    const { store, pipeline } = main;
    const own = <Item extends { worktree?: string }>(items: Item[]): Item[] =>
      items.filter(({ worktree }) => worktree === folder);
    try {
      // First, so that a call which still waits is told why.
      for (const inbox of [pipeline.approvals, pipeline.questions])
        for (const { id } of own<{ id: string; worktree?: string }>(await inbox.pending()))
          await inbox.withdraw(id, 'forge', REMOVED);
    } finally {
      await (await this.open.get(folder))?.close(SHUTDOWN_GRACE_MS);
      this.open.delete(folder);
    }
    // Its branch may only lack the workspace's folder for now.
    if (isLinkedWorktree(folder)) return;
    for (const records of [store.grants, store.alerts]) {
      const ids = own<{ id: string; worktree?: string }>(await records.list()).map(({ id }) => id);
      if (ids.length > 0) await records.deleteMany(ids);
    }
    await forgetSessionsOf(main, folder);
    await forgetShapesOf(store, folder);
    await this.known.deleteMany([folder]);
    main.logger.info(`The worktree ${folder} is gone, and is no longer served.`);
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.warn(error));
  }

  private warn(error: unknown): void {
    if (!this.isClosed) this.host.logger.warn(`Could not follow a worktree: ${messageOf(error)}`);
  }
}
