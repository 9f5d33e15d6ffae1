export const HEALTH_TIMEOUT_MS = 5000;
export const ATTACH_TIMEOUT_MS = 30_000;
/** The size limit of a health or failure reply. Another program on the server's port may send anything. */
export const MAX_SMALL_REPLY_BYTES = 64 * 1024;

export const START_TIMEOUT_MS = 60_000;
export const START_POLL_MS = 5;
/** How long a start that lost the race looks for the winner before it tries again. */
export const RESPAWN_MS = 1000;
export const STOP_TIMEOUT_MS = 15_000;

/** The delays before consecutive restarts. After the last, the supervisor gives up. */
export const RESTART_DELAYS_MS: readonly number[] = [50, 250, 500, 1000, 2000];
/** After a server has run this long, the count of restarts is reset. */
export const STABLE_MS = 10_000;

/** A gateway sends something every 15 s. */
export const GATEWAY_SILENCE_MS = 45_000;
/** The delays before consecutive attempts to reach a gateway. The last is repeated. */
export const GATEWAY_DELAYS_MS: readonly number[] = [250, 1000, 3000, 10_000, 30_000];

/** How many copies of Forge the launcher falls back on. */
export const REMEMBERED_INSTALLS = 5;

/** A client's timeout for a call. It is longer than Forge holds a call for approval, so that Forge answers first. */
export const CALL_TIMEOUT_MS = 300_000;

/** A client's startup timeout. The bridge may have to start the server. */
export const STARTUP_TIMEOUT_MS = 30_000;

/** Clients put the server's name before each tool's, and cut the two at 64 characters. */
export const LONGEST_WORKSPACE_LABEL = 16;
