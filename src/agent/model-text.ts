import { revealHidden } from '../domain/text.ts';

const MARKER = '[STAGE_COMPLETE]';
/** All but the joiners and selectors with which emoji and several scripts are written. */
const MAYBE_HIDDEN = /(?:(?!\u200C|\u200D|\uFE0F)[^ -~])+/g;

/** A model's streamed text as a person may see it: without the marker, and with hidden characters spelled out. */
export class ModelText {
  shown = '';
  hadMarker = false;
  /** Beginnings of the marker, one inside the other: removing one marker can complete another around it. */
  private readonly begun: string[] = [];
  private halfOfPair = '';

  constructor(private readonly onShown: (chunk: string) => void) {}

  push(chunk: string): void {
    let text = '';
    for (const character of chunk.replaceAll('\r', '')) {
      const start = character === '[' ? character : (this.begun.pop() ?? '') + character;
      if (start === MARKER) this.hadMarker = true;
      else if (MARKER.startsWith(start)) this.begun.push(start);
      else text += this.begun.splice(0).join('') + start;
    }
    this.show(text);
  }

  end(): void {
    this.show(this.begun.splice(0).join(''));
  }

  private show(more: string): void {
    const text = this.halfOfPair + more;
    this.halfOfPair = /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.slice(-1) : '';
    const whole = text.slice(0, text.length - this.halfOfPair.length).replace(MAYBE_HIDDEN, revealHidden);
    const visible = this.shown === '' ? whole.trimStart() : whole;
    this.shown += visible;
    if (visible) this.onShown(visible);
  }
}
