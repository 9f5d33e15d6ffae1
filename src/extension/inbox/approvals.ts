import type * as vscode from 'vscode';
import type { Approval } from '../../domain/approval.ts';
import type { Panel } from '../panel/panel.ts';
import type { Sources } from '../source.ts';
import { registerCommand } from '../ui/commands.ts';
import { Documents } from '../ui/documents.ts';
import { reportingErrors } from '../ui/notify.ts';
import type { PendingApproval } from './approval-prompts.ts';
import { PendingRequests, type RequestKind } from './pending.ts';

const APPROVALS: RequestKind<Approval> = {
  list: async (source) => (await source.call('approvals.list', {})).approvals,
  itemIn: (event) => (event.type === 'approval' ? event.approval : undefined),
  isIncomplete: ({ script, steps }) => !script && steps?.[0]?.preview?.state === 'loading',
};

/** Shows each pending approval as a notification, unless the sidebar shows it. */
export function registerApprovals(context: vscode.ExtensionContext, servers: Sources[], panel: Panel): void {
  const prompts = () => import('./approval-prompts.ts');
  const documents = new Documents<PendingApproval>('forge-approval');
  const pending = new PendingRequests(servers, APPROVALS, (asked) => {
    asked.settled.addEventListener('abort', () => {
      void reportingErrors(() => documents.close((shown) => shown === asked));
    });
    if (panel.showsInboxOf(asked.source)) return;
    void reportingErrors(async () => (await prompts()).announce(asked, documents, panel));
  });
  context.subscriptions.push(documents, pending);

  registerCommand(context, 'forge.showApprovals', async () =>
    (await prompts()).pickAndShow(pending.all, documents, panel),
  );
  registerCommand(context, 'forge.showPromotedFiles', async (id, paths) => {
    const asked = pending.all.find(({ item }) => item.id === id);
    await (await prompts()).showPromotedFiles(asked, paths, documents);
    return true;
  });
}
