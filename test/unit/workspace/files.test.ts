import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writeAtomic } from '../../../src/workspace/atomic.ts';
import { CONFIG_FILE, findWorkspaceRoot, toolFile } from '../../../src/workspace/layout.ts';
import { MAX_LOG_BYTES } from '../../../src/workspace/limits.ts';
import { tryLock } from '../../../src/workspace/lock.ts';
import { openLog } from '../../../src/workspace/log.ts';
import * as stateFiles from '../../../src/workspace/state-files.ts';
import * as state from '../../../src/workspace/state.ts';
import { readText } from '../../../src/workspace/text.ts';
import { watchWorkspace } from '../../../src/workspace/watch.ts';
import { defer } from '../../support/cleanup.ts';
import { forgeError } from '../../support/failures.ts';
import { until } from '../../support/wait.ts';
import { folderWith } from './saved.ts';

describe('findWorkspaceRoot', () => {
  it('finds the nearest folder with Forge files', () => {
    const root = folderWith({ [CONFIG_FILE]: '{}', [`inner/${toolFile('a')}`]: '', 'src/forge/a.ts': '' });
    assert.equal(findWorkspaceRoot(join(root, 'src/forge')), root);
    assert.equal(findWorkspaceRoot(join(root, 'inner/forge')), join(root, 'inner'));
    assert.equal(findWorkspaceRoot(folderWith()), undefined);
  });
});

describe('the state folder', () => {
  it('is private, and one for each real folder', () => {
    const [root, env] = [folderWith({ 'a/x': '', 'b/a/x': '' }), { FORGE_HOME: folderWith() }];
    fs.symlinkSync(join(root, 'a'), join(root, 'link'), 'junction');
    const folder = state.stateFolder(join(root, 'a'), env);
    assert.equal(state.stateFolder(join(root, 'link'), env), folder);
    assert.notEqual(state.stateFolder(join(root, 'b/a'), env), folder);
    if (process.platform !== 'win32') assert.equal(fs.statSync(folder).mode & 0o777, 0o700);
  });

  it('keeps its name, by which every later version finds what was accepted', function () {
    if (process.platform === 'win32') this.skip();
    assert.equal(basename(state.stateFolder('/usr', { FORGE_HOME: folderWith() })), 'usr-894d731f69bb6196');
  });

  it('says why it cannot be made', () => {
    const root = folderWith({ file: '' });
    assert.throws(
      () => state.stateFolder(root, { FORGE_HOME: join(root, 'file') }),
      forgeError('unavailable', /state folder.*FORGE_HOME/),
    );
    assert.throws(() => state.stateFolder(join(root, 'gone'), {}), forgeError('not_found'));
  });

  it('keeps the record and the port, and takes a damaged file for none', () => {
    const folder = folderWith({ 'server.json': '{"pid":', 'port.json': '0' });
    assert.deepEqual(
      [stateFiles.readServerRecord(folder), stateFiles.rememberedPort(folder)],
      [undefined, undefined],
    );
    const record = { pid: 1, url: 'u', instance: 'i', commandKey: 'c', editorKey: 'e' };
    stateFiles.writeServerRecord(folder, record);
    stateFiles.rememberPort(folder, 4000);
    assert.deepEqual(
      [stateFiles.readServerRecord(folder), stateFiles.rememberedPort(folder)],
      [record, 4000],
    );
    stateFiles.removeServerRecord(folder);
    assert.equal(stateFiles.readServerRecord(folder), undefined);
  });
});

describe('writeAtomic and readText', () => {
  it('leave no temporary file, also after a failure', () => {
    const root = folderWith({ 'folder/a': 'old' });
    writeAtomic(join(root, 'folder/a'), 'new', { fsync: true });
    assert.throws(() => writeAtomic(join(root, 'folder'), ''), forgeError('unavailable'));
    assert.deepEqual(fs.readdirSync(root, { recursive: true }), ['folder', join('folder', 'a')]);
    assert.equal(readText(join(root, 'folder/a')), 'new');
    assert.throws(() => readText(join(root, 'folder')), { name: 'ForgeError' });
  });
});

describe('tryLock', () => {
  it('has one holder at a time, also under a path too long for a socket', async () => {
    const folder = join(folderWith(), 'long'.repeat(40));
    fs.mkdirSync(folder);
    for (let round = 0; round < 3; round++) {
      const locks = (await Promise.all(Array.from({ length: 10 }, () => tryLock(folder)))).filter(Boolean);
      assert.equal(locks.length, 1);
      await locks[0].release();
      await locks[0].release();
    }
    assert.deepEqual(fs.readdirSync(folder), ['owner.lock']);
  });
});

describe('openLog', () => {
  it('writes one scrubbed line for each message', () => {
    const [folder, echoed] = [folderWith(), []];
    openLog(folder, { scrub: (text) => text.replace('key', '*') }).warn('a\nkey \u001B[2J');
    assert.match(readText(join(folder, state.SERVER_LOG)), /^\d{4}-\S+Z \[warn\] a \* <U\+001B>\[2J\n$/);
    openLog(folder, { json: true, echo: (line) => echoed.push(JSON.parse(line).level) }).error('b');
    assert.deepEqual(echoed, ['error']);
  });

  it('moves a full file aside, and outlives its folder', () => {
    const folder = folderWith({ [state.SERVER_LOG]: Buffer.alloc(MAX_LOG_BYTES) });
    const log = openLog(folder);
    log.info('last');
    log.info('first');
    assert.deepEqual(fs.readdirSync(folder), ['server.log', 'server.log.1']);
    fs.rmSync(folder, { recursive: true });
    assert.doesNotThrow(() => log.info('lost'));
  });
});

describe('watchWorkspace', () => {
  it('follows folders that are made, deleted and replaced, until it is closed', async () => {
    const root = folderWith({ 'other/tools/a.json': 'moved' });
    const tool = join(root, toolFile('a'));
    let seen;
    const watcher = watchWorkspace(
      root,
      () => (seen = `${readText(tool)} ${readText(join(root, CONFIG_FILE))}`),
    );
    defer(() => watcher.close());
    const steps = [
      ['undefined {}', () => writeAtomic(join(root, CONFIG_FILE), '{}')],
      ['made {}', () => writeAtomic(tool, 'made')],
      ['edited {}', () => fs.writeFileSync(tool, 'edited')],
      [
        'moved {}',
        () => {
          fs.rmSync(join(root, 'forge'), { recursive: true });
          fs.renameSync(join(root, 'other'), join(root, 'forge'));
        },
      ],
      ['again {}', () => fs.writeFileSync(tool, 'again')],
    ] as const;
    for (const [expected, change] of steps) {
      change();
      await until(expected, () => seen === expected);
    }
    watcher.close();
    fs.writeFileSync(tool, 'unseen');
    await sleep(80);
    assert.equal(seen, 'again {}');
  });
});
