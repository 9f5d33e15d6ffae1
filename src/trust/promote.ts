import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../domain/config.ts';
import { describe, ForgeError, messageOf, messagesOf, type ToolDiagnostic } from '../domain/errors.ts';
import type { Evals } from '../domain/evals.ts';
import { isSame } from '../domain/json.ts';
import type { LockEntry } from '../domain/lock.ts';
import { didYouMean } from '../domain/text.ts';
import type { Definition } from '../domain/trust.ts';
import { kindOf } from '../kinds/index.ts';
import type { ToolEntry } from '../registry/entry.ts';
import { evalsConflict, readEvals } from '../registry/evidence.ts';
import { stampOf } from '../registry/folder.ts';
import { injectionFindingsOf } from '../registry/injection.ts';
import { readLock } from '../registry/lock-file.ts';
import type { Registry, Snapshot } from '../registry/registry.ts';
import { revisedDefinition, toolMovedOn } from '../registry/revisions.ts';
import { readTestsText, revisedTests, writeTestsText, type TestsChange } from '../registry/test-files.ts';
import { readRevision, writeDefinition } from '../registry/tool-files.ts';
import { auditEntry } from '../store/store.ts';
import { writeJson } from '../workspace/atomic.ts';
import { CONFIG_FILE, evalsFile, revisionFile, revisionTestsFile, testsFile } from '../workspace/layout.ts';
import { acceptConfig, acceptTools, type Acceptance } from './accept.ts';

/** Says what would keep a tool from working under a config. An untouched draft needs less checking. */
export type Inspector = (
  definition: Definition,
  config: Config,
  isUntouchedDraft: boolean,
) => ToolDiagnostic[];

export interface Promotable extends Acceptance {
  /** Set when the definition comes from `forge/revisions/`, and replaces the live files. */
  readonly revision?: {
    readonly evals?: Evals;
    readonly evalsBase?: string;
    readonly base?: string;
    readonly tests?: TestsChange;
    /** The file's stamp when it was read. Without one, the file was not read and is left alone. */
    readonly stamp?: string;
  };
  /** The revision was made from a spec that could not be read now. */
  readonly isSpecUnread?: boolean;
  /** Where a script's request is rated lower than the spec would have it. */
  readonly specCautions?: readonly string[];
}

/** What a promotion would accept. It holds the content itself, so later edits are not accepted with it. */
export interface PlannedPromotion {
  readonly tools: readonly Promotable[];
  readonly refused: { name: string; reason: string }[];
  /** The config, where none was ever accepted. */
  readonly config?: Config;
  /** The state that the plan was made from. A person may take long to agree, and decisions made meanwhile stand. */
  readonly basis: Snapshot;
}

/** `outdated` holds the reason for each revision that the spec has moved away from. */
export function planPromotion(
  root: string,
  snapshot: Snapshot,
  names: readonly string[] | 'all',
  inspect: Inspector,
  outdated: ReadonlyMap<string, string> = new Map(),
): PlannedPromotion {
  const firstConfig = snapshot.isConfigAccepted ? undefined : firstConfigOf(snapshot);
  const tools: Promotable[] = [];
  const refused: PlannedPromotion['refused'] = [];
  for (const name of names === 'all' ? candidatesOf(snapshot) : new Set(names)) {
    try {
      const entry = entryOf(snapshot, name);
      // `--all` leaves revisions out, because the person who asks for all candidates has not seen them.
      const promotable =
        names === 'all' ? { definition: entry.definition } : promotableOf(root, entry, outdated.get(name));
      refuseIfEvalsEdited(root, promotable);
      const { definition } = promotable;
      const isDraft = isUntouchedDraft(definition, snapshot.files.lock.get(name));
      const diagnostics = [
        ...messagesOf(inspect(definition, firstConfig ?? snapshot.acceptedConfig, isDraft)),
        ...injectionFindingsOf(definition.tool),
      ];
      if (diagnostics.length > 0) refused.push({ name, reason: diagnostics.join(' ') });
      else tools.push(promotable);
    } catch (error) {
      refused.push({ name, reason: messageOf(error) });
    }
  }
  return { tools, refused, config: tools.length > 0 ? firstConfig : undefined, basis: snapshot };
}

/** The promotion without the tools that have a reason against them, by name. */
export function refusing(
  promotion: PlannedPromotion,
  reasons: ReadonlyMap<string, string | undefined>,
): PlannedPromotion {
  const refused = [...promotion.refused];
  const tools = promotion.tools.filter(({ definition: { tool } }) => {
    const reason = reasons.get(tool.name);
    if (reason) refused.push({ name: tool.name, reason });
    return !reason;
  });
  return { ...promotion, tools, refused, config: tools.length > 0 ? promotion.config : undefined };
}

/** Nothing drafts a script, so a lock file that says so is wrong. */
export function isUntouchedDraft({ tool, fingerprint }: Definition, lock: LockEntry | undefined): boolean {
  return lock?.state === 'candidate' && lock.fingerprint === fingerprint && !kindOf(tool).isScripted;
}

