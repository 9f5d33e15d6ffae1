// Makes a fresh clone ready to run. It uses nothing but Node, since the dependencies may be missing.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(import.meta.dirname, '..');

function run(command, args, options) {
  // Standard output is left to the caller's own results.
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], ...options });
  if (status === 0) return;
  console.error(`\`${[command, ...args].join(' ')}\` failed${error ? `: ${error.message}` : '.'}`);
  process.exit(1);
}

const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), 'utf8'));

function needsInstall() {
  // A linked folder is someone else's, and `npm ci` would empty it.
  if (lstatSync(join(root, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  const { packages } = readJson('package-lock.json');
  const { dependencies, devDependencies } = packages[''];
  return Object.keys({ ...dependencies, ...devDependencies }).some((name) => {
    const folder = `node_modules/${name}`;
    if (!existsSync(join(root, folder, 'package.json'))) return true;
    return readJson(folder, 'package.json').version !== packages[folder].version;
  });
}

/** Installs the dependencies if any is missing or differs from the lock file, then builds dist/. */
export function prepare() {
  if (needsInstall()) {
    console.error('Installing dependencies…');
    // Of the install scripts only Forge's own is needed, and that is the build below.
    const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
    run('npm', ['ci', ...flags], { shell: process.platform === 'win32' });
  }
  run(process.execPath, ['esbuild.mjs']);
}
