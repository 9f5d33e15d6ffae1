import * as vscode from 'vscode';
import { ForgeError } from '../domain/errors.ts';
import { CONFIG_FILE, hasForgeFiles, LOCAL_CONFIG_FILE, LOCK_FILE } from '../workspace/layout.ts';
import { ServedFolder, type EditorRpcFactory } from './served-folder.ts';
import { plainLabel } from './ui/plain-text.ts';

const FORGE_FILES = [CONFIG_FILE, LOCAL_CONFIG_FILE, LOCK_FILE];

/** The window's folders that have a server: those with Forge files, and those that a person asked for. */
export class Folders implements vscode.Disposable {
  private readonly byRoot = new Map<string, ServedFolder>();
  private readonly added = new vscode.EventEmitter<ServedFolder>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable[];
  private readonly serverScript: string;
  private readonly editorRpcFor: EditorRpcFactory;

  /** A folder came or went, or its server changed state. */
  readonly onDidChange = this.changed.event;

  constructor(serverScript: string, editorRpcFor: EditorRpcFactory) {
    this.serverScript = serverScript;
    this.editorRpcFor = editorRpcFor;
    const watcher = vscode.workspace.createFileSystemWatcher(`**/{${FORGE_FILES.join()}}`, false, true, true);
    this.subscriptions = [
      watcher,
      watcher.onDidCreate(() => this.followWorkspace()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.followWorkspace()),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.followWorkspace()),
      this.added,
      this.changed,
    ];
    this.followWorkspace();
  }

  get served(): ServedFolder[] {
    return [...this.byRoot.values()];
  }

  /** Calls `setUp` for each served folder, now and later. What it returns is disposed of with that folder. */
  each(setUp: (folder: ServedFolder) => vscode.Disposable[]): vscode.Disposable {
    const adopt = (folder: ServedFolder): void => folder.own(...setUp(folder));
    this.served.forEach(adopt);
    return this.added.event(adopt);
  }

  /** The folder that a command applies to, with its server started. Undefined if the user cancels. */
  pick(): Promise<ServedFolder | undefined> {
    return this.byRoot.size > 0
      ? this.pickAmong(this.served.map(({ workspace }) => workspace))
      : this.pickAny();
  }

  /** Like `pick`, but includes the folders that have no Forge files. */
  pickAny(): Promise<ServedFolder | undefined> {
    return this.pickAmong(servableFolders());
  }

  private async pickAmong(choices: vscode.WorkspaceFolder[]): Promise<ServedFolder | undefined> {
    if (!vscode.workspace.isTrusted)
      throw new ForgeError('forbidden', 'Forge starts nothing in Restricted Mode.', {
        fix: 'Trust this workspace first.',
      });
    if (choices.length === 0)
      throw new ForgeError('not_found', 'Forge works in a folder.', { fix: 'Open one first.' });
    const items = choices.map((workspace) => ({
      label: plainLabel(workspace.name),
      description: plainLabel(workspace.uri.fsPath),
      workspace,
    }));
    const chosen =
      items.length === 1 ? items[0] : await vscode.window.showQuickPick(items, { title: 'Which folder?' });
    return chosen && this.serve(chosen.workspace);
  }

  /** Starts the server of a folder in a trusted workspace, unless it has one. */
  serve(workspace: vscode.WorkspaceFolder): ServedFolder {
    const known = this.byRoot.get(workspace.uri.fsPath);
    if (known) return known;
    const folder = new ServedFolder(workspace, this.serverScript, this.editorRpcFor, () => this.served);
    this.byRoot.set(folder.root, folder);
    folder.own(folder.onDidChangeState(() => this.changed.fire()));
    this.added.fire(folder);
    this.changed.fire();
    return folder;
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions, ...this.served).dispose();
  }

  private followWorkspace(): void {
    const open = servableFolders();
    for (const folder of this.served) {
      if (open.some(({ uri }) => uri.fsPath === folder.root)) continue;
      this.byRoot.delete(folder.root);
      folder.dispose();
      this.changed.fire();
    }
    for (const workspace of open) if (hasForgeFiles(workspace.uri.fsPath)) this.serve(workspace);
  }
}

function servableFolders(): vscode.WorkspaceFolder[] {
  if (!vscode.workspace.isTrusted) return [];
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
}
