import { dispatch } from '../control/dispatch.ts';
import type { Forge } from '../core/forge.ts';
import { createHost, databaseUrlOf, type HostOptions } from '../core/host.ts';
import { COMMAND, type Person } from '../core/keyring.ts';
import type { Control } from '../domain/control/operations.ts';
import type { ForgeEvent } from '../domain/events.ts';
import { locate, stateFolder } from '../workspace/state.ts';
import { LOCAL_GRACE_MS } from './limits.ts';
import { openForge } from './open-forge.ts';
import { tryToOwn } from './ownership.ts';

export interface LocalControl extends Control {
  /** Tells of events until it closes. On a team's database, those of every replica. */
  watch(onEvent: (event: ForgeEvent) => void): void;
  close(): Promise<void>;
}

/** The control API in this process, for a one-shot command with no server running. Undefined while another holds the lock. */
export async function openLocal(options: HostOptions): Promise<LocalControl | undefined> {
  if (databaseUrlOf(options.env) !== undefined) return openOnDatabase(options);
  const lock = await tryToOwn(stateFolder(options.root, options.env));
  if (!lock) return undefined;
  let main: Forge | undefined;
  try {
    const { worktree } = locate(options.root, options.env);
    main = await openForge(createHost(options, 'one-shot'));
    const control = controlOf(worktree === undefined ? main : await main.inWorktree(worktree), COMMAND);
    return { ...control, close: () => control.close().finally(() => lock.release()) };
  } catch (error) {
    await main?.close(0);
    await lock.release();
    throw error;
  }
}

/** It takes no lock, so the checkout's own server may go on running. */
async function openOnDatabase(options: HostOptions): Promise<LocalControl> {
  const { authorOf } = await import('../team/checkout.ts');
  const { requireCheckout } = await import('../team/checkout.ts');
  const forge = await openForge(createHost(options, 'one-shot'));
  try {
    const control = controlOf(forge, authorOf(forge));
    return {
      ...control,
      async call(name, input, callOptions) {
        requireCheckout(name, forge);
        return control.call(name, input, callOptions);
      },
    };
  } catch (error) {
    await forge.close(0);
    throw error;
  }
}

function controlOf(forge: Forge, person: Person): LocalControl {
  return {
    call: (name, input, { signal = new AbortController().signal, onProgress = () => {} } = {}) =>
      dispatch(name, input, { forge, person, signal, progress: onProgress, stop: () => {} }),
    watch: (onEvent) =>
      void forge.onClose(forge.clients.attach('observer', onEvent, forge.registry.worktree)),
    close: () => (forge.main ?? forge).close(LOCAL_GRACE_MS),
  };
}
