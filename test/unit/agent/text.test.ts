import assert from 'node:assert/strict';
import fc from 'fast-check';
import manifest from '../../../package.json' with { type: 'json' };
import { chatFiles } from '../../../scripts/chat-files.mjs';
import { COMMANDS } from '../../../src/agent/commands/all.ts';
import { InertMarkdown } from '../../../src/agent/inert-markdown.ts';
import { ModelText } from '../../../src/agent/model-text.ts';
import { parseLine } from '../../../src/agent/respond.ts';
import { fuzzing } from '../../support/fuzz.ts';

const chunksOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 30, size: 'max' });
const through = (filter: InertMarkdown, chunks: Iterable<string>) =>
  Array.from(chunks, (chunk) => filter.push(chunk)).join('') + filter.end();

function shownOf(chunks: string[]) {
  let streamed = '';
  const text = new ModelText((chunk) => (streamed += chunk));
  for (const chunk of chunks) text.push(chunk);
  text.end();
  assert.equal(streamed, text.shown);
  return text;
}

describe("a model's text", () => {
  it('loses the marker and nothing else, wherever it is split', () => {
    fc.assert(
      fc.property(chunksOf('[', '[STAGE_', 'STAGE_', 'COMPLETE]', 'COMPLETE', ']', 'a'), (chunks) => {
        let wanted = chunks.join('');
        while (wanted.includes('[STAGE_COMPLETE]')) wanted = wanted.replace('[STAGE_COMPLETE]', '');
        const { shown, hadMarker } = shownOf(chunks);
        assert.deepEqual([shown, hadMarker], [wanted, wanted !== chunks.join('')]);
      }),
      fuzzing(300),
    );
  });

  it('spells out escapes and hidden characters, and keeps emoji and scripts, wherever it is split', () => {
    const text = ' \n\u001B[2J\u009Ba\u202Eb\u{E0041}\r\n\t👩‍💻 ⚠️ می‌خواهم';
    const wanted = '<U+001B>[2J<U+009B>a<U+202E>b<U+E0041>\n\t👩‍💻 ⚠️ می‌خواهم';
    for (const chunks of [[text], text.split('')]) assert.equal(shownOf(chunks).shown, wanted);
  });

  it('holds no link, image or autolink, wherever it is split', () => {
    fc.assert(
      fc.property(
        chunksOf('!', '[', ']', '(', ':', '<', 'command', 'vscode', '_', '`', '\\', '\n'),
        (chunks) => {
          const shown = through(new InertMarkdown(), chunks);
          assert.doesNotMatch(shown, /\][(:]|<command:|<vscode_/);
          assert.equal(shown, through(new InertMarkdown(), [chunks.join('')]));
        },
      ),
      fuzzing(300),
    );
  });

  it('keeps ordinary Markdown, and closes an open code block', () => {
    const text = '**Note:** use `[].{id: id}` (a list)\n\n````json\n```\n{"a": [1]}';
    assert.equal(through(new InertMarkdown(), text), `${text}\n\`\`\`\`\n\n`);
  });
});

describe('the chat', () => {
  it('tells a command from a path', () => {
    assert.deepEqual(parseLine(' /Next skip'), { command: 'next', text: 'skip' });
    assert.deepEqual(parseLine('/orders/1 is slow'), { command: undefined, text: '/orders/1 is slow' });
  });

  it('is declared in the manifest as it is built', () => {
    const { chatParticipants, chatAgents, chatSkills } = manifest.contributes;
    const commands = [...COMMANDS].map(([name, { does }]) => ({ name, description: does }));
    assert.deepEqual(chatParticipants[0]?.commands, commands);
    const built = [...chatFiles('skills').keys()].map((name) => `./dist/chat/${name}`);
    assert.deepEqual([...chatAgents, ...chatSkills].map(({ path }) => path).sort(), built.sort());
  });
});
