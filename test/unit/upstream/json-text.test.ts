// Most replies are shaped as text. Each step of that must give what parsing the reply would.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { MASK } from '../../../src/domain/call.ts';
import { errorDiagnosticOf } from '../../../src/domain/errors.ts';
import { parseJson, tryParse, writeJson } from '../../../src/json/exact.ts';
import { compactJson } from '../../../src/json/text.ts';
import { cutJson, cutJsonText } from '../../../src/upstream/cut.ts';
import { MAX_REPLY_DEPTH, MAX_REPLY_VALUES } from '../../../src/upstream/limits.ts';
import { shapeBody, shapeValue, type Shaped, type Shaping } from '../../../src/upstream/reply/shape.ts';
import { Scrubbers } from '../../../src/workspace/scrubbers.ts';
import { fuzzing } from '../../support/fuzz.ts';

const RUNS = fuzzing(300);
const FIELDS = ['email', 'Straße', 'k'];
const pieces = (...all: string[]) =>
  fc.array(fc.constantFrom(...all), { maxLength: 12, size: 'max' }).map((some) => some.join(''));

const key = fc.constantFrom(
  ...'a b id next_cursor email EMAIL user.email user[email] emails STRAßE \u212A __proto__ " \\'.split(' '),
);
const string = fc.oneof(
  pieces('a', ' ', '"', '\\', '/', '\n', ',', ':', '[', '}', 'é', '😀', '\u0001', 'email', '=', '&'),
  fc.constantFrom('{"email":"a@b.test"}', 'https://x.test/?email=a&b=1', 'email: a', 'x'.repeat(300)),
);
const scalar = fc.oneof(
  string.map((one) => JSON.stringify(one)),
  fc.constantFrom(
    ...'0 -7 1.0 1e400 2.5E-3 9007199254740993 true false null "\\u0065mail=1" "\\/"'.split(' '),
  ),
);
const gap = fc.constantFrom('', '', '', '', '', '', ' ', '\r\n\t');
const escapedE = (name: string) => JSON.stringify(name).replace('e', '\\u0065');

/** JSON as text, with lists that are too long and too deep for any one pattern. */
const jsonWith = (space: fc.Arbitrary<string>, repeatsKeys = false) =>
  fc.letrec<{ value: string }>((tie) => {
    const value = fc.tuple(space, tie('value'), space).map((parts) => parts.join(''));
    const field = fc.tuple(key, fc.boolean(), value);
    const fields = repeatsKeys
      ? fc.array(field, { maxLength: 4 })
      : fc.uniqueArray(field, { maxLength: 4, selector: ([name]) => name });
    const written = ([name, escapes, inner]) => `${escapes ? escapedE(name) : JSON.stringify(name)}:${inner}`;
    return {
      value: fc.oneof(
        { maxDepth: 5, depthSize: 'large' },
        scalar,
        fc.array(value, { maxLength: 3 }).map((items) => `[${items.join()}]`),
        fc
          .tuple(fc.array(scalar, { minLength: 1, maxLength: 3 }), fc.integer({ min: 1, max: 60 }))
          .map(([items, times]) => `[${Array(times).fill(items).join()}]`),
        fields.map((all) => `{${all.map(written).join()}}`),
      ),
    };
  }).value;
const json = fc.oneof(jsonWith(fc.constant('')), jsonWith(gap));
const maxBytes = fc.integer({ min: 20, max: 1500 });

const shape = (text: string, shaping: Shaping) =>
  shapeBody(Buffer.from(text), 'application/json', shaping, String) as Shaped;

