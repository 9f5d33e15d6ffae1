import { resolve } from 'node:path';
import * as vscode from 'vscode';
import type { Offer } from '../../agent/output.ts';
import { revisionFile, toolFile } from '../../workspace/layout.ts';
import { chatCommand } from '../chat/query.ts';
import type { ServedFolder } from '../served-folder.ts';

/** `file` is relative to the folder, and `line` is counted from 1. */
export async function openFile(folder: ServedFolder, file: string, line = 1): Promise<void> {
  const start = new vscode.Position(Math.max(0, line - 1), 0);
  await vscode.window.showTextDocument(uriOf(folder, file), { selection: new vscode.Range(start, start) });
}

/** What promoting a tool's revision would change. */
export async function openRevision(folder: ServedFolder, name: string): Promise<void> {
  const sides = [toolFile(name), revisionFile(name)].map((file) => uriOf(folder, file));
  await vscode.commands.executeCommand('vscode.diff', ...sides, `${name} (Served ↔ Revision)`);
}

function uriOf({ root }: ServedFolder, file: string): vscode.Uri {
  return vscode.Uri.file(resolve(root, file));
}

/** A draft is put in the chat's input, for the person to finish and send. So is a command that lacks its text. */
export async function tellForge(
  folder: ServedFolder,
  message: Omit<Offer, 'label'>,
  { isDraft = message.text === undefined } = {},
): Promise<void> {
  const {
    command,
    arguments: [{ query } = { query: '' }] = [],
  }: { command: string; arguments?: { query: string }[] } = chatCommand(
    { ...message, label: '' },
    folder.workspace,
  );
  await vscode.commands.executeCommand(command, {
    query: isDraft ? `${query} ` : query,
    isPartialQuery: isDraft,
  });
}
