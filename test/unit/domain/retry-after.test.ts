import assert from 'node:assert/strict';
import { retryAfterMs } from '../../../src/domain/retry-after.ts';

describe('Retry-After', () => {
  it('gives seconds, the time until a date, or nothing', () => {
    const headers = ['2', ' 0.5 ', '0', 'Sun, 06 Nov 1994 08:49:37 GMT', 'soon', '', undefined];
    assert.deepEqual(headers.map(retryAfterMs), [2000, 500, 0, 0, undefined, undefined, undefined]);
    const inAnHour = retryAfterMs(new Date(Date.now() + 3_600_000).toUTCString())!;
    assert.equal(Math.round(inAnHour / 600_000), 6);
  });
});
