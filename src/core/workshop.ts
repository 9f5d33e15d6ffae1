import { join } from 'node:path';
import { messageOf } from '../domain/errors.ts';
import type { GatewayTool } from '../gateway/tool.ts';
import type { Workshop } from '../workshop/workshop.ts';
import { findEvalModel } from './eval-model.ts';
import type { Forge } from './forge.ts';
import { inspectTool } from './inspect-tool.ts';
import { loadSpecs } from './specs.ts';

/** Every bundle lies flat in `dist/`, beside `skills/`. */
const SKILLS_FOLDER = join(import.meta.dirname, '..', 'skills');

interface Opened {
  readonly workshop: Workshop;
  readonly tools: readonly GatewayTool[];
}

const opened = new WeakMap<Forge, Promise<Opened>>();

/** Serving tools never needs the workshop, so it is loaded on first use. */
export function openedWorkshop(forge: Forge): Promise<Opened> {
  let opening = opened.get(forge);
  if (!opening) opened.set(forge, (opening = load(forge)));
  return opening;
}

export async function workshopOf(forge: Forge): Promise<Workshop> {
  return (await openedWorkshop(forge)).workshop;
}

async function load(forge: Forge): Promise<Opened> {
  const { registry, pipeline, secrets, logger, catalog, clients } = forge;
  const [{ openWorkshop }, { withdrawOutdated, workshopTools }] = await Promise.all([
    import('../workshop/workshop.ts'),
    import('../workshop/tools/all.ts'),
  ]);
  const workshop = openWorkshop({
    registry,
    gateway: pipeline.gateway,
    approvals: pipeline.approvals,
    secrets,
    logger,
    skillsFolder: SKILLS_FOLDER,
    toolOf: catalog.toolOf,
    inspect: inspectTool,
    loadSpecs: () => loadSpecs(forge, 'accepted'),
    findEvalModel: () => findEvalModel(forge),
    isListedBySearch: () => forge.search.isListing,
  });
  for (const records of [workshop.sessions.records, workshop.queue.records, workshop.chains.dismissed])
    forge.onClose(
      records.onChange(() => clients.publishIn(registry.worktree, { type: 'changed', what: 'workshop' })),
    );
  let checked = Promise.resolve();
  const checkCards = (): void => {
    checked = checked
      .then(() => withdrawOutdated(workshop))
      .catch((error: unknown) =>
        logger.warn(`Could not check the workshop's approvals: ${messageOf(error)}`),
      );
  };
  forge.onClose(workshop.sessions.records.onChange(checkCards));
  registry.onChange(checkCards);
  checkCards();
  // A one-shot command that drops a session must not exit before its cards are withdrawn.
  forge.onClose(() => checked);
  return { workshop, tools: workshopTools(workshop) };
}

export async function workshopToolOfScope(forge: Forge, scope: string): Promise<GatewayTool | undefined> {
  const { toolOfScope } = await import('../workshop/tools/all.ts');
  return toolOfScope(await workshopOf(forge), scope);
}

export async function forgetSessionsOf({ store }: Forge, worktree: string): Promise<void> {
  const { WorkshopSessions } = await import('../workshop/sessions.ts');
  await new WorkshopSessions(store, worktree).forgetAll();
}
