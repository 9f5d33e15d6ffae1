import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { locate, stateFolder } from '../../../src/workspace/state.ts';
import { scratchFolder } from '../../support/cleanup.ts';
import { needProgram } from '../../support/programs.ts';
import { addWorktree, commitAll, git } from '../../support/repository.ts';

describe("which folders are a repository's worktrees @long", () => {
  let home: string;
  let main: string;
  let env: NodeJS.ProcessEnv;

  function assertApart(folder: string, why?: RegExp, given = env) {
    const { mainRoot, worktree, apart } = locate(folder, given);
    assert.deepEqual([mainRoot, worktree], [folder, undefined]);
    if (why) assert.match(apart?.message ?? '', why);
    else assert.equal(apart, undefined);
  }

  function folderWith(name: string, files: Record<string, string>) {
    mkdirSync(join(home, name), { recursive: true });
    for (const [file, text] of Object.entries(files)) writeFileSync(join(home, name, file), text);
    return join(home, name);
  }

  beforeEach(async function () {
    await needProgram(this, 'git');
    home = realpathSync(scratchFolder());
    env = { PATH: process.env.PATH, FORGE_HOME: join(home, 'state') };
    main = folderWith('main', {});
    folderWith('main/services/api', { 'forge.config.json': '{}' });
    commitAll(main);
  });

  it('takes one beside the main checkout, one inside it, and one by way of a link', () => {
    const [beside, inside] = [addWorktree(main, '../task'), addWorktree(main, '.claude/worktrees/x')];
    symlinkSync(beside.root, join(home, 'link'));
    assert.deepEqual(locate(inside.root, env), { mainRoot: main, worktree: inside.root });
    assert.deepEqual(locate(join(home, 'link'), env), { mainRoot: main, worktree: beside.root });
    assert.equal(stateFolder(beside.root, env), stateFolder(main, env));
  });

  it('maps a subfolder to the same one of the main checkout, even if that lacks it', () => {
    const task = addWorktree(main, '../task');
    task.write('new/forge.config.json', {});
    for (const folder of ['services/api', 'new'])
      assert.deepEqual(locate(task.path(folder), env), { mainRoot: join(main, folder), worktree: task.root });
  });

  it('follows relative links', () => {
    const task = addWorktree(main, '../task');
    const record = join(main, '.git/worktrees/task');
    task.write('.git', `gitdir: ${relative(task.root, record)}\n`);
    writeFileSync(join(record, 'gitdir'), `${relative(record, task.path('.git'))}\n`);
    assert.equal(locate(task.root, env).mainRoot, main);
  });

  it('joins the worktrees of a bare repository', () => {
    git(home, 'clone', '--bare', main, 'shop.git');
    const bare = join(home, 'shop.git');
    for (const place of ['../one', '../two'])
      assert.equal(
        locate(addWorktree(bare, place).path('services/api'), env).mainRoot,
        join(bare, 'services/api'),
      );

    const project = folderWith('project', { '.git': 'gitdir: ./.bare\n' });
    git(home, 'clone', '--bare', main, 'project/.bare');
    assert.equal(locate(addWorktree(project, 'task').root, env).mainRoot, project);
  });

  it('refuses a copy of a worktree, and a .git file that only points to the repository', () => {
    const task = addWorktree(main, '../task');
    cpSync(task.root, join(home, 'copy'), { recursive: true });
    assertApart(join(home, 'copy'), /does not list/);
    assertApart(folderWith('direct', { '.git': `gitdir: ${main}/.git` }));
    assertApart(folderWith('dangling', { '.git': 'gitdir: nowhere' }), /leads to no repository/);
    symlinkSync(task.path('.git'), join(folderWith('linked', {}), '.git'));
    assertApart(join(home, 'linked'));
  });

  it('refuses a folder that brings its own record of being a worktree', () => {
    const folder = folderWith('claims', { '.git': 'gitdir: worktrees/x' });
    const record = { commondir: join(main, '.git'), gitdir: join(folder, '.git'), HEAD: 'ref: refs/heads/x' };
    folderWith('claims/worktrees/x', record);
    assertApart(folder, /does not list/);
  });

  it("refuses a worktree whose own repository links to another's workspace", () => {
    const other = folderWith('other', { 'README.md': 'x' });
    commitAll(other);
    const task = addWorktree(other, '../task');
    task.write('api/forge.config.json', {});
    symlinkSync(main, join(other, 'api'));
    assertApart(task.path('api'), /is a link/);
  });

  it('takes a submodule for a checkout of its own, also inside a worktree', () => {
    const task = addWorktree(main, '../task');
    git(task.root, '-c', 'protocol.file.allow=always', 'submodule', 'add', main, 'vendor');
    assertApart(task.path('vendor'));
    assertApart(addWorktree(task.path('vendor'), '../../of-vendor').root, /where its main checkout is/);
  });

  it("pays no heed to git's variables", () => {
    const task = addWorktree(main, '../task');
    const plain = folderWith('plain', {});
    const record = join(main, '.git/worktrees/task');
    assertApart(plain, undefined, { ...env, GIT_DIR: record, GIT_WORK_TREE: plain });
    assert.equal(locate(task.root, { ...env, GIT_DIR: plain, GIT_COMMON_DIR: plain }).mainRoot, main);
  });

  it('has git run no program that the repository names', () => {
    const task = addWorktree(main, '../task');
    const mark = join(home, 'ran');
    for (const setting of ['core.fsmonitor', 'core.pager', 'pager.worktree'])
      git(main, 'config', setting, `touch ${mark}`);
    assert.equal(locate(task.root, env).mainRoot, main);
    assert.equal(existsSync(mark), false);
  });

  it('shares nothing without git, which a main checkout does not need', () => {
    const withoutGit = { ...env, PATH: folderWith('empty', {}) };
    assertApart(addWorktree(main, '../task').root, /git is not on the PATH/, withoutGit);
    assertApart(main, undefined, withoutGit);
  });

  it('stops taking a folder once its repository has forgotten it', () => {
    const task = addWorktree(main, '../task');
    assert.equal(locate(task.root, env).mainRoot, main);
    rmSync(join(main, '.git/worktrees'), { recursive: true });
    assertApart(task.root, /leads to no repository/);
  });
});
