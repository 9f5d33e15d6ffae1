import assert from 'node:assert/strict';
import { npmPackages } from '../../support/cache.ts';
import { exampleShop } from '../../support/example-shop.ts';
import { startIssuer } from '../../support/issuer.ts';
import { commandsOf, textOf } from '../../support/manual.ts';
import { openAiServer } from '../../support/openai.ts';
import { recordingApi } from '../../support/api.ts';
import { freePort } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { until } from '../../support/wait.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { authAt, finishLogin } from '../signin/fixture.ts';
import { shellIn, type Steps } from './reader.ts';

const PAGE = 'docs/commands.md';
const DESCRIPTION = textOf('examples/shop/openapi.yaml');
const FILES_SERVER = '@modelcontextprotocol/server-filesystem';
const ORDER = { customerId: 2, items: [{ sku: 'BEAN-ETH', quantity: 4 }] };
const QUESTIONS = [
  { question: 'Where?', type: 'select', options: ['staging', 'live'] },
  { question: 'Which regions?', type: 'multi-select', options: ['eu', 'us'] },
  { question: 'Go ahead?', type: 'confirm' },
];
const HANDSHAKE = {
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'reader', version: '1' } },
};

/** The example shop with a server, a model and another MCP server, and what each example needs to have happened. */
async function openShop() {
  const space = await exampleShop();
  const model = await openAiServer(({ texts, tools }) =>
    tools.includes('get_order') && texts.at(-1)!.includes('Where')
      ? [{ tool: 'get_order', input: { id: 7 } }]
      : ['Tell me more.'],
  );
  const script = `${await npmPackages(`${FILES_SERVER}@2026.8.31`)}/${FILES_SERVER}/dist/index.js`;
  space.write('order.json', ORDER);
  space.write('forge/evals/get_order.json', {
    shouldPick: [{ prompt: 'Where is order 7?' }],
    shouldNotPick: [],
  });
  space.write('forge.config.local.json', {
    approvals: { holdSeconds: 0 },
    profiles: { staging: {} },
    model: { baseUrl: model.baseUrl, name: 'scripted' },
    servers: { files: { command: process.execPath, args: [script, 'forge'] } },
  });
  await space.run('trust', '--yes');
  const server = await space.serve();
  const agent = await server.connect();
  const shell = shellIn(space, { '~/shop': space.root, '1042': '1003' });
  const withId = (line: string, id: string) => line.replace(/\b[0-9a-f]{4}\b/, id.slice(0, 8));

  let agents = 0;
  async function decide(line: string) {
    // A key of its own, so that no earlier grant covers the call.
    const { token } = await server.control('keys.add', { name: `agent-${++agents}` });
    const own = await server.connect({ key: token });
    let real = line;
    for (const [index, example] of (line.match(/\b[0-9a-f]{4}\b/g) ?? []).entries()) {
      const { pendingId } = await own.call('create_order', { ...ORDER, customerId: index + 1 });
      real = real.replace(` ${example}`, ` ${pendingId!.slice(0, 8)}`);
    }
    await shell.run(real);
    assert.deepEqual(await server.approvals(), []);
  }

  async function answer(line: string) {
    const isTyped = !line.includes('[');
    const questions = isTyped ? [{ question: 'Which name?' }] : QUESTIONS;
    const real = withId(line, (await agent.call('ask_user', { questions })).pendingId!);
    await (isTyped ? shell.runAtTerminal(real, [[/◆ +Which name/, 'shop', 'Enter']]) : shell.run(real));
    assert.deepEqual(await server.questions(), []);
  }

  async function bridge(line: string) {
    const running = shell.start(line);
    running.child.stdin.write(`${JSON.stringify(HANDSHAKE)}\n`);
    await running.waitFor('the handshake', () => running.output().includes('serverInfo'));
    running.child.stdin.end();
    assert.equal((await running.ended).code, 0);
  }

  async function initialise(line: string) {
    const service = await recordingApi(({ url }) =>
      url === '/openapi.yaml' ? { body: DESCRIPTION.replace('http://127.0.0.1:3000', '') } : { status: 404 },
    );
    const described = DESCRIPTION.replace('http://127.0.0.1:3000', service.url);
    const empty = scratchWorkspace({
      'openapi.yaml': described,
      'billing.json': described,
      'requests.http': `GET ${service.url}/orders`,
      'calls.sh': `curl ${service.url}/orders`,
      'shop.postman_collection.json': { item: [{ request: '{{host}}/orders' }] },
      'local.json': { values: [{ key: 'host', value: service.url }] },
    });
    await shellIn(empty).run(line.replace(/http:\/\/localhost:\d+/, service.url));
    assert.ok(empty.read('forge.config.json').includes(service.url));
  }

  async function signIn(line: string) {
    const issuer = await startIssuer();
    const api = { baseUrl: issuer.url, auth: authAt(issuer) };
    const own = scratchWorkspace(
      { 'forge.config.json': line.includes('billing') ? { apis: { billing: api } } : { api } },
      { BROWSER: 'true' },
    );
    await own.run('trust', '--yes');
    if (line.includes('logout')) return shellIn(own).run(line);
    return finishLogin(shellIn(own).start(line), issuer);
  }

  async function inSession(line: string) {
    const route = { api: 'default', method: 'GET', endpoint: '/orders' } as const;
    const { session } = await server.control('workshop.forge', route);
    await shell.run(line.replace(/5f3a9c1e|find_overdue_orders/, session));
  }

  const unserved = await exampleShop();
  const elsewhere = shellIn(unserved, { '8700': String(await freePort()) });
  const editing = (change: () => unknown) => async (line: string) => {
    await change();
    await (line.endsWith(' trust')
      ? shell.runAtTerminal(line, [[/Accept \d+ change/, 'y']])
      : shell.run(line));
  };
  const editTool = () => space.edit('forge/tools/get_order.json', (tool) => (tool.description += ' Again.'));
  const promoteAll = async () => {
    await server.control('draft', { all: true });
    await server.control('promote', { all: true });
  };
  const addField = () =>
    space.write('openapi.yaml', DESCRIPTION.replace('required: [customerId, items]', 'required: [items]'));

  const steps: Steps = [
    [/mcp (init|import) /, initialise],
    [/mcp log(in|out)/, signIn],
    // The example's own recording is of another day's shop.
    [/ --live$/, editing(() => space.run('test', 'get_order', '--update'))],
    [/ update$/, editing(() => promoteAll().then(addField))],
    [/ chat/, async (line) => assert.match(await shell.run(line, 'I need overdue orders\n'), /Tell me more/)],
    [/ sessions ./, inSession],
    [/ serve/, (line) => elsewhere.runUntil(line, /http:\/\/127/)],
    [/ stop$/, (line) => unserved.serve().then(({ ended }) => Promise.all([ended, elsewhere.run(line)]))],
    [/ stdio/, bridge],
    [/ approvals watch/, (line) => shell.runUntil(line, /Watching|Waiting/i)],
    [/ approvals (approve|deny)/, decide],
    [
      / approvals show/,
      async (line) => {
        const { pendingId } = await agent.call('create_order', ORDER);
        assert.match(await shell.run(withId(line, pendingId!)), /POST \S+\/orders/);
        await server.control('approvals.deny', { id: pendingId! });
      },
    ],
    [/ approvals answer/, answer],
    [
      / undo \w/,
      async (line) => {
        const { pendingId: id = '' } = await agent.call('create_order', ORDER);
        await server.control('approvals.approve', { id });
        await until('the order', async () => (await agent.call('wait_for_user', { id })).outcome === 'ok');
        await shell.run(withId(line, id));
      },
    ],
    [
      / approvals revoke/,
      async (line) => {
        await decide('forge-mcp approvals approve 0000 --for 5');
        await shell.run(withId(line, (await server.control('grants.list', {})).grants[0]!.id));
      },
    ],
    [/ (trust|restore get_order)/, editing(editTool)],
    [/ restore config/, editing(() => space.edit('forge.config.json', (config) => (config.redact = [])))],
    [
      / store import/,
      (line) =>
        shellIn(
          scratchWorkspace({ 'forge.config.json': {}, 'forge-store.jsonl': space.read('forge-store.jsonl') }),
        ).run(line),
    ],
  ];
  return { space, server, shell, steps };
}

describe('the command reference @long', () => {
  it('can be followed from top to bottom, in one workspace', async function () {
    this.timeout(600_000);
    await needProgram(this, 'tmux');
    const { shell, steps } = await openShop();
    for (const line of new Set(commandsOf(PAGE)))
      await (steps.find(([pattern]) => pattern.test(line))?.[1] ?? shell.run)(line);
  });
});
