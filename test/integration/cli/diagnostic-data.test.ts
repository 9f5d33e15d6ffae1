import assert from 'node:assert/strict';
import { gatherDiagnostics } from '../../../src/extension/diagnostics/gather.ts';
import { locate } from '../../../src/domain/locate.ts';
import { openApi, recordingApi } from '../../support/api.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

const specOf = (names: string[], schema: object) =>
  openApi(
    Object.fromEntries(
      names.map((name) => [
        `/${name}`,
        { get: { operationId: name, parameters: [{ in: 'query', name: 'limit', schema }], responses: {} } },
      ]),
    ),
  );

async function servedTools(...names: string[]) {
  const { url } = await recordingApi();
  const workspace = scratchWorkspace({
    'forge.config.json': { api: { spec: 'openapi.json', baseUrl: url } },
    'openapi.json': specOf(names, { type: 'integer' }),
  });
  await workspace.run('draft', '--all');
  await workspace.run('promote', '--all');
  return workspace;
}

describe('the data that diagnostics carry', () => {
  it("places drift, lint and a routing fault in a tool's file", async () => {
    const workspace = await servedTools('notes');
    workspace.write('openapi.json', specOf(['notes'], { type: 'integer', maximum: 5 }));
    const tool = workspace.readJson('forge/tools/notes.json');
    tool.mcpRouting.paramMap.stray = { in: 'query' };
    workspace.write('forge/tools/notes.json', JSON.stringify(tool, null, 2));
    const lines = workspace.read('forge/tools/notes.json').split('\n');
    const { control } = await workspace.serve();
    const { diagnostics } = await gatherDiagnostics({ call: (name, input) => control(name, input) });
    const keyOf = (message: RegExp) => {
      const found = diagnostics.find((one) => message.test(one.message))!;
      return lines[locate(lines, found).line]!.trim().split(':')[0];
    };
    assert.deepEqual([/maximum/, /too short/, /mcpRouting names/, /It differs/].map(keyOf), [
      '"limit"',
      '"description"',
      '"stray"',
      '"name"',
    ]);
  });

  it('groups many warnings by their rule', async () => {
    const names = ['ants', 'bees', 'cats', 'dogs', 'eels', 'foxes'];
    const workspace = await servedTools(...names);
    workspace.write('openapi.json', specOf(names, { type: 'number' }));
    const { diagnostics } = await workspace.json('check');
    const rules = new Set(diagnostics.flatMap((one) => one.parts ?? one).map(({ rule }) => rule));
    assert.ok(rules.has('type-drift') && rules.has('short-description') && !rules.has(undefined));
    const shown = (await workspace.run('check')).match(/6 files, such as/g);
    assert.equal(shown?.length, rules.size);
  });

  it("gives a preview's faults apart from the heading that is meant for a model", async () => {
    const workspace = await servedTools('notes');
    const { control } = await workspace.serve();
    await assert.rejects(
      control('preview', { name: 'notes', arguments: { limit: 'all' } }),
      ({ diagnostic }) => {
        assert.equal(diagnostic.faults.length, 1);
        assert.ok(diagnostic.message.endsWith(`:\n- ${diagnostic.faults[0]}`));
        return true;
      },
    );
  });
});
