import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { launchChromium, needChromium } from '../../support/browser.ts';
import { execute } from '../../support/processes.ts';
import { ADMIN_KEY, AGENT_KEY } from '../../support/server.ts';
import { until } from '../../support/wait.ts';
import { LINK_VARIABLE } from '../driver/link.ts';
import { needCodeServer, type CodeServer } from './code-server.ts';
import { packageDriver, packageForge } from './extensions.ts';

export const START_TIMEOUT_MS = 120_000;

const SERVE_FLAGS =
  '--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check --disable-proxy';
/** Forge meets none of these, and each window's start would carry their large manifests six times. */
const SKIPPED_BUILT_INS = [
  'ms-vscode.js-debug',
  'vscode.git',
  'vscode.github',
  'vscode.typescript-language-features',
];

const SETTINGS = {
  'security.workspace.trust.enabled': false,
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.reduceMotion': 'on',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'editor.cursorBlinking': 'solid',
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'git.enabled': false,
  'remote.autoForwardPorts': false,
  'chat.disableAIFeatures': false,
};

export type Editor = Awaited<ReturnType<typeof start>>;

let shared: Promise<Editor> | undefined;

/** The one editor of this test run, with Forge and the driver installed. It starts on first use. */
export async function sharedEditor(context: Mocha.Context) {
  const browserPath = await needChromium(context);
  const codeServer = await needCodeServer(context);
  return (shared ??= start(codeServer, browserPath));
}

after('stop the editor', async () => {
  const editor = await shared?.catch(() => undefined);
  await editor?.browser.close();
});

/** The extension must need no Node but the editor's, so the first one on the PATH only fails. */
function pathWithoutNode(home: string) {
  const bin = join(home, 'bin');
  mkdirSync(bin);
  writeFileSync(join(bin, 'node'), '#!/bin/sh\necho "No Node is installed." >&2\nexit 127\n', {
    mode: 0o755,
  });
  return bin + delimiter + process.env.PATH;
}

async function start({ node, entry }: CodeServer, executablePath: string) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'forge-editor-')));
  let group: number | undefined;
  process.once('exit', () => {
    if (group) process.kill(-group, 'SIGKILL');
    rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  });

  const forgeHome = join(home, 'state');
  const systemCertificates = join(home, 'authorities.pem');
  const linkPath = join(home, 'link');
  const env = {
    PATH: pathWithoutNode(home),
    SHELL: '/bin/bash',
    // A shell would write its history into the home that is being removed.
    HISTFILE: '/dev/null',
    HOME: home,
    EXTENSIONS_GALLERY: '{}',
    VSCODE_SKIP_BUILTIN_EXTENSIONS: SKIPPED_BUILT_INS.join(','),
    // That code-server's proxy for loopback drops the path and the query of an address that is opened.
    ...(process.env.FORGE_TEST_VSCODE === '1.114' && { VSCODE_PROXY_URI: '' }),
    SSL_CERT_FILE: systemCertificates,
    FORGE_HOME: forgeHome,
    FORGE_MCP_KEY: AGENT_KEY,
    FORGE_ADMIN_KEY: ADMIN_KEY,
    [LINK_VARIABLE]: linkPath,
  };
  const data = join(home, 'data');
  const args = [entry, '--user-data-dir', data, '--extensions-dir', join(home, 'extensions')];
  const packages = await Promise.all([packageForge(home), packageDriver(home)]);
  await execute(node, [...args, ...packages.flatMap((vsix) => ['--install-extension', vsix])], { env });

  const server = spawn(node, [...args, ...SERVE_FLAGS.split(' ')], { env, detached: true });
  group = server.pid;
  server.once('exit', () => (group = undefined));
  let output = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (chunk) => (output += chunk));
  const listening = () => {
    if (!group) throw new Error(`The editor ended:\n${output}`);
    return /listening on (http:\S+)/.exec(output)?.[1];
  };
  const links = createServer().listen(linkPath);
  const [url, browser] = await Promise.all([
    until('the editor to listen', listening, START_TIMEOUT_MS),
    launchChromium(executablePath),
  ]);

  return {
    url,
    browser,
    home,
    forgeHome,
    /** The file that stands for the system's certificates, in windows that open later. */
    systemCertificates,
    /** Replaces the user's settings, which all windows share. */
    configure(settings: object) {
      mkdirSync(join(data, 'User'), { recursive: true });
      writeFileSync(join(data, 'User/settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
    },
    /** The connection of the next extension host to start. */
    async nextHost() {
      const [socket] = await once(links, 'connection', { signal: AbortSignal.timeout(START_TIMEOUT_MS) });
      return socket as Socket;
    },
  };
}
