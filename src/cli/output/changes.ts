import { structuredPatch } from 'diff';
import { areMany, whatItGets } from '../../domain/changes.ts';
import { leadOf, listsOf, outlineOf, type OutlineSection } from '../../domain/outline.ts';
import { oneLine, revealHidden } from '../../domain/text.ts';
import type { Change, Exposure } from '../../domain/trust.ts';
import { DIFF_TIMEOUT_MS } from '../limits.ts';
import { warning } from './diagnostics.ts';
import { abridged, paragraphs, section, table } from './layout.ts';
import { style } from './streams.ts';

/** What `trust` shows: many changes as an outline, and a few as their diffs. A plain draft is counted unless `inFull`. */
export function describeTrust(
  changes: readonly Change[],
  exposures: readonly Exposure[],
  inFull: boolean,
): string[] {
  const paint = ({ title, lines, isWarning }: OutlineSection): string[] => [
    style.bold(isWarning ? style.yellow(title) : title),
    ...lines,
  ];
  if (areMany(changes) && !inFull) return paragraphs(...outlineOf(changes, exposures).map(paint));
  const listed = new Set(listsOf(changes).flatMap((list) => list.changes));
  const rest = changes.filter((change) => !listed.has(change) && (inFull || change.problem !== undefined));
  // A file that cannot be read has nothing to show but its error, which leads.
  const diffs = [...listed, ...rest.filter(({ after }) => after !== '')];
  return paragraphs(
    ...leadOf(changes, exposures).map(paint),
    ...diffs.map((change) => describeChange({ ...change, problem: undefined })),
  );
}

/** All that a person reads before they promote tools. */
export function describeReview(changes: readonly Change[], exposures: readonly Exposure[]): string[] {
  return paragraphs(
    ...changes.map(describeChange),
    changes.length > 1 ? section('In short', digestOf(changes)) : [],
    describeExposures(exposures),
    // After thousands of lines of diffs, only the end is on the screen.
    changes.flatMap(({ file, caution }) => (caution ? [warning(`${file}: ${caution}`)] : [])),
  );
}

/** A change, with its whole diff. */
export function describeChange({ file, summary, before, after, problem }: Change): string[] {
  return [
    `${style.bold(oneLine(file))}  ${oneLine(summary)}`,
    ...describeDiff(before, after),
    ...(problem === undefined ? [] : [`  ${style.red('Cannot be accepted:')} ${oneLine(problem)}`]),
  ];
}

export function describeDiff(before: string, after: string): string[] {
  return diffLines(before, after).map((line) => `  ${paintLine(revealHidden(line))}`);
}

/** What stands between a tool's JSON and its script, whose text may look like any JSON. */
const SCRIPT_HEADING = /^\/\/ /m;

/** A line for each change. Only the list of new reads is cut short. */
export function digestOf(changes: readonly Change[]): string[] {
  const isNewRead = ({ kind, before, after, caution }: Change): boolean =>
    kind === 'tool' &&
    caution === undefined &&
    before === '' &&
    /^ {2}"risk": "LOW"/m.test(after) &&
    !SCRIPT_HEADING.test(after);
  const rows = (some: readonly Change[]): string[][] => some.map(({ name, summary }) => [name, summary]);
  const list = (some: readonly Change[]): string[] => table(rows(some), { indent: true });
  return [
    ...list(changes.filter((change) => !isNewRead(change))),
    ...abridged(changes.filter(isNewRead), list, 'all LOW'),
  ];
}

function diffLines(before: string, after: string): string[] {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const asText = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');
  const patch = structuredPatch('', '', asText(old), asText(fresh), '', '', {
    context: 3,
    timeout: DIFF_TIMEOUT_MS,
  });
  if (!patch) return [...old.map((line) => `-${line}`), ...fresh.map((line) => `+${line}`)];
  return patch.hunks.flatMap((hunk, index) => (index ? ['…', ...hunk.lines] : hunk.lines));
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

function paintLine(line: string): string {
  if (line.startsWith('+')) return style.green(line);
  return line.startsWith('-') ? style.red(line) : style.dim(line);
}

/** Each origin that calls go to, with the secrets that it gets. */
export function describeExposures(exposures: readonly Exposure[]): string[] {
  const rows = exposures.map((exposure) => [exposure.api, exposure.origin, whatItGets(exposure)]);
  return section('Where calls go', table(rows, { indent: true }));
}
