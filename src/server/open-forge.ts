import { basename, join } from 'node:path';
import { installBuiltins } from '../builtins/install.ts';
import { Catalog } from '../core/catalog.ts';
import { follow } from '../core/follow.ts';
import type { Forge } from '../core/forge.ts';
import type { Host } from '../core/host.ts';
import { ToolSearch } from '../core/tool-search.ts';
import { workshopToolOfScope } from '../core/workshop.ts';
import type { Config } from '../domain/config.ts';
import { underProfile } from '../domain/profile.ts';
import { assemblePipeline } from '../gateway/assemble.ts';
import { SlidingWindow, type RateLimiter } from '../gateway/rate-limit.ts';
import { gatewayToolOf } from '../kinds/index.ts';
import type { KindDeps } from '../kinds/kind.ts';
import { OtherServers } from '../kinds/relay/servers.ts';
import { Registry } from '../registry/registry.ts';
import { Attempts } from '../signin/attempts.ts';
import { SignIns } from '../signin/sign-ins.ts';
import { openStore } from '../store/open.ts';
import { catchUpWith } from '../team/catch-up.ts';
import { teamCipher } from '../team/cipher.ts';
import { linkAdviceOf } from '../team/link-advice.ts';
import { readOidcSettings } from '../team/oidc/settings.ts';
import { Upstream } from '../upstream/client.ts';
import { Connections, type AskEditorNetwork } from '../upstream/http/connections.ts';
import { Worktrees } from './worktrees.ts';

export async function openForge(host: Host): Promise<Forge> {
  const { root, stateDir, env, logger, secrets, keyring, databaseUrl, isOneShot } = host;
  const isTeam = databaseUrl !== undefined;
  const isReplica = isTeam && !isOneShot;
  const files = isReplica ? undefined : { root };

  const oidc = isReplica ? readOidcSettings(env) : undefined;
  // Before the first sweep, which may run a call that was approved for a person from the issuer.
  if (isReplica) keyring.setIssuer(oidc?.issuer, [...(oidc?.roles?.values() ?? [])].includes('viewer'));
  const cipher = isTeam ? teamCipher(env) : undefined;

  const store = await openStore({ stateDir, databaseUrl, logger, hidesAddress: isReplica });
  const registry = new Registry({ store, logger, root: files?.root, publishes: isTeam && isOneShot });
  const downloads = files && join(stateDir, 'downloads');
  const editorNetwork: AskEditorNetwork = () => host.editorValues.network();
  const toIssuers = new Connections(root, env, editorNetwork);
  const signIns = new SignIns({
    store,
    secrets,
    config: (profile = registry.current.profile) => underProfile(registry.current.acceptedConfig, profile),
    connections: toIssuers,
    cipher,
    advise: isTeam ? ({ key }) => linkAdviceOf(key, env, oidc) : undefined,
  });
  signIns.onChange(() => host.clients.publish({ type: 'changed', what: 'signIns' }));
  const signInAttempts = new Attempts(signIns);
  const upstream = new Upstream({ secrets, root, env, downloads, editorNetwork, signIns });
  const servers = new OtherServers(
    { ...host, signIns, connections: new Connections(root, env, editorNetwork) },
    registry,
  );
  servers.onChange(() => host.clients.publish({ type: 'changed', what: 'workspace' }));
  const rateLimiter = isReplica
    ? new (await import('../team/rate-limit.ts')).TeamRateLimiter(store)
    : new SlidingWindow();
  const worktrees = new Worktrees(
    { ...host, store },
    () => main,
    (folder) => {
      const own = new Registry({ store, logger, root: folder, isWorktree: true, main: registry });
      return start(checkoutOf(shared, folder, own, main));
    },
  );
  const shared: Shared = {
    parts: { ...host, isReplica, store, upstream, servers, signIns, signInAttempts },
    downloads,
    rateLimiter,
    worktrees,
  };
  const main: Forge = checkoutOf(shared, root, registry);
  for (const part of [store, toIssuers, signIns, upstream, servers]) main.onClose(() => part.close());
  await start(main, async () => {
    if (!isTeam) await signIns.maskStored();
    await follow(main);
    if (!isTeam) await worktrees.follow();
  });
  return main;
}

/** What a repository's main checkout and its worktrees have only one of. */
interface Shared {
  readonly parts: Host & Pick<Forge, 'store' | 'upstream' | 'servers' | 'signIns' | 'signInAttempts'>;
  readonly downloads: string | undefined;
  readonly rateLimiter: RateLimiter;
  readonly worktrees: Worktrees;
}

function checkoutOf(shared: Shared, root: string, registry: Registry, main?: Forge): Forge {
  const { parts, downloads, rateLimiter, worktrees } = shared;
  const { store, upstream, servers, secrets, logger, keyring, isReplica } = parts;
  const files = isReplica ? undefined : { root };
  const config = (): Config => registry.current.config;
  const kindDeps: KindDeps = { upstream, config, files, isReplica, servers, registry, secrets, downloads };
  const catalog = new Catalog(
    registry,
    (definition, overrides) =>
      gatewayToolOf(definition, overrides ? { ...kindDeps, ...overrides } : kindDeps),
    (scope) => workshopToolOfScope(forge, scope),
  );
  const pipeline = assemblePipeline({
    store,
    tools: catalog,
    config,
    secrets,
    logger,
    projectId: basename(parts.root),
    rateLimiter,
    isStillValid: (caller) => keyring.isStillValid(caller),
    catchUp: isReplica ? catchUpWith(store, keyring, registry) : undefined,
    runsApprovedCalls: !registry.publishes,
    worktree: registry.worktree,
    worktrees,
  });

  const closing = new Set<() => Promise<void> | void>();
  const forge: Forge = {
    ...parts,
    root,
    registry,
    search: new ToolSearch(registry),
    catalog,
    pipeline,
    main,
    inWorktree: (folder) => worktrees.get(folder),
    onClose(step) {
      closing.add(step);
      return () => void closing.delete(step);
    },
    async close(graceMs) {
      if (!main) parts.signInAttempts.close();
      await Promise.all([pipeline.stop(graceMs), main ? undefined : worktrees.close(graceMs)]);
      const steps = [...closing].reverse();
      closing.clear();
      for (const step of steps) await step();
    },
  };
  return forge;
}

async function start(forge: Forge, begin = () => follow(forge)): Promise<Forge> {
  try {
    installBuiltins(forge);
    await begin();
  } catch (error) {
    await forge.close(0);
    throw error;
  }
  return forge;
}
