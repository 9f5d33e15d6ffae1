import { createInterface } from 'node:readline';
import { MAX_MESSAGE_LENGTH } from '../../agent/limits.ts';
import { canPrompt } from '../prompts.ts';

/** The person's messages, a line each. */
export async function* messages(): AsyncGenerator<string, void> {
  if (!canPrompt()) return yield* pipedLines();
  const history: string[] = [];
  for (let line; (line = await ask(history)) !== undefined;) yield line;
}

/** Of a line that is too long, no more is held than it takes to refuse it. */
async function* pipedLines(): AsyncGenerator<string, void> {
  let line = '';
  for await (const chunk of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    const ended = (line + chunk).split('\n');
    line = (ended.pop() ?? '').slice(0, 2 * MAX_MESSAGE_LENGTH);
    yield* ended;
  }
  yield line;
}

/** The terminal is held only while it waits, since an approval's prompt needs it during a reply. */
function ask(history: string[]): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, history, prompt: '> ' });
  const lines: string[] = [];
  terminal.prompt();
  return new Promise((resolve) => {
    // The lines of a paste come in one tick, and make one message.
    terminal.on('line', (line) => lines.push(line) === 1 && setImmediate(() => terminal.close()));
    terminal.on('close', () => {
      process.stderr.write('\n');
      resolve(lines.length > 0 ? [...lines, terminal.line].join('\n') : undefined);
    });
  });
}
