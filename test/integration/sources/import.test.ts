import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { recordingApi } from '../../support/api.ts';
import { httpTool } from '../../support/http-tool.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { entry, HOST, recording, SPEC, TOKEN } from '../../unit/sources/support.ts';

describe('an API without a spec', () => {
  it('goes from a recording to calls, and a second import shows as drift', async () => {
    const api = await recordingApi(() => ({ json: { id: 9 } }));
    const headers = { authorization: `SSWS ${TOKEN}`, 'kiln-version': '2' };
    const workspace = scratchWorkspace({
      'kilns.har': recording(
        entry('GET /v1/kilns/7?full=true', { headers }),
        entry('GET /v1/kilns', { headers }),
      ),
    });
    const said = await workspace.run('init', 'kilns.har', '--base-url', `${api.url}/v1`);
    assert.match(said, /added 2 operations[^]*GET \/kilns\/\{id\}[^]*FORGE_KILNS_TOKEN is not set/);
    await workspace.run('draft', '--all');
    await workspace.run('promote', '--all');
    const written = [...workspace.files(), ...workspace.stateFiles()].filter(
      (file) => !file.endsWith('.har'),
    );
    assert.deepEqual(
      written.filter((file) => readFileSync(file).includes(TOKEN)),
      [],
    );

    workspace.write('.env', 'FORGE_KILNS_TOKEN=mine');
    await workspace.run('call', 'get_kilns_by_id', 'id=9', 'full=false');
    const [request] = api.requests;
    assert.deepEqual(
      [request!.url, request!.headers.authorization, request!.headers['kiln-version']],
      ['/v1/kilns/9?full=false', 'SSWS mine', '2'],
    );

    const config = workspace.read('forge.config.json');
    const input = `curl '${HOST}/v1/kilns?page=2'\ncurl -X DELETE ${HOST}/v1/kilns/7 -H 'X-API-Key: ${TOKEN}'`;
    const { code, stdout } = await workspace.start(['import', '-'], { input }).ended;
    assert.equal(code, 0);
    assert.match(
      stdout,
      /added 1 operation, extended 1 operation[^]*a credential that the API's "auth" does not/,
    );
    assert.equal(workspace.read('forge.config.json'), config);
    const { uncovered, drift } = await workspace.json('scan');
    assert.deepEqual([uncovered.length, drift.map(({ tool }) => tool)], [1, ['get_kilns']]);
  });

  it('starts from a base URL, and takes its credential from the first import', async () => {
    const workspace = scratchWorkspace({
      'a.http': `GET ${HOST}/kilns\nAuthorization: Basic potter ${TOKEN}`,
    });
    assert.equal((await workspace.json('init', '--base-url', HOST)).operations, 0);
    assert.equal((await workspace.json('scan')).total, 0);
    const { added, settings } = await workspace.json('import', 'a.http');
    assert.deepEqual([added, settings.accepted], [['GET /kilns'], true]);
    assert.deepEqual(workspace.readJson('forge.config.json').api.auth, {
      type: 'basic',
      username: 'potter',
      secret: 'FORGE_KILNS_PASSWORD',
    });
    assert.equal(workspace.read('.gitignore'), 'forge.config.local.json\n.env\n');
  });

  it('takes a credential from a route that it knows, and not again once a person removed it', async () => {
    const signed = (path: string) => `curl ${HOST}${path} -H 'Authorization: Bearer ${TOKEN}'`;
    const workspace = scratchWorkspace({
      'a.sh': `curl ${HOST}/kilns`,
      'b.sh': signed('/kilns'),
      'c.sh': signed('/glazes'),
    });
    const auth = () => workspace.readJson('forge.config.json').api.auth;
    await workspace.run('init', 'a.sh');
    await workspace.run('import', 'b.sh');
    assert.equal(auth().type, 'bearer');
    workspace.edit('forge.config.json', ({ api }) => delete api.auth);
    const { added, diagnostics } = await workspace.json('import', 'c.sh');
    assert.deepEqual([added, auth()], [['GET /glazes'], undefined]);
    assert.match(diagnostics[0].message, /send a credential/);
  });

  it('names a second credential that it does not configure', async () => {
    const workspace = scratchWorkspace({
      'a.sh': `curl ${HOST}/a -u a:b\ncurl ${HOST}/b -u a:b\ncurl ${HOST}/c -H 'X-Admin-Key: 1'`,
    });
    const { auth, diagnostics } = await workspace.json('init', 'a.sh');
    assert.deepEqual([auth.length, diagnostics.length], [1, 1]);
    assert.match(diagnostics[0].fix, /add .*"X-Admin-Key"/);
  });

  it('writes nothing when it refuses', async () => {
    const workspace = scratchWorkspace({
      'a.http': '\nGET {{host}}/kilns',
      'notes.txt': `fetch("${HOST}/a", {"method": "GET"});`,
    });
    const refusal = async (...args: string[]) => {
      const { code, stderr } = await workspace.attempt(...args);
      assert.equal(code, 1, stderr);
      return stderr;
    };
    assert.match(
      await refusal('init', 'a.http'),
      /a\.http:2: The variable "host" has no value[^]*--base-url/,
    );
    assert.match(await refusal('init', 'notes.txt'), /request in JavaScript[^]*Copy as cURL/);
    assert.match(await refusal('import', 'notes.txt'), /holds no curl command/);
    assert.match(await refusal('import', 'a.http', '--api', '../x', '--base-url', HOST), /Use letters/);
    assert.equal(workspace.files().length, 2);
    workspace.write('forge.config.json', { api: { spec: 'openapi.json', baseUrl: HOST } });
    assert.match(await refusal('import', 'a.http'), /spec of its own[^]*--api/);
    assert.equal(workspace.files().length, 3);
  });

  it('passes check with tools that were written by hand, and fails it for a drafted one that lost its operation', async () => {
    const workspace = scratchWorkspace({
      'forge.config.json': { api: { baseUrl: HOST } },
      'forge/tools/list_glazes.json': {
        ...httpTool({ endpoint: '/glazes' }),
        name: 'list_glazes',
        description: 'Lists the glazes.',
      },
      'calls.sh': `curl ${HOST}/kilns`,
    });
    await workspace.run('promote', '--all');
    assert.match(await workspace.run('check'), /0 errors/);
    await workspace.run('import', 'calls.sh');
    await workspace.run('draft', '--all');
    await workspace.run('promote', '--all');
    assert.match(await workspace.run('check'), /2 tools: 0 errors/);
    workspace.edit(SPEC, (spec) => (spec.paths = {}));
    assert.match((await workspace.attempt('check')).stdout, /get_kilns\.json[^]*1 error/);
  });
});
