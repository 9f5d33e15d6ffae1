// node api.mjs PORT: the API behind every contender. It answers with an order of about 400 bytes, or of 20 kB if its id
// starts with "large". A POST names the id in its body.
import { createServer } from 'node:http';

const linesOf = (length) =>
  JSON.stringify(
    Array.from({ length }, (_, index) => ({
      sku: `kitchen-${['kettle', 'teapot', 'strainer', 'cup', 'saucer', 'spoon'][index % 6]}`,
      quantity: index + 1,
      price: '12.50',
    })),
  );
const [few, many] = [linesOf(6), linesOf(360)];

createServer((request, response) => {
  let body = '';
  request.on('data', (chunk) => (body += chunk));
  request.on('end', () => {
    const id = (body && JSON.parse(body).id) || request.url.split('/').at(-1);
    const lines = String(id).startsWith('large') ? many : few;
    response.setHeader('content-type', 'application/json');
    response.end(`{"id":${JSON.stringify(id)},"status":"packed","currency":"EUR","lines":${lines}}`);
  });
}).listen(Number(process.argv[2]), '127.0.0.1');
