import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CallQuery, CallRow, NewCallRow } from '../../domain/call.ts';
import { abridge } from '../../domain/runs.ts';
import { asUnknownIfRunning } from '../items.ts';
import type { CallLog } from '../store.ts';
import { oldestKept } from '../tables.ts';
import type { Archives } from './archives.ts';
import type { Database } from './database.ts';
import type { Disk } from './disk.ts';
import { RecentCalls } from './recent-calls.ts';

interface Deps {
  database: Database;
  disk: Disk;
  archives: Archives;
  onChange: () => void;
  onRetention: () => void;
}

interface QueuedRow {
  row: NewCallRow;
  /** Set on the outcome of a write, which takes the place of its intent. */
  id?: number;
  resolve: (row: CallRow) => void;
  reject: (error: unknown) => void;
}

export class EmbeddedCallLog implements CallLog {
  private readonly recent: RecentCalls;
  /** Outcomes that could not be written yet. */
  private readonly unwrittenOutcomes = new Map<number, CallRow>();
  private readonly waiting: QueuedRow[] = [];
  private lastId: number;
  private retentionDays: number | undefined;

  constructor(
    private readonly deps: Deps,
    replayed: readonly CallRow[],
  ) {
    this.recent = new RecentCalls(deps.database);
    this.lastId = deps.database.meta('last_call_id');
    for (const row of new Map(replayed.map((one) => [one.id, asUnknownIfRunning(one)])).values()) {
      this.recent.put(row, JSON.stringify(row));
      this.lastId = Math.max(this.lastId, row.id);
    }
    this.catchUpWithArchives();
  }

  get isFull(): boolean {
    return this.recent.isFull;
  }

  get isEmpty(): boolean {
    return this.recent.firstId === Infinity && this.deps.archives.list().length === 0;
  }

  append(row: NewCallRow): Promise<CallRow> {
    return this.enqueue(row);
  }

  begin(row: NewCallRow): Promise<CallRow> {
    return this.enqueue(row.outcome === 'running' ? row : { ...row, outcome: 'running' });
  }

  async finish(row: CallRow): Promise<void> {
    await this.enqueue(row, row.id);
  }

  async list(query: CallQuery): Promise<CallRow[]> {
    const { archives } = this.deps;
    const since = oldestKept(this.retentionDays);
    let rows = this.recent.find(query, since);
    for (const archive of archives.list()) {
      if (archive.lastId < (rows[query.limit - 1]?.id ?? 0)) break;
      if (archive.firstId >= (query.before ?? Infinity) || !archives.mayHold(archive, query)) continue;
      const byId = new Map([...archives.find(archive, query, since), ...rows].map((row) => [row.id, row]));
      rows = [...byId.values()].sort((a, b) => b.id - a.id).slice(0, query.limit);
      await nextTurn();
    }
    if (query.withoutBodies) return rows.map((row) => ({ ...row, input_json: null, output_json: null }));
    return query.abridged ? rows.map(abridge) : rows;
  }

  setRetention(days: number): void {
    this.retentionDays = days;
    this.deps.onRetention();
  }

  *all(): Generator<CallRow> {
    const { archives } = this.deps;
    const recent = this.recent.find({ limit: Number.MAX_SAFE_INTEGER }, '').reverse();
    for (const archive of archives.list().reverse()) yield* archives.rows(archive);
    yield* recent;
  }

  writeWaiting(): void {
    const batch = this.waiting.splice(0);
    if (batch.length === 0) return;
    let { lastId } = this;
    // A key added after a spread gives each object a hidden class of its own on Node 20, which slows all that reads it.
    const rows = batch.map(({ row, id }) => Object.assign({}, row, { id: id ?? ++lastId }));
    try {
      this.write(rows);
      rows.forEach((row, at) => batch[at]?.resolve(row));
    } catch (error) {
      for (const [at, row] of rows.entries())
        if (batch[at]?.id !== undefined) this.unwrittenOutcomes.set(row.id, row);
      for (const { reject } of batch) reject(error);
    }
  }

  writeOutcomes(): void {
    for (const row of this.unwrittenOutcomes.values()) this.write([row]);
  }

  removeExpired(): void {
    if (this.retentionDays === undefined) return;
    const since = oldestKept(this.retentionDays);
    if (this.recent.removeBefore(since)) this.deps.onChange();
    this.deps.archives.removeBefore(since);
  }

  prepareSnapshot(): void {
    if (this.recent.isFull) this.recent.moveTo((lines) => this.deps.archives.write(lines));
    this.recent.flush();
    this.deps.database.setMeta('last_call_id', this.lastId);
  }

  /** After a crash between an archive and its snapshot, the same rows are in both. */
  catchUpWithArchives(): void {
    const { archives } = this.deps;
    const { firstId } = this.recent;
    const all = archives.list();
    const archived = all.filter(({ lastId }) => lastId >= firstId).flatMap((one) => archives.ids(one));
    if (archived.length > 0) this.recent.forget(archived);
    this.lastId = Math.max(this.lastId, all[0]?.lastId ?? 0);
  }

  /** The rows of one turn of the event loop share a write, and the intents among them share a sync. */
  private enqueue(row: NewCallRow, id?: number): Promise<CallRow> {
    return new Promise((resolve, reject) => {
      if (this.waiting.push({ row, id, resolve, reject }) === 1) setImmediate(() => this.writeWaiting());
    });
  }

  private write(rows: readonly CallRow[]): void {
    const durability = rows.some(({ outcome }) => outcome === 'running') ? 'now' : 'soon';
    const written = rows.map((row) => ({ row, line: this.recent.lineOf(row) }));
    this.deps.disk.append(
      'calls',
      written.map(({ line }) => line),
      durability,
    );
    for (const { row, line } of written) {
      this.lastId = Math.max(this.lastId, row.id);
      this.recent.put(row, line);
      this.unwrittenOutcomes.delete(row.id);
    }
    this.deps.onChange();
  }
}
