import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Runs git in a folder, with none of this machine's settings. */
export function git(folder: string, ...args: string[]): string {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  return execFileSync('git', [...identity, ...args], { cwd: folder, env, encoding: 'utf8', stdio: 'pipe' });
}

/** Makes the folder a repository, with one commit of all that it holds but secrets and local settings. */
export function commitAll(folder: string): void {
  writeFileSync(join(folder, '.gitignore'), '.env\nforge.config.local.json\n.claude\n');
  git(folder, 'init');
  git(folder, 'add', '-A');
  git(folder, 'commit', '-m', 'Add the tools');
}

/** Adds a worktree at a path relative to the repository. */
export function addWorktree(repository: string, place: string) {
  git(repository, 'worktree', 'add', '--detach', place);
  const root = realpathSync(join(repository, place));
  const path = (name: string) => join(root, name);
  function write(name: string, content: unknown) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return {
    root,
    path,
    write,
    edit: (name: string, changes: object) =>
      write(name, { ...JSON.parse(readFileSync(path(name), 'utf8')), ...changes }),
    remove: () => void git(repository, 'worktree', 'remove', '--force', root),
  };
}
