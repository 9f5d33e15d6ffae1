/** What an inline link or image, a link's definition, an autolink, and the chat's own tags each need unbroken. */
const LINK_JOINT = /(?<=\])[(:]|(?<=<[a-z][a-z\d+.-]{0,40}):|(?<=<\/?vscode)_/gi;
const LONGEST_JOINT = 42;
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;

/**
 * A model may repeat what an API told it, so its Markdown keeps its form but can hold no image, and no link
 * that hides its target. A space breaks each, in code too: no guess at what the renderer takes for code is needed.
 */
export class InertMarkdown {
  private written = '';
  private tail = '';

  push(chunk: string): string {
    const safe = (this.tail + chunk).replace(LINK_JOINT, ' $&').slice(this.tail.length);
    this.tail = (this.tail + safe).slice(-LONGEST_JOINT);
    this.written += safe;
    return safe;
  }

  /** Closes a code block that was left open, so that it does not swallow what follows. */
  end(): string {
    let open: string | undefined;
    for (const line of this.written.split('\n')) {
      const fence = FENCE.exec(line)?.[1];
      if (open === undefined) open = fence;
      else if (fence?.startsWith(open) && line.trim() === fence) open = undefined;
    }
    return open === undefined ? '\n\n' : `\n${open}\n\n`;
  }
}
