import { MAX_PAGING_MS } from '../../../src/gateway/limits.ts';
import { LIMITS } from '../../../src/mcp/limits.ts';
import {
  MAX_SCRIPT_MS,
  MAX_SCRIPT_QUEUE_MS,
  MAX_SCRIPTS,
  MAX_SCRIPTS_PER_KEY,
} from '../../../src/sandbox/limits.ts';
import { MAX_CONNECTIONS } from '../../../src/server/limits.ts';
import { MAX_WAITING_BYTES } from '../../../src/upstream/limits.ts';
import { MAX_JOB_MS, MAX_QUEUE_MS, MAX_WORKER_HEAP_MB } from '../../../src/worker/limits.ts';
import type { Row } from './limit.ts';

/** The rows of docs/limits.md that take too long to reach in the built product. */
export const FLOODS: Row[] = [
  { what: 'Connections to one server', amount: MAX_CONNECTIONS, past: 'The new one is closed' },
  { what: 'Open requests of one key', amount: LIMITS.requestsPerKey, past: 'HTTP 429' },
  {
    what: 'Their bodies and unread answers',
    amount: LIMITS.heldBytesPerKey,
    unit: 'bytes',
    past: 'HTTP 429',
  },
  { what: 'New MCP sessions a minute, for each key', amount: LIMITS.newSessionsPerMinute, past: 'HTTP 429' },
  { what: "A worker's time for one reply or check", amount: MAX_JOB_MS, unit: 'ms', past: 'The call fails' },
  { what: 'Its heap', amount: MAX_WORKER_HEAP_MB * 2 ** 20, unit: 'bytes', past: 'The call fails' },
  { what: 'The wait for a worker', amount: MAX_QUEUE_MS, unit: 'ms', past: 'The call fails' },
  {
    what: "One tool's replies that wait for a worker",
    amount: MAX_WAITING_BYTES,
    unit: 'bytes',
    past: '`upstream_error`',
  },
  {
    what: "One call's time for several pages",
    amount: MAX_PAGING_MS,
    unit: 'ms',
    past: 'The result says how to go on',
  },
  { what: "A script's time, with its reads", amount: MAX_SCRIPT_MS, unit: 'ms', past: '`invalid`' },
  { what: 'Scripts that run at one time', amount: MAX_SCRIPTS, past: 'The others wait' },
  { what: 'Those of one key', amount: MAX_SCRIPTS_PER_KEY, past: 'The others wait' },
  { what: "The wait for a script's turn", amount: MAX_SCRIPT_QUEUE_MS, unit: 'ms', past: '`invalid`' },
];
