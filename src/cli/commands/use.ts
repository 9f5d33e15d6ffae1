import { Argument, Option } from 'commander';
import { whatItGets } from '../../domain/changes.ts';
import type { Profiles } from '../../domain/control/profiles.ts';
import { describe } from '../../domain/errors.ts';
import { missingProfile } from '../../domain/profile.ts';
import { count } from '../../domain/text.ts';
import type { Exposure } from '../../domain/trust.ts';
import { CONFIG_FILE } from '../../workspace/layout.ts';
import { defineCommand } from '../command.ts';
import { warning } from '../output/diagnostics.ts';
import { done, next, paragraphs, section, table } from '../output/layout.ts';
import { nextToLogIn } from '../output/next-steps.ts';

export const use = defineCommand<{ wholeTeam?: boolean }>({
  name: 'use',
  summary: 'Switch to a profile, or show them',
  details:
    'Every call from now on goes where the profile says, also those of connected agents. "default" is the config without a profile. An attached editor asks you to confirm.',
  arguments: [new Argument('[profile]', 'one of "profiles" in the accepted config, or "default"')],
  options: [new Option('--whole-team', "switch a team's gateway, for everybody who calls it")],
  examples: ['use', 'use staging', 'use default'],
  async run({ session, words: [name], options: { wholeTeam } }) {
    if (name === undefined) {
      const all = await session.call('profiles.list', {});
      return { json: all, lines: () => describeAll(all) };
    }
    const output = await session.call('profiles.use', { name, wholeTeam });
    const { previous, profiles, waiting, missingSecrets } = output;
    const exposures = profiles.find((one) => one.name === name)?.exposures ?? [];
    const logins = exposures.some(({ isIssuer }) => isIssuer) ? await nextToLogIn(session) : [];
    const lines = (): string[] =>
      paragraphs(
        [done(previous === name ? `${name} is already in use.` : `Switched from ${previous} to ${name}.`)],
        section(
          'Where calls go',
          table(
            exposures.map((one) => [destinationOf(one)]),
            { indent: true },
          ),
        ),
        [
          ...missingSecrets.map((secret) =>
            warning(`${secret} is not set. Put ${secret}=… in .env or in the environment.`),
          ),
          ...(waiting > 0
            ? [
                warning(
                  `Waiting under another profile, and not to be approved under this one: ${count(waiting, 'call')}.`,
                ),
              ]
            : []),
        ],
        logins,
      );
    return { json: output, lines };
  },
});

/** Without the API's name, since "default" would read as the profile's. */
const destinationOf = (exposure: Exposure): string => `${exposure.origin} ${whatItGets(exposure)}`;

function describeAll({ profile, profiles }: Profiles): string[] {
  const rows = profiles.flatMap(({ name, environment, exposures }) => {
    const [first = '', ...others] = exposures.map(destinationOf);
    return [
      [`${name === profile ? '*' : '-'} ${name}`, environment, first],
      ...others.map((one) => ['', '', one]),
    ];
  });
  const isMissing = profiles.every(({ name }) => name !== profile);
  return paragraphs(table(rows, { heading: ['PROFILE', 'ENVIRONMENT', 'WHERE CALLS GO'] }), [
    isMissing ? warning(describe(missingProfile(profile).diagnostic)) : `${profile} is in use.`,
    isMissing || profiles.length > 1
      ? next('use <profile>', 'switch')
      : `To have others, add "profiles" to ${CONFIG_FILE}.`,
  ]);
}
