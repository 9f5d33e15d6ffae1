import * as z from 'zod';
import { underWhich } from './text.ts';

/** Whose sign-in is meant, and to what. Without `person` it is the workspace's own. */
export const signInKeySchema = z.object({
  kind: z.enum(['api', 'server']),
  name: z.string(),
  person: z.string().optional(),
  /** Absent for the default. */
  profile: z.string().optional(),
});
export type SignInKey = z.infer<typeof signInKeySchema>;

/** Who the API takes the caller to be. */
export const accountSchema = z.object({
  /** The same whenever one user signs in. Where the issuer does not say who that is, new at each sign-in. */
  id: z.string(),
  /** A user name or an email address, in the issuer's words. */
  label: z.string().optional(),
});
export type Account = z.infer<typeof accountSchema>;

/** A sign-in that waits for the person. */
export const signInAttemptSchema = z.object({
  id: z.string(),
  flow: z.enum(['code', 'device']),
  issuer: z.string(),
  /** The address to open. */
  url: z.string(),
  /** For the device flow: what the person enters or compares there. */
  userCode: z.string().optional(),
  /** For the code flow: where the browser is sent afterwards. */
  redirectUri: z.string().optional(),
  expiresAt: z.string(),
});
export type SignInAttempt = z.infer<typeof signInAttemptSchema>;

/** It holds no token. */
export const signInStatusSchema = signInKeySchema.extend({
  flow: z.enum(['code', 'device']),
  /** Where the tokens are sent. */
  origin: z.string(),
  /** Absent for a server whose issuer has not been discovered yet. */
  issuer: z.string().optional(),
  /** `ended` is a sign-in that the issuer no longer honours. `problem` says why. */
  state: z.enum(['signed-in', 'signed-out', 'ended']),
  account: accountSchema.optional(),
  signedInAt: z.string().optional(),
  problem: z.string().optional(),
  /** When a call first failed for want of this sign-in. While it is set, the person is shown a card. */
  neededSince: z.string().optional(),
});
export type SignInStatus = z.infer<typeof signInStatusSchema>;

/** The store's collection of sign-ins. An export leaves it out unless asked. */
export const SIGN_INS = 'accounts';

export function titleOf(key: SignInKey): string {
  return `the ${key.kind === 'api' ? 'API' : 'server'} "${key.name}"${underWhich(key)}`;
}

/** The line of a request that says whose it is. An approval is void once that changes. */
export function describeAccount({ id, label }: Account): string {
  return `Sent as ${label ?? 'the user who signed in'} (account ${id}).`;
}

export function loginCommandOf({ name }: SignInKey): string {
  return name === 'default' ? 'forge-mcp login' : `forge-mcp login ${name}`;
}

export function isSameIssuer(one: string, other: string): boolean {
  return one.replace(/\/$/, '') === other.replace(/\/$/, '');
}
