import assert from 'node:assert/strict';
import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { tryLock } from '../../../src/workspace/lock.ts';
import { writeServerRecord } from '../../../src/workspace/state-files.ts';
import { defer, scratchFolder } from '../../support/cleanup.ts';
import { launch } from '../../support/processes.ts';

/** Tries the lock once for each line of input, and prints whether it got it. */
const CLAIMANT = `
  import { createInterface } from 'node:readline';
  import { tryLock } from './src/workspace/lock.ts';
  console.log('ready');
  createInterface({ input: process.stdin }).on('line', async () => {
    console.log(await tryLock(process.argv[2]).then((lock) => (lock ? 'owner' : 'refused'), (error) => error.message));
  });`;

describe("the owner's lock, between processes", () => {
  let script;

  before(() => {
    script = join(scratchFolder(), 'claimant.cjs');
    chmodSync(join(script, '..'), 0o755);
    const stdin = { contents: CLAIMANT, resolveDir: join(import.meta.dirname, '../../..') };
    buildSync({ stdin, bundle: true, platform: 'node', outfile: script });
  });

  async function claimant(folder, options = {}) {
    const running = launch(process.execPath, [script, folder], options);
    const answers = () => running.output().split('\n').slice(0, -1);
    await running.waitFor('its start', () => answers().length > 0);
    const claim = () => {
      const { length } = answers();
      running.child.stdin.write('\n');
      return running.waitFor('its answer', () => answers()[length]);
    };
    return { ...running, claim };
  }

  it('goes to exactly one of ten racers, again after each kill -9', async () => {
    const folder = join(scratchFolder(), 'long'.repeat(40));
    mkdirSync(folder);
    const racers = await Promise.all(Array.from({ length: 10 }, () => claimant(folder)));
    while (racers.length > 0) {
      const answers = await Promise.all(racers.map((racer) => racer.claim()));
      assert.deepEqual(
        answers.filter((answer) => answer !== 'refused'),
        ['owner'],
      );
      await racers.splice(answers.indexOf('owner'), 1)[0].stop('SIGKILL');
    }
  });

  it("is free although the dead owner's process id is in use again", async () => {
    const folder = scratchFolder();
    const owner = await claimant(folder);
    assert.equal(await owner.claim(), 'owner');
    await owner.stop('SIGKILL');
    writeServerRecord(folder, { pid: process.pid, url: '', instance: '', commandKey: '', editorKey: '' });
    assert.equal(await (await claimant(folder)).claim(), 'owner');
  });

  if (process.platform === 'win32') return;

  it('stays with an owner that is suspended, however many ask', async () => {
    const folder = scratchFolder();
    const owner = await claimant(folder);
    assert.equal(await owner.claim(), 'owner');
    owner.child.kill('SIGSTOP');
    // More than a socket's backlog holds.
    for (let attempt = 0; attempt < 600; attempt++) assert.equal(await tryLock(folder), undefined);
  });

  it('says that a state folder is read-only, and what to do', async () => {
    const folder = scratchFolder();
    chmodSync(folder, 0o555);
    defer(() => chmodSync(folder, 0o700));
    const unprivileged = process.getuid() === 0 ? { uid: 65_534, cwd: folder } : {};
    assert.match(
      await (await claimant(folder, unprivileged)).claim(),
      /state folder .*permission is denied.*FORGE_HOME/,
    );
  });
});
