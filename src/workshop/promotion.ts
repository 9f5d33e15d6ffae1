import type { Promotion } from '../domain/approval.ts';
import { ForgeError } from '../domain/errors.ts';
import { canonicalJson } from '../domain/json.ts';
import { success } from '../gateway/refusal.ts';
import type { GatewayTool } from '../gateway/tool.ts';
import { define, sha256 } from '../registry/fingerprint.ts';
import { promote } from '../registry/promote.ts';
import { readableDefinition, shortDiff } from '../registry/readable.ts';
import type { LoadedBench } from './bench.ts';
import { evidenceLines, evidenceOf, findingsOf } from './promotion-evidence.ts';
import { stateOf } from './state.ts';
import { isRevision } from './work-files.ts';

export const PROMOTION_SCOPE = 'promotion:';

const INPUT = { type: 'object', properties: { tool: { type: 'string' }, summary: { type: 'string' } } };

/** A promotion is a call that always needs approval. So it waits, survives a restart and runs once as any other does. */
export function promotionTool(bench: LoadedBench): GatewayTool {
  const { workshop, session, snapshot, work, draft } = bench;
  const definition = define(work.tool, work.verifiers);
  const { name } = work.tool;
  const served = isRevision(name, snapshot) ? snapshot.entries.get(name)?.definition : undefined;

  const promotion = (): Promotion => {
    const after = readableDefinition(definition);
    return {
      tool: name,
      replaces: served !== undefined,
      evidence: findingsOf(bench),
      definition: (served && shortDiff(readableDefinition(served), after, Infinity)) ?? after,
    };
  };
  const describe = (): string =>
    [`${served ? 'Replace' : 'Serve'} ${name}`, ...evidenceLines(bench), '', promotion().definition].join(
      '\n',
    );
  return {
    name: 'forge_promote',
    description: `Promotes ${name}.`,
    inputSchema: INPUT,
    effect: 'write',
    risk: work.tool.risk,
    fingerprint: sha256(canonicalJson([definition.fingerprint, work.evals])),
    unaccepted: {
      kind: 'promotion',
      scope: PROMOTION_SCOPE + session.id,
      mustAsk: `Only a person can let agents use ${name}.`,
    },
    plan: () => ({
      describe,
      promotion,
      async run({ approvedBy }) {
        if (approvedBy === undefined) throw new ForgeError('forbidden', 'Nobody approved the promotion.');
        const promotable = {
          definition,
          evidence: evidenceOf(bench),
          baseline: draft?.baseline,
          revision: { evals: work.evals },
        };
        await promote(workshop.registry, { tools: [promotable], refused: [] }, approvedBy);
        const done = await workshop.sessions.finish(session.id, { status: 'promoted', hasFiles: true });
        const state = stateOf({ ...bench, session: done, snapshot: workshop.registry.current });
        return success(
          JSON.stringify({ ...state, note: `${name} is promoted, and served on /mcp now. Tell the user.` }),
        );
      },
    }),
  };
}
