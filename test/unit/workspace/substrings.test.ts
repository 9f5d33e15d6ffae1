import assert from 'node:assert/strict';
import fc from 'fast-check';
import { anyOf } from '../../../src/workspace/substrings.ts';
import { fuzzing } from '../../support/fuzz.ts';

describe('the search for any of a few strings', () => {
  it('finds a string of any length at any place, and no string that lacks its end', () => {
    for (let length = 2; length < 30; length++) {
      const string = 'abcdefghijklmnopqrstuvwxyz€123'.slice(0, length);
      const holds = anyOf([string, 'Z'.repeat(40)]);
      for (let before = 0; before < 30; before++) {
        assert.ok(holds('.'.repeat(before) + string), `${length} after ${before}`);
        assert.ok(!holds('.'.repeat(before) + string.slice(0, -1)));
      }
    }
  });

  it('agrees with a search for each', () => {
    const textOf = (minLength: number) => fc.string({ unit: fc.constantFrom('a', 'b', '€'), minLength });
    fc.assert(
      fc.property(fc.array(textOf(7)), textOf(0), textOf(0), fc.nat(), (strings, before, after, pick) => {
        const text = before + (strings[pick % (2 * strings.length)] ?? '') + after;
        assert.equal(
          anyOf(strings)(text),
          strings.some((string) => text.includes(string)),
        );
      }),
      fuzzing(300),
    );
  });
});
