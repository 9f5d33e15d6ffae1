import { readFileSync } from 'node:fs';
import { MASK } from '../../src/domain/call.ts';
import { openApi } from '../../test/support/api.ts';
import { scratchWorkspace } from '../../test/support/workspace.ts';
import { connect } from '../rig/client.ts';
import { amount, growth, inRounds, median, quantile, times, type Figure } from '../rig/figures.ts';
import { startForge, startScript } from '../rig/programs.ts';

const MEGABYTE = 1_000_000;
const SMALL = 400;
const ROUNDS = 3;
const MEGABYTES_A_ROUND = 20;
/** Ten times the size, and a fifth more for noise. */
const MOST_GROWTH = 12;
const CROWD = 50;
const CROWD_ROUNDS = 5;
const QUIET_CALLS = 500;
const MOST_DELAY = 10;
const MS_PER_TICK = 10;

const parameters = [{ name: 'bytes', in: 'path', required: true, schema: { type: 'integer' } }];
const SPEC = openApi({
  '/lists/{bytes}': { get: { operationId: 'listOrders', summary: 'Lists orders.', parameters } },
});

/** Of a process and its children, where Forge shapes large replies. Only Linux tells. */
function cpuMsOf(pid: number | string): number {
  const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 15);
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  const parts = [...ticks.map((one) => Number(one) * MS_PER_TICK), ...children.map(cpuMsOf)];
  return parts.reduce((sum, part) => sum + part);
}

async function startLister(largeUrl: string, smallUrl: string, redact: string[]) {
  const api = { spec: 'lists.json', auth: { type: 'bearer', secret: 'LISTS_TOKEN' } };
  const workspace = scratchWorkspace({
    'lists.json': SPEC,
    '.env': 'LISTS_TOKEN=token-of-the-lists-4711\n',
    'forge.config.json': {
      api: { ...api, baseUrl: largeUrl },
      apis: { small: { ...api, baseUrl: smallUrl } },
      redact,
      limits: { callsPerMinute: 100_000_000 },
    },
  });
  for (const name of ['default', 'small']) await workspace.run('draft', '--all', '--api', name);
  await workspace.run('promote', '--all');
  const forge = await startForge(workspace);
  const { call } = await connect(forge.url);
  const email = `"email":"${redact.length > 0 ? MASK : '0@shop.test'}"`;

  async function list(bytes: number) {
    const text = await call(bytes === SMALL ? 'small_list_orders' : 'list_orders', { bytes });
    if (!text.includes(email)) throw new Error(`This came for ${bytes} bytes: ${text.slice(0, 300)}`);
  }
  const cpuFor = (megabytes: number) => async () => {
    const calls = MEGABYTES_A_ROUND / megabytes;
    const before = cpuMsOf(forge.pid);
    for (let made = 0; made < calls; made++) await list(megabytes * MEGABYTE);
    return (cpuMsOf(forge.pid) - before) / calls;
  };
  return { list, cpuFor };
}

/** The times of small calls, one after another, for as long as `goesOn`. */
async function smallCalls(list: (bytes: number) => Promise<void>, goesOn: (made: number) => boolean) {
  const ms: number[] = [];
  while (goesOn(ms.length)) {
    const began = performance.now();
    await list(SMALL);
    ms.push(performance.now() - began);
  }
  return ms;
}

async function delayOf(label: string, list: (bytes: number) => Promise<void>): Promise<Figure> {
  const alone = () => smallCalls(list, (made) => made < QUIET_CALLS);
  async function crowded() {
    let isOver = false;
    const crowd = Promise.all(Array.from({ length: CROWD }, () => list(MEGABYTE)));
    const [ms] = await Promise.all([smallCalls(list, () => !isOver), crowd.finally(() => (isOver = true))]);
    return ms;
  }
  await alone();
  const ms = await inRounds(CROWD_ROUNDS, { alone, crowded });
  const [usual, delayed] = [quantile(ms.alone.flat(), 0.99), quantile(ms.crowded.flat(), 0.99)];
  return {
    measure: `A small call beside ${CROWD} such replies${label}, 99th percentile`,
    forge: amount(delayed, 'ms'),
    beside: `${times(delayed / usual)} that of one alone`,
    target: { wanted: `At most ${MOST_DELAY}×`, isMet: delayed <= MOST_DELAY * usual },
  };
}

export async function measure(): Promise<Figure[]> {
  // Small replies have an API of their own, so that they wait only in Forge.
  const [large, small] = [await startScript('list-api.mjs'), await startScript('list-api.mjs')];
  const figures: Figure[] = [];
  for (const redact of [[], ['email']]) {
    const label = redact.length > 0 ? ' with `redact`' : '';
    const { list, cpuFor } = await startLister(large.url, small.url, redact);
    await cpuFor(1)();
    const cpu = await inRounds(ROUNDS, { one: cpuFor(1), ten: cpuFor(10) });
    figures.push(
      { measure: `CPU for a reply of 1 MB${label}`, forge: amount(median(cpu.one), 'ms') },
      growth(`CPU for a reply of 10 MB${label}`, 'ms', median(cpu.one), median(cpu.ten), MOST_GROWTH),
      await delayOf(label, list),
    );
  }
  return figures;
}
