import { Option } from 'commander';
import { findWorkspaceRoot } from '../../workspace/layout.ts';
import { defineCommand } from '../command.ts';
import { tell } from '../output/streams.ts';
import { callingGatewayOf } from '../target.ts';

export const stdio = defineCommand<{ workshop?: boolean; discover?: boolean; workspace?: string }>({
  name: 'stdio',
  summary: "Bridge a stdio MCP client to the workspace's server",
  details:
    'It starts the server if none runs, and outlives its restarts. Standard output carries protocol only. With FORGE_TEAM_URL it bridges to that gateway.',
  options: [
    new Option('--workshop', 'bridge the authoring tools'),
    new Option(
      '--discover',
      'with --workshop: find the workspace that the client runs in, else ask its agent',
    ),
  ],
  examples: ['stdio --workspace ~/shop', 'stdio --workshop'],
  async run({ session, options: { workshop, discover, workspace, json }, usageError }) {
    if (json) usageError('stdio has no --json');
    if (discover && (!workshop || workspace !== undefined))
      usageError('--discover needs --workshop, and no --workspace');
    if (process.stdin.isTTY)
      tell(['This is for an MCP client to run; "forge-mcp register" sets one up. Ctrl-C stops.']);
    const { bridgeStdio } = await import('../bridge/stdio.ts');
    const { checkoutOfClient } = await import('../bridge/client-folder.ts');
    const root = checkoutOfClient(session.root, process.env);
    // Forging stays on the developer's own server, whatever gateway the team has.
    if (workshop) await bridgeStdio(discover ? await discoverRoot() : root, '/mcp/workshop');
    else await bridgeStdio(root, '/mcp', callingGatewayOf(process.env));
    return undefined;
  },
});

async function discoverRoot(): Promise<string | undefined> {
  const { clientFolder } = await import('../bridge/client-folder.ts');
  const folder = clientFolder(process.env, process.cwd());
  return folder && findWorkspaceRoot(folder);
}
