import { join } from 'node:path';
import { apisOf } from '../domain/config.ts';
import type { Output } from '../domain/control/operations.ts';
import type { CheckDiagnostic } from '../domain/control/workshop.ts';
import {
  diagnosticOf,
  errorDiagnosticOf,
  messagesOf,
  type Diagnostic,
  type ToolDiagnostic,
} from '../domain/errors.ts';
import type { LockEntry } from '../domain/lock.ts';
import type { Tool } from '../domain/tool.ts';
import type { Definition } from '../domain/trust.ts';
import { driftedTools } from '../drafting/scan.ts';
import type { LoadedSpecs } from '../drafting/specs.ts';
import { outdatedRevisions } from '../drafting/update.ts';
import { kindOf } from '../kinds/index.ts';
import type { Files } from '../registry/checkout.ts';
import { evidenceStateOf, readEvals } from '../registry/evidence.ts';
import { namesIn } from '../registry/folder.ts';
import { injectionFindingsInSchema, injectionFindingsInText } from '../registry/injection.ts';
import type { Snapshot } from '../registry/registry.ts';
import { readRevisedTests } from '../registry/test-files.ts';
import { readRevision } from '../registry/tool-files.ts';
import { readSuites } from '../replay/command.ts';
import { unlockedTools } from '../trust/lock-change.ts';
import { missingConfig } from '../trust/promote.ts';
import { EVALS_DIR, evalsFile, LOCK_FILE, revisionFile, TESTS_DIR, toolFile } from '../workspace/layout.ts';
import { hasEnoughCases } from './evals/diagnose.ts';
import { MIN_EVAL_CASES } from './limits.ts';
import { findTwins, twinDiagnostic } from './lint/twins.ts';
import { diagnoseArguments, diagnoseDescription } from './lint/wording.ts';
import type { Workshop } from './workshop.ts';

interface Locked {
  readonly tool: Tool;
  readonly lock: LockEntry;
}

const about = (
  name: string,
  severity: Diagnostic['severity'],
  found: string | ToolDiagnostic,
  fix?: string,
): CheckDiagnostic => ({
  severity,
  file: toolFile(name),
  ...(typeof found === 'string' ? { message: found } : found),
  fix,
});

/** Checks the files as a team's CI sees them: it needs no model, and nothing that anyone accepted. */
export async function check(
  { registry, inspect }: Workshop,
  describe: () => Promise<LoadedSpecs>,
): Promise<Output<'check'>> {
  const { root } = registry;
  const snapshot = await registry.refresh();
  const { files } = snapshot;
  const { config, configError } = files;
  if (!config && !configError) throw missingConfig();

  const definitions = files.tools.flatMap(({ name, definition }) =>
    definition && files.lock.get(name)?.state !== 'retired' ? [definition] : [],
  );
  const promoted = definitions.flatMap(({ tool }): Locked[] => {
    const lock = files.lock.get(tool.name);
    return lock?.state === 'promoted' ? [{ tool, lock }] : [];
  });
  const apis = config ? [...apisOf(config).values()] : [];
  const hasNoSpec = apis.length > 0 && apis.every(({ spec }) => spec === undefined);
  const reading = config && !hasNoSpec ? describe() : undefined;
  const specs = await reading?.catch(() => undefined);
  const diagnostics = [
    ...files.diagnostics.map((diagnostic) => ({ ...diagnostic, severity: 'error' as const })),
    ...namesIn(join(root, EVALS_DIR), '.json').flatMap((name) => failureOf(() => readEvals(root, name))),
    // A tool's own broken file is reported above.
    ...readSuites(root, files).diagnostics.filter(({ file }) => file?.startsWith(TESTS_DIR)),
    ...[...files.revisions].flatMap((name) => failureOf(() => readRevision(root, name))),
    ...[...files.revisions].flatMap((name) => failureOf(() => readRevisedTests(root, name))),
    ...Array.from(outdatedRevisions(root, snapshot, specs), ([name, reason]) => ({
      ...about(name, 'warning', `It is outdated. ${reason}`, `"forge-mcp update ${name}" makes it again.`),
      file: revisionFile(name),
      rule: 'outdated-revision',
    })),
    ...definitions.flatMap((one) =>
      [
        ...(config ? inspect(one, config, false) : []),
        ...injectionFindingsInText(one.tool),
        ...injectionFindingsInSchema(one.tool),
      ].map((diagnostic) => about(one.tool.name, 'error', diagnostic)),
    ),
    ...(await diagnoseScripts(definitions)),
    ...lockMismatches(files),
    ...missingFromLock(snapshot),
    ...promoted.flatMap((one) => diagnoseEvidence(root, one)),
    // Advice on each tool's wording would bury the error of a config that cannot be read.
    ...(config ? await diagnoseWording(promoted) : []),
    ...(reading ? await diagnoseDrift(promoted, reading) : []),
  ];
  return { tools: definitions.length, diagnostics };
}

async function diagnoseScripts(definitions: readonly Definition[]): Promise<Diagnostic[]> {
  const diagnostics = [];
  for (const { tool } of definitions) diagnostics.push(await kindOf(tool).diagnoseScript?.());
  return diagnostics.filter((one) => one !== undefined);
}

