import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { MAX_EVENT_BACKLOG_BYTES } from '../../../src/control/limits.ts';
import { MAX_PENDING_BYTES_PER_KEY } from '../../../src/inbox/limits.ts';
import { openShop, type Shop } from '../../support/shop.ts';
import { gate, until } from '../../support/wait.ts';
import { askAlone, callOf, openSession } from '../../unit/mcp/stage.ts';
import { dialForTest, wireOf } from '../../unit/mcp/wire.ts';

describe('an agent that misbehaves', () => {
  let shop: Shop;
  before(async () => (shop = await openShop({ approvals: { holdSeconds: 0 } })));
  beforeEach(() => shop.reset());

  async function sessionOf(token: string) {
    const key = { authorization: `Bearer ${token}` };
    return openSession(`${shop.server.url}/mcp`, { protocolVersion: '2025-03-26' }, key);
  }

  it('gets one write for one approval, however many copies it sends at once', async () => {
    const agent = await shop.agentWith();
    const order = { arguments: { item: 'tea' }, _meta: { approvedBy: 'admin' } };
    const batch = Array.from({ length: 30 }, (_, id) => callOf('create_order', order, id));
    const sessions = [await sessionOf(agent.token), await sessionOf(agent.token)];
    await Promise.all(sessions.map(async (session) => (await session.post(batch)).ended));

    const [{ id }, ...others] = await shop.server.approvals();
    assert.deepEqual([others, shop.api.lines()], [[], []]);
    await Promise.all([
      shop.decide(id, 'approve'),
      ...sessions.map(async (one) => (await one.post(batch)).ended),
    ]);
    await Promise.all([shop.collect(id, agent), shop.collect(id, agent)]);
    assert.deepEqual(shop.api.lines(), ['POST /v1/orders']);
  });

  it('makes the server print no warning with many writes under way', async () => {
    await shop.configure({ risk: { create_order: 'LOW' } });
    const answer = gate<object>();
    shop.api.respond = () => answer.opened;
    const calls = Array.from({ length: 12 }, () => shop.agent.call('create_order', { item: 'tea' }));
    await until('every write to arrive', () => shop.api.requests.length === calls.length);
    answer.open({});
    await Promise.all(calls);
    assert.doesNotMatch(shop.server.output(), /Warning/);
  });

  it('cannot keep a revoked key alive by holding a body back', async () => {
    const { token, name } = await shop.agentWith();
    const session = await sessionOf(token);
    const line = await dialForTest(shop.server.url);
    const headers = { ...session.headers, expect: '100-continue' };
    const wire = wireOf({ headers, body: JSON.stringify(callOf('list_orders')) });
    await line.send(wire.slice(0, -1));
    await line.read(() => line.received().includes('100 Continue'));
    await shop.server.control('keys.revoke', { name });
    await line.send(wire.slice(-1));
    await line.read(() => line.received().includes('outcome'));
    assert.match(line.received(), /"outcome":"denied"/);
    assert.deepEqual(shop.api.lines(), []);
  });

  it("cannot keep a revoked key's streams open", async () => {
    const [revoked, other] = [await shop.agentWith(), await shop.agentWith()];
    const kept = await (await sessionOf(other.token)).listen();
    const streams = [
      await (await sessionOf(revoked.token)).listen(),
      await askAlone(
        `${shop.server.url}/mcp`,
        'subscriptions/listen',
        { notifications: { toolsListChanged: true } },
        {},
        { authorization: `Bearer ${revoked.token}` },
      ),
    ];
    assert.deepEqual(
      streams.map(({ status }) => status),
      [200, 200],
    );
    const ended = new Set<unknown>();
    for (const stream of [kept, ...streams])
      void stream.ended.then(
        () => ended.add(stream),
        () => {},
      );
    await shop.server.control('keys.revoke', { name: revoked.name });
    await until('both ends', () => streams.every((stream) => ended.has(stream)));
    assert.ok(!ended.has(kept));
  });

  it('cannot fill the memory with calls that wait, nor shake the editor off with them', async () => {
    const { server, workspace } = shop;
    const record = workspace.stateFiles().find((file) => file.endsWith('server.json'))!;
    const { editorKey, commandKey } = JSON.parse(readFileSync(record, 'utf8'));
    const editor = await dialForTest(server.url);
    const headers = { authorization: `Bearer ${editorKey}` };
    await editor.send(wireOf({ method: 'GET', path: '/api/events?kind=editor', headers }));
    await editor.read(() => editor.received().includes('attached'));
    editor.socket.pause();

    const order = (item: string) => shop.agent.call('create_order', { item });
    const large = 'x'.repeat(Math.max(MAX_EVENT_BACKLOG_BYTES, MAX_PENDING_BYTES_PER_KEY / 3));
    const results = [await order(large), await order('tea'), await order(`${large}x`)];
    assert.deepEqual(
      results.map(({ outcome }) => outcome),
      ['pending', 'pending', 'rate_limited'],
    );
    editor.socket.resume();
    await editor.closed;

    await assert.rejects(
      server.control('approvals.approve', { id: results[1].pendingId! }, commandKey),
      /editor/,
    );
    assert.deepEqual(shop.api.lines(), []);
  });
});
