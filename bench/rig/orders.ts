// The one-tool API that the rows about calls share.
import { openApi } from '../../test/support/api.ts';
import { scratchWorkspace, type Workspace } from '../../test/support/workspace.ts';
import { connect } from './client.ts';
import { inRounds } from './figures.ts';
import type { Probed, Usage } from './programs.ts';

const LANES = 16;
const ROUNDS = 5;

/** A kind of call. */
export interface Load {
  readonly callsARound: number;
  readonly isLarge?: boolean;
  readonly isWrite?: boolean;
  /** The API's bearer token. */
  readonly token?: string;
}

export const SMALL_READS: Load = { callsARound: 4000 };

/** A server at a URL, or a process that speaks MCP on its standard streams. */
export type Contender = ({ url: string; key?: string } | Pick<Probed, 'child'>) & {
  /** Whether it is called in revision 2026-07-28. */
  isSessionless?: boolean;
  usage(): Promise<Pick<Usage, 'cpuMs'>>;
};

const responses = { 200: { description: 'The order.' } };
const READ = {
  '/orders/{id}': {
    get: {
      operationId: 'getOrder',
      summary: 'Fetches one order.',
      parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }],
      responses,
    },
  },
};
const schema = { type: 'object', required: ['id'], properties: { id: { type: 'string' } } };
const WRITE = {
  '/orders': {
    post: {
      operationId: 'createOrder',
      summary: 'Places an order.',
      requestBody: { required: true, content: { 'application/json': { schema } } },
      responses,
    },
  },
};

/** Every setting is the default, but for a rate limit that is never reached, and a write that needs no approval. */
export async function ordersWorkspace(
  baseUrl: string,
  variables?: NodeJS.ProcessEnv,
  { isWrite, token } = SMALL_READS,
) {
  const config = {
    api: { spec: 'orders.json', baseUrl, auth: token && { type: 'bearer', secret: 'ORDERS_TOKEN' } },
    approvals: isWrite && { from: 'HIGH' },
    limits: { callsPerMinute: 100_000_000 },
  };
  const files = { 'orders.json': openApi(isWrite ? WRITE : READ), 'forge.config.json': config };
  const workspace = scratchWorkspace(
    token ? { ...files, '.env': `ORDERS_TOKEN=${token}\n` } : files,
    variables,
  );
  await workspace.run('draft', '--all');
  await workspace.run('promote', '--all');
  return workspace;
}

/** A function that calls the tool for another order each time, and checks that it got the right one. */
export async function orderFetcher(server: Contender, { isLarge } = SMALL_READS) {
  const { tools, call } = await ('url' in server
    ? connect(server.url, server.key, server.isSessionless)
    : connect(server.child, undefined, server.isSessionless));
  const { name } = tools.find((tool) => /order/i.test(tool.name))!;
  let calls = 0;
  return async () => {
    const id = `${isLarge ? 'large' : 'order'}-${++calls}`;
    const text = await call(name, { id });
    if (!text.includes(`"${id}"`)) throw new Error(`This came for ${id}: ${text}`);
  };
}

export async function repeatInLanes(count: number, work: () => Promise<void>) {
  let left = count;
  const lane = async () => {
    while (left-- > 0) await work();
  };
  await Promise.all(Array.from({ length: LANES }, lane));
}

/** Microseconds of each server's processor time for a call, once it is warm. */
export async function cpuPerCall<Name extends string>(servers: Record<Name, Contender>, load = SMALL_READS) {
  const { callsARound } = load;
  const rounds = {} as Record<Name, () => Promise<number>>;
  for (const name of Object.keys(servers) as Name[]) {
    const fetchOrder = await orderFetcher(servers[name], load);
    await repeatInLanes(callsARound, fetchOrder);
    rounds[name] = async () => {
      const before = await servers[name].usage();
      await repeatInLanes(callsARound, fetchOrder);
      return (((await servers[name].usage()).cpuMs - before.cpuMs) * 1000) / callsARound;
    };
  }
  // The mean, since a median would leave out the rounds in which the log is archived.
  const means = Object.entries<number[]>(await inRounds(ROUNDS, rounds)).map(([name, costs]) => [
    name,
    costs.reduce((sum, cost) => sum + cost) / ROUNDS,
  ]);
  return Object.fromEntries(means) as Record<Name, number>;
}

/** A figure counts only if Forge logged every call of `cpuPerCall`. */
export async function checkLogged(workspace: Workspace, { callsARound } = SMALL_READS) {
  const made = callsARound * (ROUNDS + 1);
  const rows: { outcome: string }[] = await workspace.json('log', '--limit', String(2 * made));
  const logged = rows.filter(({ outcome }) => outcome === 'ok').length;
  if (logged !== made) throw new Error(`Forge logged ${logged} of ${made} calls.`);
}
