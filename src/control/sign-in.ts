import type { signInOperations } from '../domain/control/sign-in.ts';
import { ForgeError } from '../domain/errors.ts';
import { isSameProfile, profileNamesOf, profileOf } from '../domain/profile.ts';
import { isSameIssuer, titleOf, type SignInKey } from '../domain/sign-in.ts';
import { oneLine } from '../domain/text.ts';
import { isSameKey, type SignInTarget } from '../signin/targets.ts';
import { confirmInEditor, type ControlRequest, type Handlers } from './handler.ts';

type Which = Partial<Pick<SignInKey, 'kind' | 'name'>>;

export const signInHandlers: Handlers<typeof signInOperations> = {
  'signIn.list': {
    role: 'viewer',
    run: async (_input, { forge: { signIns } }) => ({
      signIns: await Promise.all(signIns.targets().map((target) => signIns.status(target))),
    }),
  },
  'signIn.begin': {
    role: 'admin',
    async run({ flow, redirectUri, ...which }, request) {
      const { forge, person } = request;
      await forge.registry.refresh();
      const target = choose(forge.signIns.targets(), which);
      if (forge.isReplica && (flow ?? target.settings.flow) === 'code')
        throw new ForgeError('invalid', "A browser cannot reach a team gateway's loopback.", {
          fix: 'Run "forge-mcp login" in a checkout, with FORGE_DATABASE_URL set.',
        });
      const issuer = person.via === 'command' ? await forge.signIns.findIssuer(target) : undefined;
      await confirmInEditor(
        request,
        `Sign in to ${titleOf(target.key)}?`,
        describeSignIn(target, issuer, redirectUri),
      );
      const attempt = await forge.signInAttempts.begin(target, { flow, redirectUri, author: person.name });
      if (target.key.kind === 'api' || issuer === undefined || isSameIssuer(issuer, attempt.issuer))
        return attempt;
      forge.signInAttempts.cancel(target.key);
      throw new ForgeError('conflict', `The server named the issuer ${issuer}, and now names another.`, {
        fix: 'Sign in again.',
      });
    },
  },
  'signIn.wait': { role: 'admin', run: ({ id }, { forge, signal }) => forge.signInAttempts.wait(id, signal) },
  'signIn.redirect': {
    role: 'admin',
    run: ({ id, url }, { forge }) => forge.signInAttempts.redirect(id, url),
  },
  'signIn.dismiss': {
    role: 'admin',
    async run(which, { forge }) {
      const target = choose(forge.signIns.targets(), which);
      forge.signInAttempts.cancel(target.key);
      forge.signIns.dismiss(target);
      return {};
    },
  },
  'signIn.logout': { role: 'admin', run: logout },
};

/** An API that has left the settings may still have tokens to revoke. */
async function logout(which: Which, request: ControlRequest) {
  const { signIns, signInAttempts, registry } = request.forge;
  const { config, acceptedConfig } = registry.current;
  const stored = await signIns.storedKeys();
  const inUse = stored.filter((key) => isSameProfile(key, config));
  const keys = [...signIns.targets().map(({ key }) => key), ...inUse].filter(
    (key, index, all) =>
      key.person === undefined && all.findIndex((other) => isSameKey(key, other)) === index,
  );
  const { key } = choose(
    keys.map((one) => ({ key: one })),
    which,
  );
  await confirmInEditor(
    request,
    `Sign out of ${titleOf(key)}?`,
    'Calls to it will fail until somebody signs in again.',
  );
  signInAttempts.cancel(key);
  // Nobody can switch to a profile that was removed, to sign out there.
  const removed = stored.filter(
    (one) => !inUse.includes(one) && !profileNamesOf(acceptedConfig).includes(profileOf(one)),
  );
  for (const one of removed)
    if (isSameKey({ ...one, profile: key.profile }, key)) await signIns.signOut(one, request.person.name);
  return { ...key, ...(await signIns.signOut(key, request.person.name)) };
}

function describeSignIn({ settings, origins }: SignInTarget, issuer = '', redirectUri?: string): string {
  return [
    `Issuer: ${issuer}`,
    ...(settings.scopes?.length ? [`Scopes: ${settings.scopes.join(' ')}`] : []),
    ...(redirectUri === undefined ? [] : [`The code is sent to ${redirectUri}`]),
    `Agents will act at ${origins.join(' and ')} as whoever signs in.`,
  ]
    .map((line) => oneLine(line))
    .join('\n');
}

function choose<One extends { key: SignInKey }>(all: readonly One[], { kind, name }: Which): One {
  const [first, ...others] = all.filter(
    ({ key }) => (name ?? key.name) === key.name && (kind ?? key.kind) === key.kind,
  );
  if (first && others.length === 0) return first;
  const titles = new Intl.ListFormat('en').format(all.map(({ key }) => titleOf(key)));
  if (first)
    throw new ForgeError('invalid', `There are several sign-ins: ${titles}.`, {
      fix: name === undefined ? 'Give the name of one.' : `Write api:${name} or server:${name}.`,
    });
  const subject = name === undefined ? 'No API or server' : `No API or server named "${oneLine(name, 64)}"`;
  throw new ForgeError('not_found', `${subject} has a sign-in in the accepted settings.`, {
    fix:
      all.length > 0
        ? `You can sign in to ${titles}.`
        : 'Give it an "auth" of the type "oauth2" with the "flow" "code" or "device", and run "forge-mcp trust".',
  });
}
