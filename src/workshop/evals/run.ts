import pLimit from 'p-limit';
import { abortSignalOf, type CancelSignal } from '../../domain/cancellation.ts';
import type { Progress } from '../../domain/control/operations.ts';
import type { EvalReport } from '../../domain/control/workshop.ts';
import { BY_SEARCH, type Evals } from '../../domain/evals.ts';
import { canonicalJson, type JsonObject } from '../../domain/json.ts';
import { count, oneLine } from '../../domain/text.ts';
import { inputSchemaOf, type Tool } from '../../domain/tool.ts';
import { plainArguments } from '../../gateway/arguments/check.ts';
import { checked } from '../../gateway/checks/checks.ts';
import { PARALLEL_MODEL_REQUESTS, SHOWN_TEXT_LENGTH } from '../limits.ts';
import type { Picker, Picks } from './picker.ts';

export interface Suite {
  readonly tool: Tool;
  readonly evals: Evals;
}

export interface Run {
  readonly signal: CancelSignal;
  readonly progress: (progress: Progress) => void;
  readonly repeat?: number;
}

export function requestsFor(picker: Picker, suites: readonly Suite[], repeat = 1): number {
  if (picker.name === BY_SEARCH) return 0;
  return (
    repeat * suites.reduce((sum, { evals }) => sum + evals.shouldPick.length + evals.shouldNotPick.length, 0)
  );
}

/** Asks the picker about each prompt. No tool is called. */
export async function pickAll(
  picker: Picker,
  prompts: readonly string[],
  { signal: cancelled, progress }: Run,
): Promise<Picks[]> {
  const signal = abortSignalOf(cancelled);
  const limit = pLimit(PARALLEL_MODEL_REQUESTS);
  const total = prompts.length;
  const message =
    picker.name === BY_SEARCH
      ? 'Ranking evals by search'
      : `Running evals: ${count(total, 'request')} to ${picker.name}`;
  let done = 0;
  progress({ message, done, total });
  try {
    return await limit.map(prompts, async (prompt) => {
      signal.throwIfAborted();
      const picks = await picker.pick(prompt, signal);
      progress({ message, done: ++done, total });
      return picks;
    });
  } finally {
    // After a failure, the requests that have not started are not spent.
    limit.clearQueue();
  }
}

export async function runEvals(picker: Picker, suites: readonly Suite[], run: Run): Promise<EvalReport[]> {
  const runs = picker.name === BY_SEARCH ? 1 : (run.repeat ?? 1);
  const casesOf = ({ evals }: Suite): { prompt: string; shouldPick: boolean; arguments?: JsonObject }[] => [
    ...evals.shouldPick.map((one) => ({ ...one, shouldPick: true })),
    ...evals.shouldNotPick.map((one) => ({ ...one, shouldPick: false })),
  ];
  const prompts = suites.flatMap(casesOf).flatMap(({ prompt }) => Array.from({ length: runs }, () => prompt));
  const answers = await pickAll(picker, prompts, run);

  const reports: EvalReport[] = [];
  let answered = 0;
  for (const suite of suites) {
    const cases: EvalReport['cases'] = [];
    for (const { prompt, shouldPick, arguments: wanted } of casesOf(suite)) {
      const own = answers.slice(answered, (answered += runs));
      const faults = await Promise.all(own.map((picks) => faultOf(suite.tool, picks, shouldPick, wanted)));
      const failures = faults.filter((fault) => fault !== undefined);
      cases.push({
        prompt,
        shouldPick,
        runs,
        passed: runs - failures.length,
        picked: [
          ...new Set(
            own
              .flat()
              .map((pick) => oneLine((!shouldPick && pick.outrankedBy) || pick.name, SHOWN_TEXT_LENGTH)),
          ),
        ],
        failures: [...new Set(failures)],
      });
    }
    const passed = cases.reduce((sum, one) => sum + one.passed, 0);
    reports.push({ tool: suite.tool.name, passed, total: cases.length * runs, cases });
  }
  return reports;
}

async function faultOf(
  tool: Tool,
  picks: Picks,
  shouldPick: boolean,
  wanted: JsonObject = {},
): Promise<string | undefined> {
  const own = picks.find(({ name }) => name === tool.name);
  if (!shouldPick)
    return own && own.outrankedBy === undefined ? `${tool.name} was picked in error.` : undefined;
  if (!own)
    return picks[0]
      ? `${oneLine(picks[0].name, SHOWN_TEXT_LENGTH)} was picked instead.`
      : 'No tool was picked.';
  if (!own.arguments) return undefined;

  const given = await checked(inputSchemaOf(tool), own.arguments);
  if (!given.ok)
    return oneLine(`The arguments were invalid: ${given.diagnostics.join(' ')}`, SHOWN_TEXT_LENGTH);
  const values = { ...tool.defaults, ...plainArguments(given.values) };
  const wrong = Object.keys(wanted).find((key) => comparable(values[key]) !== comparable(wanted[key]));
  if (wrong === undefined) return undefined;
  return oneLine(
    `${wrong} was ${JSON.stringify(values[wrong]) ?? 'left out'}, not ${JSON.stringify(wanted[wrong])}.`,
    SHOWN_TEXT_LENGTH,
  );
}

/** A model's `"Tea"` for `"tea"`, or `"7"` for `7`, is no mistake. */
function comparable(value: unknown): string {
  return (typeof value === 'string' ? value.trim() : canonicalJson(value)).toLowerCase();
}
