import { join } from 'node:path';
import type { Config } from '../domain/config.ts';
import {
  diagnosticOf,
  errorDiagnosticOf,
  ForgeError,
  type Diagnostic,
  type ErrorDiagnostic,
} from '../domain/errors.ts';
import { oneLine } from '../domain/text.ts';
import {
  CONFIG_FILE,
  EVALS_DIR,
  evalsFile,
  FORGE_DIR,
  LOCK_FILE,
  revisionFile,
  REVISIONS_DIR,
  revisionTestsFile,
  SKILLS_DIR,
  TESTS_DIR,
  testsFile,
  TOOLS_DIR,
} from '../workspace/layout.ts';
import { readText } from '../workspace/text.ts';
import { linkOutOf, namesIn, stampOf } from './folder.ts';
import { MAX_SKILL_BYTES } from './limits.ts';
import { conflictError, readLockOrConflict, type LockEntries } from './lock-file.ts';
import { mergeSides, type LockConflict } from './lock-merge.ts';
import { readSettings } from './settings.ts';
import { ToolFiles, type Recall, type ToolFile } from './tool-files.ts';

/** What the workspace's files say. An agent can write them, so none of it is trusted. */
export interface Files {
  readonly config?: Config;
  readonly configError?: ErrorDiagnostic;
  /** Set while a link leads out of a worktree. None of its files is then read or written. */
  readonly linkError?: ErrorDiagnostic;
  readonly tools: readonly ToolFile[];
  /** While the file holds a merge conflict, what resolving it would give. */
  readonly lock: LockEntries;
  readonly lockConflict?: LockConflict;
  readonly revisions: ReadonlySet<string>;
  readonly skills: ReadonlyMap<string, string>;
  readonly diagnostics: readonly Diagnostic[];
  /** Differs once a tool, its evals or tests, a revision or the lock file has been written. */
  readonly stamp: string;
}

export const NO_FILES: Files = {
  tools: [],
  lock: new Map(),
  revisions: new Set(),
  skills: new Map(),
  diagnostics: [],
  stamp: '',
};

export const skillFile = (name: string): string => `${SKILLS_DIR}/${name}.md`;

/** Reads a workspace. A file or folder that cannot be read costs only itself. */
export class Checkout {
  private readonly toolFiles: ToolFiles;
  private lock?: { stamp: string; content: LockEntries | LockConflict };

  constructor(
    readonly root: string,
    private readonly worktree?: string,
  ) {
    this.toolFiles = new ToolFiles(root);
  }

  async read(recall: Recall): Promise<Files> {
    const { root, worktree } = this;
    const link = worktree && linkOutOf(worktree, root, [CONFIG_FILE, LOCK_FILE, FORGE_DIR, '.gitignore']);
    if (link) return filesBehind(link);
    const diagnostics: Diagnostic[] = [];
    const attempt = <Value>(file: string, read: (path: string) => Value): Value | undefined => {
      try {
        return read(join(root, file));
      } catch (error) {
        diagnostics.push({ file, ...diagnosticOf(error) });
        return undefined;
      }
    };
    const list = (folder: string, ending: string): string[] =>
      attempt(folder, (path) => namesIn(path, ending)) ?? [];

    const { files: tools, diagnostics: ofTools } = await this.toolFiles.scan(
      list(TOOLS_DIR, '.json'),
      recall,
    );
    const skills = new Map<string, string>();
    for (const name of list(SKILLS_DIR, '.md')) {
      const text = attempt(skillFile(name), (path) => readText(path, MAX_SKILL_BYTES));
      if (text !== undefined) skills.set(name, text.replaceAll('\r\n', '\n'));
    }
    const locked = lockOf(attempt(LOCK_FILE, () => this.readLock()) ?? new Map(), tools);
    if (locked.lockConflict) diagnostics.push(diagnosticOf(conflictError(locked.lockConflict)));
    const revisions = list(REVISIONS_DIR, '.json');
    const others = [
      LOCK_FILE,
      ...revisions.map(revisionFile),
      ...list(EVALS_DIR, '.json').map(evalsFile),
      ...list(TESTS_DIR, '.json').map(testsFile),
      ...revisions.map(revisionTestsFile),
    ];
    const stamp = [
      ...tools.map((tool) => tool.stamp),
      ...others.map((file) => stampOf(join(root, file))),
    ].join();

    const files = { tools, ...locked, revisions: new Set(revisions), skills, stamp };
    try {
      return { ...files, config: readSettings(root), diagnostics: [...ofTools, ...diagnostics] };
    } catch (error) {
      return {
        ...files,
        configError: errorDiagnosticOf(error),
        diagnostics: [diagnosticOf(error), ...ofTools, ...diagnostics],
      };
    }
  }

  private readLock(): LockEntries | LockConflict {
    const stamp = stampOf(join(this.root, LOCK_FILE));
    if (this.lock?.stamp !== stamp) this.lock = { stamp, content: readLockOrConflict(this.root) };
    return this.lock.content;
  }
}

/** A stranger's link could make Forge change the main checkout's files, or show its `.env` as a script. */
function filesBehind(link: string): Files {
  const error = new ForgeError(
    'forbidden',
    'This link leads out of this worktree, so Forge uses none of its files.',
    { file: oneLine(link), fix: 'Remove the link, or put a copy in its place.' },
  );
  const linkError = error.diagnostic;
  return { ...NO_FILES, linkError, configError: linkError, diagnostics: [diagnosticOf(error)] };
}

function lockOf(
  content: LockEntries | LockConflict,
  tools: readonly ToolFile[],
): Pick<Files, 'lock' | 'lockConflict'> {
  if (content instanceof Map) return { lock: content };
  const fingerprints = new Map(tools.map(({ name, definition }) => [name, definition?.fingerprint]));
  return { lock: mergeSides(content, fingerprints), lockConflict: content };
}