function failureOf(read: () => unknown): Diagnostic[] {
  try {
    read();
    return [];
  } catch (error) {
    return [diagnosticOf(error)];
  }
}

function lockMismatches({ lock, tools }: Files): Diagnostic[] {
  const files = new Map(tools.map((file) => [file.name, file]));
  return [...lock].flatMap(([name, { state, fingerprint }]) => {
    const file = files.get(name);
    if (state !== 'promoted' || file?.diagnostic || file?.definition?.fingerprint === fingerprint) return [];
    return file
      ? [
          about(
            name,
            'error',
            `It differs from what ${LOCK_FILE} records.`,
            'Review it with "forge-mcp trust", or undo the edit.',
          ),
        ]
      : [
          about(
            name,
            'error',
            `${LOCK_FILE} lists it as promoted, but the file is missing.`,
            `Put it back, or run "forge-mcp retire ${name}".`,
          ),
        ];
  });
}

/** A fresh clone cannot tell a tool that a merge dropped from one that somebody is writing by hand. */
function missingFromLock(snapshot: Snapshot): CheckDiagnostic[] {
  if (snapshot.files.diagnostics.some(({ file }) => file === LOCK_FILE)) return [];
  const served = unlockedTools(snapshot).map(({ name }) => {
    const message = `It is served, but ${LOCK_FILE} does not list it as promoted, so your teammates do not get it.`;
    return about(name, 'error', message, '"forge-mcp trust" puts it back.');
  });
  const unlisted = [...snapshot.entries.values()]
    .filter(({ state, lock }) => state === 'candidate' && !lock)
    .map(({ name }) => {
      const message = `${LOCK_FILE} does not list it, so nobody is offered it. A merge may have dropped it.`;
      const fix = `Run "forge-mcp promote ${name}", or delete the file.`;
      return about(name, 'warning', { rule: 'not-in-lock-file', message }, fix);
    });
  return [...served, ...unlisted];
}

function diagnoseEvidence(root: string, { tool, lock: { evidence } }: Locked): CheckDiagnostic[] {
  const state = evidence && evidenceStateOf(root, tool, evidence);
  const fix = `Run "forge-mcp eval ${tool.name}", or "Forge: Run Evals" in the editor.`;
  if (state === 'stale')
    return [
      about(
        tool.name,
        'error',
        'Its evidence is stale: the tool or its evals changed since they were run.',
        fix,
      ),
    ];
  const isExcused = evidence?.skipped?.includes('eval-writing');
  // Taking the failing prompts away must not make the evidence good.
  const wasGated = evidence?.goal !== undefined && !isExcused;
  if ((state === 'fresh' || state === 'not run') && wasGated && lacksCases(root, tool.name)) {
    const message = `Its evals hold fewer than ${MIN_EVAL_CASES} prompts or near misses.`;
    return [about(tool.name, 'error', message, `Add some to ${evalsFile(tool.name)}.`)];
  }
  const failing = { rule: 'failing-evals', message: 'Its evals failed when they were last run.' };
  return state === 'failing' ? [about(tool.name, isExcused ? 'warning' : 'error', failing, fix)] : [];
}

/** A file that cannot be read has its own diagnostic. */
function lacksCases(root: string, name: string): boolean {
  try {
    return !hasEnoughCases(readEvals(root, name));
  } catch {
    return false;
  }
}

/** A forged tool passed this lint once, so a diagnostic is an error. In a plain draft, or past a skipped gate, it is a warning. */
async function diagnoseWording(promoted: readonly Locked[]): Promise<CheckDiagnostic[]> {
  const twins = await findTwins(promoted.map(({ tool }) => tool));
  return promoted.flatMap(({ tool, lock: { evidence } }) => {
    const twin = twins.get(tool.name);
    const diagnostics = {
      'name-describe': [...diagnoseDescription(tool), ...(twin ? [twinDiagnostic(twin)] : [])],
      'tool-writing': diagnoseArguments(tool),
    };
    return Object.entries(diagnostics).flatMap(([stage, parts]) => {
      const wasGated = evidence?.goal !== undefined && !evidence.skipped?.includes(stage);
      const joined = { message: messagesOf(parts).join(' '), keyPath: parts[0]?.keyPath };
      return parts.length > 0 ? [{ ...about(tool.name, wasGated ? 'error' : 'warning', joined), parts }] : [];
    });
  });
}

async function diagnoseDrift(
  promoted: readonly Locked[],
  reading: Promise<LoadedSpecs>,
): Promise<CheckDiagnostic[]> {
  const tools = promoted.map(({ tool, lock }) => ({ tool, baseline: lock.baseline }));
  try {
    return driftedTools(tools, await reading)
      .flatMap(({ drift }) => drift)
      .map(({ tool, change, breaking, rule, keyPath }) =>
        about(
          tool,
          breaking ? 'error' : 'warning',
          { message: change, rule, keyPath },
          `"forge-mcp update ${tool}" writes a revision.`,
        ),
      );
  } catch (error) {
    // A CI machine often cannot reach the service that publishes the spec.
    const isOutOfReach = ['unavailable', 'forbidden', 'missing_secret'].includes(
      errorDiagnosticOf(error).code,
    );
    return [diagnosticOf(error, isOutOfReach ? 'warning' : 'error')];
  }
}
