import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Completion } from '../domain/control/tools.ts';
import { revealHidden } from '../domain/text.ts';
import { scriptFile } from '../workspace/layout.ts';
import type { Folders } from './folders.ts';
import type { ServedFolder } from './served-folder.ts';

/** Completes a script tool's requests and arguments, beside what the editor offers for any JavaScript. */
export function registerScriptCompletion(context: vscode.ExtensionContext, folders: Folders): void {
  context.subscriptions.push(
    folders.each((folder) => [
      vscode.languages.registerCompletionItemProvider(
        { scheme: 'file', pattern: new vscode.RelativePattern(folder.workspace, scriptFile('*')) },
        { provideCompletionItems: (document, position) => itemsAt(folder, document, position) },
        '.',
        '{',
      ),
    ]),
  );
}

async function itemsAt(
  folder: ServedFolder,
  document: vscode.TextDocument,
  position: vscode.Position,
): Promise<vscode.CompletionItem[]> {
  // The editor waits for every provider, so a server that is not there must not hold up the others.
  if (folder.state.status !== 'ready') return [];
  const name = basename(document.uri.fsPath, '.js');
  const before = document.getText(new vscode.Range(new vscode.Position(0, 0), position));
  const fromDot = rangeFromDot(document, position);
  const { completions } = await folder.call('complete', { name, before });
  return completions.map((one, index) => itemOf(one, index, fromDot));
}

/** The editor's usual ranges, widened to the dot before the word. None if there is no dot. */
function rangeFromDot(
  document: vscode.TextDocument,
  position: vscode.Position,
): vscode.CompletionItem['range'] {
  const { start, end } = document.getWordRangeAtPosition(position) ?? new vscode.Range(position, position);
  if (document.lineAt(start).text[start.character - 1] !== '.') return undefined;
  const dot = start.translate(0, -1);
  return { inserting: new vscode.Range(dot, position), replacing: new vscode.Range(dot, end) };
}

function itemOf(
  { name, kind, detail, description }: Completion,
  index: number,
  fromDot: vscode.CompletionItem['range'],
): vscode.CompletionItem {
  const { Method, Field } = vscode.CompletionItemKind;
  const label = { label: revealHidden(name), description: detail };
  const item = new vscode.CompletionItem(label, kind === 'method' ? Method : Field);
  item.insertText = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
  // The editor's own guesses at a member replace its dot too. They would match what is typed better, and come first.
  if (fromDot) {
    item.range = fromDot;
    item.insertText = item.filterText = `.${item.insertText}`;
  }
  // A plain string, since a spec's text must not be read as Markdown.
  item.documentation = revealHidden(description);
  // In the file's order, and before the editor's own guesses.
  item.sortText = `0${String(index).padStart(4, '0')}`;
  return item;
}
