import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { ScannedOperation } from '../../domain/control/apis.ts';
import type { CallOptions, Output } from '../../domain/control/operations.ts';
import { labelOf, mayReturnSecret, type Operation } from '../../domain/operation.ts';
import { CHAT_RETRY_MS, CHAT_START_MS } from '../limits.ts';
import type { ServedFolder } from '../served-folder.ts';

/** The reads that have no tool yet. One that a person retired stays so, and one that may return a credential is left to them. */
export async function unservedReads(folder: ServedFolder, api?: string): Promise<ScannedOperation[]> {
  const { uncovered } = await folder.call('scan', {});
  return uncovered.filter(
    (one) =>
      one.method === 'GET' &&
      !one.deprecated &&
      !mayReturnSecret(one) &&
      !one.needsTrust &&
      one.api === (api ?? one.api) &&
      (one.state ?? 'candidate') === 'candidate',
  );
}

export async function draftOperations(
  folder: ServedFolder,
  operations: readonly Operation[],
  options?: CallOptions,
): Promise<Pick<Output<'draft'>, 'drafted' | 'skipped'>> {
  const results = [];
  for (const api of new Set(operations.map((operation) => operation.api))) {
    const routes = operations.filter((operation) => operation.api === api).map(labelOf);
    results.push(await folder.call('draft', { api, routes }, options));
  }
  return { drafted: results.flatMap((one) => one.drafted), skipped: results.flatMap((one) => one.skipped) };
}

/** Promotes only what it has just drafted, so that no candidate which somebody edited is served unseen. */
export async function serveOperations(
  folder: ServedFolder,
  operations: readonly Operation[],
  options?: CallOptions,
): Promise<{ served: Output<'draft'>['drafted']; reasons: string[] }> {
  const { drafted, skipped } = await draftOperations(folder, operations, options);
  const { promoted, refused } = await folder.call('promote', { names: drafted.map(({ name }) => name) });
  return {
    served: drafted.filter(({ name }) => promoted.includes(name)),
    reasons: [...skipped, ...refused].map(({ reason }) => reason),
  };
}

/**
 * Connects the editor's MCP client now, so that chat lists the tools before its first message.
 * The command does nothing until the editor has read the server's definition.
 */
export async function startInChat(
  { extension }: vscode.ExtensionContext,
  folder: ServedFolder,
): Promise<void> {
  const id = `${extension.id}/${folder.qualify('Forge')}`;
  const isListed = (): boolean => vscode.lm.tools.some(({ name }) => name.startsWith('mcp_forge'));
  const deadline = Date.now() + CHAT_START_MS;
  try {
    do {
      await vscode.commands.executeCommand('workbench.mcp.startServer', id, { waitForLiveTools: true });
      await sleep(CHAT_RETRY_MS);
    } while (!isListed() && Date.now() < deadline);
  } catch {
    // An editor without MCP has no such command. The tools are served all the same.
  }
}
