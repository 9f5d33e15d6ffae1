import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type * as VsCode from 'vscode';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { defer } from '../../support/cleanup.ts';
import { isAlive } from '../../support/processes.ts';
import { serverAt } from '../../support/server.ts';
import { until } from '../../support/wait.ts';
import { PROJECT_ROOT, type Workspace } from '../../support/workspace.ts';
import { sharedEditor, START_TIMEOUT_MS, type Editor } from './editor.ts';
import { hostOver, scriptedModel, STEP_TIMEOUT_MS, type Host } from './host.ts';
import { workbenchOf } from './workbench.ts';

/** The driver puts this in the scope of evaluated code. */
declare const mcpClient: typeof import('../host/mcp-client.ts');

export const SCREENSHOTS = join(PROJECT_ROOT, '.vscode-test', 'screenshots');

const OPEN_ATTEMPTS = 5;

export interface WindowOptions {
  /** User settings, over the harness's own. */
  settings?: Record<string, unknown>;
  viewport?: { width: number; height: number };
}

export type EditorWindow = Awaited<ReturnType<typeof openWindow>>;

let running: Mocha.Test | undefined;
let pictures = 0;

beforeEach(function () {
  running = this.currentTest;
});

/**
 * Opens a workspace in a new window of real VS Code, with the packaged Forge installed; several make a
 * multi-root workspace. Like all test support, it goes with the test or the `describe` that made it.
 * The editor gets the tests' two keys but no other variable of a workspace: put API secrets in `.env`.
 */
export async function openWindow(
  context: Mocha.Context,
  workspaces: Workspace | Workspace[],
  { settings = {}, viewport = { width: 1280, height: 800 } }: WindowOptions = {},
) {
  const opener = context.test;
  context.timeout(Math.max(context.timeout(), 2 * START_TIMEOUT_MS));
  const editor = await sharedEditor(context);
  editor.configure(settings);
  const permissions = ['clipboard-read', 'clipboard-write'];
  const page = await editor.browser.newPage({ viewport, permissions });
  page.setDefaultTimeout(STEP_TIMEOUT_MS);
  page.setDefaultNavigationTimeout(START_TIMEOUT_MS);
  await page.addInitScript('globalThis.__name = (named) => named;');
  const model = scriptedModel();
  let host: Host | undefined;
  let hostPid = 0;
  let isClosed = false;

  /** Runs `code` in the extension host. It sees only its arguments and `require`, and all travels as JSON. */
  const evaluate = <Args extends unknown[], Value>(
    code: (vscode: typeof VsCode, ...args: Args) => Value,
    ...args: Args
  ) => host!.evaluate(code, args);

  const command = (id: string, ...args: unknown[]) =>
    evaluate((vscode, name, rest) => vscode.commands.executeCommand(name, ...rest), id, args);

  /** A closed tab may leave its extension host waiting hours for it to come back. */
  async function leave() {
    await page.goto('about:blank');
    await until('the extension host to end', () => host?.isGone() ?? true, 3000).catch(() => {
      if (isAlive(hostPid)) process.kill(hostPid, 'SIGKILL');
    });
  }

  async function load(url: string) {
    await leave();
    await follow(() => page.goto(url));
  }

  /** In a browser, VS Code now and then loses a workspace file's folders as it starts, and shows "No Folder Opened". */
  async function open(folders: Workspace[]) {
    for (let attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
      await load(addressOf(editor, folders));
      const opened = await evaluate((vscode) => vscode.workspace.workspaceFolders?.length ?? 0);
      if (opened === folders.length) return;
    }
    throw new Error(`The editor did not open its ${folders.length} folders.`);
  }

  /** Does something that loads the window anew, and attaches to its new extension host. */
  async function follow(action: () => Promise<unknown>) {
    const [socket] = await Promise.all([editor.nextHost(), action()]);
    host = hostOver(socket, model);
    hostPid = await evaluate(() => process.pid);
  }

  const window = {
    ...workbenchOf(page, command),
    page,
    model,
    evaluate,
    command,
    follow,
    /** The editor's HOME, which all its windows share. */
    home: editor.home,
    /** `evaluate`, for code that needs longer than a step. */
    evaluateWithin: <Value>(timeoutMs: number, code: (vscode: typeof VsCode) => Value) =>
      host!.evaluate(code, [], timeoutMs),
    /** The text of the active editor; in a diff, of its right side. */
    activeText: () => evaluate((vscode) => vscode.window.activeTextEditor?.document.getText() ?? ''),
    /** The editor's own MCP client. It asks in a dialog before a tool that is not read-only. */
    mcp: {
      connect: (tool: string, label = 'Forge') =>
        evaluate((_, ...args) => mcpClient.connectMcp(...args), tool, label),
      toolNames: () => evaluate(() => mcpClient.mcpToolNames()),
      call: (tool: string, input: object = {}) =>
        evaluate((_, ...args) => mcpClient.callTool(...args), tool, input),
    },
    /** Holds the extension host still during `action`, as a busy machine or a slow link does. */
    async whileHostIsBusy(action: () => Promise<unknown>) {
      process.kill(hostPid, 'SIGSTOP');
      try {
        await action();
      } finally {
        process.kill(hostPid, 'SIGCONT');
      }
    },
    reload: () => load(page.url()),
    /** Opens other folders in this window. */
    open: (others: Workspace | Workspace[]) => open([others].flat()),
    /** Clears what an earlier test left in the window. */
    async tidy() {
      for (const id of ['closeQuickOpen', 'closeAllEditors']) await command(`workbench.action.${id}`);
      await command('notifications.clearAll');
    },
    async screenshot(name: string) {
      const path = join(SCREENSHOTS, `${name.replace(/\W+/g, '-')}.png`);
      await page.screenshot({ path });
      return path;
    },
    async close() {
      if (isClosed) return;
      isClosed = true;
      await leave();
      await page.context().close();
    },
  };
  // A failure closes the window, also one that tests share.
  defer(async () => {
    const failed = [opener, running].find((one) => one?.isFailed());
    if (failed && !isClosed)
      console.log(`      ${await window.screenshot(`failed ${failed.title} ${++pictures}`)}`);
    await window.close();
  });
  await window.open(workspaces);
  return window;
}

