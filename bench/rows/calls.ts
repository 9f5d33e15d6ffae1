import { poolFor } from '../rig/client.ts';
import { againstPeer, amount, inRounds, quantile, timed, times, type Figure } from '../rig/figures.ts';
import {
  checkLogged,
  cpuPerCall,
  orderFetcher,
  ordersWorkspace,
  SMALL_READS,
  type Load,
} from '../rig/orders.ts';
import { startForge, startPeer, startScript, type Listening } from '../rig/programs.ts';

const TIMED_CALLS = 3000;
const token = 'bench-token-0123456789abcdef';

interface Kind extends Load {
  readonly label: string;
  /** In calls per CPU second. */
  readonly wantedLead: number;
  /** Only for Forge, as the peer does not have that revision. */
  readonly isSessionless?: boolean;
}

const KINDS: Kind[] = [
  { label: 'a small read', wantedLead: 1.8, ...SMALL_READS },
  { label: 'a small read in revision 2026-07-28', wantedLead: 1.5, callsARound: 2400, isSessionless: true },
  { label: '20 kB with a credential', wantedLead: 1.5, callsARound: 800, isLarge: true, token },
  { label: 'a write', wantedLead: 1.4, callsARound: 2400, isWrite: true, token },
];

export async function measure(): Promise<Figure[]> {
  const api = await startScript('api.mjs');
  const [costs, latencies]: [Figure[], Figure[]] = [[], []];
  for (const kind of KINDS) {
    const workspace = await ordersWorkspace(api.url, undefined, kind);
    const servers = {
      forge: { ...(await startForge(workspace)), isSessionless: kind.isSessionless },
      peer: await startPeer(workspace.path('orders.json'), api.url, kind.token),
      bare: await startScript('bare-proxy.mjs', api.url, kind.isWrite ? 'POST' : 'GET'),
    };
    const cpu = await cpuPerCall(servers, kind);
    await checkLogged(workspace, kind);
    const lead = cpu.peer / cpu.forge;
    costs.push({
      measure: `CPU per call: ${kind.label}`,
      forge: `${amount(cpu.forge, 'µs')}, a lead of ${times(lead)}`,
      beside: `Peer: ${amount(cpu.peer, 'µs')}. Bare proxy: ${amount(cpu.bare, 'µs')}`,
      target: { wanted: `A lead of ${kind.wantedLead}×`, isMet: lead >= kind.wantedLead },
    });
    if (kind === KINDS[0]) latencies.push(...(await addedLatency(api, servers.forge, servers.peer)));
    await Promise.all(Object.values(servers).map((server) => server.stop()));
  }
  return [...costs, ...latencies];
}

async function addedLatency(api: Listening, forge: Listening, peer: Listening): Promise<Figure[]> {
  const direct = poolFor(api.url);
  const ms = await inRounds(TIMED_CALLS, {
    direct: timed(async () => (await direct.request({ method: 'GET', path: '/orders/1' })).body.text()),
    forge: timed(await orderFetcher(forge)),
    peer: timed(await orderFetcher(peer)),
  });
  const added = (name: keyof typeof ms, share: number) =>
    quantile(ms[name], share) - quantile(ms.direct, share);
  return [
    againstPeer('Added latency, median', 'ms', added('forge', 0.5), added('peer', 0.5)),
    againstPeer('Added latency, 99th percentile', 'ms', added('forge', 0.99), added('peer', 0.99)),
  ];
}
