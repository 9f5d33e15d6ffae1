// What Forge keeps of approved writes, so that they can be undone.
import type { Config } from '../../domain/config.ts';
import { isSameProfile } from '../../domain/profile.ts';
import {
  keptCallSchema,
  keptValuesSchema,
  type KeptCall,
  type KeptValues,
  type UndoSummary,
} from '../../domain/undo.ts';
import type { Collection, Store } from '../../store/store.ts';
import { KEEP_EARLIER_DAYS, MAX_KEPT_CALLS, MAX_KEPT_LENGTH } from '../limits.ts';

const DAY_MS = 24 * 3600 * 1000;

export const keepDays = ({ log }: Config): number => Math.min(KEEP_EARLIER_DAYS, log.retentionDays);

/** The values are apart from the call, which is small: it is listed often, and written at each step of an undo. */
export class KeptCalls {
  readonly calls: Collection<KeptCall>;
  readonly values: Collection<KeptValues>;

  constructor(
    store: Store,
    private readonly config: () => Config,
  ) {
    this.calls = store.collection('undo_calls', keptCallSchema);
    this.values = store.collection('undo_values', keptValuesSchema);
  }

  expiryOf({ createdAt }: KeptCall): string {
    return new Date(Date.parse(createdAt) + keepDays(this.config()) * DAY_MS).toISOString();
  }

  /** False from the moment that its time is up or `log.bodies` is off, whenever the next sweep comes. */
  isKept(call: KeptCall): boolean {
    return Date.parse(this.expiryOf(call)) > Date.now() && (this.config().log.bodies || !call.holdsValues);
  }

  /** Those of the profile in use. */
  async list(): Promise<UndoSummary[]> {
    const kept = (await this.calls.list()).filter(
      (call) => this.isKept(call) && isSameProfile(call, this.config()),
    );
    return kept.reverse().map((call) => {
      const { id, toolName, owner, createdAt, states, undoneBy, undoneAt } = call;
      const amount = (...wanted: KeptCall['states']): number =>
        states.filter((one) => wanted.includes(one)).length;
      return {
        id,
        toolName,
        caller: owner.name,
        createdAt,
        expiresAt: this.expiryOf(call),
        writes: states.length,
        undoable: amount('undoable', 'failed', 'sent'),
        undone: amount('undone'),
        undoneBy,
        undoneAt,
      };
    });
  }

  async sweep(): Promise<void> {
    let length = 0;
    const old = (await this.calls.list())
      .reverse()
      .filter(
        (call, index) =>
          !this.isKept(call) || index >= MAX_KEPT_CALLS || (length += call.size) > MAX_KEPT_LENGTH,
      )
      .map(({ id }) => id);
    if (old.length === 0) return;
    await this.values.deleteMany(old);
    await this.calls.deleteMany(old);
  }
}
