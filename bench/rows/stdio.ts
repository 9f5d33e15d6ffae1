import type { Workspace } from '../../test/support/workspace.ts';
import { connect } from '../rig/client.ts';
import { againstPeer, inRounds, median, medians, timed, type Figure } from '../rig/figures.ts';
import { checkLogged, cpuPerCall, orderFetcher, ordersWorkspace, type Contender } from '../rig/orders.ts';
import { startBridge, startForge, startScript, startStdioPeer, type Probed } from '../rig/programs.ts';

const STARTS = 9;
const TIMED_CALLS = 3000;

export async function measure(): Promise<Figure[]> {
  const api = await startScript('api.mjs');
  const [older, current] = [await ordersWorkspace(api.url), await ordersWorkspace(api.url)];
  const startPeer = () => startStdioPeer(older.path('orders.json'), api.url);

  const starts = await inRounds(STARTS, {
    async forge() {
      const [cold, warm] = [await firstList(startBridge(older)), await firstList(startBridge(older))];
      await older.run('stop');
      return { cold, warm };
    },
    async peer() {
      const ms = await firstList(await startPeer());
      return { cold: ms, warm: ms };
    },
  });
  const [forge, peer] = [medians(starts.forge), medians(starts.peer)];

  const contenders = {
    older: await bridged(older, false),
    current: await bridged(current, true),
    peer: await startPeer(),
  };
  const cpu = await cpuPerCall(contenders);
  for (const workspace of [older, current]) await checkLogged(workspace);
  const ms = await inRounds(TIMED_CALLS, {
    older: timed(await orderFetcher(contenders.older)),
    current: timed(await orderFetcher(contenders.current)),
    peer: timed(await orderFetcher(contenders.peer)),
  });

  return [
    againstPeer('Stdio: launch to first list, with the server running', 'ms', forge.warm, peer.warm),
    againstPeer('Stdio: launch to first list, which starts the server', 'ms', forge.cold, peer.cold),
    againstPeer('Stdio: CPU per call, of bridge and server', 'µs', cpu.older, cpu.peer),
    againstPeer('The same in revision 2026-07-28', 'µs', cpu.current, cpu.peer),
    againstPeer('Stdio: time of a call, median', 'ms', median(ms.older), median(ms.peer)),
    againstPeer('The same in revision 2026-07-28', 'ms', median(ms.current), median(ms.peer)),
  ];
}

/** A server that the process started stays for some seconds after it. */
async function firstList({ child, elapsedMs, stop }: Probed) {
  const { tools } = await connect(child);
  const ms = elapsedMs();
  await stop();
  if (tools.length === 0) throw new Error('A server listed no tools.');
  return ms;
}

async function bridged(workspace: Workspace, isSessionless: boolean): Promise<Contender> {
  const server = await startForge(workspace);
  const bridge = startBridge(workspace);
  const usage = async () => ({ cpuMs: (await server.usage()).cpuMs + (await bridge.usage()).cpuMs });
  return { child: bridge.child, isSessionless, usage };
}
