import type { Diagnostic } from '../domain/errors.ts';
import type { LockEntry } from '../domain/lock.ts';
import { count } from '../domain/text.ts';
import type { AcceptedTool } from '../domain/trust.ts';
import { LOCK_FILE, toolFile } from '../workspace/layout.ts';
import { historyOf } from './acceptance.ts';
import { needsTrust, type ToolEntry } from './entry.ts';

const NAMED = 3;

/** Why a tool that was once accepted is retired, for a person or an agent. Undefined if it is not. */
export function whyRetired(accepted?: AcceptedTool, lock?: LockEntry): string | undefined {
  if (lock?.state === 'retired') return `It is retired in ${LOCK_FILE}.`;
  if (!accepted || accepted.versions.length > 0) return undefined;
  return accepted.isRetiredByLock
    ? 'It was retired by the lock file of another branch or commit that was checked out here.'
    : 'A person retired it, perhaps on another branch.';
}

/** Whether a retired tool waits for trust with the very version that was accepted last. */
export function isReturning(entry: ToolEntry): boolean {
  const [last] = historyOf(entry.accepted);
  return entry.state === 'retired' && needsTrust(entry) && last?.fingerprint === entry.definition.fingerprint;
}

/** A warning of the tools that are retired although this checkout's lock file does not say so. */
export function retirementNotices(entries: Iterable<ToolEntry>): Diagnostic[] {
  const byReason = new Map<string | undefined, string[]>();
  for (const entry of entries) {
    if (entry.state !== 'retired' || !needsTrust(entry)) continue;
    const reason = whyRetired(entry.accepted, entry.lock);
    if (!byReason.get(reason)?.push(entry.name)) byReason.set(reason, [entry.name]);
  }
  return [...byReason].flatMap(([reason, names]): Diagnostic[] =>
    (names.length > NAMED ? [''] : names).map((name) => ({
      severity: 'warning',
      file: name ? toolFile(name) : LOCK_FILE,
      message: name
        ? `${name} is not served. ${reason}`
        : `${count(names.length, 'tool')} are not served, such as ${names[0]}. ${reason}`,
      fix: name ? `"forge-mcp trust ${name}" brings it back.` : '"forge-mcp trust" brings them back.',
    })),
  );
}
