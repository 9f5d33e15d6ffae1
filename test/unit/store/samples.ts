import * as z from 'zod';
import type { NewCallRow } from '../../../src/domain/call.ts';
import type { StoredKey } from '../../../src/domain/caller.ts';
import type { Turn } from '../../../src/domain/model.ts';
import type { Store } from '../../../src/store/store.ts';

export const silent = { info() {}, warn() {}, error() {} };

export const AWKWARD_TEXTS = [
  'a\0b',
  'lone \uD800 and \uDFFF',
  '\uFEFFstarts with a byte order mark',
  '\\json:"looks escaped"',
  `'); DROP TABLE records; -- {"a",b} \\u0000`,
  'two\r\nlines \u2028 😀 é',
  'NULL',
  '007',
  '',
];

export const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();

export function call(fields: Partial<NewCallRow> = {}): NewCallRow {
  return {
    tool_name: 'get_order',
    called_at: daysAgo(0),
    input_json: '{"id":7}',
    output_json: '{"status":"sent"}',
    status_code: 200,
    latency_ms: 1.25,
    error: null,
    outcome: 'ok',
    caller: 'agent',
    risk_level: 'LOW',
    assessment_json: null,
    approval_id: null,
    run_id: null,
    run_part: null,
    profile: null,
    worktree: null,
    ...fields,
  };
}

export function key(name: string): StoredKey {
  const made = { createdAt: '2026-01-05T10:00:00.000Z', createdBy: 'admin' };
  return { keyId: name, name, role: 'developer', purpose: 'call', hash: `hash of ${name}`, ...made };
}

export function turn(session_id: string, content: string): Turn {
  return { session_id, stage: 'explore', role: 'user', content, created_at: '2026-01-05T10:00:00.000Z' };
}

export const audit = (subject: string) => ({ at: '2026-01-05', author: 'admin', action: 'promote', subject });

export const notes = (store: Store) => store.collection('notes', z.string());
export const tallies = (store: Store) => store.collection('tallies', z.number());
export const keyNames = async (store: Store) => (await store.keys.list()).map(({ name }) => name);

export async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
