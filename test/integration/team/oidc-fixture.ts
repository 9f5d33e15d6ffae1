import assert from 'node:assert/strict';
import { auth, type OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { OAuthClientInformationMixed, OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import { openBrowser } from '../../support/browser.ts';
import { defer } from '../../support/cleanup.ts';
import { startIssuer } from '../../support/issuer.ts';
import { connectOver } from '../../support/mcp.ts';
import { query, startPostgres } from '../../support/postgres.ts';
import { freePort } from '../../support/processes.ts';
import { balance, openTeam } from './fixture.ts';

export type OidcTeam = Awaited<ReturnType<typeof openOidcTeam>>;

export const CLIENT_SECRET = 'ui-secret-5c1e9a7b3d0f2468';
export const ENCRYPTION_KEY = 'k7Qm2xVb9Lr4Tz8Nc1Wd6Hy3Fs5Jp0Ae';
const GROUPS: Record<string, string[]> = { ada: ['ops'], vi: ['audit'], eve: ['sales'] };

interface Options {
  replicas: number;
  /** Given the address of the API's own issuer. */
  settings?: (apiIssuer: string) => object;
  variables?: NodeJS.ProcessEnv;
}

/** Replicas behind nginx, with one issuer for the team and another for the API. */
export async function openOidcTeam(context: Mocha.Context, { replicas, settings, variables }: Options) {
  const browser = await openBrowser(context);
  const ports = await Promise.all(Array.from({ length: replicas }, async () => ({ port: await freePort() })));
  const gateway = await balance(context, ports);
  const grant_types = ['authorization_code', 'refresh_token'];
  const client = (client_id: string, path: string, rest: object) => ({
    clients: [{ client_id, grant_types, redirect_uris: [gateway.url + path], ...rest }],
  });
  const issuer = await startIssuer({
    ...client('forge-ui', '/ui/callback', { client_secret: CLIENT_SECRET }),
    claims: (user) => ({ groups: GROUPS[user] ?? ['eng'] }),
    accessSeconds: (user) => (user === 'brief' ? 3 : 3600),
  });
  const apiIssuer = await startIssuer(
    client('shop', '/ui/accounts/default/callback', {
      token_endpoint_auth_method: 'none',
      grant_types: [...grant_types, 'urn:ietf:params:oauth:grant-type:device_code'],
    }),
  );
  const team = await openTeam(await startPostgres(context), {
    replicas: 0,
    settings: settings?.(apiIssuer.url),
    variables: {
      FORGE_TEAM_URL: gateway.url,
      FORGE_OIDC_ISSUER: issuer.url,
      FORGE_OIDC_CLIENT_ID: 'forge-ui',
      FORGE_OIDC_CLIENT_SECRET: CLIENT_SECRET,
      FORGE_ENCRYPTION_KEY: ENCRYPTION_KEY,
      ...variables,
    },
  });
  team.replicas.push(...(await Promise.all(ports.map((port) => team.machine.serve(port)))));
  const serverUrl = new URL(`${gateway.url}/mcp`);

  /** The official client, which is given nothing but the URL. */
  async function signInClient(user: string) {
    const kept: {
      client?: OAuthClientInformationMixed;
      tokens?: OAuthTokens;
      verifier?: string;
      code?: string;
    } = {};
    const redirectUrl = `${gateway.url}/client`;
    const authProvider: OAuthClientProvider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl], grant_types, token_endpoint_auth_method: 'none' },
      clientInformation: () => kept.client,
      saveClientInformation: (information) => void (kept.client = information),
      tokens: () => kept.tokens,
      saveTokens: (tokens) => void (kept.tokens = tokens),
      codeVerifier: () => kept.verifier!,
      saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
      async redirectToAuthorization({ href }) {
        kept.code = new URL(await issuer.approve(href, user)).searchParams.get('code')!;
      },
    };
    const transport = () => new StreamableHTTPClientTransport(serverUrl, { authProvider });
    const first = transport();
    await assert.rejects(connectOver(first), /Unauthorized/);
    await first.finishAuth(kept.code!);
    return {
      connect: () => connectOver(transport()),
      token: () => kept.tokens!.access_token,
      renew: () => auth(authProvider, { serverUrl }),
    };
  }

  async function visit(address = `${gateway.url}/ui`) {
    const window = await browser.newContext({ viewport: { width: 900, height: 600 } });
    defer(() => window.close());
    const page = await window.newPage();
    await page.goto(address);
    return page;
  }

  return {
    ...team,
    gateway,
    issuer,
    apiIssuer,
    signInClient,
    visit,
    /** Every row of every table. */
    async everythingStored() {
      const sql = `select query_to_xml(format('select * from %I.%I', schemaname, relname), true, false, '') from pg_stat_user_tables`;
      return JSON.stringify(await query(team.databaseUrl, sql));
    },
    /** Opens an address in a new browser, and signs in through the issuer. */
    async visitAs(user: string, address?: string) {
      const page = await visit(address);
      issuer.user = user;
      await page.getByRole('link', { name: /^Sign in with/ }).click();
      await page.getByRole('button', { name: 'Sign out' }).or(page.getByRole('alert')).first().waitFor();
      return page;
    },
  };
}
