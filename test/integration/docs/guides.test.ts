import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { load } from 'js-yaml';
import { parse } from 'jsonc-parser';
import { startShop } from '../../../examples/shop/server.mjs';
import { textOf } from '../../../src/domain/call.ts';
import { openApi } from '../../support/api.ts';
import { npmPackages } from '../../support/cache.ts';
import { defer, scratchFolder } from '../../support/cleanup.ts';
import { exampleShop } from '../../support/example-shop.ts';
import { blocksOf, commandsOf, namesIn, PAGES, proseOf, spansOf, tableOf } from '../../support/manual.ts';
import { connectOver } from '../../support/mcp.ts';
import { startNginx } from '../../support/nginx.ts';
import { startPostgres } from '../../support/postgres.ts';
import { execute, freePort, isListening } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { commitAll } from '../../support/repository.ts';
import { serverAt } from '../../support/server.ts';
import { ADMIN_KEY, AGENT_KEY, CLI, PROJECT_ROOT, scratchWorkspace } from '../../support/workspace.ts';
import { FIRST_STEP, newcomer } from './newcomer.ts';
import { follow, shellIn } from './reader.ts';

const exampleIn = (page: string) => parse(blocksOf(page, 'jsonc')[0]!);
const agreeing = (shell: ReturnType<typeof shellIn>) => (line: string) =>
  shell.runAtTerminal(line, [[/Accept \d+ change/, 'y']]);

