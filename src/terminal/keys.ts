import { ForgeError } from '../domain/errors.ts';
import { NAMED_KEYS, type KeyPress } from '../domain/terminal.ts';
import { oneLine } from '../domain/text.ts';

const KEYS = new Map<string, string>([
  ...NAMED_KEYS.map((key) => [key.toLowerCase(), key] as const),
  ...Object.entries({
    return: 'Enter',
    esc: 'Escape',
    bspace: 'Backspace',
    del: 'Delete',
    pgup: 'PageUp',
    pgdn: 'PageDown',
  }),
]);

const MODIFIED = /^(?<modifiers>(?:(?:ctrl|control|c|alt|meta|option|m|shift|s)[-+])*)(?<key>.+)$/i;
const PRINTABLE = /^[!-~]$/;
const HAS_CONTROL_CODE = /^[a-z@[\\\]^_]$/i;

/** Reads a key as people write it: `Ctrl-C`, `ctrl+c`, `C-c`, `^C`, `Up`, `ArrowUp`, `q`. */
export function parseKey(written: string): KeyPress {
  const { modifiers = '', key = '' } = MODIFIED.exec(written.replace(/^\^(?=.$)/, 'C-'))?.groups ?? {};
  const held = (initials: RegExp): boolean => modifiers.split(/[-+]/).some((word) => initials.test(word));
  const press = { ctrl: held(/^c/i), alt: held(/^[amo]/i), shift: held(/^s/i) };

  const named = key === ' ' ? 'Space' : KEYS.get(key.toLowerCase().replace(/^arrow|[ _]/g, ''));
  if (named) return { ...press, key: named };
  if (press.ctrl && HAS_CONTROL_CODE.test(key)) return { ...press, shift: false, key: key.toLowerCase() };
  if (!press.ctrl && PRINTABLE.test(key)) {
    return { ...press, shift: false, key: press.shift ? key.toUpperCase() : key };
  }
  throw new ForgeError('invalid', `"${oneLine(written, 40)}" is not a key.`, {
    fix: `Give one character or one of ${NAMED_KEYS.join(', ')}, with Ctrl-, Alt- or Shift- before it if need be. Words go in "text".`,
  });
}

export function nameOfKey({ key, ctrl, alt, shift }: KeyPress): string {
  const shown = ctrl && key.length === 1 ? key.toUpperCase() : key;
  return [ctrl && 'Ctrl', alt && 'Alt', shift && 'Shift', shown].filter(Boolean).join('-');
}

const ESC = '\x1b';
const CHARACTERS: Record<string, string> = {
  Enter: '\r',
  Tab: '\t',
  Escape: ESC,
  Space: ' ',
  Backspace: '\x7f',
};
const LETTERED: Record<string, string> = {
  Up: '[A',
  Down: '[B',
  Right: '[C',
  Left: '[D',
  Home: '[H',
  End: '[F',
  F1: 'OP',
  F2: 'OQ',
  F3: 'OR',
  F4: 'OS',
};
const NUMBERED: Record<string, number> = {
  Insert: 2,
  Delete: 3,
  PageUp: 5,
  PageDown: 6,
  F5: 15,
  F6: 17,
  F7: 18,
  F8: 19,
  F9: 20,
  F10: 21,
  F11: 23,
  F12: 24,
};

/** What xterm sends for a key. */
export function codeOfKey({ key, ctrl, alt, shift }: KeyPress): string {
  const modifier = 1 + Number(shift) + 2 * Number(alt) + 4 * Number(ctrl);
  const [lettered, numbered] = [LETTERED[key], NUMBERED[key]];
  if (lettered) return modifier === 1 ? ESC + lettered : `${ESC}[1;${modifier}${lettered.slice(1)}`;
  if (numbered) return `${ESC}[${numbered}${modifier === 1 ? '' : `;${modifier}`}~`;
  if (key === 'Tab' && shift) return `${ESC}[Z`;

  const character = CHARACTERS[key] ?? key;
  const controlled = key === 'Backspace' ? '\b' : String.fromCharCode(character.charCodeAt(0) & 0x1f);
  return (alt ? ESC : '') + (ctrl ? controlled : character);
}
