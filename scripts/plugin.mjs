// Makes dist/plugin/, in the Agent Plugins format. It carries its own copy of the command, so it needs only Node.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SCHEMAS = 'https://agent-plugins.org/schemas/1.0.0';
/** What the command and the server load. */
const PROGRAM_FILE = /^(?!panel|extension|uninstall).*\.(c?js|wasm|txt)$/;

export function writePlugin(root) {
  const dist = join(root, 'dist');
  const plugin = join(dist, 'plugin');
  const copy = (from, to) => cpSync(join(root, from), join(plugin, to), { recursive: true });
  const writeJson = (name, value) => writeFileSync(join(plugin, name), `${JSON.stringify(value, null, 2)}\n`);

  copy('dist/chat/skills', 'skills');
  copy('dist/chat/forge.agent.md', 'com.github.copilot/agents/forge.agent.md');
  copy('skills', 'forge-mcp/skills');
  for (const name of readdirSync(dist).filter((one) => PROGRAM_FILE.test(one)))
    copy(`dist/${name}`, `forge-mcp/dist/${name}`);
  copy('dist/chat', 'forge-mcp/dist/chat');
  writeJson('forge-mcp/package.json', { type: 'module' });

  const { version, description, keywords } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  writeJson('plugin.json', {
    $schema: `${SCHEMAS}/plugin.schema.json`,
    name: 'forge',
    version,
    description,
    keywords,
  });
  const args = ['${PLUGIN_ROOT}/forge-mcp/dist/cli.js', 'stdio', '--workshop', '--discover'];
  writeJson('mcp.json', {
    $schema: `${SCHEMAS}/mcp.schema.json`,
    mcpServers: { 'forge-workshop': { type: 'stdio', command: 'node', args } },
  });
}
