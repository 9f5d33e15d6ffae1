// What a person is shown and asked about one approval, outside the sidebar.
import * as vscode from 'vscode';
import { explanationOf, factsOf, type Approval } from '../../domain/approval.ts';
import { describeBinding, grantCaveat } from '../../domain/grant.ts';
import { ForgeError } from '../../domain/errors.ts';
import { count, oneLine, shorten } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { DIALOG_LENGTH } from '../limits.ts';
import type { Panel } from '../panel/panel.ts';
import type { Source } from '../source.ts';
import type { Documents } from '../ui/documents.ts';
import { confirm, notify } from '../ui/notify.ts';
import { pickMany } from '../ui/pick.ts';
import { plainLabel } from '../ui/plain-text.ts';
import { detailsOf, effectOf, summaryOf, headlineOf, isSummaryTruncated } from './approval-text.ts';
import { decide, type PendingRequest } from './pending.ts';
import { openPromotedFiles } from './promoted-files.ts';

export type PendingApproval = PendingRequest<Approval>;

const GRANT_MINUTES = [15, 60, 4 * 60];
const SETTLED = 'That request is settled. It waits for you no more.';

export function announce(asked: PendingApproval, documents: Documents<PendingApproval>, panel: Panel): void {
  const review = needsTab(asked.item) && { Review: () => reviewInTab(asked, panel) };
  if (!mayDecide(asked)) return notify('info', `Waiting for a colleague. ${messageOf(asked)}`, { ...review });
  if (review) return notify('warning', messageOf(asked), { ...review, Deny: () => deny(asked) });
  notify('warning', messageOf(asked), {
    ...(!isSummaryTruncated(asked.item) && { Approve: () => approve(asked, documents) }),
    Deny: () => deny(asked),
    Details: () => showDetails(asked, documents),
  });
}

export async function pickAndShow(
  pending: readonly PendingApproval[],
  documents: Documents<PendingApproval>,
  panel: Panel,
): Promise<void> {
  if (pending.length === 0) return notify('info', 'No call waits for approval.');
  const items = pending.map((asked) => ({
    label: plainLabel(asked.source.qualify(headlineOf(asked.item))),
    detail: plainLabel(summaryOf(asked.item)),
    asked,
  }));
  const chosen = await vscode.window.showQuickPick(items, { title: 'Pending approvals' });
  if (chosen && needsTab(chosen.asked.item)) await reviewInTab(chosen.asked, panel);
  else if (chosen) await showDetails(chosen.asked, documents);
}

export async function showPromotedFiles(
  asked: PendingApproval | undefined,
  paths: unknown,
  documents: Documents<PendingApproval>,
): Promise<void> {
  if (!asked) throw new ForgeError('not_found', SETTLED);
  await openPromotedFiles(asked.item, [paths].flat(), documents, asked);
}

/** No notification has room for a script, its writes or a tool's review, so none approves them. */
function needsTab({ script, promotion }: Approval): boolean {
  return script !== undefined || promotion?.review !== undefined;
}

function mayDecide({ source: { role }, item }: PendingApproval): boolean {
  return role === 'admin' || (role === 'developer' && item.riskLevel !== 'CRITICAL');
}

/** The editor merges notifications with the same text, so each includes its approval's id. */
function messageOf({ source, item }: PendingApproval): string {
  return `${source.qualify(headlineOf(item))}: ${summaryOf(item)} · ${item.id.slice(-6)}`;
}

async function reviewInTab({ source, item, settled }: PendingApproval, panel: Panel): Promise<void> {
  if (settled.aborted) notify('info', SETTLED);
  else await panel.openTab(source, item);
}

async function openRequest(asked: PendingApproval, documents: Documents<PendingApproval>): Promise<void> {
  const uri = await documents.add(`Approve ${factsOf(asked.item).subject}`, detailsOf(asked.item), asked);
  await vscode.window.showTextDocument(uri);
}

/** A timed grant is offered only here, where the exact request is on screen. */
async function showDetails(asked: PendingApproval, documents: Documents<PendingApproval>): Promise<void> {
  await openRequest(asked, documents);
  if (asked.settled.aborted) return notify('info', SETTLED);
  const offer = (): void =>
    notify('warning', messageOf(asked), {
      Approve: () => approve(asked, documents),
      ...(asked.item.grantable && { 'Allow for a Time…': () => grant(asked, offer) }),
      'Deny…': () => denyWithReason(asked, offer),
    });
  offer();
}

async function approve(asked: PendingApproval, documents: Documents<PendingApproval>): Promise<void> {
  const { source, item, settled } = asked;
  if (item.riskLevel === 'CRITICAL' && !settled.aborted) {
    if (item.request.length > DIALOG_LENGTH) await openRequest(asked, documents);
    const effect = effectOf(item);
    const detail = `${explanationOf(item)}${effect && `\n${effect}`}\n\n${shorten(item.request.replaceAll('\r\n', '\n'), DIALOG_LENGTH)}`;
    if (!(await confirm(headlineOf(item), detail, 'Approve Critical Call')))
      return showDetails(asked, documents);
  }
  await decide(source.call('approvals.approve', { id: item.id }));
}

async function grant({ source, item }: PendingApproval, onCancel: () => void): Promise<void> {
  const choices = GRANT_MINUTES.map((minutes) => ({
    label: minutes < 60 ? count(minutes, 'minute') : count(minutes / 60, 'hour'),
    minutes,
  }));
  const chosen = await vscode.window.showQuickPick(choices, {
    title: oneLine(`Let "${item.caller}"${inWorktree(item.worktree)} call ${item.toolName} without asking`),
    placeHolder: `This call is approved too. ${grantCaveat(item) ?? 'The grant ends early if the tool changes.'}`,
  });
  if (!chosen) return onCancel();
  const same = await chooseBindings(item);
  if (!same) return onCancel();
  const granting = source.call('approvals.approve', { id: item.id, grantMinutes: chosen.minutes, same });
  await decide(granting.then(({ covered = [] }) => offerCovered(source, covered)));
}

function chooseBindings({ bindable = [], container = [], params }: Approval): Promise<string[] | undefined> {
  if (bindable.length === 0) return Promise.resolve([]);
  return pickMany(
    { title: 'Only for calls where…', prompt: 'An argument that is not ticked may be anything.' },
    bindable.map((name) => ({
      value: name,
      label: describeBinding(name, params[name]),
      picked: container.includes(name),
    })),
  );
}

function offerCovered(source: Source, ids: string[]): void {
  if (ids.length === 0) return;
  async function approveAll(): Promise<void> {
    const { approvals, failed } = await source.call('approvals.decide', { ids, status: 'APPROVED' });
    const left = failed[0]
      ? ` Nothing was changed for ${failed.length} more. ${failed[0].problem.message}`
      : '';
    notify('info', `Approved ${count(approvals.length, 'call')}.${left}`);
  }
  notify('info', source.qualify(`The new grant covers ${count(ids.length, 'waiting call')}.`), {
    [`Approve ${count(ids.length, 'Call')}`]: approveAll,
  });
}

async function denyWithReason(asked: PendingApproval, onCancel: () => void): Promise<void> {
  const reason = await vscode.window.showInputBox({
    title: oneLine(`Deny ${factsOf(asked.item).subject}`),
    prompt: 'Tell the agent why, or leave this empty.',
    ignoreFocusOut: true,
  });
  if (reason === undefined) return onCancel();
  await deny(asked, reason.trim() || undefined);
}

function deny({ source, item }: PendingApproval, reason?: string): Promise<void> {
  return decide(source.call('approvals.deny', { id: item.id, reason }));
}
