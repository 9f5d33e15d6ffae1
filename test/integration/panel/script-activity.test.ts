import assert from 'node:assert/strict';
import type { CallRow } from '../../../src/domain/call.ts';
import { openBrowser } from '../../support/browser.ts';
import { openShop, type Shop } from '../../support/shop.ts';
import { openPanel } from './page.ts';

const READS = 250;
const READING = `for (let id = 0; id < ${READS}; id++) {
  await tools.get_order({ id: String(id) }).catch(() => {});
}
return '<b>read</b>';`;
const WRITING = `await tools.list_orders({});
for (const item of ['tea', 'jam']) plan.create_order({ item });`;

describe('a script in the log @long', () => {
  let shop: Shop;
  let panel: Awaited<ReturnType<typeof openPanel>>;
  const inner = () => panel.list('Calls of the script').getByRole('row');

  before(async function () {
    const browser = await openBrowser(this);
    shop = await openShop({ builtins: { scripts: true }, approvals: { holdSeconds: 55 } });
    shop.api.respond = ({ url }) => (url.endsWith('/orders/100') ? { status: 404 } : {});
    await shop.agent.call('list_orders', {});
    assert.equal((await shop.agent.call('run_read_script', { code: READING })).outcome, 'ok');
    panel = await openPanel(browser, () => shop.server.url, { width: 220 });
    await panel.shows('operations covered');
    await panel.showOnly('Activity');
  });

  it('is listed by the command with a few of its calls, and whole by its run', async () => {
    const text = await shop.workspace.run('log', '--limit', '2');
    assert.match(
      text,
      /run_read_script +ok .*250 reads, 1 failed\n(.*├ get_order .*\n){5}.*245 more.*\n.*list_orders/,
    );
    assert.match(text, /├ get_order +upstream_error +404/);
    assert.match(await shop.workspace.run('log', '--tool', 'get_order'), /run_read_script .*250 reads/);

    const runId = /--run (\S+)\)/.exec(text)![1]!;
    const whole = await shop.workspace.run('log', '--run', runId);
    assert.match(whole, /│ return '<b>read<\/b>';/);
    const ids = [...whole.matchAll(/ ok .*\{"id":"(\d+)"\}/g)].map(([, id]) => Number(id));
    assert.deepEqual(
      ids,
      [...Array(READS).keys()].filter((id) => id !== 100),
    );
    assert.equal((await shop.workspace.json('log', '--run', runId)).length, READS + 1);

    const rows: CallRow[] = await shop.workspace.json('log', '--limit', '3');
    assert.deepEqual(
      rows.map((row) => [row.run_part, row.output_json !== null]),
      [
        ['script', true],
        ['read', true],
        ['read', true],
      ],
    );
    const { code, stderr } = await shop.workspace.attempt('log', '--run', 'nope');
    assert.deepEqual([code, /no run "nope"/.test(stderr)], [1, true]);
  });

  it('is one row of Activity, which opens to its code and its calls', async () => {
    await panel.row('Calls', 'list_orders').waitFor();
    assert.equal(await panel.list('Calls').getByRole('row').count(), 2);
    await panel.row('Calls', '250 reads, 1 failed').click();
    assert.equal(await panel.root.getByRole('group', { name: 'Script' }).textContent(), READING);
    await inner().nth(1).click();
    await panel.shows('/v1/orders/1"', panel.card('Call of get_order'));
    await panel.assertAccessible();
    await panel.assertFitsItsWidth();
  });

  it('is found by its calls, which count in the figures', async () => {
    const show = panel.root.getByLabel('Show', { exact: true });
    await show.selectOption('Per tool');
    await panel.shows('250 calls · 1% errors', panel.row('Calls per tool', 'get_order'));
    await show.selectOption('Failed calls');
    await panel.shows('1 call of the last 252');
    await panel.row('Calls', 'run_read_script').click();
    await panel.shows('404', inner());
    assert.equal(await inner().count(), 1);
    await show.selectOption('All calls');
  });

  it('has a placeholder while its plan waits, and then its writes in order', async () => {
    const call = shop.agent.call('run_write_script', { code: WRITING });
    await panel.row('Calls', 'Waiting · 1 read').click();
    await panel.shows('It waits for approval.', panel.card('Call of Script'));
    const [approval] = await shop.server.approvals();
    await shop.decide(approval?.id, 'approve');
    assert.equal((await call).outcome, 'ok');
    await panel.shows('1 read, 2 writes', panel.card('Call of run_write_script'));
    assert.match(
      (await inner().allTextContents()).join(),
      /^list_orders.*,create_order.*tea.*,create_order.*jam/,
    );
  });

  it('is unfinished if it broke off, beside one whose plan still waits', async () => {
    shop.api.respond = ({ url }) => (url.endsWith('/orders/slow') ? new Promise(() => {}) : {});
    const code = "for (const id of ['1', '2', 'slow']) await tools.get_order({ id });";
    void shop.agent.call('run_read_script', { code }).catch(() => {});
    await panel.row('Calls', '· 2 reads').waitFor();
    void shop.agent.call('run_write_script', { code: `${WRITING} // Again.` }).catch(() => {});
    await panel.row('Calls', 'Waiting · 1 read').waitFor();

    await shop.restart('SIGKILL');
    await panel.page.reload();
    await panel.row('Calls', 'Waiting · 1 read').waitFor();
    await panel.row('Calls', 'Unfinished · 2 reads').click();
    await panel.shows('It is still running, or Forge stopped', panel.card('Call of Script'));

    const [approval] = await shop.server.approvals();
    await shop.decide(approval?.id, 'deny');
    await panel.row('Calls', 'Denied · 1 read').waitFor();
  });
});
