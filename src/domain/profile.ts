import * as z from 'zod';
import { apisOf, configSchema, type Config } from './config.ts';
import { ForgeError } from './errors.ts';
import { isJsonObject, type JsonObject } from './json.ts';

/** The name of the config with no profile laid over it. */
export const DEFAULT_PROFILE = 'default';

/** What a profile may set. The rest is the same in every environment. */
export const PROFILE_KEYS = ['api', 'apis', 'servers', 'environment', 'risk', 'approvals', 'limits'];
/** All profiles serve the same tools, so an API has one spec. */
export const SPEC_KEYS = ['spec', 'specAuth', 'allowRefs'];

export const profileChoiceSchema = z.object({ name: z.string() });
export type ProfileChoice = z.infer<typeof profileChoiceSchema>;

/** A config in force, or a record of what happened under one. It names no profile where the config has none. */
export interface UnderProfile {
  readonly profile?: string;
}

export function profileOf({ profile }: UnderProfile): string {
  return profile ?? DEFAULT_PROFILE;
}

export function isSameProfile(one: UnderProfile, other: UnderProfile): boolean {
  return profileOf(one) === profileOf(other);
}

/** For what a person asks of something that belongs to a profile which is not in use. */
export function otherProfile(subject: string, own: UnderProfile, inUse: Config): ForgeError {
  if (!profileNamesOf(inUse.base ?? inUse).includes(profileOf(own)))
    return new ForgeError(
      'conflict',
      `${subject} belongs to the profile "${profileOf(own)}", which the accepted settings no longer have.`,
      { fix: 'To go on with it, put that profile back, accept it with "forge-mcp trust", and switch to it.' },
    );
  const message = `${subject} belongs to the profile "${profileOf(own)}", and "${profileOf(inUse)}" is in use.`;
  return new ForgeError('conflict', message, {
    fix: `Switch back first, in the status bar or with "forge-mcp use ${profileOf(own)}".`,
  });
}

export function profileNamesOf({ profiles = {} }: Config): string[] {
  return [DEFAULT_PROFILE, ...Object.keys(profiles)];
}

/**
 * Objects merge key by key, and `null` removes a key. A credential of another type replaces the old one whole, and
 * so does a server of the other kind. In a profile a `null` is kept, for when that is laid over the rest.
 */
export function overlay(base: unknown, patch: unknown, path: readonly string[] = []): unknown {
  if (!isJsonObject(patch)) return patch;
  const merged = new Map(isJsonObject(base) && isSameKind(base, patch, path) ? Object.entries(base) : []);
  const keepsNull = path[0] === 'profiles' && path.length > 1;
  for (const [key, value] of Object.entries(patch)) {
    if (value === null && !keepsNull) merged.delete(key);
    else merged.set(key, overlay(merged.get(key), value, [...path, key]));
  }
  return Object.fromEntries(merged);
}

function isSameKind(base: JsonObject, patch: JsonObject, path: readonly string[]): boolean {
  if (path.at(-2) === 'servers' && ((base.url && patch.command) || (base.command && patch.url))) return false;
  return !('type' in base) || (patch.type ?? base.type) === base.type;
}

/** The settings with one profile laid over them, not yet checked. */
export function laidOver({ profiles = {}, ...settings }: Config, name: string): unknown {
  return overlay(settings, Object.hasOwn(profiles, name) ? profiles[name] : {});
}

const inForce = new WeakMap<Config, Map<string, Config>>();

/** The config in force under a profile. Under one that it lacks, there is no API and no server to reach. */
export function underProfile(config: Config, name: string): Config {
  if (!config.profiles && name === DEFAULT_PROFILE) return config;
  const known = inForce.get(config) ?? new Map<string, Config>();
  inForce.set(config, known);
  let result = known.get(name);
  if (!result) known.set(name, (result = resolved(config, name)));
  return result;
}

function resolved(config: Config, profile: string): Config {
  const { api, apis, servers, ...rest } = configSchema.parse(laidOver(config, profile));
  if (!profileNamesOf(config).includes(profile))
    return { ...rest, apis: {}, servers: {}, profile, base: config, isProfileMissing: true };
  const mark = <One>(one: One): One => (profile === DEFAULT_PROFILE ? one : { ...one, profile });
  const markAll = <One>(all: Record<string, One>): Record<string, One> =>
    Object.fromEntries(Object.entries(all).map(([name, one]) => [name, mark(one)]));
  return {
    ...rest,
    api: api && mark(api),
    apis: markAll(apis),
    servers: markAll(servers),
    profile,
    base: config,
  };
}

/** The config as it is under each of its profiles, the default first. */
export function everyProfile(config: Config): Config[] {
  return profileNamesOf(config).map((name) => underProfile(config, name));
}

export function missingProfile(name: string): ForgeError {
  return new ForgeError(
    'conflict',
    `The profile "${name}" is in use, but the accepted settings no longer have it.`,
    {
      fix: 'Nothing is sent until a person picks another, in the status bar or with "forge-mcp use".',
    },
  );
}

/** Says so if it is the profile that keeps an API or a server out of the config in force. */
export function leftOutBy(config: Config, noun: 'API' | 'server', name: string): string | undefined {
  const isIn = (one: Config): boolean =>
    noun === 'API' ? apisOf(one).has(name) : Object.hasOwn(one.servers, name);
  if (!config.base || !isIn(config.base) || isIn(config)) return undefined;
  return config.isProfileMissing
    ? `The ${noun} "${name}" is out of reach, because the profile "${profileOf(config)}" is gone.`
    : `The profile "${profileOf(config)}" leaves out the ${noun} "${name}".`;
}
