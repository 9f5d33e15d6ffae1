import assert from 'node:assert/strict';
import { openBrowser } from '../../support/browser.ts';
import { openGuarded, signIn } from '../signin/fixture.ts';
import { openPanel } from './page.ts';

describe('a plan that is sent as a signed-in account', () => {
  async function propose() {
    const { workspace, issuer } = await openGuarded();
    const server = await workspace.serve();
    await signIn(server, issuer, 'grace');
    const code = "for (const id of [1, 2]) plan.edit_note({ id, title: 'New' });";
    assert.equal((await (await server.connect()).call('run_write_script', { code })).outcome, 'pending');
    return { workspace, server };
  }

  it('names the account once in the summary that the command prints', async () => {
    const { workspace } = await propose();
    const summary = await workspace.run('approvals');
    assert.match(summary, /2 × edit_note.*\n.*PATCH .*\n +Sent as grace \(account \w+\)\.\n/);
    assert.equal(summary.match(/Sent as/g)?.length, 1);
  });

  it('names the account on its card, with no request open @long', async function () {
    const browser = await openBrowser(this);
    const { server } = await propose();
    const panel = await openPanel(browser, () => server.url, { width: 220 });
    await panel.shows(/^Sent as grace \(account \w+\)\.$/, panel.card('Approval of run_write_script'));
    await panel.assertFitsItsWidth();
  });
});
