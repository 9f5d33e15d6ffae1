import assert from 'node:assert/strict';
import { controlClient } from '../../../src/client/control.ts';
import { attach } from '../../../src/client/events.ts';
import { findServer } from '../../../src/client/find.ts';
import { KeyRefusedError } from '../../../src/client/http.ts';
import { ForgeError } from '../../../src/domain/errors.ts';
import { CONTROL_PROTOCOL } from '../../../src/domain/version.ts';
import { writeServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { recordingApi } from '../../support/api.ts';
import { defer, scratchFolder } from '../../support/cleanup.ts';
import { forgeError } from '../../support/failures.ts';
import { gate, until } from '../../support/wait.ts';

const lines = (...values) => values.map((value) => `${JSON.stringify(value)}\n\n`).join('');

describe('controlClient', () => {
  it('sends the key and the input, reports progress and gives the output', async () => {
    const retired = ['é\u2028'.repeat(50_000)];
    const server = await recordingApi(() => ({
      body: lines({ progress: { message: 'half' } }, { output: { retired } }),
    }));
    const progress = [];
    const onProgress = ({ message }) => progress.push(message);
    assert.deepEqual(await controlClient(server.url, 'k').call('retire', { names: ['a'] }, { onProgress }), {
      retired,
    });
    const [{ url, headers, text }] = server.requests;
    assert.deepEqual(
      [url, headers.authorization, text, progress],
      ['/api/control/retire', 'Bearer k', '{"names":["a"]}', ['half']],
    );
  });

  const problem = { code: 'conflict', message: 'It is settled.' };
  const failures = [
    ['a diagnostic line', { body: lines({ problem }) }, { name: 'ForgeError', diagnostic: problem }],
    ['a refusal', { status: 409, json: { error: '', problem } }, { name: 'ForgeError', diagnostic: problem }],
    ["a proxy's error page", { status: 502, body: '<html>' }, forgeError('unavailable', /HTTP 502/)],
    ['a page that is no reply', { body: '<html>' }, forgeError('unavailable', /cannot read/)],
    [
      'an output of another shape',
      { body: lines({ output: { retired: 1 } }) },
      forgeError('unavailable', /cannot read/),
    ],
    [
      'a reply that breaks off',
      { body: lines({ progress: { message: '' } }) },
      forgeError('unavailable', /stopped/),
    ],
  ] as const;
  for (const [title, reply, expected] of failures) {
    it(`makes an error of ${title}`, async () => {
      const server = await recordingApi(() => reply);
      await assert.rejects(controlClient(server.url, 'k').call('retire', { names: [] }), expected);
    });
  }

  it('tells a refused key from a credential that an API refused', async () => {
    const problem = { code: 'unauthorized', message: 'No.', fix: 'Send another.' };
    const errorOf = async (reply) =>
      controlClient((await recordingApi(() => reply)).url, 'k')
        .call('tools', {})
        .catch((error) => error);
    const ofKey = await errorOf({ status: 401, json: { error: '', problem } });
    const ofApi = await errorOf({ body: lines({ problem }) });
    assert.deepEqual([ofKey instanceof KeyRefusedError, ofApi instanceof KeyRefusedError], [true, false]);
    assert.deepEqual([ofKey.diagnostic, ofApi.diagnostic], [problem, problem]);
  });

  it('tells a server that has gone from a call that was cancelled', async () => {
    const server = await recordingApi();
    server.close();
    const control = controlClient(server.url, 'k');
    await assert.rejects(
      control.call('tools', {}),
      forgeError('unavailable', /ECONNREFUSED.*Check that it is running/),
    );
    await assert.rejects(control.call('tools', {}, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  });

  it('sends no number as null', async () => {
    const server = await recordingApi();
    await assert.rejects(
      controlClient(server.url, 'k').call('call', { name: 'a', arguments: { id: NaN } }),
      /as a string/,
    );
    assert.equal(server.requests.length, 0);
  });
});

describe('attach', () => {
  async function attached(services?) {
    let stream;
    const push = (event) => stream.write(`: comment\ndata: ${JSON.stringify(event)}\n\n`);
    const server = await recordingApi((request, response) => {
      if (request.method === 'POST') return { body: lines({ output: {} }) };
      stream = response;
      push({ type: 'attached', clientId: '1' });
      return gate().opened;
    });
    const seen = [];
    const attachment = await attach({
      url: server.url,
      key: 'k',
      kind: 'editor',
      services,
      onEvent: ({ type }) => seen.push(type),
    });
    defer(() => attachment.close());
    const replies = () => server.requests.slice(1).map(({ text }) => JSON.parse(text));
    return {
      closed: attachment.closed,
      detach: () => attachment.close(),
      push,
      seen,
      replies,
      crash: () => stream.destroy(),
    };
  }

  it('passes on the events that it knows, until the server goes', async () => {
    const { push, seen, crash, closed } = await attached();
    push({ type: 'from-the-future' });
    push({ type: 'changed', what: 'keys' });
    await until('the event', () => seen.length > 1);
    crash();
    await closed;
    assert.deepEqual(seen, ['attached', 'changed']);
  });

  it('answers requests, also with a diagnostic', async () => {
    const confirm = () => Promise.reject(new ForgeError('forbidden', 'No.'));
    const { push, replies } = await attached({
      secret: async ({ name }) => ({ value: `${name}!` }),
      confirm,
    });
    push({ type: 'request', id: 'a', service: 'secret', input: { name: 'A' } });
    push({ type: 'request', id: 'b', service: 'confirm', input: { message: '', detail: '' } });
    push({ type: 'request', id: 'c', service: 'constructor', input: {} });
    await until('the replies', () => replies().length === 3);
    const byId = Object.fromEntries(
      replies().map(({ id, output, problem }) => [id, output?.value ?? problem.code]),
    );
    assert.deepEqual(byId, { a: 'A!', b: 'forbidden', c: 'unavailable' });
  });

  it('aborts a request that is withdrawn, and the rest when the stream ends', async () => {
    const signals = [];
    const { push, detach, closed } = await attached({
      secret: (_input, signal) => (signals.push(signal), gate().opened),
    });
    for (const id of ['a', 'b']) push({ type: 'request', id, service: 'secret', input: { name: 'A' } });
    push({ type: 'withdrawn', id: 'a' });
    await until('the abort', () => signals[0]?.aborted);
    assert.equal(signals[1].aborted, false);
    detach();
    await closed;
    assert.equal(signals[1].aborted, true);
  });

  it('fails when it is refused, or the stream ends at once', async () => {
    for (const [status, message] of [
      [401, /HTTP 401/],
      [200, /closed the stream/],
    ] as const) {
      const { url } = await recordingApi(() => ({ status, body: '' }));
      await assert.rejects(attach({ url, key: 'k', kind: 'observer', onEvent() {} }), message);
    }
  });
});

describe('findServer', () => {
  const health = { status: 'ok', version: '9.0.0', protocol: CONTROL_PROTOCOL, instance: 'mine' };

  async function find(reply) {
    const [root, env] = [scratchFolder(), { FORGE_HOME: scratchFolder() }];
    const { url, requests } = await recordingApi(() => reply);
    writeServerRecord(stateFolder(root, env), {
      pid: process.pid,
      url,
      instance: 'mine',
      commandKey: 'c',
      editorKey: 'e',
    });
    const found = await findServer(root, env);
    assert.equal(requests[0].headers.authorization, undefined);
    return found;
  }

  it('finds the recorded server', async () =>
    assert.deepEqual((await find({ json: health })).health, health));

  it('is not fooled by what took its port and its process id', async () => {
    assert.equal(await find({ json: { ...health, instance: 'other' } }), undefined);
    assert.equal(await find({ body: 'x'.repeat(1_000_000) }), undefined);
  });

  it('says which side to update', async () => {
    await assert.rejects(
      find({ json: { ...health, protocol: CONTROL_PROTOCOL + 1 } }),
      forgeError('conflict', /9\.0\.0.*Update this Forge/),
    );
    await assert.rejects(
      find({ json: { ...health, protocol: CONTROL_PROTOCOL - 1 } }),
      forgeError('conflict', /end its process/),
    );
  });
});
