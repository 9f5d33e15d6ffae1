import { dayFromNow, today, totalOf } from './data.mjs';

const STATUSES = ['open', 'shipped', 'cancelled'];
const DELIVERY_DAYS = 7;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function demand(condition, message, status = 422) {
  if (!condition) throw new Refusal(status, message);
}

function find(list, key, value, what) {
  const found = list.find((item) => String(item[key]) === String(value));
  demand(found, `There is no ${what} ${value}.`, 404);
  return found;
}

function pageOf(items, { limit = '20', cursor = '0' }) {
  demand(/^\d+$/.test(limit) && limit >= 1 && limit <= 100, '"limit" must be from 1 to 100.', 400);
  demand(/^\d+$/.test(cursor), '"cursor" must be the nextCursor of an earlier page.', 400);
  const end = Number(cursor) + Number(limit);
  const nextCursor = end < items.length ? String(end) : null;
  return { items: items.slice(Number(cursor), end), total: items.length, nextCursor };
}

const holds = (text, part = '') => text.toLowerCase().includes(part.toLowerCase());
const matches = (value, wanted) => wanted === undefined || String(value) === wanted;
const isOverdue = ({ status, dueDate }) => status === 'open' && dueDate < today();

function checkDetails({ dueDate, note }) {
  const isDate = /^\d{4}-\d\d-\d\d$/.test(dueDate) && !Number.isNaN(Date.parse(dueDate));
  demand(isDate, '"dueDate" must be a date such as 2030-01-31.');
  demand(note === null || typeof note === 'string', '"note" must be text or null.');
}

/** The handlers of openapi.yaml's operations. Each gives the reply's status and body. */
export function createRoutes(data) {
  const { products, customers, orders } = data;
  const orderOf = (id) => find(orders, 'id', id, 'order');

  return {
    'GET /orders': ({ query }) => {
      const wanted = (order) =>
        matches(order.status, query.status) &&
        matches(order.customerId, query.customerId) &&
        matches(isOverdue(order), query.overdue);
      return [200, pageOf(orders.filter(wanted), query)];
    },
    'POST /orders': ({ body: { customerId, items, dueDate = dayFromNow(DELIVERY_DAYS), note = null } }) => {
      const customer = find(customers, 'id', customerId, 'customer');
      demand(Array.isArray(items) && items.length > 0, '"items" must hold at least one item.');
      const lines = items.map((item) => {
        const { sku, stock } = find(products, 'sku', item?.sku, 'product');
        demand(Number.isInteger(item.quantity) && item.quantity > 0, '"quantity" must be at least 1.');
        demand(item.quantity <= stock, `Only ${stock} of ${sku} are in stock.`, 409);
        return { sku, quantity: item.quantity };
      });
      checkDetails({ dueDate, note });
      const order = { id: data.nextOrderId++, customerId: customer.id, status: 'open', dueDate };
      orders.push({ ...order, items: lines, totalCents: totalOf(lines, products), note });
      return [201, orders.at(-1)];
    },
    'GET /orders/{id}': ({ id }) => [200, orderOf(id)],
    'PATCH /orders/{id}': ({ id, body }) => {
      const order = orderOf(id);
      const { status, dueDate, note } = { ...order, ...body };
      demand(order.status !== 'shipped', `Order ${id} is shipped, and can no longer change.`, 409);
      demand(STATUSES.includes(status), `"status" must be one of ${STATUSES.join(', ')}.`);
      checkDetails({ dueDate, note });
      return [200, Object.assign(order, { status, dueDate, note })];
    },
    'DELETE /orders/{id}': ({ id }) => {
      const order = orderOf(id);
      demand(order.status !== 'shipped', `Order ${id} has shipped, so it stays on record.`, 409);
      orders.splice(orders.indexOf(order), 1);
      return [204];
    },
    'GET /customers': ({ query }) => {
      const wanted = ({ name, email }) => holds(`${name} ${email}`, query.q);
      return [200, pageOf(customers.filter(wanted), query)];
    },
    'GET /customers/{id}': ({ id }) => [200, find(customers, 'id', id, 'customer')],
    'GET /products': ({ query }) => {
      const wanted = ({ category, stock }) =>
        matches(category, query.category) && matches(stock > 0, query.inStock);
      return [200, pageOf(products.filter(wanted), query)];
    },
    'GET /products/{id}': ({ id }) => [200, find(products, 'sku', id, 'product')],
  };
}
