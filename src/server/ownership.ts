import { ForgeError } from '../domain/errors.ts';
import { tryLock, waitForTurn, type Lock } from '../workspace/lock.ts';
import { readServerRecord, removeServerRecord } from '../workspace/state.ts';

export class AlreadyServing extends ForgeError {}

/** Takes the workspace if nobody has it. A record that is found then is a dead server's. */
export async function tryToOwn(stateDir: string): Promise<Lock | undefined> {
  const lock = await tryLock(stateDir);
  if (lock) removeServerRecord(stateDir);
  return lock;
}

/** Waits out a brief command, or a server that is stopping. */
export function own(stateDir: string): Promise<Lock> {
  let seen: string | undefined;
  return waitForTurn(async () => {
    const lock = await tryToOwn(stateDir);
    if (lock) return lock;
    // A new owner removes a dead server's record at once, so one that stays is the owner's own.
    const other = readServerRecord(stateDir);
    if (other && other.instance === seen) {
      const message = `This workspace is already served on ${other.url}, by process ${other.pid}.`;
      throw new AlreadyServing('conflict', message, {
        fix: 'Use that server, or end it with "forge-mcp stop".',
      });
    }
    seen = other?.instance;
    return undefined;
  });
}
