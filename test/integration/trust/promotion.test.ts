import assert from 'node:assert/strict';
import { join } from 'node:path';
import { controlClient } from '../../../src/client/control.ts';
import { attach } from '../../../src/client/events.ts';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { recordingApi } from '../../support/api.ts';
import { defer } from '../../support/cleanup.ts';
import { assertOutcome, forgeError } from '../../support/failures.ts';
import { execute } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { until } from '../../support/wait.ts';
import { CLI } from '../../support/workspace.ts';
import { SPEC, openWorkshop } from '../workshop/fixture.ts';

const [LIVE, REVISION] = ['forge/tools/get_order.json', 'forge/revisions/get_order.json'];
const EDIT = /- +"method": "GET"[^]*\+ +"method": "DELETE"[^]*rated LOW, and a DELETE is usually HIGH/;

type Shop = Awaited<ReturnType<typeof openWorkshop>>;

const listed = async ({ server }: Shop) => (await server.control('tools', {})).tools[0];

async function retireEdited({ workspace, server }: Shop) {
  workspace.edit(LIVE, (tool) => (tool.mcpRouting.method = 'DELETE'));
  await server.control('retire', { names: ['get_order'] });
}

function addParameters({ workspace }: Shop, ...names: string[]) {
  const spec = structuredClone(SPEC);
  const { get } = spec.paths['/orders/{id}'];
  const added = names.map((name) => ({ name, in: 'query', schema: { type: 'string' } }));
  Object.assign(get, { parameters: [...get.parameters, ...added] });
  workspace.write('api.json', spec);
}

async function trustEdit({ workspace }: Shop, edit: object) {
  workspace.edit(LIVE, (tool) => Object.assign(tool, edit));
  await workspace.run('trust', '--yes');
}

describe('the command that promotes', () => {
  it('goes on without a terminal, and prints what differs and its warnings', async () => {
    const shop = await openWorkshop();
    await retireEdited(shop);
    assert.match(await shop.workspace.run('promote', 'get_order'), EDIT);
    assert.equal((await listed(shop)).state, 'promoted');
  });

  it('tells an attached editor the same', async () => {
    const shop = await openWorkshop();
    await retireEdited(shop);
    const { url, editorKey } = readServerRecord(stateFolder(shop.workspace.root, shop.workspace.env))!;
    let asked = '';
    const confirm = async ({ detail }) => ({ confirmed: (asked = detail) === '' });
    const editor = await attach({ url, key: editorKey, kind: 'editor', onEvent() {}, services: { confirm } });
    defer(() => editor.close());
    const command = shop.workspace.start(['promote', 'get_order'], { env: { FORGE_ADMIN_KEY: undefined } });
    assert.deepEqual([(await command.ended).code, (await listed(shop)).state], [1, 'retired']);
    assert.match(asked, /DELETE \/orders\/\{id\}, LOW[^]*usually HIGH[^]*- +"method": "GET"/);
  });

  it('asks on a terminal, and accepts only what it showed @long', async function () {
    const program = await needProgram(this, 'tmux');
    const shop = await openWorkshop();
    const { home, root, env } = shop.workspace;
    const socket = ['-u', '-f', '/dev/null', '-S', join(home, 'terminal')];
    const tmux = (...args: string[]) => execute(program, [...socket, ...args], { cwd: root, env });
    const shows = (text: RegExp) =>
      until(String(text), async () => text.test(await tmux('capture-pane', '-p', '-J', '-S', '-')), 30_000);
    await retireEdited(shop);
    const twice = '"$0" "$1" promote get_order; echo again; "$0" "$1" promote get_order; read _';
    await tmux('new-session', '-d', '-x', '200', '-y', '200', 'sh', '-c', twice, process.execPath, CLI);
    defer(() => tmux('kill-server').catch(() => {}));

    await shows(new RegExp(`${EDIT.source}[^]*◆  Serve 1 tool`));
    shop.workspace.edit(LIVE, (tool) => (tool.description = 'Later.'));
    await tmux('send-keys', 'y');
    await shows(/nothing was promoted[^]*again[^]*Later\.[^]*◆  Serve 1 tool/);
    assert.equal((await listed(shop)).state, 'retired');
    await tmux('send-keys', 'y');
    await shows(/Promoted get_order/);
  });
});

describe("an editor's key", () => {
  it('neither promotes nor retires by name alone', async () => {
    const { workspace } = await openWorkshop();
    const { url, editorKey } = readServerRecord(stateFolder(workspace.root, workspace.env))!;
    for (const name of ['promote', 'retire'] as const)
      await assert.rejects(
        controlClient(url, editorKey).call(name, { names: ['get_order'] }),
        forgeError('invalid', /shown/),
      );
  });
});

