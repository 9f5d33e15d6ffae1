import type { AttachedClient, Clients } from '../../core/clients.ts';
import { errorDiagnosticOf, ForgeError } from '../../domain/errors.ts';
import {
  NO_OUTPUT,
  terminalOperations,
  type TerminalBackend,
  type TerminalOperation,
  type TerminalOutput,
} from '../../domain/terminal.ts';
import { EDITOR_ANSWER_MS, INTEGRATION_MS, SHELL_START_MS } from '../../terminal/limits.ts';

/** Gives a back end for each attached window: this checkout's first, then the newest. A window's is the same object each time. */
export function editorBackends(clients: Clients, worktree?: string): () => TerminalBackend[] {
  const known = new WeakMap<AttachedClient, TerminalBackend>();
  const rank = (editor: AttachedClient): number => Number(editor.worktree !== worktree);
  return () =>
    clients.editors
      .toReversed()
      .sort((a, b) => rank(a) - rank(b))
      .map((editor) => {
        const backend = known.get(editor) ?? backendIn(editor, clients);
        known.set(editor, backend);
        return backend;
      });
}

function backendIn(editor: AttachedClient, clients: Clients): TerminalBackend {
  async function ask<Name extends TerminalOperation>(
    operation: Name,
    input: unknown,
    waitMs = 0,
    cancelled?: AbortSignal,
  ): Promise<TerminalOutput<Name>> {
    const late = AbortSignal.timeout(Math.ceil(waitMs) + EDITOR_ANSWER_MS);
    const signal = cancelled ? AbortSignal.any([late, cancelled]) : late;
    const { output } = await clients.ask('terminal', { operation, input }, { editor, signal });
    return terminalOperations[operation].output.parse(output) as TerminalOutput<Name>;
  }
  return {
    list: (input) =>
      ask('list', input).catch((error: unknown) => {
        // A window that closes while it is asked has no panes, and must not fail the other windows' list.
        if (clients.editors.includes(editor)) throw error;
        return { panes: [] };
      }),
    open: (input) => ask('open', input, 2 * SHELL_START_MS + INTEGRATION_MS),
    run: (input, signal) =>
      ask('run', input, SHELL_START_MS + input.timeoutMs, signal).catch((error: unknown) => {
        if (signal?.aborted) return { exitCode: null, output: NO_OUTPUT };
        const { code, message } = errorDiagnosticOf(error);
        if (code !== 'unavailable') throw error;
        throw new ForgeError(code, message, {
          fix: 'The command may have run, or be running still. Look with terminal_list_panes before you try it again.',
        });
      }),
    send: (input) => ask('send', input, SHELL_START_MS),
    read: (input) => ask('read', input),
    focus: (input) => ask('focus', input, SHELL_START_MS),
    close: (input) => ask('close', input),
  };
}
