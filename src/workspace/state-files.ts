// The small files in a state folder, by which clients find its server.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { serverRecordSchema, type ServerRecord } from '../domain/server-record.ts';
import { writeJson } from './atomic.ts';
import { OWNER_ONLY, SERVER_RECORD } from './state.ts';
import { readText } from './text.ts';

const PORT_FILE = 'port.json';

/** A small file that Forge can make again, so a damaged one counts as none. */
export function readStateFile<T>(stateDir: string, name: string, schema: z.ZodType<T>): T | undefined {
  const text = readText(join(stateDir, name));
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function readServerRecord(stateDir: string): ServerRecord | undefined {
  try {
    return readStateFile(stateDir, SERVER_RECORD, serverRecordSchema);
  } catch {
    // Windows refuses to open a file that is being deleted. Any other cause shows when the lock is taken.
    return undefined;
  }
}

export function writeServerRecord(stateDir: string, record: ServerRecord): void {
  writeJson(join(stateDir, SERVER_RECORD), record, { mode: OWNER_ONLY });
}

export function removeServerRecord(stateDir: string): void {
  try {
    rmSync(join(stateDir, SERVER_RECORD), { force: true });
  } catch {
    // One that stays misleads no client, since nothing answers as its instance.
  }
}

export function rememberedPort(stateDir: string): number | undefined {
  return readStateFile(stateDir, PORT_FILE, z.int().min(1).max(65_535));
}

export function rememberPort(stateDir: string, port: number): void {
  if (rememberedPort(stateDir) !== port) writeJson(join(stateDir, PORT_FILE), port, { mode: OWNER_ONLY });
}
