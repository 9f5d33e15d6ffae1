import * as vscode from 'vscode';
import type { ReadyState, Supervisor, SupervisorState } from '../client/supervisor.ts';
import type { CallOptions, Input, OperationName, Output } from '../domain/control/operations.ts';
import type { EditorServiceHandlers } from '../domain/editor-rpc.ts';
import { loadAfterActivation } from './after-activation.ts';
import { Source } from './source.ts';

export type EditorRpcFactory = (folder: ServedFolder) => EditorServiceHandlers;

/** One workspace folder, and the link to its server. */
export class ServedFolder extends Source {
  readonly workspace: vscode.WorkspaceFolder;
  readonly root: string;
  readonly role = 'admin';
  private readonly supervisor: Promise<Supervisor>;
  private readonly states = new vscode.EventEmitter<SupervisorState>();
  private current: SupervisorState = { status: 'starting' };
  private lastReady: ReadyState | undefined;

  readonly onDidChangeState = this.states.event;

  constructor(
    workspace: vscode.WorkspaceFolder,
    serverScript: string,
    editorRpcFor: EditorRpcFactory,
    private readonly allFolders: () => ServedFolder[],
  ) {
    super();
    this.own(this.states);
    this.workspace = workspace;
    this.root = workspace.uri.fsPath;
    this.supervisor = this.supervise(serverScript, editorRpcFor(this));
  }

  /** Two folders can have one name, as in `web/api` and `admin/api`. The editor tells MCP servers apart by theirs. */
  get name(): string {
    const { name, index } = this.workspace;
    const sameNamed = vscode.workspace.workspaceFolders?.filter((folder) => folder.name === name) ?? [];
    return sameNamed.length > 1 ? `${name} ${index + 1}` : name;
  }

  get state(): SupervisorState {
    return this.current;
  }

  /** Where an MCP client finds the server. It stays known while the server restarts. */
  get address(): Pick<ReadyState, 'url' | 'agentKey'> | undefined {
    return this.lastReady;
  }

  qualify(label: string): string {
    const isAlone = vscode.workspace.workspaceFolders?.length === 1;
    return isAlone ? label : `${label} (${this.name})`;
  }

  /** A window may have several checkouts of a repository. The request's own asks, or else the main one. */
  concernsPerson({ worktree }: { caller: string; worktree?: string }): boolean {
    const sharing = this.allFolders().filter((one) => one.current.status === 'ready' && this.hasInboxOf(one));
    const inCheckout = (wanted?: string) => sharing.find((one) => one.lastReady?.worktree === wanted);
    return (inCheckout(worktree) ?? inCheckout(undefined) ?? this) === this;
  }

  override hasInboxOf(other: Source): boolean {
    return other instanceof ServedFolder && other.lastReady?.stateDir === this.lastReady?.stateDir;
  }

  /** Waits for the server to start, and rejects with the error if it fails. */
  async ready(): Promise<ReadyState> {
    return (await this.supervisor).ready();
  }

  async call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    options?: CallOptions,
  ): Promise<Output<Name>> {
    return (await this.ready()).control.call(name, input, options);
  }

  async restart(): Promise<void> {
    (await this.supervisor).restart();
  }

  /** Has this window read the workspace again, after a change in a file that the server does not watch. */
  readAgain(): void {
    if (this.current.status === 'ready') this.events.fire({ type: 'changed', what: 'workspace' });
  }

  /** Has the server ask again for the editor's secrets and network settings. */
  async announceNewValues(): Promise<void> {
    if (this.current.status === 'ready') await this.call('editor.secretsChanged', {});
  }

  override dispose(): void {
    super.dispose();
    void this.supervisor.then((supervisor) => supervisor.dispose());
  }

  private async supervise(serverScript: string, services: EditorServiceHandlers): Promise<Supervisor> {
    const client = await loadAfterActivation(() => import('../client/supervisor.ts'));
    const supervisor = new client.Supervisor({ root: this.root, serverScript, kind: 'editor', services });
    supervisor.onEvent((event) => this.events.fire(event));
    supervisor.onState((state) => {
      this.current = state;
      if (state.status === 'ready') this.lastReady = state;
      this.states.fire(state);
    });
    return supervisor;
  }
}
