import assert from 'node:assert/strict';
import fc from 'fast-check';
import { toolSchema, type Tool } from '../../../src/domain/tool.ts';
import { verifierFileSchema } from '../../../src/domain/verifier.ts';
import { define } from '../../../src/registry/fingerprint.ts';
import { parseJsonFile } from '../../../src/workspace/json-file.ts';
import { fuzzing } from '../../support/fuzz.ts';
import { toolOf } from './workspace.ts';

/** JSON whose order of keys and white space are drawn from `choices`. */
function spell(value: unknown, choices: Iterator<number>): string {
  const draw = (): number => choices.next().value;
  const spaced = (text: string) => ['', ' ', '\n', '\r\n', '\t '][draw() % 5] + text + ' '.repeat(draw() % 2);
  if (typeof value !== 'object' || value === null) return spaced(JSON.stringify(value));
  if (Array.isArray(value)) return spaced(`[${value.map((item) => spell(item, choices)).join()}]`);
  const members = Object.entries(value)
    .map(([key, item]) => ({ rank: draw(), text: `${spaced(JSON.stringify(key))}:${spell(item, choices)}` }))
    .sort((a, b) => a.rank - b.rank);
  return spaced(`{${members.map(({ text }) => text).join()}}`);
}

describe('a fingerprint', () => {
  it('is the same in any order of keys and with any white space', () => {
    const key = fc.oneof(fc.stringMatching(/^[a-zA-Z0-9é]{0,4}$/), fc.nat(20).map(String));
    const schema = fc.dictionary(key, fc.dictionary(key, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 }), {
      maxKeys: 4,
    });
    const property = fc.property(
      fc.string(),
      schema,
      fc.infiniteStream(fc.nat(99)),
      (description, inputSchema, choices) => {
        const tool = toolOf({ description, inputSchema, tags: ['b', 'a'] });
        const verifiers = [{ name: 'fits', onFailure: 'warn' as const, schema: inputSchema }];
        const read = define(
          parseJsonFile(spell(tool, choices), toolSchema, 'tool.json'),
          parseJsonFile(spell({ verifiers }, choices), verifierFileSchema, 'verifiers.json').verifiers,
        );
        assert.equal(read.fingerprint, define(tool, verifiers).fingerprint);
      },
    );
    fc.assert(property, fuzzing(100));
  });

  it('differs with all that a tool says or does, and not with its file header', () => {
    const edits: Partial<Tool>[] = [
      {},
      { name: 'get_orders' },
      { description: 'Fetches an order.\u200B' },
      { triggerPhrases: ['where is it'] },
      { inputSchema: { type: 'object' } },
      { risk: 'MEDIUM' },
      { mcpRouting: { method: 'GET', endpoint: '/admin' } },
      { response: { select: 'id' } },
    ];
    const verified = define(toolOf(), [{ name: 'any', onFailure: 'warn', assert: 'result' }]);
    const definitions = [...edits.map((edit) => define(toolOf(edit))), verified];
    assert.equal(new Set(definitions.map(({ fingerprint }) => fingerprint)).size, definitions.length);
    assert.equal(define(toolOf({ $schema: 'x', formatVersion: 1 })).fingerprint, definitions[0].fingerprint);
  });
});
