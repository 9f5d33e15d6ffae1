import type { Pipeline } from '../gateway/assemble.ts';
import type { OtherServers } from '../kinds/relay/servers.ts';
import type { Registry } from '../registry/registry.ts';
import type { Attempts } from '../signin/attempts.ts';
import type { SignIns } from '../signin/sign-ins.ts';
import type { Store } from '../store/store.ts';
import type { Upstream } from '../upstream/client.ts';
import type { Catalog } from './catalog.ts';
import type { Host } from './host.ts';
import type { ToolSearch } from './tool-search.ts';

/** One checkout's Forge: all that a server, or a one-shot command in its place, works with. */
export interface Forge extends Host {
  readonly store: Store;
  readonly registry: Registry;
  readonly search: ToolSearch;
  readonly catalog: Catalog;
  readonly upstream: Upstream;
  readonly servers: OtherServers;
  readonly signIns: SignIns;
  readonly signInAttempts: Attempts;
  readonly pipeline: Pipeline;
  /** Set on a worktree's: the main checkout's, whose store, secrets, sign-ins, other servers and clients it shares. */
  readonly main?: Forge;
  /** That of a worktree of this repository, by its top folder. It rejects for any other folder. */
  inWorktree(folder: string): Promise<Forge>;
  /** Adds something to do when it closes, after the last call and before the store. Returns what takes it back. */
  onClose(step: () => Promise<void> | void): () => void;
  close(graceMs: number): Promise<void>;
}
