import assert from 'node:assert/strict';
import { join } from 'node:path';
import { textOf } from '../../../src/domain/call.ts';
import { until } from '../../support/wait.ts';
import type { Workspace } from '../../support/workspace.ts';
import { gitWorkspace, LOCK } from './repository.ts';

const lockedIn = (space: Workspace) =>
  Object.entries<{ state: string }>(space.readJson(LOCK).tools).map(
    ([name, { state }]) => `${name} ${state}`,
  );
const statesIn = async (space: Workspace, ...where: string[]) =>
  (await space.json(...where, 'tools')).map(({ name, state }) => `${name} ${state}`);
const ALL = ['a', 'b', 'c', 'z'].map((letter) => `get_${letter} promoted`);

describe('a lock file in git @long', function () {
  this.timeout(120_000);

  /** `other` promotes get_b, and main promotes get_c. */
  async function diverged(context: Mocha.Context) {
    const made = await gitWorkspace(context);
    await made.git('checkout', '-b', 'other');
    await made.promote('b');
    await made.commit();
    await made.git('checkout', 'main');
    await made.promote('c');
    await made.commit();
    return made;
  }

  it('is resolved by trust after a merge, a rebase and a stash, in each style', async function () {
    const { space, git } = await diverged(this);
    async function resolves(...command: string[]) {
      assert.equal(await git(...command), 1, command.join(' '));
      assert.match(space.read(LOCK), /^<{7}/m);
      assert.match(
        await space.run('trust', '--yes'),
        /merge conflict[^]*get_b: promoted[^]*Commit forge.lock.json/,
      );
      assert.deepEqual(lockedIn(space), ALL);
    }
    await resolves('merge', 'other');
    await git('reset', '--hard');
    await resolves('-c', 'merge.conflictStyle=diff3', 'rebase', 'other');
    await git('rebase', '--abort');

    await git('reset', 'HEAD~');
    await git('stash', '--include-untracked');
    await git('checkout', 'other');
    space.write('.git/info/attributes', `${LOCK} conflict-marker-size=20 text eol=crlf\n`);
    await resolves('-c', 'merge.conflictStyle=zdiff3', 'stash', 'pop');
  });

  it('does not bring back a tool that a picked commit deleted', async function () {
    const { space, git, commit, promote } = await gitWorkspace(this);
    await promote('b');
    await commit();
    await git('checkout', '-b', 'other');
    await git('rm', 'forge/tools/get_b.json');
    space.write(LOCK, space.read(LOCK).replace(/ +"get_b": \{[^}]*\},\n/, ''));
    await commit();
    await git('checkout', 'main');
    await promote('c');
    await commit();
    assert.equal(await git('cherry-pick', 'other'), 1);
    assert.match(await space.run('trust', '--yes'), /get_b: not listed, since its file was deleted/);
    assert.deepEqual(lockedIn(space), ['get_a promoted', 'get_c promoted', 'get_z promoted']);
    await space.run('check');
  });

  it('leaves a server serving meanwhile, names the fix, and obeys a retirement on either side', async function () {
    const { space, git, commit } = await diverged(this);
    await git('checkout', 'other');
    space.edit(LOCK, ({ tools }) => (tools.get_z.state = 'retired'));
    await commit();
    await git('checkout', 'main');
    space.edit(LOCK, ({ tools }) => (tools.get_z.fingerprint = 'edited'));
    await commit();
    const agent = await (await space.serve()).connect();
    await git('merge', 'other');
    await until(
      'get_z to go',
      async () => (await agent.toolNames()).includes('get_b') && !(await agent.toolNames()).includes('get_z'),
    );
    assert.equal((await agent.call('get_a')).outcome, 'ok');

    for (const command of [['draft', 'GET /d'], ['retire', 'get_z'], ['check'], ['doctor'], ['tools']]) {
      const { stdout, stderr } = await space.attempt(...command);
      assert.match(
        stdout + stderr,
        /forge\.lock\.json:\d+: The file holds a merge conflict[^]*forge-mcp trust/,
        command[0],
      );
    }
    assert.equal((await space.attempt('trust')).code, 1);
    assert.match(space.read(LOCK), /^<{7}/m);
    await space.run('trust', '--yes');
    assert.deepEqual(lockedIn(space), [...ALL.slice(0, 3), 'get_z retired']);
  });

  it('has check report the tool that taking one side lost, and trust put it back', async function () {
    const { space, git, commit } = await diverged(this);
    await git('merge', 'other');
    await git('checkout', '--ours', LOCK);
    await commit();
    const here = await space.attempt('check');
    assert.equal(here.code, 1);
    assert.match(
      here.stdout,
      /error: forge\/tools\/get_b\.json: It is served, but forge\.lock\.json does not list it/,
    );

    const clone = join(space.home, 'clone');
    await git('clone', '.', clone);
    assert.match(
      await space.run('-w', clone, 'check', '--all'),
      /get_b\.json: forge\.lock\.json does not list it/,
    );

    await space.run('trust', '--yes');
    assert.deepEqual(lockedIn(space), ALL);
    await space.run('check');
  });

  it('audits the retirement on a branch, gives the reason afterwards, and waits for a person', async function () {
    const { space, git, retireOnBranch } = await gitWorkspace(this);
    const server = await space.serve();
    const agent = await server.connect();
    const refusal = async () => textOf((await agent.call('get_a')).content);
    await retireOnBranch('tidy', 'get_a');
    await until('the retirement', async () => /It is retired in forge\.lock\.json/.test(await refusal()));

    await git('checkout', 'main');
    await until('the reason', async () => /retired by the lock file of another branch/.test(await refusal()));
    assert.doesNotMatch(await refusal(), /forge-mcp|Did you mean/);
    const { entries } = await server.control('audit', { limit: 9 });
    const retirements = entries.filter(({ action }) => action === 'retire');
    assert.deepEqual(
      retirements.map(({ author, subject }) => [author, subject]),
      [[LOCK, 'get_a']],
    );
    assert.match(
      (await space.attempt('tools')).stderr,
      /get_a is not served.*another branch.*forge-mcp trust get_a/,
    );
    assert.match(JSON.stringify((await server.control('status', {})).diagnostics), /another branch/);
    assert.deepEqual(await statesIn(space), ['get_a retired', 'get_z promoted']);

    await space.run('trust', 'get_a', '--yes');
    assert.equal((await agent.call('get_a')).outcome, 'ok');
    assert.equal(await git('diff', '--quiet'), 0);
  });
});
