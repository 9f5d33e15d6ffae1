import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { startGitea, type Gitea } from '../../support/gitea.ts';
import { connectOver } from '../../support/mcp.ts';
import { freePort } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { shellIn } from '../docs/reader.ts';

/** A person with a home of their own, and none of Forge's variables. */
function person() {
  const space = scratchWorkspace(
    {},
    { FORGE_HOME: undefined, FORGE_MCP_KEY: undefined, FORGE_ADMIN_KEY: undefined },
  );
  const shell = shellIn(space);
  /** Runs the step that an earlier command named at its end. */
  const follow = (shown: string, expected: string) => {
    assert.equal(/^Next, .*: forge-mcp (.*)$/m.exec(shown)?.[1], expected, shown);
    return shell.run(`forge-mcp ${expected}`);
  };
  return { ...space, shell, follow };
}

describe("a newcomer's walk with a real Gitea @long", function () {
  this.timeout(180_000);
  let gitea: Gitea;
  let ada: ReturnType<typeof person>;

  before(async function () {
    await needProgram(this, 'tmux');
    gitea = await startGitea(this);
  });
  beforeEach(async () => {
    ada = person();
    await ada.shell.run('git init --quiet');
  });

  /** Takes Ada past the first steps, with the reads and these operations served. */
  async function connect(...routes: string[]) {
    await ada.run('init', gitea.url);
    ada.write('.env', `FORGE_GITEA_TOKEN=${gitea.token}\n`);
    await ada.run('draft', '--read-only');
    for (const route of routes) await ada.run('draft', route);
    await ada.run('promote', '--all');
  }

  it('gets from an address to served reads, by the steps that the command names', async () => {
    const scanned = await ada.follow(await ada.run('init', gitea.url), 'scan');
    await ada.follow(await ada.follow(scanned, 'draft --read-only'), 'promote --all');

    const doctorWith = async (token: string) => {
      ada.write('.env', `FORGE_GITEA_TOKEN=${token}\n`);
      return (await ada.attempt('doctor')).stdout;
    };
    assert.match(await doctorWith('not-the-one'), /^error +API .*FORGE_GITEA_TOKEN is wrong/m);
    assert.match(
      await doctorWith(gitea.token),
      /GET \/user with 200, and takes FORGE_GITEA_TOKEN[^]*All is well/,
    );

    await ada.run('register', 'claude-code');
    const { mcpServers } = JSON.parse(readFileSync(join(ada.home, '.claude.json'), 'utf8'));
    const agent = await connectOver(
      new StdioClientTransport({ ...mcpServers['forge-project'], env: ada.env }),
    );
    assert.equal((await agent.call('call_read_tool', { name: 'user_get_current' })).json().login, gitea.user);
  });

  it('finds and promotes a write, approves its call, and serves at once afterwards', async () => {
    await connect();
    assert.match(await ada.run('scan', 'create', 'repository', 'user'), /POST +\/user\/repos /);
    await ada.run('draft', 'POST', '/user/repos');
    const early = await ada.attempt('call', 'create_current_user_repo', 'name=notes');
    await ada.follow(early.stdout, 'promote create_current_user_repo');

    await ada.shell.runAtTerminal('forge-mcp call create_current_user_repo name=notes private=true', [
      [/"private":true[^]*Allow create_current_user_repo/, 'Down', 'Enter'],
    ]);
    assert.equal((await (await gitea.request('GET', `/repos/${gitea.user}/notes`)).json()).private, true);
    await ada.shell.runUntil(`forge-mcp serve --port ${await freePort()}`, /Serving/);
  });

  it('follows a changed spec to a fixed tool', async () => {
    await connect('POST /user/repos');
    const spec = await (await fetch(gitea.api.spec)).json();
    spec.definitions.CreateRepoOption.required.push('description');
    ada.write('gitea.json', spec);
    await ada.run('init', 'gitea.json');

    assert.match(await ada.run('doctor'), /^warning +API .*breaks create_current_user_repo/m);
    await ada.follow(await ada.run('scan'), 'update');
    await ada.follow(await ada.run('promote', '--all'), 'promote create_current_user_repo');
    const { stderr } = await ada.attempt('call', 'create_current_user_repo', 'name=more', '--dry-run');
    assert.match(stderr, /needs "description"/);
  });

  it('is handed to a second user, without the token, who accepts it all with one trust', async () => {
    await connect('POST /user/repos');
    await gitea.request('POST', '/user/repos', { name: 'handbook', private: true });
    await ada.shell.run(
      'git add --all && git -c user.name=Ada -c user.email=ada@example.test commit -qm Tools',
    );
    const bob = person();
    await bob.shell.run(`git clone --quiet "${ada.root}" .`);
    assert.ok(!bob.exists('.env'));
    assert.match(await bob.run('tools'), /forge-mcp trust\n$/);
    await bob.shell.runAtTerminal('forge-mcp trust', [
      [/gets FORGE_GITEA_TOKEN[^]*exactly as drafted[^]*MEDIUM[^]*Accept \d+/, 'y'],
    ]);
    bob.write('.env', `FORGE_GITEA_TOKEN=${gitea.token}\n`);
    assert.equal(
      JSON.parse(await bob.run('call', 'repo_get', `owner=${gitea.user}`, 'repo=handbook')).name,
      'handbook',
    );
    await bob.run('stop');
    assert.equal(await bob.shell.run('git status --short'), '');
  });
});
