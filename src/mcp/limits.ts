/** Room for the largest upload, in base64. */
export const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** Parsed JSON costs memory and time by the value, not by the byte. */
export const MAX_BODY_VALUES = 1_000_000;
/** Well above the limit for arguments, whose refusal tells the model more. Some code reads a value by recursion. */
export const MAX_BODY_DEPTH = 256;
/** Of a request's id and a progress token, which a session may remember. */
export const MAX_ID_LENGTH = 1000;
export const MAX_BATCH_MESSAGES = 100;
export const TOOLS_PER_PAGE = 128;

/** A client that falls this far behind in reading a stream is cut off. */
export const MAX_UNREAD_BYTES = 1024 * 1024;

/** A cancellation can overtake its call, on another connection or replica. So many are kept for so long. */
export const MAX_EARLY_CANCELLATIONS = 16;
export const EARLY_CANCELLATION_MS = 2000;

/** A piece fits into PostgreSQL's NOTIFY. */
export const BROADCAST_PIECE_LENGTH = 7000;
export const MAX_BROADCAST_PIECES = 200;
export const MAX_UNFINISHED_BROADCASTS = 32;

/** Of one session. A question that gets no form still waits in the inbox. */
export const MAX_OPEN_FORMS = 20;
/** No person reads a form and declines it in less. */
export const FASTEST_DECLINE_MS = 1000;

export const DEFAULT_CLIENT_TIMEOUT_SECONDS = 25;
export const VS_CODE_TIMEOUT_SECONDS = 240;

export const LIMITS = {
  /** In one process. */
  sessions: 10_000,
  sessionsPerKey: 1000,
  /** For each key. */
  newSessionsPerMinute: 6000,
  /** Of one key, open at once on one endpoint: streams, calls, and calls that their client has left. */
  requestsPerKey: 2500,
  /** What their bodies take once parsed, and their unread answers. */
  heldBytesPerKey: 256 * 1024 * 1024,
  /** In a team's store. */
  sharedSessions: 100_000,
  idleSessionMs: 30 * 60_000,
  /** For a request's body to arrive, and for a finished answer to be read. */
  transferMs: 30_000,
  heartbeatMs: 15_000,
  /** For calls to answer once the endpoint closes. */
  closingMs: 2000,
};
export type Limits = Readonly<typeof LIMITS>;
