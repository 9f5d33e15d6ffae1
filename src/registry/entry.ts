import type { ToolSummary } from '../domain/control/tools.ts';
import { ForgeError } from '../domain/errors.ts';
import type { LockEntry } from '../domain/lock.ts';
import { didYouMean } from '../domain/text.ts';
import type { ToolState } from '../domain/tool.ts';
import type { AcceptedTool, Definition } from '../domain/trust.ts';
import { kindOf } from '../kinds/index.ts';
import { toolFile } from '../workspace/layout.ts';
import { historyOf, versionInForce } from './acceptance.ts';
import type { ToolFile } from './tool-files.ts';

/** One tool and its state. */
export interface ToolEntry {
  readonly name: string;
  readonly state: ToolState;
  /** For a promoted or quarantined tool, what a person accepted; otherwise what the file says. */
  readonly definition: Definition;
  readonly file?: ToolFile;
  readonly accepted?: AcceptedTool;
  readonly lock?: LockEntry;
}

/** The state of a tool in a workspace. A malformed file that was never accepted is no tool at all. */
export function entryOfFile(
  file: ToolFile,
  accepted?: AcceptedTool,
  lock?: LockEntry,
): ToolEntry | undefined {
  const known = { name: file.name, file, accepted, lock };
  const [newest] = accepted?.versions ?? [];
  if (!accepted || !newest || lock?.state === 'retired') {
    const state = accepted || lock?.state === 'retired' ? 'retired' : 'candidate';
    return file.definition && { ...known, state, definition: file.definition };
  }
  const match = versionInForce(accepted, file.definition?.fingerprint);
  const state = match && !accepted.upstreamChange ? 'promoted' : 'quarantined';
  return { ...known, state, definition: match ?? newest };
}

/** The state of a tool on a team's replica, which reads no files. */
export function entryOfPublished(accepted: AcceptedTool): ToolEntry | undefined {
  const [definition] = accepted.versions;
  const state = accepted.upstreamChange ? 'quarantined' : 'promoted';
  return definition && { name: accepted.name, state, definition, accepted };
}

export function isScriptTool({ definition }: ToolEntry): boolean {
  return kindOf(definition.tool).isScripted === true;
}

export function needsTrust({ state, lock, accepted }: ToolEntry): boolean {
  if (state === 'quarantined' || state === 'promoted') return state === 'quarantined';
  return lock?.state === 'promoted' || (accepted?.isRetiredByLock === true && lock?.state !== 'retired');
}

export function summaryOf(entry: ToolEntry): Omit<ToolSummary, 'risk' | 'hasRevision' | 'evidence'> {
  const { name, state, definition } = entry;
  const { target, isScripted } = kindOf(definition.tool);
  const known = { name, state, ...target, ...(isScripted && { isScripted }), file: toolFile(name) };
  return { ...known, needsTrust: needsTrust(entry), version: versionOf(entry) };
}

/** Editing an accepted tool's files does not change this, so an edit cannot make a retirement fail as a conflict. */
export function versionOf({ accepted, definition }: ToolEntry): string {
  return (historyOf(accepted)[0] ?? definition).fingerprint;
}

export function unknownTool(name: string, entries: ReadonlyMap<string, ToolEntry>): ForgeError {
  return new ForgeError('not_found', `There is no tool "${name}".${didYouMean(name, [...entries.keys()])}`, {
    fix: '"forge-mcp tools" lists them.',
  });
}
