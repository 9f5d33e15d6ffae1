import { Option } from 'commander';
import { RUN_PAGE_SIZE, type CallRow } from '../../domain/call.ts';
import { ForgeError } from '../../domain/errors.ts';
import {
  codeOf,
  entriesOf,
  isRun,
  nameOf,
  readPage,
  readRuns,
  tallyOf,
  type LogEntry,
  type ReadCalls,
  type Run,
} from '../../domain/runs.ts';
import { grouped, oneLine } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { defineCommand, wholeNumber, type Report } from '../command.ts';
import { PROGRAM } from '../constants.ts';
import { CALLS_PER_SCRIPT } from '../limits.ts';
import { localTime, next, paragraphs, quoted, table, type TableCell } from '../output/layout.ts';
import { style, type Paint } from '../output/streams.ts';

const HEADING = ['TIME', 'TOOL', 'OUTCOME', 'HTTP', 'TOOK', 'CALLER', 'PROFILE', 'DETAIL'];
const DETAIL_LENGTH = 160;
const TOOL_COLUMN = ' '.repeat('2026-03-01 14:05:09  '.length);

interface LogOptions {
  tool?: string;
  run?: string;
  limit: number;
}

export const log = defineCommand<LogOptions>({
  name: 'log',
  summary: 'Show calls, newest first',
  details:
    'Archived calls are included. A script counts as one call, and a few of its reads and writes stand beneath it. With --json each of those is a row of its own, and each row also holds its whole input and output.',
  options: [
    new Option('--tool <name>', 'only calls of this tool'),
    new Option('--run <id>', 'one script with all its calls').conflicts(['tool', 'limit']),
    new Option('--limit <n>', 'how many to show').argParser(wholeNumber(1)).default(50),
  ],
  examples: ['log', 'log --tool create_order --limit 5 --json'],
  async run({ session, options: { tool, run, limit, json } }) {
    const read: ReadCalls = async (query) => (await session.call('log', query)).calls;
    if (run !== undefined) return showRun(read, run);
    if (json) return { json: await read({ tool, limit }), lines: () => [] };
    const entries = await readEntries(read, tool, limit);
    const none = tool === undefined ? 'No calls yet.' : `No calls of ${oneLine(tool)} yet.`;
    return {
      json: entries,
      lines: () =>
        entries.length === 0
          ? [none, next('call <tool> [name=value…]', 'make one')]
          : describe(entries, (calls) => someOf(calls, tool)),
    };
  },
});

async function showRun(read: ReadCalls, runId: string): Promise<Report> {
  // A server from before scripts ignores the filter, so its answer is checked.
  const [first] = await read({ runId, limit: 1 });
  if (first?.run_id !== runId) {
    throw new ForgeError('not_found', `The log has no run "${oneLine(runId)}".`, {
      fix: `Give a whole run_id, as "${PROGRAM} log --json" shows it.`,
    });
  }
  const calls = await readRuns(read, [runId], {});
  const runs = entriesOf(calls).filter(isRun);
  const code = runs.flatMap((run) => codeOf(run) ?? []).flatMap(quoted);
  return {
    json: calls,
    lines: () =>
      paragraphs(
        code,
        describe(runs, (all) => all),
      ),
  };
}

async function readEntries(read: ReadCalls, tool: string | undefined, limit: number): Promise<LogEntry[]> {
  const rows = new Map<number, CallRow>();
  let entries: LogEntry[] = [];
  let before: number | undefined;
  do {
    const page = await readPage(read, { tool, before, limit: before === undefined ? limit : RUN_PAGE_SIZE });
    for (const row of page.rows) rows.set(row.id, row);
    entries = entriesOf(rows.values());
    before = page.next;
  } while (before !== undefined && entries.length < limit);
  return entries.slice(0, limit);
}

