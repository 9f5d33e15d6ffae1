import assert from 'node:assert/strict';
import { launchOf } from '../../../src/terminal/editor/backend.ts';
import { codeOfKey, parseKey } from '../../../src/terminal/keys.ts';

describe("the editor's back end", () => {
  it('sends keys as xterm does', () => {
    const codes = {
      'Ctrl-C': '\x03',
      Up: '\x1b[A',
      'Ctrl-Left': '\x1b[1;5D',
      'Shift-Tab': '\x1b[Z',
      'Alt-b': '\x1bb',
      F1: '\x1bOP',
      'Shift-F5': '\x1b[15;2~',
      Delete: '\x1b[3~',
      Enter: '\r',
    };
    for (const [key, code] of Object.entries(codes)) assert.equal(codeOfKey(parseKey(key)), code, key);
  });

  it("withholds what only the editor's environment has, and lets the editor expand nothing", () => {
    const named = { id: 'x', name: '$(bug) ${env:HOME}' };
    const label = { id: 'pane-1', session: named, window: named, shell: '/bin/sh' };
    const input = { label, placement: { kind: 'session' } as const, cwd: '/', withheld: ['TOKEN'] };
    const env = { TOKEN: 'secret-value', COPY: 'secret-value', FORGE_OTHER: '1', KEPT: '1' };
    const { env: given, title } = launchOf(input, { env, folder: '/' });
    assert.deepEqual(
      Object.keys(env).filter((name) => given[name] !== null),
      ['KEPT'],
    );
    assert.ok(!title.includes('$'));
    assert.throws(() => launchOf({ ...input, cwd: '/${env:HOME}' }, { env, folder: '/' }), /as a variable/);
  });
});
