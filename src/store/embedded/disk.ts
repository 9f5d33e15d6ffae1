import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import { moveFile, syncFolder } from '../../workspace/atomic.ts';
import type { Warnings } from '../background.ts';
import { closedError } from '../errors.ts';
import { WRITE_PROOF_MS } from '../limits.ts';
import type { Database } from './database.ts';
import {
  journalPath,
  journalsIn,
  PREVIOUS_SNAPSHOT,
  SNAPSHOT,
  unlessMissing,
  writeTempFile,
  type JournalKind,
  type Line,
} from './files.ts';
import { Journal } from './journal.ts';
import { setAside, type Recovered } from './recover.ts';
import { addChecksum } from './schema.ts';

/** Writes the journals and the snapshots. The previous snapshot and its journals are kept as a spare. */
export class Disk {
  private generation: number;
  private snapshotGeneration: number;
  private journals: Record<JournalKind, Journal>;
  private readonly damagedFiles: Set<string>;
  private hasFailed = false;
  private writtenAt = -Infinity;
  private isClosed = false;

  constructor(
    private readonly folder: string,
    recovered: Recovered,
    private readonly warnings: Warnings,
  ) {
    this.generation = recovered.generation;
    this.snapshotGeneration = recovered.snapshotGeneration;
    this.damagedFiles = new Set(recovered.damagedFiles);
    this.journals = this.journalsOf(this.generation, recovered.ends);
  }

  get recordBytes(): number {
    return this.journals.records.size;
  }

  append(kind: JournalKind, entries: readonly Line[], durability: 'now' | 'soon'): void {
    this.attempt(() => this.journals[kind].append(entries, durability));
  }

  get isFailing(): boolean {
    return this.hasFailed;
  }

  /** Throws unless the journals can be written. A recent write is proof enough. */
  check(): void {
    const isProven = !this.hasFailed && !this.isClosed && performance.now() - this.writtenAt < WRITE_PROOF_MS;
    if (isProven) return;
    this.attempt(() => {
      if (this.hasFailed) this.journals.calls.probe();
      else this.journals.records.probe();
    });
  }

  syncInBackground(): void {
    this.journals.calls.syncInBackground((error) => this.fail(error));
  }

  /** A crash after any step leaves a snapshot with every journal that follows it. */
  writeSnapshot(database: Database): void {
    for (const path of this.damagedFiles) {
      setAside(this.folder, path);
      this.damagedFiles.delete(path);
    }
    this.startGeneration();
    database.setMeta('generation', this.generation);

    const current = join(this.folder, SNAPSHOT);
    writeTempFile(`${current}.new`, addChecksum(database.export()));
    unlessMissing(() => moveFile(current, join(this.folder, PREVIOUS_SNAPSHOT)));
    moveFile(`${current}.new`, current);
    syncFolder(this.folder);

    const spareGeneration = this.snapshotGeneration;
    this.snapshotGeneration = this.generation;
    for (const { path, generation } of journalsIn(this.folder)) {
      if (generation < spareGeneration) rmSync(path, { force: true });
    }
  }

  close(): void {
    this.isClosed = true;
    closeAll(this.journals);
  }

  private startGeneration(): void {
    const old = this.journals;
    // Recovery treats a missing records journal as data loss, so even an empty one is created.
    old.records.open();
    const isUnused = this.generation > this.snapshotGeneration && old.records.size + old.calls.size === 0;
    if (isUnused) return;
    const next = this.journalsOf(this.generation + 1, {});
    next.records.open();
    this.generation++;
    this.journals = next;
    closeAll(old);
  }

  private journalsOf(generation: number, ends: Recovered['ends']): Record<JournalKind, Journal> {
    const journal = (kind: JournalKind) =>
      new Journal(journalPath(this.folder, kind, generation), ends[kind]);
    return { records: journal('records'), calls: journal('calls') };
  }

  private attempt(write: () => void): void {
    if (this.isClosed) throw closedError();
    try {
      this.journals.records.open();
      write();
    } catch (error) {
      throw this.fail(error);
    }
    if (this.hasFailed) this.warnings.clear('writes', 'The store can be written again.');
    this.hasFailed = false;
    this.writtenAt = performance.now();
  }

  private fail(cause: unknown): ForgeError {
    const error = unwritableError(this.folder, cause);
    this.hasFailed = true;
    this.warnings.raise('writes', error.message);
    return error;
  }
}

function closeAll({ records, calls }: Record<JournalKind, Journal>): void {
  records.close();
  calls.close();
}

export function unwritableError(folder: string, cause: unknown): ForgeError {
  return new ForgeError('unavailable', `The store cannot be written (${messageOf(cause)}).`, {
    fix: `Free some disk space, or make ${folder} writable.`,
  });
}
