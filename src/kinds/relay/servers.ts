import { signInOf } from '../../auth/schemes.ts';
import { authsOf, type Config, type McpServerConfig } from '../../domain/config.ts';
import { Emitter } from '../../domain/emitter.ts';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import { canonicalJson } from '../../domain/json.ts';
import type { Logger } from '../../domain/logger.ts';
import { isSameProfile, leftOutBy } from '../../domain/profile.ts';
import type { RelayRouting } from '../../domain/routing.ts';
import type { Secrets } from '../../domain/secrets.ts';
import type { Account } from '../../domain/sign-in.ts';
import { oneLine } from '../../domain/text.ts';
import type { Tool, ToolState } from '../../domain/tool.ts';
import type { AcceptedTool, Definition } from '../../domain/trust.ts';
import type { SignIns } from '../../signin/sign-ins.ts';
import { Credentials } from '../../upstream/credentials.ts';
import type { Connections } from '../../upstream/http/connections.ts';
import { toolFile } from '../../workspace/layout.ts';
import { RECHECK_MS, SWITCH_GRACE_MS } from './client/limits.ts';
import { ServerLink } from './client/link.ts';
import { changeOf, type Offer } from './client/offer.ts';
import { isRelayedTool } from './tool.ts';

interface KnownTool {
  readonly name: string;
  readonly state: ToolState;
  readonly definition: Definition;
  readonly accepted?: AcceptedTool;
}

export interface RegistryState {
  readonly config: Config;
  readonly entries: ReadonlyMap<string, KnownTool>;
  readonly accepted: ReadonlyMap<string, AcceptedTool>;
}

/** What this kind needs of the registry, which it may not import. */
export interface RegistryView {
  readonly current: RegistryState;
  readonly publishes: boolean;
  onChange(listener: (state: RegistryState) => void): unknown;
  changeAccepted(change: (state: RegistryState) => AcceptedTool[]): Promise<void>;
}

interface ServersDeps {
  readonly root: string;
  readonly secrets: Secrets;
  readonly logger: Logger;
  readonly isOneShot: boolean;
  readonly isReplica: boolean;
  readonly signIns: SignIns;
  /** Used by these servers alone, and closed with them. */
  readonly connections: Connections;
}

type PinnedTool = KnownTool & { readonly routing: RelayRouting };

/** The servers of the accepted config, and what their listings mean for the tools that are pinned to them. */
export class OtherServers {
  private readonly links = new Map<string, ServerLink>();
  private readonly closing = new Set<Promise<void>>();
  /** For each server, the fingerprints and states of its tools at the last comparison. */
  private readonly compared = new Map<string, string>();
  /** For each server, the listing that was last recorded. */
  private readonly recorded = new Map<string, Offer>();
  /** For each server that takes a sign-in, the account that its link began with. */
  private readonly accounts = new Map<string, Promise<string | undefined>>();
  private readonly changed = new Emitter();
  /** It outlasts a link, so a profile still has its tokens when a person switches back. */
  private readonly credentials: Credentials;
  private readonly timer: NodeJS.Timeout;
  private isClosed = false;

  /** Fires when a server comes up, goes down or lists other names. */
  readonly onChange = this.changed.on;

  constructor(
    private readonly deps: ServersDeps,
    private readonly registry: RegistryView,
  ) {
    this.credentials = new Credentials(deps.secrets, deps.connections, undefined, deps.signIns);
    registry.onChange((snapshot) => this.follow(snapshot));
    deps.signIns.onChange(() => void this.followSignIns());
    this.timer = setInterval(() => void this.recheck(), RECHECK_MS).unref();
  }

  /** Only what the accepted config names can be reached. */
  link(name: string): ServerLink {
    const config = this.configOf(name);
    if (!config || this.isClosed) {
      const leftOut = leftOutBy(this.registry.current.config, 'server', name);
      throw new ForgeError(
        'unavailable',
        leftOut ?? `The accepted settings have no server named "${name}".`,
        {
          fix: 'Tell the user.',
        },
      );
    }
    return this.links.get(name) ?? this.add(name, config);
  }

