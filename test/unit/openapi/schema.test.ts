import assert from 'node:assert/strict';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { MAX_SCHEMA_BYTES } from '../../../src/openapi/limits.ts';
import { portablePattern } from '../../../src/openapi/schema/patterns.ts';
import { portableInputSchema } from '../../../src/openapi/schema/portable.ts';
import { fuzzing } from '../../support/fuzz.ts';
import { body, draftOne, integer, listOf, object, ref, string } from './helpers.ts';

const options = { strict: false, validateFormats: false, logger: false, code: { optimize: false } } as const;
const [draft07, draft2020] = [new Ajv(options), new Ajv2020(options)];
const closed = (properties) => object(properties, { additionalProperties: false });

/** The validator of a drafted schema, once it is seen to be one that every client takes. */
function portable(schema) {
  assert.ok(draft2020.validateSchema(schema), draft2020.errorsText());
  assert.doesNotMatch(JSON.stringify(schema), /"\$(ref|defs|schema)"/);
  assert.ok(Buffer.byteLength(JSON.stringify(schema)) <= MAX_SCHEMA_BYTES);
  return draft07.compile(schema);
}

describe('a repaired schema', () => {
  const schemas = {
    Color: { type: 'string', enum: ['red'] },
    Id: { type: 'string', readOnly: true },
    Tree: object({ label: string, children: listOf(ref('Tree')) }),
    Pet: object({ kind: string }, { oneOf: [ref('Cat'), ref('Dog')] }),
    Cat: { allOf: [ref('Pet'), object({ lives: integer }, { required: ['lives'] })] },
    Dog: { allOf: [ref('Pet'), object({ bark: string }, { required: ['bark'] })] },
  };
  const cases: [name: string, schema: unknown, accepts: unknown[], refuses: unknown[], reports?: RegExp][] = [
    ['nullable beside enum', { ...schemas.Color, nullable: true }, ['red', null], ['blue'], /nullable/],
    ['nullable beside $ref', { ...ref('Color'), nullable: true }, ['red', null], ['blue']],
    ['nullable beside allOf', { allOf: [ref('Color')], nullable: true }, ['red', null], [1]],
    ['nullable beside a union', { oneOf: [string, integer], nullable: true }, [1, null], [true]],
    [
      'nullable in a branch',
      { type: 'object', oneOf: [{ type: 'object', nullable: true }, ref('Tree')] },
      [null],
      [1],
    ],
    ['x-nullable', { ...integer, 'x-nullable': true }, [null], ['a']],
    ['null in an enum', { type: 'string', enum: ['a', null, 'a'] }, ['a', null], ['b'], /repeated/],
    ['constraints beside a 3.0 $ref', { ...ref('Color'), type: 'integer' }, ['red'], [1]],
    [
      'a boolean exclusive bound',
      { ...integer, minimum: 0, exclusiveMinimum: true, maximum: '5', exclusiveMaximum: false },
      [1, 5],
      [0, 6],
      /exclusive/,
    ],
    [
      'unusable bounds',
      { ...string, minLength: -1, maxLength: 'many', multipleOf: 0 },
      [''],
      [1],
      /unusable/,
    ],
    ['a fractional multipleOf', { type: 'number', multipleOf: 0.01 }, [19.99], ['a'], /multipleOf/],
    ['a misspelt type', { type: 'Int' }, [1], ['a'], /read the type/],
    ['an unknown type', { type: 'any' }, [1, 'a'], [], /unknown type/],
    ['an enum of the wrong type', { type: 'string', enum: [1, true] }, ['1', 'true'], [1], /agree/],
    ['an enum of rounded numbers', { type: 'integer', enum: [2 ** 60] }, [1], ['a'], /inexact/],
    ['an enum on a list', { ...listOf(string), enum: ['a'] }, [['a', 'a']], [['b']], /items/],
    ['a list without items', { type: 'array' }, [[1]], [1], /gave the list items/],
    [
      'a tuple',
      { type: 'array', prefixItems: [string, integer], items: false },
      [['a', 1]],
      [[true], ['a', 1, 1]],
      /tuple/,
    ],
    ['a foreign pattern', { ...string, pattern: '(?i)^\\p{Alpha}++$' }, ['a'], [1], /cannot compile/],
    [
      'foreign patternProperties',
      { type: 'object', patternProperties: { '(?i)a': string }, additionalProperties: false },
      [{ A: 'a' }],
      [1],
      /patternProperties/,
    ],
    [
      'overlapping oneOf',
      { oneOf: [object({ a: string }), object({ b: string })] },
      [{ a: 'a' }],
      [1],
      /oneOf/,
    ],
    [
      'allOf over a closed object',
      { allOf: [closed({ a: string }), object({ b: integer })] },
      [{ a: 'a', b: 1 }],
      [{ c: 1 }, { b: 'b' }],
    ],
    [
      'allOf of one property',
      { allOf: [object({ n: { type: 'number', minimum: 2 } }), object({ n: { ...integer, minimum: 1 } })] },
      [{ n: 2 }],
      [{ n: 1 }, { n: 2.5 }],
    ],
    [
      'a closed object beside a union',
      { ...closed({ a: string }), oneOf: [closed({ b: string }), closed({ c: string })] },
      [{ a: 'a', b: 'b' }],
      [{ a: 1 }],
      /union adds/,
    ],
    [
      'required and read-only',
      { allOf: [object({ id: ref('Id'), a: string }), { required: ['id', 'a'] }] },
      [{ a: 'a' }],
      [{}],
    ],
    [
      'read-only and required by a branch',
      object({ id: ref('Id') }, { anyOf: [{ required: ['id', 'a'] }, { required: ['id', 'b'] }] }),
      [{ a: 1 }],
      [{}],
    ],
    ['a plain not', { not: { enum: ['a'] } }, ['b'], ['a']],
    [
      'not and if',
      { not: object({ a: ref('Id') }), if: string, else: false },
      [{ a: 1 }],
      [],
      /dropped not.*dropped if/,
    ],
    [
      'recursion',
      ref('Tree'),
      [{ children: [{ children: [{ label: 'a' }] }] }],
      [{ label: 1 }, { children: [1] }],
      /recursion/,
    ],
    ['a union of its own subtypes', ref('Pet'), [{ lives: 9 }, { bark: 'a' }], [{}]],
    ['a subtype of a union', ref('Cat'), [{ lives: 9 }], [{ bark: 'a' }]],
  ];
  for (const [name, schema, accepts, refuses, reports] of cases) {
    it(`keeps the meaning of ${name}`, async () => {
      const { tool, repairs } = await draftOne(
        { requestBody: body(object({ value: schema })) },
        { components: { schemas } },
      );
      const validate = portable(tool.inputSchema);
      assert.deepEqual(
        [...accepts, ...refuses].filter((value) => validate({ value })),
        accepts,
      );
      if (reports) assert.match(repairs.join(), reports);
    });
  }

  it('is pruned to size, and still takes a value of any depth', async () => {
    const level = (n: number) =>
      object(
        Object.fromEntries(
          'abcdefgh'
            .split('')
            .map((key) => [
              key,
              n < 30
                ? { oneOf: [ref(`L${n + 1}`), closed({ z: string })], description: 'é'.repeat(300) }
                : integer,
            ]),
        ),
      );
    const wide = Object.fromEntries(Array.from({ length: 31 }, (_, n) => [`L${n}`, level(n)]));
    const { tool, diagnostics } = await draftOne(
      { requestBody: body(ref('L0')) },
      { components: { schemas: wide } },
    );
    const validate = portable(tool.inputSchema);
    assert.ok(validate(Array.from({ length: 31 }).reduce((a) => ({ a }), 1)));
    assert.ok(!validate({ a: 1 }));
    assert.match(diagnostics[0]!.message, /pruned/);
  });

  it('never refuses what its source accepts', () => {
    const key = fc.constantFrom('a', 'b');
    const scalar = fc.constantFrom(null, true, 0, 1, 2.5, '', 'a', 'ab');
    const type = fc.constantFrom('string', 'integer', 'number', 'object', 'array', 'null');
    const { schema, value } = fc.letrec((tie) => {
      const several = fc.array(tie('schema'), { minLength: 1, maxLength: 2 });
      const keywords = {
        type: fc.uniqueArray(type, { minLength: 1, maxLength: 3 }),
        enum: fc.uniqueArray(scalar, { minLength: 1 }),
        minimum: fc.nat(2),
        maxLength: fc.nat(2),
        required: fc.uniqueArray(key),
        properties: fc.dictionary(key, tie('schema')),
        patternProperties: fc.record({ '^a': tie('schema') }),
        ...Object.fromEntries(
          ['items', 'not', 'additionalProperties', 'unevaluatedProperties'].map((name) => [
            name,
            tie('schema'),
          ]),
        ),
        ...Object.fromEntries(['allOf', 'anyOf', 'oneOf', 'prefixItems'].map((name) => [name, several])),
      };
      const entry = fc.oneof(
        ...Object.entries(keywords).map(([name, one]) => fc.tuple(fc.constant(name), one)),
      );
      return {
        schema: fc.oneof({ maxDepth: 3, depthSize: 'max' }, fc.constantFrom(true, false, string), {
          weight: 5,
          arbitrary: fc.array(entry, { maxLength: 3 }).map(Object.fromEntries),
        }),
        value: fc.oneof(
          { maxDepth: 2 },
          scalar,
          fc.array(tie('value'), { maxLength: 3 }),
          fc.dictionary(key, tie('value'), { noNullPrototype: true }),
        ),
      };
    });
    const values = fc.sample(value, { seed: 1, numRuns: 150 });
    const holds = (one) => {
      const text = JSON.stringify(object({ value: one }));
      // Ajv's own 2020-12 validator can throw where patternProperties meets a union.
      fc.pre(!(text.includes('patternProperties') && /anyOf|oneOf/.test(text)));
      const source = JSON.parse(text);
      const [before, after] = [draft2020.compile(source), portable(portableInputSchema(source).schema)];
      assert.deepEqual(
        values.filter((each) => before({ value: each }) && !after({ value: each })),
        [],
      );
    };
    fc.assert(fc.property(schema, holds), fuzzing(40));
  });
});

