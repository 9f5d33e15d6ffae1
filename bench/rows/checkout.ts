import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { openApi } from '../../test/support/api.ts';
import { ADMIN_KEY, scratchWorkspace } from '../../test/support/workspace.ts';
import { connect } from '../rig/client.ts';
import { amount, growth, inRounds, medians, quantile, whole, type Figure } from '../rig/figures.ts';
import { startForge, startScript } from '../rig/programs.ts';

const [FEW, MANY] = [200, 2000];
const ROUNDS = 5;
const POLL_MS = 50;
/** Long enough for the alert to be pushed, and for the watcher's last read. */
const SETTLE_MS = 1500;

const operation = (name: string) => ({
  get: {
    operationId: name,
    summary: `Fetches the record ${name}.`,
    parameters: [
      { name: 'id', in: 'path', required: true, schema: { type: 'string' } },
      ...['expand', 'fields', 'locale', 'since'].map((one) => ({
        name: one,
        in: 'query',
        description: `The ${one} of the reply.`,
        schema: { type: 'string' },
      })),
    ],
    responses: { 200: { description: 'The record.' } },
  },
});

/** A served workspace, and a function that rewords `size` of its tools while another one is called. */
async function checkoutOf(size: number, baseUrl: string) {
  const names = Array.from({ length: size }, (_, index) => `get_record${index}`);
  const paths = Object.fromEntries(['get_order', ...names].map((name) => [`/${name}/{id}`, operation(name)]));
  const config = { api: { spec: 'api.json', baseUrl }, limits: { callsPerMinute: 100_000_000 } };
  const workspace = scratchWorkspace({ 'api.json': openApi(paths), 'forge.config.json': config });
  const { drafted } = await workspace.json('draft', '--all');
  await workspace.run('promote', '--all');
  const files = (drafted as { name: string }[])
    .filter(({ name }) => name !== 'get_order')
    .map(({ name }) => `forge/tools/${name}.json`)
    .map((file) => ({ path: workspace.path(file), text: workspace.read(file) }));
  const server = await startForge(workspace);
  const { call } = await connect(server.url);

  async function check(edit: (text: string) => string, quarantined: number) {
    for (const { path, text } of files) await writeFile(path, edit(text));
    for (;;) {
      const reply = await fetch(`${server.url}/api/mcp/alerts`, {
        headers: { authorization: `Bearer ${ADMIN_KEY}` },
      });
      const { alerts } = (await reply.json()) as { alerts: { resolvedAt?: string; tools: unknown[] }[] };
      const open = alerts.filter(({ resolvedAt }) => !resolvedAt);
      if (open.length > 1) throw new Error(`One checkout raised ${open.length} alerts.`);
      if ((open[0]?.tools.length ?? 0) === quarantined) return;
      await sleep(POLL_MS);
    }
  }
  async function callsDuring(work: Promise<unknown>) {
    const state = { isDone: false };
    const ended = work.finally(() => (state.isDone = true));
    const times = [];
    while (!state.isDone) {
      const began = performance.now();
      await call('get_order', { id: '1' });
      times.push(performance.now() - began);
    }
    await ended;
    return times;
  }
  const reword = () => check((text) => text.replace('Fetches', 'Reads'), size);
  const goBack = async () => {
    await check((text) => text, 0);
    await sleep(SETTLE_MS);
  };

  return async () => {
    const before = await server.usage();
    const began = performance.now();
    await reword();
    const ms = performance.now() - began;
    await sleep(SETTLE_MS);
    const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
    await goBack();

    const quiet = await callsDuring(sleep(500));
    const during = await callsDuring(reword());
    await goBack();
    return {
      ms,
      cpuMs,
      calls: during.length,
      p99: quantile(during, 0.99),
      longest: quantile(during, 1),
      quietP99: quantile(quiet, 0.99),
      quietLongest: quantile(quiet, 1),
    };
  };
}

export async function measure(): Promise<Figure[]> {
  const { url } = await startScript('api.mjs');
  const rounds = await inRounds(ROUNDS, {
    few: await checkoutOf(FEW, url),
    many: await checkoutOf(MANY, url),
  });
  const [few, many] = [medians(rounds.few), medians(rounds.many)];
  const checkout = `A checkout that changes ${whole(MANY)} tool files`;
  const meanwhile = (measure: string, during: number, quiet: number): Figure => ({
    measure,
    forge: amount(during, 'ms'),
    beside: `Without a checkout: ${amount(quiet, 'ms')}`,
  });
  return [
    growth(`${checkout}, until its alert`, 'ms', few.ms, many.ms, MANY / FEW),
    growth("The server's CPU for it", 'ms', few.cpuMs, many.cpuMs, MANY / FEW),
    { measure: 'Calls to another tool meanwhile', forge: whole(many.calls) },
    meanwhile('Their 99th percentile', many.p99, many.quietP99),
    meanwhile('The slowest of them', many.longest, many.quietLongest),
  ];
}
