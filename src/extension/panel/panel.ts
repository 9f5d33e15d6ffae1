import * as vscode from 'vscode';
import type { Approval } from '../../domain/approval.ts';
import type { PanelTarget, Push } from '../../domain/panel.ts';
import type { Folders } from '../folders.ts';
import type { Source } from '../source.ts';
import type { Team } from '../team/team.ts';
import { ApprovalTabs } from './approval-tabs.ts';
import { hostStateOf, loadPage } from './page.ts';
import { WaitingCount } from './waiting.ts';

const VIEW = 'forge.panel';
/** A webview has no badge until it is first opened, so a hidden view shows the badge until then. */
const BADGE_VIEW = 'forge.badge';

export function registerPanel(context: vscode.ExtensionContext, folders: Folders, team: Team): Panel {
  const panel = new Panel(vscode.Uri.joinPath(context.extensionUri, 'dist'), folders, team);
  context.subscriptions.push(panel, vscode.window.registerWebviewViewProvider(VIEW, panel));
  return panel;
}

/** The sidebar. It shows one server at a time, and its badge counts the requests of all servers. */
export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  readonly waiting = new WaitingCount();
  private readonly dist: vscode.Uri;
  private readonly folders: Folders;
  private readonly team: Team;
  private readonly tabs: ApprovalTabs;
  private readonly badgeView: vscode.TreeView<never>;
  private readonly subscriptions: vscode.Disposable[];
  private view: vscode.WebviewView | undefined;
  /** The editor destroys the page while the view is hidden. Each new page reports when it is listening. */
  private isListening = false;
  private chosen: Source | undefined;
  private target: PanelTarget | undefined;

  constructor(dist: vscode.Uri, folders: Folders, team: Team) {
    this.dist = dist;
    this.folders = folders;
    this.team = team;
    this.tabs = new ApprovalTabs(dist);
    const treeDataProvider = { getChildren: () => [], getTreeItem: (item: never) => item };
    this.badgeView = vscode.window.createTreeView(BADGE_VIEW, { treeDataProvider });
    this.subscriptions = [
      this.waiting,
      this.tabs,
      this.badgeView,
      this.waiting.onDidChange(() => this.update()),
      folders.onDidChange(() => this.update()),
      folders.each((folder) => this.follow(folder)),
      team.onDidChange(() => this.update()),
      team.each((gateway) => this.follow(gateway)),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.update()),
    ];
  }

  /** Whether the person can see this server's requests now. */
  shows(source: Source): boolean {
    return this.view?.visible === true && source === this.shown;
  }

  /** Like `shows`, for approvals and questions, which a repository's checkouts share. */
  showsInboxOf(source: Source): boolean {
    return this.view?.visible === true && this.shown?.hasInboxOf(source) === true;
  }

  /** Opens the view at a section, a card or a tool. */
  async reveal(target: PanelTarget, source = this.shown): Promise<void> {
    this.target = target;
    this.choose(source);
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  /** Shows one approval in an editor tab, where a plan has room. */
  openTab(source: Source, approval: Approval): Promise<void> {
    return this.tabs.open(source, approval);
  }

  async resolveWebviewView(view: vscode.WebviewView): Promise<void> {
    // Loaded here, so that activation builds no schemas.
    const { answerRequests } = await import('./requests.ts');
    const subscriptions = [
      answerRequests(view.webview, {
        sources: () => this.sources,
        choose: (source) => this.choose(source),
        openTab: (source, approval) => this.openTab(source, approval),
        onReady: () => {
          this.isListening = true;
          this.update();
        },
      }),
      view.onDidChangeVisibility(() => (this.isListening &&= view.visible)),
    ];
    view.onDidDispose(() => {
      vscode.Disposable.from(...subscriptions).dispose();
      this.view = undefined;
      this.isListening = false;
      this.update();
    });
    loadPage(view.webview, this.dist);
    this.view = view;
    this.update();
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private get sources(): Source[] {
    const { gateway } = this.team;
    return gateway ? [gateway, ...this.folders.served] : this.folders.served;
  }

  private get shown(): Source | undefined {
    const { sources } = this;
    return sources.find((source) => source === this.chosen) ?? sources[0];
  }

  private follow(source: Source): vscode.Disposable[] {
    return [
      ...this.waiting.follow(source),
      source.onEvent((event) => {
        if (source === this.shown) this.push({ type: 'event', event });
      }),
    ];
  }

  private choose(source: Source | undefined): void {
    this.chosen = source;
    this.update();
  }

  private update(): void {
    this.tabs.follow(this.sources);
    const value = this.waiting.total;
    // A webview's badge is cleared by a value of 0.
    const badge = { value, tooltip: value === 0 ? '' : `${value} waiting for you` };
    this.badgeView.badge = this.view || value === 0 ? undefined : badge;
    if (this.view) this.view.badge = badge;

    if (!this.isListening) return;
    const folders = this.sources.map((source) => ({
      id: source.root,
      name: source.name,
      waiting: this.waiting.of(source),
    }));
    this.push({ type: 'host', host: { ...hostStateOf(this.shown), folders } });
    if (this.target) this.push({ type: 'reveal', target: this.target });
    this.target = undefined;
  }

  private push(message: Push): void {
    if (this.isListening) void this.view?.webview.postMessage(message);
  }
}
