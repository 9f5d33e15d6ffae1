import type { Rig } from './rig.ts';

export interface Row {
  what: string;
  /** The product's own constant. */
  amount: number;
  unit?: 'bytes' | 'ms' | 'characters' | 'levels';
  /** What happens past it. */
  past: string;
  setting?: string;
}

/**
 * A row of docs/limits.md, which is also its test. `refusal` goes past the limit and returns what Forge says, which
 * must name the amount. Where Forge makes room and says nothing, `effect` asserts what it did.
 */
export type Limit = Row &
  (
    | { refusal: (rig: Rig, amount: number) => Promise<string> }
    | { effect: (rig: Rig, amount: number) => Promise<void> }
  );
