import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { CallRow } from '../../domain/call.ts';
import { ForgeError, systemCodeOf } from '../../domain/errors.ts';
import type { AuditEntry } from '../../domain/trust.ts';
import { moveFile, syncFolder } from '../../workspace/atomic.ts';
import type { Warnings } from '../background.ts';
import { notEmptyError } from '../errors.ts';
import { asUnknownIfRunning, type StoredItem } from '../items.ts';
import { MAX_RECENT_CALL_BYTES, MAX_RECENT_CALLS } from '../limits.ts';
import { AUDIT, RECORDS, TURNS } from '../tables.ts';
import { Archives, idOf } from './archives.ts';
import type { JournalChange } from './changes.ts';
import { unwritableError } from './disk.ts';
import type { Engine } from './engine.ts';
import { makeFolder } from './files.ts';

const CALLS_AT_ONCE = 500;

export async function* dump({ database, calls }: Engine): AsyncGenerator<StoredItem> {
  for (const { collection, id, value } of database.select(RECORDS, 'ORDER BY position')) {
    yield { kind: 'record', collection, id, value: JSON.parse(value) };
  }
  for (const row of database.select(TURNS, 'ORDER BY id')) yield { kind: 'turn', row };
  for (const row of database.select(AUDIT, 'ORDER BY id')) yield { kind: 'audit', row };
  for (const row of calls.all()) yield { kind: 'call', row };
}

/** Commits only after the last item is read. Returns the collections that were filled. */
export async function restore(
  engine: Engine,
  items: AsyncIterable<StoredItem>,
  warnings: Warnings,
): Promise<Set<string>> {
  requireEmpty(engine);
  const staged = new Archives(stagingOf(engine), warnings);
  let isCommitted = false;
  try {
    makeFolder(staged.folder);
    const { changes, collections } = await stage(items, staged);
    requireEmpty(engine);
    engine.commit(...changes);
    isCommitted = true;
    adoptStaged(engine);
    return collections;
  } catch (error) {
    if (!isCommitted) remove(staged.folder);
    const isSystemError = !(error instanceof ForgeError) && systemCodeOf(error) !== undefined;
    throw isSystemError ? unwritableError(dirname(staged.folder), error) : error;
  }
}

/** Returns the collections that gained a record. */
export async function absorb(
  engine: Engine,
  items: AsyncIterable<StoredItem>,
  decision: AuditEntry,
): Promise<Set<string>> {
  const keyOf = (row: CallRow): string => `${row.called_at} ${row.tool_name} ${row.latency_ms}`;
  // Several calls can share a key, so each one that is here stands for one that an earlier attempt brought.
  const known = new Map<string, number>();
  for (const row of engine.calls.all()) known.set(keyOf(row), (known.get(keyOf(row)) ?? 0) + 1);
  const others: StoredItem[] = [];
  const batch: CallRow[] = [];
  const flush = () => Promise.all(batch.splice(0).map((row) => engine.calls.append(row)));
  for await (const item of items) {
    if (item.kind !== 'call') {
      others.push(item);
      continue;
    }
    const copies = known.get(keyOf(item.row)) ?? 0;
    if (copies > 0) known.set(keyOf(item.row), copies - 1);
    else if (batch.push(asUnknownIfRunning(item.row)) >= CALLS_AT_ONCE) await flush();
  }
  await flush();

  const own = new Set(engine.database.select(RECORDS, '').map(({ collection, id }) => `${collection} ${id}`));
  const rows = others.flatMap((item) =>
    item.kind === 'record' && !own.has(`${item.collection} ${item.id}`)
      ? [{ collection: item.collection, id: item.id, value: JSON.stringify(item.value) }]
      : [],
  );
  engine.commit(
    { op: 'put', rows },
    { op: 'addTurns', rows: others.flatMap((item) => (item.kind === 'turn' ? [item.row] : [])) },
    { op: 'audit', rows: [...others.flatMap((item) => (item.kind === 'audit' ? [item.row] : [])), decision] },
  );
  return new Set(rows.map(({ collection }) => collection));
}

/** Ends an import that was killed. The store was empty, so if it has rows now, the import was committed. */
export function recoverImport(engine: Engine): void {
  if (!existsSync(stagingOf(engine))) return;
  if (hasRows(engine) && engine.calls.isEmpty) adoptStaged(engine);
  else remove(stagingOf(engine));
}

function stagingOf({ archives }: Engine): string {
  return `${archives.folder}.new`;
}

function adoptStaged(engine: Engine): void {
  const { folder } = engine.archives;
  remove(folder);
  moveFile(stagingOf(engine), folder);
  syncFolder(dirname(folder));
  engine.calls.catchUpWithArchives();
}

/** Calls go to archives as they come. The rest must fit in memory anyway, and becomes one journal entry. */
async function stage(items: AsyncIterable<StoredItem>, archives: Archives) {
  const records: JournalChange & { op: 'put' } = { op: 'put', rows: [] };
  const turns: JournalChange & { op: 'addTurns' } = { op: 'addTurns', rows: [] };
  const audit: JournalChange & { op: 'audit' } = { op: 'audit', rows: [] };
  const lines: string[] = [];
  let bytes = 0;
  const archive = () => {
    archives.write(lines.splice(0).sort((a, b) => idOf(a) - idOf(b)));
    bytes = 0;
  };

  for await (const item of items) {
    if (item.kind === 'record') {
      records.rows.push({ collection: item.collection, id: item.id, value: JSON.stringify(item.value) });
    } else if (item.kind === 'turn') turns.rows.push(item.row);
    else if (item.kind === 'audit') audit.rows.push(item.row);
    else {
      const line = JSON.stringify(asUnknownIfRunning(item.row));
      lines.push(line);
      bytes += line.length;
      if (lines.length >= MAX_RECENT_CALLS || bytes >= MAX_RECENT_CALL_BYTES) archive();
    }
  }
  archive();
  return {
    changes: [records, turns, audit],
    collections: new Set(records.rows.map((row) => row.collection)),
  };
}

function hasRows({ database }: Engine): boolean {
  return [RECORDS, TURNS, AUDIT].some(({ name }) => database.number(`SELECT 1 FROM ${name} LIMIT 1`));
}

function requireEmpty(engine: Engine): void {
  if (hasRows(engine) || !engine.calls.isEmpty) throw notEmptyError();
}

function remove(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
}
