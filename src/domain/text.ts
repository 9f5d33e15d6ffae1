import { closest, distance } from 'fastest-levenshtein';

const LONGEST_NAME = 200;

/** The known name that `name` was most likely meant to be, if any is close. */
export function nearest(name: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || name.length > LONGEST_NAME) return undefined;
  const wanted = name.toLowerCase();
  const lowered = known.map((one) => one.toLowerCase());
  const best = closest(wanted, lowered);
  const isClose = distance(wanted, best) <= Math.max(2, Math.max(wanted.length, best.length) / 2);
  return isClose ? known[lowered.indexOf(best)] : undefined;
}

/** ` Did you mean "x"?`, or nothing. */
export function didYouMean(name: string, known: readonly string[]): string {
  const guess = nearest(name, known);
  return guess === undefined ? '' : ` Did you mean "${guess}"?`;
}

const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out control, invisible and direction-changing characters, so that a reader sees what a model would. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `<U+${hex.padStart(4, '0')}>`;
  });
}

/** Invisible characters where they are spelling. Each stands alone, since a run of them could carry a message. */
const SPELLING = [
  /(?<=\p{Extended_Pictographic})[\uFE0E\uFE0F]|(?<=[\d#*])\uFE0F(?=\u20E3)/u,
  /(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D(?=\p{Extended_Pictographic})/u,
  /(?<=[\p{Ideographic}\p{Script=Mongolian}])(?<!\p{DI})\p{Variation_Selector}/u,
  /(?<=[\p{L}\p{M}])(?<![\p{ASCII}\p{DI}])\p{Join_Control}|(?<!\p{DI})\p{Join_Control}(?=\p{Script=Arabic})/u,
  /\r(?=\n)/u,
];
export const ANY_SPELLING = new RegExp(SPELLING.map(({ source }) => source).join('|'), 'gu');

/** Outside text made safe for one line of a terminal, a log or a notification. */
export function oneLine(text: string, maxLength = Infinity): string {
  return shorten(revealHidden(text.replace(/\s+/g, ' ').trim()), maxLength);
}

export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** A whole number with commas. Not `toLocaleString`, whose first use loads megabytes of locale data. */
export function grouped(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(amount)} ${amount === 1 ? noun : plural}`;
}

/** Never 0% while there is some, nor 100% while some is missing. */
export function percent(part: number, whole: number): string {
  if (part === 0 || part === whole) return part === 0 ? '0%' : '100%';
  return `${Math.min(99, Math.max(1, Math.round((100 * part) / whole)))}%`;
}

/** Orders by code unit, so that the order is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** Words to end a phrase with, or none where there are no profiles. */
export function underWhich({ profile }: { readonly profile?: string | null }): string {
  return profile ? ` under the profile ${profile}` : '';
}
