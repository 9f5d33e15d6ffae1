import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { callRowSchema, type CallQuery, type CallRow } from '../../domain/call.ts';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import { moveFile, syncFolder } from '../../workspace/atomic.ts';
import type { Warnings } from '../background.ts';
import { filtersOf, type Filter } from '../call-query.ts';
import { MAX_ARCHIVE_BYTES } from '../limits.ts';
import { parseStored } from '../tables.ts';
import { hashOf, readIndex, withIndex } from './archive-index.ts';
import { encodeLines, makeFolder, namesIn, readBytes, writeTempFile, type Line } from './files.ts';

export interface Archive {
  name: string;
  firstId: number;
  lastId: number;
  oldestDay: string;
}

const NAME = /^calls-(\d+)-(\d+)-since-(\d{4}-\d\d-\d\d)\.jsonl\.gz$/;
const MEMBER_LENGTH = 200_000;
const NOT_A_ROW = 'a line of it is no call';

// A row is flat and quotes inside its strings are escaped, so these find a field without parsing the line.
export const idOf = (line: Line): number => Number(/"id":(\d+)/.exec(line.toString())?.[1]);

const sliceOf = (line: Line, start: number, end?: number): string =>
  typeof line === 'string' ? line.slice(start, end) : line.toString('utf8', start, end);

const DAY_FIELD = /^"called_at":"(\d{4}-\d\d-\d\d)/;
const TEXT_FIELD = /^"\w+":("(?:[^"\\]|\\.)*")/s;

function dayOf(line: Line): string {
  const at = line.indexOf('"called_at":');
  return DAY_FIELD.exec(sliceOf(line, at, at + '"called_at":"0000-00-00'.length))?.[1] ?? '9999-12-31';
}

/** As JSON. It is sought from the end, since the ids come after a row's long texts. */
function textOf(line: Line, column: Filter[0]): string | undefined {
  const key = `"${column}":`;
  const at = column === 'tool_name' ? line.indexOf(key) : line.lastIndexOf(key);
  return at === -1 ? undefined : TEXT_FIELD.exec(sliceOf(line, at))?.[1];
}

/** Older call rows: files of gzipped JSON lines, in order of id. Their ranges of ids may overlap. */
export class Archives {
  /** For archives with no index of their own, by name. Each is then unpacked in vain only once. */
  private readonly madeIndexes = new Map<string, Set<number>>();

  constructor(
    readonly folder: string,
    private readonly warnings: Warnings,
  ) {}

  /** Sorted by their newest row, newest first. */
  list(): Archive[] {
    const archives = namesIn(this.folder).flatMap((name) => {
      const [, first, last, oldestDay] = NAME.exec(name) ?? [];
      return oldestDay ? [{ name, firstId: Number(first), lastId: Number(last), oldestDay }] : [];
    });
    return archives.sort((a, b) => b.lastId - a.lastId);
  }

  write(lines: readonly Line[]): void {
    if (lines.length > 0) this.save(nameOf(lines), lines);
  }

  /** The ids of its rows. */
  ids(archive: Archive): number[] {
    return this.unlessDamaged(archive, () => this.lines(archive).map(idOf)) ?? [];
  }

  /** Throws if it is damaged. */
  rows(archive: Archive): CallRow[] {
    return this.read(archive, () => this.lines(archive).map(rowOf));
  }

  /** False if it has no row of the run or the approval that is asked for. */
  mayHold(archive: Archive, query: CallQuery): boolean {
    const filters = filtersOf(query).filter(([column]) => column !== 'tool_name');
    if (filters.length === 0) return true;
    const stored = readIndex(join(this.folder, archive.name));
    if (stored === 'absent' && filters.some(([column]) => column === 'run_id')) return false;
    const index = typeof stored === 'string' ? this.makeIndex(archive) : stored;
    return filters.every(([, ids]) => ids.some((id) => index?.has(hashOf(JSON.stringify(id)))));
  }

  /** Newest first. */
  find(archive: Archive, query: CallQuery, since: string): CallRow[] {
    return this.unlessDamaged(archive, () => findIn(this.lines(archive), query, since)) ?? [];
  }

