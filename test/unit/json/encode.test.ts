import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decoded, encodeJson } from '../../../src/json/encode.ts';
import { exactMark } from '../../../src/json/exact.ts';
import { fuzzing } from '../../support/fuzz.ts';

describe('writing JSON that holds long texts', () => {
  const ascii = fc.integer({ min: 0, max: 0x7f }).map((code) => String.fromCharCode(code));
  const usual = fc.constantFrom(...'a "\\/\n\r\t\b\f{$&\x7F'.split(''));
  const wide = fc.constantFrom('"', 'a', 'é', '\u2028', '😀', '\uD800', '\uDC00', '\uFEFF');
  const text = fc
    .tuple(
      fc.oneof(...[usual, usual, ascii, wide].map((unit) => fc.string({ unit, minLength: 1 }))),
      fc.constantFrom(1, 1999, 2000, 2001, 2002, 2003, 9000, 65_536, 65_537),
    )
    .map(([piece, length]) => piece.padEnd(length, piece));

  it('gives what JSON.stringify gives, also for a text that it has just written', () => {
    const property = fc.property(text, text, fc.jsonValue({ maxDepth: 2 }), (one, other, rest) => {
      const row = { input_json: other, none: undefined, output_json: one, rest, mark: `${exactMark()}1` };
      const message = { id: 1, result: { content: [{ text: one }, { text: other }], [other]: [rest, one] } };
      for (const value of [row, message, [rest, one]]) {
        const encoded = encodeJson(value);
        assert.ok(Buffer.from(encoded.text, encoded.encoding).equals(Buffer.from(JSON.stringify(value))));
        assert.ok(decoded(encoded) === JSON.stringify(value));
      }
    });
    fc.assert(property, { ...fuzzing(200), examples: [['"'.repeat(65_536), '€'.repeat(65_536), 0]] });
  });
});