  /** Who the server takes Forge to be, if it takes a sign-in. Throws if nobody is signed in. */
  async account(name: string): Promise<Account | undefined> {
    const config = this.configOf(name);
    if (!config || !('url' in config) || !signInOf(authsOf(config))) return undefined;
    return this.deps.signIns.account({
      api: { ...config, baseUrl: config.url },
      signIn: { kind: 'server', name },
    });
  }

  /** The link, if anything has needed it yet. */
  used(name: string): ServerLink | undefined {
    return this.links.get(name);
  }

  /** Lists each server that has a quarantined tool again, in case it has undone its change. */
  async recheck(): Promise<void> {
    const { config } = this.registry.current;
    const names = Object.keys(config.servers).filter((name) =>
      allPinsOf(this.registry.current, name).some(({ accepted }) => accepted?.upstreamChange),
    );
    await Promise.allSettled(names.map(async (name) => this.link(name).list()));
  }

  /** The server's own names of those of its tools that have a file. */
  draftedNames(server: string, { entries }: RegistryState): Set<string> {
    const tools = [...entries.values()].map(({ definition }) => definition.tool).filter(isRelayedTool);
    return new Set(tools.flatMap(({ mcpRouting }) => (mcpRouting.server === server ? mcpRouting.tool : [])));
  }

  /** By name, why a tool no longer fits what its server lists. A server that is down is compared before any call. */
  async diagnoseStale(tools: readonly Tool[]): Promise<Map<string, string | undefined>> {
    const relayed = tools.filter(isRelayedTool);
    const offerOf = async (server: string): Promise<Offer> => this.link(server).list();
    const offers = new Map(
      await Promise.all(
        [...new Set(relayed.map(({ mcpRouting }) => mcpRouting.server))].map(
          async (server) => [server, await offerOf(server).catch(() => undefined)] as const,
        ),
      ),
    );
    return new Map(
      relayed.map(({ name, mcpRouting }) => [
        name,
        staleness(name, mcpRouting, offers.get(mcpRouting.server)),
      ]),
    );
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.timer);
    for (const link of this.links.values()) this.drop(link);
    await Promise.all(this.closing);
    await this.deps.connections.close();
  }

  private configOf(name: string): McpServerConfig | undefined {
    const { servers } = this.registry.current.config;
    return Object.hasOwn(servers, name) ? servers[name] : undefined;
  }

  private add(name: string, config: McpServerConfig): ServerLink {
    const { root, secrets, logger, connections, isOneShot } = this.deps;
    const link: ServerLink = new ServerLink(name, config, {
      root,
      secrets,
      logger,
      connections,
      credentials: this.credentials,
      signIn: { kind: 'server', name },
      // The server's previous process may still hold a port or a file.
      after: Promise.all(this.closing),
      isWanted: () => !isOneShot && pinsOf(this.registry.current, name).length > 0,
      onListing: async (offer) => (this.links.get(name) === link ? this.record(name, offer) : undefined),
    });
    link.onChange(() => this.changed.emit());
    this.links.set(name, link);
    this.accounts.set(name, this.accountIdOf(name));
    return link;
  }

  private drop(link: ServerLink, graceMs = 0): void {
    this.links.delete(link.name);
    this.accounts.delete(link.name);
    this.compared.delete(link.name);
    this.recorded.delete(link.name);
    const closed = link.close(graceMs).finally(() => this.closing.delete(closed));
    this.closing.add(closed);
  }

  private async accountIdOf(name: string): Promise<string | undefined> {
    const { signIns } = this.deps;
    const target = signIns.targets().find(({ key }) => key.kind === 'server' && key.name === name);
    const status = target && (await signIns.status(target).catch(() => undefined));
    return status?.state === 'signed-in' ? status.account?.id : undefined;
  }

  /** A session belongs to the account that opened it, and another account may be offered other tools. */
  private async followSignIns(): Promise<void> {
    for (const link of this.links.values()) {
      const [before, now] = await Promise.all([this.accounts.get(link.name), this.accountIdOf(link.name)]);
      if (before === now || this.links.get(link.name) !== link) continue;
      // A link that nobody was signed in for has no session, and may be opening its first just now.
      if (before === undefined) this.accounts.set(link.name, Promise.resolve(now));
      else this.drop(link);
      if (now !== undefined && !this.deps.isOneShot && !this.isClosed && this.configOf(link.name))
        this.link(link.name).refresh();
      this.changed.emit();
    }
  }

  /** Ends a server whose accepted entry changed, and compares one whose pins did. A one-shot command starts none unasked. */
  private follow(snapshot: RegistryState): void {
    for (const link of this.links.values())
      if (canonicalJson(link.config) !== canonicalJson(this.configOf(link.name)))
        this.drop(link, isSameProfile(link.config, snapshot.config) ? 0 : SWITCH_GRACE_MS);
    if (this.deps.isOneShot || this.isClosed) return;
    for (const name of Object.keys(snapshot.config.servers)) {
      const pins = pinsOf(snapshot, name)
        .map(({ definition, state }) => `${definition.fingerprint} ${state}`)
        .join();
      if (pins !== '' && pins !== this.compared.get(name)) this.link(name).refresh();
      this.compared.set(name, pins);
    }
  }

  /** Quarantines each tool that differs from its pin, and frees each that agrees again. A call compares for itself too. */
  private async record(server: string, offer: Offer): Promise<void> {
    const { registry } = this;
    const former = this.deps.isReplica ? this.recorded.get(server) : undefined;
    this.recorded.set(server, offer);
    const isOutdated = ({ routing, accepted }: PinnedTool): boolean => {
      const change = canonicalJson(changeOf(routing, offer));
      if (change === canonicalJson(accepted?.upstreamChange)) return false;
      // Replicas' copies of a server may differ. A replica whose copy is unchanged keeps what another replica recorded.
      return !former || !accepted?.upstreamChange || change !== canonicalJson(changeOf(routing, former));
    };
    const outdated = (snapshot: RegistryState): PinnedTool[] =>
      allPinsOf(snapshot, server).filter(isOutdated);
    // A checkout runs its own copy of a server, which says nothing about the team's copy.
    if (registry.publishes || this.isClosed || outdated(registry.current).length === 0) return;
    try {
      await registry.changeAccepted((snapshot) =>
        outdated(snapshot).flatMap(({ routing, accepted }) =>
          accepted ? { ...accepted, upstreamChange: changeOf(routing, offer) } : [],
        ),
      );
    } catch (error) {
      if (former) this.recorded.set(server, former);
      else this.recorded.delete(server);
      this.deps.logger.warn(`Could not store what the server "${server}" changed: ${messageOf(error)}`);
    }
  }
}