/** Those of the tool that was asked for, and of these first the ones that failed, then writes. They keep their order. */
function someOf(calls: readonly CallRow[], tool: string | undefined): readonly CallRow[] {
  const ofTool = calls.filter(({ tool_name }) => tool_name === tool);
  const rank = (call: CallRow): number =>
    call.run_part === 'preview' ? 3 : call.outcome !== 'ok' ? 0 : call.run_part === 'write' ? 1 : 2;
  const ranked = (ofTool.length > 0 ? ofTool : calls).toSorted((a, b) => rank(a) - rank(b));
  const shown = new Set(ranked.slice(0, CALLS_PER_SCRIPT));
  return calls.filter((call) => shown.has(call));
}

type Choose = (calls: readonly CallRow[]) => readonly CallRow[];

function describe(entries: readonly LogEntry[], choose: Choose): string[] {
  const rows: TableCell[][] = [];
  // By the line that each follows. They stand outside the table, which would grow wider for them or cut their ids.
  const notes = new Map<number, string>();
  for (const entry of entries) {
    if (!isRun(entry)) {
      rows.push(cellsOf(entry));
      continue;
    }
    const shown = choose(entry.calls);
    const rest = entry.calls.length - shown.length;
    const last = rest === 0 ? shown.at(-1) : undefined;
    rows.push(cellsOfRun(entry));
    for (const call of shown) rows.push(cellsOf(call, `${call === last ? '└' : '├'} ${call.tool_name}`));
    if (rest > 0)
      notes.set(rows.length, `└ and ${grouped(rest)} more (${PROGRAM} log --run ${oneLine(entry.runId)})`);
  }
  const hasProfiles = entries.some((entry) => (isRun(entry) ? entry.head : entry).profile !== null);
  const columnsOf = <Cell>(cells: Cell[]): Cell[] =>
    hasProfiles ? cells : cells.toSpliced(HEADING.indexOf('PROFILE'), 1);
  const lines = table(rows.map(columnsOf), { heading: columnsOf(HEADING), clip: true });
  return lines.flatMap((line, at) => {
    const note = notes.get(at);
    return note === undefined ? [line] : [line, TOOL_COLUMN + style.dim(note)];
  });
}

const dim = (text: string): TableCell => ({ text, paint: style.dim });

function cellsOf(call: CallRow, name = call.tool_name, detail = call.error ?? call.input_json): TableCell[] {
  return [
    dim(localTime(call.called_at)),
    name,
    { text: call.outcome, paint: paintOf(call.outcome) },
    String(call.status_code ?? ''),
    `${Math.round(call.latency_ms)} ms`,
    call.caller + inWorktree(call.worktree),
    call.profile ?? '',
    dim(oneLine(`${call.run_part === 'preview' ? 'for a preview: ' : ''}${detail ?? ''}`, DETAIL_LENGTH)),
  ];
}

function cellsOfRun(run: Run): TableCell[] {
  const { script, head } = run;
  const detail = [tallyOf(run), script?.error].filter(Boolean).join(' · ');
  if (script) return cellsOf(script, script.tool_name, detail);
  const outcome = { text: 'unfinished', paint: style.yellow };
  return [
    dim(localTime(head.called_at)),
    nameOf(run),
    outcome,
    '',
    '',
    head.caller + inWorktree(head.worktree),
    head.profile ?? '',
    dim(detail),
  ];
}

function paintOf(outcome: CallRow['outcome']): Paint {
  if (outcome === 'ok') return style.green;
  return outcome === 'pending' || outcome === 'running' ? style.yellow : style.red;
}

export const audit = defineCommand<{ limit: number }>({
  name: 'audit',
  summary: 'Show who granted or revoked what, newest first',
  options: [new Option('--limit <n>', 'how many to show').argParser(wholeNumber(1)).default(50)],
  examples: ['audit --limit 10'],
  async run({ session, options: { limit } }) {
    const { entries } = await session.call('audit', { limit });
    const lines = (): string[] => {
      if (entries.length === 0) return ['Nothing has been granted or revoked yet.'];
      const rows = entries.map(({ at, author, action, subject }) => [
        { text: localTime(at), paint: style.dim },
        author,
        action,
        subject,
      ]);
      return table(rows, { heading: ['TIME', 'WHO', 'DID', 'WHAT'] });
    };
    return { json: entries, lines };
  },
});
