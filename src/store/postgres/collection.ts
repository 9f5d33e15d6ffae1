import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AuditEntry } from '../../domain/trust.ts';
import { Queues, type Listeners } from '../background.ts';
import type { Codec } from '../collections.ts';
import { RECONNECT_PAUSE_MS, type Timing } from '../limits.ts';
import type { AuditOf, Collection, Unsubscribe } from '../store.ts';
import { AUDIT } from '../tables.ts';
import { UncertainCommit, type PostgresDatabase } from './database.ts';
import { Mirror } from './mirror.ts';
import { notify } from './notices.ts';
import { Records } from './records.ts';
import type { PostgresSession } from './session.ts';
import { insert, type Query } from './sql.ts';

/**
 * Every call reads these, so they are cached. The others are shared between replicas during a call, and are never
 * served stale.
 */
const CACHED_COLLECTIONS = new Set(['tools', 'configs', 'profile', 'skills', 'keys', 'grants']);

export interface Deps {
  database: PostgresDatabase;
  session: PostgresSession;
  timing: Timing;
  changes: Listeners<readonly string[] | undefined>;
}

/** Gives `undefined` when it wrote nothing. */
type Write = (query: Query) => Promise<{ audit?: AuditEntry } | undefined>;

export class PostgresCollection<Value> implements Collection<Value> {
  private readonly name: string;
  private readonly records: Records;
  private readonly mirror: Mirror<Value>;
  private readonly isCached: boolean;
  /** Updates of one record wait here, so that they do not fill the pool. */
  private readonly updates = new Queues();

  constructor(
    private readonly codec: Codec<Value>,
    private readonly deps: Deps,
  ) {
    this.name = codec.collection;
    this.records = new Records(this.name);
    this.isCached = CACHED_COLLECTIONS.has(this.name);
    this.mirror = new Mirror(
      (ids) => this.records.read(deps.database.query, ids),
      (json) => codec.decode(json),
    );
    deps.changes.on(this.name, (ids) =>
      this.isCached ? this.mirror.reload(ids) : this.mirror.markStale(ids),
    );
    deps.session.on('back', () => deps.changes.tell(this.name, undefined));
  }

  async get(id: string): Promise<Value | undefined> {
    this.deps.session.requireRecent();
    if (this.isCached) return this.mirror.get(id);
    const [record] = await this.records.read(this.deps.database.query, [id]);
    return record && this.codec.decode(record.json);
  }

  async list(): Promise<Value[]> {
    // Once all notices have arrived, the mirror is as current as the table, and reads only what changed.
    if (this.isCached) this.deps.session.requireRecent();
    else await this.deps.session.flushNotices();
    return this.mirror.list();
  }

  put(id: string, value: Value, audit?: AuditEntry): Promise<void> {
    return this.putMany([[id, value]], audit);
  }

  async putMany(entries: readonly (readonly [string, Value])[], audit?: AuditEntry): Promise<void> {
    const jsonById = new Map(entries.map(([id, value]) => [id, this.codec.encode(value)]));
    await this.write([...jsonById.keys()], async (query) => {
      await this.records.write(query, jsonById, randomUUID());
      return { audit };
    });
  }

  async deleteMany(ids: readonly string[], audit?: AuditEntry): Promise<void> {
    await this.write(ids, async (query) => {
      await this.records.delete(query, ids);
      return { audit };
    });
  }

  update(
    id: string,
    change: (current: Value | undefined) => Value | undefined,
    auditOf?: AuditOf<Value>,
  ): Promise<Value | undefined> {
    return this.updates.run(id, async () => {
      const stamp = randomUUID();
      let next: Value | undefined;
      await this.write([id], async (query) => {
        const current = await this.records.lock(query, id);
        next = change(current && this.codec.decode(current.json));
        if (next === undefined) return undefined;
        await this.records.write(query, new Map([[id, this.codec.encode(next)]]), stamp);
        return { audit: auditOf?.(next) };
      }).catch(async (error: unknown) => {
        if (!(error instanceof UncertainCommit && (await this.hasStamp(id, stamp)))) throw error;
      });
      return next;
    });
  }

  onChange(listener: (ids?: readonly string[]) => void): Unsubscribe {
    return this.deps.changes.on(this.name, listener);
  }

  private async write(ids: readonly string[], work: Write): Promise<void> {
    if (ids.length === 0) return;
    const { database, session, changes } = this.deps;
    try {
      const written = await database.transaction(async (query) => {
        if (ids.length > 1) await this.records.lockForMany(query);
        const done = await work(query);
        if (!done) return undefined;
        if (done.audit) await insert(query, AUDIT, [done.audit]);
        await notify(query, { kind: 'change', from: session.instanceId, collection: this.name, ids });
        return true;
      });
      if (written) changes.tell(this.name, ids);
    } catch (error) {
      if (error instanceof UncertainCommit) changes.tell(this.name, ids);
      throw error;
    }
  }

  /** Checks whether an uncertain commit happened. Otherwise a call could be claimed by a replica that never runs it. */
  private async hasStamp(id: string, stamp: string): Promise<boolean> {
    const { database, timing } = this.deps;
    for (const deadline = performance.now() + timing.graceMs; performance.now() < deadline;) {
      try {
        const transaction = await database.begin('READ COMMITTED');
        const record = await this.records.lock(transaction.query, id).finally(() => transaction.end());
        return record?.stamp === stamp;
      } catch {
        await sleep(RECONNECT_PAUSE_MS);
      }
    }
    return false;
  }
}
