let turn: Promise<void> | undefined;

/**
 * Resolves once the event loop has read all the input that is ready. The calls that wait for it then take each step
 * together, while that step's code is still in the processor's cache.
 */
export function endOfTurn(): Promise<void> {
  return (turn ??= new Promise((resolve) =>
    setImmediate(() => {
      turn = undefined;
      resolve();
    }),
  ));
}
