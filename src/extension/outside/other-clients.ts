import * as vscode from 'vscode';
import { hasForgeFiles } from '../../workspace/layout.ts';
import { loadAfterActivation } from '../after-activation.ts';
import type { Folders } from '../folders.ts';
import { registerCommand } from '../ui/commands.ts';
import { notify, reportingErrors } from '../ui/notify.ts';
import { pickMany } from '../ui/pick.ts';

/** Its scope is `application`, so no workspace can set it. */
const SETTING = 'forge.registerWith';
const LAST_LISTED = 'registerWith.last';

function listed(): string[] {
  const value = vscode.workspace.getConfiguration().get(SETTING);
  return Array.isArray(value) ? value.map(String) : [];
}

/** Registers each configured folder with the MCP clients that the user setting lists. */
export function registerOtherClients(context: vscode.ExtensionContext, folders: Folders): void {
  let applied = '';
  let applying = Promise.resolve();

  async function apply(): Promise<void> {
    const wanted = listed();
    const roots = folders.served.map(({ root }) => root).filter(hasForgeFiles);
    // Another editor on this machine has its own list, so only clients removed from this editor's list are
    // unregistered.
    const left = context.globalState.get<string[]>(LAST_LISTED, []).filter((id) => !wanted.includes(id));
    const state = JSON.stringify([wanted, roots]);
    if (state === applied) return;
    applied = state;
    if (wanted.length + left.length === 0) return;

    const { registerAll, unregisterAll } = await loadAfterActivation(() => import('./registrations.ts'));
    const { clientIdSchema } = await import('../../client/registration/clients.ts');
    const clients = clientIdSchema.options.filter((id) => wanted.includes(id));
    const stuck = await unregisterAll(left);
    await context.globalState.update(LAST_LISTED, stuck.length > 0 ? [...wanted, ...left] : wanted);
    // The main checkout's entry serves its worktrees too, and outlasts them.
    const { localRootOf } = await import('../../workspace/state.ts');
    const lasting = new Set(roots.map((root) => [localRootOf(root)].find(hasForgeFiles) ?? root));
    const failed = await registerAll(clients, [...lasting], context.asAbsolutePath('dist/cli.js'));
    for (const failure of [...stuck, ...failed]) notify('warning', `Forge: ${failure}`);
  }

  const follow = (): Promise<void> => (applying = applying.then(() => reportingErrors(apply)));
  void follow();
  context.subscriptions.push(
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration(SETTING) && follow()),
    folders.each((folder) => [
      folder.onEvent(({ type }) => (type === 'attached' || type === 'changed' ? follow() : undefined)),
    ]),
  );

  registerCommand(context, 'forge.registerWith', async () => {
    const { CLIENTS } = await import('../../client/registration/clients.ts');
    const chosen = await pickMany(
      {
        title: 'Other MCP clients',
        prompt: 'Each ticked client gets the tools of every Forge folder that you open.',
      },
      Object.entries(CLIENTS).map(([id, { label }]) => ({ value: id, label, picked: listed().includes(id) })),
    );
    if (!chosen) return;
    await vscode.workspace.getConfiguration().update(SETTING, chosen, vscode.ConfigurationTarget.Global);
    await follow();
    notify('info', 'Saved. A client sees the change when it next starts.');
  });
}
