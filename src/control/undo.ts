import type { Forge } from '../core/forge.ts';
import type { undoOperations } from '../domain/control/undo.ts';
import { undoPlanLines } from '../domain/preview-text.ts';
import { count } from '../domain/text.ts';
import type { Undo } from '../gateway/records/undo.ts';
import { confirmInEditor, type Handlers } from './handler.ts';

/** A write is undone with the tools of the checkout that made it, or of the main one once that is gone. */
async function undoOf(forge: Forge, id: string): Promise<Undo> {
  const main = forge.main ?? forge;
  const { worktree } = (await main.pipeline.kept.calls.get(id)) ?? {};
  const checkout = worktree === undefined ? main : await main.inWorktree(worktree).catch(() => main);
  return checkout.pipeline.undo;
}

export const undoHandlers: Handlers<typeof undoOperations> = {
  'undo.list': {
    role: 'viewer',
    run: async (_input, { forge }) => ({ undos: await forge.pipeline.kept.list() }),
  },
  'undo.show': {
    role: 'developer',
    run: async ({ id }, request) => (await undoOf(request.forge, id)).show(id, request),
  },
  'undo.run': {
    role: 'developer',
    async run({ id, shown }, request) {
      const { forge, person } = request;
      const undo = await undoOf(forge, id);
      if (person.via !== 'command' || !forge.clients.hasEditor) return undo.run(id, shown, request);
      // The editor shows a plan that the server made, and only what both have seen is sent.
      const plan = await undo.show(id, request);
      const agreed = plan.shown.filter((key) => shown.includes(key));
      if (agreed.length > 0) {
        const message = `Undo ${count(plan.steps.length, 'write')} of ${plan.toolName} (${plan.riskLevel})?`;
        const [detail, document] = [undoPlanLines(plan), undoPlanLines(plan, { isExact: true })];
        await confirmInEditor(request, message, detail.join('\n'), document.join('\n'));
      }
      return undo.run(id, agreed, request);
    },
  },
};
