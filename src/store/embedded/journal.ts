import { closeSync, constants, fdatasync, fdatasyncSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { crc32 } from 'node:zlib';
import { syncFolder } from '../../workspace/atomic.ts';
import { OWNER_ONLY } from '../../workspace/state.ts';
import { encodeLines, makeFolder, type Line } from './files.ts';

// A line is `<checksum> <entry>\n`. Each checksum starts from the one before, so a missing line shows too.
const SUM_DIGITS = 8;
const NEWLINE = 0x0a;
const PROBE_BYTES = 64 * 1024;

export interface JournalEnd {
  size: number;
  sum: number;
}

export interface JournalContent {
  /** `undefined` stands for a damaged line. */
  entries: (string | undefined)[];
  end: JournalEnd;
}

function prefixOf(sum: number): string {
  return `${sum.toString(16).padStart(SUM_DIGITS, '0')} `;
}

function entryOf(line: Buffer, previousSum: number): string | undefined {
  const entry = line.subarray(SUM_DIGITS + 1);
  const isIntact = line.toString('latin1', 0, SUM_DIGITS + 1) === prefixOf(crc32(entry, previousSum));
  return isIntact ? entry.toString() : undefined;
}

/** A last line without a line break was never acknowledged, and is dropped. */
export function parseJournal(bytes: Buffer): JournalContent {
  const entries: (string | undefined)[] = [];
  let size = 0;
  let sum = 0;
  for (let end = bytes.indexOf(NEWLINE); end !== -1; end = bytes.indexOf(NEWLINE, size)) {
    const line = bytes.subarray(size, end);
    entries.push(entryOf(line, sum));
    sum = Number.parseInt(line.toString('latin1', 0, SUM_DIGITS), 16) >>> 0;
    size = end + 1;
  }
  const onlyItsEndIsDamaged = entryOf(bytes.subarray(size, -1), sum) !== undefined;
  if (onlyItsEndIsDamaged) entries.push(undefined);
  return { entries, end: { size, sum } };
}

/** Appends entries to one file, unbuffered. The file is not touched before the first write. */
export class Journal {
  private file: number | undefined;
  private isSynced = true;

  constructor(
    private readonly path: string,
    private end: JournalEnd = { size: 0, sum: 0 },
  ) {}

  get size(): number {
    return this.end.size;
  }

  /** No entry holds a line break. If this throws, none of them is in the journal. */
  append(entries: readonly Line[], durability: 'now' | 'soon'): void {
    let { sum } = this.end;
    const lines = encodeLines(entries, SUM_DIGITS + 1, (line) => {
      sum = crc32(line.subarray(SUM_DIGITS + 1), sum);
      line.write(prefixOf(sum), 'latin1');
    });
    this.write(lines, durability);
    this.end = { size: this.end.size + lines.length, sum };
  }

  /** Throws unless there is room for more. What it writes reads as a torn line. */
  probe(): void {
    this.write(Buffer.alloc(PROBE_BYTES, ' '), 'now');
    ftruncateSync(this.open(), this.end.size);
  }

  syncInBackground(onError: (error: Error) => void): void {
    const { file } = this;
    if (this.isSynced || file === undefined) return;
    this.isSynced = true;
    fdatasync(file, (error) => {
      if (error && this.file === file) onError(error);
    });
  }

  open(): number {
    if (this.file !== undefined) return this.file;
    makeFolder(dirname(this.path));
    const file = openSync(this.path, constants.O_WRONLY | constants.O_CREAT, OWNER_ONLY);
    try {
      ftruncateSync(file, this.end.size);
      syncFolder(dirname(this.path));
    } catch (error) {
      closeSync(file);
      throw error;
    }
    return (this.file = file);
  }

  close(): void {
    const { file } = this;
    if (file === undefined) return;
    this.file = undefined;
    try {
      if (!this.isSynced) fdatasyncSync(file);
    } finally {
      closeSync(file);
    }
  }

  private write(bytes: Buffer, durability: 'now' | 'soon'): void {
    const file = this.open();
    try {
      for (let done = 0; done < bytes.length;) {
        done += writeSync(file, bytes, done, bytes.length - done, this.end.size + done);
      }
      if (durability === 'now') fdatasyncSync(file);
      this.isSynced = durability === 'now';
    } catch (error) {
      this.rollBack(file);
      throw error;
    }
  }

  private rollBack(file: number): void {
    try {
      ftruncateSync(file, this.end.size);
    } catch {
      // Reopening truncates the file before anything more is written.
      this.close();
    }
  }
}
