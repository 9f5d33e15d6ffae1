import assert from 'node:assert/strict';
import type { StoredItem } from '../../../src/store/items.ts';
import { auditEntry, type Store } from '../../../src/store/store.ts';
import { storeFolder } from './folder.ts';
import { call } from './samples.ts';

describe("a store that absorbs another's items", () => {
  it('keeps its own records, and can start again after a failure with nothing doubled', async () => {
    const [earlier, folder] = [await storeFolder().open(), storeFolder()];
    const store = await folder.open();
    const skill = (name: string, text: string) => ({ name, text, acceptedAt: '', acceptedBy: '' });
    await earlier.skills.putMany([
      ['a', skill('a', 'earlier')],
      ['b', skill('b', 'earlier')],
    ]);
    await store.skills.put('a', skill('a', 'own'));
    const row = call();
    await Promise.all(Array.from({ length: 600 }, () => earlier.calls.append(row)));
    const absorb = (items: AsyncIterable<StoredItem>) =>
      store.absorb!(items, auditEntry('ada', 'take over', '/old'));
    const contentOf = async (one: Store) => [
      (await one.skills.list()).map(({ text }) => text),
      (await one.calls.list({ limit: 2000 })).length,
      (await one.audit.list(9)).length,
    ];

    async function* cutShort() {
      yield* earlier.dump();
      throw new Error('cut');
    }
    await assert.rejects(absorb(cutShort()), /cut/);
    assert.deepEqual(await contentOf(store), [['own'], 500, 0]);
    await absorb(earlier.dump());
    await store.close();
    assert.deepEqual(await contentOf(await folder.open()), [['own', 'earlier'], 600, 1]);
  });
});
