// The OAuth protocol, with no state of its own. It loads on first use.
import { setTimeout as sleep } from 'node:timers/promises';
import * as oauth from 'oauth4webapi';
import * as z from 'zod';
import { isSecureUrl, type SignInSettings } from '../auth/scheme.ts';
import { timesOf } from '../auth/token-store.ts';
import type { ApiConfig } from '../domain/config.ts';
import { ForgeError, messageOf } from '../domain/errors.ts';
import type { Secrets } from '../domain/secrets.ts';
import { oneLine } from '../domain/text.ts';
import type { Connections } from '../upstream/http/connections.ts';
import { Deadline, exchange } from '../upstream/http/exchange.ts';
import { explainFailure } from '../upstream/http/failure.ts';
import { defaultHeaders } from '../upstream/request/headers.ts';
import { claimsOf, decodeTokenReply, readToken } from '../upstream/token-messages.ts';
import {
  issuerSchema,
  type CodeFlow,
  type Granted,
  type Issuer,
  type OAuthClient,
  type Tokens,
} from './client.ts';
import { ATTEMPT_MS, ISSUER_TIMEOUT_MS, MAX_ISSUER_REPLY_BYTES } from './limits.ts';

export interface IssuerNetwork {
  readonly connections: Connections;
  readonly secrets: Secrets;
  readonly tls?: ApiConfig['tls'];
  readonly timeoutMs?: number;
}

export interface DeviceFlow {
  readonly url: string;
  readonly userCode: string;
  readonly expiresAt: number;
  /** Asks the issuer until the person has answered. */
  finish(signal: AbortSignal): Promise<Granted>;
}

interface IssuerReply {
  readonly status: number;
  readonly json: unknown;
  /** Set for any failure, since some issuers send an error with the status 200. */
  readonly error?: string;
  readonly description?: string;
}

type ClientRequest = (server: Issuer, client: oauth.Client, auth: oauth.ClientAuth) => Promise<Response>;

const text = z.string().min(1).optional().catch(undefined);
const errorSchema = z.object({ error: text, error_description: text }).catch({});
const extraTokensSchema = z.object({ refresh_token: text, id_token: text }).catch({});
const userSchema = z.object({ sub: z.string().min(1), preferred_username: text, email: text, name: text });
const deviceSchema = z.object({
  device_code: z.string(),
  user_code: z.string(),
  verification_uri: text,
  // Google's name for it.
  verification_url: text,
  verification_uri_complete: text,
  expires_in: z.coerce
    .number()
    .positive()
    .catch(ATTEMPT_MS / 1000),
  interval: z.coerce.number().min(1).max(600).catch(5),
});

const CHECK_CLIENT =
  'Check "clientId" and "secret" in "auth", and which flows the issuer allows that client.';
const CHECK_AUTH = 'Check "auth" in the config.';
const AGAIN = 'Sign in again.';
/** For the errors of RFC 6749, 8628 and 8707: the cause, and the fix. */
const CAUSES = new Map([
  [
    'access_denied',
    ['The sign-in was refused at the issuer', 'Sign in again, and agree when you are asked.'],
  ],
  ['invalid_grant', ['The issuer refused the code, which was already used or has expired', AGAIN]],
  ['expired_token', ['The code expired before it was entered', AGAIN]],
  ['invalid_client', ['The issuer does not accept the client', CHECK_CLIENT]],
  ['unauthorized_client', ['The issuer does not allow the client this request', CHECK_CLIENT]],
  ['invalid_scope', ['The issuer refused a scope', 'Check "scopes" in "auth".']],
  ['invalid_target', ['The issuer refused the resource', 'Check "resource" and "audience" in "auth".']],
]);

/** These come only once the client is accepted, though some issuers send them with a 401. */
const GRANT_ERRORS = new Set([
  'invalid_grant',
  'access_denied',
  'expired_token',
  'authorization_pending',
  'slow_down',
]);

export class OAuth {
  /** For the library's requests, which then take Forge's proxy, certificates and limits, and follow no redirect. */
  readonly options = {
    // `fetch` has its own check, which allows loopback.
    [oauth.allowInsecureRequests]: true,
    [oauth.customFetch]: (
      url: string,
      init: { method: string; headers: Record<string, string>; body?: unknown },
    ): Promise<Response> => this.fetch(url, init),
  };

