import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ForgeError } from '../../domain/errors.ts';
import { writeJson } from '../../workspace/atomic.ts';
import { stateFolderError } from '../../workspace/file-errors.ts';
import { tryLock, waitForTurn, type Lock } from '../../workspace/lock.ts';
import { forgeHome, OWNER_ONLY, readStateFile } from '../../workspace/state.ts';
import { clientIdSchema } from './clients.ts';
import { originSchema } from './entries.ts';

const LEDGER_FILE = 'ledger.json';
/** A new client needs a new format, since an older Forge would drop its registrations. */
const FORMAT = 1;

const registrationSchema = z.object({
  client: clientIdSchema,
  root: z.string(),
  file: z.string(),
  /** The extension takes back only what it registered. */
  by: z.enum(['command', 'extension']),
});
export type Registration = z.infer<typeof registrationSchema>;

const installSchema = z.object({ cliScript: z.string(), execPath: z.string() });
export type Install = z.infer<typeof installSchema>;

const ledgerSchema = z.object({
  /** Newest first. */
  installs: z.array(installSchema),
  registrations: z.array(registrationSchema),
  /** By file. `made` is the topmost folder or file that was not there. */
  origins: z.record(z.string(), originSchema.extend({ made: z.string().optional() })),
});

/** What Forge has written into other programs' files, for the whole user. */
export type Ledger = z.infer<typeof ledgerSchema>;

export function clientsFolder(env: NodeJS.ProcessEnv): string {
  return join(forgeHome(env), 'clients');
}

export function readLedger(env: NodeJS.ProcessEnv): Ledger {
  const folder = clientsFolder(env);
  if (readStateFile(folder, LEDGER_FILE, z.object({ formatVersion: z.int().gt(FORMAT) }))) {
    const message = `A newer Forge wrote ${join(folder, LEDGER_FILE)}. It was left untouched.`;
    throw new ForgeError('unavailable', message, { fix: 'Update Forge.' });
  }
  const empty = { installs: [], registrations: [], origins: {} };
  return readStateFile(folder, LEDGER_FILE, ledgerSchema) ?? empty;
}

/** Runs `change` under a lock, since several windows register at the same moment when an editor starts. */
export async function withLedger<Result>(
  env: NodeJS.ProcessEnv,
  change: (ledger: Ledger) => Result,
): Promise<Result> {
  const folder = clientsFolder(env);
  const lock = await lockFolder(folder);
  try {
    const ledger = readLedger(env);
    const result = change(ledger);
    writeJson(join(folder, LEDGER_FILE), { formatVersion: FORMAT, ...ledger }, { mode: OWNER_ONLY });
    return result;
  } finally {
    await lock.release();
  }
}

async function lockFolder(folder: string): Promise<Lock> {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw stateFolderError(error, folder);
  }
  return waitForTurn(() => tryLock(folder), "the clients' files");
}
