import * as vscode from 'vscode';
import type { JsonObject } from '../../domain/json.ts';
import type { Folders } from '../folders.ts';
import type { ServedFolder } from '../served-folder.ts';
import { reportingErrors } from './notify.ts';

/**
 * Any extension or link can run a command, so a handler takes its arguments as unknown.
 * The command gives true only if its handler does, to say that the person went through with it.
 */
export function registerCommand(
  context: vscode.ExtensionContext,
  id: `forge.${string}`,
  handler: (...args: unknown[]) => unknown,
): void {
  const run = async (...args: unknown[]): Promise<boolean> => {
    let result: unknown;
    await reportingErrors(async () => (result = await handler(...args)));
    return result === true;
  };
  context.subscriptions.push(vscode.commands.registerCommand(id, run));
}

/** A command about one folder: the one that its argument names as `{ root }`, else the one that the person picks. */
export function registerFolderCommand(
  context: vscode.ExtensionContext,
  folders: Folders,
  id: `forge.${string}`,
  handler: (folder: ServedFolder, given: JsonObject) => unknown,
): void {
  registerCommand(context, id, async (argument) => {
    const given: JsonObject = typeof argument === 'object' ? { ...argument } : {};
    const folder = folders.served.find(({ root }) => root === given.root) ?? (await folders.pick());
    return folder && handler(folder, given);
  });
}
