import type * as vscode from 'vscode';
import { askForGoal } from '../chat/open.ts';
import type { Folders } from '../folders.ts';
import type { ShownChanges } from '../inbox/review.ts';
import type { Panel } from '../panel/panel.ts';
import type { ServedFolder } from '../served-folder.ts';
import { registerCommand, registerFolderCommand } from '../ui/commands.ts';
import { Documents } from '../ui/documents.ts';

/** The sidebar's actions, as palette commands. */
export function registerPalette(context: vscode.ExtensionContext, folders: Folders, panel: Panel): void {
  const tools = () => import('./tools.ts');
  const workshop = () => import('./workshop.ts');
  const promotions = new Documents<ShownChanges>('forge-promotion');
  context.subscriptions.push(promotions);
  const commands: Record<string, (folder: ServedFolder) => Promise<void>> = {
    showStage: (folder) => panel.reveal({ section: 'stage' }, folder),
    showCoverage: (folder) => panel.reveal({ section: 'coverage' }, folder),
    showActivity: (folder) => panel.reveal({ section: 'activity' }, folder),
    async tryTool(folder) {
      const tool = await (await tools()).pickServedTool(folder, 'Try which tool?');
      if (tool) await panel.reveal({ section: 'try', item: tool.name }, folder);
    },
    draft: async (folder) => (await tools()).draft(folder, promotions),
    draftServer: async (folder) => (await tools()).draftServer(folder, promotions),
    openTool: async (folder) => (await tools()).openTool(folder),
    promote: async (folder) => (await tools()).promote(folder, promotions),
    retire: async (folder) => (await tools()).retire(folder),
    update: async (folder) => (await tools()).update(folder, promotions),
    revokeGrants: async (folder) => (await tools()).revokeGrants(folder),
    switchBuiltins: async (folder) => (await tools()).switchBuiltins(folder),
    newTool: askForGoal,
    resume: async (folder) => (await workshop()).resume(folder),
    revise: async (folder) => (await workshop()).revise(folder),
    reviseFromFailure: async (folder) => (await workshop()).reviseFromFailure(folder),
    nextStage: async (folder) => (await workshop()).nextStage(folder),
    previousStage: async (folder) => (await workshop()).previousStage(folder),
    dropSession: async (folder) => (await workshop()).drop(folder),
    enqueue: async (folder) => (await workshop()).enqueue(folder),
    dequeue: async (folder) => (await workshop()).dequeue(folder),
    runEvals: async (folder) => (await import('./evals.ts')).runEvals(folder),
    doctor: async (folder) => (await import('./doctor.ts')).doctor(context, folder),
  };
  for (const [name, run] of Object.entries(commands))
    registerFolderCommand(context, folders, `forge.${name}`, run);
  registerCommand(context, 'forge.chooseEvalModel', async () =>
    (await import('./evals.ts')).chooseEvalModel(context),
  );
}
