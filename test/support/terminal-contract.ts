import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from './mcp.ts';
import { until } from './wait.ts';
import type { Workspace } from './workspace.ts';

export const TERMINAL_SECRET = 'terminal-test-secret-51c0de';

/** A config under which no terminal call waits for approval, and the variables that go with it. */
export const TERMINAL_CONFIG = {
  api: { baseUrl: 'http://127.0.0.1:9', auth: { type: 'bearer', secret: 'SHOP_TOKEN' } },
  builtins: { terminal: true },
  approvals: { from: 'CRITICAL' },
  limits: { callsPerMinute: 100_000 },
};
export const TERMINAL_ENV = { SHOP_TOKEN: TERMINAL_SECRET, SHELL: '/bin/bash', KEPT_VARIABLE: 'kept' };

export type TerminalDriver = ReturnType<typeof terminalDriver>;

/** The `terminal_*` tools by their short names. Only `attempt` lets a call fail. */
export function terminalDriver(agent: Pick<Agent, 'call'>) {
  const attempt = (tool: string, args = {}) => agent.call(`terminal_${tool}`, args);
  async function call(tool: string, args = {}) {
    const result = await attempt(tool, args);
    assert.equal(result.outcome, 'ok', result.text);
    return result;
  }
  const json = async (tool: string, args = {}) => (await call(tool, args)).json();
  const read = async (pane: string, lines?: number) => (await call('read_pane', { pane, lines })).text;
  return {
    attempt,
    call,
    json,
    read,
    open: async (args = {}): Promise<string> => (await json('create_session', args)).pane,
    run: (pane: string, command: string, timeoutSeconds = 30) =>
      json('run', { pane, command, timeoutSeconds }),
    shows: (pane: string, pattern: RegExp) =>
      until(`${pattern} in the pane`, async () => pattern.test(await read(pane))),
    async closeAll() {
      for (const { id } of await json('list_panes')) await call('close_pane', { pane: id });
    },
  };
}

/**
 * What every terminal back end must do, as tests for the current `describe`. `subject` gives an agent on a server
 * that runs with `TERMINAL_CONFIG` and `TERMINAL_ENV`.
 */
