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
];
