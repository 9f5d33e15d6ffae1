import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ForgeError } from '../domain/errors.ts';
import { routeKey } from '../domain/operation.ts';
import { isHttpTool, isReservedName, routeOf } from '../domain/tool.ts';
import type { Entry } from '../registry/entry.ts';
import { evalsBaseOf, readEvals } from '../registry/evidence.ts';
import { define } from '../registry/fingerprint.ts';
import { readLock, writeLock } from '../registry/lock-file.ts';
import type { Snapshot } from '../registry/registry.ts';
import { toolsByRoute } from '../registry/scan.ts';
import { readRevision, writeDefinition } from '../registry/tool-files.ts';
import { writeJson } from '../workspace/atomic.ts';
import { evalsFile, revisionFile, toolFile, verifiersFile } from '../workspace/layout.ts';
import type { Session, Work } from './session.ts';

/** A change to a tool that a person has accepted goes to `forge/revisions/`, while the old version keeps serving. */
export function isRevision(name: string, { entries }: Snapshot): boolean {
  const state = entries.get(name)?.state;
  return state === 'promoted' || state === 'quarantined';
}

/** A tool as it stands: its revision if it has one, else its own files. */
export function readWork(root: string, snapshot: Snapshot, name: string): Work | undefined {
  const entry = snapshot.entries.get(name);
  const problem = snapshot.files.tools.find((file) => file.name === name)?.problem;
  if (!entry && problem) throw ForgeError.from({ ...problem, code: 'invalid' });
  if (!entry) return undefined;
  const { tool, verifiers } = entry.definition;
  const revision = isRevision(name, snapshot) ? readRevision(root, name) : undefined;
  if (!revision) return { tool, verifiers, evals: readEvals(root, name) };
  const {
    evals = readEvals(root, name),
    evalsBase: _evalsBase,
    verifiers: revised = verifiers,
    baseline: _baseline,
    ...changed
  } = revision;
  return { tool: define(changed).tool, verifiers: revised, evals };
}

export function writeWork(root: string, snapshot: Snapshot, { tool, evals, verifiers }: Work): void {
  if (isRevision(tool.name, snapshot)) return writeRevision(root, { tool, evals, verifiers });
  writeDefinition(root, { tool, verifiers });
  if (evals) writeJson(join(root, evalsFile(tool.name)), evals);
}

/** It holds evals only once they differ from the live ones, so that a later edit of those is not lost. */
function writeRevision(root: string, { tool, evals, verifiers }: Work): void {
  const live = evalsBaseOf(readEvals(root, tool.name));
  const before = readRevision(root, tool.name);
  const own = evals &&
    evalsBaseOf(evals) !== live && { evals, evalsBase: before?.evals ? before.evalsBase : live };
  writeJson(join(root, revisionFile(tool.name)), { ...tool, ...own, verifiers, baseline: before?.baseline });
}

export function filesOf(root: string, snapshot: Snapshot, { work, hasFiles, status }: Session): string[] {
  if (!work || !hasFiles) return [];
  const { name } = work.tool;
  const files = status !== 'promoted' && isRevision(name, snapshot) ? [revisionFile(name)] : ownFiles(name);
  return files.filter((file) => existsSync(join(root, file)));
}

/** Deletes a candidate's files and its line in the lock file. */
export function removeCandidate(root: string, name: string): void {
  const lock = readLock(root);
  for (const file of ownFiles(name)) rmSync(join(root, file), { force: true });
  if (lock.delete(name)) writeLock(root, lock);
}

/** The plain draft of the session's operation, which the forged tool takes the place of. */
export function untouchedDraftOf({ route }: Session, snapshot: Snapshot): Entry | undefined {
  const entry = route && toolsByRoute(snapshot).get(routeKey(route));
  const isUntouched =
    entry?.state === 'candidate' &&
    entry.lock?.state === 'candidate' &&
    entry.lock.fingerprint === entry.definition.fingerprint;
  return isUntouched ? entry : undefined;
}

/** Says why the session may not give its tool this name, if it may not. */
export function nameProblem(name: string, session: Session, snapshot: Snapshot): string | undefined {
  const own = session.work?.tool.name;
  if (session.isAdopted)
    return name === own ? undefined : `The tool keeps its name, ${own}, so that its callers keep working.`;
  if (isReservedName(name) || name.startsWith('forge_'))
    return `The name ${name} belongs to Forge's own tools.`;
  if ((session.hasFiles && name === own) || name === untouchedDraftOf(session, snapshot)?.name)
    return undefined;

  const entry = snapshot.entries.get(name);
  if (
    !entry &&
    !snapshot.accepted.get(name)?.versions.length &&
    !snapshot.files.tools.some((file) => file.name === name)
  )
    return undefined;
  const tool = entry?.definition.tool;
  const holder =
    tool && isHttpTool(tool)
      ? ` by the ${entry.state} tool for ${routeOf(tool).method} ${routeOf(tool).endpoint}`
      : '';
  return `The name ${name} is taken${holder}. Choose another, or improve that tool with forge_start's "revise".`;
}

export function ownFiles(name: string): string[] {
  return [toolFile(name), evalsFile(name), verifiersFile(name)];
}
