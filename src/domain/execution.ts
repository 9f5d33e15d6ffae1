import type { Content, Outcome } from './call.ts';

/** What running a tool gave. The gateway verifies it, logs it and makes it a result. */
export interface Execution {
  readonly outcome: Outcome;
  readonly content: readonly Content[];
  readonly statusCode?: number;
  /** One line on the cause, for the log. It holds nothing of the reply's body. */
  readonly error?: string;
  readonly pendingId?: string;
  /**
   * The result as verifiers see it: shaped and redacted, but not cut. It is JSON with exact numbers,
   * and text that does not parse stands for itself.
   */
  readonly json?: () => string;
}
