import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemCodeOf } from '../../domain/errors.ts';
import { OWNER_ONLY } from '../../workspace/state.ts';

export const SNAPSHOT = 'forge.sqlite';
export const PREVIOUS_SNAPSHOT = 'forge.previous.sqlite';
export const ARCHIVES = 'archives';
export const DAMAGED_FOLDER = 'damaged';

export type JournalKind = 'records' | 'calls';

/** The journals of a generation hold what happened after the snapshot of that generation. */
export function journalPath(folder: string, kind: JournalKind, generation: number): string {
  return join(folder, `${kind}-${generation}.journal`);
}

export function journalsIn(folder: string): { path: string; generation: number }[] {
  return namesIn(folder).flatMap((name) => {
    const generation = /^(?:records|calls)-(\d{1,15})\.journal$/.exec(name)?.[1];
    return generation === undefined ? [] : [{ path: join(folder, name), generation: Number(generation) }];
  });
}

export function makeFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

export function unlessMissing<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export function readBytes(path: string): Buffer | undefined {
  return unlessMissing(() => readFileSync(path));
}

export function namesIn(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

/** Writes a file that is about to be renamed into place. A failure gives the space back. */
export function writeTempFile(path: string, bytes: Uint8Array): void {
  try {
    writeFileSync(path, bytes, { mode: OWNER_ONLY, flush: true });
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  }
}

/** JSON, as text or as UTF-8. */
export type Line = string | Buffer;

/** Fresh memory for every write would cost more than the encoding does. */
const scratch = Buffer.allocUnsafeSlow(1024 * 1024);
export const MAX_BYTES_PER_CHARACTER = 3;

/**
 * The texts as lines of UTF-8, which are good only until the next call.
 * Each line starts with `margin` bytes, which `fill` writes when it is given the line.
 */
export function encodeLines(texts: readonly Line[], margin = 0, fill?: (line: Buffer) => void): Buffer {
  const roomFor = (text: Line): number =>
    text.length * (typeof text === 'string' ? MAX_BYTES_PER_CHARACTER : 1);
  const most = texts.reduce((sum, text) => sum + margin + roomFor(text) + 1, 0);
  const bytes = most <= scratch.length ? scratch : Buffer.allocUnsafe(most);
  let end = 0;
  for (const text of texts) {
    const start = end;
    end += margin;
    end += typeof text === 'string' ? bytes.write(text, end) : text.copy(bytes, end);
    fill?.(bytes.subarray(start, end));
    bytes[end++] = 0x0a;
  }
  return bytes.subarray(0, end);
}
