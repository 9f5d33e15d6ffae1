import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { createParser } from 'eventsource-parser';
import fc from 'fast-check';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseLossless, stringify as writeLossless } from 'lossless-json';
import { ForgeError } from '../../../src/domain/errors.ts';
import { tryParse, unmarkLiterals, writeJson } from '../../../src/json/exact.ts';
import { compactJson } from '../../../src/json/text.ts';
import { buildRequest, diagnoseRouting } from '../../../src/kinds/http/request/build.ts';
import { markStructuredResult, wholeEvents } from '../../../src/kinds/relay/client/messages.ts';
import { parseDocument } from '../../../src/openapi/read/parse.ts';
import { Intake } from '../../../src/upstream/http/intake.ts';
import { readJson } from '../../../src/upstream/json.ts';
import { shapeBody } from '../../../src/upstream/reply/shape.ts';
import { fuzzing } from '../../support/fuzz.ts';
import { apiConfig } from '../../support/http-tool.ts';
import { draftOne } from '../../unit/openapi/helpers.ts';

const runs = fuzzing(200);
/** Text made of the pieces that `listed` has between its spaces, and of `more`. */
const textFrom = (listed: string, ...more: string[]) =>
  fc
    .array(fc.constantFrom(...listed.split(' '), ...more), { maxLength: 12, size: 'max' })
    .map((some) => some.join(''));

const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,20})?([eE][+-]?\d{1,3})?$/);
const string = textFrom('a " \\ / // /* */ , ] } 1 NaN é', ' ', '\n', '\u2028').map((one) =>
  JSON.stringify(one),
);
/** JSON as text, so that its numbers are exact. `gap` goes between its tokens, and `last` after a last member. */
const jsonWith = (gap: fc.Arbitrary<string>, last = fc.constant('')) =>
  fc.letrec<{ value: string }>((tie) => {
    const spaced = (inner) => fc.tuple(gap, inner, gap).map((parts) => parts.join(''));
    const members = fc.array(spaced(tie('value')), { minLength: 1, maxLength: 3 });
    return {
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(number, string, fc.constantFrom('null', 'true', '[]', '{}')),
        fc.tuple(members, last).map(([items, end]) => `[${items.join()}${end}]`),
        fc
          .tuple(members, last)
          .map(([items, end]) => `{${items.map((one, at) => `"k${at}":${one}`).join()}${end}}`),
      ),
    };
  }).value;
const space = fc.constantFrom('', ' ', '\r\n\t');

describe('fuzzing what is parsed by hand', () => {
  const holds = (what: string, ...property) => it(what, () => fc.assert(fc.asyncProperty(...property), runs));

  holds('JSON keeps each number, as another exact parser reads it', jsonWith(space), async (text) => {
    const expected = writeLossless(parseLossless(text));
    assert.equal(writeJson(readJson(text)), expected);
    assert.equal(compactJson(text), expected);
    const message = `{"result":{"structuredContent":[${expected},9007199254740993]}}`;
    assert.equal(unmarkLiterals(JSON.stringify(JSON.parse(markStructuredResult(message)))), message);
  });

  holds(
    'text is JSON exactly when the platform says so',
    textFrom('[ ] { } , : " \\ - 0 1 . e 1.0 -1000000001 "a"', ' '),
    async (text) => assert.equal(readJson(text) === undefined, tryParse(text) === undefined),
  );

  const comment = fc.constantFrom('', ' ', '/* ", */', '// ] "\n', '//\r');
  holds(
    'comments and trailing commas change no spec',
    jsonWith(comment, fc.constantFrom('', ',', ', /**/')),
    async (text) => {
      assert.deepEqual(
        parseDocument(`[${text}]`, 'api.json').value,
        parseJsonc(`[${text}]`, [], { allowTrailingComma: true }),
      );
    },
  );

  holds(
    'any spec is read, or refused with a cause',
    textFrom('[ ] { } , : " \\ 1 "a" // /* */ NaN &a *a - ? <<', ' ', '\n', '\u00A0', '\u2028', '\f'),
    async (text) => {
      try {
        parseDocument(text, 'api');
      } catch (error) {
        assert.ok(error instanceof ForgeError, String(error));
      }
    },
  );

  const mediaType = textFrom(
    'application/ text/ image/ json +xml plain octet-stream ; charset= " utf-8 utf-16be shift_jis latin1 , *',
    ' ',
  );
  const bytes = fc.oneof(
    fc.uint8Array({ size: 'medium' }),
    jsonWith(space).map((text) => Buffer.from(text)),
  );
  holds(
    'a reply of any type fits its limit, and keeps no redacted field',
    mediaType,
    bytes,
    fc.integer({ min: 50, max: 200 }),
    async (type, body, maxBytes) => {
      const shaped = shapeBody(Buffer.from(body), type, { maxBytes, redact: ['k1'] }, String);
      if ('bytes' in shaped) return assert.deepEqual(shaped.bytes, Buffer.from(body));
      assert.ok(Buffer.byteLength(shaped.text) <= maxBytes);
      assert.doesNotMatch(shaped.json, /"k1\\?":(?!\s*\\?"\[REDACTED)(?!\\[rnt]| )/);
    },
  );

  holds(
    'events are the same wherever the chunks end',
    textFrom('data:é id:1 : x', '\n', '\r\n', '\r', '\n\n'),
    fc.array(fc.nat(40)),
    async (text, cuts) => {
      const whole = Buffer.from(`${text}\n\n`);
      const ends = [...cuts.toSorted((a, b) => a - b), whole.length];
      const chunks = ends.map((end, index) => whole.subarray(ends[index - 1] ?? 0, end));
      const eventsOf = async (pieces) => {
        const events: unknown[] = [];
        const parser = createParser({ onEvent: (event) => events.push(event) });
        for await (const piece of pieces) parser.feed(piece);
        return events;
      };
      const framed = wholeEvents(Readable.from(chunks), new Intake(1000, assert.ifError));
      assert.deepEqual(await eventsOf(framed), await eventsOf([whole.toString()]));
    },
  );

  const template = textFrom('/ { } {a} {b} {+c} {?d} ? # = & % : . .. ; \\ é', ' ');
  holds(
    'no value of a path parameter changes the outline of its URL',
    template,
    textFrom('. / ? # & = % 2e ; \\ a', ' ').filter(Boolean),
    async (path, value) => {
      const { tool } = await draftOne({}, { endpoint: `/${path}` });
      if (diagnoseRouting(tool).length > 0) return;
      const outlineWith = (one: string) => {
        const values = Object.fromEntries(Object.keys(tool.mcpRouting.paramMap!).map((name) => [name, one]));
        const request = buildRequest(tool, values, apiConfig({ baseUrl: 'http://api.test/v1' }));
        const url = new URL(request.origin + request.path);
        assert.equal(url.pathname, request.path.split('?')[0]);
        const spans = Object.values(tool.mcpRouting.paramMap!).some(({ allowReserved }) => allowReserved);
        return [spans || url.pathname.split('/').length, url.searchParams.size, url.hash];
      };
      try {
        assert.deepEqual(outlineWith(value), outlineWith('x'));
      } catch (error) {
        assert.ok(error instanceof ForgeError, String(error));
      }
    },
  );
});
