import { randomUUID } from 'node:crypto';
import { canonicalJson } from '../domain/json.ts';
import { EDIT_KINDS, type Alert, type AlertedTool, type EditKind } from '../domain/trust.ts';
import { kindOf } from '../kinds/index.ts';
import type { Store } from '../store/store.ts';
import { compareDefinitions } from './edits.ts';
import type { ToolEntry } from './entry.ts';
import { define, sha256 } from './fingerprint.ts';
import { mapPaced } from './pace.ts';
import { readable, readableDefinition, shortDiff } from './readable.ts';

const KEPT_RESOLVED_ALERTS = 1000;
/** The files of a pull arrive over some time. A tool joins the open alert that another joined this recently. */
const TOGETHER_MS = 10_000;

/** Keeps each quarantined tool of one checkout in one open alert, with the tools that changed along with it. */
export async function reconcileAlerts(
  store: Store,
  entries: Iterable<ToolEntry>,
  worktree?: string,
): Promise<void> {
  const quarantined = new Map(
    [...entries].filter((entry) => entry.state === 'quarantined').map((entry) => [entry.name, entry]),
  );
  await store.exclusive('alerts', async () => {
    const now = new Date().toISOString();
    const alerts = await store.alerts.list();
    const open = alerts.filter((alert) => !alert.resolvedAt && alert.worktree === worktree);
    const holds = ({ tool, actualHash, resolvedAt }: AlertedTool): boolean => {
      const entry = quarantined.get(tool);
      return !resolvedAt && entry !== undefined && actualHashOf(entry) === actualHash;
    };
    const known = new Set(open.flatMap((alert) => toolsOf(alert).filter(holds)).map(({ tool }) => tool));
    const fresh = await mapPaced(
      [...quarantined.values()].filter(({ name }) => !known.has(name)),
      (entry) => ({ tool: entry.name, change: changeOf(entry), actualHash: actualHashOf(entry) }),
    );
    // A file that could not be read may only have been half written.
    const goesOn = (one: AlertedTool): boolean =>
      holds(one) || (!one.resolvedAt && one.change === 'unreadable' && quarantined.has(one.tool));
    const joined = open.findLast(
      (alert) => fresh.length > 0 && isRecent(alert, now) && toolsOf(alert).some(goesOn),
    );

    const changed: Alert[] = [];
    for (const alert of open) {
      const tools = toolsOf(alert).map((one) =>
        one.resolvedAt || holds(one) ? one : { ...one, resolvedAt: now },
      );
      if (alert === joined) {
        const byName = new Map([...tools, ...fresh].map((one) => [one.tool, one]));
        changed.push(alertOf({ ...alert, updatedAt: now }, [...byName.values()], quarantined));
      } else if (!tools.some(holds)) changed.push({ ...alert, resolvedAt: now });
      else if (tools.some(({ resolvedAt }) => resolvedAt === now))
        changed.push(alertOf(alert, tools, quarantined));
    }
    if (fresh.length > 0 && !joined)
      changed.push(alertOf({ id: randomUUID(), timestamp: now, worktree }, fresh, quarantined));
    if (changed.length === 0) return;

    await store.alerts.putMany(changed.map((alert) => [alert.id, alert]));
    const surplus = alerts.filter((alert) => alert.resolvedAt).slice(0, -KEPT_RESOLVED_ALERTS);
    if (surplus.length > 0) await store.alerts.deleteMany(surplus.map((alert) => alert.id));
  });
}

function toolsOf({ tools, tool, actualHash }: Alert): AlertedTool[] {
  return tools ?? [{ tool, actualHash, change: 'altered' }];
}

function isRecent({ timestamp, updatedAt = timestamp }: Alert, now: string): boolean {
  return Date.parse(now) - Date.parse(updatedAt) < TOGETHER_MS;
}

function actualHashOf({ accepted, file }: ToolEntry): string {
  if (accepted?.upstreamChange) return sha256(canonicalJson(accepted.upstreamChange.definition));
  return file?.definition?.fingerprint ?? file?.textHash ?? '';
}

function changeOf({ accepted, definition, file }: ToolEntry): EditKind {
  const { pin } = kindOf(definition.tool);
  if (!accepted?.upstreamChange || !pin)
    return file?.definition ? compareDefinitions(definition, file.definition).kind : 'unreadable';
  const offered = accepted.upstreamChange.definition;
  if (!offered) return 'removed';
  try {
    return compareDefinitions(definition, define(pin.repinned(offered), definition.verifiers)).kind;
  } catch {
    return 'unreadable';
  }
}

function alertOf(
  known: Pick<Alert, 'id' | 'timestamp' | 'updatedAt' | 'worktree'>,
  unsorted: AlertedTool[],
  quarantined: ReadonlyMap<string, ToolEntry>,
): Alert {
  const tools = unsorted.toSorted((a, b) => EDIT_KINDS.indexOf(a.change) - EDIT_KINDS.indexOf(b.change));
  const gravest = tools.find(({ resolvedAt }) => !resolvedAt);
  const entry = gravest && quarantined.get(gravest.tool);
  if (!entry) throw new Error('An open alert has no quarantined tool.');
  // One tool that changes alone is what poisoning looks like, however mild the change seems.
  const isCritical = tools.length === 1 || gravest.change === 'widened' || gravest.change === 'unreadable';
  return {
    ...known,
    type: 'TOOL_POISONING_DETECTED',
    severity: isCritical ? 'CRITICAL' : 'MEDIUM',
    tool: entry.name,
    actualHash: gravest.actualHash,
    ...comparisonOf(entry),
    tools,
  };
}

function comparisonOf({ definition, accepted, file }: ToolEntry): Pick<Alert, 'expectedHash' | 'diff'> {
  const { pin } = kindOf(definition.tool);
  const upstream = accepted?.upstreamChange;
  if (upstream && pin) {
    return {
      expectedHash: sha256(canonicalJson(pin.definition)),
      diff: shortDiff(readable(pin.definition), readable(upstream.definition)),
    };
  }
  const found = file?.definition;
  return {
    expectedHash: definition.fingerprint,
    diff: found && shortDiff(readableDefinition(definition), readableDefinition(found)),
  };
}
