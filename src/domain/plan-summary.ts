import { stepsOf, type Approval, type Step } from './approval.ts';
import { isJsonObject, type JsonObject } from './json.ts';
import { RISK_LEVELS, type RiskLevel } from './risk.ts';
import { referenceText, type Reference } from './script.ts';
import { describeAccount } from './sign-in.ts';
import { count, grouped, oneLine, revealHidden } from './text.ts';

/** A nested argument is split into at most so many columns, and no deeper than this. */
const SPLIT = { columns: 6, depth: 4 };
/** A value is a column's usual one when this share of the writes has it. */
const USUAL_SHARE = 0.8;
/** How many groups, or runs of numbers, one sentence names. */
const NAMED = 5;

/** An argument's value as JSON. A reference has no quotes, so no string can pose as one. */
export interface Value {
  readonly text: string;
  readonly parts: readonly { readonly text: string; readonly isReference: boolean }[];
}

export interface PlanRow {
  /** Its place in the order of sending, counted from 1. */
  readonly number: number;
  /** One for each column. `undefined` is an argument that this write does not have. */
  readonly cells: readonly (Value | undefined)[];
  readonly request: string;
  /** Whether the request holds something that the arguments do not tell, so that it must be read too. */
  readonly needsRequest: boolean;
}

export interface PlanColumn {
  readonly name: string;
  /** The numbers of the few writes that differ here from all the others. */
  readonly exceptions: ReadonlySet<number>;
}

/** The writes of one tool, at one level, to one host, as one account. Each argument is either in `shared` or in `columns`. */
export interface PlanGroup {
  readonly toolName: string;
  readonly riskLevel: RiskLevel;
  /** The requests' first line, with `{column}` or `…` where they differ. */
  readonly target: string;
  /** The sentence that names the signed-in account, if they are sent as one. */
  readonly sentAs?: string;
  readonly shared: readonly { readonly name: string; readonly value: Value }[];
  readonly columns: readonly PlanColumn[];
  readonly rows: readonly PlanRow[];
  /** What is easy to miss in a long table: exceptions and repeats. */
  readonly notes: readonly string[];
}

export interface PlanSummary {
  readonly writes: number;
  /** Such as `15 × add_comment`, the riskiest first. They quote no argument. */
  readonly counts: readonly string[];
  /** The counts as one line: `30 writes: 15 × add_comment, 15 × edit_issue`. */
  readonly tally: string;
  /** The riskiest first. */
  readonly groups: readonly PlanGroup[];
}

export const ABSENT = 'not set';

/** The one source for every place that shows a script's writes. Other approvals have none. */
export function summarizePlan(approval: Approval): PlanSummary | undefined {
  if (approval.script?.asks !== 'writes') return undefined;
  const steps = stepsOf(approval);
  const byKind = new Map<string, [Write, ...Write[]]>();
  for (const [index, step] of steps.entries()) {
    const [line = ''] = step.request.split('\n', 1);
    const write = { ...step, riskLevel: step.riskLevel ?? approval.riskLevel, number: index + 1, line };
    const key = JSON.stringify([
      write.toolName,
      write.riskLevel,
      METHOD_AND_ORIGIN.exec(line)?.[0],
      write.account?.id,
    ]);
    if (!byKind.get(key)?.push(write)) byKind.set(key, [write]);
  }
  const groups = [...byKind.values()]
    .map((writes) => groupOf(writes, approval.kind === 'trial'))
    .sort((a, b) => RISK_LEVELS.indexOf(b.riskLevel) - RISK_LEVELS.indexOf(a.riskLevel));
  const counts = countsOf(groups);
  return {
    writes: steps.length,
    counts,
    tally: `${count(steps.length, 'write')}: ${counts.join(', ')}`,
    groups,
  };
}

/** The arguments of the call that ran the script. `run_write_script` has only the code, which is shown apart. */
export function scriptArgumentsOf({ params, script }: Approval): JsonObject {
  return Object.fromEntries(
    Object.entries(params).filter(([name, value]) => name !== 'code' || value !== script?.code),
  );
}

interface Write extends Step {
  readonly riskLevel: RiskLevel;
  readonly number: number;
  readonly line: string;
}

const METHOD_AND_ORIGIN = /^\S+ \w+:\/\/[^/?\s]*/;
/** How a request shows a file, whose argument only names it. Text that imitates this just has more shown. */
const FILE_DIGEST = /bytes?, SHA-256 [\da-f]{64}>/;

