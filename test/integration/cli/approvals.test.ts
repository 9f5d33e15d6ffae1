import assert from 'node:assert/strict';
import { join } from 'node:path';
import { editorServices } from '../../../src/domain/editor-rpc.ts';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { execute } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { until } from '../../support/wait.ts';
import { CLI } from '../../support/workspace.ts';
import { defer } from '../../support/cleanup.ts';
import { servedOrders } from './orders.ts';

const ALL_TYPES = [
  { question: 'Which name?', type: 'text' },
  { question: 'Which stage?', type: 'select', options: ['test', 'live'] },
  { question: 'Which regions?', type: 'multi-select', options: ['eu', 'us', 'asia'] },
  { question: 'Go ahead?', type: 'confirm' },
];

describe('deciding with the command', () => {
  let orders: Awaited<ReturnType<typeof servedOrders>>;
  before(async () => {
    orders = await servedOrders();
    orders.space.edit('forge.config.json', (config) => (config.builtins = { scripts: true }));
    await orders.space.run('trust', '--yes');
  });
  beforeEach(() => orders.api.requests.splice(0));

  it('calls a tool, keeping every digit of the reply', async () => {
    orders.api.respond = () => ({ body: '{"id":12345678901234567890}' });
    assert.equal(await orders.space.run('call', 'get_order', '{"id":"7"}'), '{"id":12345678901234567890}\n');
    assert.match(await orders.space.run('log', '--tool', 'get_order'), /get_order +ok +200/);
  });

  it('sends nothing for a dry run, or for a number that would be rounded', async () => {
    const dryRun = orders.space.start(['call', 'create_order', '-', '--dry-run'], {
      input: '\uFEFF{"sku":"A"}',
    });
    assert.match((await dryRun.ended).stdout, /^POST http:.*\/orders[^]*"sku": ?"A"/);
    const { code, stderr } = await orders.space.attempt(
      'call',
      'create_order',
      '{"quantity":12345678901234567890}',
    );
    assert.equal(code, 1);
    assert.match(stderr, /as a string/);
    assert.deepEqual(orders.api.lines(), []);
  });

  it('lists a waiting call, and denies it by the start of its id', async () => {
    const call = orders.space.attempt('call', 'create_order', '{"sku":"B"}');
    const { id } = await orders.server.nextApproval();
    assert.match(await orders.space.run('approvals'), /MEDIUM .*create_order[^]*│ POST http/);
    await orders.space.run('approvals', 'deny', id.slice(0, 4), '--reason', 'Out of budget');
    const { code, stdout } = await call;
    assert.equal(code, 1);
    assert.match(stdout, /Out of budget/);
    assert.equal((await orders.space.attempt('approvals', 'approve', id)).code, 1);
    assert.deepEqual(orders.api.lines(), []);
  });

  it('withdraws the approval of a call that is interrupted', async () => {
    const call = orders.space.start(['call', 'create_order', '{"sku":"C"}']);
    await orders.server.nextApproval();
    assert.equal((await call.stop('SIGINT')).code, 1);
    await until('the approval to go', async () => (await orders.server.approvals()).length === 0);
  });

  it('allows a tool for a time, until the grant is revoked', async () => {
    const agent = await orders.server.connect();
    const first = agent.call('create_order', { sku: 'D' });
    await orders.space.run('approvals', 'approve', (await orders.server.nextApproval()).id, '--for', '5');
    assert.equal((await first).outcome, 'ok');
    assert.equal((await agent.call('create_order', { sku: 'E' })).outcome, 'ok');

    const [, id = ''] =
      /^(\w+) +create_order .* 5 min$/m.exec(await orders.space.run('approvals', 'grants')) ?? [];
    await orders.space.run('approvals', 'revoke', id);
    assert.deepEqual((await orders.server.control('grants.list', {})).grants, []);
  });

  it('binds a grant to arguments, and names the waiting calls that it covers', async () => {
    const { space, server, api } = await servedOrders();
    space.edit('forge.config.json', (config) => (config.approvals = { holdSeconds: 0 }));
    await space.run('trust', '--yes');
    const agent = await server.connect();
    const order = (sku: string, quantity: number) => agent.call('create_order', { sku, quantity });
    const [first, same, other] = [await order('A', 1), await order('A', 2), await order('B', 1)];
    const approve = ['approvals', 'approve', first.pendingId!];
    assert.match((await space.attempt(...approve, '--same', 'sku')).stderr, /needs --for/);
    assert.match((await space.attempt(...approve, '--for', '5', '--same', 'skew')).stderr, /sku, quantity/);
    assert.deepEqual(api.lines(), []);

    const said = await space.run(...approve, '--for', '5', '--same', 'sku');
    assert.match(said, /for 5 minutes, where sku is "A"/);
    assert.ok(
      said.includes(same.pendingId!.slice(0, 8)) && !said.includes(other.pendingId!.slice(0, 8)),
      said,
    );
    assert.match(await space.run('approvals', 'grants'), /create_order .* where sku is "A"/);
    assert.deepEqual([(await order('A', 3)).outcome, (await order('C', 3)).outcome], ['ok', 'pending']);
  });

  it('decides exactly the calls that it names, or none of them', async () => {
    const { space, server, api } = await servedOrders();
    space.edit('forge.config.json', (config) => (config.approvals = { holdSeconds: 0 }));
    await space.run('trust', '--yes');
    const agent = await server.connect();
    const ids: string[] = [];
    for (const sku of 'ABCDE') ids.push((await agent.call('create_order', { sku })).pendingId!);
    const [a, b, c, d, e] = ids;
    const critical = (await agent.call('delete_order', { id: '7' })).pendingId!;
    assert.match((await space.attempt('approvals', 'approve', a, 'zz')).stderr, /id zz, so none was decided/);
    const granting = await space.attempt('approvals', 'approve', a, critical, '--for', '5');
    assert.match(granting.stderr, /None was decided, because of delete_order/);

    const { editorKey } = readServerRecord(stateFolder(space.root, space.env))!;
    const editor = await server.events('editor', editorKey);
    const approve = space.start(['approvals', 'approve', a, b, a.slice(0, 8), c], {
      input: '',
      env: { FORGE_ADMIN_KEY: undefined },
    });
    const asked = await approve.waitFor('the question', () =>
      editor.ofType('request').find(({ service }) => service === 'confirm'),
    );
    const { message, detail } = editorServices.confirm.input.parse(asked.input);
    assert.equal(message, 'Approve 3 calls (up to MEDIUM)?');
    assert.match(detail, /"A"[^]*"B"[^]*"C"/);
    await server.control('approvals.deny', { id: b });
    await server.control('editor.reply', { id: asked.id, output: { confirmed: true } }, editorKey);
    const { code, stdout } = await approve.ended;
    assert.deepEqual([code, /was left as it is. This approval was already denied/.test(stdout)], [1, true]);

    const denied = await space.json('approvals', 'deny', d, critical, '--reason', 'No');
    assert.deepEqual(
      denied.approvals.map(({ reason }) => reason),
      ['No', 'No'],
    );
    assert.deepEqual(
      (await server.approvals()).map(({ id }) => id),
      [e],
    );
    await until('the writes', () => api.requests.length === 2);
    assert.deepEqual(api.requests.map(({ text }) => text).sort(), ['{"sku":"A"}', '{"sku":"C"}']);
  });

  it('prints questions as they come off a terminal, and answers one from JSON', async () => {
    const watch = orders.space.start(['approvals', 'watch']);
    const asked = (await orders.server.connect()).call('ask_user', { questions: ALL_TYPES });
    await watch.waitFor('the question', () => watch.output().includes('Which stage? (select: test, live)'));
    const { id } = await orders.server.nextQuestion();
    await orders.space.run('approvals', 'answer', id, '["shop", "live", ["eu"], true]');
    assert.match((await asked).text, /shop[^]*live[^]*eu/);
    await watch.waitFor('its end', () => watch.output().includes('answered by'));
    assert.equal((await watch.stop()).code, 0);
  });

  it('makes a narrowed key, shows it once, and revokes it', async () => {
    const { token } = await orders.space.json(
      'keys',
      'add',
      'bot',
      '--tools',
      '{get,create}_*,x',
      '--read-only',
    );
    const listed = await orders.space.run('keys');
    assert.match(listed, /bot +developer .*\{get,create\}_\*, x \(reads only\)/);
    assert.ok(!listed.includes(token));
    const names = await (await orders.server.connect({ key: token })).toolNames();
    assert.deepEqual(
      names.filter((name) => name.includes('order')),
      ['get_order'],
    );
    await orders.space.run('keys', 'revoke', 'bot');
    assert.equal((await orders.server.http('POST', '/mcp', { key: token, body: {} })).status, 401);
  });

  it('grants nothing, and stops no server, past an editor that does not confirm it', async () => {
    const { space, server, api } = await servedOrders();
    const unprivileged = { input: '', env: { FORGE_ADMIN_KEY: undefined } };
    const { editorKey } = readServerRecord(stateFolder(space.root, space.env))!;
    const agent = await server.connect();
    const waiting = [
      agent.call('create_order', { sku: 'G' }),
      agent.call('ask_user', { questions: [ALL_TYPES[0]] }),
    ];
    for (const call of waiting) call.catch(() => undefined);
    const [approval, question] = [await server.nextApproval(), await server.nextQuestion()];
    space.edit('forge/tools/get_order.json', (tool) => (tool.description = 'Edited.'));

    const editor = await server.events('editor', editorKey);
    const confirmations = () => editor.ofType('request').filter(({ service }) => service === 'confirm');
    const GRANTS = [
      ['trust', '--yes'],
      ['promote', 'list_orders'],
      ['keys', 'add', 'mine'],
      ['approvals', 'approve', approval.id],
      ['approvals', 'answer', question.id, '["x"]'],
    ];
    const attempts = GRANTS.map((args) => space.start(args, unprivileged).ended);
    await until('the editor to be asked of each', () => confirmations().length === GRANTS.length, 45_000);
    for (const { id } of confirmations())
      await server.control('editor.reply', { id, output: { confirmed: false } }, editorKey);
    for (const { code, stderr } of await Promise.all(attempts))
      assert.deepEqual([code, /not confirmed/.test(stderr)], [1, true]);
    assert.match((await space.start(['stop'], unprivileged).ended).stderr, /An editor is using this server/);
    assert.deepEqual(api.lines(), []);
  });

  it("gives an approval's warnings in the list, the watch, the editor's confirmation and on approving", async () => {
    const { space, server, api } = await servedOrders();
    space.edit('forge.config.json', (config) => (config.approvals = { holdSeconds: 0 }));
    await space.run('trust', '--yes');
    const agent = await server.connect();
    const order = async () => (await agent.call('create_order', { sku: 'W' })).pendingId!;
    await server.control('approvals.approve', { id: await order() });
    await until('the write to end', async () => (await space.json('log'))[0]?.outcome === 'ok');
    const id = await order();
    assert.equal(api.requests.length, 1);

    const REPEAT = /warning: This same call was already approved/i;
    assert.match(await space.run('approvals'), REPEAT);
    const watch = space.start(['approvals', 'watch']);
    await watch.waitFor('the warning', () => REPEAT.test(watch.output()));
    const { editorKey } = readServerRecord(stateFolder(space.root, space.env))!;
    const editor = await server.events('editor', editorKey);
    const approve = space.start(['approvals', 'approve', id], {
      input: '',
      env: { FORGE_ADMIN_KEY: undefined },
    });
    const asked = await approve.waitFor('the question', () =>
      editor.ofType('request').find(({ service }) => service === 'confirm'),
    );
    assert.match(JSON.stringify(asked.input), REPEAT);
    await server.control('editor.reply', { id: asked.id, output: { confirmed: false } }, editorKey);
    assert.match((await approve.ended).stderr, REPEAT);
  });

  it("shows every write of a large plan in the list and the editor's confirmation, and each request on demand", async () => {
    const { space, server, api } = await servedOrders();
    space.edit('forge.config.json', (config) => (config.builtins = { scripts: true }));
    await space.run('trust', '--yes');
    const code = `for (let n = 1; n < 200; n++) plan.create_order({ sku: 'A'.repeat(2000), quantity: n });
      plan.delete_order({ id: '7' });`;
    const { editorKey } = readServerRecord(stateFolder(space.root, space.env))!;
    const editor = await server.events('editor', editorKey);
    const call = space.attempt('call', 'run_write_script', JSON.stringify({ code }));
    const { approval } = await until('the event', () => editor.ofType('approval')[0]);

    const WHOLE = /1 × delete_order {2}CRITICAL[^]*write 200[^]*sku: "A{2000}"[^]* 199 +199\n/;
    const listed = await space.run('approvals');
    assert.match(listed, WHOLE);
    assert.match(listed, /approvals show \w+\n +In all, 200 writes: 1 × delete_order \(CRITICAL\), 199 ×/);
    const EXACT = /Write 200: delete_order\n *│ DELETE [^]*Script\n *│ for \(let/;
    assert.doesNotMatch(listed, /for \(let/);
    assert.match(await space.run('approvals', 'show', approval.id.slice(0, 4)), EXACT);
    assert.match((await space.attempt('approvals', 'show', 'zz')).stderr, /No waiting approval/);

    const approve = space.start(['approvals', 'approve', approval.id], {
      input: '',
      env: { FORGE_ADMIN_KEY: undefined },
    });
    const asked = await approve.waitFor('the question', () =>
      editor.ofType('request').find(({ service }) => service === 'confirm'),
    );
    const { message, detail, document } = editorServices.confirm.input.parse(asked.input);
    assert.equal(message, 'Approve 200 Writes of run_write_script (CRITICAL)?');
    assert.match(detail, WHOLE);
    assert.match(document ?? '', EXACT);
    await server.control('editor.reply', { id: asked.id, output: { confirmed: false } }, editorKey);
    assert.equal((await approve.ended).code, 1);
    await server.control('approvals.deny', { id: approval.id });
    assert.match((await call).stderr, WHOLE);
    assert.deepEqual(api.lines(), []);
  });

  describe('on a terminal @long', () => {
    let tmux: (...args: string[]) => Promise<string>;
    const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-');
    /** Waits for a prompt that is open, which the mark before it shows. */
    const answer = async (prompt: string, ...keys: string[]) => {
      await until(`the prompt "${prompt}"`, async () => (await screen()).includes(`◆  ${prompt}`), 30_000);
      for (const key of keys) await tmux('send-keys', key);
    };

    before(async function () {
      const program = await needProgram(this, 'tmux');
      const { home, root, env } = orders.space;
      const socket = ['-u', '-f', '/dev/null', '-S', join(home, 'terminal')];
      tmux = (...args) => execute(program, [...socket, ...args], { cwd: root, env });
      await tmux('new-session', '-d', '-x', '120', '-y', '200', process.execPath, CLI, 'approvals', 'watch');
      defer(() => tmux('kill-server').catch(() => {}));
    });

    it('asks all four types of question', async () => {
      const events = await orders.server.events();
      const asked = (await orders.server.connect()).call('ask_user', { questions: ALL_TYPES });
      await answer('An agent has a question.', 'Enter');
      await answer('Which name?', 'shop', 'Enter');
      await answer('Which stage?', 'Down', 'Enter');
      await answer('Which regions?', 'Space', 'Down', 'Down', 'Space', 'Enter');
      await answer('Go ahead?', 'y');
      await asked;
      const answers = await until('the answers', () => events.ofType('question').at(-1)?.question.answers);
      assert.deepEqual(answers, ['shop', 'live', ['eu', 'asia'], true]);
    });

    it('drops a prompt that was decided elsewhere', async () => {
      const call = (await orders.server.connect()).call('create_order', { sku: 'F' });
      await answer('Allow create_order?');
      await orders.server.control('approvals.deny', {
        id: (await orders.server.nextApproval()).id,
        reason: 'Too late',
      });
      await call;
      await until('the end to show', async () => /denied by .*Too late/.test(await screen()));
    });

    it('offers the waiting calls that a new grant covers', async () => {
      const { token } = await orders.server.control('keys.add', { name: 'granted' });
      const agent = await orders.server.connect({ key: token });
      const calls = ['R', 'S', 'T'].map((sku) => agent.call('create_order', { sku }));
      await until('all to wait', async () => (await orders.server.approvals()).length === 3);
      await answer('Allow create_order?', 'Down', 'Down', 'Enter');
      await answer('The grant covers 2 waiting calls', 'y');
      assert.deepEqual(
        (await Promise.all(calls)).map(({ outcome }) => outcome),
        ['ok', 'ok', 'ok'],
      );
    });

    it("shows a plan's exact requests, and then asks again", async () => {
      const code = `for (const sku of ['P', 'Q']) plan.create_order({ sku });`;
      const call = (await orders.server.connect()).call('run_write_script', { code });
      await answer('Allow run_write_script?', 'Down', 'Enter');
      await until('the requests', async () =>
        /Write 2: create_order[^]*Approve 2 writes/.test(await screen()),
      );
      assert.deepEqual(orders.api.lines(), []);
      await answer('Allow run_write_script?', 'Down', 'Down', 'Enter');
      assert.equal((await call).outcome, 'ok');
      assert.deepEqual(orders.api.lines(), ['POST /orders', 'POST /orders']);
    });

    it("approves a CRITICAL call only with the tool's name", async () => {
      const agent = await orders.server.connect();
      const slip = agent.call('delete_order', { id: '1' });
      await answer('Allow delete_order?', 'Down', 'Enter');
      await answer('This is CRITICAL', 'Enter');
      const meant = agent.call('delete_order', { id: '2' });
      await answer('Allow delete_order?', 'Down', 'Enter');
      await answer('This is CRITICAL', 'delete_order', 'Enter');
      assert.equal((await meant).outcome, 'ok');
      await orders.server.control('approvals.deny', { id: (await orders.server.nextApproval()).id });
      assert.equal((await slip).outcome, 'denied');
      assert.deepEqual(orders.api.lines(), ['DELETE /orders/2']);
    });
  });
});
