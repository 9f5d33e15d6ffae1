import type { Clients } from '../../core/clients.ts';
import type { GatewayTool } from '../../gateway/tool.ts';
import { Terminals, type TerminalsOptions } from '../../terminal/terminals.ts';
import { tmuxBackend } from '../../terminal/tmux/backend.ts';
import { creatingTools } from './creating.ts';
import { editorBackends } from './editors.ts';
import { listingTools } from './listing.ts';
import { paneTools } from './pane.ts';

export interface TerminalToolsOptions extends Omit<TerminalsOptions, 'backends'> {
  readonly stateDir: string;
  readonly resultBytes: () => number;
  readonly clients: Clients;
  readonly worktree?: string;
}

/** The `terminal_*` tools. They start nothing until one is called. */
export function terminalTools({
  stateDir,
  resultBytes,
  clients,
  worktree,
  ...options
}: TerminalToolsOptions): GatewayTool[] {
  const tmux = tmuxBackend(stateDir, options.env);
  const editors = editorBackends(clients, worktree);
  const backends: TerminalsOptions['backends'] = () => {
    const [newest, ...others] = editors();
    return newest ? [newest, ...others, tmux] : [tmux];
  };
  const terminals = new Terminals({ ...options, backends });
  return [...listingTools(terminals), ...creatingTools(terminals), ...paneTools(terminals, resultBytes)];
}
