import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 2;

/** Like `items.map(each)`, but calls are served every few milliseconds meanwhile. */
export async function mapPaced<Item, Result>(
  items: Iterable<Item>,
  each: (item: Item) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  let sliceEnd = performance.now() + SLICE_MS;
  for (const item of items) {
    if (performance.now() > sliceEnd) {
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
    results.push(each(item));
  }
  return results;
}
