import { crc32 } from 'node:zlib';
import { newerFormatError } from '../errors.ts';

/**
 * Step N turns format N into N + 1. Never edit a step that was released: add one. An older Forge drops the fields
 * of a record that it does not know, so a new field that forbids something needs a step too, if only an empty one.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE meta (name TEXT PRIMARY KEY, value INTEGER NOT NULL);

   CREATE TABLE records (
     position INTEGER PRIMARY KEY, collection TEXT NOT NULL, id TEXT NOT NULL, value TEXT NOT NULL,
     UNIQUE (collection, id)
   );
   CREATE INDEX records_in_order ON records (collection);

   CREATE TABLE mcp_call_log (
     id INTEGER PRIMARY KEY, tool_name TEXT, called_at TEXT, input_json TEXT, output_json TEXT,
     status_code INTEGER, latency_ms NUMERIC, error TEXT, outcome TEXT, caller TEXT, risk_level TEXT,
     assessment_json TEXT, approval_id TEXT
   );

   CREATE TABLE conversations (
     id INTEGER PRIMARY KEY, session_id TEXT, stage TEXT, role TEXT, content TEXT, created_at TEXT
   );
   CREATE INDEX conversations_by_session ON conversations (session_id);

   CREATE TABLE audit_log (id INTEGER PRIMARY KEY, at TEXT, author TEXT, action TEXT, subject TEXT);`,

  `ALTER TABLE mcp_call_log ADD COLUMN run_id TEXT;
   ALTER TABLE mcp_call_log ADD COLUMN run_part TEXT;
   ALTER TABLE mcp_call_log ADD COLUMN profile TEXT;
   ALTER TABLE mcp_call_log ADD COLUMN worktree TEXT;
   CREATE INDEX calls_by_run ON mcp_call_log (run_id) WHERE run_id IS NOT NULL;
   CREATE INDEX calls_by_approval ON mcp_call_log (approval_id) WHERE approval_id IS NOT NULL;`,
];

// SQLite has no checksum of its own, and leaves two fields of its header to the application.
const MAGIC = 'SQLite format 3\0';
const HEADER_BYTES = 100;
const USER_VERSION_AT = 60;
const APPLICATION_ID_AT = 68;

function checksumOf(bytes: Buffer): number {
  return crc32(bytes.subarray(APPLICATION_ID_AT + 4), crc32(bytes.subarray(0, APPLICATION_ID_AT)));
}

/** Puts the checksum of an exported database into its `application_id`. */
export function addChecksum(exported: Uint8Array): Buffer {
  const bytes = Buffer.from(exported.buffer, exported.byteOffset, exported.length);
  bytes.writeUInt32BE(checksumOf(bytes), APPLICATION_ID_AT);
  return bytes;
}

/** Throws for a newer format, whose checksum may be computed differently. */
export function isIntact(bytes: Buffer, path: string): boolean {
  if (bytes.length < HEADER_BYTES || bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) return false;
  const format = bytes.readUInt32BE(USER_VERSION_AT);
  const isPlausible = format <= 0xffff;
  if (format > MIGRATIONS.length && isPlausible)
    throw newerFormatError(path, { found: format, known: MIGRATIONS.length });
  return bytes.readUInt32BE(APPLICATION_ID_AT) === checksumOf(bytes);
}
