import assert from 'node:assert/strict';
import { abortSignalOf } from '../../../src/domain/cancellation.ts';
import { MAX_OPEN_FORMS } from '../../../src/mcp/limits.ts';
import { connectMcp } from '../../support/mcp.ts';
import { gate, until } from '../../support/wait.ts';
import {
  callOf,
  cancellationOf,
  FORM,
  listed,
  openSession,
  rpc,
  skipTime,
  stage,
  surfaceOf,
  USUAL_TOOLS,
  valueOf,
  type Handler,
} from './stage.ts';

async function start(handlers: Record<string, Handler> = {}, params = {}, limits = {}) {
  const provider = surfaceOf({ ...USUAL_TOOLS, ...handlers });
  const staged = await stage(provider, { limits });
  return { ...staged, provider, session: await openSession(staged.url, params) };
}

const WITH_FORMS = { capabilities: { elicitation: {} } };

describe('MCP calls in a session', () => {
  it('serves the official client: pages, annotations, calls, forms and list changes', async () => {
    const { url, provider } = await start();
    const agent = await connectMcp(url, 'agent', {
      elicit: () => ({ action: 'accept', content: { colour: 'red' } }),
    });
    assert.deepEqual((await agent.call('echo', { a: 1 })).json(), { a: 1 });
    assert.deepEqual((await agent.call('ask')).json(), { action: 'accept', content: { colour: 'red' } });

    const many = Array.from({ length: 300 }, (_, n) => listed(`tool_${n}`));
    provider.tools = [...many, listed('put', { effect: 'write' }), listed('drop', { effect: 'destroy' })];
    provider.changed();
    await until('the announcement', agent.listChanges);
    const tools = await agent.tools();
    assert.deepEqual(
      tools.map(({ name }) => name),
      provider.tools.map(({ name }) => name),
    );
    assert.deepEqual(
      tools.slice(-3).map(({ annotations }) => annotations),
      [
        { readOnlyHint: true, destructiveHint: false },
        { readOnlyHint: false },
        { readOnlyHint: false, destructiveHint: true },
      ],
    );
  });

  it('skips no tool when the list changes between two pages', async () => {
    const { session, provider } = await start();
    provider.tools = Array.from({ length: 130 }, (_, n) => listed(`tool_${n}`));
    const page = async (params = {}) =>
      (await (await session.post(rpc({ id: 1, method: 'tools/list', params }))).last()).result;
    const { nextCursor: cursor } = await page();
    provider.tools.shift();
    assert.deepEqual(
      (await page({ cursor })).tools.map(({ name }: { name: string }) => name),
      ['tool_128', 'tool_129'],
    );
  });

  it('answers a quick call as JSON, and never rounds a number', async () => {
    const { session, provider } = await start({ exact: ({ id }) => Number.isNaN(id) });
    const body = JSON.stringify(callOf('exact', { arguments: { id: 0 } })).replace(
      '"id":0',
      '"id":9007199254740993',
    );
    const reply = await session.post(body);
    assert.equal(reply.isStream, false);
    assert.equal(valueOf(await reply.last()), true);
    assert.equal(provider.contexts[0]?.signal.aborted, false);
  });

  it('sends progress that always rises', async () => {
    const { session } = await start({
      work(_args, context) {
        for (const done of [undefined, undefined, 5, 5]) context.progress({ message: 'Working.', done });
      },
    });
    const messages = await (await session.post(callOf('work', { _meta: { progressToken: 'p' } }))).ended;
    assert.deepEqual(
      messages.map(({ params }) => params?.progress),
      [0, 1, 5, 5.001, undefined],
    );
  });

  it('marks the progress of a call that awaits approval, whatever its message', async () => {
    const { session } = await start({
      work(_args, { progress }) {
        progress({ message: 'Waiting for a person to approve work' });
        progress({ message: 'Working.', awaitsApproval: true });
      },
    });
    const [plain, marked] = await (await session.post(callOf('work', { _meta: { progressToken: 1 } }))).ended;
    assert.deepEqual(
      [plain.params._meta, marked.params._meta],
      [undefined, { 'forge/awaitsApproval': true }],
    );
  });

  it('turns a silent call into a stream of comments', async () => {
    const held = gate();
    const { session } = await start({ slow: () => held.opened }, {}, { heartbeatMs: 5 });
    const reply = await session.post(callOf('slow'));
    await until('three comments', () => reply.comments.length >= 3);
    held.open();
    assert.equal((await reply.last()).id, 1);
  });

  for (const id of [0, 7, 'a']) {
    it(`cancels the call ${id} on a notification, and gives it no answer`, async () => {
      const { session, provider } = await start();
      const reply = await session.post(callOf('wait', {}, id));
      assert.equal((await session.post(cancellationOf(id))).status, 202);
      assert.deepEqual(await reply.ended, []);
      assert.equal(provider.contexts[0]?.signal.aborted, true);
    });
  }

  it('never starts a call that its cancellation overtook', async () => {
    const { session, provider } = await start();
    await session.post(cancellationOf(5));
    assert.deepEqual(await (await session.post(callOf('echo', {}, 5))).ended, []);
    assert.deepEqual(provider.contexts, []);
  });

  it('takes neither a hang-up nor the end of the session for a cancellation', async () => {
    const { session, provider, endpoint } = await start();
    (await session.post(callOf('wait'))).hangUp();
    await session.end();
    await endpoint.close();
    assert.equal(provider.contexts[0]?.signal.aborted, false);
  });

  it('refuses an id that is still in use', async () => {
    const { session } = await start();
    await session.post(callOf('wait'));
    assert.equal((await (await session.post(callOf('echo'))).last()).error.code, -32600);
  });

  for (const [name, version, seconds] of [
    ['Visual Studio Code', '1', 240],
    ['Visual Studio Code - Insiders', '1', 240],
    ['code-server', '1', 240],
    ['cursor-vscode', '1', 25],
    ['claude-code', '2.1.358', 300],
    ['claude-code', '2.1.99', 25],
    ['codex-mcp-client', '0.177.3', 285],
    ['codex-mcp-client', '0.98.0', 25],
    ['copilot-cli', '1.1.0', 285],
    ['gemini-cli-mcp-client', '0.100.0-preview.1', 300],
    ['opencode', '1.19.5', 285],
    ['opencode', 'local', 25],
    ['constructor', '1.0.0', 25],
  ] as const) {
    it(`expects ${name} ${version} to wait ${seconds} s`, async () => {
      const { session } = await start(
        { how: (_args, context) => ({ seconds: context.timeoutSeconds }) },
        { clientInfo: { name, version } },
      );
      assert.deepEqual(valueOf(await (await session.post(callOf('how'))).last()), { seconds });
    });
  }

  it('never gives Gemini CLI a first text that is JSON but no object, and changes nothing for others', async () => {
    const say: Handler = ({ text }) => [{ type: 'text', text }];
    const gemini = await start({ say }, { clientInfo: { name: 'gemini-cli-mcp-client', version: '1' } });
    const other = await start({ say });
    const textsFor = async ({ session }: typeof other, text: string) => {
      const { result } = await (await session.post(callOf('say', { arguments: { text } }))).last();
      return result.content.map((part: { text: string }) => part.text);
    };
    for (const text of ['[]', ' [{"id":1}]', '"ok"', '-7', '0', 'true', 'null']) {
      assert.deepEqual(await textsFor(gemini, text), ['The result follows.', text]);
      assert.deepEqual(await textsFor(other, text), [text]);
    }
    for (const text of ['{"id":1}', 'Done.']) assert.deepEqual(await textsFor(gemini, text), [text]);
  });

  for (const capabilities of [{}, { elicitation: { url: {} } }]) {
    it(`shows no form to a client with ${JSON.stringify(capabilities)}`, async () => {
      const { session } = await start({}, { capabilities });
      assert.equal(valueOf(await (await session.post(callOf('ask'))).last()), 'no forms');
    });
  }

  for (const response of [{ error: { code: -1, message: 'No.' } }, { result: { action: 'maybe' } }]) {
    it(`invents no answer from ${JSON.stringify(response)}`, async () => {
      const { session } = await start({}, WITH_FORMS);
      const reply = await session.post(callOf('ask'));
      await session.post(rpc({ id: (await reply.next('elicitation/create')).id, ...response }));
      assert.equal((await reply.last()).result.isError, true);
    });
  }

  it('withdraws the form of a cancelled call', async () => {
    const { session } = await start({}, WITH_FORMS);
    const reply = await session.post(callOf('ask'));
    const { id } = await reply.next('elicitation/create');
    await session.post(cancellationOf(1));
    assert.deepEqual(await reply.last(), cancellationOf(id));
  });

  it('keeps a session past its idle time while a form of an ended call is open', async () => {
    let form: Promise<unknown> | undefined;
    const show: Handler = (_args, { elicit, signal }) =>
      void (form = elicit?.('Later?', FORM, abortSignalOf(signal)));
    const { session } = await start({ show }, WITH_FORMS, { idleSessionMs: 60_000, heartbeatMs: 5 });
    const [{ id }] = await (await session.post(callOf('show'))).ended;
    await skipTime(61_000);
    assert.equal((await session.post(rpc({ id, result: { action: 'decline' } }))).status, 202);
    assert.equal(((await form) as { action: string }).action, 'decline');
  });

  it('shows a session only so many forms at once', async () => {
    const flood: Handler = (_args, { elicit }) =>
      Promise.race(
        Array.from({ length: MAX_OPEN_FORMS + 1 }, async () =>
          elicit?.('Again?', FORM, new AbortController().signal),
        ),
      );
    const { session } = await start({ flood }, WITH_FORMS);
    const messages = await (await session.post(callOf('flood'))).ended;
    assert.equal(messages.filter(({ method }) => method === 'elicitation/create').length, MAX_OPEN_FORMS);
  });

  it('answers a batch in revision 2025-03-26', async () => {
    const { session } = await start({}, { protocolVersion: '2025-03-26' });
    const batch = [
      callOf('echo'),
      rpc({ method: 'notifications/initialized' }),
      rpc({ id: 2, method: 'ping' }),
    ];
    assert.deepEqual(
      (await (await session.post(batch)).ended).map(({ id }) => id),
      [1, 2],
    );
  });

  it('lets an answer leave as it closes, and ends a call that gives none', async () => {
    const held = gate<string>();
    const slow: Handler = (_args, context) => (context.progress({ message: 'Soon.' }), held.opened);
    const { session, endpoint } = await start({ slow });
    const [answered, stuck] = [await session.post(callOf('slow')), await session.post(callOf('wait', {}, 2))];
    const closed = endpoint.close();
    held.open('done');
    await closed;
    assert.equal(valueOf(await answered.last()), 'done');
    assert.match((await stuck.last()).error.message, /stopping/);
    assert.equal(await session.pingStatus(), 503);
  });
});
