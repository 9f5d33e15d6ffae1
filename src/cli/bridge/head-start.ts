import { statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { startEarly } from '../../client/spawn.ts';
import { findWorkspaceRoot } from '../../workspace/layout.ts';
import { SERVER_SCRIPT } from '../constants.ts';

/**
 * For `stdio`, starts the server before the rest of the command is loaded, so that the two starts overlap. In any doubt
 * it leaves that to the bridge.
 */
export function giveServerHeadStart([command, ...args]: readonly string[], env: NodeJS.ProcessEnv): void {
  if (command !== 'stdio' || env.FORGE_TEAM_URL || env.FORGE_DATABASE_URL) return;
  try {
    const options = { workspace: { type: 'string' }, workshop: { type: 'boolean' } } as const;
    const root = parseArgs({ args, options }).values.workspace ?? findWorkspaceRoot(process.cwd());
    if (root && statSync(root).isDirectory()) startEarly({ root, serverScript: SERVER_SCRIPT, env });
  } catch {
    // The command meets the same error, and explains it.
  }
}
