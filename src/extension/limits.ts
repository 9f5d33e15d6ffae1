/** How much of the server's log is read at once, counted from its end. */
export const LOG_TAIL_BYTES = 256 * 1024;

/** The editor cuts a notification at 1,000 characters. */
export const NOTIFICATION_LENGTH = 1000;
/** How much of one piece of untrusted text a notification or a chat row quotes. */
export const QUOTE_LENGTH = 200;
/** A notification cannot be changed, so it waits this long for a single call's preview. */
export const PREVIEW_WAIT_MS = 2000;
/** How much of a request a dialog shows. A longer one opens in an editor behind it. */
export const DIALOG_LENGTH = 1500;

/** How many rows each list of `/scan` shows. A larger API is summed up by tag. */
export const SCAN_ROWS = 15;

/** A longer confirmation is read in an editor before it can be allowed. */
export const CONFIRM_LINES = 20;
export const CONFIRM_LENGTH = 2000;

/** The search for specs: how many files it opens, and how many bytes it reads from each end of a file. */
export const SEARCHED_FILES = 3000;
export const SNIFFED_BYTES = 4096;
/** A file whose name suggests a spec is searched this far. */
export const SNIFFED_LIKELY_BYTES = 32 * 1024 * 1024;

/** How long the editor may take to list tools that were just served. */
export const CHAT_START_MS = 15_000;
export const CHAT_RETRY_MS = 250;
/** How long a button waits for chat to list the tools and the agent, before it sends its message. */
export const CHAT_OPEN_MS = 3000;

/** A save, a checkout or a generator touches a file several times. */
export const SAVE_DEBOUNCE_MS = 200;
export const DIAGNOSTICS_DEBOUNCE_MS = 750;
export const MAX_DIAGNOSTICS = 1000;
/** Past this, `check` after each edit would hold up the server's calls for seconds. */
export const MAX_CHECKED_TOOLS = 300;
/** In a larger file, a diagnostic is not located and is shown on the first line. */
export const LOCATED_BYTES = 16 * 1024 * 1024;

/** How often a second window on the example asks whether the first still runs its shop, and how long it waits. */
export const SHOP_WATCH_MS = 1000;
export const SHOP_ANSWER_MS = 5000;
/** How long the files must have been quiet before changes are announced. */
export const CHANGES_QUIET_MS = 1000;
/** A change that comes this soon after another, which still waits, gets no notification of its own. */
export const CHANGES_TOGETHER_MS = 10_000;
