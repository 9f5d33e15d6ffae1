import type { Caller } from '../domain/caller.ts';
import type { Definition } from '../domain/trust.ts';
import { mayUse } from '../gateway/access.ts';
import type { GatewayTool, ToolSource } from '../gateway/tool.ts';
import type { KindDeps } from '../kinds/kind.ts';
import { historyOf } from '../registry/acceptance.ts';
import { isScriptTool, type ToolEntry } from '../registry/entry.ts';
import type { Registry, Snapshot } from '../registry/registry.ts';
import { whyRetired } from '../registry/retirement.ts';
import { LOCK_FILE } from '../workspace/layout.ts';

/** Some of Forge's own tools, which the config may switch on and off. */
export interface Builtins {
  readonly tools: readonly GatewayTool[];
  isEnabled(): boolean;
  /** By default, whenever they are enabled. */
  isListed?(): boolean;
}

/** Everything that can be called, by name. */
export class Catalog implements ToolSource {
  private readonly builtins: Builtins[] = [];
  private readonly made = new WeakMap<Definition, GatewayTool>();
  private readonly byPath = new WeakMap<Snapshot, Map<string, GatewayTool[]>>();

  constructor(
    private readonly registry: Registry,
    /** Makes a definition callable, whether or not it is accepted. */
    readonly toolOf: (definition: Definition, overrides?: Partial<KindDeps>) => GatewayTool,
    /** Finds again the trial or the promotion that an approval is for. */
    private readonly findUnaccepted: (scope: string) => Promise<GatewayTool | undefined>,
  ) {}

  addBuiltins(...builtins: Builtins[]): void {
    this.builtins.push(...builtins);
  }

  async find(name: string, scope?: string): Promise<GatewayTool | undefined> {
    if (scope !== undefined) return this.findUnaccepted(scope);
    const entry = await this.registry.find(name);
    // The server may have undone its change, so this tool's own integrity check decides.
    if (entry && (entry.state === 'promoted' || isChangedOnlyUpstream(entry))) return this.served(entry);
    if (entry?.state === 'quarantined')
      return {
        ...this.served(entry),
        diagnoseIntegrity: async () => 'its file changed after a person accepted it.',
      };
    return this.builtins
      .flatMap((set) => (set.isEnabled() ? set.tools : []))
      .find((tool) => tool.name === name);
  }

  promoted(): GatewayTool[] {
    return [...this.registry.current.entries.values()]
      .filter(({ state }) => state === 'promoted')
      .map((entry) => this.served(entry));
  }

  onPath(path: string): readonly GatewayTool[] {
    const { current } = this.registry;
    let index = this.byPath.get(current);
    if (!index) {
      this.byPath.set(current, (index = new Map<string, GatewayTool[]>()));
      for (const tool of this.promoted()) {
        const own = tool.resource?.().path;
        if (own !== undefined && !index.get(own)?.push(tool)) index.set(own, [tool]);
      }
    }
    return index.get(path) ?? [];
  }

  hasScriptTool(): boolean {
    return [...this.registry.current.entries.values()].some(
      (one) => one.state === 'promoted' && isScriptTool(one),
    );
  }

  /** A tool file may be older than the built-in tool of its name, and then keeps the name. */
  listedBuiltins(): GatewayTool[] {
    const { entries } = this.registry.current;
    return this.builtins
      .flatMap((set) => (set.isEnabled() && (set.isListed?.() ?? true) ? set.tools : []))
      .filter(({ name }) => !['promoted', 'quarantined'].includes(entries.get(name)?.state ?? ''));
  }

  /** Whether or not they are enabled. */
  allBuiltins(): GatewayTool[] {
    return this.builtins.flatMap((set) => set.tools);
  }

  namesFor(caller: Caller): string[] {
    return [...this.promoted(), ...this.listedBuiltins()]
      .filter((tool) => mayUse(caller, tool))
      .map(({ name }) => name);
  }

  whyNotServed(name: string, caller: Caller): string | undefined {
    const { accepted, files, isConfigAccepted } = this.registry.current;
    if (!isConfigAccepted && files.lock.get(name)?.state === 'promoted')
      return 'This workspace is not trusted yet, as after it was cloned or its folder was moved.';
    const [definition] = historyOf(accepted.get(name));
    if (!definition || !mayUse(caller, this.served({ definition }))) return undefined;
    if (this.registry.retiredInMain().has(name)) return `It is retired in the main checkout's ${LOCK_FILE}.`;
    return whyRetired(accepted.get(name), files.lock.get(name));
  }

  private served({ definition }: Pick<ToolEntry, 'definition'>): GatewayTool {
    let tool = this.made.get(definition);
    if (!tool) this.made.set(definition, (tool = this.toolOf(definition)));
    return tool;
  }
}

function isChangedOnlyUpstream({ state, file, definition }: ToolEntry): boolean {
  return state === 'quarantined' && (!file || file.definition?.fingerprint === definition.fingerprint);
}
