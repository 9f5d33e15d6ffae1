import { openStore } from '../../../src/store/open.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { openApi } from '../../support/api.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

/** A workspace with this many operations, in tags of forty, and this many calls in its log. Nothing calls its API. */
export async function largeWorkspace({ operations = 1200, calls = 10_000 } = {}) {
  const paths = Array.from({ length: operations }, (_, index) => {
    const tags = [`shelf-${Math.floor(index / 40)}`];
    const get = { operationId: `getThing${index}`, summary: `Fetches thing ${index}.`, tags, responses: {} };
    return [`/things/n${String(index).padStart(4, '0')}`, { get }];
  });
  const workspace = scratchWorkspace({
    'openapi.json': openApi(Object.fromEntries(paths)),
    'forge.config.json': { api: { spec: 'openapi.json', baseUrl: 'https://things.example' } },
  });
  await workspace.run('trust', '--yes');

  const store = await openStore({ stateDir: stateFolder(workspace.root, workspace.env), logger: console });
  for (let index = 0; index < calls; index++) {
    await store.calls.append({
      tool_name: `get_thing${index % 50}`,
      called_at: new Date().toISOString(),
      input_json: '{}',
      output_json: JSON.stringify({ index }),
      status_code: 200,
      latency_ms: index % 97,
      error: null,
      outcome: 'ok',
      caller: 'agent',
      risk_level: 'LOW',
      assessment_json: null,
      approval_id: null,
      run_id: null,
      run_part: null,
      profile: null,
      worktree: null,
    });
  }
  await store.close();
  return workspace;
}