/** The record of the server that an editor started for a workspace, if one is running. */
export function runningServer({ root, env }: Workspace) {
  const record = readServerRecord(stateFolder(root, env));
  return record && isAlive(record.pid) ? record : undefined;
}

/** Waits for the workspace's server, and talks to it as an outside program would. */
export async function serverOf(workspace: Workspace) {
  const { url, pid } = await until('the editor to start a server', () => runningServer(workspace), 60_000);
  return { ...serverAt(url), pid };
}

/** The editor has one FORGE_HOME and each workspace its own, so a link joins them. */
function shareState({ forgeHome }: Editor, { root, env }: Workspace) {
  const state = stateFolder(root, env);
  const link = join(forgeHome, relative(env.FORGE_HOME!, state));
  mkdirSync(dirname(link), { recursive: true });
  if (!existsSync(link)) symlinkSync(state, link);
}

function addressOf(editor: Editor, workspaces: Workspace[]) {
  for (const workspace of workspaces) shareState(editor, workspace);
  const [first, ...others] = workspaces;
  if (!first) return `${editor.url}?ew=true`;
  if (others.length === 0) return `${editor.url}?folder=${encodeURIComponent(first.root)}`;
  const folders = workspaces.map(({ root }, index) => ({ path: root, name: `folder-${index + 1}` }));
  first.write('../all.code-workspace', { folders });
  return `${editor.url}?workspace=${encodeURIComponent(first.path('../all.code-workspace'))}`;
}

/**
 * The person's browser is elsewhere, so this only notes the addresses under `origin` that the editor opens. VS Code
 * 1.139 reaches loopback by a proxy of its own.
 */
export async function noteOpened({ page }: EditorWindow, origin: string) {
  const opened: string[] = [];
  const direct = (url: string) => url.replace(/^.*?\/proxy\/\d+/, origin);
  await page.context().route(
    ({ href }) => direct(href).startsWith(`${origin}/`),
    (route) => {
      opened.push(direct(route.request().url()));
      return route.fulfill({ status: 204 });
    },
  );
  return async () => {
    const url = await until('the browser to open', () => opened.shift());
    await page.bringToFront();
    return url;
  };
}
