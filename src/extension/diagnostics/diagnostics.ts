import { resolve } from 'node:path';
import * as vscode from 'vscode';
import { describe } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { ENV_FILE } from '../../workspace/layout.ts';
import { readText } from '../../workspace/text.ts';
import type { Folders } from '../folders.ts';
import { DIAGNOSTICS_DEBOUNCE_MS, LOCATED_BYTES, MAX_DIAGNOSTICS } from '../limits.ts';
import type { ServedFolder } from '../served-folder.ts';
import { WatchedFiles } from '../watched-files.ts';
import { gatherDiagnostics, type FileDiagnostic } from './gather.ts';
import { locate } from '../../domain/locate.ts';

/** Keeps the Problems view in step with each folder's files. */
export function registerDiagnostics(context: vscode.ExtensionContext, folders: Folders): void {
  context.subscriptions.push(folders.each((folder) => [new FolderDiagnostics(folder)]));
}

class FolderDiagnostics implements vscode.Disposable {
  private readonly collection = vscode.languages.createDiagnosticCollection('forge');
  private readonly subscriptions: vscode.Disposable[];
  private diagnostics: FileDiagnostic[] = [];
  /** The server watches Forge's own files, but not what they lead to. */
  private readonly inputs = new WatchedFiles(() => this.folder.readAgain());
  private read: string[] = [];
  private timer: NodeJS.Timeout | undefined;
  private refreshing = Promise.resolve();

  constructor(private readonly folder: ServedFolder) {
    const onDocument = ({ uri }: vscode.TextDocument): void => {
      if (this.diagnostics.some((one) => one.onlyIfOpen && this.pathOf(one.file) === uri.fsPath)) this.show();
    };
    this.subscriptions = [
      this.inputs,
      vscode.workspace.onDidOpenTextDocument(onDocument),
      vscode.workspace.onDidCloseTextDocument(onDocument),
      folder.onEvent((event) => {
        if (event.type === 'attached' || (event.type === 'changed' && event.what === 'workspace'))
          this.schedule();
      }),
      this.collection,
    ];
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    const timer = setTimeout(() => {
      // A server that has gone says `attached` when it is back, and all is read again then.
      const refreshIfLatest = async (): Promise<void> => (timer === this.timer ? this.refresh() : undefined);
      this.refreshing = this.refreshing.then(refreshIfLatest).catch(() => undefined);
    }, DIAGNOSTICS_DEBOUNCE_MS);
    this.timer = timer;
  }

  private async refresh(): Promise<void> {
    const specs = await specsOf(this.folder.root);
    const follow = (files: string[]): void =>
      this.inputs.follow(
        [ENV_FILE, ...specs, ...files]
          .filter((file) => !/^https?:/i.test(file))
          .map((file) => this.pathOf(file)),
      );
    // Before the reading, so that a save meanwhile is not missed.
    follow(this.read);
    const { diagnostics, specFiles } = await gatherDiagnostics(this.folder);
    this.diagnostics = diagnostics;
    this.read = specFiles;
    follow(this.read);
    this.show();
  }

  private show(): void {
    const open = new Set(vscode.workspace.textDocuments.map(({ uri }) => uri.toString()));
    const byPath = new Map<string, FileDiagnostic[]>();
    const shown = this.diagnostics.filter(
      ({ file, onlyIfOpen }) => !onlyIfOpen || open.has(vscode.Uri.file(this.pathOf(file)).toString()),
    );
    for (const diagnostic of shown.slice(0, MAX_DIAGNOSTICS)) {
      const path = this.pathOf(diagnostic.file);
      byPath.set(path, [...(byPath.get(path) ?? []), diagnostic]);
    }
    this.collection.clear();
    for (const [path, diagnostics] of byPath) {
      const lines = linesOf(path);
      this.collection.set(
        vscode.Uri.file(path),
        diagnostics.map((diagnostic) => diagnosticAt(lines, diagnostic)),
      );
    }
  }

  private pathOf(file: string): string {
    return resolve(this.folder.root, file);
  }
}

/** The specs that the config names, which need not exist yet. */
async function specsOf(root: string): Promise<string[]> {
  const [{ apisOf, DEFAULT_CONFIG }, { readConfig }] = await Promise.all([
    import('../../domain/config.ts'),
    import('../../workspace/config.ts'),
  ]);
  try {
    return [...apisOf(readConfig(root) ?? DEFAULT_CONFIG).values()].flatMap(({ spec }) => spec ?? []);
  } catch {
    return [];
  }
}

function linesOf(path: string): string[] {
  try {
    return readText(path, LOCATED_BYTES)?.split(/\r\n?|\n/) ?? [];
  } catch {
    // The diagnostic probably says that the file cannot be read.
    return [];
  }
}

function diagnosticAt(lines: string[], diagnostic: FileDiagnostic): vscode.Diagnostic {
  const { line, start, end } = locate(lines, diagnostic);
  const { place, message, fix, severity } = diagnostic;
  const shown = new vscode.Diagnostic(
    new vscode.Range(line, start, line, end),
    oneLine(describe({ place, message, fix })),
    severity === 'error' ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning,
  );
  shown.source = 'Forge';
  return shown;
}
