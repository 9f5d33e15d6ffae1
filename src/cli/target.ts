import type { OperationName } from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import { needsOnlyStore, parseGatewayUrl } from '../domain/team.ts';
import { cleanValue } from '../workspace/env-file.ts';

/** What a command works on: the workspace's own store, a team's database, or a team's gateway over HTTP. */
export type CommandTarget =
  | { readonly kind: 'workspace' }
  | { readonly kind: 'database' }
  | { readonly kind: 'gateway'; readonly url: string };

export function targetOf(env: NodeJS.ProcessEnv): CommandTarget {
  if (env.FORGE_DATABASE_URL?.trim()) return { kind: 'database' };
  const url = gatewayUrlOf(env);
  return url === undefined ? { kind: 'workspace' } : { kind: 'gateway', url };
}

/** Never from `.env`: a workspace file must not say where a key goes. */
function gatewayUrlOf(env: NodeJS.ProcessEnv): string | undefined {
  const url = cleanValue(env.FORGE_TEAM_URL);
  return url && parseGatewayUrl(url, 'FORGE_TEAM_URL');
}

/** Where an MCP client's calls go, if that is a team's gateway. */
export function callingGatewayOf(env: NodeJS.ProcessEnv): { url: string; agentKey: string } | undefined {
  const url = gatewayUrlOf(env);
  if (url !== undefined) return { url, agentKey: gatewayKey(env, 'FORGE_MCP_KEY') };
  if (targetOf(env).kind === 'workspace') return undefined;
  throw new ForgeError(
    'invalid',
    "FORGE_DATABASE_URL is set, and a client reaches a team's tools through its gateway.",
    {
      fix: "Set FORGE_TEAM_URL to the gateway's address, or unset FORGE_DATABASE_URL to use this workspace's own server.",
    },
  );
}

export function gatewayKey(env: NodeJS.ProcessEnv, variable: 'FORGE_MCP_KEY' | 'FORGE_ADMIN_KEY'): string {
  const key = cleanValue(env[variable]);
  if (key !== undefined && /^[ -~]+$/.test(key)) return key;
  throw new ForgeError('unauthorized', `FORGE_TEAM_URL is set, and ${variable} holds no key.`, {
    fix: `Set it to your key that ${variable === 'FORGE_MCP_KEY' ? 'calls tools' : 'decides'} on that gateway.`,
  });
}

/** A replica has the published tools, and the secrets that an undo is sent with. */
const PUBLISHED_TOOL_OPERATIONS = /^(status|tools|tool|search|undo\..*)$/;

export function refuseOnGateway(name: OperationName): void {
  if (!needsOnlyStore(name) && !PUBLISHED_TOOL_OPERATIONS.test(name)) throw needsDatabaseError();
}

export function needsDatabaseError(): ForgeError {
  return new ForgeError(
    'invalid',
    "FORGE_TEAM_URL is set, and a team's gateway does not do this over HTTP.",
    {
      fix: "Unset it to work on this workspace, or set FORGE_DATABASE_URL to work on the team's database.",
    },
  );
}
