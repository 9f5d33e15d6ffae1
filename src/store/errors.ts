import { ForgeError } from '../domain/errors.ts';

export function newerFormatError(what: string, format?: { found: number; known: number }): ForgeError {
  const which = format ? ` (format ${format.found}; this one reads up to ${format.known})` : '';
  return new ForgeError('unavailable', `A newer Forge wrote ${what}${which}. It was left untouched.`, {
    fix: 'Update Forge.',
  });
}

export function notEmptyError(): ForgeError {
  return new ForgeError('conflict', 'The store already holds data, so nothing was imported.', {
    fix: 'Import into a new database or a new state folder.',
  });
}

export function closedError(): ForgeError {
  return new ForgeError('unavailable', 'The store is closed.');
}
