import path from 'node:path';
import { Option } from 'commander';
import { controlClient } from '../../client/control.ts';
import {
  findServer,
  liveServerRecord,
  notAnsweringError,
  probeServer,
  urlFor,
  type FoundServer,
} from '../../client/find.ts';
import { stopServer } from '../../client/lifecycle.ts';
import type { Control, Output } from '../../domain/control/operations.ts';
import { ForgeError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { cleanValue } from '../../workspace/env-file.ts';
import { locate, SERVER_LOG, stateFolder } from '../../workspace/state.ts';
import { defineCommand, wholeNumber } from '../command.ts';
import { done, next, paragraphs, table } from '../output/layout.ts';
import { print, printJson, style, tell } from '../output/streams.ts';
import type { ControlSession } from '../session.ts';
import { stopController, whenAborted } from '../signals.ts';
import { targetOf } from '../target.ts';

export const serve = defineCommand<{ port?: number; host?: string }>({
  name: 'serve',
  summary: 'Run the server in the foreground',
  details:
    "On SIGTERM or Ctrl-C it lets running calls finish, answers the waiting ones and exits 0. With FORGE_DATABASE_URL it is one of a team's replicas. In a git worktree it opens a port on the repository's server.",
  options: [
    new Option('--port <n>', "the port (default: the config's, else a free one)").argParser(
      wholeNumber(0, 65_535),
    ),
    new Option('--host <address>', 'the address to listen on (default: 127.0.0.1)'),
  ],
  examples: ['serve', 'serve --port 8700'],
  async run({ session: { root }, options: { port, host, json } }) {
    const stopping = stopController().signal;
    const isReplica = targetOf(process.env).kind === 'database';
    const echo = (line: string): void => tell([style.dim(oneLine(line))]);
    const server =
      !isReplica && (await mustShare(root))
        ? await (await import('../shared-port.ts')).serveSharedPort(root, { port, host })
        : await (await import('../../server/serve.ts')).serve({ root, env: process.env, port, host, echo });

    if (isReplica) {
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

/** A worktree has no server of its own, and the main checkout leaves running the one that only worktrees use. */
async function mustShare(root: string): Promise<boolean> {
  if (locate(root).worktree !== undefined) return true;
  const server = await findServer(root);
  if (!server || server.record.foreground) return false;
  const { heldBy, heldIn } = await holdersOf(server, root);
  // A server that `call` or a bridge started keeps running for some seconds after they exit.
  if (heldBy === undefined) await stopServer(server);
  return heldIn !== undefined && heldIn.elsewhere && !heldIn.here;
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

export const stop = defineCommand({
  name: 'stop',
  summary: "Stop the workspace's server",
  details:
    "Running calls get a few seconds to finish. A connected stdio client starts a new server. One that an editor uses is stopped only with FORGE_ADMIN_KEY. In a git worktree it closes that worktree's port, and leaves a server that other checkouts use.",
  examples: ['stop'],
  async run({ session }) {
    if (session.target.kind !== 'workspace') {
      throw new ForgeError('invalid', "No command stops a team's gateway.", {
        fix: "Send a replica SIGTERM. For this workspace's own server, unset FORGE_DATABASE_URL and FORGE_TEAM_URL.",
      });
    }
    const stateDir = stateFolder(session.root);
    const server = await probeServer(stateDir);
    const unresponsive = server ? undefined : await liveServerRecord(stateDir);
    if (unresponsive) throw notAnsweringError(unresponsive);
    if (!server)
      return { json: { stopped: false }, lines: () => ['No server is running for this workspace.'] };

    const { heldBy, heldIn } = await holdersOf(server, session.root);
    const isShared =
      locate(session.root).worktree !== undefined &&
      (server.record.foreground || heldIn?.elsewhere !== false);
    if (!isShared && heldBy === 'editor') await requireAdminKey(session);
    const { ended } = await controlOf(server, session.root)
      .call('release', {})
      .catch(() => ({ ended: 0 }));
    if (isShared) {
      const here =
        ended > 0 ? done("Stopped this worktree's port.") : 'This worktree has no port of its own.';
      const rest = `The repository's other checkouts use the server at ${server.record.url}. To stop it, run this in the main checkout.`;
      return { json: { stopped: ended > 0 }, lines: () => [here, rest] };
    }
    await stopServer(server);
    return { json: { stopped: true }, lines: () => [done(`Stopped the server at ${server.record.url}.`)] };
  },
});

/** Until the editor starts a new server, it could not be asked to confirm a command that grants something. */
async function requireAdminKey(session: ControlSession): Promise<void> {
  const hasKey = cleanValue(process.env.FORGE_ADMIN_KEY) !== undefined;
  if (hasKey && (await session.call('whoami', {})).role === 'admin') return;
  throw new ForgeError('forbidden', 'An editor is using this server.', {
    fix: 'Run "Forge: Restart Server" there, or close its window.',
  });
}

function controlOf(server: FoundServer, root: string): Control {
  return controlClient(urlFor(server, root), server.record.commandKey);
}

/** Who is using the server. Empty if the server cannot say, as when its store is down. */
function holdersOf(server: FoundServer, root: string): Promise<Pick<Output<'status'>, 'heldBy' | 'heldIn'>> {
  return controlOf(server, root)
    .call('status', {})
    .catch(() => ({}));
}
