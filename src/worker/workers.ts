import { ForgeError } from '../domain/errors.ts';
import { VERSION } from '../domain/version.ts';
import { IDLE_WORKER_MS, MAX_JOB_MS, MAX_QUEUE_MS, MAX_WORKER_HEAP_MB, MAX_WORKERS } from './limits.ts';
import type { Tasks } from './tasks.ts';
import { Worker } from './worker.ts';

const LIMITS = { heapMb: MAX_WORKER_HEAP_MB, jobMs: MAX_JOB_MS, queueMs: MAX_QUEUE_MS };

/** Does what is too much for the event loop, in processes that start on demand and go when idle. */
export class Workers<Known extends Tasks> {
  private readonly limits: typeof LIMITS;
  private readonly busyLanes = new Set<unknown>();
  /** The lane whose turn is next comes first. */
  private readonly waiting = new Map<unknown, Set<() => void>>();
  private readonly idle: { worker: Worker; timer: NodeJS.Timeout }[] = [];

  /** `entry` is a module that calls `serveTasks`. */
  constructor(
    private readonly entry: URL,
    limits: Partial<typeof LIMITS> = {},
  ) {
    this.limits = { ...LIMITS, ...limits };
  }

  /**
   * A lane names what makes the work costly, such as a schema. It has one job running at most and lanes take turns,
   * so a bad one that is called again and again holds up only itself.
   */
  async run<Name extends keyof Known & string>(
    task: Name,
    input: Parameters<Known[Name]>[0],
    lane: unknown,
  ): Promise<ReturnType<Known[Name]>> {
    await this.turnOf(lane);
    let worker;
    try {
      worker = this.takeIdle() ?? new Worker(this.entry, this.limits.heapMb);
      const job = { version: VERSION, task, input, limitMs: this.limits.jobMs };
      return (await worker.run(job)) as ReturnType<Known[Name]>;
    } finally {
      if (worker?.isUsable) this.rest(worker);
      this.endTurn(lane);
    }
  }

  private turnOf(lane: unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const queue = this.waiting.get(lane) ?? new Set();
      const leave = (): void => {
        clearTimeout(timer);
        queue.delete(start);
        if (queue.size === 0) this.waiting.delete(lane);
      };
      const start = (): void => {
        leave();
        resolve();
      };
      const timer = setTimeout(() => {
        leave();
        reject(new ForgeError('unavailable', 'Too many costly calls are ahead of this one.'));
      }, this.limits.queueMs);
      this.waiting.set(lane, queue.add(start));
      this.startWhatCan();
    });
  }

  private endTurn(lane: unknown): void {
    this.busyLanes.delete(lane);
    const queue = this.waiting.get(lane);
    this.waiting.delete(lane);
    if (queue) this.waiting.set(lane, queue);
    this.startWhatCan();
  }

  private startWhatCan(): void {
    for (const [lane, [start]] of this.waiting) {
      if (this.busyLanes.size >= MAX_WORKERS) return;
      if (this.busyLanes.has(lane)) continue;
      this.busyLanes.add(lane);
      start?.();
    }
  }

  private takeIdle(): Worker | undefined {
    for (let last = this.idle.pop(); last; last = this.idle.pop()) {
      clearTimeout(last.timer);
      if (last.worker.isUsable) return last.worker;
    }
    return undefined;
  }

  private rest(worker: Worker): void {
    this.idle.push({ worker, timer: setTimeout(() => worker.dismiss(), IDLE_WORKER_MS).unref() });
  }
}
