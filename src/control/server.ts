import { learnSecrets } from '../core/follow.ts';
import { AGENT } from '../core/keyring.ts';
import type { Output } from '../domain/control/operations.ts';
import type { builtinOperations, serverOperations } from '../domain/control/server.ts';
import { ForgeError } from '../domain/errors.ts';
import { missingProfile } from '../domain/profile.ts';
import { listedTools } from '../mcp/providers/served.ts';
import type { Snapshot } from '../registry/registry.ts';
import { retirementNotices } from '../registry/retirement.ts';
import { acceptConfig } from '../trust/accept.ts';
import { movedNotices } from '../trust/earlier-state.ts';
import { secretNamesOf } from '../trust/exposure.ts';
import { isSameConfig } from '../trust/review.ts';
import { worktreeNotices } from '../trust/worktree.ts';
import { editConfig, readConfig } from '../workspace/config.ts';
import { LOCAL_CONFIG_FILE } from '../workspace/layout.ts';
import { confirmInEditor, type ControlRequest, type Handlers } from './handler.ts';

const CHARACTERS_PER_TOKEN = 4;

export const serverHandlers: Handlers<typeof serverOperations> = {
  status: {
    role: 'viewer',
    async run(_input, { forge }) {
      const snapshot = forge.registry.current;
      const listed = listedTools(forge, AGENT).map(({ name, description, inputSchema }) => ({
        name,
        description,
        inputSchema,
      }));
      const warnings = forge.store.warnings().map((message) => ({ severity: 'warning' as const, message }));
      return {
        root: forge.isReplica ? '' : forge.root,
        environment: snapshot.config.environment,
        profile: snapshot.config.profile,
        port: snapshot.config.port,
        config: forge.isReplica && snapshot.isConfigAccepted ? 'accepted' : configStateOf(snapshot),
        secrets: secretNamesOf(snapshot.files.config ?? snapshot.acceptedConfig),
        listing: {
          bySearch: forge.search.isListing,
          served: forge.search.entries.size,
          tokens: Math.round(JSON.stringify(listed).length / CHARACTERS_PER_TOKEN),
        },
        diagnostics: [
          ...warnings,
          ...profileNotices(snapshot),
          ...snapshot.files.diagnostics,
          ...retirementNotices(snapshot.entries.values()),
          ...(forge.isReplica ? [] : worktreeNotices(forge.registry, forge.env)),
          ...(await movedNotices(forge)),
        ],
        heldBy: forge.clients.hasEditor ? 'editor' : forge.clients.isHeld ? 'bridge' : undefined,
        heldIn: {
          here: forge.clients.holders.some(({ worktree }) => worktree === forge.registry.worktree),
          elsewhere: forge.clients.holders.some(({ worktree }) => worktree !== forge.registry.worktree),
        },
      };
    },
  },
  'secrets.missing': {
    role: 'viewer',
    run: async (_input, { forge }) => ({ names: await missingSecretsOf(forge) }),
  },
  whoami: {
    role: 'viewer',
    async run(_input, { forge, person }) {
      return { name: person.name, role: person.role, agents: forge.keyring.agentsOf(person) };
    },
  },
  connection: {
    role: 'admin',
    async run(_input, request) {
      requireOwnMachine(request);
      return { agentKey: request.forge.keys.agentKey };
    },
  },
  release: {
    role: 'admin',
    async run(_input, request) {
      requireOwnMachine(request);
      const { clients, registry } = request.forge;
      const own = clients.holders.filter((one) => one.kind === 'serve' && one.worktree === registry.worktree);
      for (const client of own) client.send({ type: 'released' });
      return { ended: own.length };
    },
  },
  shutdown: {
    role: 'admin',
    async run(_input, request) {
      requireOwnMachine(request);
      request.stop();
      return {};
    },
  },
  'editor.reply': {
    role: 'admin',
    async run(reply, { forge, person }) {
      if (person.via !== 'editor')
        throw new ForgeError('forbidden', 'Only an editor answers for the editor.');
      forge.clients.reply(reply);
      return {};
    },
  },
  'editor.secretsChanged': {
    role: 'admin',
    async run(_input, { forge }) {
      forge.editorValues.forget();
      await learnSecrets(forge);
      forge.clients.publish({ type: 'changed', what: 'workspace' });
      return {};
    },
  },
};

function profileNotices({ config, profile }: Snapshot): Output<'status'>['diagnostics'] {
  if (!config.isProfileMissing) return [];
  const { message, fix } = missingProfile(profile).diagnostic;
  return [{ severity: 'error', message, fix }];
}

/** Of the profile in use. */
export async function missingSecretsOf({ registry, secrets }: ControlRequest['forge']): Promise<string[]> {
  const names = secretNamesOf(registry.current.config);
  const values = await Promise.all(names.map((name) => secrets.find(name)));
  return names.filter((_name, index) => values[index] === undefined);
}

/** For what only the workspace's own user may do, and not someone with a named key. */
export function requireOwnMachine({ forge, person }: ControlRequest): void {
  if (forge.isReplica || person.via === 'named') {
    throw new ForgeError('forbidden', 'A key that decides cannot do this.', {
      fix: 'To call tools, use a calling key on /mcp.',
    });
  }
}

function configStateOf({ acceptedConfig, isConfigAccepted, files }: Snapshot): Output<'status'>['config'] {
  if (files.configError) return 'broken';
  if (!files.config) return 'missing';
  if (!isConfigAccepted) return 'unaccepted';
  return isSameConfig(files.config, acceptedConfig) ? 'accepted' : 'changed';
}

export const builtinHandlers: Handlers<typeof builtinOperations> = {
  builtins: {
    role: 'admin',
    async run(wanted, request) {
      const { registry, store } = request.forge;
      const switches = Object.entries(wanted);
      if (switches.length === 0) return registry.current.config.builtins;
      const { root } = registry;
      const detail = switches.map(([name, isOn]) => `${name}: ${isOn ? 'on' : 'off'}`).join('\n');
      await confirmInEditor(request, 'Switch built-in tools?', detail);

      return registry.change(async ({ acceptedConfig: accepted }) => {
        editConfig(
          root,
          switches.map(([name, value]) => ({ path: ['builtins', name], value })),
        );
        const saved: Record<string, unknown> = readConfig(root)?.builtins ?? {};
        const overruled = switches.find(([name, isOn]) => saved[name] !== isOn);
        if (overruled) {
          throw new ForgeError('conflict', `It overrules "builtins.${overruled[0]}".`, {
            file: LOCAL_CONFIG_FILE,
            fix: 'Remove the setting there, and switch again.',
          });
        }
        // Built on the accepted config, so that whatever else the file holds still waits for trust.
        const builtins = { ...accepted.builtins, ...wanted };
        await acceptConfig(store, { ...accepted, builtins }, request.person.name);
        return builtins;
      });
    },
  },
};
