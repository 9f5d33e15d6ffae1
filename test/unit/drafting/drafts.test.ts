import assert from 'node:assert/strict';
import { configSchema, DEFAULT_CONFIG } from '../../../src/domain/config.ts';
import { writeDrafts } from '../../../src/drafting/drafts.ts';
import { scan } from '../../../src/drafting/scan.ts';
import { selectOperations } from '../../../src/drafting/selection.ts';
import { readSpecs } from '../../../src/drafting/specs.ts';
import { writeUpdates } from '../../../src/drafting/update.ts';
import { openApi } from '../../support/api.ts';
import { forgeError } from '../../support/failures.ts';
import { API, openRegistry, toolOf } from '../registry/workspace.ts';

const FILE = 'forge/tools/list_pets.json';
const pets = (operation: object = {}) =>
  openApi({ '/pets': { get: { operationId: 'listPets', tags: ['Pets'], responses: {}, ...operation } } });

async function openWithSpec() {
  const workspace = await openRegistry();
  const { root, registry } = workspace;
  const upstream = { download: () => assert.fail('Nothing may be fetched.') };
  const currentSpecs = async () =>
    readSpecs({ root, snapshot: await registry.refresh(), upstream }, 'edited');
  workspace.write(API.spec, pets());
  return {
    ...workspace,
    currentSpecs,
    draft: async (selection: object = { all: true }, meanwhile = () => {}) => {
      const { drafted, skipped } = await writeDrafts(
        registry,
        selectOperations(await currentSpecs(), selection),
        meanwhile,
      );
      return [...drafted.map(({ name }) => name), ...skipped.map(({ reason }) => reason)].join();
    },
  };
}

describe('drafting', () => {
  it('takes a tag or a route in any case, and refuses one that does not exist', async () => {
    const { draft } = await openWithSpec();
    assert.deepEqual(
      [await draft({ tags: ['pets'] }), await draft({ routes: ['get  /pets'] })],
      ['list_pets', 'list_pets'],
    );
    await assert.rejects(
      draft({ routes: ['GET /pet'] }),
      forgeError('not_found', /Did you mean "GET \/pets"/),
    );
  });

  it('takes an operationId or other names for the path parameters, and can keep to the reads', async () => {
    const { draft, write } = await openWithSpec();
    const one = (operationId: string, more = {}) => ({ operationId, responses: {}, ...more });
    const item = { get: one('getPet'), put: one('putPet') };
    write(API.spec, openApi({ '/pets/{petId}': item, '/old': { get: one('old', { deprecated: true }) } }));
    assert.deepEqual(
      [
        await draft({ routes: ['putPet'] }),
        await draft({ routes: ['PUT /pets/{id}'] }),
        await draft({ all: true, readOnly: true }),
      ],
      ['put_pet', 'put_pet', 'get_pet'],
    );
  });

  it('serves no tool under a name that Windows keeps for a device', async () => {
    const { write, plan } = await openWithSpec();
    write('forge/tools/aux.json', toolOf({ name: 'aux' }));
    assert.match((await plan('aux')).refused[0].reason, /Windows/);
  });

  it('keeps a file that was edited, is malformed, or is written while it works', async () => {
    const { draft, write, read, remove } = await openWithSpec();
    await draft();
    const edited = read(FILE).replace('"LOW"', '"HIGH"');
    assert.match(await draft(undefined, () => write(FILE, edited)), /written meanwhile/);
    assert.match(await draft(), /was edited/);
    assert.equal(read(FILE), edited);
    remove(FILE);
    assert.match(await draft(undefined, () => write(FILE, '{')), /written meanwhile/);
    assert.match(await draft(), /The file is kept/);
  });

  it('raises no alarm over a promoted tool whose file was deleted', async () => {
    const { draft, promote, write, read, remove, state, store } = await openWithSpec();
    await draft();
    await promote('list_pets');
    remove(FILE);
    await draft();
    assert.equal(await state('list_pets'), 'promoted');
    assert.equal(JSON.parse(read('forge.lock.json')).tools.list_pets.state, 'promoted');
    remove(FILE);
    write(API.spec, pets({ summary: 'Lists the pets anew.' }));
    assert.match(await draft(), /retire list_pets/);
    assert.deepEqual(await store.alerts.list(), []);
  });

  it('gives way to another tool of the same name', async () => {
    const { draft, write } = await openWithSpec();
    write(FILE, toolOf({ name: 'list_pets' }));
    assert.equal(await draft(), 'list_pets_2');
  });

  it('goes on beside an API whose spec is broken, and gives the cause when that one is named', async () => {
    const { draft, write, root, registry } = await openWithSpec();
    write('forge.config.json', { api: API, apis: { old: { ...API, spec: 'gone.json' } } });
    assert.equal(await draft(), 'list_pets');
    const sources = { root, snapshot: registry.current, upstream: { download: () => assert.fail() } };
    await assert.rejects(readSpecs(sources, 'edited', 'old'), forgeError('not_found', { file: 'gone.json' }));
  });

  it('fetches no spec from an address that was not accepted', async () => {
    const { draft, write } = await openWithSpec();
    write('forge.config.json', { api: { ...API, spec: 'https://other.test/openapi.json' } });
    await assert.rejects(draft(), forgeError('forbidden', /address/));
  });
});

