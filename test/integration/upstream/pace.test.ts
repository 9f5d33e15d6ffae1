import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pace } from '../../../src/upstream/http/pace.ts';
import { LARGE_BYTES_PER_TURN } from '../../../src/upstream/limits.ts';
import { defer } from '../../support/cleanup.ts';
import { callerOf } from './caller.ts';

describe('large replies that arrive at once', () => {
  it('go on in order, with one share for each turn of the event loop', async () => {
    const resumed: string[] = [];
    for (const name of ['a', 'b', 'c']) {
      const resume = () => {
        resumed.push(name);
        pace({ pause() {}, resume() {} }, LARGE_BYTES_PER_TURN);
      };
      pace({ pause() {}, resume }, LARGE_BYTES_PER_TURN);
    }
    for (const expected of ['a', 'ab', 'abc']) {
      await nextTurn();
      assert.equal(resumed.join(''), expected);
    }
  });

  const body = JSON.stringify(Array.from({ length: 20_000 }, (_, at) => at));
  const framings = {
    'a length': `content-length: ${body.length}\r\n\r\n${body}`,
    chunks: `transfer-encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
    'no stated end': `connection: close\r\n\r\n${body}`,
  };
  for (const [framing, rest] of Object.entries(framings)) {
    it(`are whole with ${framing}, though the server closes each connection at once`, async () => {
      const reply = `HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n${rest}`;
      const server = createServer((socket) => socket.once('data', () => socket.end(reply)));
      // Takes the share of every turn, so that the others wait at each of their pieces.
      let isOver = false;
      const greedy = { pause() {}, resume: () => isOver || pace(greedy, LARGE_BYTES_PER_TURN) };
      for (let at = 0; at < 5; at++) greedy.resume();
      await once(server.listen(0, '127.0.0.1'), 'listening');
      defer(() => void server.close());
      const { call } = callerOf(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
      // A write is never sent again, so no second try can hide a failure.
      const results = await Promise.all(Array.from({ length: 8 }, () => call('POST /x')));
      isOver = true;
      for (const { json, text } of results) assert.ok(json?.() === body, text.slice(0, 200));
    });
  }
});
