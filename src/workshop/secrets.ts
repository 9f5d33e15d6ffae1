import { ForgeError } from '../domain/errors.ts';
import type { Secrets } from '../domain/secrets.ts';

/** A copy of a JSON value with every secret in its strings masked. */
export function scrubbed(value: unknown, secrets: Secrets): unknown {
  const json = JSON.stringify(value, (_key, inner: unknown) =>
    typeof inner === 'string' ? secrets.scrub(inner) : inner,
  );
  return JSON.parse(json);
}

/** An agent can read `.env`, and what it gives the workshop goes into files that are committed. */
export function refuseSecrets(args: object, secrets: Secrets): void {
  for (const [name, value] of Object.entries(args)) {
    const json = JSON.stringify(value);
    if (secrets.scrub(json) === json) continue;
    throw new ForgeError('invalid', `"${name}" holds the value of a secret, so nothing was done.`, {
      fix: "Leave it out: Forge adds the API's credential to each call itself.",
    });
  }
}
