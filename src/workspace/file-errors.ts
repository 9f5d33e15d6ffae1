import { ForgeError, messageOf, systemCodeOf } from '../domain/errors.ts';

const DENIED = ['permission is denied', 'Check its owner and its permissions.'] as const;
const CAUSES: Record<string, readonly [cause: string, fix: string]> = {
  EACCES: DENIED,
  EPERM: DENIED,
  EROFS: ['the file system is read-only', 'Use a place that can be written.'],
  ENOSPC: ['the disk is full', 'Free some space and try again.'],
  EDQUOT: ['the disk quota is used up', 'Free some space and try again.'],
  EFBIG: ['it may not grow any larger', 'Free some space, or raise the limit on the size of files.'],
  EBUSY: ['another program holds it', 'Close that program and try again.'],
  EISDIR: ['it is a folder', 'Move the folder away.'],
  ENOTDIR: ['a part of its path is a file', 'Move that file away.'],
  EEXIST: ['a part of its path is a file', 'Move that file away.'],
};

/** A system error in plain words. `action` completes "Forge cannot …". */
export function fileError(error: unknown, action: string, fix?: string): ForgeError {
  if (error instanceof ForgeError) return error;
  const [cause, usualFix] = CAUSES[systemCodeOf(error) ?? ''] ?? [messageOf(error)];
  return new ForgeError('unavailable', `Forge cannot ${action}: ${cause}.`, { fix: fix ?? usualFix });
}

export function stateFolderError(error: unknown, stateDir: string): ForgeError {
  const isFull = ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(systemCodeOf(error) ?? '');
  const fix = isFull ? undefined : 'Make it writable, or set FORGE_HOME to a local folder that is.';
  return fileError(error, `use its state folder ${stateDir}`, fix);
}

export function isMissing(error: unknown): boolean {
  const code = systemCodeOf(error);
  return code === 'ENOENT' || code === 'ENOTDIR';
}
