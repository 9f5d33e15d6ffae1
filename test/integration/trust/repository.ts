import { openApi, recordingApi } from '../../support/api.ts';
import { launch } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

export const LOCK = 'forge.lock.json';

/** A git repository whose API has `GET /a` to `GET /z`, and where `get_a` and `get_z` are promoted on main. */
export async function gitWorkspace(context: Mocha.Context) {
  const program = await needProgram(context, 'git');
  const api = await recordingApi(() => ({ json: {} }));
  const paths = ['a', 'b', 'c', 'd', 'z'].map((letter) => [
    `/${letter}`,
    { get: { operationId: `get_${letter}` } },
  ]);
  const space = scratchWorkspace({
    'api.json': openApi(Object.fromEntries(paths)),
    'forge.config.json': { api: { spec: 'api.json', baseUrl: api.url } },
  });
  /** Gives the exit code, since a conflict is no failure here. */
  async function git(...args: string[]) {
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
    return (await launch(program, [...identity, ...args], { cwd: space.root, env: space.env }).ended).code;
  }
  async function commit() {
    await git('add', '-A');
    await git('commit', '-m', 'Change the tools');
  }
  async function promote(...letters: string[]) {
    await space.run('draft', ...letters.map((letter) => `GET /${letter}`));
    await space.run('promote', '--all');
  }
  /** As a teammate's commit does it: the store here hears nothing of it. */
  async function retireOnBranch(branch: string, name: string) {
    await git('checkout', '-b', branch);
    space.edit(LOCK, ({ tools }) => (tools[name].state = 'retired'));
    await commit();
  }
  await git('init', '-b', 'main');
  await promote('a', 'z');
  await commit();
  return { api, space, git, commit, promote, retireOnBranch };
}
