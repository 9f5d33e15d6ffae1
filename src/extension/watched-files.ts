import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { SAVE_DEBOUNCE_MS } from './limits.ts';

/** Watches a changing set of files, of any name, inside the workspace or outside it. */
export class WatchedFiles implements vscode.Disposable {
  private readonly watchers = new Map<string, vscode.Disposable>();
  /** In lower case, since a config may spell a name otherwise than a disk that ignores case. */
  private paths = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private isDisposed = false;

  constructor(private readonly onChange: () => void) {}

  follow(paths: readonly string[]): void {
    this.paths = new Set(paths.map((path) => path.toLowerCase()));
    const folders = new Set(this.isDisposed ? [] : paths.map((path) => dirname(path)));
    for (const [folder, watcher] of this.watchers) {
      if (folders.has(folder)) continue;
      watcher.dispose();
      this.watchers.delete(folder);
    }
    for (const folder of folders)
      if (!this.watchers.has(folder)) this.watchers.set(folder, this.watch(folder));
  }

  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.timer);
    this.follow([]);
  }

  /** The folder, since a file's name may hold what a pattern takes for a wildcard. */
  private watch(folder: string): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, '*'));
    const onFile = ({ fsPath }: vscode.Uri): void => {
      if (!this.paths.has(fsPath.toLowerCase())) return;
      clearTimeout(this.timer);
      this.timer = setTimeout(this.onChange, SAVE_DEBOUNCE_MS);
    };
    for (const on of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete]) on(onFile);
    return watcher;
  }
}