export const showsFile = (request: string): boolean => FILE_DIGEST.test(request);

function countsOf(groups: readonly PlanGroup[]): string[] {
  const lowest = groups.at(-1)?.riskLevel;
  const named = groups.slice(0, NAMED).map(({ rows, toolName, riskLevel }) => {
    return `${grouped(rows.length)} × ${oneLine(toolName)}${riskLevel === lowest ? '' : ` (${riskLevel})`}`;
  });
  const rest = groups.slice(NAMED);
  const others = rest.reduce((sum, { rows }) => sum + rows.length, 0);
  if (rest[0]) named.push(`and ${grouped(others)} more (up to ${rest[0].riskLevel})`);
  return named;
}

function groupOf(writes: readonly [Write, ...Write[]], isTrial: boolean): PlanGroup {
  const [{ toolName, riskLevel, account }] = writes;
  const whole = writes.map(({ params, references = [] }) => ({ value: params, references }));
  const fields = childrenOf('', whole).flatMap(([name, nodes]) => fieldsOf(name, nodes, 1));
  const differing = fields.filter(({ values }) => !isUniform(values));
  const columns = differing.map(({ name, values }) => ({ name, exceptions: exceptionsIn(values, writes) }));
  const rows = writes.map(({ number, request }, index) => ({
    number,
    cells: differing.map(({ values }) => values[index]),
    request,
    // Nobody has accepted what a candidate adds to its arguments.
    needsRequest: showsFile(request) || (isTrial && index === 0),
  }));
  return {
    toolName: oneLine(toolName),
    riskLevel,
    target: targetOf(writes, differing),
    sentAs: account && oneLine(describeAccount(account)),
    shared: fields.flatMap(({ name, values }) =>
      values[0] && isUniform(values) ? [{ name, value: values[0] }] : [],
    ),
    columns,
    rows,
    notes: notesOn(columns, rows),
  };
}

/** A part of one write's arguments, with the references in it. Their `at` starts here. */
interface Node {
  readonly value: unknown;
  readonly references: readonly Reference[];
}

/** One argument, or one part of it, in each write of a group. */
interface Field {
  readonly name: string;
  readonly values: readonly (Value | undefined)[];
}

const keysOf = (value: unknown): (string | number)[] =>
  Array.isArray(value) ? [...value.keys()] : isJsonObject(value) ? Object.keys(value) : [];

function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (typeof node?.value !== 'object' || node.value === null || !Object.hasOwn(node.value, key))
    return undefined;
  const references = node.references
    .filter(({ at }) => at.length > 0 && String(at[0]) === String(key))
    .map((reference) => ({ ...reference, at: reference.at.slice(1) }));
  return { value: Reflect.get(node.value, key), references };
}

const keysIn = (nodes: readonly (Node | undefined)[]): (string | number)[] => [
  ...new Set(nodes.flatMap((node) => keysOf(node?.value))),
];

function childrenOf(parent: string, nodes: readonly (Node | undefined)[]): [string, (Node | undefined)[]][] {
  return keysIn(nodes).map((key) => [pathTo(parent, key), nodes.map((node) => childOf(node, key))]);
}

/** An odd key is quoted, so that `"a.b"` cannot pose as the `b` of `a`. */
function pathTo(parent: string, key: string | number): string {
  if (typeof key === 'number') return `${parent}[${key}]`;
  const name = /^[\w$-]+$/.test(key) ? key : revealHidden(JSON.stringify(key));
  return parent === '' ? name : `${parent}.${name}`;
}

/** Splits a nested argument that differs, so that what its writes share is still said once. */
function fieldsOf(name: string, nodes: readonly (Node | undefined)[], depth: number): Field[] {
  const whole = { name, values: nodes.map((node) => node && valueOf(node)) };
  const present = nodes.flatMap((node) => (node ? [node.value] : []));
  // An empty object, or a null in its place, would vanish between the columns.
  const isObject = (value: unknown): boolean => isJsonObject(value) && keysOf(value).length > 0;
  const isList = (value: unknown): boolean =>
    Array.isArray(value) && value.length === keysOf(present[0]).length && value.some(isObject);
  const canSplit = depth < SPLIT.depth && (present.every(isObject) || present.every(isList));
  if (!canSplit || isUniform(whole.values) || keysIn(nodes).length > SPLIT.columns ** 2) return [whole];
  const parts = childrenOf(name, nodes).flatMap(([path, children]) => fieldsOf(path, children, depth + 1));
  return parts.filter(({ values }) => !isUniform(values)).length > SPLIT.columns ? [whole] : parts;
}

