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
import { SlidingWindow } from '../gateway/rate-limit.ts';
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
  const config = (): Config => registry.current.config;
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
    projectId: basename(root),
    rateLimiter: isReplica
      ? new (await import('../team/rate-limit.ts')).TeamRateLimiter(store)
      : new SlidingWindow(),
    isStillValid: (caller) => keyring.isStillValid(caller),
    catchUp: isReplica ? catchUpWith(store, keyring, registry) : undefined,
    runsApprovedCalls: !(isTeam && isOneShot),
  });

  const closing: (() => Promise<void> | void)[] = [
    () => store.close(),
    () => toIssuers.close(),
    () => signIns.close(),
    () => upstream.close(),
    () => servers.close(),
  ];
  const forge: Forge = {
    ...host,
    isReplica,
    store,
    registry,
    search: new ToolSearch(registry),
    catalog,
    upstream,
    servers,
    signIns,
    signInAttempts,
    pipeline,
    onClose: (step) => void closing.push(step),
    async close(graceMs) {
      signInAttempts.close();
      await pipeline.stop(graceMs);
      for (const step of closing.splice(0).reverse()) await step();
    },
  };
  try {
    installBuiltins(forge);
    if (!isTeam) await signIns.maskStored();
    await follow(forge);
  } catch (error) {
    await forge.close(0);
    throw error;
  }
  return forge;
}
