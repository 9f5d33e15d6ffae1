import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openApi } from '../../support/api.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

const SPEC = {
  ...openApi({ '/notes': { get: { responses: {} } } }),
  security: [{ token: [] }],
  components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
};

describe('init, for an API that needs a secret', () => {
  for (const [what, before, after, said] of [
    [
      'adds .env to .gitignore',
      Buffer.from('a\r\nb'),
      Buffer.from('a\r\nb\n.env\nforge.config.local.json\n'),
      /Added \.env/,
    ],
    [
      'warns of a .gitignore that git cannot read',
      Buffer.from('\uFEFFa\r\n', 'utf16le'),
      undefined,
      /UTF-16/,
    ],
  ] as const) {
    it(what, async () => {
      const workspace = scratchWorkspace({ 'openapi.json': SPEC });
      const rules = join(workspace.root, '.gitignore');
      writeFileSync(rules, before);
      assert.match(await workspace.run('init', 'openapi.json', '--base-url', 'http://127.0.0.1:9'), said);
      assert.deepEqual(readFileSync(rules), after ?? before);
    });
  }
});