describe('a revision whose spec is out of reach', () => {
  it('holds up no listing, and is promoted with a warning', async () => {
    let spec = SPEC;
    const host = await recordingApi(() => ({ json: spec }));
    const { server, workspace } = await openWorkshop({
      api: { spec: `${host.url}/api.json`, baseUrl: host.url },
    });
    addParameters({ workspace }, 'expand');
    spec = workspace.readJson('api.json');
    await server.control('update', {});
    host.respond = () => new Promise(() => {});
    assert.equal((await listed({ server })).hasRevision, true);
    host.respond = () => ({ status: 404 });
    const { changes } = await server.control('promote', { names: ['get_order'] });
    assert.match(changes[0]!.caution!, /spec could not be read/);
  });
});

describe('an outdated revision', () => {
  for (const [what, moveOn] of Object.entries({
    tool: (shop: Shop) => trustEdit(shop, { risk: 'CRITICAL' }),
    spec: (shop: Shop) => addParameters(shop, 'expand', 'lang'),
  })) {
    it(`is marked and refused once the ${what} has moved on, until it is made again @long`, async () => {
      const shop = await openWorkshop();
      const { run, attempt, readJson } = shop.workspace;
      addParameters(shop, 'expand');
      await run('update');
      await moveOn(shop);
      const [tools, scan, check, refused] = await Promise.all([
        run('tools'),
        run('scan'),
        run('check'),
        attempt('promote', 'get_order'),
      ]);
      assert.match(tools, /revision outdated[^]*forge-mcp update get_order/);
      assert.match(scan, /forge-mcp update get_order/);
      assert.match(check, new RegExp(`${REVISION}: It is outdated. The ${what} has changed`));
      assert.deepEqual([refused.code, /outdated/.test(refused.stdout)], [1, true]);

      await run('update');
      await run('promote', 'get_order');
      const { risk, inputSchema } = readJson(LIVE);
      assert.deepEqual(
        [risk, Object.keys(inputSchema.properties).slice(1)],
        what === 'tool' ? ['CRITICAL', ['expand']] : ['LOW', ['expand', 'lang']],
      );
    });
  }
});

describe("the workshop's promotion", () => {
  async function revising(shop: Shop) {
    const forging = await shop.start('Improve it', { revise: 'get_order' });
    for (let stage = 2; stage < 8; stage++)
      await shop.server.control('workshop.next', { session: forging.session, skip: true });
    return forging;
  }
  const ask = (forging) => forging.call('forge_promote', { summary: 'Ready.' });

  it('keeps what was trusted after the revision was made, and asks anew', async () => {
    const shop = await openWorkshop();
    const forging = await revising(shop);
    await forging.call('forge_write', { select: 'id' });
    const { pendingId } = await ask(forging);
    await trustEdit(shop, { risk: 'CRITICAL' });
    await until('the card to go', async () => (await shop.server.approvals()).length === 0);
    assert.equal((await shop.agent.call('wait_for_user', { id: pendingId })).outcome, 'cancelled');
    assert.match((await listed(shop)).revisionOutdated ?? '', /tool has changed/);

    assert.equal((await forging.promote()).outcome, 'ok');
    const { risk, response } = shop.workspace.readJson(LIVE);
    assert.deepEqual(
      [risk, response, shop.workspace.exists(REVISION)],
      ['CRITICAL', { select: 'id' }, false],
    );
  });

  it('waits where the revision and a trusted edit collide', async () => {
    const shop = await openWorkshop();
    const forging = await revising(shop);
    await forging.call('forge_write', { risk: 'MEDIUM' });
    await trustEdit(shop, { risk: 'CRITICAL' });
    await forging.call('forge_write', { select: 'id' });
    assertOutcome(await ask(forging), 'invalid', /both changed "risk"/);
    await forging.call('forge_write', { risk: 'CRITICAL' });
    assert.equal((await forging.promote()).outcome, 'ok');
  });

  it('has its revision outdated by the spec', async () => {
    const shop = await openWorkshop();
    await (await revising(shop)).call('forge_write', { select: 'id' });
    addParameters(shop, 'expand');
    assert.match((await listed(shop)).revisionOutdated ?? '', /spec has changed/);
  });

  it('shows how a retired tool was edited, and deletes no revision that it did not read', async () => {
    const shop = await openWorkshop();
    await trustEdit(shop, { risk: 'HIGH' });
    shop.workspace.write(REVISION, shop.workspace.read(LIVE));
    shop.workspace.edit(LIVE, (tool) => (tool.risk = 'LOW'));
    await shop.server.control('retire', { names: ['get_order'] });
    const { pendingId } = await ask(await revising(shop));
    const { request, warnings } = await shop.server.nextApproval();
    assert.match(warnings!.join(), /lowers the risk from HIGH to LOW/);
    assert.match(request, /lowers the risk from HIGH to LOW[^]*- +"risk": "HIGH"/);
    assert.equal((await shop.approve(pendingId)).outcome, 'ok');
    assert.equal(shop.workspace.exists(REVISION), true);
  });
});
