import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ForgeError, systemCodeOf } from '../domain/errors.ts';
import { isMissing, stateFolderError } from './file-errors.ts';
import { LOCK_RETRY_MS, LOCK_WAIT_MS } from './limits.ts';
import { OWNER_ONLY } from './state.ts';

export interface Lock {
  release(): Promise<void>;
}

const OWNER = 'owner.lock';

/** libuv's `UV_FS_O_EXLOCK`, which Node passes on but does not name. Linux has none. */
const EXCLUSIVE_OPEN: Partial<Record<NodeJS.Platform, number>> = { darwin: 0x20, win32: 0x1000_0000 };

/**
 * Makes this process the state folder's one owner, or gives `undefined` when it has one.
 * The system lets go when the process ends, so neither a process id nor a clock has a say.
 */
export async function tryLock(stateDir: string): Promise<Lock | undefined> {
  try {
    const flag = EXCLUSIVE_OPEN[process.platform];
    const unlock = flag === undefined ? await lockBySocket(stateDir) : lockByOpening(stateDir, flag);
    let released: Promise<void> | undefined;
    return unlock && { release: () => (released ??= Promise.resolve().then(unlock)) };
  } catch (error) {
    throw stateFolderError(error, stateDir);
  }
}

/** Repeats an attempt that needs a lock until it gives something. `held` is what the lock guards. */
export async function waitForTurn<Result>(
  attempt: () => Promise<Result | undefined>,
  held = 'this workspace',
): Promise<Result> {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (; performance.now() < deadline; await sleep(LOCK_RETRY_MS)) {
    const result = await attempt();
    if (result !== undefined) return result;
  }
  throw new ForgeError('unavailable', `Another Forge process holds ${held} and does not answer.`, {
    fix: 'Let it finish or stop it, then try again.',
  });
}

function lockByOpening(stateDir: string, flag: number): (() => void) | undefined {
  const { O_CREAT, O_RDWR, O_NONBLOCK } = fs.constants;
  try {
    const descriptor = fs.openSync(join(stateDir, OWNER), O_CREAT | O_RDWR | O_NONBLOCK | flag, OWNER_ONLY);
    return () => fs.closeSync(descriptor);
  } catch (error) {
    if (hasCode(error, 'EAGAIN', 'EBUSY')) return undefined;
    throw error;
  }
}

/**
 * The owner is whoever listens on the socket in `owner.lock/`. A claimant listens in a folder of its
 * own and renames that into place, which the system allows only while the target is absent or empty.
 * No socket's name is used twice, so removing a dead one can never remove a live one.
 */
async function lockBySocket(stateDir: string): Promise<(() => void) | undefined> {
  const descriptor = fs.openSync(stateDir, 'r');
  // A socket's path may have only 107 bytes, so the folder is named by its descriptor.
  const folder = `/proc/self/fd/${descriptor}`;
  const name = randomBytes(12).toString('hex');
  const claim = join(folder, `claim-${name}`);
  const owner = join(folder, OWNER);
  const server = createServer((probe) => probe.destroy()).unref();
  const close = (): void => {
    server.close();
    fs.rmSync(claim, { recursive: true, force: true });
    fs.closeSync(descriptor);
  };
  let isOwner = false;
  try {
    fs.mkdirSync(claim, 0o700);
    await once(server.listen(join(claim, name)), 'listening');
    do isOwner = moveIntoPlace(claim, owner);
    while (!isOwner && (await clearDeadOwner(owner)));
  } finally {
    if (!isOwner) close();
  }
  return isOwner ? close : undefined;
}

function moveIntoPlace(claim: string, owner: string): boolean {
  try {
    fs.renameSync(claim, owner);
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST')) return false;
    throw error;
  }
}

/** False when the owner lives. */
async function clearDeadOwner(owner: string): Promise<boolean> {
  for (const name of fs.readdirSync(owner)) {
    if (await isListening(join(owner, name))) return false;
    fs.rmSync(join(owner, name), { recursive: true, force: true });
  }
  return true;
}

async function isListening(path: string): Promise<boolean> {
  const probe = connect(path);
  try {
    await once(probe, 'connect');
    return true;
  } catch (error) {
    // A full backlog means an owner that is busy or suspended.
    if (hasCode(error, 'EAGAIN', 'ECONNRESET')) return true;
    if (hasCode(error, 'ECONNREFUSED') || isMissing(error)) return false;
    throw error;
  } finally {
    probe.destroy();
  }
}

function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes(systemCodeOf(error) ?? '');
}
