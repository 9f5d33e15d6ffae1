export const MAX_CONTROL_BODY_BYTES = 16 * 1024 * 1024;
/** An event client that falls this far behind is dropped. It reads the state afresh when it comes back. */
export const MAX_EVENT_BACKLOG_BYTES = 8 * 1024 * 1024;
export const KEEP_ALIVE_MS = 15_000;
/** How long a list of tools or changes waits for a spec, which it needs only to mark outdated revisions and to warn. */
export const LISTING_SPEC_MS = 3000;
/** How long a review that a person asked for waits for a spec. Without one it lists every new tool. */
export const REVIEW_SPEC_MS = 15_000;
