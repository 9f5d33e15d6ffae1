import type { profileOperations, Profiles } from '../domain/control/profiles.ts';
import { ForgeError } from '../domain/errors.ts';
import { isSame } from '../domain/json.ts';
import { everyProfile, profileNamesOf, profileOf, underProfile } from '../domain/profile.ts';
import { didYouMean, oneLine } from '../domain/text.ts';
import { CHOICE_ID, type Snapshot } from '../registry/registry.ts';
import { auditEntry } from '../store/store.ts';
import { exposuresOf } from '../trust/exposure.ts';
import { CONFIG_FILE } from '../workspace/layout.ts';
import { chosenSafeguards } from './consent.ts';
import { confirmInEditor, describeExposures, type ControlRequest, type Handlers } from './handler.ts';
import { missingSecretsOf } from './server.ts';

export const profileHandlers: Handlers<typeof profileOperations> = {
  'profiles.list': { role: 'viewer', run: async (_input, { forge }) => profilesOf(forge.registry.current) },
  'profiles.use': {
    role: 'admin',
    async run({ name, wholeTeam }, request) {
      const { registry, pipeline, databaseUrl } = request.forge;
      const shown = await registry.refresh();
      if (!profileNamesOf(shown.acceptedConfig).includes(name)) throw unknownProfile(name, shown);
      if (name !== shown.profile) {
        if (databaseUrl !== undefined && !wholeTeam)
          throw new ForgeError(
            'forbidden',
            `This is a team's gateway, so the calls of all its agents would move from "${shown.profile}" to "${name}".`,
            { fix: 'If you mean that, add --whole-team. To switch only for yourself, use your own server.' },
          );
        await switchTo(name, shown, request);
      }
      const waiting = (await pipeline.approvals.pending()).filter((one) => profileOf(one) !== name);
      return {
        ...profilesOf(registry.current),
        previous: shown.profile,
        waiting: waiting.length,
        missingSecrets: databaseUrl === undefined ? await missingSecretsOf(request.forge) : [],
      };
    },
  },
};

async function switchTo(name: string, shown: Snapshot, request: ControlRequest): Promise<void> {
  const { registry, store } = request.forge;
  const config = underProfile(shown.acceptedConfig, name);
  await confirmInEditor(
    request,
    `Switch from the profile ${shown.profile} to ${name}?`,
    [...describeExposures(exposuresOf(config)), ...chosenSafeguards(config)].join('\n'),
  );
  await registry.change(({ acceptedConfig, profile }) => {
    if (!isSame(acceptedConfig, shown.acceptedConfig))
      throw new ForgeError('conflict', 'Other settings were accepted meanwhile, so nothing was switched.', {
        fix: 'Switch again.',
      });
    const entry = auditEntry(request.person.name, 'use profile', `${name}, after ${profile}`);
    return store.profile.put(CHOICE_ID, { name }, entry);
  });
}

function profilesOf({ acceptedConfig, profile }: Snapshot): Profiles {
  const profiles = everyProfile(acceptedConfig).map((config) => ({
    name: profileOf(config),
    environment: config.environment,
    exposures: exposuresOf({ ...config, model: undefined }),
  }));
  return { profile, profiles };
}

function unknownProfile(name: string, { acceptedConfig, files }: Snapshot): ForgeError {
  if (files.config && profileNamesOf(files.config).includes(name))
    return new ForgeError('forbidden', `The profile "${name}" has not been accepted yet.`, {
      fix: 'Review it with "forge-mcp trust".',
    });
  const names = profileNamesOf(acceptedConfig);
  return new ForgeError(
    'not_found',
    `There is no profile "${oneLine(name, 64)}".${didYouMean(name, names)}`,
    {
      fix: names.length > 1 ? `Use one of: ${names.join(', ')}.` : `Add it to "profiles" in ${CONFIG_FILE}.`,
    },
  );
}
