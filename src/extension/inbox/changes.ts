import * as vscode from 'vscode';
import { repairLabelOf, summarizeChanges } from '../../domain/changes.ts';
import { ForgeError } from '../../domain/errors.ts';
import type { Change } from '../../domain/trust.ts';
import type { Folders } from '../folders.ts';
import { CHANGES_QUIET_MS, CHANGES_TOGETHER_MS } from '../limits.ts';
import type { Panel } from '../panel/panel.ts';
import type { ServedFolder } from '../served-folder.ts';
import { registerCommand, registerFolderCommand } from '../ui/commands.ts';
import { Documents } from '../ui/documents.ts';
import { notify } from '../ui/notify.ts';
import { registerOutlineLinks } from './outline.ts';
import { offerRepairs } from './repairs.ts';
import type { ShownChanges } from './review.ts';

const SCHEME = 'forge-change';
const loadReview = () => import('./review.ts');

/** Tells a person when tools or settings differ from what they accepted. */
export function registerChanges(context: vscode.ExtensionContext, folders: Folders, panel: Panel): void {
  const documents = new Documents<ShownChanges>(SCHEME);
  registerOutlineLinks(context, SCHEME, documents);
  context.subscriptions.push(
    documents,
    folders.each((folder) => [watchChanges(folder, documents, panel)]),
  );

  // The sidebar names the changes, and has its own Trust and Restore.
  registerFolderCommand(context, folders, 'forge.reviewChanges', async (folder, { ids }) => {
    const { pickAndReview, showDiff } = await loadReview();
    return Array.isArray(ids) ? showDiff(folder, documents, ids) : pickAndReview(folder, documents);
  });

  // These act only on a diff that is open: its URI is random, so no link or other caller can make one up.
  const shownAt = (uri: unknown): ShownChanges => {
    const reviewed = documents.subjectOf(uri);
    if (reviewed) return reviewed;
    throw new ForgeError('conflict', 'This diff is out of date.', {
      fix: 'Run "Forge: Review Changed Tools and Settings".',
    });
  };
  registerCommand(context, 'forge.trustChange', async (uri) =>
    (await loadReview()).trust(shownAt(uri), documents),
  );
  registerCommand(context, 'forge.restoreChange', async (uri) =>
    (await loadReview()).restore(shownAt(uri), documents),
  );
}

/**
 * A file is announced once, however often it is saved, until it is trusted or put back. The files of a pull arrive over
 * some time, so a notification waits until they have stopped, and also stands for those that come soon after it.
 */
function watchChanges(
  folder: ServedFolder,
  documents: Documents<ShownChanges>,
  panel: Panel,
): vscode.Disposable {
  let waiting = new Map<string, Change>();
  let wave = { files: new Set<string>(), grewAt: 0, told: '' };
  const unannounced = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  let isChecking = false;
  let isStale = false;

  function announce(): void {
    if (isChecking) return void timer?.refresh();
    const { files, told } = wave;
    const fresh = [...unannounced].flatMap((file) => waiting.get(file) ?? []);
    unannounced.clear();
    if (panel.shows(folder) || offerRepairs(folder, documents, fresh).length === 0) return;
    const changes = [...waiting.values()].filter((one) => files.has(one.file) && !repairLabelOf([one]));
    const severity = severityOf(changes);
    if (told === severity || told === 'error') return;
    wave.told = severity;
    notify(severity, `${folder.qualify('Forge')}: ${summaryOf(changes)}`, {
      'Show Changes': async () => (await loadReview()).review(folder, documents, [...files]),
    });
  }

  async function checkForChanges(): Promise<void> {
    const { changes } = await folder.call('review', {});
    const fresh = changes.filter(({ file }) => !waiting.has(file));
    const goesOn =
      Date.now() - wave.grewAt < CHANGES_TOGETHER_MS &&
      changes.some(({ file }) => waiting.has(file) && wave.files.has(file));
    waiting = new Map(changes.map((change) => [change.file, change]));
    if (fresh.length > 0) {
      if (!goesOn) wave = { files: new Set(), grewAt: 0, told: '' };
      wave.grewAt = Date.now();
      for (const { file } of fresh) for (const set of [wave.files, unannounced]) set.add(file);
      clearTimeout(timer);
      timer = setTimeout(announce, CHANGES_QUIET_MS);
    }
    await documents.close(
      (shown) => shown.folder === folder && shown.changes.every(({ file }) => !waiting.has(file)),
    );
  }

  const subscription = folder.onEvent(async (event) => {
    const isWorkspaceChange = event.type === 'changed' && event.what === 'workspace';
    if (!isWorkspaceChange && event.type !== 'attached') return;
    isStale = true;
    if (isChecking) return;
    isChecking = true;
    try {
      while (isStale) {
        isStale = false;
        await checkForChanges();
      }
    } finally {
      isChecking = false;
    }
  });
  return vscode.Disposable.from(subscription, { dispose: () => clearTimeout(timer) });
}

/** As grave as the alert: one tool that changes alone, or several of which one may do more than before. */
function severityOf(changes: Change[]): 'error' | 'warning' {
  const edited = changes.filter(({ kind, before }) => kind === 'tool' && before !== '');
  const isGrave =
    edited.length === 1 || edited.some(({ group }) => group === 'widened' || group === 'unreadable');
  return isGrave ? 'error' : 'warning';
}

function summaryOf(changes: Change[]): string {
  const [only, ...others] = changes;
  if (!only || others.length > 0) return summarizeChanges(changes);
  if (only.problem !== undefined) return `${only.file} cannot be used as it stands. ${only.problem}`;
  if (only.before === '') return `${only.file} is new here, and is not used until you trust it.`;
  if (only.kind === 'tool') return `${only.name} has changed since you accepted it, and is quarantined.`;
  return `${only.file} has changed. The accepted version stays in force until you trust this one.`;
}
