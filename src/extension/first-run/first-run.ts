import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as vscode from 'vscode';
import type { ScannedOperation } from '../../domain/control/apis.ts';
import type { Route } from '../../domain/operation.ts';
import { count } from '../../domain/text.ts';
import { loadAfterActivation } from '../after-activation.ts';
import { askForGoal } from '../chat/open.ts';
import type { Folders } from '../folders.ts';
import { startInChat } from '../mcp-servers.ts';
import type { Panel } from '../panel/panel.ts';
import type { ServedFolder } from '../served-folder.ts';
import { registerCommand, registerFolderCommand } from '../ui/commands.ts';
import { confirm, notify, reportingErrors, withProgress } from '../ui/notify.ts';
import { pickOne } from '../ui/pick.ts';

interface Editor {
  readonly context: vscode.ExtensionContext;
  readonly folders: Folders;
  readonly panel: Panel;
}

const EXAMPLE = { folder: 'example-shop', tool: 'list_orders', goal: 'Which orders are overdue?' };

/** The two ways from an installed extension to a first call: the person's own API, and the example. */
export function registerFirstRun(context: vscode.ExtensionContext, folders: Folders, panel: Panel): void {
  const editor = { context, folders, panel };
  registerCommand(context, 'forge.connect', () => connectApi(editor));
  registerCommand(context, 'forge.tryExample', () => openExample(editor));
  registerFolderCommand(context, folders, 'forge.serveReads', async (folder) => {
    const { unservedReads } = await import('./serve.ts');
    const reads = await withProgress('Reading the spec', () => unservedReads(folder));
    if (reads.length === 0) return notify('info', 'No read-only operation is left to serve.');
    const question = `Serve ${count(reads.length, 'read-only operation')} to agents?`;
    if (
      await confirm(
        question,
        'They can then read what the credential can. Reads of tokens or keys are left out.',
        'Serve',
      )
    )
      await serveReads(editor, folder, reads);
  });

  const start = (): void => void reportingErrors(() => startExample(editor));
  if (!exampleFolder(context)) return;
  if (vscode.workspace.isTrusted) return start();
  context.subscriptions.push(vscode.workspace.onDidGrantWorkspaceTrust(start));
  askForTrust("Trust this folder to start Forge's example.");
}

function askForTrust(message: string): void {
  notify('info', message, {
    'Manage Workspace Trust': () => vscode.commands.executeCommand('workbench.trust.manage'),
  });
}

async function connectApi(editor: Editor): Promise<void> {
  if (!vscode.workspace.isTrusted) return askForTrust('Forge starts nothing in Restricted Mode.');
  if (!vscode.workspace.workspaceFolders?.length) {
    return notify('info', "Forge keeps an API's tools in a folder, such as the API's repository.", {
      'Open Folder…': () => vscode.commands.executeCommand('vscode.openFolder'),
      'Try the Example': () => openExample(editor),
    });
  }
  const folder = await editor.folders.pickAny();
  const connected = folder && (await (await import('./connect.ts')).connect(editor.context, folder));
  if (!connected) return;

  const { api, test } = connected;
  const reads = await (await import('./serve.ts')).unservedReads(folder, api);
  const question = {
    title: test.status === 'ok' ? 'Connected. What next?' : 'What next?',
    prompt: test.message,
  };
  const serve = {
    value: () => serveReads(editor, folder, reads, test.route),
    label: `Serve the ${count(reads.length, 'read-only operation')} now`,
    detail: 'Agents can read at once. Not served: writes, and reads of tokens or keys.',
    icon: 'play',
  };
  const forge = {
    value: () => askForGoal(folder),
    label: 'Forge one tool',
    detail: 'In chat, with evals and a verifier.',
    icon: 'comment-discussion',
  };
  await (
    await pickOne(question, reads.length > 0 ? [serve, forge] : [forge])
  )?.();
}

/** `proven` is a read that is known to work, and so the best to try first. */
async function serveReads(
  editor: Editor,
  folder: ServedFolder,
  reads: ScannedOperation[],
  proven?: Route,
): Promise<void> {
  const { serveOperations } = await import('./serve.ts');
  const { served, reasons } = await withProgress(`Serving ${count(reads.length, 'operation')}`, (options) =>
    serveOperations(folder, reads, options),
  );
  if (reasons.length > 0)
    notify('warning', `${count(reasons.length, 'operation')} got no tool. ${reasons[0]}`);
  const first = served.find(({ endpoint }) => endpoint === proven?.endpoint) ?? served[0];
  if (first)
    offerFirstCall(editor, folder, `Forge now serves ${count(served.length, 'new tool')}.`, first.name);
}

function offerFirstCall(
  { panel }: Editor,
  folder: ServedFolder,
  news: string,
  tool: string,
  goal = '',
): void {
  void startInChat(folder.qualify('Forge'), (name) => name.startsWith('mcp_forge'));
  const chat = { query: goal, isPartialQuery: true, mode: 'agent' };
  notify('info', `${news} Agents in chat can use them.`, {
    [`Try ${tool}`]: () => panel.reveal({ section: 'try', item: tool }, folder),
    'Open Chat': () => vscode.commands.executeCommand('workbench.action.chat.open', chat),
  });
}

function examplePath({ globalStorageUri }: vscode.ExtensionContext): string {
  return join(globalStorageUri.fsPath, EXAMPLE.folder);
}

function exampleFolder(context: vscode.ExtensionContext): vscode.WorkspaceFolder | undefined {
  return vscode.workspace.workspaceFolders?.find(
    ({ uri }) => relative(uri.fsPath, examplePath(context)) === '',
  );
}

/** The example has a folder of its own, so nothing is written to the person's. Its window starts it. */
async function openExample({ context, folders, panel }: Editor): Promise<void> {
  const open = exampleFolder(context);
  if (open && !vscode.workspace.isTrusted) return askForTrust("Trust this folder to start Forge's example.");
  if (open) return panel.reveal({ section: 'try', item: EXAMPLE.tool }, folders.serve(open));
  mkdirSync(examplePath(context), { recursive: true });
  const options = { forceNewWindow: vscode.workspace.workspaceFolders !== undefined };
  await vscode.commands.executeCommand('vscode.openFolder', vscode.Uri.file(examplePath(context)), options);
}

async function startExample(editor: Editor): Promise<void> {
  const { context, folders, panel } = editor;
  const workspace = exampleFolder(context);
  if (!workspace) return;
  const folder = folders.serve(workspace);
  const { runExample } = await loadAfterActivation(() => import('./example.ts'));
  await panel.reveal({ section: 'coverage' }, folder);
  if (await withProgress('Starting the example shop', () => runExample(context, folder)))
    offerFirstCall(
      editor,
      folder,
      'The example shop is running, with a tool for each operation.',
      EXAMPLE.tool,
      EXAMPLE.goal,
    );
}
