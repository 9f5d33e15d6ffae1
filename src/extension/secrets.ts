import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { EditorServiceHandlers } from '../domain/editor-rpc.ts';
import { ForgeError } from '../domain/errors.ts';
import { oneLine } from '../domain/text.ts';
import { writeAtomic } from '../workspace/atomic.ts';
import { loadAfterActivation } from './after-activation.ts';
import type { Folders } from './folders.ts';
import type { ServedFolder } from './served-folder.ts';
import { registerFolderCommand } from './ui/commands.ts';
import { notify } from './ui/notify.ts';
import { pickOne } from './ui/pick.ts';
import { withoutLinks } from './ui/plain-text.ts';

/** One workspace cannot name another's secret: the URI holds no bare space, so no two keys collide. */
async function storageKey(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  name: string,
): Promise<string> {
  // A worktree has the secrets of its main checkout.
  const { locate } = await loadAfterActivation(() => import('../workspace/state.ts'));
  const { mainRoot, worktree } = locate(folder.root);
  const uri = worktree === undefined ? folder.workspace.uri : vscode.Uri.file(mainRoot);
  return `${machineOf(context)} ${uri.toString()} ${name}`;
}

/** Secrets are kept where the window is, while two hosts or containers may each have a folder at one path. */
function machineOf({ globalStorageUri }: vscode.ExtensionContext): string {
  if (vscode.env.remoteName === undefined) return 'local';
  const file = join(globalStorageUri.fsPath, 'machine-id');
  if (!existsSync(file)) writeAtomic(file, randomUUID());
  return readFileSync(file, 'utf8');
}

export function secretFor(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
): EditorServiceHandlers['secret'] {
  return async ({ name }) => ({ value: await context.secrets.get(await storageKey(context, folder, name)) });
}

export function registerSecrets(context: vscode.ExtensionContext, folders: Folders): void {
  registerFolderCommand(context, folders, 'forge.setSecret', async (folder, given) => {
    const name = await pickUsedName(folder, given.name);
    if (!name || !(await askForSecret(context, folder, name))) return false;
    notify('info', `${name} is saved in the editor's secret storage, for this folder only.`);
    return true;
  });

  registerFolderCommand(context, folders, 'forge.removeSecret', async (folder) => {
    const name = await pickStoredName(context, folder);
    if (!name) return;
    await context.secrets.delete(await storageKey(context, folder, name));
    await folder.announceNewValues();
    notify('info', `${name} is removed from the editor's secret storage.`);
  });
}

/** A cloned workspace names its secrets but has none of their values. */
export async function offerMissingSecrets(folder: ServedFolder): Promise<void> {
  for (const name of (await folder.call('secrets.missing', {})).names) {
    notify('warning', `${folder.qualify('Forge')} needs your own value of the secret ${name}.`, {
      'Set Secret…': () => vscode.commands.executeCommand('forge.setSecret', { root: folder.root, name }),
    });
  }
}

/** Asks for a secret's value and stores it. False if the user cancels. */
export async function askForSecret(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  name: string,
  purpose = '',
): Promise<boolean> {
  const value = await vscode.window.showInputBox({
    title: `Value of ${oneLine(name)}`,
    prompt: withoutLinks(`${purpose} It is kept in the editor's secret storage, never in the workspace.`),
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() === '' ? 'Enter the value.' : undefined),
  });
  if (value === undefined) return false;
  await storeSecret(context, folder, name, value);
  return true;
}

export async function storeSecret(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  name: string,
  value: string,
): Promise<void> {
  await context.secrets.store(await storageKey(context, folder, name), value);
  await folder.announceNewValues();
}

/** Hands a moved folder the secrets of its earlier path. Its own values win, and a folder that is there again keeps its own. */
export async function moveSecrets(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  from: string,
): Promise<void> {
  if (existsSync(from)) return;
  const uri = folder.workspace.uri.with({ path: vscode.Uri.file(from).path });
  const prefix = `${machineOf(context)} ${uri.toString()} `;
  const keys = (await context.secrets.keys()).filter((key) => key.startsWith(prefix));
  for (const key of keys) {
    const own = await storageKey(context, folder, key.slice(prefix.length));
    const value = (await context.secrets.get(own)) ?? (await context.secrets.get(key));
    if (value !== undefined) await context.secrets.store(own, value);
    await context.secrets.delete(key);
  }
  if (keys.length > 0) await folder.announceNewValues();
}

/** Returns a function that restores these secrets to their current values. */
export async function rememberSecrets(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  names: readonly string[],
): Promise<() => Promise<void>> {
  const keys = await Promise.all(names.map((name) => storageKey(context, folder, name)));
  const stored = await Promise.all(keys.map(async (key) => ({ key, value: await context.secrets.get(key) })));
  return async () => {
    for (const { key, value } of stored)
      await (value === undefined ? context.secrets.delete(key) : context.secrets.store(key, value));
    await folder.announceNewValues();
  };
}

async function pickUsedName(folder: ServedFolder, wanted: unknown): Promise<string | undefined> {
  const { secrets } = await folder.call('status', {});
  if (secrets.length === 0) {
    const fix = 'Name one under "auth" in forge.config.json, and trust that change.';
    throw new ForgeError('not_found', 'The config uses no secret.', { fix });
  }
  const known = secrets.length === 1 ? secrets[0] : secrets.find((name) => name === wanted);
  return known ?? pickName(secrets, 'Set which secret?');
}

async function pickStoredName(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
): Promise<string | undefined> {
  const prefix = await storageKey(context, folder, '');
  const keys = (await context.secrets.keys()).filter((key) => key.startsWith(prefix));
  if (keys.length === 0) throw new ForgeError('not_found', 'The editor stores no secret for this folder.');
  return pickName(
    keys.map((key) => key.slice(prefix.length)),
    'Remove which secret?',
  );
}

function pickName(names: string[], title: string): Promise<string | undefined> {
  return pickOne(
    { title },
    names.map((name) => ({ value: name, label: name })),
  );
}