  constructor(private readonly network: IssuerNetwork) {}

  /** Reads the metadata in either format: OpenID Connect's, then RFC 8414's. */
  async discover(address: string): Promise<Issuer> {
    for (const algorithm of ['oidc', 'oauth2'] as const) {
      const reply = await read(
        await oauth.discoveryRequest(new URL(address), { ...this.options, algorithm }),
      );
      if (isOutage(reply)) throw this.explain(reply);
      const found = issuerSchema.safeParse(reply.json).data;
      if (!found) continue;
      if (found.issuer.replace(/\/$/, '') === address.replace(/\/$/, '')) return found;
      const message = `The metadata at ${address} is that of another issuer, ${oneLine(found.issuer, 200)}.`;
      throw new ForgeError('invalid', message, { fix: 'If that is the right one, make it the "issuer".' });
    }
    throw new ForgeError('not_found', `The issuer ${address} publishes no OAuth metadata.`, {
      fix: 'Check "issuer", or give "authorizationUrl" (or "deviceUrl") and "tokenUrl" in its place.',
    });
  }

  /** An endpoint in the settings takes the place of the one that is discovered. */
  async clientOf(settings: SignInSettings): Promise<OAuthClient> {
    const { clientId, secret: secretName, scopes, audience, resource } = settings;
    const found = settings.issuer === undefined ? undefined : await this.discover(settings.issuer);
    const tokenUrl = settings.tokenUrl ?? found?.token_endpoint;
    if (tokenUrl === undefined || clientId === undefined)
      throw new ForgeError('invalid', 'A sign-in needs "clientId", and "issuer" or "tokenUrl".', {
        fix: CHECK_AUTH,
      });
    const issuer = {
      ...found,
      issuer: found?.issuer ?? new URL(settings.authorizationUrl ?? tokenUrl).origin,
      token_endpoint: tokenUrl,
      authorization_endpoint: settings.authorizationUrl ?? found?.authorization_endpoint,
      device_authorization_endpoint: settings.deviceUrl ?? found?.device_authorization_endpoint,
      revocation_endpoint: settings.revocationUrl ?? found?.revocation_endpoint,
    };
    return { issuer, isUnnamed: !found, clientId, secretName, scopes, audience, resource };
  }

  /** The last argument is for a caller that derives its own, and so need not store the flow. */
  async beginCode(
    client: OAuthClient,
    redirectUri: string,
    { state, verifier } = {
      state: oauth.generateRandomState(),
      verifier: oauth.generateRandomCodeVerifier(),
    },
  ): Promise<{ url: string; flow: CodeFlow }> {
    const url = secureUrl(client.issuer.authorization_endpoint ?? lacks(client, 'code', 'authorizationUrl'));
    // A secret that is not set should fail before the person has gone through the issuer's pages.
    await this.secretOf(client);
    const parameters = {
      response_type: 'code',
      client_id: client.clientId,
      redirect_uri: redirectUri,
      state,
      code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      ...scopeOf(client),
      ...targetOf(client),
    };
    for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
    // OpenID Connect grants offline access only after a consent.
    if (client.scopes?.includes('offline_access') && !url.searchParams.has('prompt'))
      url.searchParams.set('prompt', 'consent');
    return { url: url.href, flow: { client, redirectUri, state, verifier } };
  }

  /** `answer` is the query of the redirect. */
  async finishCode(flow: CodeFlow, answer: URLSearchParams): Promise<Granted> {
    const { client, redirectUri, verifier } = flow;
    const checked = this.check(flow, answer);
    const options = { ...this.options, additionalParameters: targetOf(client) };
    const askedAt = Date.now();
    const reply = await this.send(client, (...as) =>
      oauth.authorizationCodeGrantRequest(...as, checked, redirectUri, verifier, options),
    );
    return this.granted(client, reply, askedAt);
  }

