export class TimedOut extends Error {
  constructor(readonly milliseconds: number) {
    super(`Timed out after ${milliseconds} ms`);
  }
}

export class Cancelled extends Error {}

/** One call's time, from its first secret to its last byte. It is far cheaper than `AbortSignal.any`. */
export class Deadline {
  /** Why the call is over, once it is. */
  reason?: Error;
  /** Ends the exchange that is under way. */
  abort?: (reason: Error) => void;

  /** `end` fails the call before its time is up. */
  private constructor(readonly end: (reason: Error) => void) {}

  /** Settles when the time is up or the signal fires, whatever `work` is waiting for then. */
  static run<T>(
    milliseconds: number,
    signal: AbortSignal | undefined,
    work: (deadline: Deadline) => Promise<T>,
  ): Promise<T> {
    if (signal?.aborted) return Promise.reject(new Cancelled());
    return new Promise((resolve, reject) => {
      const release = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', cancel);
      };
      const fail = (reason: Error): void => {
        release();
        deadline.reason = reason;
        reject(reason);
        deadline.abort?.(reason);
      };
      const deadline = new Deadline(fail);
      const cancel = (): void => fail(new Cancelled());
      const timer = setTimeout(() => fail(new TimedOut(milliseconds)), milliseconds);
      signal?.addEventListener('abort', cancel);
      work(deadline).then((result) => {
        release();
        resolve(result);
      }, fail);
    });
  }
}
