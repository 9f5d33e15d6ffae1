// `serve` where another checkout of the repository needs the server too.
import { createHash, timingSafeEqual } from 'node:crypto';
import { controlClient } from '../client/control.ts';
import { findServer } from '../client/find.ts';
import { Supervisor, type ReadyState } from '../client/supervisor.ts';
import { ForgeError } from '../domain/errors.ts';
import { cleanValue } from '../workspace/env-file.ts';
import { readServerRecord } from '../workspace/state-files.ts';
import { SERVER_SCRIPT } from './constants.ts';
import { tell } from './output/streams.ts';

export interface SharedPort {
  readonly url: string;
  readonly stateDir: string;
  /** Resolves once `stop` was run in this checkout, or its worktree was removed. Rejects if the server cannot run. */
  readonly stopped: Promise<void>;
  stop(): Promise<void>;
}

/** Keeps the repository's server running, as a bridge does, and gives this checkout a port on it. */
export async function serveSharedPort(
  root: string,
  asked: { port?: number; host?: string },
): Promise<SharedPort> {
  const { env } = process;
  // A server that runs already has the config's port.
  const configured = (await findServer(root)) ? 0 : await acceptedPort(root);
  const port = asked.port ?? configured;
  const args = port !== 0 && port === configured ? ['--any-port'] : [];
  const supervisor = new Supervisor({ root, serverScript: SERVER_SCRIPT, kind: 'serve', args });
  try {
    const ended = new Promise<void>((resolve, reject) => {
      supervisor.onEvent(({ type }) => type === 'released' && resolve());
      void supervisor.worktreeRemoved.then(() => resolve(tell(['The worktree was removed.'])));
      supervisor.onState((state) => {
        if (state.status === 'failed') setImmediate(reject, ForgeError.from(state.error));
      });
    });
    ended.catch(() => {});
    const { stateDir } = await supervisor.ready();
    const keys = new WeakMap<ReadyState, Promise<(token: string) => string>>();
    const { forward } = await import('../server/forward.ts');
    const front = await forward({
      env,
      port,
      host: asked.host,
      async target() {
        const server = await supervisor.ready();
        let keyFor = keys.get(server);
        if (!keyFor) keys.set(server, (keyFor = translateKeys(server, env)));
        return { url: server.url, keyFor: await keyFor };
      },
    });
    const stop = (): Promise<void> => {
      // At once, or it would start the server that is being stopped with it.
      supervisor.dispose();
      return front.stop();
    };
    return { url: front.url, stateDir, stopped: ended.finally(stop), stop };
  } catch (error) {
    supervisor.dispose();
    throw error;
  }
}

/** Not that of the worktree's config file, which may be a stranger's. */
async function acceptedPort(root: string): Promise<number> {
  const { openLocal } = await import('../server/local.ts');
  // The server reports a store that does not open.
  const local = await openLocal({ root, env: process.env }).catch(() => undefined);
  try {
    return (await local?.call('status', {}))?.port ?? 0;
  } finally {
    await local?.close();
  }
}

/**
 * The server may have been started with other keys than this command's. An admin key that it does not know gets a
 * command's rights, so an attached editor confirms what it grants.
 */
async function translateKeys(server: ReadyState, env: NodeJS.ProcessEnv): Promise<(token: string) => string> {
  const [agentKey, adminKey] = [cleanValue(env.FORGE_MCP_KEY), cleanValue(env.FORGE_ADMIN_KEY)];
  const isKnown =
    adminKey !== undefined &&
    (await controlClient(server.url, adminKey)
      .call('whoami', {})
      .then(Boolean, () => false));
  const commandKey = isKnown ? undefined : readServerRecord(server.stateDir)?.commandKey;
  return (token) => {
    if (isSameKey(token, agentKey)) return server.agentKey;
    return isSameKey(token, adminKey) ? (commandKey ?? token) : token;
  };
}

function isSameKey(token: string, key: string | undefined): boolean {
  const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();
  return key !== undefined && timingSafeEqual(digestOf(token), digestOf(key));
}
