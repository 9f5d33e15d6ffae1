import { LARGE_BYTES_PER_TURN } from '../limits.ts';

export interface Pausable {
  pause(): void;
  resume(): void;
}

// Of the whole process, since its event loop is what they share.
const paused: Pausable[] = [];
let left = LARGE_BYTES_PER_TURN;
let isTurnEnding = false;

/**
 * Counts a piece of a large reply, and pauses the reply once this turn of the event loop has read its share.
 * Paused replies go on in order, so many at once delay a small call no more than one does. A slow one holds up none.
 */
export function pace(reply: Pausable, bytes: number): void {
  if ((left -= bytes) <= 0) {
    reply.pause();
    paused.push(reply);
  }
  endTurnSoon();
}

function endTurnSoon(): void {
  if (isTurnEnding) return;
  isTurnEnding = true;
  setImmediate(() => {
    isTurnEnding = false;
    left = LARGE_BYTES_PER_TURN;
    // A reply that goes on reads what has come at once, and may be paused again.
    while (left > 0 && paused.length > 0) paused.shift()?.resume();
    if (paused.length > 0) endTurnSoon();
  });
}
