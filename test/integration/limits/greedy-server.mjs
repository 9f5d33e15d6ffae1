// An MCP server on stdio with the tool `repeat`. While the workspace has a `page.json`, that is its list of tools.
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const repeat = {
  name: 'repeat',
  inputSchema: { type: 'object', properties: { part: {}, times: {}, bytes: {} } },
};
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'greedy', version: '1' },
  }),
  'tools/list'({ cursor = '' } = {}) {
    const page = existsSync('page.json')
      ? JSON.parse(readFileSync('page.json', 'utf8'))
      : { tools: [repeat] };
    return {
      ...page,
      nextCursor: page.isEndless ? String(Number(cursor) + 1).padEnd(page.padding) : undefined,
    };
  },
  'tools/call': ({ arguments: { part, times = 1 } }) => ({
    content: Array.from({ length: times }, () => part),
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (params?.arguments?.bytes) process.stdout.write(Buffer.alloc(params.arguments.bytes, 'x'));
  else if (id !== undefined)
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result: METHODS[method]?.(params) ?? {} }));
}
