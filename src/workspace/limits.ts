const MB = 1024 * 1024;

/** Of a workspace file whose reader names no limit of its own. */
export const MAX_FILE_BYTES = 32 * MB;
/** Of the config, its local overlay and `.env`. */
export const MAX_SETTINGS_BYTES = 2 * MB;
export const MAX_JSON_DEPTH = 256;
/** Of one JSON file, counted by its commas and opening brackets. A parsed value takes many times the room of its text. */
export const MAX_JSON_VALUES = 1_000_000;

/** The server's log moves to `server.log.1` at this size. */
export const MAX_LOG_BYTES = 5 * MB;
export const MAX_LOG_LINE_LENGTH = 8000;

/** A shorter secret is masked only where it stands alone: as part of a word it is chance. */
export const SHORT_SECRET_LENGTH = 8;
/** A shorter secret cannot be told from ordinary text at all. */
export const MIN_MASKED_LENGTH = 4;
/** Of derived values, such as access tokens, only the newest are masked. */
export const MAX_DERIVED_SECRETS = 64;

/** How long a process waits for another that holds the workspace, and how often it asks. */
export const LOCK_WAIT_MS = 120_000;
export const LOCK_RETRY_MS = 50;

/** Of a file in which git links a worktree and its repository. */
export const MAX_GIT_LINK_BYTES = 16 * 1024;
export const GIT_TIMEOUT_MS = 20_000;
