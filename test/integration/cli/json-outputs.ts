import { recordingApi } from '../../support/api.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { ORDERS } from './orders.ts';

/** A line for each place in a value, with its type. */
function shapeOf(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((one) => shapeOf(one, `${path}[]`))];
  if (value === null) return [`${path}: null`];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, one]) => shapeOf(one, `${path}.${key}`));
}

/** The shapes that the commands really print with `--json`, in a workspace where few of their lists are empty. */
export async function jsonOutputLines() {
  const api = await recordingApi(({ url }) => (url === '/orders/0' ? { status: 404 } : { json: {} }));
  const secured = {
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
  const space = scratchWorkspace({ 'openapi.json': { ...ORDERS, ...secured } });
  const lines: string[] = [];
  async function note(label: string, ...args: string[]) {
    const value = JSON.parse((await space.attempt(...args, '--json')).stdout);
    lines.push(...shapeOf(value, `json ${label} `));
    return value;
  }
  const run = (command: string, ...args: string[]) => note(command, ...command.split(' '), ...args);

  const { missingSecrets } = await run('init', 'openapi.json', '--base-url', api.url);
  space.write('.env', `${missingSecrets[0]}=the-token-of-the-orders`);
  const server = await space.serve({ args: ['--json'] });
  lines.push(
    ...shapeOf(
      JSON.parse(await server.waitFor('its address', () => /^\{.*/m.exec(server.output())?.[0])),
      'json serve ',
    ),
  );
  await server.control('draft', { routes: ['GET /orders/{id}', 'POST /orders'] });
  await server.control('promote', { all: true });
  await run('draft', '--all');
  await run('promote', 'list_orders', 'absent');
  await Promise.all([
    run('call', 'get_order', 'id=1').then(() => run('call', 'get_order', 'id=0')),
    run('call --dry-run', 'get_order', 'id=1'),
    run('keys add', 'bot'),
    run('search', 'order'),
    run('use'),
    note('use <profile>', 'use', 'default'),
    run('register', 'cursor').then(() => run('unregister', 'cursor')),
    run('store export', 'store.jsonl'),
    note('failure', 'retire', 'absent'),
  ]);

  await run('record', 'get_order', 'id=1');
  space.edit('forge/tests/get_order.json', ({ tests }) => (tests[0].expect.result = 1));
  await run('test', 'get_order', 'absent');

  const agent = await server.connect();
  const waiting = [
    agent.call('create_order', { sku: 'A' }),
    agent.call('ask_user', { questions: [{ question: 'Why?' }] }),
  ];
  const [approval, question] = [await server.nextApproval(), await server.nextQuestion()];
  await Promise.all([
    run('approvals'),
    run('tools'),
    run('keys'),
    run('audit'),
    run('log', '--tool', 'get_order'),
  ]);
  await Promise.all([
    run('approvals approve', approval.id, '--for', '5'),
    run('approvals answer', question.id, '["So."]'),
    ...waiting,
  ]);
  await Promise.all([run('undo'), note('undo <id>', 'undo', approval.id, '--yes')]);
  const [grant] = await run('approvals grants');
  const prompts = {
    shouldPick: [{ prompt: 'List the orders' }],
    shouldNotPick: [{ prompt: 'Place an order' }],
  };
  space.write('forge/evals/list_orders.json', prompts);
  await Promise.all([run('approvals revoke', grant.id), run('keys revoke', 'bot'), run('eval')]);

  space.edit('openapi.json', ({ paths }) => {
    paths['/orders'].get.parameters = [{ name: 'shop', in: 'query', required: true }];
  });
  await Promise.all([run('scan'), run('check'), run('doctor')]);
  await run('update', 'list_orders', 'get_order');
  for (const name of ['get_order', 'create_order'])
    space.edit(`forge/tools/${name}.json`, (tool) => (tool.description = 'Edited.'));
  space.edit('forge.config.json', (config) => (config.environment = 'staging'));
  await run('restore', 'get_order');
  await run('trust', '--yes');
  await run('retire', 'get_order');
  space.write('calls.sh', `curl ${api.url}/kilns`);
  await run('import', 'calls.sh', '--api', 'kilns');
  await run('stop');
  return lines.map((line) => line.replace(' .', ' ').replace(' :', ':'));
}
