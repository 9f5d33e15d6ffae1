/** A `LOW` call may reuse a comparison of this age. */
export const REUSED_LISTING_MS = 3000;
/** How often a server is asked again while it has a quarantined tool. */
export const RECHECK_MS = 10_000;

/** A start may take this long even where `timeoutMs` is shorter. */
export const MIN_START_MS = 10_000;
/** A server that refused the handshake gets this long to say that it needs none. */
export const DISCOVERY_MS = 5000;
/** How often a server may put off one call, and ask for it again. */
export const MAX_CALL_ROUNDS = 10;
/** Progress restarts a call's timeout, but not for ever. */
export const MAX_CALL_MS = 3_600_000;
/** A child gets this long after its input is closed, and as long again after SIGTERM. */
export const STOP_GRACE_MS = 1000;

export const FIRST_RESTART_MS = 250;
export const LONGEST_RESTART_MS = 30_000;
/** A call waits for a restart that is this near, and otherwise fails at once. */
export const AWAITED_RESTART_MS = 2000;
/** A server that has lived this long starts again from the shortest pause. */
export const STEADY_MS = 10_000;

/** An announced change is looked at after this long, however often it is announced. */
export const ANNOUNCEMENT_MS = 100;
/** After this many lines or events from a server, other work gets a turn. */
export const MESSAGES_PER_TURN = 50;
/** Of one call. The rest is not passed on. */
export const PROGRESS_PER_SECOND = 50;
/** Messages that a child has not yet taken. */
export const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
/** Notifications and responses that an HTTP server has not yet taken. */
export const MAX_OPEN_NOTICES = 200;

export const MAX_OFFERED_TOOLS = 5000;
/** All the definitions and cursors of one listing together. */
export const MAX_OFFER_BYTES = 32_000_000;
export const MAX_DEFINITION_DEPTH = 200;
export const MAX_PAGES = 1000;
export const MAX_DEFINITION_BYTES = 500_000;
export const MAX_CONTENT_PARTS = 1000;
/** Images and audio cost a model no text, so `resultBytes` does not hold for them. */
export const MAX_MEDIA_BYTES = 5 * 1024 * 1024;

export const MAX_LOG_LINE_BYTES = 64 * 1024;
export const LOGGED_LINE_LENGTH = 1000;
export const LOGGED_LINES_PER_SECOND = 100;
/** Shorter lines of a secret, such as a brace, are too common to mask. */
export const SECRET_LINE_LENGTH = 32;
export const SHOWN_CAUSE_LENGTH = 300;

/** How long a server that a person has switched away from may go on with the calls that it has. */
export const SWITCH_GRACE_MS = 5000;
