import assert from 'node:assert/strict';
import { abortSignalOf } from '../../../src/domain/cancellation.ts';
import { until } from '../../support/wait.ts';
import {
  askAlone,
  exchange,
  FORM,
  rpc,
  stage,
  surfaceOf,
  USUAL_TOOLS,
  valueOf,
  type Handler,
} from './stage.ts';

async function start(handlers: Record<string, Handler> = {}) {
  const provider = surfaceOf({ ...USUAL_TOOLS, ...handlers });
  return { ...(await stage(provider)), provider };
}

const WITH_FORMS = { 'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } } };
const REVISION = 'io.modelcontextprotocol/protocolVersion';
const ENVELOPE = { [REVISION]: '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} };
const SUBSCRIPTION = { 'io.modelcontextprotocol/subscriptionId': 1 };
const accepted = (colour: string) => ({ action: 'accept', content: { colour } });

describe('MCP revision 2026-07-28', () => {
  it('lists and calls with no session, and does not take the end of a call for a cancellation', async () => {
    const { url, provider, endpoint } = await start();
    const { result } = await (await askAlone(url, 'tools/list')).last();
    assert.deepEqual([result.tools.length, result.cacheScope], [3, 'private']);
    const reply = await askAlone(url, 'tools/call', { name: 'echo', arguments: { a: 1 } });
    assert.deepEqual(valueOf(await reply.last()), { a: 1 });
    assert.equal(reply.headers['mcp-session-id'], undefined);
    await endpoint.close();
    assert.equal(provider.contexts[0]?.signal.aborted, false);
  });

  it('opens the stream of a waiting call at once, and cancels it on a hang-up', async () => {
    const { url, provider } = await start();
    (await askAlone(url, 'tools/call', { name: 'wait' })).hangUp();
    await until('the cancellation', () => provider.contexts[0]?.signal.aborted);
  });

  it('sends progress, and cancels nothing by stopping', async () => {
    const { url, provider, endpoint } = await start();
    const reply = await askAlone(url, 'tools/call', { name: 'wait' }, { progressToken: 'p' });
    assert.deepEqual((await reply.next('notifications/progress')).params, {
      progressToken: 'p',
      progress: 0,
      message: 'Waiting.',
    });
    await endpoint.close();
    await reply.ended;
    assert.equal(provider.contexts[0]?.signal.aborted, false);
  });

  it('announces list changes to a subscription', async () => {
    const { url, provider, endpoint } = await start();
    const notifications = { toolsListChanged: true, promptsListChanged: true };
    const stream = await askAlone(url, 'subscriptions/listen', { notifications });
    assert.deepEqual((await stream.next('notifications/subscriptions/acknowledged')).params, {
      notifications: { toolsListChanged: true },
      _meta: SUBSCRIPTION,
    });
    provider.changed();
    assert.deepEqual((await stream.next('notifications/tools/list_changed')).params._meta, SUBSCRIPTION);
    await endpoint.close();
    const { id, result } = await stream.last();
    assert.deepEqual([id, result.resultType], [1, 'complete']);
  });

  it('ends a subscription to nothing that it has', async () => {
    const notifications = { promptsListChanged: true };
    const stream = await askAlone((await start()).url, 'subscriptions/listen', { notifications });
    const [acknowledgement, last] = await stream.ended;
    assert.deepEqual([acknowledgement.params.notifications, last.result.resultType], [{}, 'complete']);
  });

  it('describes itself', async () => {
    const { result } = await (await askAlone((await start()).url, 'server/discover')).last();
    assert.deepEqual(
      [
        result.supportedVersions,
        result.instructions,
        result._meta['io.modelcontextprotocol/serverInfo'].name,
      ],
      [['2026-07-28'], 'Call the tools.', 'stage'],
    );
  });

  it('calls nothing unless the headers and the envelope agree with the body', async () => {
    const { url, provider } = await start();
    const usual = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'echo' };
    const outcomeOf = async (changes: object, _meta: object = ENVELOPE) => {
      const headers = JSON.parse(JSON.stringify({ ...usual, ...changes }));
      const body = rpc({ id: 7, method: 'tools/call', params: { name: 'echo', _meta } });
      const reply = await exchange(url, 'POST', body, headers);
      const { id, error } = await reply.last();
      return [reply.status, id, error?.code];
    };
    for (const name of Object.keys(usual)) {
      for (const value of [undefined, 'other'])
        assert.deepEqual(await outcomeOf({ [name]: value }), [400, 7, -32020], `${name}: ${value}`);
    }
    assert.deepEqual(await outcomeOf({ 'mcp-name': '=?base64?ZWNobw?=' }), [400, 7, -32020]);
    assert.deepEqual(await outcomeOf({}, { [REVISION]: '2026-07-28' }), [400, 7, -32602]);
    assert.deepEqual(await outcomeOf({}, {}), [400, 7, -32602]);
    assert.equal(provider.contexts.length, 0);
    assert.deepEqual(await outcomeOf({ 'mcp-name': '=?base64?ZWNobw==?=' }), [200, 7, undefined]);
  });

  it('has no methods of the earlier revisions, no batches and no responses, and takes a notification', async () => {
    const { url } = await start();
    for (const method of ['ping', 'initialize']) {
      const reply = await askAlone(url, method);
      assert.deepEqual([reply.status, (await reply.last()).error.code], [404, -32601]);
    }
    const statusOf = async (body: object, headers = {}) =>
      (await exchange(url, 'POST', body, { 'mcp-protocol-version': '2026-07-28', ...headers })).status;
    const notification = rpc({ method: 'notifications/cancelled', params: { requestId: 1 } });
    assert.equal(await statusOf([notification]), 400);
    assert.equal(await statusOf(rpc({ id: 1, result: {} })), 400);
    assert.equal(await statusOf(notification, { 'mcp-method': 'tools/call' }), 400);
    assert.equal(await statusOf(notification), 202);
  });

  it('collects the answers to two forms in rounds, each on another endpoint', async () => {
    const twice: Handler = async (_args, { elicit, signal }) => ({
      walls: await elicit?.('Walls?', FORM, abortSignalOf(signal)),
      doors: await elicit?.('Doors?', FORM, abortSignalOf(signal)),
    });
    const round = async (params = {}) =>
      (
        await askAlone((await start({ twice })).url, 'tools/call', { name: 'twice', ...params }, WITH_FORMS)
      ).last();
    const answer = ({ result }: { result: { requestState: string } }, colour: string) =>
      round({ requestState: result.requestState, inputResponses: { form: accepted(colour) } });

    const first = await round();
    assert.equal(first.result.inputRequests.form.params.message, 'Walls?');
    const second = await answer(first, 'red');
    assert.equal(second.result.inputRequests.form.params.message, 'Doors?');
    assert.deepEqual(valueOf(await answer(second, 'blue')), {
      walls: accepted('red'),
      doors: accepted('blue'),
    });
    assert.equal((await round({ requestState: 'other' })).error.code, -32602);
  });

  it('names the versions that it speaks to a client of a later one', async () => {
    const reply = await askAlone(
      (await start()).url,
      'tools/list',
      {},
      { 'io.modelcontextprotocol/protocolVersion': '2099-01-01' },
    );
    assert.equal(reply.status, 400);
    assert.ok((await reply.last()).error.data.supported.includes('2026-07-28'));
  });
});
