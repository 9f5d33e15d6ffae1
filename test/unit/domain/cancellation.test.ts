import assert from 'node:assert/strict';
import { abortSignalOf, Cancellation } from '../../../src/domain/cancellation.ts';

describe('Cancellation', () => {
  it("tells the same listeners as Node's own signal does", () => {
    const controller = new AbortController();
    const cancellation = new Cancellation();
    for (const [signal, source] of [
      [controller.signal, controller],
      [cancellation, cancellation],
    ] as const) {
      const heard: string[] = [];
      const [twice, removed, overtaken] = ['twice', 'removed', 'overtaken'].map(
        (name) => () => void heard.push(`${name} ${signal.aborted}`),
      );
      const remover = () => signal.removeEventListener('abort', overtaken!);
      for (const listener of [twice!, twice!, removed!, remover, overtaken!])
        signal.addEventListener('abort', listener);
      signal.removeEventListener('abort', removed!);
      assert.equal(signal.aborted, false);

      source.abort();
      signal.addEventListener('abort', () => heard.push('late'));
      source.abort();
      assert.deepEqual(heard, ['twice true']);
    }
  });

  it("gives one of Node's signals, before and after it has fired", () => {
    const cancellation = new Cancellation();
    const early = abortSignalOf(cancellation);
    assert.equal(early.aborted, false);
    cancellation.abort();
    for (const signal of [early, abortSignalOf(cancellation)])
      assert.throws(() => signal.throwIfAborted(), { name: 'AbortError' });
    assert.equal(abortSignalOf(early), early);
  });
});