  /** Removes whole days, so that an archive is rewritten once a day at most. */
  removeBefore(time: string): void {
    const day = time.slice(0, 10);
    for (const archive of this.list().filter(({ oldestDay }) => oldestDay < day)) {
      const path = join(this.folder, archive.name);
      const kept = this.unlessDamaged(archive, () =>
        this.lines(archive).filter((line) => dayOf(line) >= day),
      );
      if (!kept) continue;
      if (kept.length === 0) rmSync(path, { force: true });
      else {
        // Replaced before it is renamed, so that no crash leaves a row in two archives.
        this.save(archive.name, kept);
        moveFile(path, join(this.folder, nameOf(kept)));
      }
    }
  }

  private makeIndex(archive: Archive): Set<number> | undefined {
    const index =
      this.madeIndexes.get(archive.name) ?? this.unlessDamaged(archive, () => indexOf(this.lines(archive)));
    if (index) this.madeIndexes.set(archive.name, index);
    return index;
  }

  private save(name: string, lines: readonly Line[]): void {
    const draft = join(this.folder, 'archive.new');
    makeFolder(this.folder);
    writeTempFile(draft, withIndex(pack(lines), indexOf(lines)));
    moveFile(draft, join(this.folder, name));
    syncFolder(this.folder);
  }

  private lines({ name }: Archive): string[] {
    const bytes = readBytes(join(this.folder, name));
    if (!bytes) return [];
    const lines = gunzipSync(bytes, { maxOutputLength: MAX_ARCHIVE_BYTES }).toString().split('\n');
    if (lines.at(-1) === '') lines.pop();
    if (lines.some((line) => Number.isNaN(idOf(line)))) throw new Error(NOT_A_ROW);
    return lines;
  }

  private read<Result>({ name }: Archive, read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      const message = `The calls in ${join(this.folder, name)} cannot be read (${messageOf(error)}).`;
      throw new ForgeError('unavailable', message, { fix: 'Restore that file from a backup, or delete it.' });
    }
  }

  /** A damaged archive is reported, and left as it is. */
  private unlessDamaged<Result>(archive: Archive, read: () => Result): Result | undefined {
    try {
      return this.read(archive, read);
    } catch (error) {
      this.warnings.raise(archive.name, messageOf(error));
      return undefined;
    }
  }
}

/** A gzip file may be a series of members (RFC 1952), so the rows need never be one text. */
function pack(lines: readonly Line[]): Buffer {
  const members: Buffer[] = [];
  for (let start = 0, end = 0; start < lines.length; start = end) {
    for (let length = 0; end < lines.length && length < MEMBER_LENGTH; end++)
      length += lines[end]?.length ?? 0;
    members.push(gzipSync(encodeLines(lines.slice(start, end)), { level: 1 }));
  }
  return Buffer.concat(members);
}

function nameOf(lines: readonly Line[]): string {
  const oldestDay = lines.map(dayOf).reduce((a, b) => (b < a ? b : a));
  return `calls-${idOf(lines[0] ?? '')}-${idOf(lines.at(-1) ?? '')}-since-${oldestDay}.jsonl.gz`;
}

function indexOf(lines: readonly Line[]): Set<number> {
  const ids = new Set<string | undefined>();
  for (const line of lines) ids.add(textOf(line, 'run_id')).add(textOf(line, 'approval_id'));
  return new Set([...ids].filter((id) => id !== undefined).map(hashOf));
}

function rowOf(line: string): CallRow {
  const row = parseStored(callRowSchema, line);
  if (!row) throw new Error(NOT_A_ROW);
  return row;
}

function findIn(lines: string[], query: CallQuery, since: string): CallRow[] {
  const { before = Infinity, limit } = query;
  const wanted = filtersOf(query).map(([column, values]) => {
    const texts = new Set<string | undefined>(values.map((value) => JSON.stringify(value)));
    return (line: string) => texts.has(textOf(line, column));
  });
  const rows: CallRow[] = [];
  for (const line of lines.reverse()) {
    if (rows.length === limit) break;
    if (idOf(line) >= before || !wanted.every((matches) => matches(line))) continue;
    const row = rowOf(line);
    if (row.called_at >= since) rows.push(row);
  }
  return rows;
}
