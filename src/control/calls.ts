import { learnSecrets } from '../core/follow.ts';
import { AGENT } from '../core/keyring.ts';
import type { toolOperations } from '../domain/control/tools.ts';
import { ForgeError } from '../domain/errors.ts';
import { didYouMean } from '../domain/text.ts';
import { validate } from '../gateway/preflight.ts';
import { Refusal } from '../gateway/result.ts';
import type { Handlers } from './handler.ts';
import { requireOwnMachine } from './server.ts';

export const callHandlers: Handlers<Pick<typeof toolOperations, 'call' | 'preview' | 'log'>> = {
  call: {
    role: 'admin',
    async run({ name, arguments: args }, request) {
      requireOwnMachine(request);
      const { forge, person, signal, progress } = request;
      if (forge.isOneShot) await learnSecrets(forge);
      // A call from the command or the sidebar has the rights of the agents' key, and no more.
      const caller = { ...AGENT, name: person.name };
      return forge.pipeline.gateway.call(name, args, { caller, signal, progress, timeoutSeconds: Infinity });
    },
  },
  preview: {
    role: 'viewer',
    async run({ name, arguments: args }, request) {
      requireOwnMachine(request);
      const { catalog, registry, secrets } = request.forge;
      const entry = await registry.find(name);
      const tool = entry ? catalog.toolOf(entry.definition) : await catalog.find(name);
      if (!tool) {
        throw new ForgeError(
          'not_found',
          `There is no tool "${name}".${didYouMean(name, [...registry.current.entries.keys()])}`,
        );
      }
      try {
        const plan = await tool.plan(await validate(tool, args), AGENT);
        return { request: secrets.scrub(plan.describe()) };
      } catch (error) {
        throw error instanceof Refusal
          ? new ForgeError('invalid', error.message, { faults: error.faults })
          : error;
      }
    },
  },
  log: { role: 'viewer', run: async (query, { forge }) => ({ calls: await forge.store.calls.list(query) }) },
};
