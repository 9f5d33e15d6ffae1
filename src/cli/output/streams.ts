import { messageOf, systemCodeOf } from '../../domain/errors.ts';

/** Writes a command's answer. */
export function print(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Writes what is no part of the answer, to standard error. */
export function tell(lines: readonly string[]): void {
  if (lines.length > 0) process.stderr.write(`${lines.join('\n')}\n`);
}

const UNSEEN = /(?![\n\r\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** JSON leaves most of these as they are, and a terminal acts on them or hides them. Escaped, the value is the same. */
export function escapeControls(json: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(UNSEEN, (character) => character.split('').map(escape).join(''));
}

export function printJson(value: unknown): void {
  print([escapeControls(JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined))]);
}

export function isClosedPipe(error: unknown): boolean {
  // Windows calls it the end of the file.
  return ['EPIPE', 'EOF'].includes(systemCodeOf(error) ?? '');
}

/** A reader such as `head` may leave early. The command still ends its work in order. */
export function ignoreClosedPipes(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (isClosedPipe(error)) return;
    tell([`error: Cannot write the output: ${messageOf(error)}`]);
    process.exit(1);
  });
}

/** Pipes are written asynchronously, and exiting drops what is still queued. */
export async function flush(): Promise<void> {
  const streams = [process.stdout, process.stderr];
  await Promise.all(streams.map((stream) => new Promise((done) => stream.write('', done))));
}
