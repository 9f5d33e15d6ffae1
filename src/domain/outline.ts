// A review of many changes, in the order that a person should read it. The terminal and the editor show the same lines.
import { whatItGets } from './changes.ts';
import { RISK_LEVELS } from './risk.ts';
import { count, grouped, oneLine } from './text.ts';
import type { Change, ChangeGroup, Exposure } from './trust.ts';

export interface OutlineSection {
  readonly title: string;
  /** Each is safe to show, whatever the files hold. */
  readonly lines: string[];
  /** The changes whose diffs belong to it. */
  readonly changes: readonly Change[];
  readonly isWarning?: boolean;
}

const WIDTH = 96;
const INDENT = '  ';
const DEEPER = INDENT + INDENT;
/** A longer list of what may be drafts gives their names and risks, without a line for each one's route. */
const MAX_ROUTES = 20;

/** In the order in which they are shown. */
const LISTS: [ChangeGroup, string][] = [
  ['widened', 'May do more than before'],
  ['returning', 'Back from retirement'],
  ['altered', 'Changed in other ways'],
  ['reworded', 'Reworded'],
  ['narrowed', 'Stricter than before'],
  ['removed', 'No longer served'],
  ['script', 'New scripts'],
  ['edited', 'New, and edited since they were drafted'],
  ['handwritten', 'New, and not in the spec'],
  ['relayed', 'New, and relayed to another server'],
  ['new', 'New, and not compared with a spec'],
];

export function outlineOf(changes: readonly Change[], exposures: readonly Exposure[]): OutlineSection[] {
  return [...leadOf(changes, exposures), ...listsOf(changes)];
}

/** What matters most: origins and secrets, commands, warnings, and the count of plain drafts. */
export function leadOf(changes: readonly Change[], exposures: readonly Exposure[]): OutlineSection[] {
  const settings = changes.filter(({ kind }) => kind === 'config');
  const exposed = (title: string, areCommands: boolean): OutlineSection => {
    const some =
      settings.length > 0 ? exposures.filter(({ isCommand = false }) => isCommand === areCommands) : [];
    return {
      title,
      changes: [],
      lines: columns(some.map((one) => [one.api, one.origin, whatItGets(one)])),
    };
  };
  const refused = changes.filter(({ problem }) => problem !== undefined);
  const cautioned = changes.filter(({ caution }) => caution !== undefined);
  const drafts = changes.filter(({ group, problem }) => group === 'drafted' && problem === undefined);
  return [
    exposed('Where calls go', false),
    exposed('Commands that run on this machine', true),
    { ...listed('Cannot be accepted', refused, ({ problem = '' }) => [problem]), isWarning: true },
    { ...listed('Warnings', cautioned, ({ caution = '' }) => [caution]), isWarning: true },
    {
      title: titled('New, and exactly as drafted from the spec', drafts),
      changes: drafts,
      lines: countsOf(drafts),
    },
  ].filter(({ lines }) => lines.length > 0);
}

/** Every change that can be accepted and is not a plain draft, by name. */
export function listsOf(changes: readonly Change[]): OutlineSection[] {
  const valid = changes.filter(({ problem }) => problem === undefined);
  const settings = valid.filter(({ kind }) => kind === 'config');
  const skills = valid.filter(({ kind }) => kind === 'skill');
  const locks = valid.filter(({ kind }) => kind === 'lock');
  const tools = LISTS.map(([wanted, title]) => {
    const some = valid.filter(({ group }) => group === wanted);
    const hasRoom = some.length <= MAX_ROUTES || (wanted !== 'new' && wanted !== 'edited');
    const [reason, ...others] = new Set(some.map((change) => change.reason));
    if (wanted !== 'new' || reason === undefined || others.length > 0)
      return listed(title, some, (change) => notesOn(change, hasRoom));
    // One spec that cannot be read is one error.
    const list = listed(title, some, (change) => notesOn({ ...change, reason: undefined }, hasRoom));
    return { ...list, lines: [INDENT + oneLine(reason), ...list.lines] };
  });
  return [
    {
      title: 'Settings',
      changes: settings,
      lines: settings.flatMap(({ edits = [] }) => edits.map((edit) => INDENT + oneLine(edit))),
    },
    ...tools,
    listed('Skills', skills, ({ summary, edits = [] }) => [summary, ...edits]),
    {
      ...listed('', locks, ({ summary, after }) => [summary, ...after.split('\n').filter(Boolean)]),
      title: 'The lock file',
    },
  ].filter((section) => section.changes.length > 0);
}

/** The whole outline as plain text. */
export function outlineLines(sections: readonly OutlineSection[]): string[] {
  return sections.flatMap(({ title, lines }) => [title, ...lines, '']);
}

function notesOn({ before, target, reason, edits = [] }: Change, hasRoom: boolean): string[] {
  const facts = before === '' && target && (hasRoom ? `${target.route}, ${target.risk}.` : `${target.risk}.`);
  return [[facts, reason].filter(Boolean).join(' '), ...edits].filter(Boolean);
}

const titled = (title: string, changes: readonly Change[]): string => `${title} (${grouped(changes.length)})`;

/** Changes with the same notes share them, so that one edit to 200 tools is read once. The rarest notes come first. */
function listed(
  title: string,
  changes: readonly Change[],
  notesOf: (change: Change) => string[],
): OutlineSection {
  const alike = new Map<string, { notes: string[]; names: string[] }>();
  for (const change of changes) {
    const notes = notesOf(change).map((note) => oneLine(note));
    const key = notes.join('\n');
    if (!alike.has(key)) alike.set(key, { notes, names: [] });
    alike.get(key)?.names.push(oneLine(change.name));
  }
  const lines = [...alike.values()]
    .sort((a, b) => a.names.length - b.names.length)
    .flatMap(({ notes, names }) => {
      const [only] = names;
      const subject = `${INDENT}${names.length === 1 ? only : count(names.length, changes[0]?.kind ?? 'tool')}:`;
      const head =
        notes.length === 1 ? [`${subject} ${notes[0]}`] : [subject, ...notes.map((note) => DEEPER + note)];
      return names.length === 1 ? head : [...head, ...wrapped(names)];
    });
  return { title: titled(title, changes), changes, lines };
}

function wrapped(names: readonly string[]): string[] {
  const lines: string[] = [];
  for (const [index, name] of names.entries()) {
    const word = index < names.length - 1 ? `${name},` : name;
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(DEEPER + word);
  }
  return lines;
}

/** A row for each API, and a column for each risk. */
function countsOf(drafts: readonly Change[]): string[] {
  const targets = drafts.flatMap(({ target }) => target ?? []);
  const apis = [...new Set(targets.map(({ api }) => api))];
  const row = (label: string, some: typeof targets): string[] => [
    label,
    ...RISK_LEVELS.map((level) => grouped(some.filter(({ risk }) => risk === level).length)),
  ];
  const rows = apis.map((name) =>
    row(
      name,
      targets.filter(({ api }) => api === name),
    ),
  );
  if (rows.length === 0) return [];
  return columns([['API', ...RISK_LEVELS], ...rows, ...(rows.length > 1 ? [row('in all', targets)] : [])]);
}

function columns(rows: readonly string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell)));
  const widthOf = (column: number): number =>
    Math.min(WIDTH / 2, Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) =>
    (INDENT + row.map((cell, column) => cell.padEnd(widthOf(column))).join(INDENT)).trimEnd(),
  );
}
