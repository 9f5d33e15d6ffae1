import { setImmediate as breathe } from 'node:timers/promises';
import type { Intake } from '../upstream/http/intake.ts';
import { markStructuredResult } from './exact-numbers.ts';
import { MESSAGES_PER_TURN } from './limits.ts';

const BLANK_LINE = /\r\n\r\n|\n\r?\n|\r\r/g;
/** So much of a blank line may have come with the chunk before. */
const OVERLAP = 3;

/** A body that is one message, once all of it has come. */
export async function* wholeBody(body: AsyncIterable<Uint8Array>, intake: Intake): AsyncGenerator<string> {
  for await (const chunk of body) intake.add(bufferOf(chunk));
  yield markStructuredResult(intake.read().toString());
}

/** An event stream, an event at a time. The SDK would hold on to one that never ends, and read a flood without pause. */
export async function* wholeEvents(body: AsyncIterable<Uint8Array>, intake: Intake): AsyncGenerator<string> {
  let events = 0;
  for await (const chunk of body) {
    const from = Math.max(0, intake.read().length - OVERLAP);
    intake.add(bufferOf(chunk));
    const held = intake.read();
    let start = 0;
    for (const { 0: blank, index } of held.toString('latin1', from).matchAll(BLANK_LINE)) {
      const event = held.toString('utf8', start, (start = from + index + blank.length));
      yield event.replace(/(?<=^data: ?)\{[^\r\n]*/m, markStructuredResult);
      if (++events % MESSAGES_PER_TURN === 0) await breathe();
    }
    if (start === 0) continue;
    intake.release();
    intake.add(held.subarray(start));
  }
}

function bufferOf({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
