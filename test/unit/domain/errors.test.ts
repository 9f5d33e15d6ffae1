import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { messageOf } from '../../../src/domain/errors.ts';

describe('the message of an error', () => {
  it('says to restart when a file that loads late is gone, whether it is imported or required', async () => {
    const gone = './gone.cjs';
    const loads = [() => import(gone), async () => createRequire(import.meta.url)(gone)];
    for (const load of loads) assert.match(await load().catch(messageOf), /updated or moved .* Restart it/);
  });
});
