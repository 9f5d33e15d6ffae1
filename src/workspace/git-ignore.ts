import { existsSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import ignore from 'ignore';
import { readText } from './text.ts';

interface Rules {
  readonly folder: string;
  readonly patterns: ReturnType<typeof ignore>;
}

/** As git decides: the deepest rule that matches wins, and nothing in an ignored folder comes back. */
export function isGitIgnored(root: string, file: string): boolean {
  const rules: Rules[] = [];
  const addRules = (folder: string, source: string): void => {
    // On macOS a name on disk may have its accents decomposed, and git composes them.
    const text = readText(source)?.normalize() ?? '';
    rules.unshift({ folder, patterns: ignore({ allowRelativePaths: true }).add(text) });
  };
  let folder = repositoryOf(root) ?? root;
  for (const name of relative(folder, file).split(sep)) {
    if (existsSync(join(folder, '.git'))) addRules(folder, join(gitFolderOf(folder), 'info', 'exclude'));
    addRules(folder, join(folder, '.gitignore'));
    const entry = join(folder, name);
    if (matches(rules, entry, entry !== file)) return true;
    folder = entry;
  }
  return false;
}

function matches(rules: readonly Rules[], entry: string, isFolder: boolean): boolean {
  for (const { folder, patterns } of rules) {
    const { ignored, unignored } = patterns.test(
      relative(folder, entry).replaceAll(sep, '/').normalize() + (isFolder ? '/' : ''),
    );
    if (ignored || unignored) return ignored;
  }
  return false;
}

export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** In a worktree or a submodule, `.git` is a file that points to the real folder. */
function gitFolderOf(repository: string): string {
  const dotGit = join(repository, '.git');
  if (statSync(dotGit).isDirectory()) return dotGit;
  const own = resolve(repository, (readText(dotGit) ?? '').replace(/^gitdir:/, '').trim());
  return resolve(own, readText(join(own, 'commondir'))?.trim() ?? '.');
}