/** With those that have no file in the main checkout, since a worktree may serve them. */
function allPinsOf(state: RegistryState, server: string): PinnedTool[] {
  const entries = new Map(state.entries);
  for (const [name, accepted] of state.accepted) {
    const [definition] = accepted.versions;
    if (definition && !entries.has(name))
      entries.set(name, { name, state: 'promoted', definition, accepted });
  }
  return pinsOf({ ...state, entries }, server);
}

/** The accepted tools of one server. */
function pinsOf({ entries }: RegistryState, server: string): PinnedTool[] {
  return [...entries.values()].flatMap((entry) => {
    const { tool } = entry.definition;
    const isAccepted = entry.state === 'promoted' || entry.state === 'quarantined';
    return isAccepted && isRelayedTool(tool) && tool.mcpRouting.server === server
      ? [{ ...entry, routing: tool.mcpRouting }]
      : [];
  });
}

function staleness(name: string, routing: RelayRouting, offer: Offer | undefined): string | undefined {
  const { definition } = (offer && changeOf(routing, offer)) ?? {};
  if (definition === undefined) return undefined;
  if (definition === null) return 'Its server no longer offers it.';
  const changed = Object.keys({ ...routing.pinned, ...definition }).filter(
    (key) => canonicalJson(routing.pinned[key]) !== canonicalJson(definition[key]),
  );
  return `Its server has changed its ${oneLine(changed.join(' and '), 100)} since it was drafted. Draft it again with "forge-mcp draft --server ${routing.server}", after moving ${toolFile(name)} aside if you edited it.`;
}
