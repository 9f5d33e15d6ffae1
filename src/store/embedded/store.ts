import { randomUUID } from 'node:crypto';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import type { Logger } from '../../domain/logger.ts';
import { Listeners, Queues, Warnings } from '../background.ts';
import { builtInCollections, Codec, oncePerName } from '../collections.ts';
import type { Store } from '../store.ts';
import { AUDIT, RECORDS, TURNS } from '../tables.ts';
import { EmbeddedCollection } from './collection.ts';
import { loadSqlite } from './database.ts';
import { Engine } from './engine.ts';
import { recover } from './recover.ts';
import { absorb, dump, recoverImport, restore } from './transfer.ts';

export async function openEmbeddedStore(folder: string, logger: Logger): Promise<Store> {
  const warnings = new Warnings(logger);
  const engine = await startEngine(folder, warnings);
  const instanceId = randomUUID();
  const listeners = new Listeners<readonly string[] | undefined>(logger);
  const queues = new Queues();
  const collection = oncePerName(
    (name, schema) => new EmbeddedCollection(new Codec(name, schema, warnings), engine, listeners),
  );

  return {
    instanceId,
    isAlive: async (id) => id === instanceId,
    ...builtInCollections(collection),
    collection,
    calls: engine.calls,
    conversations: {
      append: async (turns) => engine.commit({ op: 'addTurns', rows: [...turns] }),
      list: async (sessionId) => engine.database.select(TURNS, 'WHERE session_id = ? ORDER BY id', sessionId),
      delete: async (sessionId) => engine.commit({ op: 'deleteTurns', sessionId }),
    },
    audit: {
      append: async (entry) => engine.commit({ op: 'audit', rows: [entry] }),
      list: async (limit) => engine.database.select(AUDIT, 'ORDER BY id DESC LIMIT ?', limit),
    },
    // One process owns the files, so there is no other instance to tell or to hear.
    broadcast: { send: async () => undefined, on: () => () => undefined },
    dump: () => dump(engine),
    async restore(items) {
      for (const name of await restore(engine, items, warnings)) listeners.tell(name, undefined);
    },
    async absorb(items, audit) {
      for (const name of await absorb(engine, items, audit)) listeners.tell(name, undefined);
    },
    ping: async () => engine.disk.check(),
    exclusive: (name, work) => queues.run(name, work),
    warnings: () => warnings.list(),
    close: async () => engine.close(),
  };
}

async function startEngine(folder: string, warnings: Warnings): Promise<Engine> {
  try {
    const engine = new Engine(folder, recover(folder, await loadSqlite()), warnings);
    recoverImport(engine);
    return engine;
  } catch (error) {
    if (error instanceof ForgeError) throw error;
    throw new ForgeError('unavailable', `The store cannot be opened (${messageOf(error)}).`, {
      fix: `Check that ${folder} is a folder whose files you may read.`,
    });
  }
}

/** The records in a store's files. It changes none of them, and so needs no lock. */
export async function peekRecords(
  folder: string,
): Promise<{ collection: string; id: string; value: string }[]> {
  const { database } = recover(folder, await loadSqlite());
  try {
    return database.select(RECORDS, 'ORDER BY position');
  } finally {
    database.close();
  }
}
