import {
  isSecureUrl,
  type CredentialSlot,
  type TokenClient,
  type TokenCredential,
  type TokenReply,
  type TokenRequest,
} from '../auth/scheme.ts';
import { isRenewable, schemeOf, signInOf, type Auth } from '../auth/schemes.ts';
import { MemoryTokenStore, type TokenStore } from '../auth/token-store.ts';
import type { Caller } from '../domain/caller.ts';
import { authsOf, type ApiConfig } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import { JSON_TYPE } from '../domain/media-type.ts';
import { isSameProfile, profileOf } from '../domain/profile.ts';
import type { Secrets } from '../domain/secrets.ts';
import type { Account, SignInKey } from '../domain/sign-in.ts';
import type { Connections } from './http/connections.ts';
import { Deadline, exchange, type HttpResponse } from './http/exchange.ts';
import { explainFailure } from './http/failure.ts';
import { MAX_REPLY_BYTES, MAX_TOKEN_REPLY_BYTES } from './limits.ts';
import { encodeStrictly } from './request/encoding.ts';
import { addCookie, configuredHeaders, defaultHeaders, isHeaderValue } from './request/headers.ts';
import type { PreparedRequest } from './request/prepared.ts';
import { baseOf, urlUnder } from './request/server.ts';
import { refusesCsrfToken, scopeOf, Sessions, type Session, type Visit } from './session.ts';
import { decodeTokenReply, encodeTokenRequest, readCookies, readToken } from './token-messages.ts';

export interface Credential {
  readonly slot: CredentialSlot;
  /** Encoded for its slot. */
  readonly value: string;
}

/** Whose credentials are wanted. */
export interface Identity {
  readonly api: ApiConfig;
  /** For a configured secret's name, the name of this caller's own. */
  readonly secretNames?: Readonly<Record<string, string>>;
  /** Whose sign-in is used, where the API has one. */
  readonly signIn?: SignInKey;
  /** The account that the call was planned for. It is sent as no other. */
  readonly account?: Account;
}

/** The stored sign-ins. Without the one that is wanted, the person is asked for it, and the call fails. */
export interface SignedIn {
  /** Only this one asks nobody. */
  has(identity: Identity): Promise<boolean>;
  account(identity: Identity): Promise<Account>;
  /** A token that is good now. One among `refused` is renewed. */
  token(identity: Identity, refused: readonly string[]): Promise<string>;
  oauth(identity: Identity): Promise<{ discover(issuer: string): Promise<{ token_endpoint: string }> }>;
}

/**
 * Whose credential a call carries. A key's own replaces the API's first; any others, such as an
 * application's key, stay shared. One that is named and not set fails the call, and never falls back.
 */
export function identityOf(caller: Caller, name: string, api: ApiConfig, isReplica: boolean): Identity {
  const own = caller.credentials?.find((credential) => credential.api === name);
  const [first, ...others] = authsOf(api);
  const signIn = { kind: 'api', name } as const;
  // A person from the team's issuer has their own sign-in, or none.
  if (caller.aliases && signInOf(authsOf(api))) return { api, signIn: { ...signIn, person: caller.keyId } };
  if (own && first) {
    if (!isSameProfile(own, api))
      throw new ForgeError(
        'forbidden',
        `Nothing was sent: the key ${caller.name} has its own credential for the profile "${profileOf(own)}", and "${profileOf(api)}" is in use.`,
        { fix: 'Tell the user, who can have a key made for this profile.' },
      );
    const scheme = schemeOf(first);
    // A key's own credential for a sign-in is a token.
    if (scheme.signIn?.(first))
      return { api: { ...api, auth: [{ type: 'bearer', secret: own.secret }, ...others] } };
    const auth = own.user === undefined ? first : (scheme.withUser?.(first, own.user) ?? first);
    const secretNames = { [scheme.exposure(auth).secret ?? '']: own.secret };
    return { api: { ...api, auth: [auth, ...others] }, secretNames, signIn };
  }
  // On a developer's own server, the configured credential is that developer's.
  if (!isReplica || !api.requireOwnCredential) return { api, signIn };
  throw new ForgeError(
    'forbidden',
    `Nothing was sent: the API "${name}" takes only a caller's own credential, and ${caller.aliases ? '' : 'the key '}${caller.name} has none for it.`,
    { fix: "Tell the user, who can ask the gateway's admin for a key that has one." },
  );
}

/** Runs an API's auth schemes for values that are ready to send. Secrets are looked up each time, so they may change. */
export class Credentials {
  private readonly sessions: Sessions;

  constructor(
    private readonly secrets: Secrets,
    private readonly connections: Connections,
    private readonly tokens: TokenStore = new MemoryTokenStore(),
    private readonly signIns?: SignedIn,
  ) {
    this.sessions = new Sessions(secrets);
  }

