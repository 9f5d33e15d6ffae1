import type { CancelSignal } from '../domain/cancellation.ts';
import type { Collection } from '../store/store.ts';
import { CLOCK_SKEW_MS, KEEP_DEADLINE_MS } from './limits.ts';

/** Anything that holds for a time. Its times are ISO text. */
export interface Timed {
  readonly id: string;
  readonly createdAt?: string;
  readonly expiresAt: string;
}

/** When each ends by `performance.now()`, which nobody can set. */
const ends = new Map<string, number>();
let prunedAt = 0;

/**
 * The time left, by the system's clock or by the time that has passed in this process, whichever gives less. So
 * setting the clock back neither lengthens anything nor brings it back. The owner must look at each record soon
 * after it is made, and delete or settle what has expired, since this memory is not stored.
 */
export function msLeft({ id, createdAt = '', expiresAt }: Timed): number {
  const now = performance.now();
  prune(now);
  const key = `${id} ${expiresAt}`;
  // Made in the future: the clock was set back, and nothing tells how much time has passed since.
  const known = ends.get(key) ?? (Date.parse(createdAt) > Date.now() + CLOCK_SKEW_MS ? now : Infinity);
  const end = Math.min(known, now + (Date.parse(expiresAt) - Date.now() || 0));
  ends.set(key, end);
  return end - now;
}

export function hasExpired(timed: Timed): boolean {
  return msLeft(timed) <= 0;
}

function prune(now: number): void {
  if (now - prunedAt < KEEP_DEADLINE_MS) return;
  // Only what was over last time: a process that was suspended has had no chance to store the rest.
  for (const [key, end] of ends) if (end < prunedAt) ends.delete(key);
  prunedAt = now;
}

export interface WaitOptions {
  readonly ms: number;
  /** Any of these ends the wait early. */
  readonly signals: readonly CancelSignal[];
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Resolves with a record once it is done, or as it stands at the timeout. A change wakes it; nothing polls. */
export function waitFor<Value extends { id: string }>(
  collection: Collection<Value>,
  start: Value,
  isDone: (value: Value) => boolean,
  { ms, signals }: WaitOptions,
): Promise<Value> {
  return new Promise((resolve) => {
    let latest = start;
    const end = (): void => {
      clearTimeout(timer);
      unsubscribe();
      for (const signal of signals) signal.removeEventListener('abort', end);
      resolve(latest);
    };
    const look = async (): Promise<void> => {
      // While the store is away the wait goes on; its return is announced as a change.
      latest = (await collection.get(start.id).catch(() => undefined)) ?? latest;
      if (isDone(latest)) end();
    };
    const timer = setTimeout(end, Math.min(ms, LONGEST_TIMER_MS));
    const unsubscribe = collection.onChange((ids) => {
      if (!ids || ids.includes(start.id)) void look();
    });
    for (const signal of signals) signal.addEventListener('abort', end);
    if (isDone(start) || signals.some((signal) => signal.aborted)) end();
    else void look();
  });
}
