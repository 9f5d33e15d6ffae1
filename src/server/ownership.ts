import { IDLE_EXIT_MS } from '../core/limits.ts';
import type { ServerRecord } from '../domain/server-record.ts';
import { ForgeError } from '../domain/errors.ts';
import { tryLock, waitForTurn, type Lock } from '../workspace/lock.ts';
import { readServerRecord, removeServerRecord } from '../workspace/state-files.ts';

const LEAVING_MS = 2000;

export class AlreadyServing extends ForgeError {}

/** Takes the workspace if nobody has it. A record that is found then is a dead server's. */
export async function tryToOwn(stateDir: string): Promise<Lock | undefined> {
  const lock = await tryLock(stateDir);
  if (lock) removeServerRecord(stateDir);
  return lock;
}

/**
 * Waits out a one-shot command, or a server that is stopping. A person's command is patient: it also waits out a server
 * that was spawned for an earlier command, and is about to leave.
 */
export function own(stateDir: string, { outwaitsIdleServer = false } = {}): Promise<Lock> {
  const waitUntil = performance.now() + (outwaitsIdleServer ? IDLE_EXIT_MS + LEAVING_MS : 0);
  let seen: string | undefined;
  return waitForTurn(async () => {
    const lock = await tryToOwn(stateDir);
    if (lock) return lock;
    // A new owner removes a dead server's record at once, so one that stays is the owner's own.
    const other = readServerRecord(stateDir);
    const mayLeave = !other?.foreground && performance.now() < waitUntil;
    if (other && other.instance === seen && !mayLeave) throw alreadyServing(other);
    seen = other?.instance;
    return undefined;
  });
}

function alreadyServing({ url, pid }: ServerRecord): AlreadyServing {
  return new AlreadyServing('conflict', `This workspace is already served on ${url}, by process ${pid}.`, {
    fix: 'Use that server, or end it with "forge-mcp stop".',
  });
}
