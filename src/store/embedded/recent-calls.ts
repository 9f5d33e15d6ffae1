import { callRowSchema, UNKNOWN_RESULT, type CallQuery, type CallRow } from '../../domain/call.ts';
import { encodeJson } from '../../json/encode.ts';
import { clausesOf } from '../call-query.ts';
import { MAX_RECENT_CALL_BYTES, MAX_RECENT_CALLS } from '../limits.ts';
import { CALLS, callTableFor, parseStored } from '../tables.ts';
import type { Database } from './database.ts';
import { MAX_BYTES_PER_CHARACTER, type Line } from './files.ts';

const OVERWRITE = `ON CONFLICT DO UPDATE SET (${CALLS.list}) = (${CALLS.columns.map((name) => `excluded.${name}`).join(', ')})`;
const TEXT_BYTES = ['input_json', 'output_json', 'error', 'assessment_json']
  .map((column) => `total(octet_length(${column}))`)
  .join(' + ');

/**
 * The call rows that are in no archive yet. They wait as JSON lines and enter `mcp_call_log` in one batch,
 * before a read or a snapshot, so under load most go to their archive without the cost of SQL.
 */
export class RecentCalls {
  private readonly waiting = new Map<number, Line>();
  private readonly running = new Set<number>();
  /** Holds the waiting lines, which the garbage collector would otherwise copy twice. It is reused once they have left. */
  private space?: Buffer;
  private used = 0;
  private count: number;
  private bytes: number;

  constructor(private readonly database: Database) {
    database.run(
      `UPDATE mcp_call_log SET outcome = 'unknown', error = ? WHERE outcome = 'running'`,
      UNKNOWN_RESULT,
    );
    this.count = database.number('SELECT count(*) FROM mcp_call_log');
    this.bytes = database.number(`SELECT ${TEXT_BYTES} FROM mcp_call_log`);
  }

  get isFull(): boolean {
    return this.count >= MAX_RECENT_CALLS || this.bytes >= MAX_RECENT_CALL_BYTES;
  }

  /** Infinity when there is none. */
  get firstId(): number {
    let first = this.database.number('SELECT min(id) FROM mcp_call_log') || Infinity;
    for (const id of this.waiting.keys()) first = Math.min(first, id);
    return first;
  }

  /** The row's line, to be given to `put` before any other method is called. */
  lineOf(row: CallRow): Buffer {
    const { text, encoding } = encodeJson(row);
    const space = (this.space ??= Buffer.allocUnsafeSlow(MAX_RECENT_CALL_BYTES));
    const start = this.used;
    if (start + MAX_BYTES_PER_CHARACTER * text.length > space.length) return Buffer.from(text, encoding);
    this.used += space.write(text, start, encoding);
    return space.subarray(start, this.used);
  }

  put({ id, outcome }: CallRow, line: Line): void {
    this.waiting.set(id, line);
    this.bytes += line.length;
    if (!this.running.delete(id)) this.count++;
    if (outcome === 'running') this.running.add(id);
  }

  forget(ids: readonly number[]): void {
    for (const id of ids) this.waiting.delete(id);
    this.database.run(
      'DELETE FROM mcp_call_log WHERE id IN (SELECT value FROM json_each(?))',
      JSON.stringify(ids),
    );
    this.flush();
    this.count = this.database.number('SELECT count(*) FROM mcp_call_log');
    this.bytes = this.database.number(`SELECT ${TEXT_BYTES} FROM mcp_call_log`);
  }

  flush(): void {
    const rows = [...this.waiting.values()].flatMap(
      (line) => parseStored(callRowSchema, line.toString()) ?? [],
    );
    if (rows.length > 0) this.database.insert(CALLS, rows, OVERWRITE);
    this.waiting.clear();
    this.used = 0;
  }

  find(query: CallQuery, since: string): CallRow[] {
    this.flush();
    return this.database.select(callTableFor(query), ...clausesOf(query, since));
  }

  /** Returns whether there were any. */
  removeBefore(time: string): boolean {
    return (
      this.database.run(`DELETE FROM mcp_call_log WHERE called_at < ? AND outcome != 'running'`, time) > 0
    );
  }

  /** Hands over every finished row, in order of id, and drops them unless `archive` throws. */
  moveTo(archive: (lines: Line[]) => void): void {
    const stored = this.database.select(CALLS, '').map((row) => [row.id, JSON.stringify(row)] as const);
    const all = [...new Map<number, Line>([...stored, ...this.waiting])].sort(([a], [b]) => a - b);
    archive(all.filter(([id]) => !this.running.has(id)).map(([, line]) => line));

    this.database.run('DELETE FROM mcp_call_log');
    this.waiting.clear();
    for (const [id, line] of all) if (this.running.has(id)) this.waiting.set(id, line);
    this.count = 0;
    this.bytes = 0;
  }
}
