import * as z from 'zod';
import { environmentSchema } from '../config.ts';
import { exposureSchema } from '../trust.ts';

const profilesSchema = z.object({
  /** The one in use. It is not among `profiles` if the accepted config has lost it. */
  profile: z.string(),
  /** Those of the accepted config, the default first. */
  profiles: z.array(
    z.object({ name: z.string(), environment: environmentSchema, exposures: z.array(exposureSchema) }),
  ),
});
export type Profiles = z.infer<typeof profilesSchema>;

export const profileOperations = {
  'profiles.list': { input: z.object({}), output: profilesSchema },
  /** A team's gateway has one profile for all of its callers, and switches only with `wholeTeam`. */
  'profiles.use': {
    input: z.object({ name: z.string(), wholeTeam: z.boolean().optional() }),
    output: profilesSchema.extend({
      previous: z.string(),
      /** How many calls wait for approval under other profiles. */
      waiting: z.int(),
      /** Empty for a team's gateway, whose secrets a checkout does not have. */
      missingSecrets: z.array(z.string()),
    }),
  },
};