  /** A token among `refused` is renewed. */
  of(identity: Identity, refused: readonly Credential[] = []): Promise<Credential[]> {
    return this.resolve(authsOf(identity.api), identity, refused);
  }

  /** Who is signed in, for an API that a person signs in to. It rejects if nobody is. */
  accountOf(identity: Identity): Promise<Account> | undefined {
    return signInOf(authsOf(identity.api)) && this.signIns?.account(identity);
  }

  /** The cookies that go with `credentials`, for an API that has a login or a `csrf`. */
  sessionOf(api: ApiConfig, credentials: readonly Credential[]): Promise<Session> | undefined {
    const login = authsOf(api).findIndex((auth) => schemeOf(auth).keepsCookies);
    if (login < 0 && !api.csrf) return undefined;
    const values = credentials.map(({ value }) => value);
    return this.sessions.of(api, login < 0 ? values : values.slice(login, login + 1));
  }

  /** Many calls may wait for such a read, so it has its own deadline and no caller's signal. */
  visitor(session: Session, api: ApiConfig, credentials: readonly Credential[]): Visit {
    return ({ origin, pathname, search }, asked) => {
      const headers = { ...defaultHeaders(), ...configuredHeaders(api), ...asked };
      const request = { method: 'GET', origin, path: pathname + search, headers, sendAuth: true } as const;
      return this.exchange(
        session.addTo(withCredentials(request, credentials)),
        api,
        session,
        MAX_REPLY_BYTES,
      );
    };
  }

  private async exchange(
    request: PreparedRequest,
    api: ApiConfig,
    session: Session | undefined,
    maxBytes: number,
  ): Promise<HttpResponse> {
    const reply = await Deadline.run(api.timeoutMs, undefined, (deadline) =>
      this.connections.use(request.origin, api.tls, (pool) =>
        exchange(pool, request, { deadline, maxBytes, progress: { sent: false } }),
      ),
    );
    session?.takeFrom(request, reply.headers['set-cookie']);
    return reply;
  }

  private async resolve(
    auths: Auth[],
    identity: Identity,
    refused: readonly Credential[],
  ): Promise<Credential[]> {
    const credentials: Credential[] = [];
    for (const auth of auths) {
      const scheme = schemeOf(auth);
      if (scheme.signIn?.(auth)) {
        const value = await this.signedIn().token(
          identity,
          refused.map((one) => one.value),
        );
        credentials.push({ slot: scheme.slot(auth), value });
        continue;
      }
      const configured = scheme.exposure(auth).secret ?? '';
      const name = identity.secretNames?.[configured] ?? configured;
      const secret = await this.secrets.require(name);
      const value =
        'fetchToken' in scheme.credential
          ? await this.token(scheme.credential, auth, secret, identity, refused)
          : scheme.credential.fromSecret(auth, secret);
      // On every call: only the newest derived values are masked, and a team's may have crowded this one out.
      if (value !== secret) this.secrets.remember(value, secret);
      const slot = scheme.slot(auth);
      credentials.push({ slot, value: encodeFor(slot, value, name) });
    }
    return credentials;
  }

  private signedIn(): SignedIn {
    if (this.signIns) return this.signIns;
    throw new ForgeError('unauthorized', 'No sign-in is available here.');
  }

  private token(
    credential: TokenCredential<Auth>,
    auth: Auth,
    secret: string,
    identity: Identity,
    refused: readonly Credential[],
  ): Promise<string> {
    const exposure = schemeOf(auth).exposure(auth);
    const urls = new Map(exposure.urls.map((url) => [url, urlUnder(identity.api, url)]));
    const { keepsCookies } = schemeOf(auth);
    let session: Session | undefined;
    const client: TokenClient = {
      post: async (request) => {
        const url = urls.get(request.url);
        if (url === undefined)
          throw new TypeError(`The auth scheme "${auth.type}" did not declare this URL.`);
        return this.post(new URL(url), request, identity, session);
      },
      readCookies: (reply, issuer) =>
        readCookies(reply, { issuer, secretName: exposure.secret ?? '' }, session, this.secrets),
      discoverTokenUrl: async (issuer) => {
        if (!urls.has(issuer))
          throw new TypeError(`The auth scheme "${auth.type}" did not declare this URL.`);
        const { token_endpoint: url } = await (await this.signedIn().oauth(identity)).discover(issuer);
        if (!isSecureUrl(url))
          throw new ForgeError('forbidden', `The token endpoint of ${issuer} does not use HTTPS.`);
        urls.set(url, url);
        return url;
      },
      readToken: (reply, where) => {
        const token = readToken(reply, { ...where, secretName: exposure.secret ?? '' }, this.secrets);
        client.mask(token.value);
        return token;
      },
      mask: (value) => this.secrets.remember(value, secret),
      percentEncode: encodeStrictly,
    };
    return this.tokens.get(
      JSON.stringify([
        ...urls.values(),
        auth,
        secret,
        ...(keepsCookies ? scopeOf(identity.api) : [identity.api.profile]),
      ]),
      async () => {
        if (keepsCookies) session = await this.sessions.start(identity.api);
        const token = await credential.fetchToken(auth, secret, client);
        if (session) this.sessions.keep(identity.api, [token.value], Promise.resolve(session));
        return token;
      },
      refused.map(({ value }) => value),
    );
  }

