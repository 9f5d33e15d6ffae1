import type * as z from 'zod';
import type { Grant, StoredApproval } from '../domain/approval.ts';
import type { CallQuery, CallRow, NewCallRow } from '../domain/call.ts';
import type { StoredKey } from '../domain/caller.ts';
import type { Turn } from '../domain/model.ts';
import type { ProfileChoice } from '../domain/profile.ts';
import type { StoredQuestion } from '../domain/question.ts';
import type { AcceptedConfig, AcceptedSkill, AcceptedTool, Alert, AuditEntry } from '../domain/trust.ts';
import type { StoredItem } from './items.ts';

export type Unsubscribe = () => void;
export type AuditOf<Value> = (changed: Value) => AuditEntry | undefined;

/**
 * Records of one kind, by id. A change is on disk before its promise resolves; treat what is read as immutable. An
 * audit entry is written atomically with its change, so that a crash cannot lose a decision's author.
 */
export interface Collection<Value> {
  get(id: string): Promise<Value | undefined>;
  /** In the order in which they were first stored. */
  list(): Promise<Value[]>;
  put(id: string, value: Value, audit?: AuditEntry): Promise<void>;
  /** All or none. */
  putMany(entries: readonly (readonly [id: string, value: Value])[], audit?: AuditEntry): Promise<void>;
  deleteMany(ids: readonly string[], audit?: AuditEntry): Promise<void>;
  /**
   * Reads and writes as one step, so that of two racing changes the second sees the first.
   * Returns the new value; when `change` returns undefined or throws, nothing is written.
   */
  update(
    id: string,
    change: (current: Value | undefined) => Value | undefined,
    auditOf?: AuditOf<Value>,
  ): Promise<Value | undefined>;
  /** Tells of changes by any process. Without ids, anything may have changed. */
  onChange(listener: (ids?: readonly string[]) => void): Unsubscribe;
}

export interface CallLog {
  /** Survives the death of the process once it resolves, and a power cut within a second. */
  append(row: NewCallRow): Promise<CallRow>;
  /** Records the intent of a write, on disk before it resolves. If `finish` never comes, the row turns `unknown`. */
  begin(row: NewCallRow): Promise<CallRow>;
  /** When this fails, the store keeps the row and writes it as soon as it can. */
  finish(row: CallRow): Promise<void>;
  /** Newest first, archives included. */
  list(query: CallQuery): Promise<CallRow[]>;
  /** Until this is called, no row is ever removed. */
  setRetention(days: number): void;
}

/** Short messages to the other instances on the same database. An instance that is disconnected misses them. */
export interface Broadcast {
  send(topic: string, message: string): Promise<void>;
  on(topic: string, listener: (message: string) => void): Unsubscribe;
}

/** All that a workspace keeps outside its files. A failed read or write is a `ForgeError` with the code `unavailable`. */
export interface Store {
  /** A new id each time the store is opened. */
  readonly instanceId: string;
  isAlive(instanceId: string): Promise<boolean>;

  readonly tools: Collection<AcceptedTool>;
  readonly configs: Collection<AcceptedConfig>;
  /** Holds one record: the profile that a person chose. */
  readonly profile: Collection<ProfileChoice>;
  readonly skills: Collection<AcceptedSkill>;
  readonly keys: Collection<StoredKey>;
  readonly approvals: Collection<StoredApproval>;
  readonly questions: Collection<StoredQuestion>;
  readonly grants: Collection<Grant>;
  readonly alerts: Collection<Alert>;
  /** Records whose shape a layer above owns, such as the workshop's sessions. */
  collection<Value>(name: string, schema: z.ZodType<Value>): Collection<Value>;

  readonly calls: CallLog;
  readonly conversations: {
    append(turns: readonly Turn[]): Promise<void>;
    list(sessionId: string): Promise<Turn[]>;
    delete(sessionId: string): Promise<void>;
  };
  readonly audit: {
    append(entry: AuditEntry): Promise<void>;
    /** Newest first. */
    list(limit: number): Promise<AuditEntry[]>;
  };

  readonly broadcast: Broadcast;

  /** Everything that is stored. `transfer.ts` makes a file of it. */
  dump(): AsyncIterable<StoredItem>;
  /** Fills an empty store, with all of the items or none. */
  restore(items: AsyncIterable<StoredItem>): Promise<void>;
  /**
   * Adds another store's items to an embedded store, whose own records win. The calls come first, and all else in
   * one step with `audit`, so it can be repeated after a crash.
   */
  absorb?(items: AsyncIterable<StoredItem>, audit: AuditEntry): Promise<void>;

  /** Resolves if the store is writable, after all earlier broadcasts from other instances have been received. */
  ping(): Promise<void>;
  /** Runs `work` under the lock `name`, across all processes. The lock is not re-entrant. */
  exclusive<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
  /** What a person should know: a snapshot that was set aside, or writes that fail just now. */
  warnings(): readonly string[];
  close(): Promise<void>;
}

export function auditEntry(author: string, action: string, subject: string): AuditEntry {
  return { at: new Date().toISOString(), author, action, subject };
}