export async function promote(
  registry: Registry,
  { tools, config, basis }: PlannedPromotion,
  author: string,
): Promise<void> {
  if (tools.length === 0) return;
  const { root, store } = registry;
  await registry.change(async (snapshot) => {
    // A lock file that cannot be read stops the promotion before any file has changed.
    readLock(root);
    if (config && !isSame(config, snapshot.files.config)) throw overtaken('The settings were edited');
    for (const tool of tools) refuseIfOvertaken(root, tool, basis, snapshot);
    for (const tool of tools) refuseIfEvalsEdited(root, tool);
    if (config && !snapshot.isConfigAccepted) await acceptConfig(store, config, author);
    const names = tools.map(({ definition }) => definition.tool.name);
    await acceptTools(registry, snapshot, tools, auditEntry(author, 'promote', names.join(', ')));
    for (const { definition, revision } of tools) {
      if (!revision) continue;
      const { name } = definition.tool;
      writeDefinition(root, definition);
      if (revision.evals && !isSame(revision.evals, readEvals(root, name)))
        writeJson(join(root, evalsFile(name)), revision.evals);
      if (revision.tests) writeTestsText(root, testsFile(name), revision.tests.after);
      if (revision.tests?.revised !== undefined) writeTestsText(root, revisionTestsFile(name), undefined);
      if (revision.stamp === stampOf(join(root, revisionFile(name))))
        rmSync(join(root, revisionFile(name)), { force: true });
    }
  });
}

function refuseIfEvalsEdited(root: string, { definition, revision }: Promotable): void {
  const conflict = evalsConflict(root, definition.tool.name, revision);
  if (conflict) throw new ForgeError('conflict', conflict);
}

function refuseIfOvertaken(
  root: string,
  { definition, revision }: Promotable,
  basis: Snapshot,
  now: Snapshot,
): void {
  const { name } = definition.tool;
  const standingIn = ({ accepted, entries }: Snapshot): string =>
    [
      entries.get(name)?.state === 'retired',
      accepted.get(name)?.versions[0]?.fingerprint,
      entries.get(name)?.file?.textHash,
    ].join();
  const isRevisionEdited =
    revision?.stamp !== undefined && revision.stamp !== stampOf(join(root, revisionFile(name)));
  const { tests } = revision ?? {};
  const areTestsEdited =
    tests !== undefined &&
    (tests.before !== readTestsText(root, testsFile(name)) ||
      (tests.revised !== undefined && tests.revised !== readTestsText(root, revisionTestsFile(name))));
  if (isRevisionEdited || areTestsEdited || standingIn(basis) !== standingIn(now))
    throw overtaken(`${name} was retired, promoted or edited`);
}

function overtaken(what: string): ForgeError {
  return new ForgeError('conflict', `${what} meanwhile, so nothing was promoted.`, {
    fix: 'Look at it once more.',
  });
}

function firstConfigOf({ files: { config, configError } }: Snapshot): Config {
  if (configError) throw ForgeError.from(configError);
  if (!config) throw missingConfig();
  if (config.model || Object.keys(config.servers).length > 0) {
    throw new ForgeError('forbidden', 'This config names other servers or a model, and was never accepted.', {
      file: CONFIG_FILE,
      fix: 'Review it with "forge-mcp trust" first.',
    });
  }
  return config;
}

export function missingConfig(): ForgeError {
  return new ForgeError('not_found', `There is no ${CONFIG_FILE} here.`, {
    fix: 'Write one with "forge-mcp init <spec>".',
  });
}

/** Malformed files are included, so that each is refused with its reason. */
function candidatesOf({ entries, files }: Snapshot): string[] {
  return files.tools
    .map(({ name }) => name)
    .filter((name) => (entries.get(name)?.state ?? 'candidate') === 'candidate');
}

/** The served tools whose revision waits. Each replaces what a person accepted, so it is promoted only by name. */
export function revisedTools({ entries, files }: Snapshot): string[] {
  return [...files.revisions].filter((name) => entries.get(name)?.state === 'promoted');
}

function entryOf({ entries, files }: Snapshot, name: string): ToolEntry {
  const entry = entries.get(name);
  if (entry) return entry;
  const diagnostic = files.tools.find((file) => file.name === name)?.diagnostic;
  const guess = didYouMean(name, [...entries.keys()]);
  throw new ForgeError(
    'not_found',
    diagnostic ? describe(diagnostic) : `There is no tool of this name.${guess}`,
  );
}

function promotableOf(root: string, entry: ToolEntry, outdated: string | undefined): Promotable {
  const { name } = entry;
  const stamp = stampOf(join(root, revisionFile(name)));
  const revision = readRevision(root, name);
  const isEdited = entry.file?.definition?.fingerprint !== entry.definition.fingerprint;
  if (entry.state === 'quarantined' && (isEdited || !revision)) {
    throw new ForgeError('conflict', 'It is quarantined.', {
      fix: 'Review the change with "forge-mcp trust".',
    });
  }
  if (!revision) return { definition: entry.definition };
  const reason = toolMovedOn(root, entry, revision) ?? outdated;
  if (reason) {
    throw new ForgeError('conflict', `Its revision is outdated. ${reason}`, {
      fix: `"forge-mcp update ${name}" makes it again, and keeps both changes.`,
    });
  }
  const { evals, evalsBase, base, baseline } = revision;
  return {
    definition: revisedDefinition(revision, entry.definition),
    baseline,
    revision: {
      evals,
      evalsBase,
      base,
      stamp,
      tests: revisedTests(root, name, readTestsText(root, revisionTestsFile(name))),
    },
  };
}
