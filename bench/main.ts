// Measures the built dist/ and prints a Markdown table. docs/performance.md gives each row's method.
import { cpus, loadavg, totalmem, type } from 'node:os';
import { cleanUp } from '../test/support/cleanup.ts';
import { tableOf, type Figure } from './rig/figures.ts';

const ROWS: Record<string, () => Promise<{ measure(): Promise<Figure[]> }>> = {
  calls: () => import('./rows/calls.ts'),
  stdio: () => import('./rows/stdio.ts'),
  replies: () => import('./rows/replies.ts'),
  postgres: () => import('./rows/postgres.ts'),
  tokens: () => import('./rows/tokens.ts'),
  scripts: () => import('./rows/scripts.ts'),
  undo: () => import('./rows/undo.ts'),
  validation: () => import('./rows/validation.ts'),
  catalogue: () => import('./rows/catalogue.ts'),
  checkout: () => import('./rows/checkout.ts'),
  log: () => import('./rows/log.ts'),
  sidebar: () => import('./rows/sidebar.ts'),
  extension: () => import('./rows/extension.ts'),
};

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(ROWS, name));
if (unknown !== undefined) {
  console.error(`There is no row "${unknown}". Choose from: ${Object.keys(ROWS).join(', ')}.`);
  process.exit(2);
}

const [loadAtStart = 0] = loadavg();
const figures: Figure[] = [];
for (const [name, load] of Object.entries(ROWS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  const began = performance.now();
  try {
    figures.push(...(await (await load()).measure()));
    console.error(`${name}: measured in ${Math.round((performance.now() - began) / 1000)} s`);
  } catch (error) {
    console.error(`${name}: not measured.`, error);
    process.exitCode = 1;
  }
  await cleanUp();
}

const processor = `${cpus().length} cores of ${cpus()[0]?.model.trim()}`;
const system = `${Math.round(totalmem() / 2 ** 30)} GB, ${type()}, Node ${process.versions.node}`;
console.log(
  `${tableOf(figures)}\n\n${processor}, ${system}. Load average at the start: ${loadAtStart.toFixed(1)}.`,
);
