import { dirname, posix } from 'node:path';
import * as vscode from 'vscode';
import {
  areMany,
  describeExposure,
  describeTrusted,
  nameChanges,
  summarizeChanges,
} from '../../domain/changes.ts';
import { ForgeError } from '../../domain/errors.ts';
import { outlineLines, outlineOf, type OutlineSection } from '../../domain/outline.ts';
import { count, oneLine } from '../../domain/text.ts';
import type { Change, Exposure } from '../../domain/trust.ts';
import { QUOTE_LENGTH } from '../limits.ts';
import { offerMissingSecrets } from '../secrets.ts';
import type { ServedFolder } from '../served-folder.ts';
import type { Documents } from '../ui/documents.ts';
import { confirm, notify, withProgress } from '../ui/notify.ts';
import { pickOne } from '../ui/pick.ts';

/** Changes as a person was shown them. Trusting accepts these, and nothing that was saved since. */
export interface ShownChanges {
  readonly folder: ServedFolder;
  readonly changes: Change[];
  readonly exposures: Exposure[];
  /** Set where they were shown as an outline. */
  readonly outline?: OutlineSection[];
}

async function waitingIn(folder: ServedFolder, files?: readonly string[]): Promise<ShownChanges> {
  const wanted = files && new Set(files);
  let { changes, exposures } = await folder.call('review', {});
  if (areMany(changes) && changes.some(({ group }) => group === 'new' || group === 'script')) {
    ({ changes, exposures } = await withProgress('Comparing the new tools with their spec', (options) =>
      folder.call('review', { compare: true }, options),
    ));
  }
  return { folder, exposures, changes: changes.filter(({ file }) => wanted?.has(file) ?? true) };
}

/** Opens what is left to trust in `files`, and asks for a decision. */
export async function review(
  folder: ServedFolder,
  documents: Documents<ShownChanges>,
  files: string[],
): Promise<void> {
  await offer(await waitingIn(folder, files), documents);
}

/** Like `review`, for all pending changes. Of a few, the user may pick one. */
export async function pickAndReview(folder: ServedFolder, documents: Documents<ShownChanges>): Promise<void> {
  const all = await waitingIn(folder);
  const isChoice = all.changes.length > 1 && !areMany(all.changes);
  const changes = isChoice ? await pickChanges(all.changes) : all.changes;
  if (changes) await offer({ ...all, changes }, documents);
}

/** Opens exactly these changes. The sidebar lets a person trust them once they were opened. */
export async function showDiff(
  folder: ServedFolder,
  documents: Documents<ShownChanges>,
  ids: unknown[],
): Promise<boolean> {
  const all = await waitingIn(folder);
  const wanted = new Set(ids);
  const changes = all.changes.filter(({ id }) => wanted.has(id));
  if (changes.length < wanted.size)
    throw new ForgeError('conflict', 'The files have just changed again.', {
      fix: 'Show the changes once more.',
    });
  if (changes.length > 0) await open({ ...all, changes }, documents);
  return true;
}

async function offer(reviewed: ShownChanges, documents: Documents<ShownChanges>): Promise<void> {
  const { changes } = reviewed;
  const [first] = changes;
  if (!first) return notify('info', 'Nothing there waits for your trust.');
  await open(reviewed, documents);
  const summary = changes.length > 1 ? summarizeChanges(changes) : `${first.name}: ${describeChange(first)}`;
  notify('warning', oneLine(summary, 2 * QUOTE_LENGTH), {
    ...(changes.some(canTrust) && { Trust: () => trust(reviewed, documents) }),
    ...(changes.some(canRestore) && { Restore: () => restore(reviewed, documents) }),
  });
}

export async function trust(reviewed: ShownChanges, documents: Documents<ShownChanges>): Promise<void> {
  const changes = reviewed.changes.filter(canTrust);
  if (changes.length === 0)
    throw new ForgeError('invalid', `This cannot be trusted as it stands. ${reviewed.changes[0]?.problem}`);
  if (changes.some(({ kind }) => kind === 'config') && !(await confirmExposures(reviewed.exposures))) return;
  const { issuers = [] } = await reviewed.folder.call('trust', { ids: changes.map(({ id }) => id) });
  await closeDiffs({ ...reviewed, changes }, documents);
  notify('info', describeTrusted(changes));
  for (const { server: name, issuer, problem = '' } of issuers) {
    const signIn = (): unknown =>
      vscode.commands.executeCommand('forge.signIn', { root: reviewed.folder.root, kind: 'server', name });
    if (issuer === undefined) notify('warning', problem);
    else notify('info', `The server "${name}" has the issuer ${issuer}.`, { 'Sign In': signIn });
  }
  await offerMissingSecrets(reviewed.folder);
}

