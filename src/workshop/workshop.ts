import { canonicalJson } from '../domain/json.ts';
import type { Logger } from '../domain/logger.ts';
import type { Completion, ModelRequest } from '../domain/model.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { Definition } from '../domain/trust.ts';
import type { LoadedSpecs } from '../drafting/specs.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { GatewayTool } from '../gateway/tool.ts';
import type { Approvals } from '../inbox/approvals.ts';
import type { KindDeps } from '../kinds/kind.ts';
import type { Registry } from '../registry/registry.ts';
import type { Inspector } from '../trust/promote.ts';
import { Chains } from './chains.ts';
import { DESCRIPTION_TTL_MS } from './limits.ts';
import { Operations } from './operations.ts';
import { Queue, WorkshopSessions } from './sessions.ts';

/** A model that evals are run on. */
export interface EvalModel {
  readonly name: string;
  complete(request: ModelRequest, signal: AbortSignal): Promise<Completion>;
}

/** What the workshop needs from the server. */
export interface WorkshopDeps {
  readonly registry: Registry;
  readonly gateway: Gateway;
  readonly approvals: Approvals;
  readonly secrets: Secrets;
  readonly logger: Logger;
  readonly skillsFolder: string;
  readonly toolOf: (definition: Definition, overrides?: Partial<KindDeps>) => GatewayTool;
  readonly inspect: Inspector;
  readonly loadSpecs: () => Promise<LoadedSpecs>;
  /** The editor's model or the configured one, if there is either. */
  readonly findEvalModel: () => Promise<EvalModel | undefined>;
  readonly isListedBySearch: () => boolean;
}

export interface Workshop extends WorkshopDeps {
  readonly sessions: WorkshopSessions;
  readonly queue: Queue;
  readonly chains: Chains;
  /** Rejects when no spec can be read. */
  readonly operations: () => Promise<Operations>;
  /** For after a change to a spec. */
  readonly forgetOperations: () => void;
}

export function openWorkshop(deps: WorkshopDeps): Workshop {
  const { registry } = deps;
  let cached: { config: string; operations: Promise<Operations> } | undefined;

  function operations(): Promise<Operations> {
    const config = canonicalJson(registry.current.config);
    if (cached?.config === config) return cached.operations;
    const fresh = { config, operations: deps.loadSpecs().then((specs) => new Operations(specs)) };
    const forget = (): void => {
      if (cached === fresh) cached = undefined;
    };
    fresh.operations.then(() => setTimeout(forget, DESCRIPTION_TTL_MS).unref(), forget);
    return (cached = fresh).operations;
  }

  return {
    ...deps,
    sessions: new WorkshopSessions(registry.store, registry.worktree),
    queue: new Queue(registry.store),
    chains: new Chains(registry.store),
    operations,
    forgetOperations: () => (cached = undefined),
  };
}
