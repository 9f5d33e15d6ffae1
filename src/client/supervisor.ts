import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Control } from '../domain/control/operations.ts';
import type { Health } from '../domain/control/server.ts';
import type { EditorServiceHandlers } from '../domain/editor-rpc.ts';
import { errorDiagnosticOf, ForgeError, type ErrorDiagnostic } from '../domain/errors.ts';
import type { ClientKind, ForgeEvent } from '../domain/events.ts';
import { CONTROL_PROTOCOL, VERSION } from '../domain/version.ts';
import { isLinkedWorktree } from '../workspace/repository.ts';
import { locate, SERVER_LOG, stateFolder } from '../workspace/state.ts';
import { controlClient } from './control.ts';
import { attach, type AttachOptions } from './events.ts';
import { probeServer, urlFor } from './find.ts';
import { ensureServer, stopServer } from './lifecycle.ts';
import { RESTART_DELAYS_MS, STABLE_MS } from './limits.ts';
import type { ServerLaunch } from './spawn.ts';

export interface ReadyState {
  readonly status: 'ready';
  readonly url: string;
  readonly agentKey: string;
  readonly control: Control;
  readonly stateDir: string;
  /** The git worktree that the workspace is in. Its `url` is then a path on the repository's server. */
  readonly worktree?: string;
}

export type SupervisorState =
  | { readonly status: 'starting' }
  | ReadyState
  | { readonly status: 'failed'; readonly error: ErrorDiagnostic };

export interface SupervisorOptions extends ServerLaunch {
  readonly kind: ClientKind;
  readonly services?: EditorServiceHandlers;
  readonly calls?: AttachOptions['calls'];
  readonly restartDelaysMs?: readonly number[];
}

export interface Subscription {
  dispose(): void;
}

/** Keeps an editor or a bridge attached to the workspace's server, until `dispose`. */
export class Supervisor {
  private readonly options: SupervisorOptions;
  private readonly stateListeners = new Set<(state: SupervisorState) => void>();
  private readonly eventListeners = new Set<(event: ForgeEvent) => void>();
  private readonly waiting: (() => void)[] = [];
  private current: SupervisorState = { status: 'starting' };
  private run = new AbortController();
  private isDisposed = false;
  /** An older server is replaced only once, or two windows could keep replacing each other's servers. */
  private hasReplacedOlder = false;
  private worktree?: string;
  private removeWorktree = (): void => {};

  /** Resolves when the worktree that it served is gone. The state is then `failed`. */
  readonly worktreeRemoved = new Promise<void>((resolve) => (this.removeWorktree = resolve));

  constructor(options: SupervisorOptions) {
    this.options = options;
    void this.supervise(this.run.signal);
  }

  get state(): SupervisorState {
    return this.current;
  }

  onState(listener: (state: SupervisorState) => void): Subscription {
    return subscribe(this.stateListeners, listener);
  }

  /** Events come only while the state is `ready`, and after each restart `attached` is the first. */
  onEvent(listener: (event: ForgeEvent) => void): Subscription {
    return subscribe(this.eventListeners, listener);
  }

  /** Waits for the server to start. Rejects with the error if the supervisor has given up. */
  async ready(): Promise<ReadyState> {
    while (this.current.status === 'starting')
      await new Promise<void>((resolve) => this.waiting.push(resolve));
    if (this.current.status === 'failed') throw ForgeError.from(this.current.error);
    return this.current;
  }

  /** Stops a running server and starts a new one. After a failure, it tries again. */
  restart(): void {
    if (this.isDisposed) return;
    this.run.abort();
    this.run = new AbortController();
    void this.supervise(this.run.signal, true);
  }

  /** Disconnects. The server stops by itself once its last client has gone. */
  dispose(): void {
    this.isDisposed = true;
    this.run.abort();
    this.stateListeners.clear();
    this.setState({
      status: 'failed',
      error: { code: 'unavailable', message: 'Forge has let go of this workspace.' },
    });
  }