export function terminalContract(
  subject: () => { agent: Pick<Agent, 'call'>; workspace: Pick<Workspace, 'root' | 'env'> },
) {
  let terminal: TerminalDriver;
  const names = async (tool: string, args = {}) => (await terminal.json(tool, args)).map(({ name }) => name);

  beforeEach(() => {
    terminal = terminalDriver(subject().agent);
  });
  afterEach(() => terminal.closeAll());

  it('lists nothing as []', async () => {
    for (const what of ['sessions', 'windows', 'panes'])
      assert.deepEqual(await terminal.json(`list_${what}`), []);
  });

  it('makes a session, a window and a pane from no arguments, each with a live shell', async () => {
    const first = await terminal.json('create_pane');
    const second = await terminal.json('create_window');
    const third = await terminal.json('create_session');
    assert.deepEqual(Object.keys(first), ['session', 'window', 'pane']);
    assert.equal(second.session, first.session);
    assert.notEqual(second.window, first.window);
    assert.deepEqual(await names('list_sessions'), ['session-1', 'session-2']);
    assert.deepEqual(await names('list_windows', { session: first.session }), ['window-1', 'window-2']);
    for (const { pane } of [first, second, third]) {
      assert.deepEqual(await terminal.run(pane, 'pwd'), { exitCode: 0, output: subject().workspace.root });
    }
  });

  it('finds sessions and windows by id or by name, and splits within a window', async () => {
    await terminal.open({ name: 'other' });
    const { session } = await terminal.json('create_session', { name: 'app' });
    const logs = await terminal.json('create_window', { session: 'app', name: 'logs' });
    const split = await terminal.json('create_pane', { pane: logs.pane });
    assert.deepEqual([split.session, split.window], [session, logs.window]);
    for (const filter of [{ window: 'logs' }, { session, window: logs.window }]) {
      const panes = await terminal.json('list_panes', filter);
      assert.deepEqual(
        panes.map(({ id }) => id),
        [logs.pane, split.pane],
      );
    }
    assert.match((await terminal.attempt('create_session', { name: 'app' })).text, /exists already/);
    assert.match((await terminal.attempt('list_panes', { window: 'window-1' })).text, /Several windows/);
  });

  it('answers an unknown session, window or pane with those that exist', async () => {
    const ids = await terminal.json('create_session');
    const calls = { session: 'create_window', window: 'list_panes', pane: 'status' };
    for (const [kind, tool] of Object.entries(calls)) {
      const { outcome, text } = await terminal.attempt(tool, { [kind]: 'nope' });
      assert.equal(outcome, 'invalid');
      assert.ok(text.includes('nope') && text.includes(ids[kind]), text);
    }
  });

  it('takes names and paths as they are', async () => {
    const name = '-t #{pane_id} #(touch x) $(touch x) \'a.b:"é;';
    const cwd = join(subject().workspace.root, name);
    mkdirSync(cwd);
    await terminal.open({ name, cwd: name });
    const { pane } = await terminal.json('create_window', { session: name, name, cwd });
    const split = await terminal.json('create_pane', { pane });
    assert.deepEqual(await names('list_sessions'), [name]);
    assert.deepEqual(await names('list_windows'), ['window-1', name]);
    assert.equal((await terminal.run(split.pane, 'pwd; ls; ls ..| grep -x x')).output, cwd);
    assert.match((await terminal.attempt('create_session', { cwd: 'absent' })).text, /no folder .*absent/);
  });

  it('returns the exit code and clean text, and keeps the shell between commands', async () => {
    const pane = await terminal.open();
    const colourful = String.raw`printf '\033[31mred\033[0m\n10%%\r100%%\n'; echo oops >&2; (exit 7)`;
    assert.deepEqual(await terminal.run(pane, colourful), { exitCode: 7, output: 'red\n100%\noops' });
    await terminal.run(pane, 'cd /\nexport GREETING="two\nlines"');
    assert.equal((await terminal.run(pane, 'echo "$PWD $GREETING"')).output, '/ two\nlines');
  });

  it('keeps the head and the tail of long output', async () => {
    const { exitCode, output } = await terminal.run(await terminal.open(), 'seq 1 60000');
    assert.equal(exitCode, 0);
    assert.match(output, /^1\n2\n3\n[\d\n]+\[… about [\d,]+ characters left out …\][\d\n]+\n59999\n60000$/);
    assert.ok(output.length < 32_000);
  });

  it('leaves a command running at its timeout, refuses another, and stops it with Ctrl-C', async () => {
    const pane = await terminal.open();
    assert.equal((await terminal.run(pane, 'echo started; sleep 600', 0.3)).exitCode, null);
    await terminal.shows(pane, /^started$/m);
    assert.equal((await terminal.json('status', { pane })).busy, true);
    const refused = await terminal.attempt('run', { pane, command: 'echo second' });
    assert.ok(refused.isError && /still busy/.test(refused.text), refused.text);

    await terminal.call('send_input', { pane, keys: ['Ctrl-C'] });
    await until('the pane to be idle', async () => !(await terminal.json('status', { pane })).busy);
    assert.equal((await terminal.json('status', { pane })).exitCode, 130);
    assert.equal((await terminal.run(pane, 'echo third')).output, 'third');
    assert.doesNotMatch(await terminal.read(pane), /second/);
  });

  it('starts a command with the pane, which can be typed to and read', async () => {
    const pane = await terminal.open({
      command: 'echo ready; while read -r line; do echo "got <$line>"; done',
    });
    await terminal.shows(pane, /^ready$/m);
    await terminal.call('send_input', { pane, text: '-l #{pane_id} Enter é;', enter: false });
    await terminal.call('send_input', { pane, text: 'x', keys: ['Backspace', ';'], enter: true });
    await terminal.shows(pane, /^got </m);
    assert.equal(await terminal.read(pane, 1), 'got <-l #{pane_id} Enter é;;>');
  });

  it("keeps Forge's keys and the API's secrets out of the environment and the output", async () => {
    const { env } = subject().workspace;
    const pane = await terminal.open();
    // Reversed, since the gateway would mask a secret that is there.
    const { output } = await terminal.run(pane, 'env | rev');
    const variables = output
      .split('\n')
      .map((line) => Array.from(line).reverse().join(''))
      .join('\n');
    assert.match(variables, /^KEPT_VARIABLE=kept$/m);
    for (const secret of [TERMINAL_SECRET, env.FORGE_MCP_KEY, env.FORGE_ADMIN_KEY]) {
      assert.ok(secret && !variables.includes(secret));
    }
    assert.equal((await terminal.run(pane, `echo ${TERMINAL_SECRET}`)).output, '[REDACTED]');
    assert.ok(!(await terminal.read(pane)).includes(TERMINAL_SECRET));
  });

  it('focuses a pane, and closes a session with its last pane', async () => {
    const first = await terminal.open();
    const { pane: second } = await terminal.json('create_pane', { pane: first });
    for (const pane of [second, first]) {
      await terminal.call('focus_pane', { pane });
      await until('the focus', async () => (await terminal.json('status', { pane })).focused);
      assert.equal((await terminal.json('list_panes')).filter(({ focused }) => focused).length, 1);
    }
    await terminal.call('close_pane', { pane: first });
    assert.equal((await terminal.json('list_sessions')).length, 1);
    await terminal.call('close_pane', { pane: second });
    assert.deepEqual(await terminal.json('list_sessions'), []);
    assert.ok(![first, second].includes(await terminal.open()), 'an id is never used again');
  });
}
