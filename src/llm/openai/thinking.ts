const OPEN = '<think>';
const CLOSE = '</think>';

/** Drops white space at a text's start, and the `<think>` block with which a local reasoning model begins. */
export class ThinkingFilter {
  private held = '';
  private state: 'start' | 'thinking' | 'answer' = 'start';

  push(chunk: string): string {
    if (this.state === 'answer') return chunk;
    this.held += chunk;
    if (this.state === 'start') {
      this.held = this.held.trimStart();
      if (this.held.startsWith(OPEN)) this.state = 'thinking';
      else return OPEN.startsWith(this.held) ? '' : this.release(0);
    }
    const end = this.held.indexOf(CLOSE);
    if (end !== -1) return this.release(end + CLOSE.length);
    this.held = this.held.slice(-CLOSE.length);
    return '';
  }

  end(): string {
    return this.state === 'start' ? this.release(0) : '';
  }

  private release(from: number): string {
    this.state = 'answer';
    return this.held.slice(from);
  }
}
