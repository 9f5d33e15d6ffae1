// The ways in that a spec offers, as a person chooses among them.
import { issuerOf } from '../auth/scheme.ts';
import { schemeOf, signInOf, type Auth } from '../auth/schemes.ts';
import type { Way } from '../domain/control/apis.ts';
import { ForgeError } from '../domain/errors.ts';
import { oneLine } from '../domain/text.ts';

export interface WantedAuth {
  readonly way?: string;
  readonly clientId?: string;
}

/** Each once, under a name that can be typed. */
export function waysOf(choices: readonly Auth[][]): Way[] {
  const ways: Way[] = [];
  const counts = new Map<string, number>();
  for (const auth of choices) {
    const label = oneLine(auth.map(labelOf).join(' Also: '), 200);
    if (ways.some((way) => way.label === label)) continue;
    const name = auth.map((one) => signInOf([one])?.flow ?? one.type).join('+');
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    ways.push({
      name: count === 1 ? name : `${name}-${count}`,
      label,
      auth,
      isSignIn: signInOf(auth) !== undefined,
    });
  }
  return ways;
}

function labelOf(auth: Auth): string {
  const signIn = signInOf([auth]);
  if (!signIn) return schemeOf(auth).setup.secretPrompt(auth);
  return `You sign in at ${issuerOf(signIn)}, ${signIn.flow === 'code' ? 'in your browser' : 'with a code on any device'}.`;
}

/** A client ID alone chooses the first way that has one. */
export function chooseWay(ways: readonly Way[], { way, clientId }: WantedAuth): Way | undefined {
  if (way === undefined && clientId === undefined) return undefined;
  const chosen = ways.find(
    ({ name, auth }) =>
      name === (way ?? name) && (clientId === undefined || auth.some((one) => 'clientId' in one)),
  );
  if (chosen) return chosen;
  const wanted = `${way === undefined ? '' : ` named "${oneLine(way, 40)}"`}${clientId === undefined ? '' : ' that takes a client ID'}`;
  const offered = ways.length > 0 ? `It offers ${ways.map(({ name }) => name).join(', ')}. ` : '';
  throw new ForgeError('invalid', `The spec declares no way in${wanted}.`, {
    fix: `${offered}For a sign-in that it leaves out, add --issuer <url>. For any other way, write the API's "auth" in the config.`,
  });
}
