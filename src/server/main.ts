// The server that an editor or a bridge spawns, detached. It lives for as long as one of them needs it.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { IDLE_EXIT_MS } from '../core/limits.ts';
import { errorDiagnosticOf, messageOf } from '../domain/errors.ts';
import { writeJson } from '../workspace/atomic.ts';
import { openLog } from '../workspace/log.ts';
import { STARTUP_ERROR_FILE, stateFolder } from '../workspace/state.ts';
import { FIRST_CLIENT_MS } from './limits.ts';
import { AlreadyServing } from './ownership.ts';
import { serve, type RunningServer } from './serve.ts';

function stopWhenIdle(server: RunningServer): void {
  const { clients } = server;
  let isIdle = false;
  // A command is let finish, but starts no new wait: a script would keep an unused server for ever.
  const stopIfIdle = (): void => void (isIdle && !clients.hasCommand && server.stop());
  const idleIn = (ms: number): NodeJS.Timeout =>
    setTimeout(() => {
      isIdle = true;
      stopIfIdle();
    }, ms);
  let timer: NodeJS.Timeout | undefined = idleIn(FIRST_CLIENT_MS);
  clients.onChange(({ kind }) => {
    if (kind === 'observer' || kind === 'command') return stopIfIdle();
    isIdle = false;
    clearTimeout(timer);
    timer = clients.isHeld ? undefined : idleIn(IDLE_EXIT_MS);
  });
}

const { values } = parseArgs({ options: { workspace: { type: 'string' }, 'any-port': { type: 'boolean' } } });
const root = values.workspace ?? process.cwd();
const stateDir = stateFolder(root);
// This is the developer's own server. A team's replica is only ever started by `serve`.
delete process.env.FORGE_DATABASE_URL;

try {
  const server = await serve({
    root,
    env: process.env,
    isSpawned: true,
    port: values['any-port'] ? 0 : undefined,
  });
  for (const signal of ['SIGTERM', 'SIGINT'] as const) process.on(signal, () => void server.stop());
  stopWhenIdle(server);
  await server.stopped;
  process.exit(0);
} catch (error) {
  if (error instanceof AlreadyServing) process.exit(0);
  openLog(stateDir).error(`Could not start: ${messageOf(error)}`);
  writeJson(join(stateDir, STARTUP_ERROR_FILE), errorDiagnosticOf(error));
  process.exit(1);
}
