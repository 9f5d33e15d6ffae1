import assert from 'node:assert/strict';
import { summarizeChanges } from '../../../src/domain/changes.ts';
import type { Change } from '../../../src/domain/trust.ts';

const change = (kind: Change['kind'], name: string, before = '') => ({ kind, name, before }) as Change;
const tools = (...names: string[]) => names.map((name) => change('tool', name));

describe('a summary of changes', () => {
  const cases: [Change[], string][] = [
    [
      [change('config', 'settings'), ...tools('a', 'b', 'c', 'd')],
      'New here, and not used until you trust them: the settings and 4 tools.',
    ],
    [
      [change('tool', 'a\u202e', '{}'), ...tools('b'), change('skill', 'orient')],
      'Not as you accepted them: a<U+202E>, b and 1 skill.',
    ],
    [
      [...tools('a'), { ...change('tool', 'b'), caution: 'It gives orders.' }],
      'New here, and not used until you trust them: a and b. Look closely at b.',
    ],
  ];
  for (const [changes, text] of cases) it(text, () => assert.equal(summarizeChanges(changes), text));
});
