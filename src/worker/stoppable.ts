import { createContext, Script, type Context } from 'node:vm';
import { systemCodeOf } from '../domain/errors.ts';

let runner: { script: Script; context: Context } | undefined;

/** Gives `undefined` when the time is up. A script's timeout is the only way to interrupt a regular expression or a loop. */
export function stoppedAfter<Result>(ms: number, work: () => Result): Result | undefined {
  const { script, context } = (runner ??= { script: new Script('work()'), context: createContext() });
  context.work = work;
  try {
    return script.runInContext(context, { timeout: Math.ceil(ms) }) as Result;
  } catch (error) {
    if (systemCodeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}
