import assert from 'node:assert/strict';
import { exampleShop } from '../support/example-shop.ts';
import { panelIn } from '../support/panel.ts';
import { until } from '../support/wait.ts';
import { openWindow, serverOf } from './harness/window.ts';

describe("a tool's script in the editor", () => {
  it('completes its requests and arguments', async function () {
    const workspace = await exampleShop();
    const window = await openWindow(this, workspace);
    await serverOf(workspace);
    // Nothing is offered until the editor has attached.
    await panelIn(await window.view('forge.panel')).shows('tools served');
    const { page } = window;
    await page.keyboard.press('Control+P');
    await page.locator('.quick-input-box input').fill('postpone_overdue_orders.js');
    await (await window.quickInput('postpone_overdue_orders.js')).pick(/orders\.js(?!on)/);
    const line = (hasText: string | RegExp) => page.locator('.monaco-editor .view-line', { hasText });
    await line('DAY_MS').first().click();

    const labels = page.locator('.suggest-widget.visible .monaco-list-row .label-name');
    for (const [typed, ...expected] of [
      ['args.', 'days', 'customerId'],
      ['tools.', 'overdue'],
      ['tools.overdue.', 'all'],
      ['plan.', 'reschedule'],
      ['plan.reschedule({', 'id', 'dueDate'],
    ]) {
      await page.keyboard.press('Escape');
      await page.keyboard.press('Control+End');
      await page.keyboard.type(`\n;${typed}`);
      const offered = async () => (await labels.allInnerTexts()).map((label) => label.trim());
      await until(`the offer after ${typed}`, async () => (await offered())[0] === expected[0]);
      // VS Code 1.114 cannot leave out its own JavaScript support, whose guesses come after Forge's.
      const own = process.env.FORGE_TEST_VSCODE === '1.114' ? expected.length : undefined;
      assert.deepEqual((await offered()).slice(0, own), expected);
    }
    await window.screenshot('script completion');

    await page.keyboard.press('Escape');
    await page.keyboard.press('Control+End');
    await page.keyboard.type('\n;args.cus');
    await until('the offer of one field', async () => (await labels.allInnerTexts())[0] === 'customerId');
    await page.keyboard.press('Tab');
    await line(/^\s*;args\.customerId$/).waitFor();

    // With Shift, the rest of the word goes too.
    await page.keyboard.type('\n;;args.daze');
    for (const key of ['Escape', 'ArrowLeft', 'ArrowLeft', 'Control+Space']) await page.keyboard.press(key);
    await until('the offer in mid-word', async () => (await labels.allInnerTexts())[0] === 'days');
    await page.keyboard.press('Shift+Tab');
    await line(/^\s*;;args\.days$/).waitFor();
  });
});
