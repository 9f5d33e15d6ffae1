// node list-api.mjs PORT: answers /lists/N with a JSON list of customers' orders, of about N bytes.
import { createServer } from 'node:http';

const orderOf = (id) => ({
  id,
  status: 'open',
  customer: { name: `Customer ${id}`, email: `${id}@shop.test` },
  total: id * 1.25,
  tags: ['gift', 'fragile'],
  note: 'Leave it at the door, and ring twice.',
});

function listOf(bytes) {
  const orders = [];
  for (let size = 0; size < bytes; size += orders.at(-1).length + 1)
    orders.push(JSON.stringify(orderOf(orders.length)));
  return Buffer.from(`"orders":[${orders.join()}]}`);
}

const lists = {};
let replies = 0;

createServer((request, response) => {
  const bytes = Number(request.url.split('/').at(-1));
  // No two replies are the same.
  const [head, list] = [`{"reply":${++replies},`, (lists[bytes] ??= listOf(bytes))];
  response.writeHead(200, {
    'content-type': 'application/json',
    'content-length': head.length + list.length,
  });
  response.write(head);
  response.end(list);
}).listen(Number(process.argv[2]), '127.0.0.1');
