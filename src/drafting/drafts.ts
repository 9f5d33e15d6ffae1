import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Output, Progress } from '../domain/control/operations.ts';
import { describe, messageOf, type Diagnostic } from '../domain/errors.ts';
import { freeToolName, withFormat, type Tool, type ToolTarget } from '../domain/tool.ts';
import { kindOf } from '../kinds/index.ts';
import { versionInForce } from '../registry/acceptance.ts';
import type { ToolEntry } from '../registry/entry.ts';
import { define } from '../registry/fingerprint.ts';
import { MAX_TOOLS } from '../registry/limits.ts';
import { readLock, writeLock } from '../registry/lock-file.ts';
import type { Registry, Snapshot } from '../registry/registry.ts';
import { isUntouchedSince } from '../registry/tool-files.ts';
import { writeJson } from '../workspace/atomic.ts';
import { toolFile } from '../workspace/layout.ts';
import { narrowingOf } from './narrow.ts';

/** One operation, or one tool of another server. It is drafted only when its turn comes, to keep memory flat. */
export interface Draftable extends ToolTarget {
  draft(): { tool: Tool; baseline?: string; diagnostics?: readonly Diagnostic[] };
}

const BATCH = 50;

const keyOf = ({ api, method, endpoint }: ToolTarget): string => `${api} ${method} ${endpoint}`;

/** Writes candidates. A file that a person edited, promoted or retired is never overwritten. */
export function writeDrafts(
  registry: Registry,
  draftables: readonly Draftable[],
  onProgress: (progress: Progress) => void,
): Promise<Output<'draft'>> {
  const { root } = registry;
  return registry.change(async (snapshot) => {
    const lock = readLock(root);
    const existing = new Map<string, ToolEntry[]>();
    for (const entry of snapshot.entries.values()) {
      const key = keyOf(kindOf(entry.definition.tool).target);
      existing.set(key, [...(existing.get(key) ?? []), entry]);
    }
    const taken = new Set(snapshot.entries.keys());
    const result: Output<'draft'> = { drafted: [], skipped: [], diagnostics: [] };

    for (const [index, draftable] of draftables.entries()) {
      if (index % BATCH === 0) {
        onProgress({ message: 'Drafting', done: index, total: draftables.length });
        await breathe();
      }
      const { method, endpoint } = draftable;
      try {
        let drafted: ReturnType<Draftable['draft']> | undefined;
        const draft: Draftable['draft'] = () => (drafted ??= draftable.draft());
        const entry = existing
          .get(keyOf(draftable))
          ?.findLast((one) => narrowingOf(one, () => draft().tool) === undefined);
        if (entry) refuseToReplace(entry);
        else if (taken.size >= MAX_TOOLS) throw new Error(`A workspace holds ${MAX_TOOLS} tools at most.`);
        const { tool, baseline, diagnostics = [] } = draft();
        const name = entry?.name ?? freeName(tool.name, taken, snapshot);
        const named = { ...tool, name };
        const { fingerprint } = define(named);
        const state = stateOfDraft(name, fingerprint, snapshot);
        // Drafting a large API takes a while, so a file may have been edited since the snapshot.
        if (!isUntouchedSince(root, name, entry?.file))
          throw new Error(`${toolFile(name)} was written meanwhile, and is kept.`);
        writeJson(join(root, toolFile(name)), withFormat(named), { fsync: false });
        lock.set(name, { state, fingerprint, baseline });
        taken.add(name);
        result.drafted.push({ name, method, endpoint, fingerprint });
        result.diagnostics.push(...diagnostics);
      } catch (error) {
        result.skipped.push({ method, endpoint, reason: messageOf(error) });
      }
    }
    if (result.drafted.length > 0) writeLock(root, lock);
    return result;
  });
}

function refuseToReplace({ name, state, definition, lock }: ToolEntry): void {
  if (state !== 'candidate') throw new Error(`It has the ${state} tool ${name}.`);
  if (lock?.state === 'promoted')
    throw new Error(`It has the tool ${name}, which the lock file lists as promoted.`);
  if (lock?.fingerprint !== definition.fingerprint)
    throw new Error(`${toolFile(name)} was edited, and is kept.`);
}

/** A tool stays accepted while its file is away. Other content under its name would be taken for poisoning. */
function stateOfDraft(name: string, fingerprint: string, { accepted }: Snapshot): 'candidate' | 'promoted' {
  const versions = accepted.get(name)?.versions ?? [];
  if (versions.length === 0) return 'candidate';
  if (versionInForce(accepted.get(name), fingerprint)) return 'promoted';
  throw new Error(
    `${name} is promoted, but its file is gone. Put the file back, or retire ${name} and draft again.`,
  );
}

function freeName(wanted: string, taken: ReadonlySet<string>, { files }: Snapshot): string {
  const name = freeToolName(wanted, (one) => !taken.has(one));
  // A malformed file is no tool, but it is somebody's work.
  const diagnostic = files.diagnostics.find(({ file }) => file === toolFile(name));
  if (diagnostic) throw new Error(`${describe(diagnostic)} The file is kept.`);
  return name;
}
