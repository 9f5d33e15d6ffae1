// node scripts/audit.mjs [npm audit's options]
// Every package is a devDependency, so `npm audit --omit=dev` would check none. This checks those in the bundles.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from './prepare.mjs';

const notices = readFileSync(join(root, 'dist', 'THIRD-PARTY-NOTICES.txt'), 'utf8');
const shipped = [...notices.matchAll(/^-{80}\n(\S+) (\d\S*) \(/gm)].map(([, name, version]) => ({
  name,
  version,
}));
if (shipped.length === 0) throw new Error('The licence notices name no package.');

// Under aliases, since two versions of one package may be bundled.
const dependencies = Object.fromEntries(
  shipped.map(({ name, version }, index) => [`bundled-${index}`, `npm:${name}@${version}`]),
);
const packages = Object.fromEntries(shipped.map((one, index) => [`node_modules/bundled-${index}`, one]));
const lock = { lockfileVersion: 3, packages: { '': { dependencies }, ...packages } };

const folder = mkdtempSync(join(tmpdir(), 'forge-audit-'));
writeFileSync(join(folder, 'package.json'), JSON.stringify({ dependencies }));
writeFileSync(join(folder, 'package-lock.json'), JSON.stringify(lock));
console.log(`Auditing the ${shipped.length} packages that Forge ships.`);
const args = ['audit', '--audit-level=high', ...process.argv.slice(2)];
const { status } = spawnSync('npm', args, {
  cwd: folder,
  stdio: 'inherit',
  shell: process.platform === 'win32',
});
rmSync(folder, { recursive: true });
process.exitCode = status ?? 1;
