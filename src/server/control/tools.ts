import type { toolOperations, ToolSummary } from '../../domain/control/tools.ts';
import { count } from '../../domain/text.ts';
import { baseRating } from '../../gateway/risk.ts';
import { summaryOf, unknownTool, type Entry } from '../../registry/entry.ts';
import { evidenceStateOf } from '../../registry/evidence.ts';
import { exposuresOf } from '../../registry/exposure.ts';
import { planPromotion, promote, revisedTools } from '../../registry/promote.ts';
import type { Registry } from '../../registry/registry.ts';
import { retire } from '../../registry/retire.ts';
import { inspectTool } from '../inspect-tool.ts';
import { askConsent, consentToPromotion } from './consent.ts';
import type { Handlers } from './handler.ts';
import { withoutStalePins } from './servers.ts';

function summarize(entry: Entry, registry: Registry): ToolSummary {
  const { config, files } = registry.current;
  const risk = baseRating(entry.definition.tool, config.risk).level;
  const evidence = entry.lock?.evidence
    ? evidenceStateOf(registry.root, entry.definition.tool, entry.lock.evidence)
    : 'none';
  return { ...summaryOf(entry), risk, evidence, hasRevision: files.revisions.has(entry.name) };
}

export const toolHandlers: Handlers<
  Pick<typeof toolOperations, 'tools' | 'tool' | 'search' | 'promote' | 'retire'>
> = {
  tools: {
    role: 'viewer',
    async run(_input, { forge }) {
      const snapshot = await forge.registry.refresh();
      const tools = [...snapshot.entries.values()].map((entry) => summarize(entry, forge.registry));
      return { tools, diagnostics: [...snapshot.files.diagnostics] };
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
  promote: {
    role: 'admin',
    async run({ all, names = [] }, request) {
      const { registry } = request.forge;
      const snapshot = await registry.refresh();
      const planned = planPromotion(registry.root, snapshot, all ? 'all' : names, inspectTool);
      const promotion = await withoutStalePins(request.forge, planned);
      const { tools, refused, config } = promotion;
      if (tools.length > 0) {
        await askConsent(request, `Serve ${count(tools.length, 'tool')} to agents?`, () =>
          consentToPromotion(promotion, snapshot),
        );
      }
      await promote(registry, promotion, request.person.name);
      return {
        promoted: tools.map(({ definition }) => definition.tool.name),
        refused,
        waitingRevisions: revisedTools(registry.current),
        exposures: config && exposuresOf(config),
      };
    },
  },
  retire: {
    role: 'admin',
    async run({ names }, { forge, person }) {
      await retire(forge.registry, names, person.name);
      return { retired: names };
    },
  },
};
