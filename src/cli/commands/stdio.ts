import { Option } from 'commander';
import { defineCommand } from '../command.ts';
import { tell } from '../output/streams.ts';
import { callingGatewayOf } from '../target.ts';

export const stdio = defineCommand<{ workshop?: boolean }>({
  name: 'stdio',
  summary: "Bridge a stdio MCP client to the workspace's server",
  details:
    'It starts the server if none runs, and outlives its restarts. Standard output carries protocol only. With FORGE_TEAM_URL it bridges to that gateway.',
  options: [new Option('--workshop', 'bridge the authoring tools')],
  examples: ['stdio --workspace ~/shop', 'stdio --workshop'],
  async run({ session, options: { workshop, json }, misuse }) {
    if (json) misuse('stdio has no --json');
    if (process.stdin.isTTY)
      tell(['This is for an MCP client to run; "forge-mcp register" sets one up. Ctrl-C stops.']);
    const { bridgeStdio } = await import('../bridge/stdio.ts');
    // Forging stays on the developer's own server, whatever gateway the team has.
    if (workshop) await bridgeStdio(session.root, '/mcp/workshop');
    else await bridgeStdio(session.root, '/mcp', callingGatewayOf(process.env));
    return undefined;
  },
});
