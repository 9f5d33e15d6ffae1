import { statSync } from 'node:fs';
import path from 'node:path';
import { controlClient } from '../client/control.ts';
import { attach, type Attachment } from '../client/events.ts';
import { findServer, isStopping, urlFor, type FoundServer } from '../client/find.ts';
import { KeyRefusedError } from '../client/http.ts';
import { ensureServer } from '../client/lifecycle.ts';
import { GATEWAY_SILENCE_MS } from '../client/limits.ts';
import type { CallOptions, Control, Input, OperationName, Output } from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import type { ForgeEvent } from '../domain/events.ts';
import { cleanValue } from '../workspace/env-file.ts';
import { findWorkspaceRoot } from '../workspace/layout.ts';
import { waitForTurn } from '../workspace/lock.ts';
import { readServerRecord } from '../workspace/state-files.ts';
import { stateFolder } from '../workspace/state.ts';
import { SERVER_SCRIPT } from './constants.ts';
import { withProgress } from './output/progress.ts';
import { gatewayKey, refuseOnGateway, targetOf, type CommandTarget } from './target.ts';

type OnEvent = (event: ForgeEvent) => void;

interface Connection {
  readonly control: Control;
  /** Set only for an in-process connection. A server's events arrive on a separate stream. */
  watch?(onEvent: OnEvent): void;
  close(): Promise<void>;
}

interface Address {
  readonly url: string;
  readonly key: string;
}

export interface HeldServer {
  readonly url: string;
  /** Settles when the server has gone. */
  readonly closed: Promise<void>;
}

/**
 * A command's connection to its workspace: through the running server, or else in this process. For a team, see
 * `CommandTarget`.
 */
export class ControlSession implements Control {
  readonly root: string;
  #connection: Promise<Connection> | undefined;
  #isOwn = false;

  constructor(workspace: string | undefined) {
    this.root =
      workspace === undefined ? (findWorkspaceRoot(process.cwd()) ?? process.cwd()) : folderAt(workspace);
  }

  get target(): CommandTarget {
    return this.#isOwn ? { kind: 'workspace' } : targetOf(process.env);
  }

  /** Shows the operation's progress, unless the caller takes it. */
  async call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    options?: CallOptions,
  ): Promise<Output<Name>> {
    const { root, target } = this;
    if (target.kind === 'gateway') refuseOnGateway(name);
    const { control } = await (this.#connection ??= connect(root, target));
    const reply = options?.onProgress
      ? control.call(name, input, options)
      : withProgress((onProgress) => control.call(name, input, { ...options, onProgress }));
    return target.kind === 'workspace' ? reply.catch(explainRefusedKey) : reply;
  }

  /**
   * Starts the workspace's own server if need be, and keeps it alive until `release`. Later calls go to it,
   * whatever team the environment names.
   */
  async holdServer(onEvent: OnEvent = () => {}): Promise<HeldServer> {
    await this.release();
    this.#isOwn = true;
    for (;;) {
      const server = await ensureServer({ root: this.root, serverScript: SERVER_SCRIPT });
      const stream = await this.#attach(addressOf(server, this.root), onEvent).catch((error: unknown) =>
        isStopping(server) ? undefined : explainRefusedKey(error),
      );
      if (stream && !isStopping(server)) return { url: urlFor(server, this.root), closed: stream.closed };
      await this.release();
    }
  }

  /** Listens to the target's events until `release`. `closed` settles when the event stream ends. */
  async watch(onEvent: OnEvent): Promise<{ name: string; closed: Promise<void> }> {
    const { root, target } = this;
    await this.release();
    if (target.kind === 'gateway') {
      const { closed } = await this.#attach(gatewayAt(target.url), onEvent, GATEWAY_SILENCE_MS);
      return { name: target.url, closed };
    }
    if (target.kind === 'workspace')
      return this.holdServer(onEvent).then(({ url, closed }) => ({ name: url, closed }));
    (await (this.#connection = connect(root, target))).watch?.(onEvent);
    // The store reconnects by itself.
    return { name: "the team's database", closed: new Promise(() => {}) };
  }

  async #attach({ url, key }: Address, onEvent: OnEvent, silenceMs?: number): Promise<Attachment> {
    const stream = await attach({ url, key, kind: 'bridge', onEvent, silenceMs });
    this.#connection = Promise.resolve({
      control: controlClient(url, key),
      close: async () => stream.close(),
    });
    return stream;
  }

  /** The running server that has the workspace's own store open, if any. It is kept alive until `release`. */
  async storeServer(): Promise<Address | undefined> {
    const server = this.target.kind === 'workspace' ? await findServer(this.root) : undefined;
    const connection = server && (await keepServer(server, this.root));
    if (!connection) return undefined;
    await this.release();
    this.#connection = Promise.resolve(connection);
    return addressOf(server, this.root);
  }

  /** Disconnects from the workspace, as a command must before it waits for a person. The next call reconnects. */
  async release(): Promise<void> {
    const connection = await this.#connection?.catch(() => undefined);
    this.#connection = undefined;
    await connection?.close();
  }
}