  async beginDevice(client: OAuthClient): Promise<DeviceFlow> {
    if (!client.issuer.device_authorization_endpoint) lacks(client, 'device', 'deviceUrl');
    const reply = await this.send(client, (...as) =>
      oauth.deviceAuthorizationRequest(...as, { ...scopeOf(client), ...targetOf(client) }, this.options),
    );
    if (reply.error) throw this.explain(reply);
    const device = deviceSchema.safeParse(reply.json).data;
    const url = device?.verification_uri_complete ?? device?.verification_uri ?? device?.verification_url;
    if (!device || !url)
      throw new ForgeError('invalid', 'The issuer gave no device code.', { fix: CHECK_AUTH });
    this.network.secrets.remember(device.device_code, device.device_code);
    const expiresAt = Date.now() + Math.min(device.expires_in * 1000, 3 * ATTEMPT_MS);
    return {
      url: secureUrl(url).href,
      userCode: oneLine(device.user_code, 64),
      expiresAt,
      finish: (signal) => this.poll(client, device, expiresAt, signal),
    };
  }

  /**
   * Fails with the code `expired` if the issuer no longer honours the refresh token. A reply that rotates
   * it and is otherwise unusable gives a `fault`, for after the new one is stored.
   */
  async renew(client: OAuthClient, refresh: string): Promise<Tokens | { refresh: string; fault: unknown }> {
    const options = { ...this.options, additionalParameters: targetOf(client) };
    const askedAt = Date.now();
    const reply = await this.send(client, (...as) => oauth.refreshTokenGrantRequest(...as, refresh, options));
    if (refusesRefreshToken(reply))
      throw new ForgeError(
        'expired',
        `The issuer has revoked the sign-in, or it has expired (${this.quote(reply)}).`,
      );
    const next = extraTokensSchema.parse(reply.json).refresh_token ?? refresh;
    if (reply.error && next === refresh && !isOutage(reply) && !CAUSES.has(reply.error))
      throw new ForgeError('forbidden', `The issuer did not renew the token (${this.quote(reply)}).`, {
        fix: 'Try again later. If it goes on, the user must sign in again.',
      });
    try {
      return { ...this.tokensOf(client, reply, askedAt), refresh: next };
    } catch (fault) {
      if (next === refresh) throw fault;
      return { refresh: next, fault };
    }
  }

  async revoke(client: OAuthClient, { access, refresh }: Tokens): Promise<void> {
    if (!client.issuer.revocation_endpoint)
      throw new ForgeError('not_found', 'The issuer offers no way to revoke a token.');
    const revoke = (token: string, hint: string): Promise<IssuerReply> => {
      const options = { ...this.options, additionalParameters: { token_type_hint: hint } };
      return this.send(client, (...as) => oauth.revocationRequest(...as, token, options));
    };
    const first = await (refresh ? revoke(refresh, 'refresh_token') : revoke(access, 'access_token'));
    if (first.error) throw this.explain(first);
    // RFC 7009 lets an issuer refuse this one.
    if (refresh) await revoke(access, 'access_token');
  }

  private check({ client, state }: CodeFlow, answer: URLSearchParams): URLSearchParams {
    if (answer.get('state') !== state)
      throw new ForgeError('invalid', 'The answer has the wrong "state", so it is not from this sign-in.', {
        fix: AGAIN,
      });
    const error = answer.get('error');
    if (error)
      throw this.explain({
        status: 400,
        json: undefined,
        error,
        description: answer.get('error_description') ?? undefined,
      });
    const code = answer.get('code');
    if (!code) throw new ForgeError('invalid', 'The answer holds no code.', { fix: AGAIN });
    this.network.secrets.remember(code, code);
    const given = new URLSearchParams(answer);
    if (client.isUnnamed) given.delete('iss');
    try {
      return oauth.validateAuthResponse(client.issuer, { client_id: client.clientId }, given, state);
    } catch (cause) {
      const message = `The answer is not one from the issuer ${client.issuer.issuer}: ${messageOf(cause)}.`;
      throw new ForgeError('invalid', message, { fix: AGAIN });
    }
  }

