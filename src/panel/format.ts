import type { JsonObject } from '../domain/json.ts';
import { count, oneLine } from '../domain/text.ts';
import { tryParse } from '../json/exact.ts';
import { indentJson } from '../json/text.ts';
import { MAX_LISTED } from './limits.ts';

export const figure = (amount: number): string => amount.toLocaleString('en-US');

export function duration(ms: number): string {
  return Math.round(ms) < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** `4:05`, or `1:04:05`. */
export function clock(seconds: number): string {
  const two = (amount: number): string => String(Math.floor(amount) % 60).padStart(2, '0');
  const start =
    seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`;
  return `${start}:${two(seconds)}`;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const DAY = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: 'numeric',
});

/** The time of day, with the date unless it is today's. */
export function moment(iso: string): string {
  const date = new Date(iso);
  if (Number.isNaN(date.getTime())) return iso;
  return (date.toDateString() === new Date().toDateString() ? TIME : DAY).format(date);
}

export function someOf(names: readonly string[]): string {
  const rest = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (rest > 0 ? ` and ${count(rest, 'other')}` : '');
}

export function sentenceCase(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replaceAll('_', ' ');
}

/** What became of an approval or a question, if that is known. */
export function describeSettled(settled: { status: string; decidedBy?: string } | undefined): string {
  if (!settled) return 'This waits for you no more.';
  const by = settled.decidedBy === undefined ? '' : ` by ${oneLine(settled.decidedBy)}`;
  return `${sentenceCase(settled.status)}${by}.`;
}

/** One argument to a line. Values stay JSON, so that none can pose as another argument. */
export function argumentLines(args: JsonObject): string {
  return Object.entries(args)
    .map(
      ([name, value]) => `${/^[\w.-]+$/.test(name) ? name : JSON.stringify(name)}: ${JSON.stringify(value)}`,
    )
    .join('\n');
}

/** Indents JSON as text, so that no number is rounded. A JSON string loses its quotes; other text stays. */
export function readableJson(text: string): string {
  const value = tryParse(text);
  if (value === undefined) return text;
  return typeof value === 'string' ? value : indentJson(text);
}

/** Whether lower-case text holds each of the words, in any order. */
export function matcherOf(words: string): (text: string) => boolean {
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => wanted.every((word) => text.includes(word));
}

/** A script tool's request without the tool's name, which is often as much as a narrow row shows. */
export const ownNameOf = (toolName: string): string => toolName.slice(toolName.indexOf('.') + 1);
