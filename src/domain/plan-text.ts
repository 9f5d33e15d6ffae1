// A script's approval as plain lines, for a terminal, a dialog or a document. Nothing is cut.
import { stepsOf, type Approval } from './approval.ts';
import { ABSENT, nameWrites, scriptArgumentsOf, summarizePlan, type PlanGroup } from './plan-summary.ts';
import type { RiskLevel } from './risk.ts';
import { grouped, oneLine, revealHidden } from './text.ts';

/** A table that would be wider gives each argument a line instead. */
const TABLE_WIDTH = 110;

type PaintRisk = (level: RiskLevel) => string;

/** Outside text, marked so that none of its lines can pose as Forge's own. */
function block(title: string, text: string): string[] {
  const lines = text.trimEnd().split(/\r?\n/);
  return [title, ...lines.map((line) => `│ ${revealHidden(line)}`)];
}

/** All that a person must read to decide: every argument of every write, or the script that asks to read. */
export function scriptLines(approval: Approval, paint: PaintRisk = String): string[] {
  const args = scriptArgumentsOf(approval);
  const given = Object.keys(args).length === 0 ? [] : block('Arguments', JSON.stringify(args, null, 2));
  const plan = summarizePlan(approval);
  if (plan)
    return [...given, plan.tally, ...plan.groups.flatMap((group) => ['', ...groupLines(group, paint)])];
  const reads = stepsOf(approval).filter(({ toolName }) => toolName !== approval.toolName);
  return [...given, ...codeLines(approval), ...reads.flatMap(({ request }) => block('First read', request))];
}

/** What a plan's summary leaves out: each exact request in the order of sending, and the script. */
export function exactLines(approval: Approval): string[] {
  const requests = stepsOf(approval).flatMap(({ toolName, request }, index) =>
    block(`Write ${index + 1}: ${oneLine(toolName)}`, request),
  );
  return [...requests, ...codeLines(approval)];
}

function codeLines({ script }: Approval): string[] {
  return script ? block('Script', script.code) : [];
}

function groupLines(group: PlanGroup, paint: PaintRisk): string[] {
  const { toolName, riskLevel, target, sentAs, shared, columns, rows, notes } = group;
  const numbers = rows.map(({ number }) => number);
  const lines = [
    target,
    ...(sentAs ? [sentAs] : []),
    ...shared.map(({ name, value }) => `${name}: ${value.text}`),
    ...(columns.length === 0 ? [`Sent as ${nameWrites(numbers, Infinity)}.`] : tableLines(group)),
    ...notes.map((note) => `Note: ${note}`),
    ...rows
      .filter(({ needsRequest }) => needsRequest)
      .flatMap(({ number, request }) => block(`Request of write ${number}`, request)),
  ];
  return [`${grouped(rows.length)} × ${toolName}  ${paint(riskLevel)}`, ...lines.map((line) => `  ${line}`)];
}

function tableLines({ columns, rows }: PlanGroup): string[] {
  const heading = ['#', ...columns.map(({ name }) => name)];
  const body = rows.map(({ number, cells }) => [`${number}`, ...cells.map((cell) => cell?.text ?? ABSENT)]);
  const table = [heading, ...body];
  const widths = heading.map((_, column) => Math.max(...table.map((row) => row[column]?.length ?? 0)));
  const pad = (text: string, column: number): string => text.padEnd((widths[column] ?? 0) + 2);
  // The last column may run on, since it pushes no other aside.
  const needed = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  if (needed <= TABLE_WIDTH) return table.map((row) => [...row.slice(0, -1).map(pad), row.at(-1)].join(''));
  return body.flatMap(([number = '', ...cells]) =>
    cells.map((text, column) => `${pad(column === 0 ? number : '', 0)}${heading[column + 1]}: ${text}`),
  );
}
