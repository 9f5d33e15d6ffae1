// What a team's traffic costs its replicas and PostgreSQL, in processor time. Linux only: it reads /proc.
// npm run build && node --import tsx bench/team/sizing.ts
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { createSecrets } from '../../src/workspace/secrets.ts';
import { openTeam } from '../../test/integration/team/fixture.ts';
import { cleanUp, defer } from '../../test/support/cleanup.ts';
import { query, startPostgres } from '../../test/support/postgres.ts';
import { ADMIN_KEY } from '../../test/support/server.ts';
import { SHOP_SPEC } from '../../test/support/shop.ts';

const REPLICAS = 3;
const WRITES = 250;
const WATCHERS = 600;
const CREDENTIALS = 10_000;
const MS_PER_TICK = 10;

const statOf = (pid: number | string) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
/** User and system time, with that of the children that have ended. */
const cpuOf = (pid: number | string) =>
  statOf(pid)
    .slice(11, 15)
    .reduce((ms, ticks) => ms + Number(ticks) * MS_PER_TICK, 0);
const sum = (amounts: number[]) => amounts.reduce((total, amount) => total + amount, 0);

const postgres = await startPostgres({ skip: () => process.exit(1) } as Mocha.Context);
const team = await openTeam(postgres, { replicas: REPLICAS });
const agents = await Promise.all(team.replicas.map((replica) => replica.connect()));
const at = <Item>(items: Item[], turn: number) => items[turn % items.length]!;

const [{ data_directory: dataFolder }] = await query(postgres.url, 'SHOW data_directory');
const postmaster = parseInt(readFileSync(join(dataFolder, 'postmaster.pid'), 'utf8'));
function postgresCpu() {
  const children = readdirSync(`/proc/${postmaster}/task`).flatMap((task) =>
    readFileSync(`/proc/${postmaster}/task/${task}/children`, 'utf8').split(' ').filter(Boolean),
  );
  return sum([postmaster, ...children].map(cpuOf));
}
const replicasCpu = () => sum(team.replicas.map(({ child }) => cpuOf(child.pid!)));
const replicasKb = () =>
  sum(
    team.replicas.map(({ child }) =>
      Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]),
    ),
  );

/** Milliseconds for each piece of work, after as many again to warm up. */
async function costOf(amount: number, work: (turn: number) => Promise<void>) {
  const run = () => pLimit(12).map(Array.from({ length: amount }), (_, turn) => work(turn));
  await run();
  const before = { replicas: replicasCpu(), postgres: postgresCpu() };
  await run();
  return {
    replicas: (replicasCpu() - before.replicas) / amount,
    postgres: (postgresCpu() - before.postgres) / amount,
  };
}

function check({ outcome, text }: { outcome: string; text: string }) {
  if (outcome !== 'ok') throw new Error(`A call ended as ${outcome}: ${text}`);
}
async function write(turn: number) {
  const id = (await at(agents, turn).call('create_order', { item: crypto.randomUUID() })).pendingId!;
  await at(team.replicas, turn + 1).control('approvals.approve', { id });
  check(await at(agents, turn + 2).call('wait_for_user', { id }));
}

const rounded = (ms: number) => Number(ms.toPrecision(2));
function note(name: string, { replicas, postgres: database }: { replicas: number; postgres?: number }) {
  const more = database === undefined ? '' : `, ${rounded(database)} ms in PostgreSQL`;
  console.log(`${name}: ${rounded(replicas)} ms on the replicas${more}`);
}

note('An approved write', await costOf(WRITES, write));

let events = 0;
const kbBefore = replicasKb();
const watchers = await pLimit(12).map(
  Array.from({ length: WATCHERS }),
  (_, turn) =>
    new Promise<{ destroy(): void }>((resolve) => {
      const options = { agent: false, headers: { authorization: `Bearer ${ADMIN_KEY}` } };
      const request = get(`${at(team.replicas, turn).url}/api/events`, options, (response) => {
        response
          .on('error', () => {})
          .on('data', (chunk: Buffer) => (events += String(chunk).split('data: ').length - 1));
        resolve(request);
      });
      defer(() => request.destroy());
    }),
);
const kbPerWatcher = (replicasKb() - kbBefore) / WATCHERS;
const cpuBefore = replicasCpu();
events = 0;
for (let turn = 0; turn < 40; turn++) await write(turn);
note('One event to one watcher', { replicas: (replicasCpu() - cpuBefore) / events });
const eventsPerWrite = events / WATCHERS / 40;
for (const watcher of watchers) watcher.destroy();

// Every own credential that a replica has used is masked in all that it returns and logs.
const env = Object.fromEntries(
  Array.from({ length: CREDENTIALS }, (_, turn) => [`TOKEN_${turn}`, crypto.randomUUID()]),
);
const secrets = createSecrets({ env });
for (const name of Object.keys(env)) await secrets.find(name);
// They differ, since Forge does not search the same clean text twice in a row.
const replies = Array.from({ length: 2000 }, (_, at) => JSON.stringify([at, SHOP_SPEC]).slice(0, 1000));
const scrubAll = () => replies.map((reply) => secrets.scrub(reply)).length;
scrubAll();
const scrubbing = process.cpuUsage();
const scrubs = scrubAll();
note(`Masking 1 kB against ${CREDENTIALS} own credentials`, {
  replicas: process.cpuUsage(scrubbing).user / 1000 / scrubs,
});

console.log(
  `A watcher takes ${Math.round(kbPerWatcher)} kB, and gets ${rounded(eventsPerWrite)} events for a write.`,
);
await cleanUp();
