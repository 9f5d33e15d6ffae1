import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { npmPackages } from '../../test/support/cache.ts';
import { freePort, isListening, launch, type LaunchOptions } from '../../test/support/processes.ts';
import { CLI, type Workspace } from '../../test/support/workspace.ts';

const PEER = '@ivotoby/openapi-mcp-server';
const PEER_VERSION = '1.16.1';
const PROBE = join(import.meta.dirname, 'probe.cjs');
const POLL_MS = 5;

/** Processor time is that of all threads since the start; memory is the resident set. */
export interface Usage {
  cpuMs: number;
  megabytes: number;
  peakMegabytes: number;
}

export type Listening = Awaited<ReturnType<typeof listening>>;
export type Probed = ReturnType<typeof probed>;

function probed(args: readonly string[], options?: LaunchOptions) {
  const startedAt = performance.now();
  const running = launch(process.execPath, ['--require', PROBE, ...args], options);
  const reports = (): Usage[] =>
    [...running.output().matchAll(/^usage (.*)\n/gm)].map(([, json]) => JSON.parse(json!));
  function usage() {
    const known = reports().length;
    running.child.kill('SIGUSR2');
    return running.waitFor('it reported its usage', () => reports()[known]);
  }
  return { ...running, reports, usage, elapsedMs: () => performance.now() - startedAt };
}

async function listening(argsFor: (port: string) => string[], options?: LaunchOptions) {
  const port = await freePort();
  const { child, usage, output, stop, elapsedMs } = probed(argsFor(String(port)), options);
  while (!(await isListening(port))) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`A server ended:\n${output()}`);
    await sleep(POLL_MS);
  }
  return { url: `http://127.0.0.1:${port}`, pid: child.pid!, usage, stop, elapsedMs };
}

export function startForge({ root, env }: Workspace) {
  return listening((port) => [CLI, 'serve', '--port', port], { cwd: root, env });
}

export function startBridge({ root, env }: Workspace) {
  return probed([CLI, 'stdio', '--workspace', root], { env });
}

async function peerArgs(spec: string, baseUrl: string) {
  const main = join(await npmPackages(`${PEER}@${PEER_VERSION}`), PEER, 'bin/mcp-server.js');
  return [main, '--openapi-spec', spec, '--api-base-url', baseUrl, '--verbose', 'false'];
}

export async function startPeer(spec: string, baseUrl: string, token?: string) {
  const args = [...(await peerArgs(spec, baseUrl)), '--transport', 'http', '--host', '127.0.0.1'];
  if (token) args.push('--headers', `Authorization:Bearer ${token}`);
  return listening((port) => [...args, '--port', port], { env: {} });
}

export async function startStdioPeer(spec: string, baseUrl: string) {
  return probed(await peerArgs(spec, baseUrl), { env: {} });
}

/** Starts one of the small servers in this folder. */
export function startScript(name: string, ...args: string[]) {
  return listening((port) => [join(import.meta.dirname, name), port, ...args], { env: {} });
}

/** Runs one of Forge's commands to its end. */
export async function runForge({ root, env }: Workspace, ...args: string[]) {
  const { ended, reports, elapsedMs } = probed([CLI, ...args], { cwd: root, env, input: '' });
  const { code, stderr } = await ended;
  if (code !== 0) throw new Error(`forge-mcp ${args.join(' ')} failed:\n${stderr}`);
  return { ms: elapsedMs(), ...reports().at(-1)! };
}
