import { addKey, revokeKey, shownKey } from '../core/keyring.ts';
import type { OwnCredential } from '../domain/caller.ts';
import { apisOf, authsOf, type Config } from '../domain/config.ts';
import type { keyOperations } from '../domain/control/keys.ts';
import type { ParsedInput } from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import { DEFAULT_PROFILE } from '../domain/profile.ts';
import { didYouMean, underWhich } from '../domain/text.ts';
import { confirmInEditor, type Handlers } from './handler.ts';

export const keyHandlers: Handlers<typeof keyOperations> = {
  'keys.add': {
    role: 'admin',
    async run(given, request) {
      const { store, keyring, registry } = request.forge;
      const { config, profile } = registry.current;
      const own = { profile: profile === DEFAULT_PROFILE ? undefined : profile };
      const wanted = { ...given, credentials: given.credentials?.map((one) => ({ ...one, ...own })) };
      const author = request.person.name;
      checkApis(wanted.credentials ?? [], config);
      const rights = rightsOf(wanted);
      await confirmInEditor(request, `Make the key "${wanted.name}"?`, `It ${rights}.`);
      const added = await addKey(store, { ...wanted, createdBy: author }, `${wanted.name}, which ${rights}`);
      await keyring.load(store);
      return added;
    },
  },
  'keys.list': {
    role: 'admin',
    run: async (_input, { forge }) => ({ keys: (await forge.store.keys.list()).map(shownKey) }),
  },
  'keys.revoke': {
    role: 'admin',
    async run({ name }, { forge: { store, keyring, pipeline }, person }) {
      const { keyId } = await revokeKey(store, name, person.name);
      await keyring.load(store);
      for (const { id, owner } of await pipeline.approvals.pending()) {
        if (owner.keyId === keyId)
          await pipeline.approvals.withdraw(id, person.name, "Its caller's key was revoked.");
      }
      return {};
    },
  },
  audit: {
    role: 'viewer',
    run: async ({ limit }, { forge }) => ({ entries: await forge.store.audit.list(limit) }),
  },
};

function rightsOf({ purpose, role, owner, credentials = [] }: ParsedInput<'keys.add'>): string {
  return [
    `${purpose === 'call' ? 'calls tools' : 'decides'} as ${role}`,
    ...(owner === undefined ? [] : [`for ${owner}`]),
    ...credentials.map((one) => `with ${one.secret} for the API ${one.api}${underWhich(one)}`),
  ].join(', ');
}

/** A misspelt API would leave the key on the shared credential, unnoticed. */
function checkApis(credentials: readonly OwnCredential[], config: Config): void {
  const names = [...apisOf(config)].filter(([, api]) => authsOf(api).length > 0).map(([name]) => name);
  const unknown = credentials.find(({ api }) => !names.includes(api))?.api;
  if (unknown === undefined) return;
  throw new ForgeError(
    'invalid',
    `The accepted settings have no API named "${unknown}" that takes a credential.${didYouMean(unknown, names)}`,
  );
}
