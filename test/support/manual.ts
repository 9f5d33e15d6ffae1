import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from './workspace.ts';

const FENCED = /^ *```(\w*)\n([^]*?)^ *```$/gm;

export const PAGES = [
  'README.md',
  'examples/shop/README.md',
  ...readdirSync(join(PROJECT_ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export const textOf = (page: string) =>
  readFileSync(join(PROJECT_ROOT, page), 'utf8').replaceAll('\r\n', '\n');
export const proseOf = (page: string) => textOf(page).replace(FENCED, '');

/** The text of each `code span`. */
export const spansOf = (text: string) => [...text.matchAll(/`([^`\n]+)`/g)].map((match) => match[1]!);

export function blocksOf(page: string, language: string) {
  return [...textOf(page).matchAll(FENCED)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]!);
}

/** Each line of the page's `sh` blocks, without its comment. */
export function commandsOf(page: string) {
  const lines = blocksOf(page, 'sh').flatMap((block) => block.split('\n'));
  return lines.map((line) => line.replace(/\s+# .*/, '').trim()).filter(Boolean);
}

/** The rows of the table whose first heading is this one. */
export function tableOf(page: string, heading: string) {
  const tables = (proseOf(page).match(/(?:^\|.*\n)+/gm) ?? []).map((table) =>
    table
      .trim()
      .split('\n')
      .map((row) =>
        row
          .split(/(?<!\\)\|/)
          .slice(1, -1)
          .map((cell) => cell.trim()),
      ),
  );
  const table = tables.find(([headings]) => headings![0] === heading);
  assert.ok(table, `${page} has no table headed "${heading}".`);
  return table.slice(2);
}

/** The code spans in one column of a table. */
export const namesIn = (page: string, heading: string, column = 0) =>
  tableOf(page, heading).flatMap((row) => spansOf(row[column]!));
