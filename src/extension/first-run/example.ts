import { randomUUID } from 'node:crypto';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type * as vscode from 'vscode';
import * as z from 'zod';
import { writeJson } from '../../workspace/atomic.ts';
import { editConfig } from '../../workspace/config.ts';
import { CONFIG_FILE, FORGE_DIR, LOCK_FILE } from '../../workspace/layout.ts';
import { readStateFile } from '../../workspace/state-files.ts';
import { OWNER_ONLY } from '../../workspace/state.ts';
import { storeSecret } from '../secrets.ts';
import type { ServedFolder } from '../served-folder.ts';
import { serveOperations } from './serve.ts';
import { shareShop } from './shop.ts';

const SPEC = 'openapi.yaml';
/** Beside the example's folder, for all of its windows. */
const SHOP_FILE = 'example-shop.json';
const shopSchema = z.object({ url: z.url(), token: z.string() });

/** Starts the shop for the example's folder, and fills an empty one. True if it did that. */
export async function runExample(context: vscode.ExtensionContext, folder: ServedFolder): Promise<boolean> {
  const shipped = context.asAbsolutePath('examples/shop');
  const storage = context.globalStorageUri.fsPath;
  const last = readStateFile(storage, SHOP_FILE, shopSchema);
  const token = last?.token ?? randomUUID();
  // The shipped script is run, never a copy in a folder that agents write to.
  const shop = await shareShop(join(shipped, 'server.mjs'), token, last?.url);
  folder.own(shop);
  await folder.ready();
  await storeSecret(context, folder, 'SHOP_TOKEN', token);

  // Only in an empty folder is all that will be trusted Forge's own.
  const isNew = readdirSync(folder.root).every((name) => name === '.DS_Store');
  if (isNew) await fill(folder, shipped, shop.url);
  else if (shop.url !== last?.url) await folder.call('init', { spec: SPEC, baseUrl: shop.url });
  writeJson(join(storage, SHOP_FILE), { url: shop.url, token }, { mode: OWNER_ONLY });
  return isNew;
}

async function fill(folder: ServedFolder, shipped: string, baseUrl: string): Promise<void> {
  for (const name of [SPEC, FORGE_DIR, LOCK_FILE, CONFIG_FILE])
    cpSync(join(shipped, name), join(folder.root, name), { recursive: true });
  editConfig(folder.root, [
    { path: ['api', 'baseUrl'], value: baseUrl },
    { path: ['approvals', 'preview'], value: true },
  ]);
  const { changes } = await folder.call('review', {});
  await folder.call('trust', { ids: changes.map(({ id }) => id) });
  // What only the script tool uses counts as covered, and gets a tool of its own too.
  const { covered, uncovered } = await folder.call('scan', {});
  await serveOperations(folder, [...covered, ...uncovered]);
}
