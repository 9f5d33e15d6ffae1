import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { isJsonObject } from '../../../src/domain/json.ts';
import { routeSchema } from '../../../src/domain/operation.ts';
import type { Collection, Store } from '../../../src/store/store.ts';
import { exportAll } from '../../../src/store/transfer.ts';
import { sessionSchema } from '../../../src/workshop/session.ts';
import { collect, notes } from './samples.ts';

// Users keep these, so a sample is never edited: a new format gets files of its own. All three hold the same.
const sample = (name: string) => new URL(`../../fixtures/store/${name}`, import.meta.url);
export const EMBEDDED_FIXTURE = sample('format-1');
export const POSTGRES_FIXTURE = sample('format-1.sql');
export const EXPORT_FIXTURE = sample('format-1.jsonl');

/** All but the sign-ins and MCP sessions of a team's gateway, which clients make again. */
function collectionsOf(store: Store): Record<string, Collection<unknown>> {
  const { tools, configs, skills, keys, approvals, questions, grants, alerts } = store;
  const builtIn = { tools, configs, skills, keys, approvals, questions, grants, alerts };
  return {
    ...builtIn,
    notes: notes(store),
    workshop_queue: store.collection('workshop_queue', routeSchema),
    workshop_sessions: store.collection('workshop_sessions', sessionSchema),
  };
}

/** A later version may add fields as it reads a record, and must drop none. */
function fieldsOf(stored: unknown, read: unknown): unknown {
  if (!isJsonObject(stored) || !isJsonObject(read)) return read;
  return Object.fromEntries(Object.keys(stored).map((name) => [name, fieldsOf(stored[name], read[name])]));
}

/** The sample as it is exported today. */
export function exportedSample(): string {
  return readFileSync(EXPORT_FIXTURE, 'utf8')
    .replace('"format":1', '"format":2')
    .replaceAll(
      /("approval_id":[^,}]+)\}\}$/gm,
      '$1,"run_id":null,"run_part":null,"profile":null,"worktree":null}}',
    );
}

export async function assertHoldsSample(store: Store) {
  const exported = exportedSample();
  assert.equal((await collect(exportAll(store))).join(''), exported);
  const collections = collectionsOf(store);
  for (const line of exported.trim().split('\n')) {
    const { kind, collection, id, value } = JSON.parse(line);
    if (kind === 'record') assert.deepEqual(fieldsOf(value, await collections[collection]!.get(id)), value);
  }
  assert.deepEqual(store.warnings(), []);
}