  /** Many calls may wait for this, so it has its own deadline and no caller's signal. It follows no redirect. */
  private async post(
    url: URL,
    tokenRequest: TokenRequest,
    identity: Identity,
    session?: Session,
  ): Promise<TokenReply> {
    const { api } = identity;
    const { origin } = url;
    const { type, body } = encodeTokenRequest(tokenRequest);
    // A login on the API's own origin needs the same fixed headers and keys as the rest of it.
    const isOwnOrigin = api.baseUrl !== undefined && baseOf(api).origin === origin;
    const headers = {
      ...defaultHeaders(JSON_TYPE),
      ...(isOwnOrigin && configuredHeaders(api)),
      'content-type': type,
      ...tokenRequest.headers,
    };
    const keys = authsOf(api).filter(
      (auth) => isOwnOrigin && !isRenewable(auth) && schemeOf(auth).slot(auth).name !== 'authorization',
    );
    try {
      const credentials = await this.resolve(keys, identity, []);
      const request = withCredentials(
        { method: 'POST', origin, path: url.pathname + url.search, headers, body: [body], sendAuth: false },
        credentials,
      );
      const send = (sent: PreparedRequest): Promise<HttpResponse> =>
        this.exchange(sent, api, session, MAX_TOKEN_REPLY_BYTES);
      if (!session) return decodeTokenReply(await send(request));
      const visit = this.visitor(session, api, credentials);
      // A token in a header is handed out only after the login, and one in a cookie guards the login too.
      if (api.csrf?.cookie !== undefined) await session.prepare(request, visit);
      const sent = session.addTo(request);
      const reply = await send(sent);
      // Django's login page sets the cookie.
      const isWorthRepeating =
        refusesCsrfToken(reply, sent, api) && (await session.renewToken(sent, visit, url.href));
      return decodeTokenReply(isWorthRepeating ? await send(session.addTo(request)) : reply);
    } catch (error) {
      const { code, message, fix } = explainFailure(error, origin).diagnostic;
      throw new ForgeError(code, `No token could be fetched. ${message}`, {
        fix: code === 'too_large' ? 'Check the address in the API\'s "auth".' : fix,
      });
    }
  }
}

function encodeFor(slot: CredentialSlot, value: string, secretName: string): string {
  if (slot.in === 'query') return encodeStrictly(value);
  if (isHeaderValue(value)) return value;
  throw new ForgeError(
    'missing_secret',
    `The secret ${secretName} holds a line break or a control character.`,
    {
      fix: 'Set it again, on one line.',
    },
  );
}

export function slotsOf(api: ApiConfig): CredentialSlot[] {
  return authsOf(api).map((auth) => schemeOf(auth).slot(auth));
}

export function withCredentials(
  request: PreparedRequest,
  credentials: readonly Credential[],
): PreparedRequest {
  if (credentials.length === 0) return request;
  const headers = { ...request.headers };
  let { path } = request;
  for (const { slot, value } of credentials) {
    if (slot.in === 'header') headers[slot.name] = slot.prefix + value;
    else if (slot.in === 'cookie') addCookie(headers, `${slot.name}=${value}`);
    else if (slot.in === 'query')
      path += `${path.includes('?') ? '&' : '?'}${encodeStrictly(slot.name)}=${value}`;
  }
  return { ...request, path, headers };
}

/** Takes the API's query credentials out of a URL, or out of each URL in a header. */
export function withoutQueryCredentials(text: string, api: ApiConfig): string {
  const names = slotsOf(api).flatMap((slot) => (slot.in === 'query' ? [slot.name] : []));
  if (names.length === 0) return text;
  const isCredential = (pair: string): boolean => names.some((name) => new URLSearchParams(pair).has(name));
  return text.replace(/\?([^\s#>]*)/g, (_, query: string) => {
    const rest = query.split('&').filter((pair) => !isCredential(pair));
    return rest.length === 0 ? '' : `?${rest.join('&')}`;
  });
}
