import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { systemCodeOf } from '../domain/errors.ts';
import { fileError } from './file-errors.ts';

export interface WriteOptions {
  /** By default, that of the file being replaced. */
  readonly mode?: number;
  /** Whether the write must also survive a power cut. Off by default. */
  readonly fsync?: boolean;
}

/** On Windows a rename fails while a virus scanner or another reader has either file open. */
const RENAME_PAUSES_MS = process.platform === 'win32' ? [5, 10, 20, 40, 80, 160, 320, 640] : [];
const HELD_OPEN = new Set(['EPERM', 'EACCES', 'EBUSY']);

/** A reader sees the old file or the new one, never a part. A link is replaced, not followed. */
export function writeAtomic(path: string, data: string | Uint8Array, options: WriteOptions = {}): void {
  const folder = dirname(path);
  const temporary = join(folder, `.${randomBytes(8).toString('hex')}.tmp`);
  try {
    fs.mkdirSync(folder, { recursive: true });
    const mode = options.mode ?? fs.statSync(path, { throwIfNoEntry: false })?.mode;
    fs.writeFileSync(temporary, data, { flag: 'wx', mode, flush: options.fsync });
    moveFile(temporary, path);
    if (options.fsync) syncFolder(folder);
  } catch (error) {
    if (fs.existsSync(temporary)) fs.rmSync(temporary, { force: true });
    throw fileError(error, `write ${path}`);
  }
}

export function writeJson(path: string, value: unknown, options?: WriteOptions): void {
  writeAtomic(path, `${JSON.stringify(value, undefined, 2)}\n`, options);
}

/** A rename that waits out Windows. */
export function moveFile(from: string, to: string): void {
  for (const pause of RENAME_PAUSES_MS) {
    try {
      return fs.renameSync(from, to);
    } catch (error) {
      if (!HELD_OPEN.has(systemCodeOf(error) ?? '')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  }
  fs.renameSync(from, to);
}

/** Makes new names in a folder survive a power cut. Windows and some network file systems cannot sync a folder. */
export function syncFolder(folder: string): void {
  if (process.platform === 'win32') return;
  const descriptor = fs.openSync(folder, 'r');
  try {
    fs.fsyncSync(descriptor);
  } catch (error) {
    if (!['EINVAL', 'ENOTSUP'].includes(systemCodeOf(error) ?? '')) throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}
