// npm test [-- unit|integration|editor|<file or folder>…] [mocha's options, such as --grep <text>]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { prepare, root } from './prepare.mjs';
import { batchesOf } from './test-batches.mjs';

// The folders below test/editor/ hold what runs inside the editor, which its top-level tests load.
const STAGES = [
  { name: 'unit', recursive: true },
  { name: 'integration', recursive: true },
  { name: 'editor', recursive: false },
];
const LANES = 2;

const folderOf = (stage) => join(root, 'test', stage.name);

function filesOf(stage) {
  const folder = folderOf(stage);
  const names = existsSync(folder) ? readdirSync(folder, { recursive: stage.recursive }) : [];
  return names
    .filter((name) => name.endsWith('.test.ts'))
    .sort((a, b) => a.localeCompare(b, 'en'))
    .map((name) => join(folder, name));
}

/** The test files that a stage's name or a path stands for. */
function select(word) {
  const stage = STAGES.find(({ name }) => name === word);
  const path = stage ? folderOf(stage) : resolve(process.env.INIT_CWD ?? '.', word);
  const prefix = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? path + sep : path;
  const files = STAGES.flatMap(filesOf).filter((file) => file.startsWith(prefix));
  if (files.length > 0) return files;
  console.error(`No tests match "${word}". Give unit, integration, editor, or a path under test/.`);
  return process.exit(2);
}

/** With `isQuiet`, its output is returned instead of shown, so that two lanes do not mix theirs. */
async function runMocha({ files, isMeasured }, options, isQuiet) {
  const scratch = mkdtempSync(join(tmpdir(), 'forge-tally-'));
  const tally = join(scratch, 'tally.json');
  const reporter = ['--reporter', './scripts/tally-reporter.mjs', '--reporter-option', `file=${tally}`];
  const strictness = process.env.CI ? ['--forbid-pending'] : [];
  const args = ['node_modules/mocha/bin/mocha.js', ...reporter, ...strictness, ...options, ...files];
  const coverage = isMeasured && process.env.FORGE_TEST_COVERAGE;
  const env = coverage ? { ...process.env, NODE_V8_COVERAGE: resolve(coverage) } : process.env;
  const child = spawn(process.execPath, args, { cwd: root, env, stdio: isQuiet ? 'pipe' : 'inherit' });
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => output.push(chunk));
  const [status] = await once(child, 'close');
  const {
    passes = 0,
    failures = 0,
    pending = 0,
  } = existsSync(tally) ? JSON.parse(readFileSync(tally, 'utf8')) : {};
  rmSync(scratch, { recursive: true });
  // A file that does not load ends mocha before any test has failed.
  return { passed: passes, failed: Math.max(failures, status === 0 ? 0 : 1), skipped: pending, output };
}

const args = process.argv.slice(2);
const firstOption = args.findIndex((arg) => arg.startsWith('-'));
const words = firstOption === -1 ? args : args.slice(0, firstOption);
const chosen = [...new Set(words.length > 0 ? words.flatMap(select) : STAGES.flatMap(filesOf))];
const total = { passed: 0, failed: 0, skipped: 0 };

/** A lane takes the next batch when it is free. */
async function runInLanes(batches) {
  const isQuiet = batches.length > 1;
  const runLane = async () => {
    for (let batch = batches.shift(); batch; batch = batches.shift()) {
      const { output, ...counts } = await runMocha(batch, args.slice(words.length), isQuiet);
      process.stdout.write(Buffer.concat(output));
      for (const kind of Object.keys(total)) total[kind] += counts[kind];
    }
  };
  await Promise.all(Array.from({ length: LANES }, runLane));
}

prepare();
const inEditor = chosen.filter((file) => file.startsWith(join(root, 'test', 'editor')));
await runInLanes(batchesOf(chosen.filter((file) => !inEditor.includes(file))));
// These share one editor, which keeps two cores busy by itself.
if (inEditor.length > 0) await runInLanes([{ files: inEditor }]);
console.log(`${total.passed} passed, ${total.failed} failed, ${total.skipped} skipped`);
process.exitCode = total.failed === 0 && total.passed + total.skipped > 0 ? 0 : 1;
