/** How many calls are read at first, how many with each further page, and how many are kept. */
export const FIRST_CALLS = 200;
export const CALLS_PER_PAGE = 2000;
export const MAX_CALLS = 10_000;
/** How many reads and writes of scripts are kept beside those. */
export const MAX_SCRIPT_CALLS = 50_000;
/** Pages are read until they add this many rows to Activity, where a script is one row. */
export const MIN_NEW_ENTRIES = 20;
/** The calls of scripts that are under way are read again at most this often. */
export const RUN_REFRESH_MS = 1000;
/** Calls that come within this time are drawn together. */
export const CALL_BATCH_MS = 100;
/** After this long without a call, the queue looks for chains of calls again. */
export const CALLS_PAUSED_MS = 3000;
/** How many of a tool's latest calls its plot shows. */
export const PLOT_POINTS = 30;

/** How long a button ignores clicks after it has appeared or moved while the pointer is in the panel. */
export const STEADY_MS = 600;
/** A mouse movement up to this size counts as accidental. */
export const RESTING_PIXELS = 3;
/** How long a settled card's place stays empty while the pointer is over the cards. */
export const GAP_MS = 4000;
/** How many settled requests are remembered, to say what became of a card. */
export const MAX_SETTLED_REQUESTS = 100;
/** Later approvals wait behind this many cards. */
export const MAX_APPROVAL_CARDS = 20;
/** How many entries of a list of names or diagnostics are shown. */
export const MAX_LISTED = 5;
/** How much of a text is laid out before the person asks for all of it. */
export const SHOWN_TEXT_LENGTH = 20_000;
/** A longer request starts folded, and cannot be approved until it is unfolded. */
export const UNFOLDED_REQUEST = { length: 4000, lines: 100 };
/** A plan with more writes is approved in an editor tab, and on a web page starts folded. */
export const SIDEBAR_PLAN_WRITES = 10;
export const PAGE_PLAN_WRITES = 50;
/** How many writes of each tool a folded plan shows. */
export const FOLDED_PLAN_ROWS = 3;
/** A plan's longer values start cut, and it cannot be approved until they are unfolded. */
export const FOLDED_VALUE = { length: 200, lines: 4 };
/** A longer diff starts folded too. */
export const FOLDED_DIFF = { length: 1500, lines: 24 };
/** A field's earlier and new value share a line up to this length together. */
export const INLINE_CHANGE_LENGTH = 24;
/** How many columns' room a write's preview needs. */
export const PREVIEW_COLUMNS = 4;
/** With less room than this for each column, a write's arguments are listed beneath each other. */
export const PLAN_COLUMN_PIXELS = 100;
/** A value up to this length is never wrapped. */
export const UNBROKEN_VALUE_LENGTH = 12;

/** How much of an argument's shape the form's placeholder shows. */
export const EXAMPLE_DEPTH = 3;
export const EXAMPLE_FIELDS = 4;

export const NOTICE_MS = 8000;
export const PREVIEW_DELAY_MS = 200;
export const RECONNECT_MS = 5000;
