import { issuerOf } from '../auth/scheme.ts';
import { schemeOf, secretsOf, signInOf, type Auth } from '../auth/schemes.ts';
import { apisOf, authsOf, specHostOf, type ApiConfig, type Config } from '../domain/config.ts';
import { everyProfile, underProfile } from '../domain/profile.ts';
import type { Exposure } from '../domain/trust.ts';

/** Each origin that a config sends requests to, with the names of the secrets that it gets, under each of its profiles. */
export function exposuresOf(config: Config): Exposure[] {
  const ofProfiles = Object.keys(config.profiles ?? {}).flatMap((profile) =>
    exposuresIn({ ...underProfile(config, profile), model: undefined }).map((one) => ({ ...one, profile })),
  );
  return [...exposuresIn(config), ...ofProfiles];
}

function exposuresIn(config: Config): Exposure[] {
  const exposures = [...apisOf(config)].flatMap(([name, api]) =>
    [api, specHostOf(api) ?? {}].flatMap((one) => exposuresOfApi(name, one)),
  );
  for (const [name, server] of Object.entries(config.servers)) {
    if ('url' in server) exposures.push(...exposuresOfApi(name, { baseUrl: server.url, auth: server.auth }));
    else {
      const secrets = Object.values(server.env).flatMap((value) =>
        typeof value === 'string' ? [] : value.secret,
      );
      exposures.push({
        api: name,
        origin: [server.command, ...server.args].join(' '),
        secrets,
        isCommand: true,
      });
    }
  }
  const { model } = config;
  if (model)
    exposures.push({
      api: 'model',
      origin: new URL(model.baseUrl).origin,
      secrets: model.secret ? [model.secret] : [],
    });
  return exposures;
}

export function secretNamesOf(config: Config): string[] {
  const ofApis = secretsOf(everyProfile(config).flatMap((one) => [...apisOf(one).values()].flatMap(authsOf)));
  return [...new Set([...ofApis, ...exposuresOf(config).flatMap((exposure) => exposure.secrets)])];
}

function exposuresOfApi(name: string, api: Pick<ApiConfig, 'baseUrl' | 'auth' | 'otherServers'>): Exposure[] {
  const auths = authsOf(api);
  const byOrigin = new Map<string, Exposure>();
  const add = (url: string | undefined, sent: readonly Auth[], facts?: Partial<Exposure>): void => {
    if (url === undefined || !URL.canParse(url)) return;
    const { origin } = new URL(url);
    const known = byOrigin.get(origin);
    const secrets = [...new Set([...(known?.secrets ?? []), ...secretsOf(sent)])];
    byOrigin.set(origin, { ...known, api: name, origin, secrets, ...facts });
  };
  // The secret of a sign-in's client goes only to its issuer, but a server that names the issuer decides where that is.
  const sent = auths.filter((auth) => !signInOf([auth]) || schemeOf(auth).exposure(auth).urls.length === 0);
  const signIn = signInOf(auths);
  const token = signIn && { issuer: issuerOf(signIn) ?? '' };
  add(api.baseUrl, sent, token);
  for (const { baseUrl, sendAuth } of Object.values(api.otherServers ?? {}))
    if (sendAuth) add(baseUrl, sent, token);
    else add(baseUrl, []);
  for (const auth of auths)
    for (const url of schemeOf(auth).exposure(auth).urls)
      add(url, [auth], signInOf([auth]) && { isIssuer: true });
  return [...byOrigin.values()];
}