  private async poll(
    client: OAuthClient,
    device: z.infer<typeof deviceSchema>,
    expiresAt: number,
    signal: AbortSignal,
  ): Promise<Granted> {
    const options = { ...this.options, additionalParameters: targetOf(client) };
    let [seconds, outages] = [device.interval, 0];
    while (Date.now() < expiresAt) {
      await sleep(seconds * 1000, undefined, { signal });
      const askedAt = Date.now();
      try {
        const reply = await this.send(client, (...as) =>
          oauth.deviceCodeGrantRequest(...as, device.device_code, options),
        );
        if (reply.error === 'slow_down') seconds += 5;
        else if (reply.error !== 'authorization_pending') return await this.granted(client, reply, askedAt);
        outages = 0;
      } catch (error) {
        // One lost request should not cost the person their code.
        if (!(error instanceof ForgeError) || error.diagnostic.code !== 'unavailable' || ++outages === 3)
          throw error;
      }
    }
    throw this.explain({ status: 400, json: undefined, error: 'expired_token' });
  }

  private async granted(client: OAuthClient, reply: IssuerReply, askedAt: number): Promise<Granted> {
    const tokens = this.tokensOf(client, reply, askedAt);
    // These claims came straight from the token endpoint, and only name the account, so no signature is checked.
    const claimed = userOf(claimsOf(extraTokensSchema.parse(reply.json).id_token ?? tokens.access));
    if (claimed?.label || !client.issuer.userinfo_endpoint) return { client, tokens, user: claimed };
    const asked = await oauth
      .userInfoRequest(client.issuer, { client_id: client.clientId }, tokens.access, this.options)
      .then(read, () => undefined);
    return { client, tokens, user: userOf(asked?.json) ?? claimed };
  }

  /** More lenient than the library, since to refuse a renewal's reply over a detail would lose its refresh token. */
  private tokensOf(client: OAuthClient, reply: IssuerReply, askedAt: number): Tokens {
    if (reply.error) throw this.explain(reply);
    const { secrets } = this.network;
    const { refresh_token: refresh } = extraTokensSchema.parse(reply.json);
    const where = { issuer: 'The issuer', path: 'access_token', secretName: client.secretName ?? '' };
    const { value: access, lifetimeMs } = readToken(reply, where, secrets);
    for (const token of [access, refresh]) if (token) secrets.remember(token, token);
    return { access, refresh, ...(lifetimeMs !== undefined && timesOf(askedAt, lifetimeMs)) };
  }

  /** Issuers differ in where they take a client's secret. One that refuses the client has spent no code or token. */
  private async send(client: OAuthClient, request: ClientRequest): Promise<IssuerReply> {
    const as = async (auth: oauth.ClientAuth): Promise<IssuerReply> =>
      read(await request(client.issuer, { client_id: client.clientId }, auth));
    const secret = await this.secretOf(client);
    if (secret === undefined) return as(oauth.None());
    const [inBody, inHeader] = [oauth.ClientSecretPost(secret), oauth.ClientSecretBasic(secret)];
    const takesBody =
      client.issuer.token_endpoint_auth_methods_supported?.includes('client_secret_post') ?? true;
    const reply = await as(takesBody ? inBody : inHeader);
    const refusesClient =
      reply.error === 'invalid_client' || (reply.status === 401 && !GRANT_ERRORS.has(reply.error ?? ''));
    return refusesClient ? as(takesBody ? inHeader : inBody) : reply;
  }

  private async secretOf({ secret, secretName }: OAuthClient): Promise<string | undefined> {
    if (secret !== undefined) this.network.secrets.remember(secret, secret);
    return secretName === undefined ? secret : this.network.secrets.require(secretName);
  }