export async function restore(reviewed: ShownChanges, documents: Documents<ShownChanges>): Promise<void> {
  const changes = reviewed.changes.filter(canRestore);
  if (changes.length === 0)
    throw new ForgeError('invalid', 'No accepted version of this file can be put back.');
  const isMany = changes.length > 1;
  const detail = 'The accepted versions replace the files. Forge keeps a copy of each edit.';
  if (isMany && !(await confirm(`Restore ${nameChanges(changes)}?`, detail, 'Restore'))) return;
  let keptAt = '';
  for (const { id } of changes) ({ keptAt } = await reviewed.folder.call('restore', { id }));
  await closeDiffs({ ...reviewed, changes }, documents);
  const place = isMany ? dirname(keptAt) : keptAt;
  notify('info', `Restored ${nameChanges(changes)}. What it replaced is kept at ${place}`);
}

const canTrust = ({ problem }: Change): boolean => problem === undefined;
const canRestore = ({ restorable }: Change): boolean => restorable;

export function describeChange({ problem, summary, caution }: Change): string {
  return problem ?? [summary, caution].filter(Boolean).join(' ');
}

export function pickChanges(changes: Change[]): Promise<Change[] | undefined> {
  return pickOne({ title: 'Review which change?' }, [
    { value: changes, label: `All ${changes.length} changes`, icon: 'diff-multiple' },
    ...changes.map((one) => ({ value: [one], label: one.name, description: describeChange(one) })),
  ]);
}

/** Many changes open as an outline, which stays open beside the diffs that it leads to. */
async function open(reviewed: ShownChanges, documents: Documents<ShownChanges>): Promise<void> {
  const { changes, exposures } = reviewed;
  if (!areMany(changes)) return openDiff(reviewed, documents);
  const outline = outlineOf(changes, exposures);
  const name = `Review of ${count(changes.length, 'change')}`;
  const uri = await documents.add(name, outlineLines(outline).join('\n'), { ...reviewed, outline });
  await vscode.window.showTextDocument(uri, { preview: false });
}

/** Several files make one diff. The editor's view for many fails on hundreds, and no extension can close it. */
export async function openDiff(reviewed: ShownChanges, documents: Documents<ShownChanges>): Promise<void> {
  const { changes } = reviewed;
  const only = changes.length === 1 ? changes[0] : undefined;
  const name = only ? posix.basename(only.file) : `${changes.length} files`;
  const side = (shown: Change[], which: 'before' | 'after'): Promise<vscode.Uri> => {
    const heading = (change: Change): string => oneLine(`#### ${change.file}: ${describeChange(change)}`);
    const text = only?.[which] ?? shown.map((change) => `${heading(change)}\n${change[which]}`).join('\n');
    return documents.add(only?.file ?? name, text, reviewed);
  };
  // What is new comes last, as one block, or comparing a clone's hundreds of tools would take seconds.
  const edited = changes.filter(({ before }) => before !== '');
  const after = await side([...edited, ...changes.filter(({ before }) => before === '')], 'after');
  if (edited.length === 0) await vscode.window.showTextDocument(after);
  else
    await vscode.commands.executeCommand(
      'vscode.diff',
      await side(edited, 'before'),
      after,
      `${name} (Accepted ↔ Changed)`,
    );
}

/** Closes each diff that includes one of these changes, because it is now out of date. */
export function closeDiffs(done: ShownChanges, documents: Documents<ShownChanges>): Promise<void> {
  const files = new Set(done.changes.map(({ file }) => file));
  return documents.close(
    ({ folder, changes }) => folder === done.folder && changes.some(({ file }) => files.has(file)),
  );
}

async function confirmExposures(exposures: Exposure[]): Promise<boolean> {
  if (exposures.length === 0) return true;
  return confirm(
    'Trust these settings?',
    ['Calls will go to:', ...exposures.map(describeExposure)].join('\n'),
    'Trust',
  );
}
