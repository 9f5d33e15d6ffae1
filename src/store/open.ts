import { join } from 'node:path';
import type { Logger } from '../domain/logger.ts';
import { STORE_FOLDER } from '../workspace/state.ts';
import type { Store } from './store.ts';

export interface StoreOptions {
  stateDir: string;
  databaseUrl?: string;
  logger: Logger;
  /** Once the store is open, only the log names the database. */
  hidesAddress?: boolean;
}

/** Loads only the store that is used. The embedded one has one writer: its caller must hold the owner's lock. */
export async function openStore({
  stateDir,
  databaseUrl,
  logger,
  hidesAddress,
}: StoreOptions): Promise<Store> {
  if (databaseUrl) {
    const { openPostgresStore } = await import('./postgres/store.ts');
    return openPostgresStore(databaseUrl, logger, undefined, { hidesAddress });
  }
  const { openEmbeddedStore } = await import('./embedded/store.ts');
  return openEmbeddedStore(join(stateDir, STORE_FOLDER), logger);
}

/** The records of another state folder's embedded store, each as JSON. */
export async function peekStore(
  stateDir: string,
): Promise<{ collection: string; id: string; value: string }[]> {
  const { peekRecords } = await import('./embedded/store.ts');
  return peekRecords(join(stateDir, 'store'));
}
