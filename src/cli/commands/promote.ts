import { Argument, Option } from 'commander';
import type { Output } from '../../domain/control/operations.ts';
import { count } from '../../domain/text.ts';
import { defineCommand, toolNameIn } from '../command.ts';
import { describeExposures } from '../output/exposures.ts';
import { done, next, paragraphs, section, table } from '../output/layout.ts';
import { nextToPromoteRevisions, nextToRegister } from '../output/next-steps.ts';

export const promote = defineCommand<{ all?: boolean }>({
  name: 'promote',
  summary: 'Check candidates, pin them and serve them',
  details:
    'A name that has a revision promotes the revision. Hidden characters and orders to the model are refused. It fails when a named tool is refused, or when --all promotes none of the candidates.',
  arguments: [new Argument('[names...]', 'the tools, or their files')],
  options: [new Option('--all', 'every candidate')],
  examples: ['promote get_order list_orders', 'promote --all'],
  async run({ session, words, options: { all = false }, misuse }) {
    if (all === words.length > 0) misuse('name the tools to promote, or give --all');
    const output = await session.call('promote', all ? { all } : { names: words.map(toolNameIn) });
    const failed = output.refused.length > 0 && (!all || output.promoted.length === 0);
    return { json: output, lines: () => describe(output), failed };
  },
});

function describe({ promoted, refused, waitingRevisions, exposures }: Output<'promote'>): string[] {
  const refusals = refused.map(({ name, reason }) => [name, reason]);
  const what = promoted.length > 3 ? count(promoted.length, 'tool') : promoted.join(', ');
  const waiting = waitingRevisions.filter((name) => !refused.some((one) => one.name === name));
  const nextStep = (): string => {
    if (waiting.length > 0) return nextToPromoteRevisions(waiting);
    return promoted.length > 0 ? nextToRegister() : next('tools', 'see the state of each tool');
  };
  return paragraphs(
    exposures ? [done('Accepted the config.'), ...describeExposures(exposures)] : [],
    section('Refused', table(refusals, { indent: true })),
    [promoted.length > 0 ? done(`Promoted ${what}.`) : 'Nothing was promoted.', nextStep()],
  );
}
