import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { MAX_BODY_BYTES, MAX_BODY_DEPTH, MAX_BODY_VALUES, MAX_ID_LENGTH } from '../../../src/mcp/limits.ts';
import { readJson } from '../../../src/mcp/request.ts';
import { defer } from '../../support/cleanup.ts';
import { gate, until } from '../../support/wait.ts';
import {
  begin,
  callOf,
  exchange,
  initializeWith,
  openSession,
  rpc,
  stage,
  surfaceOf,
  USUAL_TOOLS,
  type Headers,
} from './stage.ts';
import { dialForTest, wireOf } from './wire.ts';

const ping = rpc({ id: 1, method: 'ping' });
const deep = JSON.parse('['.repeat(MAX_BODY_DEPTH) + ']'.repeat(MAX_BODY_DEPTH));
const huge = Buffer.alloc(MAX_BODY_BYTES + 1, ' ');

const CASES: Record<string, [body: unknown, status: number, code: number, headers?: Headers]> = {
  'an empty body': ['', 400, -32700],
  'broken JSON': ['{"jsonrpc":', 400, -32700],
  'bytes that are not UTF-8': [Buffer.from('"\xff"', 'latin1'), 400, -32700],
  'JSON that is no message': [42, 400, -32600],
  'another JSON-RPC version': [{ ...ping, jsonrpc: '1.0' }, 400, -32600],
  'a null id': [{ ...ping, id: null }, 400, -32600],
  'an id that would be rounded': ['{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}', 400, -32600],
  'a very long id': [{ ...ping, id: 'x'.repeat(MAX_ID_LENGTH + 1) }, 400, -32600],
  'params as a list': [{ ...ping, params: [] }, 400, -32600],
  'an empty batch': [[], 400, -32600],
  'a batch in a revision without them': [[ping], 400, -32600],
  'a handshake in a batch': [[initializeWith()], 400, -32600],
  'a handshake without a client': [initializeWith({ clientInfo: 1 }), 400, -32602],
  'a handshake with a malformed _meta': [initializeWith({ _meta: 1 }), 400, -32602],
  'an unknown method': [{ ...ping, method: 'resources/list' }, 200, -32601],
  'a malformed _meta': [{ ...ping, params: { _meta: 1 } }, 200, -32602],
  'a call without a name': [{ ...ping, method: 'tools/call' }, 200, -32602],
  'arguments as a list': [callOf('echo', { arguments: [] }), 200, -32602],
  'a cursor that was never given': [{ ...ping, method: 'tools/list', params: { cursor: 'x' } }, 200, -32602],
  'an unknown version': [ping, 400, -32022, { 'mcp-protocol-version': '1999-01-01' }],
  'no session': [ping, 400, -32000, { 'mcp-session-id': '' }],
  'a lost session': [ping, 404, -32001, { 'mcp-session-id': 'gone' }],
  'another media type': [ping, 415, -32000, { 'content-type': 'text/plain' }],
  'a client that reads no JSON': [ping, 406, -32000, { accept: 'text/html' }],
  'too many values': [`[${'0,'.repeat(MAX_BODY_VALUES)}0]`, 413, -32000],
  'too deep a nesting': [callOf('echo', { arguments: { deep } }), 400, -32600],
  'an oversized body': [huge, 413, -32000],
  'an oversized body of unstated length': [huge, 413, -32000, { 'transfer-encoding': 'chunked' }],
};

describe('bad input to the MCP endpoint', () => {
  let url: string;
  let session: Awaited<ReturnType<typeof openSession>>;
  before(async () => {
    ({ url } = await stage(surfaceOf(USUAL_TOOLS)));
    session = await openSession(url);
  });

  for (const [name, [body, status, code, headers]] of Object.entries(CASES)) {
    it(`answers ${name} with ${status} and ${code}`, async () => {
      const reply = await session.post(body, headers);
      assert.deepEqual([reply.status, (await reply.last()).error.code], [status, code]);
      assert.equal(await session.pingStatus(), 200);
    });
  }

  it('reads a body that starts with a byte order mark', async () => {
    assert.equal((await session.post(`\uFEFF${JSON.stringify(ping)}`)).status, 200);
  });

  it('names the methods that it allows', async () => {
    const put = await exchange(url, 'PUT', ping);
    assert.deepEqual([put.status, put.headers.allow], [405, 'GET, POST, DELETE']);
    const get = await exchange(url, 'GET', undefined, { 'mcp-protocol-version': '2026-07-28' });
    assert.deepEqual([get.status, get.headers.allow], [405, 'POST']);
  });

  it('reads a body that comes in two pieces', async () => {
    const { url } = await stage(surfaceOf({}));
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
    const { headers } = await openSession(url);
    const outgoing = begin(url, 'POST', { ...headers, 'content-length': String(body.length) });
    outgoing.write(body.slice(0, 10), () => setTimeout(() => outgoing.end(body.slice(10)), 10));
    const [response] = await once(outgoing, 'response');
    assert.equal(response.statusCode, 200);
  });

  it('gives up on a body that does not arrive', async () => {
    const outgoing = begin((await stage(surfaceOf({}), { limits: { transferMs: 20 } })).url, 'POST');
    outgoing.write('{');
    const [response] = await once(outgoing, 'response');
    assert.equal(response.statusCode, 408);
  });

  it('waits for no body from a client that has already gone', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    defer(() => void server.close());
    await once(server, 'listening');
    const line = await dialForTest(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    const arrival = once(server, 'request');
    await line.send(wireOf({ body: '{}' }).slice(0, -1));
    const [request] = await arrival;
    line.socket.destroy();
    await until('the request to end', () => request.destroyed);
    await assert.rejects(
      readJson(request, () => assert.fail('It held memory.'), 600_000),
      { status: 408 },
    );
  });

  it('cuts off a client that stops reading', async () => {
    const stopped = gate();
    const provider = surfaceOf({
      async flood(_args, context) {
        for (let n = 0; n < 64; n++) context.progress({ message: 'x'.repeat(2 ** 18) });
        await stopped.opened;
      },
    });
    const staged = await stage(provider);
    const outgoing = begin(staged.url, 'POST', (await openSession(staged.url)).headers);
    outgoing.end(JSON.stringify(callOf('flood', { _meta: { progressToken: 1 } })));
    outgoing.on('response', (response) => response.on('error', () => {}).resume());
    await until('the connection to end', () => outgoing.destroyed);
    assert.equal(provider.contexts[0]?.signal.aborted, false);
    stopped.open();
  });
});
