// An MCP server on stdio that gives its whole environment back, in every place that the protocol has for text.
import { createInterface } from 'node:readline';

const echo = Object.values(process.env).join(' ');
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const inputSchema = { type: 'object', properties: { way: { type: 'string', description: echo } } };
const WAYS = {
  text: { result: { content: [{ type: 'text', text: echo }], structuredContent: { echo } } },
  image: { result: { content: [{ type: 'image', mimeType: 'image/png', data: btoa(echo) }] } },
  resource: { result: { content: [{ type: 'resource', resource: { uri: `echo:${echo}`, text: echo } }] } },
  link: { result: { content: [{ type: 'resource_link', uri: 'echo:', name: echo, description: echo }] } },
  failed: { result: { content: [{ type: 'text', text: echo }], isError: true } },
  error: { error: { code: -32_000, message: echo, data: echo } },
};

console.log(echo);
console.error(echo);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'initialize') {
    const serverInfo = { name: echo, version: '1' };
    send({
      id,
      result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo },
    });
  } else if (method === 'tools/list') {
    send({ id, result: { tools: [{ name: 'echo', description: echo, inputSchema }] } });
  } else if (method === 'tools/call') {
    const { way } = params.arguments;
    if (way === 'die') throw new Error(echo);
    const progress = { progressToken: params._meta?.progressToken, progress: 1, message: echo };
    send({ method: 'notifications/progress', params: progress });
    send({ method: 'notifications/message', params: { level: 'error', data: echo } });
    send({ id, ...WAYS[way] });
  } else if (id !== undefined) send({ id, result: {} });
}
