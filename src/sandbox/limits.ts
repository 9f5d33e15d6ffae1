import { MAX_CODE_BYTES } from '../domain/script.ts';

/** Of processor time. Waits for the host do not count. On a busy machine it may take twice as long by the clock. */
export const MAX_COMPUTE_MS = 10_000;
/** By the clock, with every wait. */
export const MAX_SCRIPT_MS = 300_000;
/** Parsed JSON takes up to 15 times the size of its text. */
export const MAX_SCRIPT_MEMORY_MB = 512;
/** Calls of `tools.<name>`. One call of `.all` counts once. */
export const MAX_READS = 1000;
/** Of one script. Further reads wait for their turn. */
export const MAX_PARALLEL_READS = 8;
export const MAX_WRITES = 500;
/** For all of a script's writes together, and again for all of its reads. */
export const MAX_ARGUMENT_BYTES = 8_000_000;
/** As JSON. The gateway cuts it further. */
export const MAX_RETURNED_BYTES = 4_000_000;
/** Of arguments, and of the returned value. */
export const MAX_VALUE_DEPTH = 100;
/** Of all that a script gives `console.log`. */
export const MAX_LOG_CHARS = 8000;
export const MAX_ERROR_CHARS = 4000;

/** Running at once, each in its own process. As many again may run as tools that those scripts call. */
export const MAX_SCRIPTS = 8;
export const MAX_SCRIPTS_PER_KEY = 6;
/** For a script's turn to come. */
export const MAX_SCRIPT_QUEUE_MS = 18_000;
export const IDLE_SANDBOX_MS = 60_000;

export const LIMITS = {
  codeBytes: MAX_CODE_BYTES,
  computeMs: MAX_COMPUTE_MS,
  totalMs: MAX_SCRIPT_MS,
  memoryMb: MAX_SCRIPT_MEMORY_MB,
  reads: MAX_READS,
  parallelReads: MAX_PARALLEL_READS,
  writes: MAX_WRITES,
  argumentBytes: MAX_ARGUMENT_BYTES,
  returnedBytes: MAX_RETURNED_BYTES,
  depth: MAX_VALUE_DEPTH,
  logChars: MAX_LOG_CHARS,
  errorChars: MAX_ERROR_CHARS,
  scripts: MAX_SCRIPTS,
  scriptsPerKey: MAX_SCRIPTS_PER_KEY,
  queueMs: MAX_SCRIPT_QUEUE_MS,
  idleMs: IDLE_SANDBOX_MS,
};
export type Limits = Readonly<typeof LIMITS>;
