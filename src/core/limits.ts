/** `listing: "auto"` lists by search above this many tools. */
export const MAX_LISTED_TOOLS = 40;
export const SWEEP_INTERVAL_MS = 10_000;
export const CATCH_UP_MS = 1000;
/** How long an alert must have stayed the same before it is pushed. */
export const ALERT_QUIET_MS = 1000;
/** How long an editor that was dropped for falling behind still counts as attached. */
export const EDITOR_RETURN_MS = 5 * 60 * 1000;
export const EDITOR_SECRET_MS = 10_000;

export const IDLE_EXIT_MS = 5000;

/** How often watchers are told of a script's reads. */
export const READ_EVENT_MS = 250;

/** How often a server looks whether the worktrees that it serves are still there. */
export const WORKTREE_CHECK_MS = 1000;
