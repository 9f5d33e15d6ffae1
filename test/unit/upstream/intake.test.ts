import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Intake } from '../../../src/upstream/http/intake.ts';
import { fuzzing } from '../../support/fuzz.ts';

describe('a reply that arrives in pieces', () => {
  it('keeps their order, whether they are copied or kept', () => {
    const sizes = fc.array(fc.constantFrom(0, 1, 20_000, 65_535, 65_536, 70_000), { maxLength: 10 });
    const property = fc.property(sizes, (all) => {
      const pieces = all.map((size, at) => Buffer.alloc(size, at + 1));
      const intake = new Intake(1_000_000, assert.ifError);
      for (const piece of pieces) intake.add(piece);
      assert.ok(intake.read().equals(Buffer.concat(pieces)));
      intake.release();
    });
    fc.assert(property, fuzzing(200));
  });
});
