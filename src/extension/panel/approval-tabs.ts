import * as vscode from 'vscode';
import type { Approval } from '../../domain/approval.ts';
import type { Push } from '../../domain/panel.ts';
import { oneLine } from '../../domain/text.ts';
import type { Source } from '../source.ts';
import { hostStateOf, loadPage } from './page.ts';

interface Tab {
  readonly panel: vscode.WebviewPanel;
  readonly source: Source;
  readonly update: () => void;
}

/** Editor tabs that each show one approval. A tab reaches only its own server, whichever the sidebar shows. */
export class ApprovalTabs implements vscode.Disposable {
  private readonly tabs = new Map<string, Tab>();

  constructor(private readonly dist: vscode.Uri) {}

  async open(source: Source, approval: Approval): Promise<void> {
    // Loaded here, so that activation builds no schemas.
    const { answerRequests } = await import('./requests.ts');
    const { factsOf } = await import('../../domain/approval.ts');
    const { id } = approval;
    const known = this.tabs.get(id);
    if (known) return known.panel.reveal();

    const { action, subject } = factsOf(approval);
    const title = oneLine(source.qualify(`${action}: ${subject}`));
    // A page that was dropped while hidden would lose the person's place, and miss who decided.
    const options = { retainContextWhenHidden: true, enableFindWidget: true };
    const panel = vscode.window.createWebviewPanel(
      'forge.approval',
      title,
      vscode.ViewColumn.Active,
      options,
    );
    const push = (message: Push): void => void panel.webview.postMessage(message);
    const update = (): void =>
      push({ type: 'host', host: { ...hostStateOf(source), folders: [], approval: id } });
    const subscriptions = [
      answerRequests(panel.webview, { sources: () => [source], onReady: update }),
      source.onEvent((event) => {
        if (event.type === 'approval' && event.approval.id === id) push({ type: 'event', event });
      }),
    ];
    panel.onDidDispose(() => {
      vscode.Disposable.from(...subscriptions).dispose();
      this.tabs.delete(id);
    });
    this.tabs.set(id, { panel, source, update });
    panel.iconPath = new vscode.ThemeIcon('shield');
    loadPage(panel.webview, this.dist);
  }

  /** Tells each tab its server's state, and closes those whose server has left the window. */
  follow(sources: readonly Source[]): void {
    for (const { panel, source, update } of this.tabs.values()) {
      if (sources.includes(source)) update();
      else panel.dispose();
    }
  }

  dispose(): void {
    this.follow([]);
  }
}
