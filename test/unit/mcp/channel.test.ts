import assert from 'node:assert/strict';
import { Channel } from '../../../src/cli/bridge/channel.ts';
import { AGENT } from '../../../src/core/keyring.ts';
import { LONGEST_CHANNEL_MESSAGE, NOT_TAKEN } from '../../../src/domain/channel.ts';
import type { Limits } from '../../../src/mcp/limits.ts';
import { defer } from '../../support/cleanup.ts';
import { until } from '../../support/wait.ts';
import { callOf, cancellationOf, openSession, stage, surfaceOf, USUAL_TOOLS, valueOf } from './stage.ts';
import { dialForTest, wireOf } from './wire.ts';

const OWN_KEY = { authorization: AGENT.keyId };
const _meta = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
};

async function start(limits: Partial<Limits> = {}) {
  const stop = new AbortController();
  const provider = { ...surfaceOf(USUAL_TOOLS), stopping: stop.signal };
  const { url, endpoint } = await stage(provider, { limits });
  const session = await openSession(url, {}, OWN_KEY);
  const channel = (await Channel.open(url, session.headers))!;
  defer(() => channel.retire());
  const ahead: string[] = [];
  const call = (message: object | string) =>
    channel.call(typeof message === 'string' ? message : JSON.stringify(message), (text) => ahead.push(text));
  return { url, endpoint, provider, session, channel, call, ahead, stop };
}

describe("a bridge's channel", () => {
  it('answers each call as it ends, in both kinds of revision, with progress ahead', async () => {
    const { call, ahead, session } = await start();
    const waiting = call(callOf('wait', { _meta: { progressToken: 'p' } }, 1));
    const args = { text: `a b\n\u2028${'€'.repeat(100_000)}` };
    for (const rest of [{}, { _meta }]) {
      const answer = await call(callOf('echo', { arguments: args, ...rest }, 2)).answer;
      assert.deepEqual([answer?.status, valueOf(JSON.parse(answer!.body))], [200, args]);
    }
    assert.equal(JSON.parse(ahead[0]!).params.message, 'Waiting.');
    await session.post(cancellationOf(1));
    assert.deepEqual(await waiting.answer, { status: 202, body: '' });
  });

  it('cancels a call without a session on a hang-up, and when it breaks', async () => {
    const { call, provider, ahead } = await start();
    const [first, second] = [call(callOf('wait', { _meta })), call(callOf('wait', { _meta }))];
    await until('both calls', () => ahead.length === 2);
    first.hangUp();
    await until('the cancellation', () => provider.contexts[0]?.signal.aborted);
    assert.equal(provider.contexts[1]?.signal.aborted, false);
    call('x'.repeat(2 * LONGEST_CHANNEL_MESSAGE));
    assert.equal(await second.answer, undefined);
    await until('the other cancellation', () => provider.contexts[1]?.signal.aborted);
  });

  it('gives back a call that was on its way when the server closed', async () => {
    const { call, channel, endpoint, provider } = await start();
    const closed = endpoint.close();
    assert.equal((await call(callOf('echo')).answer)?.status, NOT_TAKEN);
    await closed;
    assert.deepEqual([channel.isOpen, provider.contexts], [false, []]);
  });

  it('never gives back a call that had begun when the server closed', async () => {
    const provider = surfaceOf({ stuck: () => new Promise(() => {}) });
    const { url, endpoint } = await stage(provider);
    const session = await openSession(url, {}, OWN_KEY);
    const channel = (await Channel.open(url, session.headers))!;
    const answers = [{}, { _meta }].map(
      (rest) => channel.call(JSON.stringify(callOf('stuck', rest)), () => {}).answer,
    );
    await until('both calls', () => provider.contexts.length === 2);
    await endpoint.close();
    assert.deepEqual(
      (await Promise.all(answers)).map((answer) => answer?.status),
      [503, 503],
    );
  });

  it('refuses what HTTP refuses, with the same status', async () => {
    const { call, session } = await start({ requestsPerKey: 2 });
    const statusOf = async (message: object | string) => (await call(message).answer)?.status;
    assert.equal(await statusOf('not JSON'), 400);
    assert.equal(await statusOf('['.repeat(300) + ']'.repeat(300)), 400);
    await session.end();
    assert.equal(await statusOf(callOf('echo')), 404);
    const waiting = [call(callOf('wait', { _meta })), call(callOf('wait', { _meta }))];
    assert.equal(await statusOf(callOf('echo', { _meta })), 429);
    for (const one of waiting) one.hangUp();
  });

  it('takes no call once the server stops, and closes with the endpoint', async () => {
    const { call, provider, stop, endpoint, channel } = await start();
    stop.abort();
    assert.equal((await call(callOf('echo')).answer)?.status, NOT_TAKEN);
    assert.equal(provider.contexts.length, 0);
    await endpoint.close();
    await until('the channel to close', () => !channel.isOpen);
  });

  it('takes no more calls from a bridge that stops reading, and then cuts it off', async () => {
    const provider = surfaceOf({ ...USUAL_TOOLS, flood: async () => 'x'.repeat(2 ** 24) });
    const { url } = await stage(provider, { limits: { transferMs: 200 } });
    const line = await dialForTest(url);
    const frameOf = (number: number, tool: string) =>
      `${number} ${JSON.stringify(callOf(tool, { _meta }))}\n`;
    await line.send(wireOf({ method: 'CONNECT', headers: OWN_KEY }));
    await line.read(() => line.statuses().length > 0);
    await line.send(frameOf(1, 'wait') + frameOf(2, 'flood'));
    await line.read(() => line.received().includes('\n2 200 '));
    line.socket.pause();
    await line.send(frameOf(3, 'echo'));
    await until('the waiting call to be cancelled', () => provider.contexts[0]?.signal.aborted);
    assert.equal(provider.contexts.length, 2);
  });

  it('is not for a key that can be revoked', async () => {
    const { url } = await start();
    assert.equal(await Channel.open(url, { authorization: 'Bearer named' }), undefined);
  });

  it('is not opened behind a request that still runs', async () => {
    const { url, session } = await start();
    const line = await dialForTest(url);
    const { headers } = session;
    const connect = wireOf({ method: 'CONNECT', headers });
    await line.send(wireOf({ headers, body: JSON.stringify(callOf('wait')) }) + connect);
    await line.closed;
    assert.equal(await session.pingStatus(), 200);
  });
});
