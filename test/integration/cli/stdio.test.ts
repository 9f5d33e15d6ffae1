import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { Channel } from '../../../src/cli/bridge/channel.ts';
import { registerClient } from '../../../src/client/registration/register.ts';
import { LONGEST_CHANNEL_MESSAGE } from '../../../src/domain/channel.ts';
import { connectOver, type AgentOptions } from '../../support/mcp.ts';
import { execute, isAlive } from '../../support/processes.ts';
import { serverAt } from '../../support/server.ts';
import { gate, until } from '../../support/wait.ts';
import { AGENT_KEY, CLI, scratchWorkspace } from '../../support/workspace.ts';
import { servedOrders } from './orders.ts';

describe('the stdio bridge', () => {
  let orders: Awaited<ReturnType<typeof servedOrders>>;

  const record = () => {
    const file = orders.space.stateFiles().find((name) => name.endsWith('server.json'));
    return file === undefined ? undefined : JSON.parse(readFileSync(file, 'utf8'));
  };
  const server = () => serverAt(record().url);
  const connect = (options?: AgentOptions, ...flags: string[]) => {
    const { root, env } = orders.space;
    const args = [CLI, 'stdio', '--workspace', root, ...flags];
    const transport = new StdioClientTransport({
      command: process.execPath,
      args,
      env: env as Record<string, string>,
    });
    return connectOver(transport, options);
  };
  /** Sends lines as they are, closes the input, and gives the replies. */
  const exchange = async (...lines: string[]) => {
    const { code, stdout } = await orders.space.start(['stdio'], { input: lines.join('\r\n') }).ended;
    assert.equal(code, 0);
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  };
  const request = (id: number, method: string, params: object) =>
    JSON.stringify({ jsonrpc: '2.0', id, method, params });

  before(async () => {
    orders = await servedOrders();
    await orders.space.run('stop');
    assert.equal((await orders.server.ended).code, 0);
  });
  beforeEach(() => {
    orders.api.requests.splice(0);
    orders.api.respond = () => {};
  });

  it('starts the server, and passes on calls, progress, cancellation, forms and list changes', async () => {
    const agent = await connect({
      elicit: (form) => {
        const [field = ''] = 'requestedSchema' in form ? Object.keys(form.requestedSchema.properties) : [];
        return { action: 'accept', content: { [field]: 'Bergen' } };
      },
    });
    assert.deepEqual((await agent.call('get_order', { id: '1' })).json(), {
      method: 'GET',
      url: '/orders/1',
    });
    assert.match((await agent.call('ask_user', { questions: [{ question: 'Where to?' }] })).text, /Bergen/);

    const cancel = new AbortController();
    const write = agent.call('create_order', {}, { signal: cancel.signal, onprogress: () => cancel.abort() });
    await assert.rejects(write);
    await until('the approval to go', async () => (await server().approvals()).length === 0);

    const heard = agent.listChanges();
    await server().control('retire', { names: ['list_orders'] });
    await until('a list change', () => agent.listChanges() > heard);
    assert.ok(!(await agent.toolNames()).includes('list_orders'));
  });

  it('passes on the answer to a form whose call has ended, and the closing of another', async () => {
    const space = scratchWorkspace({ 'forge.config.json': { approvals: { holdSeconds: 0 } } });
    await space.run('trust', '--yes');
    const [answered, forms] = [gate(), [] as AbortSignal[]];
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'stdio', '--workspace', space.root],
      env: space.env as Record<string, string>,
    });
    const agent = await connectOver(transport, {
      async elicit(_form, withdrawn) {
        forms.push(withdrawn);
        await answered.opened;
        return { action: 'accept', content: { answer1: 'Bergen' } };
      },
    });
    const ask = async (question: string) =>
      (await agent.call('ask_user', { questions: [{ question }] })).pendingId;

    await space.run('approvals', 'answer', (await ask('Where from?'))!, '["Oslo"]');
    await until('the form to be closed', () => forms[0]?.aborted);
    const id = await ask('Where to?');
    answered.open();
    await until('the answer', async () =>
      (await agent.call('wait_for_user', { id })).text.includes('Bergen'),
    );
  });

  it('outlives a killed server, and never sends the broken call again', async () => {
    const agent = await connect();
    const held = gate();
    orders.api.respond = () => held.opened;
    const broken = agent.call('get_order', { id: 'slow' });
    await until('the request', () => orders.api.requests.length);
    const { pid } = record();
    process.kill(pid, 'SIGKILL');
    await assert.rejects(broken, /stopped during this call/);
    held.open();

    assert.equal((await agent.call('get_order', { id: 'next' })).outcome, 'ok');
    assert.deepEqual(orders.api.lines(), ['GET /orders/slow', 'GET /orders/next']);
    assert.ok(agent.listChanges() > 0 && record().pid !== pid && isAlive(record().pid));
  });

  it('gives a call to the next server while one stops, and a long call too', async () => {
    const agent = await connect();
    const held = gate();
    orders.api.respond = ({ url }) => (url.endsWith('slow') ? held.opened : undefined);
    const slow = agent.call('get_order', { id: 'slow' });
    await until('the request', () => orders.api.requests.length);
    process.kill(record().pid, 'SIGTERM');
    await until('the server to begin stopping', () => !record());
    const next = agent.call('get_order', { id: 'next' });
    held.open();
    assert.deepEqual([(await slow).outcome, (await next).outcome], ['ok', 'ok']);
    assert.deepEqual(orders.api.lines(), ['GET /orders/slow', 'GET /orders/next']);
    const long = await agent.call('get_order', { other: 'x'.repeat(2 * LONGEST_CHANNEL_MESSAGE) });
    assert.equal(long.outcome, 'invalid');
  });

  it('passes on and logs a long result beyond ASCII unchanged, as HTTP does', async () => {
    const body = { note: 'Blåbær "på" 東京 😀\n'.repeat(300) };
    orders.api.respond = () => ({ json: body });
    for (const agent of [await connect(), await server().connect()]) {
      assert.equal((await agent.call('get_order', { id: 'sjø' })).text, JSON.stringify(body));
      const [row] = JSON.parse(await orders.space.run('log', '--limit', '1', '--json'));
      assert.deepEqual([row.input_json, row.output_json], ['{"id":"sjø"}', JSON.stringify(body)]);
    }
  });

  it("has a channel only with the workspace's key, and for the server's own host", async () => {
    await connect();
    const [url, authorization] = [`${record().url}/mcp`, `Bearer ${AGENT_KEY}`];
    for (const headers of [{}, { authorization, host: 'example.com' }, { authorization, origin: 'null' }])
      assert.equal(await Channel.open(url, headers), undefined);
    const channel = await Channel.open(url, { authorization });
    assert.ok(channel?.isOpen);
    channel.retire();
  });

  it('answers lines that were sent without waiting, rounds no number, and survives a bad line', async () => {
    const clientInfo = { name: 'pipe', version: '1' };
    const replies = await exchange(
      request(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo }),
      '{"jsonrpc":"2.0","method":"notifications/initialized"}',
      'not JSON',
      request(2, 'tools/call', { name: 'create_order', arguments: { quantity: 0 } }).replace(
        ':0',
        ':9007199254740993',
      ),
      '{"jsonrpc":"1.0","id":3,"method":"ping"}',
    );
    const replyTo = (id: number | null) => replies.find((reply) => reply.id === id);
    assert.equal(replyTo(1).result.protocolVersion, '2025-06-18');
    assert.equal(replyTo(null).error.code, -32_700);
    assert.match(replyTo(2).result.content[0].text, /string/);
    assert.equal(replyTo(3).error.code, -32_600);
  });

  it('bridges the workshop', async () => {
    const names = await (await connect({}, '--workshop')).toolNames();
    assert.ok(names.includes('forge_start') && !names.includes('get_order'), names.join());
  });

  it('speaks the revision without sessions', async () => {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientInfo': { name: 'pipe', version: '1' },
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const [reply] = await exchange(
      request(1, 'tools/call', { name: 'get_order', arguments: { id: '5' }, _meta }),
    );
    assert.deepEqual(JSON.parse(reply.result.content[0].text), { method: 'GET', url: '/orders/5' });
  });

  it('is reached by a registered entry, with no more environment than a client gives', async () => {
    const { home } = orders.space;
    const file = join(home, '.cursor', 'mcp.json');
    await orders.space.run('register', 'cursor');
    const { command, args, env } = JSON.parse(readFileSync(file, 'utf8')).mcpServers['forge-project'];
    const agent = await connectOver(new StdioClientTransport({ command, args, env: { ...env, HOME: home } }));
    assert.equal((await agent.call('get_order', { id: '1' })).outcome, 'ok');

    assert.match(await orders.space.run('unregister', 'cursor'), /forge-project/);
    assert.ok(!existsSync(dirname(file)));
  });

  it('is still found after an update has replaced the extension and its Node', async function () {
    if (process.platform === 'win32') this.skip();
    const { home, root, env } = orders.space;
    const install = (version: string) => {
      const folder = join(home, 'extensions', `forge.forge-mcp-${version}`);
      mkdirSync(folder, { recursive: true });
      symlinkSync(dirname(CLI), join(folder, 'dist'));
      return folder;
    };
    const old = install('0.9.0');
    const { file, name } = await registerClient({
      client: 'gemini-cli',
      root,
      env: { ...env, FORGE_HOME: join(home, "Forge's home") },
      cliScript: join(old, 'dist', 'cli.js'),
      execPath: join(home, 'removed', 'node'),
      by: 'extension',
    });
    rmSync(old, { recursive: true });
    install('0.10.0');
    const { command, args } = JSON.parse(readFileSync(file, 'utf8')).mcpServers[name];
    const path = dirname(process.execPath);
    assert.match(
      await execute(command, [...args, '--help'], { env: { PATH: path } }),
      /Usage: forge-mcp stdio/,
    );
  });
});