/** The page's own nginx settings, with this machine's addresses and a certificate made for the test. */
async function proxyAsDocumented(context: Mocha.Context, folder: string, replicaPort: number) {
  const [cert, key] = [join(folder, 'forge.pem'), join(folder, 'forge.key')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=forge.example.com';
  await execute(await needProgram(context, 'openssl'), [...request.split(' '), '-keyout', key, '-out', cert]);
  const { port } = await startNginx(context, (listenOn) =>
    blocksOf('docs/team.md', 'nginx')[0]!
      .replace(/server [\d.]+:\d+/g, `server 127.0.0.1:${replicaPort}`)
      .replace('listen 443', `listen 127.0.0.1:${listenOn}`)
      .replaceAll('/etc/ssl', folder),
  );
  return (path: string, token: string) =>
    new Promise((resolve, reject) => {
      const headers = { host: 'forge.example.com', authorization: `Bearer ${token}` };
      const options = { host: '127.0.0.1', port, path, headers, ca: readFileSync(cert), agent: false };
      get(options, (response) => resolve(response.resume().statusCode)).on('error', reject);
    });
}

const GUIDES: Record<string, (page: string, context: Mocha.Context) => Promise<void>> = {
  // Its other commands install and build, so checkout.test.ts runs them.
  async 'README.md'(page) {
    const reader = await newcomer();
    await follow(page, () => {}, [[FIRST_STEP, reader.type]]);
    reader.assertSawOutputOf(page);
    assert.match(reader.read('.claude.json'), /forge-shop-tools/);
  },

  async 'docs/tutorial.md'(page) {
    const reader = await newcomer();
    const toolFile = 'shop-tutorial/forge/tools/get_order.json';
    let reads = 0;

    /** The second read follows the page's edit, and is refused. */
    async function readOrder(line: string) {
      if (++reads !== 2) return reader.type(line);
      const drafted = reader.read(toolFile);
      assert.deepEqual(JSON.parse(drafted), exampleIn(page));
      const [context, added] = blocksOf(page, 'diff')[0]!.split('\n');
      reader.write(toolFile, drafted.replace(context!.trim(), `$&${added!.slice(1)}`));
      return reader.type(line, [], 1);
    }

    await follow(page, reader.type, [
      [/ call get_order/, readOrder],
      [/ status=cancelled$/, (line) => reader.type(line, [[/Allow update_order[^]*Deny/, 'Down', 'Enter']])],
      [/ trust$/, (line) => reader.type(line, [[/Accept 1 change/, 'y']])],
      [/ watch$/, (line) => reader.runUntil(line, /Watching/)],
    ]);
    reader.assertSawOutputOf(page);
  },

  async 'docs/testing.md'(page) {
    const space = await exampleShop();
    // The example's own recordings are of another day's shop.
    space.remove('forge/tests');
    await follow(page, shellIn(space).run);
    assert.equal(space.readJson('forge/tests/get_order.json').tests[0].expect.result.id, 1004);
  },

  async 'docs/worktrees.md'(page) {
    const space = await exampleShop();
    commitAll(space.root);
    await follow(page, shellIn(space).run);
    assert.match(await space.run('log'), /get_order +ok .* in worktree "fix-login"/);
  },

  async 'docs/git.md'(page) {
    const space = await exampleShop();
    const lock = space.read('forge.lock.json');
    const old = join(space.home, 'old');
    const shell = shellIn(space, { '~/old/shop': old });
    await follow(page, shell.run, [
      [
        / trust$/,
        async (line) => {
          space.write('forge.lock.json', `<<<<<<< HEAD\n${lock}=======\n{ "tools": {} }\n>>>>>>> other\n`);
          await agreeing(shell)(line);
          assert.equal(space.read('forge.lock.json'), lock);
        },
      ],
      [
        / get_order$/,
        async (line) => {
          space.edit('forge.lock.json', ({ tools }) => (tools.get_order.state = 'retired'));
          await space.run('tools');
          space.write('forge.lock.json', lock);
          assert.match(await agreeing(shell)(line), /another branch/);
        },
      ],
      [
        / --from /,
        async (line) => {
          cpSync(space.root, old, { recursive: true });
          await space.run('-w', old, 'trust', '--yes');
          rmSync(old, { recursive: true });
          assert.match(await shell.runAtTerminal(line, [[/Take over that state/, 'y']]), /Took over/);
        },
      ],
    ]);
  },

  async 'docs/storage.md'(page) {
    const space = await exampleShop();
    await follow(page, shellIn(space).run);
    assert.match(space.read('forge-store.jsonl'), /get_order/);
  },

  async 'examples/shop/README.md'(page) {
    const shop = await startShop({ port: 0 });
    defer(shop.close);
    const space = scratchWorkspace({ 'forge.config.local.json': { api: { baseUrl: shop.url } } });
    cpSync(join(PROJECT_ROOT, 'examples/shop'), space.root, { recursive: true });
    const [shell, server] = [shellIn(space), await space.serve()];
    const approve = async () => server.control('approvals.approve', { id: (await server.nextApproval()).id });
    await follow(page, shell.run, [
      [/ trust$/, agreeing(shell)],
      [/ call delete/, (line) => Promise.all([shell.run(line), approve()])],
    ]);
    const { calls } = await server.control('log', {});
    assert.deepEqual(
      calls.map((call) => `${call.tool_name} ${call.outcome}`),
      ['delete_order ok', 'get_order ok'],
    );
  },

  async 'docs/clients.md'(page) {
    const space = await exampleShop();
    const shell = shellIn(space);
    await follow(page, shell.run, [[/ watch$/, (line) => shell.runUntil(line, /Watching|Waiting/i)]]);
    for (const client of namesIn(page, 'Client')) await space.run('register', client);
  },

  async 'docs/servers.md'(page) {
    const name = '@modelcontextprotocol/server-filesystem';
    const script = join(await npmPackages(`${name}@2026.8.31`), name, 'dist/index.js');
    const config = exampleIn(page);
    config.servers.files = { command: process.execPath, args: [script, config.servers.files.args.at(-1)] };
    const space = scratchWorkspace({ 'forge.config.json': config, 'docs/note.txt': 'Ring twice' });
    const shell = shellIn(space);
    await follow(page, shell.run, [[/ trust$/, agreeing(shell)]]);
    const path = space.path('docs/note.txt');
    assert.match(await space.run('call', 'files_read_text_file', JSON.stringify({ path })), /Ring twice/);
  },

  async 'docs/sources.md'(page) {
    const space = scratchWorkspace({
      'requests.http': blocksOf(page, 'http')[0],
      'more.http': 'GET http://localhost:3000/v1/products',
    });
    await follow(page, shellIn(space, { localhost: '127.0.0.1' }).run);
    const { uncovered } = await space.json('scan');
    assert.deepEqual(
      uncovered.map(({ endpoint }) => endpoint),
      ['/orders', '/orders/{id}', '/products'],
    );
    assert.equal(space.readJson('forge.config.json').api.auth.type, 'bearer');
  },

  async 'docs/team.md'(page, context) {
    const space = await exampleShop();
    const port = await freePort();
    const shell = shellIn(space, {
      'postgres://forge:PASSWORD@db.example.com/forge': await (await startPostgres(context)).createDatabase(),
      'FORGE_MCP_KEY=…': `FORGE_MCP_KEY=${AGENT_KEY}`,
      'FORGE_ADMIN_KEY=…': `FORGE_ADMIN_KEY=${ADMIN_KEY}`,
      'SHOP_TOKEN=…': 'SHOP_TOKEN=demo-token',
      '0.0.0.0': '127.0.0.1',
      '8700': String(port),
    });
    const tokens: string[] = [];
    await follow(page, shell.run, [
      [/ keys add/, async (line) => tokens.push(JSON.parse(await shell.run(`${line} --json`)).token)],
      [/ serve /, (line) => shell.start(line).waitFor('the replica listened', () => isListening(port))],
    ]);
    const [deciding, calling] = tokens;
    const agent = await serverAt(`http://127.0.0.1:${port}`).connect({ key: calling });
    assert.equal((await agent.call('get_order', { id: 1003 })).outcome, 'ok');
    const statusOf = await proxyAsDocumented(context, space.home, port);
    for (const route of namesIn(page, 'Route')) assert.equal(await statusOf(route, deciding!), 200, route);
  },
};

describe('the guides @long', function () {
  this.timeout(120_000);
  before(async function () {
    await needProgram(this, 'tmux');
  });

  for (const [page, guide] of Object.entries(GUIDES)) {
    it(`can be followed: ${page}`, function () {
      return guide(page, this);
    });
  }

  it('are, with the pages of the two tests beside this, all that hold commands', () => {
    const others = ['docs/contributing.md', 'docs/performance.md', 'docs/commands.md'];
    const withCommands = PAGES.filter((page) => commandsOf(page).length > 0);
    assert.deepEqual(new Set(withCommands), new Set([...Object.keys(GUIDES), ...others]));
  });

  it('show a pipeline that checks, tests and publishes a fresh clone', async function () {
    type Step = { run?: string; env?: object };
    type Workflow = { concurrency?: string; jobs: Record<string, { steps: Step[] }> };
    const { concurrency, jobs } = load(blocksOf('docs/ci.md', 'yaml')[0]!) as Workflow;
    assert.match(concurrency ?? '', /github\.ref/, "a branch's runs wait for each other as a whole");
    const FORGE_DATABASE_URL = await (await startPostgres(this)).createDatabase();
    const space = scratchWorkspace();
    cpSync(join(PROJECT_ROOT, 'examples/shop'), space.root, { recursive: true });
    const steps = Object.values(jobs).flatMap((job) =>
      job.steps.filter(({ run }) => run?.startsWith('forge-mcp')),
    );
    assert.equal(steps.length, 3);
    for (const { run, env = {} } of steps) {
      const secrets = 'FORGE_DATABASE_URL' in env ? { FORGE_DATABASE_URL } : {};
      await shellIn({ root: space.root, env: { ...space.env, ...secrets } }).run(run!);
    }
    const gateway = await scratchWorkspace({}, { FORGE_DATABASE_URL }).serve();
    assert.ok((await (await gateway.connect()).toolNames()).includes('get_order'));

    space.edit('forge/tools/get_order.json', (tool) => (tool.risk = 'HIGH'));
    const { stdout } = await space.attempt('check', '--format', 'github');
    assert.ok(stdout.includes(blocksOf('docs/ci.md', 'text')[0]!.trim()), stdout);
  });

  it('show a tool file that makes the request they say', async () => {
    const space = await exampleShop();
    space.write('forge/tools/update_order.json', blocksOf('docs/tools.md', 'jsonc')[0]);
    const [given, target, body] = spansOf(/^The arguments .*/m.exec(proseOf('docs/tools.md'))![0]);
    await space.run('promote', 'update_order');
    const { request } = await space.json('call', 'update_order', given!, '--dry-run');
    const lines = request.trim().split('\n');
    assert.equal(lines[0].replace(/http:\S+\/v1/, ''), target);
    assert.deepEqual(JSON.parse(request.slice(request.indexOf('{'))), JSON.parse(body!));
  });

  it('show scripts that do what they say', async () => {
    const space = await exampleShop();
    const [file] = blocksOf('docs/script-tools.md', 'jsonc');
    space.write('forge/tools/cancel_overdue_orders.json', file);
    space.write('forge/tools/cancel_overdue_orders.js', blocksOf('docs/script-tools.md', 'js')[0]);
    space.edit('forge.config.json', (config) =>
      Object.assign(config, { listing: 'search', approvals: { from: 'HIGH' } }),
    );
    await space.run('trust', '--yes');
    await space.run('draft', 'GET /orders', 'POST /orders', 'PATCH /orders/{id}');
    await space.run('promote', '--all');
    const agent = await (await space.serve()).connect();
    async function valueOf(tool: string, args = {}) {
      const { outcome, content } = await agent.call(tool, args);
      assert.equal(outcome, 'ok', JSON.stringify(content));
      return JSON.parse(textOf(content.slice(0, 1)));
    }
    const statusOf = async (id: number) => (await valueOf('get_order', { id })).status;

    const open = await valueOf('call_read_tool', JSON.parse(blocksOf('docs/scripts.md', 'json')[0]!));
    assert.deepEqual(Object.keys(open[0]), ['id', 'due']);
    const [cancel, chain] = blocksOf('docs/scripts.md', 'js');
    assert.equal(await statusOf(await valueOf('run_write_script', { code: chain })), 'shipped');
    const { cancelled } = await valueOf('run_write_script', { code: cancel });
    assert.equal(await statusOf(cancelled[0]), 'cancelled');
    await valueOf('create_order', {
      customerId: 1,
      items: [{ sku: 'BEAN-ETH', quantity: 1 }],
      dueDate: '2020-01-31',
    });
    assert.deepEqual(await valueOf('cancel_overdue_orders', { reason: 'Late' }), { cancelled: 1 });
  });

  it("can undo the tutorial's write, as its approval says, but not a shipment", async () => {
    const space = await exampleShop();
    space.edit('forge.config.json', (config) => Object.assign(config, { approvals: { preview: true } }));
    await space.run('trust', '--yes');
    await space.run('draft', 'PATCH /orders/{id}');
    await space.run('promote', '--all');
    const server = await space.serve();
    const agent = await server.connect();
    async function statusAfterUndoOf(status: string) {
      const call = agent.call('update_order', { id: 1003, status });
      const { id } = await server.nextApproval();
      await server.control('approvals.approve', { id });
      assert.equal((await call).json().status, status);
      const { shown } = await server.control('undo.show', { id });
      assert.equal(shown.length, 1);
      await server.control('undo.run', { id, shown });
      return (await agent.call('get_order', { id: 1003 })).json().status;
    }

    assert.equal(await statusAfterUndoOf('cancelled'), 'open');
    assert.equal(await statusAfterUndoOf('shipped'), 'shipped');
  });

  it('show the names that drafts get', async () => {
    const rows = tableOf('docs/tools.md', 'Operation').map((row) => row.map((cell) => spansOf(cell)[0]));
    const paths = rows.map(([route, operationId]) => [route!.split(' ')[1], { get: { operationId } }]);
    const space = scratchWorkspace({
      'api.json': openApi(Object.fromEntries(paths)),
      'forge.config.json': { api: { spec: 'api.json' } },
    });
    const { drafted } = await space.json('draft', '--all');
    assert.deepEqual(new Set(drafted.map(({ name }) => name)), new Set(rows.map((row) => row[2])));
  });

  it('name the built-in tools that are served', async () => {
    const space = scratchWorkspace({
      'forge.config.json': { ...exampleIn('docs/terminals.md'), listing: 'search' },
    });
    await space.run('trust', '--yes');
    const server = await space.serve();
    const served = await Promise.all(
      ['/mcp', '/mcp/workshop'].map(async (route) => (await server.connect({ route })).toolNames()),
    );
    const { env } = space;
    const args = [CLI, 'stdio', '--workshop', '--discover'];
    const outside = new StdioClientTransport({ command: process.execPath, args, cwd: scratchFolder(), env });
    served.push(await (await connectOver(outside)).toolNames());
    const named = ['terminals', 'clients', 'scripts', 'forging'].flatMap(
      (page) =>
        proseOf(`docs/${page}.md`).match(
          /(?<=`)(?:(?:terminal|forge|call|search|run)_\w*[a-z]|\w+_user)(?=[ `])/g,
        ) ?? [],
    );
    assert.deepEqual(new Set(named), new Set(served.flat()));
  });
});
