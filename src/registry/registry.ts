import pLimit from 'p-limit';
import { DEFAULT_CONFIG, type Config } from '../domain/config.ts';
import { Emitter } from '../domain/emitter.ts';
import { describe, ForgeError, messageOf } from '../domain/errors.ts';
import { canonicalJson } from '../domain/json.ts';
import type { LockEntry } from '../domain/lock.ts';
import type { Logger } from '../domain/logger.ts';
import { DEFAULT_PROFILE, underProfile } from '../domain/profile.ts';
import type { AcceptedTool } from '../domain/trust.ts';
import { auditEntry, type Store } from '../store/store.ts';
import { LOCK_FILE } from '../workspace/layout.ts';
import { repositoryOf } from '../workspace/repository.ts';
import { revoked } from './acceptance.ts';
import { reconcileAlerts } from './alerts.ts';
import { Checkout, NO_FILES, type Files } from './checkout.ts';
import { entryOfFile, entryOfPublished, type ToolEntry } from './entry.ts';
import { isUntouchedSince } from './tool-files.ts';

export const CONFIG_ID = 'config';
export const CHOICE_ID = 'chosen';

/** The workspace's files compared with what a person accepted, at one moment. */
export interface Snapshot {
  /** The config in force: the accepted one, whatever its file says now, with the chosen profile laid over it. */
  readonly config: Config;
  /** As it was accepted, with all of its profiles. This is what the file is compared with. */
  readonly acceptedConfig: Config;
  /** The profile in use. The accepted config may have lost it since it was chosen. */
  readonly profile: string;
  readonly isConfigAccepted: boolean;
  readonly entries: ReadonlyMap<string, ToolEntry>;
  readonly accepted: ReadonlyMap<string, AcceptedTool>;
  /** The accepted texts of the skills that the workspace overrides. */
  readonly skills: ReadonlyMap<string, string>;
  readonly files: Files;
  /** The git worktree that the files are in. */
  readonly worktree?: string;
}

export interface RegistryOptions {
  readonly store: Store;
  readonly logger: Logger;
  /** Absent on a team's replica, which serves what was published and reads no files. */
  readonly root?: string;
  /** Set for a checkout whose store is a team's. Its files change nothing there until a command says so. */
  readonly publishes?: boolean;
  /** Set when `root` is in a git worktree, which shares the store with its repository's main checkout. */
  readonly isWorktree?: boolean;
  /** For a worktree: the main checkout's registry, whose lock file retires a tool for the whole repository. */
  readonly main?: Registry;
}

/** Knows which tools exist and in what state. Reads and changes are serialised, so none sees a partial change. */
export class Registry {
  readonly store: Store;
  readonly publishes: boolean;
  /** The top folder of the git worktree that the workspace is in, and undefined in the main checkout. */
  readonly worktree?: string;
  readonly main?: Registry;
  private readonly logger: Logger;
  private readonly checkout?: Checkout;
  private readonly inTurn = pLimit(1);
  private readonly changed = new Emitter<Snapshot>();
  private queuedRefresh?: Promise<Snapshot>;
  private signature?: string;
  private changesHeard = 0;
  private changesRead = 0;
  /** The tools whose files were found unchanged in this turn of the event loop. */
  private justChecked: string[] = [];
  private snapshot: Snapshot = {
    config: DEFAULT_CONFIG,
    acceptedConfig: DEFAULT_CONFIG,
    profile: DEFAULT_PROFILE,
    isConfigAccepted: false,
    entries: new Map(),
    accepted: new Map(),
    skills: new Map(),
    files: NO_FILES,
  };

  /** Fires only on a real change, because listeners read the registry again. */
  readonly onChange = this.changed.on;

  constructor({ store, logger, root, publishes = false, isWorktree, main }: RegistryOptions) {
    this.store = store;
    this.logger = logger;
    this.publishes = publishes;
    this.main = main;
    this.worktree = isWorktree && root !== undefined ? (repositoryOf(root) ?? root) : undefined;
    this.checkout = root === undefined ? undefined : new Checkout(root, this.worktree);
  }

  get current(): Snapshot {
    return this.snapshot;
  }

  get root(): string {
    refuseLinkIn(this.snapshot);
    if (this.checkout) return this.checkout.root;
    throw new ForgeError('forbidden', 'A team gateway has no workspace files.', {
      fix: 'Run the command in a checkout, with FORGE_DATABASE_URL set.',
    });
  }

  /** The tool as it is now, even if the file watcher has not yet reported an edit. It never waits for other tools. */
  async find(name: string): Promise<ToolEntry | undefined> {
    return (this.isBehindOn(name) ? await this.refresh() : this.snapshot).entries.get(name);
  }

  /** The profile, or what another checkout accepts, has changed in the store. No tool is found until that has been read. */
  noteStoreChange(): void {
    this.changesHeard++;
  }

  refresh(): Promise<Snapshot> {
    return (this.queuedRefresh ??= this.inTurn(() => {
      this.queuedRefresh = undefined;
      return this.read();
    }));
  }

