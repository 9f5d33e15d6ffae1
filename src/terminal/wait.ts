import { setTimeout as sleep } from 'node:timers/promises';

/** Asks `probe` until it gives something truthy, or the time is up, or `signal` fires. Returns its last answer. */
export async function waitFor<Value>(
  probe: () => Value | Promise<Value>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Value> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const value = await probe();
    if (value || signal?.aborted || Date.now() >= deadline) return value;
    await sleep(pause);
  }
}