  private async supervise(signal: AbortSignal, replace = false): Promise<void> {
    const { restartDelaysMs = RESTART_DELAYS_MS } = this.options;
    for (let failures = 0; !signal.aborted; failures++, replace = false) {
      this.setState({ status: 'starting' });
      // What is left of the folder must not get a server of its own.
      if (this.worktree !== undefined && !isLinkedWorktree(this.worktree)) {
        const message = `The worktree ${this.worktree} was removed.`;
        this.setState({ status: 'failed', error: { code: 'not_found', message } });
        return this.removeWorktree();
      }
      let error: ErrorDiagnostic;
      try {
        const { closed, stateDir } = await this.connect(signal, replace);
        const readyAt = performance.now();
        await closed;
        if (performance.now() - readyAt > STABLE_MS) failures = 0;
        error = {
          code: 'unavailable',
          message: 'The Forge server keeps stopping.',
          fix: `See ${join(stateDir, SERVER_LOG)}.`,
        };
      } catch (cause) {
        error = errorDiagnosticOf(cause);
      }
      if (signal.aborted) return;
      const delay = restartDelaysMs[failures];
      this.setState(delay === undefined ? { status: 'failed', error } : { status: 'starting' });
      if (delay === undefined) return;
      await sleep(delay, undefined, { signal }).catch(() => undefined);
    }
  }

  private async connect(
    signal: AbortSignal,
    replace: boolean,
  ): Promise<{ closed: Promise<void>; stateDir: string }> {
    const { kind, services, calls, root, env } = this.options;
    this.worktree = locate(root, env).worktree;
    await this.stopServerToReplace(replace);
    const server = await ensureServer(this.options, signal);
    const { record, stateDir } = server;
    const url = urlFor(server, root, env);
    const key = kind === 'editor' ? record.editorKey : record.commandKey;
    const control = controlClient(url, key);
    const { agentKey } = await control.call('connection', {}, { signal });

    // Ready comes with the first event, so that a listener to any event can already call the server.
    const onEvent = (event: ForgeEvent): void => {
      if (signal.aborted) return;
      if (event.type === 'attached')
        this.setState({ status: 'ready', url, agentKey, control, stateDir, worktree: this.worktree });
      for (const listener of this.eventListeners) listener(event);
    };
    const attachment = await attach({ url, key, kind, services, onEvent, calls });
    const close = (): void => attachment.close();
    if (signal.aborted) close();
    signal.addEventListener('abort', close);
    return { closed: attachment.closed.then(() => signal.removeEventListener('abort', close)), stateDir };
  }

  /**
   * Stops the server on request or if it is outdated. After an update, an old server would otherwise run for as long
   * as any window used it.
   */
  private async stopServerToReplace(replace: boolean): Promise<void> {
    const running = await probeServer(stateFolder(this.options.root, this.options.env));
    if (!running || running.record.foreground || running.health.protocol > CONTROL_PROTOCOL) return;
    const isOutdated = !this.hasReplacedOlder && isOlder(running.health);
    this.hasReplacedOlder ||= isOutdated;
    if (replace || isOutdated) await stopServer(running);
  }

  private setState(state: SupervisorState): void {
    if (state.status === 'starting' && this.current.status === 'starting') return;
    this.current = state;
    for (const wake of this.waiting.splice(0)) wake();
    for (const listener of this.stateListeners) listener(state);
  }
}

function isOlder({ protocol, version }: Health): boolean {
  if (protocol !== CONTROL_PROTOCOL) return protocol < CONTROL_PROTOCOL;
  const release = (text: string): string => text.replace(/[-+].*/, '');
  return release(version).localeCompare(release(VERSION), 'en', { numeric: true }) < 0;
}

function subscribe<Listener>(listeners: Set<Listener>, listener: Listener): Subscription {
  listeners.add(listener);
  return { dispose: () => void listeners.delete(listener) };
}
