import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { defer } from './cleanup.ts';

export interface IssuerOptions {
  /** Clients besides `forge`, which is public, and may redirect to /callback on any port of 127.0.0.1. */
  clients?: object[];
  /** More claims for a user, in the ID token and in an access token that is a JWT. */
  claims?: (user: string) => object;
  accessSeconds?: number | ((user?: string) => number);
  /** Laid over the configuration of `oidc-provider`. */
  configuration?: object;
}

export type TestIssuer = Awaited<ReturnType<typeof startIssuer>>;

const SCOPES = ['openid', 'offline_access', 'profile', 'read', 'write'];

/**
 * A real issuer on loopback, with the device flow, client registration, revocation, and refresh tokens that work
 * once. An access token for a `resource` is a JWT with that audience, and any other is opaque.
 */
export async function startIssuer({
  clients = [],
  claims,
  accessSeconds = 3600,
  configuration,
}: IssuerOptions = {}) {
  const { default: Provider } = await import('oidc-provider');
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const lifetime = (_context: unknown, { accountId }: { accountId?: string }) =>
    typeof accessSeconds === 'number' ? accessSeconds : accessSeconds(accountId);
  const provider = new Provider(url, {
    clients: [
      {
        client_id: 'forge',
        application_type: 'native',
        token_endpoint_auth_method: 'none',
        redirect_uris: ['http://127.0.0.1/callback'],
        grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'],
      },
      ...clients,
    ],
    jwks: { keys: [{ ...key, kid: randomUUID() }] },
    cookies: { keys: [randomUUID()] },
    scopes: SCOPES,
    claims: { openid: ['sub', 'preferred_username', 'groups'] },
    conformIdTokenClaims: false,
    findAccount: (_context: unknown, accountId: string) => ({
      accountId,
      claims: () => ({ sub: accountId, preferred_username: accountId, ...claims?.(accountId) }),
    }),
    extraTokenClaims: (_context: unknown, { accountId }: { accountId?: string }) =>
      (accountId && { preferred_username: accountId, ...claims?.(accountId) }) || undefined,
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    ttl: {
      AccessToken: lifetime,
      ClientCredentials: lifetime,
      ...Object.fromEntries(
        ['DeviceCode', 'Grant', 'IdToken', 'Interaction', 'RefreshToken', 'Session'].map((name) => [
          name,
          3600,
        ]),
      ),
    },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context: unknown, audience: string) => ({
          audience,
          scope: 'read write',
          accessTokenFormat: 'jwt',
        }),
      },
    },
    ...configuration,
  });

  async function interact(request: IncomingMessage, response: ServerResponse) {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = String(request.headers['x-user'] ?? issuer.user);
    if (accountId === '') return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(SCOPES.join(' '));
    if (params.resource) grant.addResourceScope(params.resource, 'read write');
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  const handle = provider.callback();
  server.on('request', (request, response) => {
    if (issuer.isDown) response.writeHead(503).end();
    else if (request.url?.startsWith('/interaction/'))
      interact(request, response).catch(() => response.destroy());
    else handle(request, response);
  });
  provider.on('grant.success', ({ oidc }) => issuer.grants.push({ ...oidc.params }));

  const issuer = {
    url,
    provider,
    /** Who a real browser signs in as. It is asked nothing. */
    user: 'ada',
    isDown: false,
    /** The parameters of each request that was given tokens. */
    grants: [] as Record<string, string | undefined>[],
    renewals: (): number => issuer.grants.filter((grant) => grant.grant_type === 'refresh_token').length,
    /** Whose opaque access token an `Authorization` header holds, if it is still good. */
    userOf: async (header = '') =>
      (await provider.AccessToken.find(header.replace('Bearer ', '')))?.accountId,
    /** Goes through the issuer's pages as `user`, or refuses for ''. Returns the address that it is sent on to, unopened. */
    approve: (address: string, user = 'ada') => browse(url, address, user),
    close: () => server.close().closeAllConnections(),
  };
  defer(issuer.close);
  return issuer;
}

/** Follows redirects and submits forms, with cookies of its own, until it leaves the issuer or a page has no form. */
async function browse(origin: string, start: string, user: string): Promise<string> {
  const cookies = new Map<string, string>();
  let address = start;
  let body: URLSearchParams | undefined;
  for (let step = 0; step < 20 && new URL(address).origin === origin; step++) {
    const headers = { cookie: [...cookies.values()].join('; '), 'x-user': user };
    const response = await fetch(address, {
      method: body ? 'POST' : 'GET',
      body,
      headers,
      redirect: 'manual',
    });
    for (const [pair = ''] of response.headers.getSetCookie().map((line) => line.split(';')))
      cookies.set(pair.split('=')[0] ?? '', pair);
    const page = await response.text();
    const location = response.headers.get('location');
    const inputs = [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)];
    const next =
      location ?? (page.includes('type="text"') ? undefined : /<form[^>]* action="([^"]+)"/.exec(page)?.[1]);
    if (!next) break;
    body = location
      ? undefined
      : new URLSearchParams(inputs.map(([, name = '', value = '']) => [name, value]));
    address = new URL(next, address).href;
  }
  return address;
}
