import path from 'node:path';
import { Option } from 'commander';
import { findServer } from '../../client/find.ts';
import { stopServer } from '../../client/stop.ts';
import { oneLine } from '../../domain/text.ts';
import { SERVER_LOG } from '../../workspace/state.ts';
import { defineCommand, wholeNumber } from '../command.ts';
import { holderOf } from '../holder.ts';
import { done, next, paragraphs, table } from '../output/layout.ts';
import { print, printJson, tell } from '../output/streams.ts';
import { style } from '../output/style.ts';
import { stopController, whenAborted } from '../signals.ts';
import { targetOf } from '../target.ts';

export const serve = defineCommand<{ port?: number; host?: string }>({
  name: 'serve',
  summary: 'Run the server in the foreground',
  details:
    "On SIGTERM or Ctrl-C it lets running calls finish, answers the waiting ones and exits 0. With FORGE_DATABASE_URL it is one of a team's replicas.",
  options: [
    new Option('--port <n>', "the port (default: the config's, else a free one)").argParser(
      wholeNumber(0, 65_535),
    ),
    new Option('--host <address>', 'the address to listen on (default: 127.0.0.1)'),
  ],
  examples: ['serve', 'serve --port 8700'],
  async run({ session: { root }, options: { port, host, json } }) {
    const stopping = stopController().signal;
    if (targetOf(process.env).kind !== 'database') await endIdleServer(root);
    const { serve: startServer } = await import('../../server/serve.ts');
    const echo = (line: string): void => tell([style.dim(oneLine(line))]);
    const server = await startServer({ root, env: process.env, port, host, echo });

    if (server.isReplica) {
      // Its output is its log, which a collector reads line by line.
      if (json) printJson({ url: server.url, mcp: `${server.url}/mcp`, ui: `${server.url}/ui` });
    } else {
      const where = {
        url: server.url,
        mcp: `${server.url}/mcp`,
        workshop: `${server.url}/mcp/workshop`,
        log: path.join(server.stateDir, SERVER_LOG),
      };
      if (json) printJson(where);
      else print(describe(root, where));
    }

    await Promise.race([server.stopped, whenAborted(stopping).then(() => server.stop())]);
    return undefined;
  },
});

/** One that `call` or a bridge started outlives them by some seconds. */
async function endIdleServer(root: string): Promise<void> {
  const server = await findServer(root);
  if (server && !server.record.foreground && (await holderOf(server)) === undefined) await stopServer(server);
}

function describe(root: string, where: { mcp: string; workshop: string; log: string }): string[] {
  const facts = [
    ['Tools', where.mcp],
    ['Workshop', where.workshop],
    ['Key', 'Send "Authorization: Bearer <key>", with FORGE_MCP_KEY or a key from "keys add"'],
    ['Log', where.log],
  ];
  return paragraphs(
    [done(`Serving ${root}. Ctrl-C stops it.`), ...table(facts, { indent: true })],
    [next('register <client>', 'connect a client without a key'), ''],
  );
}