  /** Runs `work` on a fresh snapshot, and serves its effects before it resolves. */
  change<Result>(work: (snapshot: Snapshot) => Promise<Result> | Result): Promise<Result> {
    return this.inTurn(() =>
      this.store.exclusive('registry', async () => {
        const snapshot = await this.read();
        refuseLinkIn(snapshot);
        try {
          return await work(snapshot);
        } finally {
          await this.read();
        }
      }),
    );
  }

  /** Stores the records that `change` derives from a fresh snapshot. */
  async changeAccepted(change: (snapshot: Snapshot) => AcceptedTool[]): Promise<void> {
    await this.change((snapshot) =>
      this.store.tools.putMany(change(snapshot).map((tool) => [tool.name, tool])),
    );
  }

  /** Empty in the main checkout itself. */
  retiredInMain(): Map<string, LockEntry> {
    return new Map([...(this.main?.current.files.lock ?? [])].filter(([, { state }]) => state === 'retired'));
  }

  /** An unknown name is a caller's input, so it never becomes a path. */
  private isBehindOn(name: string): boolean {
    if (this.changesRead !== this.changesHeard) return true;
    const { entries, accepted, files } = this.snapshot;
    if (!this.checkout || this.justChecked.includes(name)) return false;
    if (!entries.has(name) && !accepted.has(name)) return false;
    // Calls go on during a read, so the file is held against the snapshot that would serve it.
    const file = entries.get(name)?.file ?? files.tools.find((one) => one.name === name);
    if (!isUntouchedSince(this.checkout.root, name, file)) return true;
    if (this.justChecked.push(name) === 1) setImmediate(() => (this.justChecked = []));
    return false;
  }

  private async read(): Promise<Snapshot> {
    const { store, changesHeard } = this;
    const [config, choice, tools, skills] = await Promise.all([
      store.configs.get(CONFIG_ID),
      store.profile.get(CHOICE_ID),
      store.tools.list(),
      store.skills.list(),
    ]);
    const accepted = new Map(tools.map((tool) => [tool.name, tool]));
    const files =
      (await this.checkout?.read((name, hash) =>
        accepted.get(name)?.versions.find((one) => one.textHash === hash),
      )) ?? NO_FILES;
    const retired = this.retiredInMain();
    const lockOf = (name: string): LockEntry | undefined => retired.get(name) ?? files.lock.get(name);
    const entries = this.checkout
      ? files.tools.flatMap((file) => entryOfFile(file, accepted.get(file.name), lockOf(file.name)) ?? [])
      : tools.flatMap((tool) => entryOfPublished(tool) ?? []);

    this.warnOfNewDiagnostics(files);
    const acceptedConfig = config?.config ?? DEFAULT_CONFIG;
    const profile = choice?.name ?? DEFAULT_PROFILE;
    this.snapshot = {
      config: underProfile(acceptedConfig, profile),
      acceptedConfig,
      profile,
      isConfigAccepted: config !== undefined,
      entries: new Map(entries.map((entry) => [entry.name, entry])),
      accepted,
      skills: new Map(
        skills.filter(({ name }) => files.skills.has(name)).map(({ name, text }) => [name, text]),
      ),
      files,
      worktree: this.worktree,
    };
    this.changesRead = changesHeard;
    const before = this.signature;
    this.signature = signatureOf(this.snapshot) + [...retired.keys()].join();
    if (this.signature !== before) this.changed.emit(this.snapshot);
    if (!this.publishes) await this.record(this.snapshot);
    return this.snapshot;
  }

  /** Stores what the files showed: a teammate's retirements, which need no trust, and alerts. */
  private async record({ accepted, entries, files }: Snapshot): Promise<void> {
    const retired = [...accepted.values()].filter(
      ({ name, versions }) => versions.length > 0 && files.lock.get(name)?.state === 'retired',
    );
    try {
      // A worktree may hold a stranger's pull request, so its lock file hides a tool only there.
      if (retired.length > 0 && this.worktree === undefined) {
        const names = retired.map(({ name }) => name).join(', ');
        await this.store.tools.putMany(
          retired.map((tool) => [tool.name, { ...revoked(tool.name, tool), isRetiredByLock: true }]),
          auditEntry(LOCK_FILE, 'retire', names),
        );
        this.logger.warn(`${LOCK_FILE} retired ${names}.`);
      }
      await reconcileAlerts(this.store, entries.values(), this.worktree);
    } catch (error) {
      this.logger.warn(`Retirements and alerts hold, but could not be stored: ${messageOf(error)}`);
    }
  }

  private warnOfNewDiagnostics({ diagnostics }: Files): void {
    const known = new Set(this.snapshot.files.diagnostics.map(describe));
    for (const text of diagnostics.map(describe)) if (!known.has(text)) this.logger.warn(text);
  }
}

function refuseLinkIn({ files }: Snapshot): void {
  if (files.linkError) throw ForgeError.from(files.linkError);
}

function signatureOf({
  acceptedConfig,
  profile,
  isConfigAccepted,
  accepted,
  skills,
  files,
}: Snapshot): string {
  const pins = [...accepted.values()].map(({ name, versions, upstreamChange }) => [
    name,
    versions.map(({ fingerprint }) => fingerprint),
    upstreamChange,
  ]);
  const written = [files.stamp, files.config, [...files.skills], files.diagnostics];
  return canonicalJson([acceptedConfig, profile, isConfigAccepted, pins, [...skills], written]);
}
