import * as vscode from 'vscode';
import { count } from '../../domain/text.ts';
import { registerCommand } from '../ui/commands.ts';
import type { Documents } from '../ui/documents.ts';
import type { ShownChanges } from './review.ts';

const COMMAND = 'forge.showOutlined';

/** Puts links to its diffs above each part of an outline. They show the very changes that were outlined. */
export function registerOutlineLinks(
  context: vscode.ExtensionContext,
  scheme: string,
  documents: Documents<ShownChanges>,
): void {
  async function provideCodeLenses({ uri }: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const { outlineLines } = await import('../../domain/outline.ts');
    let line = 0;
    return (documents.subjectOf(uri)?.outline ?? []).flatMap((section, index) => {
      const range = new vscode.Range(line, 0, line, 0);
      line += outlineLines([section]).length;
      const link = (title: string, picks: boolean): vscode.CodeLens =>
        new vscode.CodeLens(range, { title, command: COMMAND, arguments: [uri, index, picks] });
      const { length } = section.changes;
      if (length < 2) return length === 1 ? [link('Show Diff', false)] : [];
      return [link(`Show ${count(length, 'Diff')}`, false), link('Show One…', true)];
    });
  }
  context.subscriptions.push(vscode.languages.registerCodeLensProvider({ scheme }, { provideCodeLenses }));

  registerCommand(context, COMMAND, async (uri, index, picks) => {
    const reviewed = documents.subjectOf(uri);
    const all = [...(reviewed?.outline?.[Number(index)]?.changes ?? [])];
    if (!reviewed || all.length === 0) return;
    const { openDiff, pickChanges } = await import('./review.ts');
    const changes = picks === true ? await pickChanges(all) : all;
    if (changes) await openDiff({ ...reviewed, changes, outline: undefined }, documents);
  });
}
