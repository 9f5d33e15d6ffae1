import type { Page } from 'playwright-core';
import { largeWorkspace } from '../../test/integration/panel/large-workspace.ts';
import { openPanel } from '../../test/integration/panel/page.ts';
import { launchChromium } from '../../test/support/browser.ts';
import { defer } from '../../test/support/cleanup.ts';
import { findProgram } from '../../test/support/programs.ts';
import { amount, inRounds, median, medians, times, type Figure } from '../rig/figures.ts';

const ROUNDS = 7;

export async function measure(): Promise<Figure[]> {
  const chromium = findProgram('chromium') ?? findProgram('chromium-headless-shell');
  if (!chromium) throw new Error('This row needs chromium.');
  const browser = await launchChromium(chromium, { isMeasured: true });
  defer(() => browser.close());

  async function contender(size?: Parameters<typeof largeWorkspace>[0]) {
    const server = await (await largeWorkspace(size)).serve();
    const panel = await openPanel(browser, () => server.url);
    await panel.page.addInitScript(notePaint);
    return async () => {
      await panel.page.reload();
      const paint = await panel.page.evaluate<number>('globalThis.painted');
      const operations = await keystrokeMs(panel.page, 'Filter operations');
      await panel.root.getByLabel('Filter calls').fill('get');
      await panel.shows(`${(size?.calls ?? 10_000).toLocaleString('en')} calls`);
      return { paint, operations, calls: await keystrokeMs(panel.page, 'Filter calls') };
    };
  }

  const samples = await inRounds(ROUNDS, {
    small: await contender({ operations: 12, calls: 100 }),
    large: await contender(),
  });
  const [small, large] = [medians(samples.small), medians(samples.large)];
  const figure = (name: string, key: keyof typeof large): Figure => ({
    measure: name,
    forge: amount(large[key], 'ms'),
    beside: `${times(large[key] / small[key])} a hundredth of the data`,
  });
  return [
    figure('Sidebar: first paint of 1,200 operations', 'paint'),
    figure('Sidebar: a keystroke over 1,200 operations', 'operations'),
    figure('Sidebar: a keystroke over 10,000 calls', 'calls'),
  ];
}

/** Runs in the page: the time from its request until the frame with the first operation has been drawn. */
function notePaint() {
  const painted = new Promise((resolve) => {
    const look = () => {
      if (document.querySelector('[aria-label=Operations] [role=row]'))
        setTimeout(() => resolve(performance.now()));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  });
  Object.assign(globalThis, { painted });
}

/** The work from a changed filter to the new layout, without the wait for the next frame. */
async function keystrokeMs(page: Page, filter: string) {
  const spans = await page.getByLabel(filter).evaluate(async (box: HTMLInputElement) => {
    const found = [];
    for (const text of ['t', 'th', 'thi', 'thin', 'thing', 'thing1', '']) {
      const began = performance.now();
      box.value = text;
      box.dispatchEvent(new Event('input', { bubbles: true }));
      await Promise.resolve();
      document.body.getBoundingClientRect();
      found.push(performance.now() - began);
      await new Promise(requestAnimationFrame);
    }
    return found;
  });
  return median(spans);
}
