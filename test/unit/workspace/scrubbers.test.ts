import assert from 'node:assert/strict';
import fc from 'fast-check';
import { MASK } from '../../../src/domain/call.ts';
import { Scrubbers } from '../../../src/workspace/scrubbers.ts';
import { fuzzing } from '../../support/fuzz.ts';

describe('many secrets, in a text that escapes letters and digits', () => {
  // Some begin with what would end an escape.
  const secrets = ['41cdef-x-y', '2541ab_x_y', 'u0041b.x.y', 'a%41cdef-x', 'sk-live-9f8e7d6c5b4a'];
  const scrubbers = new Scrubbers();
  before(() => {
    for (const secret of secrets) scrubbers.add(secret);
    for (let at = 0; at < 100; at++) scrubbers.add(`token-${100_000 + at}`);
  });

  it('are masked whichever of their characters are escaped', () => {
    const escapes = fc.array(fc.constantFrom('', '', '', '', '%', '%25', '%2525', '\\u00', '\\\\u00'), {
      minLength: 20,
      maxLength: 20,
    });
    const lead = fc.constantFrom('', ' ', '%', '%25', '%4', '\\', '\\u00', '%41');
    const property = fc.property(fc.constantFrom(...secrets), escapes, lead, (secret, escape, before) => {
      const spelled = Array.from(secret, (one, at) =>
        escape[at] ? escape[at] + one.charCodeAt(0).toString(16) : one,
      ).join('');
      const masked = scrubbers.scrub(`%42 ${before}${spelled}!`);
      assert.ok(masked.endsWith(`${MASK}!`), masked);
    });
    fc.assert(property, fuzzing(2000));
  });

  it('are not each tried', () => {
    const tried: string[] = [];
    const hides = (secret: string) => tried.push(secret) > 0;
    assert.equal(
      scrubbers.scrubSome('%41 token-1000%342', hides, () => false),
      `%41 ${MASK}`,
    );
    assert.ok(tried.length < 5, tried.join());
  });
});