function addressOf(server: FoundServer, root: string): Address {
  return {
    url: urlFor(server, root),
    key: cleanValue(process.env.FORGE_ADMIN_KEY) ?? server.record.commandKey,
  };
}

/** The server's own answer is about an HTTP header, which a command's user never sent. */
function explainRefusedKey(error: unknown): never {
  if (!(error instanceof KeyRefusedError) || !cleanValue(process.env.FORGE_ADMIN_KEY)) throw error;
  throw new ForgeError('unauthorized', 'The running server does not take FORGE_ADMIN_KEY.', {
    fix: 'Unset it, or restart the server with the same value.',
  });
}

function gatewayAt(url: string): Address {
  return { url, key: gatewayKey(process.env, 'FORGE_ADMIN_KEY') };
}

function connectionTo({ url, key }: Address): Connection {
  return { control: controlClient(url, key), close: async () => {} };
}

/** Keeps an idle server from exiting between a command's calls. Undefined if it is already stopping. */
async function keepServer(server: FoundServer, root: string): Promise<Connection | undefined> {
  const { url, key } = addressOf(server, root);
  // Any other failure, such as a wrong key, is reported by the command's own call.
  const stream = await attach({ url, key, kind: 'command', calls: 'own', onEvent: () => {} }).catch(
    () => undefined,
  );
  if (!isStopping(server)) return { control: controlClient(url, key), close: async () => stream?.close() };
  stream?.close();
  return undefined;
}

function lockWaitMessage(root: string): string {
  const pid = readServerRecord(stateFolder(root))?.pid;
  return pid === undefined
    ? 'Waiting for another Forge command in this workspace'
    : `Waiting for this workspace's server, process ${pid}, which does not answer`;
}

async function connect(root: string, target: CommandTarget): Promise<Connection> {
  if (target.kind === 'gateway') return connectionTo(gatewayAt(target.url));
  return withProgress((onProgress) =>
    waitForTurn(async (): Promise<Connection | undefined> => {
      // The checkout's own server knows nothing of the team's database.
      const server = target.kind === 'workspace' ? await findServer(root) : undefined;
      if (server) return keepServer(server, root);
      const { openLocal } = await import('../server/local.ts');
      const env =
        target.kind === 'database' ? process.env : { ...process.env, FORGE_DATABASE_URL: undefined };
      const local = await openLocal({ root, env });
      if (!local) onProgress({ message: lockWaitMessage(root) });
      return (
        local && { control: local, watch: (onEvent) => local.watch(onEvent), close: () => local.close() }
      );
    }),
  );
}

function folderAt(workspace: string): string {
  const folder = path.resolve(workspace);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new ForgeError('not_found', `There is no folder ${folder}.`, {
    fix: 'Give --workspace the folder that holds forge.config.json.',
  });
}
