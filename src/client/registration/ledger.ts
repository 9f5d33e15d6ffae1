import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ForgeError } from '../../domain/errors.ts';
import { writeJson } from '../../workspace/atomic.ts';
import { stateFolderError } from '../../workspace/file-errors.ts';
import { tryLock, waitForTurn, type Lock } from '../../workspace/lock.ts';
import { readStateFile } from '../../workspace/state-files.ts';
import { forgeHome, OWNER_ONLY } from '../../workspace/state.ts';
import { clientIdSchema, type ClientId } from './clients.ts';
import { originalLayoutSchema } from './format.ts';

const LEDGER_FILE = 'ledger.json';
/**
 * The first release empties a ledger that names any other client, and refuses one of a newer format. So this list
 * never grows, and every later client's registrations go in a file that release does not open.
 */
const LEDGER_CLIENTS: readonly ClientId[] = [
  'antigravity',
  'claude-code',
  'claude-desktop',
  'cursor',
  'gemini-cli',
];
const LATER_CLIENTS_FILE = 'later-clients.json';
const FORMAT = 1;

const registrationSchema = z.object({
  client: clientIdSchema,
  root: z.string(),
  file: z.string(),
  /** The extension removes only the entries that it registered. */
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
  origins: z.record(z.string(), originalLayoutSchema.extend({ made: z.string().optional() })),
});

/** Its rows are read one by one, so that those of a client that only a newer Forge knows can be kept. */
const laterClientsSchema = z.object({ registrations: z.array(z.unknown()) });

/** What Forge has written into other programs' files, for the whole user. */
export type Ledger = z.infer<typeof ledgerSchema>;

export function clientsFolder(env: NodeJS.ProcessEnv): string {
  return join(forgeHome(env), 'clients');
}

export function readLedger(env: NodeJS.ProcessEnv): Ledger {
  const folder = clientsFolder(env);
  const empty = { installs: [], registrations: [], origins: {} };
  const ledger = readVersioned(folder, LEDGER_FILE, ledgerSchema) ?? empty;
  const later = readLaterRows(folder).flatMap((row) => registrationSchema.safeParse(row).data ?? []);
  return { ...ledger, registrations: [...ledger.registrations, ...later] };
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
    writeLedger(folder, ledger);
    return result;
  } finally {
    await lock.release();
  }
}

function writeLedger(folder: string, ledger: Ledger): void {
  const write = (name: string, content: object): void =>
    writeJson(join(folder, name), { formatVersion: FORMAT, ...content }, { mode: OWNER_ONLY });
  const isInLedger = ({ client }: Registration): boolean => LEDGER_CLIENTS.includes(client);
  const later = [
    ...readLaterRows(folder).filter((row) => !registrationSchema.safeParse(row).success),
    ...ledger.registrations.filter((one) => !isInLedger(one)),
  ];
  write(LEDGER_FILE, { ...ledger, registrations: ledger.registrations.filter(isInLedger) });
  if (later.length > 0) write(LATER_CLIENTS_FILE, { registrations: later });
  else rmSync(join(folder, LATER_CLIENTS_FILE), { force: true });
}

function readLaterRows(folder: string): unknown[] {
  return readVersioned(folder, LATER_CLIENTS_FILE, laterClientsSchema)?.registrations ?? [];
}

function readVersioned<Content>(
  folder: string,
  name: string,
  schema: z.ZodType<Content>,
): Content | undefined {
  if (readStateFile(folder, name, z.object({ formatVersion: z.int().gt(FORMAT) }))) {
    const message = `A newer Forge wrote ${join(folder, name)}. It was left untouched.`;
    throw new ForgeError('unavailable', message, { fix: 'Update Forge.' });
  }
  return readStateFile(folder, name, schema);
}

async function lockFolder(folder: string): Promise<Lock> {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw stateFolderError(error, folder);
  }
  return waitForTurn(() => tryLock(folder), "the clients' files");
}