describe('a spec in a workspace that was never accepted', () => {
  it("is fetched without the API's settings, and a failure says so", async () => {
    const { root, registry } = await openRegistry();
    const api = { spec: 'https://api.test/openapi.json', auth: { type: 'bearer', secret: 'TOKEN' } };
    const files = { ...registry.current.files, config: configSchema.parse({ api }) };
    const snapshot = { ...registry.current, acceptedConfig: DEFAULT_CONFIG, isConfigAccepted: false, files };
    const usedSettings: unknown[] = [];
    const download = async (url: string, settings?: object) => {
      usedSettings.push(settings);
      return { url, status: 401, bytes: new Uint8Array() };
    };
    await assert.rejects(
      readSpecs({ root, snapshot, upstream: { download } }, 'edited'),
      /401.*fetched without/,
    );
    assert.deepEqual(usedSettings, [undefined]);
  });
});

describe('a scan', () => {
  async function scanAfter(operation: object) {
    const { root, stateDir, registry, draft, promote, write, currentSpecs } = await openWithSpec();
    await draft();
    await promote('list_pets');
    write(API.spec, pets(operation));
    const specs = await currentSpecs();
    const { drift } = scan(registry.current, specs);
    const { revised } = writeUpdates({ root, stateDir }, registry.current, specs);
    return {
      drift: drift.filter(({ tool }) => tool === 'list_pets'),
      revised: revised.map(({ name }) => name),
    };
  }

  it('finds a new required parameter, for which an update writes a revision', async () => {
    const { drift, revised } = await scanAfter({
      parameters: [{ name: 'kind', in: 'query', required: true }],
    });
    assert.deepEqual([drift.map(({ breaking }) => breaking), revised], [[true], ['list_pets']]);
  });

  for (const own of [undefined, false, { by: 'page', param: 'page', first: 0 }]) {
    it(`reports no drift for the paging ${JSON.stringify(own)}, and an update offers it only where there is none`, async () => {
      const { root, stateDir, registry, draft, promote, write, read, currentSpecs } = await openWithSpec();
      write(API.spec, pets({ parameters: [{ name: 'page', in: 'query', schema: { type: 'integer' } }] }));
      await draft();
      const { formatVersion, ...drafted } = JSON.parse(read(FILE));
      write(FILE, { ...drafted, mcpRouting: { ...drafted.mcpRouting, paging: own } });
      await promote('list_pets');
      const specs = await currentSpecs();
      const update = () => writeUpdates({ root, stateDir }, registry.current, specs).revised.length;
      assert.deepEqual(
        scan(registry.current, specs).drift.filter(({ tool }) => tool === 'list_pets'),
        [],
      );
      assert.deepEqual([formatVersion, update()], [2, own === undefined ? 1 : 0]);
      if (own !== undefined) return;
      await registry.refresh();
      assert.equal(update(), 0);
      await promote('list_pets');
      assert.deepEqual(JSON.parse(read(FILE)), { formatVersion, ...drafted });
    });
  }

  it('refuses to update a tool that does not exist', async () => {
    const { root, stateDir, registry, currentSpecs } = await openWithSpec();
    const specs = await currentSpecs();
    assert.throws(
      () => writeUpdates({ root, stateDir }, registry.current, specs, ['get_ordr']),
      forgeError('not_found', /Did you mean/),
    );
  });

  it('counts an operation that can no longer be read as breaking', async () => {
    const { drift, revised } = await scanAfter({ parameters: [{ $ref: '#/components/parameters/gone' }] });
    assert.match(drift[0].change, /can no longer be read/);
    assert.deepEqual([drift[0].breaking, revised], [true, []]);
  });
});
