import type { Forge } from '../core/forge.ts';
import { inspectTool } from '../core/inspect-tool.ts';
import { publishShapes } from '../core/replies.ts';
import { checkRevisions, recordFirstBaselines, specCautionsFor } from '../core/specs.ts';
import type { ParsedInput } from '../domain/control/operations.ts';
import type { toolOperations, ToolSummary } from '../domain/control/tools.ts';
import { describe, ForgeError } from '../domain/errors.ts';
import { count } from '../domain/text.ts';
import { kindOf } from '../kinds/index.ts';
import { completionsAt } from '../kinds/script/completion.ts';
import { summaryOf, unknownTool, type ToolEntry } from '../registry/entry.ts';
import { evidenceStateOf } from '../registry/evidence.ts';
import type { Registry } from '../registry/registry.ts';
import { retirementNotices } from '../registry/retirement.ts';
import { movedNotices } from '../trust/earlier-state.ts';
import { exposuresOf } from '../trust/exposure.ts';
import { planPromotion, promote, refusing, revisedTools, type PlannedPromotion } from '../trust/promote.ts';
import { retire } from '../trust/retire.ts';
import { highestLevelOf } from '../trust/review.ts';
import { notableChanges, pickPromotion, reviewPromotion } from '../trust/review-promotion.ts';
import { worktreeNotices } from '../trust/worktree.ts';
import { askConsent, consentToPromotion, rateTool } from './consent.ts';
import type { ControlRequest, Handlers } from './handler.ts';
import { LISTING_SPEC_MS } from './limits.ts';
import { withoutStalePins } from './servers.ts';

function summarize(entry: ToolEntry, registry: Registry): ToolSummary {
  const { config, files } = registry.current;
  const { tool } = entry.definition;
  const risk = highestLevelOf(tool, rateTool(tool, config), registry.current);
  const evidence = entry.lock?.evidence ? evidenceStateOf(registry.root, tool, entry.lock.evidence) : 'none';
  return { ...summaryOf(entry), risk, evidence, hasRevision: files.revisions.has(entry.name) };
}

async function plan(
  forge: Forge,
  { all, names = [] }: ParsedInput<'promote.review'>,
): Promise<PlannedPromotion> {
  const { registry } = forge;
  const { outdated, apis } = await checkRevisions(forge);
  const snapshot = await registry.refresh();
  const promotion = await withoutBrokenScripts(
    planPromotion(registry.root, snapshot, all ? 'all' : names, inspectTool, outdated),
  );
  const cautionsOf = await specCautionsFor(forge, promotion.tools, snapshot.config);
  const tools = promotion.tools.map((tool) => ({
    ...tool,
    specCautions: cautionsOf(tool.definition),
    isSpecUnread:
      tool.baseline !== undefined &&
      kindOf(tool.definition.tool).operations.some(({ api }) => !apis.includes(api)),
  }));
  return { ...promotion, tools };
}

/** Only the plan tells which scripts would be served, since a revision may bring its own. */
async function withoutBrokenScripts(promotion: PlannedPromotion): Promise<PlannedPromotion> {
  const reasons = new Map<string, string>();
  for (const { tool } of promotion.tools.map(({ definition }) => definition)) {
    const fault = await kindOf(tool).diagnoseScript?.();
    if (fault) reasons.set(tool.name, describe(fault));
  }
  return refusing(promotion, reasons);
}

/** A script means the files as they are now. An editor must say what it showed, since its screen may be out of date. */
function requireShown({ person }: ControlRequest, shown: unknown): void {
  if (person.via === 'editor' && shown === undefined) {
    throw new ForgeError('invalid', 'The request does not say what was shown, so nothing has changed.', {
      fix: 'Reload the window.',
    });
  }
}

export const toolHandlers: Handlers<
  Pick<
    typeof toolOperations,
    'tools' | 'tool' | 'complete' | 'search' | 'promote.review' | 'promote' | 'retire'
  >
> = {
  tools: {
    role: 'viewer',
    async run(_input, { forge }) {
      const { outdated } = await checkRevisions(forge, LISTING_SPEC_MS);
      const snapshot = forge.registry.current;
      const tools = [...snapshot.entries.values()].map((entry) => ({
        ...summarize(entry, forge.registry),
        revisionOutdated: outdated.get(entry.name),
      }));
      return {
        tools,
        diagnostics: [
          ...snapshot.files.diagnostics,
          ...retirementNotices(snapshot.entries.values()),
          ...(forge.isReplica ? [] : worktreeNotices(forge.registry, forge.env)),
          ...(await movedNotices(forge)),
        ],
      };
    },
  },
  tool: {
    role: 'viewer',
    async run({ name }, { forge: { registry } }) {
      const entry = await registry.find(name);
      if (entry) return { tool: entry.definition.tool };
      throw unknownTool(name, registry.current.entries);
    },
  },
  complete: {
    role: 'viewer',
    async run({ name, before }, { forge: { registry } }) {
      // Whoever edits the script means the requests that the file has now, accepted or not.
      const { files, config, accepted } = await registry.refresh();
      const tool = files.tools.find((file) => file.name === name)?.definition?.tool;
      const isScripted = tool !== undefined && kindOf(tool).isScripted;
      return { completions: isScripted ? completionsAt(before, tool, { config, accepted }) : [] };
    },
  },
  search: {
    role: 'viewer',
    async run({ query, limit }, { forge: { search, registry } }) {
      const tools = (await search.search(query, limit)).map((entry) => ({
        ...summarize(entry, registry),
        description: entry.definition.tool.description,
      }));
      return { tools };
    },
  },
  'promote.review': {
    role: 'viewer',
    async run(selection, { forge }) {
      const promotion = await plan(forge, selection);
      const { refused, config } = promotion;
      return {
        changes: reviewPromotion(promotion, rateTool),
        refused,
        exposures: config ? exposuresOf(config) : [],
      };
    },
  },
  promote: {
    role: 'admin',
    async run({ ids, ...selection }, request) {
      const { forge, person } = request;
      requireShown(request, ids);
      const planned = await plan(forge, selection);
      const promotion = await withoutStalePins(forge, ids ? pickPromotion(planned, ids, rateTool) : planned);
      const { tools, refused, config } = promotion;
      if (tools.length > 0)
        await askConsent(request, `Serve ${count(tools.length, 'tool')} to agents?`, () =>
          consentToPromotion(promotion),
        );
      await promote(forge.registry, promotion, person.name);
      await publishShapes(forge);
      await recordFirstBaselines(forge, tools);
      return {
        promoted: tools.map(({ definition }) => definition.tool.name),
        refused,
        changes: notableChanges(promotion, rateTool),
        waitingRevisions: revisedTools(forge.registry.current),
        exposures: config && exposuresOf(config),
      };
    },
  },
  retire: {
    role: 'admin',
    async run({ names, versions }, request) {
      requireShown(request, versions);
      await retire(request.forge.registry, names, request.person.name, versions);
      return { retired: names };
    },
  },
};
