import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import ignore from 'ignore';
import { repositoryOf } from './repository.ts';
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

/** Adds to the workspace's `.gitignore` those of its files that git does not ignore yet, and gives them. */
export function keepOutOfGit(root: string, files: readonly string[]): string[] {
  const rules = join(root, '.gitignore');
  const text = readText(rules) ?? '';
  // As Windows PowerShell writes it.
  if (text && readFileSync(rules).includes(0))
    throw new Error('git cannot read .gitignore, which is in UTF-16. Save it as UTF-8.');
  const added = files.filter((file) => !isGitIgnored(root, join(root, file)));
  const gap = /[^\n]$/.test(text) ? '\n' : '';
  if (added.length > 0) appendFileSync(rules, `${gap}${added.join('\n')}\n`);
  return added;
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

/** In a worktree or a submodule, `.git` is a file that points to the real folder. */
function gitFolderOf(repository: string): string {
  const dotGit = join(repository, '.git');
  if (statSync(dotGit).isDirectory()) return dotGit;
  const own = resolve(repository, (readText(dotGit) ?? '').replace(/^gitdir:/, '').trim());
  return resolve(own, readText(join(own, 'commondir'))?.trim() ?? '.');
}
