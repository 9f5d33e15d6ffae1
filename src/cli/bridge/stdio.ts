import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Supervisor } from '../../client/supervisor.ts';
import { gathering, splitLines } from '../../domain/lines.ts';
import { SERVER_SCRIPT } from '../constants.ts';
import { BRIDGE_CLOSE_MS, BRIDGE_DRAIN_MS, LONGEST_MESSAGE } from '../limits.ts';
import { describeError } from '../output/diagnostics.ts';
import { tell } from '../output/streams.ts';
import { stopController, whenAborted } from '../signals.ts';
import { Bridge } from './bridge.ts';
import { BridgeConnection, fixedSource, type ServerAddress, type ServerSource } from './connection.ts';
import { errorReply, PARSE_ERROR } from './messages.ts';

const write = (text: string): void => void gathering(process.stdout).write(`${text}\n`);

/**
 * Serves a client on standard input and output, until it closes the input or the process gets a stop signal. Without
 * a `root`, the client's agent is asked for one.
 */
export async function bridgeStdio(
  root: string | undefined,
  route: string,
  gateway?: ServerAddress,
): Promise<void> {
  const stop = stopController();
  const stopped = whenAborted(stop.signal);
  const end = (): void => stop.abort();
  let open = root === undefined ? undefined : openBridge(root, route, end, gateway);
  const fallbackHandler = open
    ? undefined
    : await (
        await import('./no-workspace.ts')
      ).serveWithoutWorkspace(write, async (found, handshake) => {
        open = openBridge(found, route, end, gateway, handshake);
        await open.connection.link();
      });

  async function serve(): Promise<void> {
    const lines = splitLines(LONGEST_MESSAGE, (text) => {
      const line = text?.trim();
      if (line === undefined) write(tooLong());
      else if (line === '') return;
      else if (open) open.bridge.receive(line);
      else fallbackHandler?.(line);
    });
    await finished(process.stdin.setEncoding('utf8').on('data', lines.feed), { writable: false });
    lines.end();
    await Promise.race([open?.bridge.drained() ?? nextTurn(), sleep(BRIDGE_DRAIN_MS)]);
  }

  await Promise.race([serve(), stopped]);
  await open?.close();
}

function tooLong(): string {
  const message = `A message may have ${LONGEST_MESSAGE.toLocaleString('en-US')} characters at most.`;
  return errorReply(null, { code: PARSE_ERROR, message });
}

interface OpenBridge {
  readonly bridge: Bridge;
  readonly connection: BridgeConnection;
  close(): Promise<void>;
}

function openBridge(
  root: string,
  route: string,
  onRemoved: () => void,
  gateway?: ServerAddress,
  handshake?: string,
): OpenBridge {
  const source: ServerSource = gateway
    ? fixedSource(gateway)
    : new Supervisor({ root, serverScript: SERVER_SCRIPT, kind: 'bridge', calls: 'none' });
  if (source instanceof Supervisor) void source.worktreeRemoved.then(onRemoved);
  const failureReports = source.onState((state) => {
    if (state.status === 'failed') tell(describeError(state.error));
  });
  const connection = new BridgeConnection(source, route, write, handshake);
  return {
    bridge: new Bridge(connection, write),
    connection,
    close() {
      failureReports.dispose();
      return connection.close(AbortSignal.timeout(BRIDGE_CLOSE_MS));
    },
  };
}
