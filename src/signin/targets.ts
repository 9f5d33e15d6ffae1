import { createHash } from 'node:crypto';
import { issuerOf, type SignInSettings } from '../auth/scheme.ts';
import { signInOf } from '../auth/schemes.ts';
import { apisOf, authsOf, type ApiConfig, type Config } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import type { SignInKey } from '../domain/sign-in.ts';
import type { Identity } from '../upstream/credentials.ts';

/** An API or a server that a person signs in to. */
export interface SignInTarget {
  readonly key: SignInKey;
  /** For a server, `baseUrl` is its URL. */
  readonly api: Pick<ApiConfig, 'baseUrl' | 'auth' | 'tls' | 'headers' | 'otherServers' | 'profile'>;
  readonly settings: SignInSettings;
  /** Every origin that gets the token, its own first. */
  readonly origins: readonly string[];
}

export function targetsOf(config: Config, person?: string): SignInTarget[] {
  return [
    ...[...apisOf(config)].map(([name, api]) => targetOf({ kind: 'api', name, person }, api)),
    ...Object.entries(config.servers).map(([name, server]) =>
      'url' in server
        ? targetOf({ kind: 'server', name, person }, { ...server, baseUrl: server.url })
        : undefined,
    ),
  ].filter((target) => target !== undefined);
}

/** A call that names no API, such as a spec's download, gets the sign-in of the one with the very same settings. */
export function findTarget({ api, signIn }: Identity, config: Config): SignInTarget | undefined {
  const given = targetOf(signIn ?? { kind: 'api', name: '' }, api);
  return signIn ? given : targetsOf(config).find((one) => given && bindingOf(one) === bindingOf(given));
}

export function targetOfCall(identity: Identity, config: Config): SignInTarget {
  const target = findTarget(identity, config);
  if (target) return target;
  throw new ForgeError('unauthorized', 'Nobody can sign in with these settings until they are accepted.', {
    fix: 'Run "forge-mcp trust", and then "forge-mcp login".',
  });
}

function targetOf(whose: SignInKey, api: SignInTarget['api']): SignInTarget | undefined {
  const key = api.profile === undefined ? whose : { ...whose, profile: api.profile };
  const settings = signInOf(authsOf(api));
  const others = Object.values(api.otherServers ?? {}).flatMap((other) =>
    other.sendAuth ? other.baseUrl : [],
  );
  const origins = [api.baseUrl ?? [], others.sort()].flat().map((url) => new URL(url).origin);
  return settings && { key, api, settings, origins: [...new Set(origins)] };
}

/** Tokens are found only under the settings that they were given for, so no edit can send them elsewhere. */
export function recordIdOf(target: SignInTarget): string {
  const { kind, name, person = null, profile = [] } = target.key;
  return JSON.stringify([kind, name, person, bindingOf(target)].concat(profile));
}

function bindingOf({ key, api, origins, settings }: SignInTarget): string {
  const { tokenUrl, clientId, scopes = [], audience, resource } = settings;
  // One origin may hold many MCP servers, each with tokens of its own.
  const where = key.kind === 'server' ? api.baseUrl : origins;
  return digest([where, issuerOf(settings), tokenUrl, clientId, scopes.toSorted(), audience, resource]);
}

export function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}

export function isSameKey(one: SignInKey, other: SignInKey): boolean {
  return (
    one.kind === other.kind &&
    one.name === other.name &&
    one.person === other.person &&
    one.profile === other.profile
  );
}
