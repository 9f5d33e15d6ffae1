import assert from 'node:assert/strict';
import type { Call } from '../../../src/gateway/call.ts';
import { MAX_PAGING_MS } from '../../../src/gateway/limits.ts';
import type { Page } from '../../../src/gateway/tool.ts';
import { readPages } from '../../../src/gateway/view.ts';

function pageOf(number: number): Page {
  const next = { isCertain: true, arguments: { page: number + 1 }, read: async () => pageOf(number + 1) };
  return {
    execution: { outcome: 'ok', content: [] },
    items: `[${number}]`,
    next: number < 3 ? next : undefined,
  };
}

/** Reads three pages, for a caller who would wait an hour. */
function readAfter(firstPageMs: number) {
  const context = { timeoutSeconds: 3600, progress: () => {} };
  const call = { view: { pages: 'all' }, startedAt: performance.now() - firstPageMs, context };
  return readPages(call as unknown as Call, pageOf(1), {
    verify: async (_call, execution) => execution,
    admit: async () => {},
  });
}

describe("one call's time for several pages", () => {
  it('ends before a page that would pass the limit, and says how to go on', async () => {
    const { json, shortfall } = await readAfter(MAX_PAGING_MS * 0.51);
    assert.equal(json?.(), '[1]');
    assert.match(shortfall ?? '', /after 1 page, to answer in time.*\{"page":2\}/);
  });

  it('goes on while the next page fits', async () => {
    const { json, shortfall } = await readAfter(MAX_PAGING_MS * 0.4);
    assert.deepEqual([json?.(), shortfall], ['[1,2,3]', undefined]);
  });
});
