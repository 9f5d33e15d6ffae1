import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { takenOverFrom } from '../../../src/workspace/moved.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { openApi, recordingApi } from '../../support/api.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

describe('a moved folder @long', () => {
  /** `get_a` is promoted, and was called once. */
  async function used() {
    const api = await recordingApi(() => ({ json: {} }));
    const space = scratchWorkspace({
      'api.json': openApi({ '/a': { get: { operationId: 'get_a' } } }),
      'forge.config.json': { api: { spec: 'api.json', baseUrl: api.url } },
    });
    await space.run('draft', '--all');
    await space.run('promote', '--all');
    await space.run('call', 'get_a');
    // A state is taken over in the command's own process, which is not measured otherwise.
    const env = { NODE_V8_COVERAGE: process.env.NODE_V8_COVERAGE ?? '' };
    const at = (root: string) => ({
      root,
      attempt: (...args: string[]) => space.start(args, { cwd: root, input: '', env }).ended,
      async run(...args: string[]) {
        const { code, stdout, stderr } = await this.attempt(...args);
        assert.equal(code, 0, stdout + stderr);
        return stdout;
      },
    });
    function moveTo(name: string) {
      const root = join(space.home, name);
      mkdirSync(dirname(root), { recursive: true });
      renameSync(space.root, root);
      return at(root);
    }
    const forgetPath = () => rmSync(space.stateFiles().find((file) => file.endsWith('workspace.json'))!);
    return { api, space, at, moveTo, forgetPath };
  }

  it("is offered its state, and takes it over with its own and its clients' entries kept", async () => {
    const { api, space, moveTo } = await used();
    await space.run('register', 'cursor');
    const moved = moveTo('elsewhere/shop');
    await moved.run('keys', 'add', 'made-since');

    const refused = await moved.attempt('call', 'get_a');
    assert.equal(refused.code, 1);
    assert.ok(refused.stderr.includes(`moved from ${space.root}`), refused.stderr);
    assert.match(
      (await moved.attempt('call', 'get_a', '--json')).stdout,
      /not trusted yet.*folder was moved/,
    );
    assert.ok((await moved.attempt('doctor')).stdout.includes(`moved from ${space.root}`));
    const offer = await moved.attempt('trust');
    assert.equal(offer.code, 1);
    assert.match(offer.stdout, new RegExp(`moved from ${space.root}[^]*1 accepted tool[^]*${api.url}`));

    assert.match(await moved.run('trust', '--yes'), /Took over[^]*Nothing has changed/);
    await moved.run('call', 'get_a');
    assert.equal((await moved.run('log')).match(/get_a +ok|ok +get_a/g)?.length, 2);
    assert.match(await moved.run('audit'), /take over[^]*promote[^]*made-since/);
    assert.match(await moved.run('keys', 'list'), /made-since/);
    const servers = JSON.parse(readFileSync(join(space.home, '.cursor/mcp.json'), 'utf8')).mcpServers;
    assert.deepEqual(
      [Object.keys(servers), servers['forge-project'].args.at(-1)],
      [['forge-project'], moved.root],
    );
    assert.equal(space.stateFiles().filter((file) => file.includes('project-')).length, 0);
  });

  it('offers nothing to a copy, nor to a workspace whose calls go elsewhere', async () => {
    const { space, at } = await used();
    const copy = at(join(space.home, 'copy'));
    cpSync(space.root, copy.root, { recursive: true });
    assert.doesNotMatch((await copy.attempt('trust')).stdout, /earlier state/);
    assert.match(
      (await copy.attempt('trust', '--from', space.root, '--yes')).stderr,
      /No state was left behind/,
    );

    space.edit('forge.config.json', ({ api }) => (api.baseUrl = 'https://other.test'));
    const other = at(join(space.home, 'other'));
    renameSync(space.root, other.root);
    assert.doesNotMatch((await other.attempt('trust')).stdout, /earlier state/);
    assert.doesNotMatch(await copy.run('trust', '--fresh', '--yes'), /earlier state/);
  });

  it("does not hand a deleted folder's state to another clone, unless a person names it", async () => {
    const { space, at } = await used();
    await space.run('keys', 'add', 'mine');
    const [kept, clone] = [join(space.home, 'kept'), at(join(space.home, 'clone'))];
    cpSync(space.root, kept, { recursive: true });
    // In this order, the clone may get the deleted folder's inode.
    rmSync(space.root, { recursive: true });
    cpSync(kept, clone.root, { recursive: true });
    assert.match(await clone.run('trust', '--yes'), /may be another clone[^]*left alone[^]*--from/);
    assert.doesNotMatch(await clone.run('keys', 'list'), /mine/);
    await clone.run('trust', '--from', space.root, '--yes');
    assert.match(await clone.run('keys', 'list'), /mine/);
  });

  it('gets its own state when two clones were moved at once', async () => {
    const { space, at, moveTo } = await used();
    const second = at(join(space.home, 'second'));
    cpSync(space.root, second.root, { recursive: true });
    await second.run('trust', '--yes');
    renameSync(second.root, `${second.root}-moved`);
    const taken = await moveTo('first').run('trust', '--yes');
    assert.ok(taken.includes(`Took over the state of ${space.root}.`), taken);
  });

  it("stops claiming the editor's secrets of its earlier path once another workspace was there", async () => {
    const { space, moveTo } = await used();
    const moved = moveTo('renamed');
    await moved.run('trust', '--yes');
    const stateDir = stateFolder(moved.root, space.env);
    assert.equal(takenOverFrom(stateDir), space.root);
    cpSync(moved.root, space.root, { recursive: true });
    await space.run('tools');
    rmSync(space.root, { recursive: true });
    assert.equal(takenOverFrom(stateDir), undefined);
  });

  it('finds a state that noted no path, after a rename or when it is told the path', async () => {
    const { space, moveTo, forgetPath } = await used();
    await space.run('keys', 'add', 'old');
    cpSync(space.root, join(space.home, 'renamed'), { recursive: true });
    forgetPath();
    const run = async (...args: string[]) =>
      (await space.start(args, { cwd: join(space.home, 'renamed'), input: '' }).ended).stdout;
    assert.doesNotMatch(await run('trust'), /earlier state/);
    moveTo('away');
    assert.match(await run('trust'), /was at.*project[^]*1 key/);
    await run('trust', '--fresh', '--yes');
    assert.match(await run('trust', '--from', '../project', '--yes'), /Took over/);
    assert.match(await run('keys', 'list'), /old/);
  });

  it('waits until the server of the earlier path has stopped', async () => {
    const { space, moveTo } = await used();
    const server = await space.serve();
    const moved = moveTo('renamed');
    const { code, stderr } = await moved.attempt('trust', '--yes');
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`still runs[^]*process ${server.child.pid}`));
    server.child.kill('SIGKILL');
    await server.ended;
    assert.match(await moved.run('trust', '--yes'), /Took over/);
  });
});
