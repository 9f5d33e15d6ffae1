import type { CheckDiagnostic } from './control/workshop.ts';

/** Counted from 0, without the line's indentation. */
export interface Span {
  readonly line: number;
  readonly start: number;
  readonly end: number;
}

const ROUTE = /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|TRACE) (\/\S*)/;

type Located = Pick<CheckDiagnostic, 'line' | 'place' | 'keyPath'>;

/** Where in a JSON or YAML text a diagnostic belongs: at its line, else at its place or its key path, else at the tool's name. */
export function locate(lines: readonly string[], diagnostic: Located): Span {
  const found = diagnostic.line === undefined ? lineOfKeys(lines, keysOf(diagnostic)) : diagnostic.line - 1;
  const line = Math.max(0, Math.min(found, lines.length - 1));
  const text = (lines[line] ?? '').trimEnd();
  return { line, start: text.length - text.trimStart().length, end: text.length };
}

/** From the outermost inward. */
function keysOf({ place, keyPath = ['name'] }: Located): string[] {
  const [, method, endpoint] = ROUTE.exec(place ?? '') ?? [];
  if (method && endpoint) return [endpoint, method.toLowerCase()];
  return place?.split(/[.[\]]+/).filter(Boolean) ?? keyPath;
}

/** Each key is sought below the one before it. One that is absent leaves the line at what holds it. */
function lineOfKeys(lines: readonly string[], keys: readonly string[]): number {
  let line = 0;
  for (const key of keys) {
    const spellings = [`"${key}"`, `'${key}'`, `${key}:`];
    const isKey = (text: string): boolean => spellings.some((one) => text.trimStart().startsWith(one));
    const below = lines.slice(line).findIndex(isKey);
    if (below === -1) break;
    line += below;
  }
  return line;
}
