import type * as vscode from 'vscode';
import type { EarlierState } from '../../domain/control/moved.ts';
import type { Folders } from '../folders.ts';
import { moveSecrets } from '../secrets.ts';
import type { ServedFolder } from '../served-folder.ts';
import { confirm, notify } from '../ui/notify.ts';

/** Offers a moved folder the state that it had at its earlier path. */
export function registerMovedFolders(context: vscode.ExtensionContext, folders: Folders): void {
  async function takeOver(folder: ServedFolder, earlier: EarlierState): Promise<void> {
    const { describeEarlierState } = await import('../../domain/control/moved.ts');
    const detail = ['It brings:', ...describeEarlierState(earlier)].join('\n');
    if (!(await confirm(`Take over the state of ${earlier.root}?`, detail, 'Take Over'))) return;
    await folder.call('moved.takeOver', { id: earlier.id, from: earlier.root });
    await moveSecrets(context, folder, earlier.root);
    const { moveRegistrations } = await import('../../client/registration/register.ts');
    const cliScript = context.asAbsolutePath('dist/cli.js');
    for (const failure of await moveRegistrations(earlier.root, { root: folder.root, cliScript }))
      notify('warning', failure);
    notify('info', `Took over the state of ${earlier.root}.`);
  }

  function watch(folder: ServedFolder): vscode.Disposable {
    let offered: string | undefined;
    let isSettled = false;
    return folder.onEvent(async (event) => {
      const mayDiffer = event.type === 'changed' && event.what === 'workspace' && !isSettled;
      if (event.type !== 'attached' && !mayDiffer) return;
      const { earlier, movedFrom } = await folder.call('moved.find', {});
      isSettled = movedFrom !== undefined;
      // The command cannot reach the editor's storage.
      if (movedFrom !== undefined) await moveSecrets(context, folder, movedFrom);
      if (!earlier || offered === earlier.id) return;
      offered = earlier.id;
      const { describeMove } = await import('../../domain/control/moved.ts');
      notify('warning', `${folder.qualify('Forge')}: ${describeMove(earlier)}`, {
        'Take Over Its State…': () => takeOver(folder, earlier),
      });
    });
  }

  context.subscriptions.push(folders.each((folder) => [watch(folder)]));
}
