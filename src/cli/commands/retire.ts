import { Argument } from 'commander';
import { defineCommand, toolNameIn } from '../command.ts';
import { done, next } from '../output/layout.ts';

export const retire = defineCommand({
  name: 'retire',
  summary: 'Stop serving tools',
  details: 'Their files stay.',
  arguments: [new Argument('<names...>', 'the tools, or their files')],
  examples: ['retire delete_order'],
  async run({ session, words }) {
    const output = await session.call('retire', { names: words.map(toolNameIn) });
    const { retired } = output;
    const lines = (): string[] =>
      retired.length === 0
        ? ['Nothing was retired.']
        : [done(`Retired ${retired.join(', ')}.`), next('tools', 'see what is still served')];
    return { json: output, lines };
  },
});
