import { resolve } from 'node:path';
import { describeEarlierState, describeMove } from '../../domain/control/moved.ts';
import { oneLine } from '../../domain/text.ts';
import { CLI_SCRIPT } from '../constants.ts';
import { warning } from '../output/diagnostics.ts';
import { done, next } from '../output/layout.ts';
import { print, tell } from '../output/streams.ts';
import { canPrompt, confirm } from '../prompts.ts';
import type { ControlSession } from '../session.ts';

/** The first step of `trust` in a folder that was moved. */
export async function offerEarlierState(
  session: ControlSession,
  options: { yes?: boolean; json?: boolean; from?: string },
): Promise<void> {
  const from = options.from === undefined ? undefined : resolve(options.from);
  const { earlier } = await session.call('moved.find', { from });
  if (!earlier) return;
  // Otherwise a clone's files would choose whose sign-ins and secrets it gets.
  const isKnown = earlier.isSameFolder || from !== undefined;
  const willAsk = !options.yes && canPrompt();
  const show = willAsk || options.json ? tell : print;
  show([
    `${describeMove(earlier)} The earlier state brings:`,
    ...describeEarlierState(earlier).map((line) => `  ${line}`),
    '',
  ]);
  if (willAsk) {
    await session.release();
    if (!(await confirm('Take over that state?'))) return;
  } else if (!options.yes || !isKnown) {
    const again = `trust${from || !isKnown ? ' --from <path>' : ''} --yes`;
    show(['That state was left alone.', next(again, 'take it over, and accept what has changed since'), '']);
    return;
  }
  await session.call('moved.takeOver', { from, id: earlier.id });
  const { moveRegistrations } = await import('../../client/registration/register.ts');
  const failures = await moveRegistrations(earlier.root, { root: session.root, cliScript: CLI_SCRIPT });
  show([done(`Took over the state of ${oneLine(earlier.root)}.`), ...failures.map(warning)]);
}
