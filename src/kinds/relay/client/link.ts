import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { signInOf } from '../../../auth/schemes.ts';
import { authsOf, type McpServerConfig } from '../../../domain/config.ts';
import { Emitter } from '../../../domain/emitter.ts';
import { errorDiagnosticOf, ForgeError } from '../../../domain/errors.ts';
import { canonicalJson } from '../../../domain/json.ts';
import type { ConnectionDeps, ServerConnection } from './connection.ts';
import {
  ANNOUNCEMENT_MS,
  AWAITED_RESTART_MS,
  FIRST_RESTART_MS,
  LONGEST_RESTART_MS,
  SECRET_LINE_LENGTH,
  STEADY_MS,
} from './limits.ts';
import type { Offer } from './offer.ts';

/** An offer, with the connection that gave it: a call must go to the very server that was compared. */
export interface Listing extends Offer {
  readonly connection: ServerConnection;
}

export interface LinkOptions extends ConnectionDeps {
  /** Nothing is started before this has resolved. */
  readonly after: Promise<unknown>;
  /** Whether to start the server again after its end, without waiting for a call. */
  readonly isWanted: () => boolean;
  /** Gets every listing, before whoever asked for it. */
  readonly onListing: (listing: Listing) => Promise<void>;
}

/** The lasting way to one server, across its restarts. Nothing is started before the first `list`. */
export class ServerLink {
  private readonly inTurn = pLimit(1);
  private isClosed = false;
  private readonly changed = new Emitter();
  private connection?: ServerConnection;
  private queued?: Promise<Listing>;
  private reusable?: { readonly listing: Listing; readonly askedAt: number };
  private failures = 0;
  private restartAt = 0;
  private restart?: NodeJS.Timeout;
  private announcement?: NodeJS.Timeout;

  /** The newest listing, however old. */
  latest?: Listing;
  /** Why the server is down, if it is. */
  lastFailure?: ForgeError;
  /** Tells when `problem` or the listed names change. */
  readonly onChange = this.changed.on;

  constructor(
    readonly name: string,
    readonly config: McpServerConfig,
    private readonly options: LinkOptions,
  ) {}

  /** The server's tools as of now, or of at most `maxAgeMs` ago. Those who ask while one is being read share the next. */
  list(maxAgeMs = 0): Promise<Listing> {
    const { reusable } = this;
    if (reusable?.listing.connection.isOpen && performance.now() - reusable.askedAt < maxAgeMs)
      return Promise.resolve(reusable.listing);
    return (this.queued ??= this.inTurn(() => {
      this.queued = undefined;
      return this.read();
    }));
  }

  /** Lists in the background. A failure to start is logged where it happens. */
  refresh(): void {
    this.reusable = undefined;
    this.list().catch(() => undefined);
  }

  /** Calls that are under way get `graceMs` to end. */
  async close(graceMs = 0): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.restart);
    clearTimeout(this.announcement);
    const { connection } = this;
    if (graceMs > 0) await Promise.race([connection?.whenIdle(), sleep(graceMs, undefined, { ref: false })]);
    await connection?.close();
  }

  private heed(): void {
    this.reusable = undefined;
    this.announcement ??= setTimeout(() => {
      this.announcement = undefined;
      this.refresh();
    }, ANNOUNCEMENT_MS).unref();
  }

  private async read(): Promise<Listing> {
    const known = this.connection;
    const connection = await this.connect();
    const askedAt = performance.now();
    let offer;
    try {
      offer = await connection.list();
    } catch (error) {
      // An HTTP server that restarted has forgotten the session, and only now does that show.
      if (connection === known && !connection.isOpen && 'url' in this.config) return this.read();
      throw error;
    }
    const listing = { ...offer, connection };
    await this.options.onListing(listing);
    const isNews = this.lastFailure !== undefined || namesOf(this.latest) !== namesOf(listing);
    [this.latest, this.lastFailure] = [listing, undefined];
    // A listing that waits its turn may be there because the server has announced a change since.
    this.reusable = this.queued || this.announcement ? undefined : { listing, askedAt };
    if (isNews) this.changed.emit();
    return listing;
  }

  private async connect(): Promise<ServerConnection> {
    const env = await this.environment();
    const old = this.connection;
    if (old?.isOpen && (!old.isIdle || canonicalJson(old.env) === canonicalJson(env))) return old;
    if (old) {
      // It has failed, or else one of its secrets has changed.
      if (old.isOpen) this.connection = undefined;
      await old.close();
      await old.closed;
    }
    await Promise.all([this.waitOutPause(), this.options.after]);
    const { ServerConnection } = await import('./connection.ts');
    if (this.isClosed) throw new ForgeError('unavailable', `The server "${this.name}" was stopped.`);

    const connection = (this.connection = new ServerConnection(this.name, this.config, env, this.options));
    connection.onListChanged(() => this.heed());
    try {
      await connection.open();
    } catch (error) {
      throw this.fail(error);
    }
    const openedAt = performance.now();
    void connection.closed.then((cause) => {
      if (performance.now() - openedAt > STEADY_MS) this.failures = 0;
      if (this.connection === connection) this.fail(cause);
    });
    this.options.logger.info(`Connected to the server "${this.name}".`);
    return connection;
  }

  private async environment(): Promise<Record<string, string>> {
    const env: Record<string, string> = {};
    if ('url' in this.config) return env;
    try {
      for (const [name, value] of Object.entries(this.config.env))
        env[name] = typeof value === 'string' ? value : await this.secret(value.secret);
      return env;
    } catch (error) {
      throw this.report(error);
    }
  }

  /** A child's output is masked a line at a time, which would miss a secret of several lines, such as a private key. */
  private async secret(name: string): Promise<string> {
    const { secrets } = this.options;
    const value = await secrets.require(name);
    const lines = value.split('\n').map((line) => line.trim());
    if (lines.length > 1)
      for (const line of lines) if (line.length >= SECRET_LINE_LENGTH) secrets.remember(line, value);
    return value;
  }

  /** Trying an HTTP server costs little, so only restarts in the background are paced there. */
  private async waitOutPause(): Promise<void> {
    const pause = this.restartAt - performance.now();
    if (pause <= 0 || !this.lastFailure || 'url' in this.config) return;
    if (pause <= AWAITED_RESTART_MS) return sleep(pause);
    throw new ForgeError('unavailable', this.lastFailure.message, {
      fix: `It can be started again in ${Math.ceil(pause / 1000)} s.`,
    });
  }

  private fail(error: unknown): ForgeError {
    this.connection = undefined;
    clearTimeout(this.restart);
    if (this.isClosed) return ForgeError.from(errorDiagnosticOf(error));
    const pause = Math.min(FIRST_RESTART_MS * 2 ** this.failures++, LONGEST_RESTART_MS);
    this.restartAt = performance.now() + pause;
    // Only a person can mend a sign-in, and each try would ask them again.
    const isTheirs =
      'url' in this.config &&
      signInOf(authsOf(this.config)) &&
      errorDiagnosticOf(error).code === 'unauthorized';
    if (!isTheirs) this.restart = setTimeout(() => this.options.isWanted() && this.refresh(), pause).unref();
    return this.report(error);
  }

  private report(error: unknown): ForgeError {
    const failure = ForgeError.from(errorDiagnosticOf(error));
    const isNews = failure.message !== this.lastFailure?.message;
    this.lastFailure = failure;
    if (isNews) {
      this.options.logger.warn(failure.message);
      this.changed.emit();
    }
    return failure;
  }
}

const namesOf = (offer: Offer | undefined): string | undefined =>
  offer && JSON.stringify([...offer.tools.keys()]);
