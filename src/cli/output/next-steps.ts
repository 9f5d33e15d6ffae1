import type { SignInStatus } from '../../domain/sign-in.ts';
import type { ControlSession } from '../session.ts';
import { count } from '../../domain/text.ts';
import { next } from './layout.ts';

export function nextToTrust(): string {
  return next('trust', 'review the tools that were changed, or promoted by a teammate');
}

export function nextToPromoteRevisions(names: readonly string[]): string {
  return next(`promote ${names.join(' ')}`, `serve ${count(names.length, 'waiting revision')}`);
}

export function nextToRegister(): string {
  return next('register <client>', 'give the tools to an agent outside VS Code');
}

export function nextToRemakeRevisions(names: readonly string[]): string {
  return next(`update ${names.join(' ')}`, `make ${count(names.length, 'outdated revision')} again`);
}

/** A line for each API that nobody is signed in to, under the profile in use. */
export async function nextToLogIn(
  session: ControlSession,
  isWanted: (status: SignInStatus) => boolean = () => true,
): Promise<string[]> {
  if (session.target.kind === 'gateway') return [];
  const { signIns } = await session.call('signIn.list', {});
  return signIns
    .filter((one) => one.kind === 'api' && one.state !== 'signed-in' && isWanted(one))
    .map(({ name }) => next(signIns.length > 1 ? `login ${name}` : 'login', 'sign in'));
}
