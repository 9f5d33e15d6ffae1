import assert from 'node:assert/strict';
import { textOf } from '../../../src/domain/call.ts';
import { MAX_CODE_BYTES } from '../../../src/domain/script.ts';
import { MAX_PAGED_BYTES, MAX_PAGES, MAX_PLAN_BYTES } from '../../../src/gateway/limits.ts';
import * as sandbox from '../../../src/sandbox/limits.ts';
import { MAX_EMPTY_PAGES } from '../../../src/upstream/limits.ts';
import type { Limit } from './limit.ts';
import type { Rig } from './rig.ts';

/** A new key each time, since a script's reads use up the rate limit. */
const refusedScript = async (rig: Rig, code: string) =>
  rig.refused('run_write_script', { code }, await rig.newAgent());

/** Reads a list whose every page names a next one. */
function refusedList(rig: Rig, itemsOf: (page: number) => unknown[]) {
  let page = 0;
  rig.answer(() => ({ headers: { link: `</read?page=${++page + 1}>; rel="next"` }, json: itemsOf(page) }));
  return refusedScript(rig, 'await tools.read.all({});');
}

export const SCRIPTS: Limit[] = [
  {
    what: "A script's code",
    amount: MAX_CODE_BYTES,
    unit: 'bytes',
    past: '`invalid`',
    refusal: (rig, bytes) => refusedScript(rig, `return 1;${' '.repeat(bytes)}`),
  },
  {
    what: 'Its processor time',
    amount: sandbox.MAX_COMPUTE_MS,
    unit: 'ms',
    past: '`invalid`',
    async effect(rig, ms) {
      assert.ok((await refusedScript(rig, 'for (;;);')).includes(`more than ${ms / 1000} s`));
    },
  },
  {
    what: 'Its memory',
    amount: sandbox.MAX_SCRIPT_MEMORY_MB * 2 ** 20,
    unit: 'bytes',
    past: '`invalid`',
    refusal: (rig) => refusedScript(rig, 'for (const all = []; ; ) all.push(new ArrayBuffer(5e7));'),
  },
  {
    what: 'Its reads, where `.all` counts once',
    amount: sandbox.MAX_READS,
    past: '`invalid`',
    refusal: (rig) => refusedScript(rig, 'for (;;) await tools.read({}).catch(() => {});'),
  },
  {
    what: 'Its reads at one time',
    amount: sandbox.MAX_PARALLEL_READS,
    past: 'The others wait',
    async effect(rig, amount) {
      const held: (() => void)[] = [];
      let [open, most] = [0, 0];
      rig.answer(async () => {
        most = Math.max(most, ++open);
        await new Promise<void>((resolve) => {
          if (held.push(resolve) % amount === 0) setTimeout(() => held.forEach((go) => go()), 100);
        });
        open--;
        return { json: {} };
      });
      const code = `await Promise.all(Array.from({ length: ${3 * amount} }, () => tools.read({})));`;
      assert.deepEqual([(await rig.agent.call('run_read_script', { code })).outcome, most], ['ok', amount]);
    },
  },
  {
    what: 'The writes of its plan',
    amount: sandbox.MAX_WRITES,
    past: '`invalid`',
    refusal: (rig) => refusedScript(rig, 'for (;;) plan.write({ body: 1 });'),
  },
  {
    what: 'The arguments of all its writes, or of all its reads',
    amount: sandbox.MAX_ARGUMENT_BYTES,
    unit: 'bytes',
    past: '`invalid`',
    refusal: (rig) => refusedScript(rig, "for (;;) plan.write({ body: 'x'.repeat(5e5) });"),
  },
  {
    what: "Its plan's requests together, as they are shown",
    amount: MAX_PLAN_BYTES,
    unit: 'bytes',
    past: '`invalid`',
    // A hidden character is spelled out, so the request is far longer than its arguments.
    refusal: (rig) =>
      refusedScript(rig, 'for (;;) plan.write({ body: String.fromCharCode(127).repeat(2e5) });'),
  },
  {
    what: 'What it returns, before that is cut as any result is',
    amount: sandbox.MAX_RETURNED_BYTES,
    unit: 'bytes',
    past: '`invalid`',
    refusal: (rig, bytes) => refusedScript(rig, `return 'x'.repeat(${bytes});`),
  },
  {
    what: 'What it gives `console.log`',
    amount: sandbox.MAX_LOG_CHARS,
    unit: 'characters',
    past: 'Cut, with a note',
    async refusal(rig, length) {
      const code = `console.log('x'.repeat(${2 * length})); return 1;`;
      return textOf((await rig.agent.call('run_read_script', { code })).content);
    },
  },
  {
    what: 'The pages that one call reads',
    amount: MAX_PAGES,
    past: 'The result says how to go on, and `.all` throws',
    refusal: (rig) => refusedList(rig, (page) => [page]),
  },
  {
    what: 'Their items together',
    amount: MAX_PAGED_BYTES,
    unit: 'bytes',
    past: 'The same',
    refusal: (rig) => refusedList(rig, (page) => [page, 'x'.repeat(1e6)]),
  },
  {
    what: 'Empty pages in a row',
    amount: MAX_EMPTY_PAGES,
    past: 'The result says so, and `.all` throws',
    refusal: (rig) => refusedList(rig, () => []),
  },
];
