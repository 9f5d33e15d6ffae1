import type { Forge } from '../core/forge.ts';
import { inspectorOf } from '../core/inspect-tool.ts';
import { publishShapes } from '../core/replies.ts';
import { recordFirstBaselines, specCautionsFor, withDraftsCompared } from '../core/specs.ts';
import { areMany } from '../domain/changes.ts';
import type { Output } from '../domain/control/operations.ts';
import type { toolOperations } from '../domain/control/tools.ts';
import { messageOf } from '../domain/errors.ts';
import { count } from '../domain/text.ts';
import { changeSchema, type Exposure } from '../domain/trust.ts';
import { needsTrust } from '../registry/entry.ts';
import { mapPaced } from '../registry/pace.ts';
import { exposuresOf } from '../trust/exposure.ts';
import { restore } from '../trust/restore.ts';
import { reviewChanges, type Reviewed } from '../trust/review.ts';
import { pickChanges, trust } from '../trust/trust.ts';
import { withReach } from '../trust/worktree.ts';
import { askConsent, consentToChanges, consentToOutline, rateTool } from './consent.ts';
import type { Handlers } from './handler.ts';
import { LISTING_SPEC_MS, REVIEW_SPEC_MS } from './limits.ts';

async function changesOf({ registry, isReplica }: Forge): Promise<Reviewed[]> {
  if (isReplica) return [];
  const snapshot = await registry.refresh();
  const inspect = await inspectorOf(
    [...snapshot.entries.values()].filter(needsTrust).flatMap(({ file }) => file?.definition ?? []),
  );
  const changes = await reviewChanges(snapshot, inspect, registry.publishes, rateTool);
  return registry.worktree === undefined ? changes : changes.map(withReach);
}

/** The changes as a person is shown them. A warning is no part of a change's id. */
async function withSpecCautions(forge: Forge, changes: readonly Reviewed[]): Promise<Reviewed[]> {
  const { files, config } = forge.registry.current;
  const cautionsOf = await specCautionsFor(forge, changes, files.config ?? config, LISTING_SPEC_MS);
  return changes.map((change) => {
    const more = change.definition ? cautionsOf(change.definition) : [];
    return more.length > 0 ? { ...change, caution: [change.caution ?? [], more].flat().join(' ') } : change;
  });
}

function exposuresIn(changes: readonly Reviewed[]): Exposure[] {
  return changes.flatMap(({ config }) => (config ? exposuresOf(config) : []));
}

/** Only an accepted server is contacted, so its issuer can be shown no sooner. Nothing goes there before a sign-in. */
async function issuersOfServers({ signIns }: Forge): Promise<NonNullable<Output<'trust'>['issuers']>> {
  const found = signIns.targets().map(async (target) => {
    const { kind, name: server } = target.key;
    if (kind !== 'server' || (await signIns.status(target)).state === 'signed-in') return [];
    return signIns.findIssuer(target).then(
      (issuer) => [{ server, issuer }],
      (error: unknown) => [{ server, problem: messageOf(error) }],
    );
  });
  return (await Promise.all(found)).flat();
}

export const trustHandlers: Handlers<Pick<typeof toolOperations, 'review' | 'trust' | 'restore' | 'alerts'>> =
  {
    review: {
      role: 'viewer',
      async run({ compare }, { forge }) {
        // A running Forge does this by itself, now and then.
        if (forge.isOneShot) await forge.servers.recheck();
        const found = await withSpecCautions(forge, await changesOf(forge));
        const changes = compare ? await withDraftsCompared(forge, found, REVIEW_SPEC_MS) : found;
        return {
          changes: await mapPaced(changes, (change) => changeSchema.parse(change)),
          exposures: exposuresIn(changes),
        };
      },
    },
    trust: {
      role: 'admin',
      async run({ ids }, request) {
        const { forge, person } = request;
        const changes = await withSpecCautions(forge, pickChanges(await changesOf(forge), ids));
        if (changes.length === 0) return { accepted: [] };
        await askConsent(request, `Trust ${count(changes.length, 'change')}?`, async () =>
          areMany(changes)
            ? consentToOutline(await withDraftsCompared(forge, changes, REVIEW_SPEC_MS), exposuresIn(changes))
            : consentToChanges(changes, forge.registry.current),
        );
        // A person may take long to agree, and a retirement meanwhile stands.
        await trust(forge.registry, pickChanges(await changesOf(forge), ids), person.name);
        await publishShapes(forge);
        await recordFirstBaselines(forge, changes);
        const issuers = changes.some(({ config }) => config) ? await issuersOfServers(forge) : [];
        return { accepted: changes.map(({ name }) => name), ...(issuers.length > 0 && { issuers }) };
      },
    },
    restore: {
      role: 'admin',
      async run({ id }, { forge }) {
        let keptAt = '';
        for (const change of pickChanges(await changesOf(forge), [id]))
          keptAt = await restore(forge.registry, change, forge.stateDir);
        return { keptAt };
      },
    },
    alerts: {
      role: 'viewer',
      run: async (_input, { forge }) => ({ alerts: (await forge.store.alerts.list()).toReversed() }),
    },
  };