describe('JSON that is shaped as text', () => {
  it('is valid exactly if JSON.parse takes it', () => {
    const stray = fc.constantFrom(...'{}[],:"\\0-.eEu t\n\0\u00A0\uFEFF'.split(''), '');
    const harmed = fc.tuple(json, fc.nat(), fc.nat(2), stray).map(([text, place, dropped, added]) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + added + text.slice(at + dropped);
    });
    const noise = pieces(...'{ } [ ] , : " "a" "a": 1 0 - . e true nul \\ \\u00'.split(' '), ' ');
    const property = fc.property(fc.oneof(harmed, noise), (text) => {
      const compact = compactJson(text);
      assert.deepEqual(compact === undefined ? undefined : JSON.parse(compact), tryParse(text));
    });
    fc.assert(property, fuzzing(2000));
  });

  it('is compacted, redacted and cut as its value would be', () => {
    const property = fc.property(json, fc.subarray(FIELDS), maxBytes, (text, redact, bytes) => {
      const shaping = { redact, maxBytes: bytes };
      assert.deepEqual({ ...shape(text, shaping), errors: undefined }, shapeValue(parseJson(text), shaping));
    });
    fc.assert(property, RUNS);
  });

  it('is cut as its value would be where keys repeat', () => {
    const shrinks = `[${Array(9)
      .fill(`{"a":"${'x'.repeat(200)}","a":1}`)
      .join()}]`;
    const property = fc.property(jsonWith(fc.constant(''), true), maxBytes, (text, bytes) => {
      const compact = compactJson(text)!;
      const size = Buffer.byteLength(compact);
      if (size <= bytes) assert.deepEqual(cutJsonText(compact, bytes), { text: compact });
      else assert.deepEqual(cutJsonText(compact, bytes), cutJson(parseJson(text), bytes, size));
    });
    fc.assert(property, { ...RUNS, examples: [[shrinks, 500]] });
  });

  it('has each of the values of a repeated key masked', () => {
    const { text } = shape('{"email":"a","email":["b"]}', { redact: FIELDS, maxBytes: 200 });
    assert.equal(text, `{"email":"${MASK}","email":"${MASK}"}`);
  });

  it('is refused past the limits on replies, and not at them', () => {
    const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
    const shaping = { maxBytes: 2000 };
    assert.equal(shape(nested(MAX_REPLY_DEPTH), shaping).text, nested(MAX_REPLY_DEPTH));
    for (const text of [nested(MAX_REPLY_DEPTH + 1), `[${'0,'.repeat(MAX_REPLY_VALUES)}0]`])
      assert.throws(
        () => shape(text, shaping),
        (error) => errorDiagnosticOf(error).code === 'too_large',
      );
  });

  it('is read where one value is too much for a pattern @long', () => {
    const hundred = (item: string) => `[${Array(100).fill(item).join()}]`;
    const text = hundred(hundred(hundred(JSON.stringify('\n'.repeat(8)))));
    assert.ok(compactJson(text) === text);
  });

  it('has a secret masked in every spelling and encoding, as its value would', () => {
    const secret = 'sé/cret"-4711';
    const scrubbers = new Scrubbers();
    for (const one of [secret, '900719925474099312']) scrubbers.add(one);
    const scrub = (text: string) => scrubbers.scrub(text);
    const spelled = fc
      .array(fc.boolean(), { minLength: 13, maxLength: 13 })
      .map((escapes) =>
        Array.from(secret, (one, at) =>
          escapes[at]
            ? `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`
            : JSON.stringify(one).slice(1, -1),
        ).join(''),
      );
    const encode = fc.constantFrom<(text: string) => Buffer>(
      (text) => Buffer.from(text),
      (text) => Buffer.from(`\uFEFF${text}`),
      (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
    );
    const place = fc.constantFrom('"a":"$"', '"$":1', '"a":900719925474099312', '"a":"$","a":1');
    const property = fc.property(
      json,
      spelled,
      place,
      encode,
      maxBytes,
      (rest, name, field, bytesOf, bytes) => {
        const text = `{${field.replace('$', name)},"rest":${rest}}`;
        const shaping = { redact: FIELDS, maxBytes: bytes };
        assert.deepEqual(
          shapeBody(bytesOf(text), 'application/json', shaping, scrub),
          shapeValue(parseJson(text), shaping, scrub),
        );
      },
    );
    fc.assert(property, RUNS);
  });

  it('is a JSON string to whatever checks the result, if it only claims to be JSON', () => {
    assert.deepEqual(shape('{"a":1', { maxBytes: 200 }), { text: '{"a":1', json: '"{\\"a\\":1"' });
  });

  it('stays JSON when an object looks like an exact number', () => {
    const text = '[{"isLosslessNumber":true,"value":"1"},1.0]';
    assert.equal(writeJson(parseJson(text)), text);
  });
});

describe('a text that was found clean', () => {
  it('is masked once it holds a secret that is new', () => {
    const scrubbers = new Scrubbers();
    const text = `${'a '.repeat(200)}token-4711-abc`;
    assert.equal(scrubbers.scrub(text), text);
    scrubbers.add('token-4711-abc');
    for (const _ of ['first', 'again']) assert.equal(scrubbers.scrub(text), 'a '.repeat(200) + MASK);
  });
});

describe('JSON inside a string or on a line', () => {
  it('hides a field under a key that is repeated', () => {
    const inner = '{"user":{"email":"a@b.test"},"user":null}';
    const replies = {
      'application/json': JSON.stringify({ inner }),
      'text/event-stream': `data: ${inner}\n\n`,
    };
    for (const [type, text] of Object.entries(replies)) {
      const shaped = shapeBody(Buffer.from(text), type, { redact: FIELDS, maxBytes: 1000 }, (one) => one);
      assert.ok('text' in shaped && shaped.text.includes(MASK), JSON.stringify(shaped));
      assert.doesNotMatch(shaped.json, /a@b\.test/);
    }
  });
});
