export interface LineSplitter {
  readonly feed: (chunk: string) => void;
  /** Hands over what follows the last line break. */
  readonly end: () => void;
}

/** Gives `undefined` for a line that is too long, without keeping all of it. Only `\n` ends a line, as JSON may hold U+2028. */
export function splitLines(maxLength: number, onLine: (line: string | undefined) => void): LineSplitter {
  let line: string | undefined = '';
  const add = (part: string): void => {
    line = line === undefined || line.length + part.length > maxLength ? undefined : line + part;
  };
  const end = (): void => {
    const whole = line;
    line = '';
    onLine(whole);
  };
  const feed = (chunk: string): void => {
    let start = 0;
    for (let stop; (stop = chunk.indexOf('\n', start)) !== -1; start = stop + 1) {
      add(chunk.slice(start, stop));
      end();
    }
    add(chunk.slice(start));
  };
  return { feed, end };
}

interface Corkable {
  readonly writableCorked: number;
  cork(): void;
  uncork(): void;
}

/** Holds what is written until the code that is ready has run, so that its lines leave in one system call. */
export function gathering<Stream extends Corkable>(stream: Stream): Stream {
  if (stream.writableCorked === 0) {
    stream.cork();
    process.nextTick(() => stream.uncork());
  }
  return stream;
}