  async fetch(
    address: string,
    init: { method: string; headers: Record<string, string>; body?: unknown },
  ): Promise<Response> {
    const { origin, pathname, search } = secureUrl(address);
    const { connections, tls, timeoutMs = ISSUER_TIMEOUT_MS } = this.network;
    const body = init.body instanceof URLSearchParams ? init.body.toString() : init.body;
    const request = {
      method: init.method === 'POST' ? ('POST' as const) : ('GET' as const),
      origin,
      path: pathname + search,
      headers: { ...init.headers, ...defaultHeaders('application/json') },
      body: typeof body === 'string' ? [body] : undefined,
      sendAuth: false,
    };
    try {
      const reply = await Deadline.run(timeoutMs, undefined, (deadline) => {
        const options = { deadline, maxBytes: MAX_ISSUER_REPLY_BYTES, progress: { sent: false } };
        return connections.use(origin, tls, (pool) => exchange(pool, request, options));
      });
      const { status, json } = decodeTokenReply(reply);
      return new Response(json === undefined ? null : new Uint8Array(reply.body), {
        status,
        headers: { 'content-type': 'application/json' },
      });
    } catch (error) {
      const { message, fix } = explainFailure(error, origin).diagnostic;
      throw new ForgeError('unavailable', `The issuer is not answering. ${message}`, {
        fix: fix?.includes('"tls"') ? fix : 'Try again later, or check its address in "auth".',
      });
    }
  }

  private explain(reply: IssuerReply): ForgeError {
    if (isOutage(reply))
      return new ForgeError('unavailable', `The issuer is not working just now (${this.quote(reply)}).`, {
        fix: 'Try again later.',
      });
    const [cause = 'The issuer refused the request', fix = CHECK_AUTH] = CAUSES.get(reply.error ?? '') ?? [];
    return new ForgeError('forbidden', `${cause} (${this.quote(reply)}).`, { fix });
  }

  /** The issuer may have repeated a secret. */
  private quote({ error, description }: IssuerReply): string {
    return oneLine(this.network.secrets.scrub([error, description].filter(Boolean).join(': ')), 200);
  }
}

async function read(response: Response): Promise<IssuerReply> {
  const { status, ok } = response;
  const json: unknown = await response.json().catch(() => undefined);
  const { error = ok ? undefined : `HTTP ${status}`, error_description: description } =
    errorSchema.parse(json);
  return { status, json, error, description };
}

function isOutage({ status, error }: IssuerReply): boolean {
  return status >= 500 || status === 429 || error === 'temporarily_unavailable' || error === 'server_error';
}

/** These are about the client or its settings, whatever their description mentions. */
const SETTINGS_ERRORS = new Set([
  'invalid_client',
  'invalid_scope',
  'invalid_target',
  'unsupported_grant_type',
]);
const DEAD_TOKEN = [
  /\b(bad|invalid|unknown|expired|revoked|parse) refresh token\b(?! (request|grant|param))/,
  /(^|\brefresh |\bthe )token ((is|was|has|been) )*(invalid|expired|revoked|already used|not found|not valid)/,
];

/** Gitea, GitHub and others each have words of their own for `invalid_grant`. */
function refusesRefreshToken(reply: IssuerReply): boolean {
  const { error, description = '' } = reply;
  if (error === undefined || isOutage(reply) || SETTINGS_ERRORS.has(error)) return false;
  const texts = [error, description].map((one) => one.toLowerCase().replaceAll('_', ' '));
  return error === 'invalid_grant' || texts.some((one) => DEAD_TOKEN.some((words) => words.test(one)));
}

function secureUrl(address: string): URL {
  if (isSecureUrl(address)) return new URL(address);
  throw new ForgeError('forbidden', `The issuer's address ${oneLine(address, 200)} does not use HTTPS.`, {
    fix: 'Forge signs in over plain HTTP only on loopback.',
  });
}

function lacks({ issuer }: OAuthClient, flow: string, key: string): never {
  throw new ForgeError('invalid', `The issuer ${issuer.issuer} does not offer the ${flow} flow.`, {
    fix: `Use the other flow, or give "${key}" in "auth".`,
  });
}

function scopeOf({ scopes }: OAuthClient): Record<string, string> {
  return scopes?.length ? { scope: scopes.join(' ') } : {};
}

function targetOf({ audience, resource }: OAuthClient): Record<string, string> {
  return { ...(audience && { audience }), ...(resource && { resource }) };
}

function userOf(claims: unknown): Granted['user'] {
  const user = userSchema.safeParse(claims).data;
  const label = user?.preferred_username ?? user?.email ?? user?.name;
  return user && { subject: user.sub, label: label && oneLine(label, 80) };
}
