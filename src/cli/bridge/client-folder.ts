import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { load } from 'js-yaml';
import * as z from 'zod';
import { hasForgeFiles, isInside } from '../../workspace/layout.ts';
import { repositoryOf } from '../../workspace/repository.ts';
import { workspaceIn } from '../../workspace/state.ts';
import { readText } from '../../workspace/text.ts';

/**
 * The client's working folder, if it is known for certain. A plugin's server starts in the plugin's own folder, and
 * `PWD` or the parent process may point to another project.
 */
export function clientFolder(env: NodeJS.ProcessEnv, cwd: string): string | undefined {
  const { PLUGIN_ROOT: plugin } = env;
  const isInPlugin = plugin && existsSync(plugin) && isInside(realpathSync(plugin), cwd);
  return isInPlugin ? copilotFolder(env) : cwd;
}

/**
 * `register` names the main checkout for all of a client's sessions. One that runs in a worktree of it works on that
 * worktree's files, unless its branch has none of Forge's.
 */
export function checkoutOfClient(root: string, env: NodeJS.ProcessEnv, cwd = process.cwd()): string {
  const folder = clientFolder(env, cwd);
  const top = folder && existsSync(folder) ? repositoryOf(realpathSync.native(folder)) : undefined;
  const found = top === undefined ? undefined : workspaceIn(top, realpathSync.native(root), env);
  return found !== undefined && hasForgeFiles(found) ? found : root;
}

/** Copilot offers no MCP roots, but notes each session's folder before it starts a server. */
function copilotFolder(env: NodeJS.ProcessEnv): string | undefined {
  const { COPILOT_AGENT_SESSION_ID: session, COPILOT_HOME: home } = env;
  if (!session) return undefined;
  try {
    const text = readText(
      join(home || join(homedir(), '.copilot'), 'session-state', session, 'workspace.yaml'),
    );
    return z.object({ cwd: z.string() }).parse(load(text ?? '')).cwd;
  } catch {
    // The file is Copilot's own, and may change. The agent is then asked for the folder.
    return undefined;
  }
}