describe('a pattern', () => {
  const cases = {
    '^\\p{L}+$': '^\\p{L}+$',
    '^a\\-b\\_c\\:\\.$': '^a-b_c:\\.$',
    '[\\w-.]': '[\\w\\-.]',
    '\\A{a}b{2}\\z': '^\\{a\\}b{2}$',
    '(?P<year>\\d+)': '(?<year>\\d+)',
    '/^a$/': '^a$',
    '/v1/': '/v1/',
    '/^a$/i': undefined,
    '[a-z&&[^b]]': undefined,
    '[\\:[a]]': undefined,
    'a{,3}': undefined,
  };
  for (const [pattern, expected] of Object.entries(cases)) {
    it(`${pattern} becomes ${expected}`, () => assert.equal(portablePattern(pattern), expected));
  }
});

describe("another server's input schema", () => {
  it('loses its $defs and its root union', () => {
    const { schema, repairs } = portableInputSchema({
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      $defs: { id: integer },
      required: ['kind'],
      oneOf: [
        object({ kind: { const: 'a' }, id: { $ref: '#/$defs/id' } }),
        object({ kind: { const: 'b' }, next: { $ref: '#' } }),
      ],
    });
    const validate = portable(schema);
    assert.deepEqual(Object.keys(schema), ['type', 'properties', 'required']);
    assert.deepEqual(
      [{ kind: 'a', id: 1 }, { kind: 'b' }, { kind: 'c' }, { kind: 'a', id: 'x' }].map((one) =>
        validate(one),
      ),
      [true, true, false, false],
    );
    assert.match(repairs.join(), /root's union/);
  });
});
