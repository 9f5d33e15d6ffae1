// node bare-proxy.mjs PORT API METHOD: the least that any gateway on node:http does. It checks and logs nothing.
import { createServer, request as send } from 'node:http';

const [port, api, verb] = process.argv.slice(2);

function whenRead(stream, use) {
  let text = '';
  stream.on('data', (chunk) => (text += chunk)).on('end', () => use(text));
}

createServer((request, response) => {
  if (request.method !== 'POST') return void response.writeHead(405).end();
  whenRead(request, (body) => {
    const { id, method, params } = JSON.parse(body);
    const answer = (result) =>
      response
        .setHeader('content-type', 'application/json')
        .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    if (method !== 'tools/call') return void answer({ tools: [{ name: 'order' }] });
    const isRead = verb === 'GET';
    send(isRead ? `${api}/orders/${params.arguments.id}` : `${api}/orders`, { method: verb }, (reply) =>
      whenRead(reply, (text) => answer({ content: [{ type: 'text', text }] })),
    ).end(isRead ? undefined : JSON.stringify(params.arguments));
  });
}).listen(Number(port), '127.0.0.1');
