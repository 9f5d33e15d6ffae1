import { posix } from 'node:path';
import * as vscode from 'vscode';
import { InertMarkdown } from '../../agent/inert-markdown.ts';
import type { ChatOutput, Line, Offer, Span } from '../../agent/output.ts';
import type { Folders } from '../folders.ts';
import type { ServedFolder } from '../served-folder.ts';
import { codeSpan, markdownText, plainLabel } from '../ui/plain-text.ts';
import { chatButton } from './open.ts';
import { scanReport } from './scan-report.ts';

/** Writes the agent's reply to the editor's chat. */
export class EditorOutput implements ChatOutput {
  private markdown = new InertMarkdown();
  private lastLabel: Line = [];
  private isLabelFolded = false;

  constructor(
    private readonly stream: vscode.ChatResponseStream,
    private readonly signal: AbortSignal,
    private readonly folders: Folders,
    private readonly folder: () => ServedFolder | undefined,
  ) {}

  label(label: string, tool: string | undefined): void {
    this.lastLabel = [{ strong: label }, ...(tool === undefined ? [] : [' ', { code: tool }])];
    this.isLabelFolded = false;
    this.paragraph(...this.lastLabel);
  }

  /** A finished reply folds away all that came before its last step, so the label may be needed again. */
  end(): void {
    if (this.isLabelFolded && this.lastLabel.length > 0) this.paragraph(...this.lastLabel);
  }

  paragraph(...line: Line): void {
    this.write(`${markdownOf(line)}\n\n`);
  }

  list(rows: readonly Line[]): void {
    if (rows.length > 0) this.write(`${rows.map((row) => `- ${markdownOf(row)}\n`).join('')}\n`);
  }

  modelText(chunk: string): void {
    this.write(this.markdown.push(chunk));
  }

  endModelText(): void {
    this.write(this.markdown.end());
    this.markdown = new InertMarkdown();
  }

  progress(message: string, _tool?: string, awaitsApproval = false): void {
    this.isLabelFolded = true;
    const where = awaitsApproval ? ", in Forge's sidebar or its notification" : '';
    if (!this.signal.aborted) this.stream.progress(`${markdownText(message + where)}…`);
  }

  files(paths: readonly string[]): void {
    const root = this.folder()?.workspace.uri;
    if (!root || paths.length === 0 || this.signal.aborted) return;
    this.paragraph('Files:');
    // A link shows only the file's name, which a tool's files share.
    for (const path of paths) {
      const label = path.endsWith('.js') ? 'script' : posix.basename(posix.dirname(path));
      this.write(`- ${markdownText(label)}: `);
      this.stream.anchor(vscode.Uri.joinPath(root, path));
      this.write('\n');
    }
    this.write('\n');
  }

  buttons(offers: readonly Offer[]): void {
    for (const offer of offers)
      this.stream.button(chatButton({ ...offer, label: plainLabel(offer.label) }, this.folder()?.workspace));
  }

  /** Reports the coverage of every served folder. */
  async coverage(): Promise<void> {
    const { folders, signal } = this;
    if (folders.served.length === 0) await folders.pick();
    for (const folder of folders.served) {
      this.progress('Reading the API spec');
      const found = await folder.call('scan', {}, { signal });
      if (folders.served.length > 1) this.write(`### ${markdownText(folder.workspace.name)}\n\n`);
      this.write(scanReport(found));
    }
  }

  /** The stream throws once the editor has closed it, which it does soon after a stop. */
  private write(markdown: string): void {
    if (!this.signal.aborted) this.stream.markdown(markdown);
  }
}

const markdownOf = (line: Line): string => line.map(spanOf).join('').trim();

function spanOf(span: Span): string {
  if (typeof span !== 'string')
    return 'code' in span ? codeSpan(span.code) : `**${markdownText(span.strong)}**`;
  return `${span.startsWith(' ') ? ' ' : ''}${markdownText(span)}${span.endsWith(' ') ? ' ' : ''}`;
}
