import type { Forge } from '../core/forge.ts';
import { assess, needsApproval } from '../gateway/risk.ts';
import type { GatewayTool } from '../gateway/tool.ts';
import { secretNamesOf } from '../trust/exposure.ts';
import { askUser, waitForUser } from './ask-user.ts';
import { areScriptsOn, scriptTools } from './scripts.ts';
import { searchToolsFor } from './search/tools.ts';
import { terminalTools } from './terminal/tools.ts';

export function installBuiltins(forge: Forge): void {
  const { catalog, registry, search } = forge;
  catalog.addBuiltins(
    { tools: scriptTools(forge), isEnabled: () => areScriptsOn(forge) },
    { tools: [askUser(forge)], isEnabled: () => registry.current.config.builtins.askUser },
    { tools: [waitForUser(forge)], isEnabled: () => true, isListed: () => couldAnyCallWait(forge) },
    { tools: terminals(forge), isEnabled: () => registry.current.config.builtins.terminal },
    // They are listed separately for each key, since their description names what that key can find.
    { tools: searchToolsFor(forge), isEnabled: () => search.isListing, isListed: () => false },
  );
}

function terminals({ root, stateDir, env, secrets, registry, clients, isReplica }: Forge): GatewayTool[] {
  // On a team's gateway they would open a shell on the server.
  if (isReplica) return [];
  return terminalTools({
    root,
    stateDir,
    env,
    secrets,
    clients,
    worktree: registry.worktree,
    secretNames: () => secretNamesOf(registry.current.acceptedConfig),
    resultBytes: () => registry.current.config.limits.resultBytes,
  });
}

function couldAnyCallWait(forge: Forge): boolean {
  const { catalog, registry, keyring } = forge;
  const { config } = registry.current;
  if (config.builtins.askUser || config.builtins.terminal) return true;
  // A plan may be rated higher than the tool that made it.
  if (areScriptsOn(forge) || catalog.hasScriptTool()) return true;
  const userRole = keyring.hasViewer ? 'viewer' : 'developer';
  const context = { userId: '', projectId: '', environment: config.environment, userRole } as const;
  return catalog.promoted().some((tool) => needsApproval(tool, assess(tool, config.risk, context), config));
}