function valueOf(node: Node): Value {
  const parts = partsOf(node).map((part) => ({ ...part, text: revealHidden(part.text) }));
  return { text: parts.map(({ text }) => text).join(''), parts };
}

function partsOf(node: Node): Value['parts'] {
  const plain = (text: string): Value['parts'][number] => ({ text, isReference: false });
  const { value, references } = node;
  const own = references.find(({ at }) => at.length === 0);
  // A script chooses the path, which must not be able to start a line.
  if (own) return [{ text: oneLine(referenceText(own)), isReference: true }];
  const keys = references.length > 0 ? keysOf(value) : [];
  if (keys.length === 0) return [plain(JSON.stringify(value) ?? 'null')];
  const [open, close] = Array.isArray(value) ? ['[', ']'] : ['{', '}'];
  const members = keys.flatMap((key, index) => [
    plain((index === 0 ? open : ',') + (typeof key === 'number' ? '' : `${JSON.stringify(key)}:`)),
    ...partsOf(childOf(node, key) ?? { value: null, references: [] }),
  ]);
  return [...members, plain(close)];
}

const isUniform = (values: Field['values']): boolean => values.every((one) => one?.text === values[0]?.text);

function exceptionsIn(values: Field['values'], writes: readonly Write[]): Set<number> {
  const counts = new Map<string | undefined, number>();
  for (const value of values) counts.set(value?.text, (counts.get(value?.text) ?? 0) + 1);
  const usual = [...counts].find(([, amount]) => amount >= USUAL_SHARE * values.length);
  const odd = usual ? writes.filter((_, index) => values[index]?.text !== usual[0]) : [];
  return new Set(odd.map(({ number }) => number));
}

function notesOn(columns: readonly PlanColumn[], rows: readonly PlanRow[]): string[] {
  const notes = columns
    .filter(({ exceptions }) => exceptions.size > 0)
    .map(({ name, exceptions }) => `${name} is the same in all but ${nameWrites([...exceptions])}.`);
  const seen = new Set<string>();
  const repeats = rows.filter(({ request, cells }) => {
    const key = [request, ...cells.map((cell) => cell?.text)].join('\n');
    return seen.size === seen.add(key).size;
  });
  if (repeats.length === 0) return notes;
  return [...notes, `An earlier write is repeated by ${nameWrites(repeats.map(({ number }) => number))}.`];
}

/** `writes 1–3, 7`, from numbers in ascending order. */
export function nameWrites(numbers: readonly number[], maxRuns = NAMED): string {
  const runs: { first: number; last: number }[] = [];
  for (const number of numbers) {
    const run = runs.at(-1);
    if (run?.last === number - 1) run.last = number;
    else runs.push({ first: number, last: number });
  }
  const named = runs.slice(0, maxRuns);
  const rest = numbers.length - named.reduce((sum, { first, last }) => sum + last - first + 1, 0);
  const list = named.map(({ first, last }) => (first === last ? first : `${first}–${last}`)).join(', ');
  return `${numbers.length === 1 ? 'write' : 'writes'} ${list}${rest > 0 ? ` and ${grouped(rest)} more` : ''}`;
}

function targetOf(writes: readonly Write[], differing: readonly Field[]): string {
  const lines = writes.map(({ line }) => line.split(/([/?&=])/));
  const [first = []] = lines;
  const isAligned = lines.every(({ length }) => length === first.length);
  let target = '';
  for (const [index, piece] of first.entries()) {
    const pieces = lines.map((line) => line[index] ?? '');
    const isShared = pieces.every((one) => one === piece);
    const field = isShared
      ? undefined
      : differing.find(({ values }) => values.every((value, row) => spells(pieces[row] ?? '', value)));
    if (!isShared && !field && !isAligned) break;
    target += isShared ? piece : field ? `{${field.name}}` : '…';
  }
  return revealHidden(isAligned ? target : `${target}…`);
}

function spells(piece: string, value: Value | undefined): boolean {
  try {
    const text = decodeURIComponent(piece);
    return value?.text === text || value?.text === JSON.stringify(text);
  } catch {
    return false;
  }
}
