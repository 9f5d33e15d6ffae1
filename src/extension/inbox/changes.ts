import * as vscode from 'vscode';
import { summarizeChanges } from '../../domain/changes.ts';
import { ForgeError } from '../../domain/errors.ts';
import type { Change } from '../../domain/trust.ts';
import type { Folders } from '../folders.ts';
import type { Panel } from '../panel/panel.ts';
import type { ServedFolder } from '../served-folder.ts';
import { registerCommand, registerFolderCommand } from '../ui/commands.ts';
import { Documents } from '../ui/documents.ts';
import { notify } from '../ui/notify.ts';
import { offerRepairs } from './repairs.ts';
import { pickAndReview, restore, review, showDiff, trust, type ShownChanges } from './review.ts';

/** Tells a person when tools or settings differ from what they accepted. */
export function registerChanges(context: vscode.ExtensionContext, folders: Folders, panel: Panel): void {
  const documents = new Documents<ShownChanges>('forge-change');
  context.subscriptions.push(
    documents,
    folders.each((folder) => [watchChanges(folder, documents, panel)]),
  );

  // The sidebar names the changes, and has its own Trust and Restore.
  registerFolderCommand(context, folders, 'forge.reviewChanges', (folder, { ids }) =>
    Array.isArray(ids) ? showDiff(folder, documents, ids) : pickAndReview(folder, documents),
  );

  // These act only on a diff that is open: its URI is random, so no link or other caller can make one up.
  const shownAt = (uri: unknown): ShownChanges => {
    const reviewed = documents.subjectOf(uri);
    if (reviewed) return reviewed;
    throw new ForgeError('conflict', 'This diff is out of date.', {
      fix: 'Run "Forge: Review Changed Tools and Settings".',
    });
  };
  registerCommand(context, 'forge.trustChange', (uri) => trust(shownAt(uri), documents));
  registerCommand(context, 'forge.restoreChange', (uri) => restore(shownAt(uri), documents));
}

/** A file is announced once, however often it is saved, until it is trusted or put back. */
function watchChanges(
  folder: ServedFolder,
  documents: Documents<ShownChanges>,
  panel: Panel,
): vscode.Disposable {
  let announced = new Set<string>();

  async function checkForChanges(): Promise<void> {
    const { changes } = await folder.call('review', {});
    const fresh = changes.filter(({ file }) => !announced.has(file));
    announced = new Set(changes.map(({ file }) => file));
    await documents.close(
      (shown) => shown.folder === folder && shown.changes.every(({ file }) => !announced.has(file)),
    );
    if (fresh.length === 0 || panel.shows(folder)) return;
    const others = offerRepairs(folder, documents, fresh);
    if (others.length === 0) return;
    const quarantined = others.some(({ kind, before }) => kind === 'tool' && before !== '');
    notify(quarantined ? 'error' : 'warning', `${folder.qualify('Forge')}: ${summaryOf(others)}`, {
      'Show Changes': () =>
        review(
          folder,
          documents,
          others.map(({ file }) => file),
        ),
    });
  }

  return folder.onEvent(async (event) => {
    const isWorkspaceChange = event.type === 'changed' && event.what === 'workspace';
    if (isWorkspaceChange || event.type === 'attached' || event.type === 'alert') await checkForChanges();
  });
}

function summaryOf(changes: Change[]): string {
  const [only, ...others] = changes;
  if (!only || others.length > 0) return summarizeChanges(changes);
  if (only.problem !== undefined) return `${only.file} cannot be used as it stands. ${only.problem}`;
  if (only.before === '') return `${only.file} is new here, and is not used until you trust it.`;
  if (only.kind === 'tool') return `${only.name} has changed since you accepted it, and is quarantined.`;
  return `${only.file} has changed. The accepted version stays in force until you trust this one.`;
}
