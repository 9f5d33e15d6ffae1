import assert from 'node:assert/strict';
import { Ajv } from 'ajv';
import { jsonSchemas } from '../../../scripts/json-schemas.mjs';
import { underProfile } from '../../../src/domain/profile.ts';
import { readSettings } from '../../../src/registry/settings.ts';
import { exposuresOf, secretNamesOf } from '../../../src/trust/exposure.ts';
import { CONFIG_FILE, LOCAL_CONFIG_FILE } from '../../../src/workspace/layout.ts';
import { PROJECT_ROOT } from '../../support/workspace.ts';
import { folderWith } from './saved.ts';

const BASE = {
  api: {
    baseUrl: 'http://localhost:1',
    auth: { type: 'bearer', secret: 'DEV' },
    headers: { A: '1', B: '2' },
  },
  servers: { files: { command: 'files' } },
};
const PEM = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----';

function read(profiles?: object, local?: object, files = {}) {
  return readSettings(
    folderWith({
      [CONFIG_FILE]: JSON.stringify({ ...BASE, profiles }, null, 2),
      ...(local && { [LOCAL_CONFIG_FILE]: JSON.stringify(local) }),
      ...files,
    }),
  )!;
}

describe('profiles in the config', () => {
  it('leave a config without any as it is', () => {
    const config = read();
    assert.equal('profiles' in config, false);
    assert.equal(underProfile(config, 'default'), config);
  });

  it('merge key by key, remove with null, and replace a server of the other kind', () => {
    const config = read({
      staging: {
        api: { auth: { secret: 'STAGING' }, headers: { A: null } },
        servers: { files: { url: 'https://files.example/mcp' } },
      },
    });
    const { api, servers } = underProfile(config, 'staging');
    assert.deepEqual(
      [api!.baseUrl, api!.auth, api!.headers],
      [BASE.api.baseUrl, { type: 'bearer', secret: 'STAGING' }, { B: '2' }],
    );
    assert.equal('command' in servers.files!, false);
    assert.deepEqual(underProfile(config, 'default').api, config.api);
  });

  it('take changes from the local file, where null removes a profile or an inherited setting', () => {
    const config = read(
      { staging: { api: { baseUrl: 'https://staging.example' } }, old: {} },
      { profiles: { old: null, staging: { api: { auth: null } }, mine: { api: { auth: null } } } },
    );
    assert.deepEqual(Object.keys(config.profiles!), ['staging', 'mine']);
    assert.equal(underProfile(config, 'staging').api!.baseUrl, 'https://staging.example');
    assert.deepEqual(
      ['staging', 'mine'].map((name) => underProfile(config, name).api!.auth),
      [undefined, undefined],
    );
  });

  it('reach nothing under a name that they lack', () => {
    const { api, apis, servers, isProfileMissing } = underProfile(read({ staging: {} }), 'constructor');
    assert.deepEqual([api, apis, servers, isProfileMissing], [undefined, {}, {}, true]);
  });

  for (const [patch, expected] of [
    [{ port: 1 }, /profiles\.p\.port.*cannot set this.*may set: api, apis/s],
    [{ profiles: {} }, /profiles\.p\.profiles.*cannot set this/s],
    [{ aprovals: {} }, /Did you mean "approvals"/],
    [{ api: { spec: 'other.yaml' } }, /profiles\.p\.api\.spec.*same tools/s],
    [{ api: { baseURL: 'http://a' } }, /profiles\.p\.api\.baseURL.*Did you mean "baseUrl"/s],
    [{ api: { baseUrl: 'https://ada:pw@a.example' } }, /profiles\.p\.api\.baseUrl.*password/s],
    [{ api: { auth: { type: 'header' } } }, /profiles\.p\.api\.auth\.\w+.*missing/s],
    [{ servers: { file: { command: 'x' } } }, /profiles\.p\.servers\.file.*Did you mean "files"/s],
    [{ apis: { billing: {} } }, /profiles\.p\.apis\.billing.*outside "profiles"/s],
    [{ apis: 'billing' }, /profiles\.p\.apis.*must be an object/s],
    [{ risk: { '*': 'HUGE' } }, /profiles\.p\.risk.*"CRITICAL"/s],
    ['staging', /profiles\.p.*must be an object/s],
  ] as const) {
    it(`refuse ${JSON.stringify(patch)}, in the file that holds it`, () => {
      assert.throws(() => read({ p: patch }), expected);
      assert.throws(() => read({ p: patch }), /forge\.config\.json:\d\d/);
      assert.throws(() => read({ q: {} }, { profiles: { p: patch } }), /forge\.config\.local\.json:1/);
    });
  }

  it('refuse the name "default"', () => assert.throws(() => read({ default: {} }), /another name/));

  it('pin their CA files', () => {
    const profiles = { p: { api: { tls: { ca: 'ca.pem' } } } };
    assert.equal(underProfile(read(profiles, undefined, { 'ca.pem': PEM }), 'p').api!.tls!.ca, PEM);
    assert.throws(() => read(profiles), /profiles\.p\.api\.tls\.ca.*does not exist/s);
  });

  it('each expose their origins, secrets and commands', () => {
    const config = read({
      p: {
        api: { baseUrl: 'https://p.example', auth: { secret: 'P' } },
        servers: { files: { args: ['/srv'] } },
      },
    });
    assert.deepEqual(
      exposuresOf(config).filter(({ profile }) => profile),
      [
        { profile: 'p', api: 'default', origin: 'https://p.example', secrets: ['P'] },
        { profile: 'p', api: 'files', origin: 'files /srv', secrets: [], isCommand: true },
      ],
    );
    assert.deepEqual(
      [secretNamesOf(config), secretNamesOf(underProfile(config, 'p'))],
      [['DEV', 'P'], ['P']],
    );
  });

  it("are known to the editor's schemas", async () => {
    const schemas = JSON.parse(JSON.stringify(await jsonSchemas(PROJECT_ROOT)));
    for (const name of ['config', 'local-config']) {
      const fits = new Ajv({ strict: false, logger: false }).compile(schemas[name]);
      const patches = [
        { api: { auth: { secret: 'P' }, headers: null } },
        { port: 1 },
        { api: { spec: 'a' } },
        { api: { baseURL: 'a' } },
      ];
      assert.deepEqual(
        patches.map((p) => fits({ profiles: { p } })),
        [true, false, false, false],
      );
    }
  });
});
