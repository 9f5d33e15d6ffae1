import { Argument, Option } from 'commander';
import { defineCommand, wholeNumber } from '../command.ts';
import { next, paragraphs, table } from '../output/layout.ts';
import { style } from '../output/style.ts';

export const search = defineCommand<{ limit: number }>({
  name: 'search',
  summary: 'Find promoted tools',
  details: 'The ranking is the one that agents get from search_tools.',
  arguments: [new Argument('<words...>', 'what you want done, in your own words')],
  options: [new Option('--limit <n>', 'how many to show').argParser(wholeNumber(1)).default(10)],
  examples: ['search orders that are overdue --limit 5'],
  async run({ session, words, options: { limit } }) {
    const { tools } = await session.call('search', { query: words.join(' '), limit });
    const lines = (): string[] => {
      const [best] = tools;
      if (!best) return ['No promoted tool matches. Try other words.', next('tools', 'see them all')];
      const rows = tools.map(({ name, method, endpoint, description }) => [
        name,
        method,
        endpoint,
        { text: description.split('\n', 1).join(''), paint: style.dim },
      ]);
      return paragraphs(table(rows, { clip: true }), [
        next(`call ${best.name} [name=value…]`, 'try the best match'),
      ]);
    };
    return { json: tools, lines };
  },
});
