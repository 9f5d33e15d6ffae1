/** Room for a stream and a call in each session. */
export const MAX_CONNECTIONS = 30_000;
/** Sent ahead on one connection, before the answer to an earlier one. Past this the connection is closed. */
export const MAX_PIPELINED_REQUESTS = 64;

/** Longer than a load balancer keeps an idle connection, so that it never sends on one that is being closed. */
export const KEEP_ALIVE_TIMEOUT_MS = 75_000;

export const SHUTDOWN_GRACE_MS = 5000;
/** A one-shot command that approved a call stays until the call has run. */
export const LOCAL_GRACE_MS = 10 * 60 * 1000;

/** How long a spawned server waits for its first editor or bridge, and for the next after its last has gone. */
export const FIRST_CLIENT_MS = 30_000;
/** How often the key or token of an open MCP stream is checked again. */
export const STREAM_CHECK_MS = 5000;
