import assert from 'node:assert/strict';
import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { listFiles, PackageManager } from '@vscode/vsce';
import manifest from '../../../package.json' with { type: 'json' };
import { openApi, recordingApi } from '../../support/api.ts';
import { INSTALL_TIMEOUT_MS } from '../../support/cache.ts';
import { scratchFolder } from '../../support/cleanup.ts';
import { connectOver } from '../../support/mcp.ts';
import { execute } from '../../support/processes.ts';
import { needProgram } from '../../support/programs.ts';
import { PROJECT_ROOT, scratchWorkspace } from '../../support/workspace.ts';

const env = { ...process.env, NODE_V8_COVERAGE: '' };
const npm = (cwd: string, ...args: string[]) => execute('npm', args, { cwd, env });

const SOURCES = {
  async 'the packed tarball'(folder: string) {
    // Its scripts would rebuild dist/ under the other tests.
    const packed = await npm(
      PROJECT_ROOT,
      'pack',
      '--ignore-scripts',
      '--json',
      '--pack-destination',
      folder,
    );
    return join(folder, JSON.parse(packed)[0].filename);
  },
  'a git URL of the last commit': async () => `git+${pathToFileURL(PROJECT_ROOT).href}`,
};

const read = (root: string, file: string) => readFileSync(join(root, file), 'utf8');

function filesUnder(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  return entries.map(({ parentPath, name }) => relative(folder, join(parentPath, name)).replaceAll(sep, '/'));
}

/** Every script is reached from an entry, every bundle that one names is there, and all else is `expected`. */
function assertOnlyWhatRuns(root: string, files: string[], entries: string[], expected: RegExp) {
  const scripts = files.filter((file) => /^dist\/[^/]+\.c?js$/.test(file));
  const reached = new Set(entries.map((entry) => join(entry).replaceAll(sep, '/')));
  for (const file of reached) {
    const text = read(root, file);
    const chunks = text.match(/(?:(?:chunk|extension|worker)-[A-Z0-9]{8}|library-\w+)\.c?js/g) ?? [];
    for (const chunk of chunks) reached.add(`dist/${chunk}`);
    for (const script of scripts) if (text.includes(basename(script))) reached.add(script);
  }
  assert.deepEqual([...reached].sort(), scripts.toSorted());
  assert.deepEqual(
    files.filter((file) => !scripts.includes(file) && !expected.test(file)),
    [],
  );
  assert.ok(files.includes(NOTICES));
}

/** What an entry of dist/ loads before it runs, as opposed to on first use. */
function loadedAtOnce(entry: string) {
  const files = new Set([entry]);
  const staticImport = /(?:from|import|(?<!=>__toESM\()require\()"\.\/((?:chunk|extension)-\w+\.c?js)"/g;
  for (const file of files)
    for (const [, chunk] of read(PROJECT_ROOT, `dist/${file}`).matchAll(staticImport)) files.add(chunk!);
  const sourcesOf = (file: string): string[] => JSON.parse(read(PROJECT_ROOT, `dist/${file}.map`)).sources;
  return { files, sources: [...files].flatMap(sourcesOf) };
}

const NOTICES = 'dist/THIRD-PARTY-NOTICES.txt';
const IN_BOTH = String.raw`package\.json|README\.md|LICENSE.*|skills/[\w-]+\.md|dist/([^/]+\.(css|ttf|wasm|txt)|schemas/[\w-]+\.json|chat/.*\.md)`;

describe('what ships', () => {
  it('is, in the .vsix, only what runs', async () => {
    const files = await listFiles({ cwd: PROJECT_ROOT, packageManager: PackageManager.None });
    const media = JSON.stringify(manifest).match(/media\/[\w./-]+/g) ?? [];
    assert.deepEqual(new Set(files.filter((file) => file.startsWith('media/'))), new Set(media));
    const expected = new RegExp(`^(${IN_BOTH}|media/.*|examples/shop/[^.].*)$`);
    assertOnlyWhatRuns(PROJECT_ROOT, files, [manifest.main, 'dist/uninstall.cjs'], expected);
  });

  it('is, in the plugin, a whole command', () => {
    const root = join(PROJECT_ROOT, 'dist/plugin/forge-mcp');
    assertOnlyWhatRuns(root, filesUnder(root), ['dist/cli.js'], new RegExp(`^(${IN_BOTH})$`));
  });

  it('starts a server from a few files, without the libraries that only some calls need', () => {
    const { files, sources } = loadedAtOnce('server.js');
    assert.ok(sources.includes('../src/gateway/gateway.ts'));
    assert.ok(files.size <= 10, `It loads ${files.size} files.`);
    const late = /node_modules\/(ajv|re2js|transliteration|js-yaml|undici|pg)\/|src\/workshop\//;
    assert.deepEqual(
      sources.filter((source) => late.test(source)),
      [],
    );
  });

  for (const [step, entry, needed] of [
    ['activates the extension', 'extension.cjs', 'extension/status-bar.ts'],
    ["spawns a bridge's server", 'cli.js', 'client/spawn.ts'],
  ] as const) {
    it(`${step} before it builds any schema`, () => {
      const { sources } = loadedAtOnce(entry);
      assert.ok(sources.some((source) => source.endsWith(needed)));
      assert.equal(
        sources.find((source) => source.includes('node_modules/zod/')),
        undefined,
      );
    });
  }

  it('has a licence notice for each package that the source maps show in a bundle', () => {
    const maps = readdirSync(join(PROJECT_ROOT, 'dist')).filter((file) => file.endsWith('.map'));
    const sources = maps.flatMap((file): string[] => JSON.parse(read(PROJECT_ROOT, `dist/${file}`)).sources);
    const packages = new Set(
      sources.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []),
    );
    const notices = read(PROJECT_ROOT, NOTICES);
    assert.ok(['zod', 'preact', 'sql.js'].every((name) => packages.has(name)));
    assert.deepEqual(
      [...packages].filter((name) => !notices.includes(`-\n${name} `)),
      [],
    );
  });
});

describe('installing the command @long', function () {
  this.timeout(INSTALL_TIMEOUT_MS);

  for (const [source, locate] of Object.entries(SOURCES)) {
    it(`from ${source} gives a forge-mcp that serves tools and skills`, async function () {
      await needProgram(this, 'git');
      const folder = scratchFolder();
      await npm(
        folder,
        'install',
        '--prefix',
        folder,
        '--prefer-offline',
        '--no-audit',
        await locate(folder),
      );

      const command = join(folder, 'node_modules/.bin/forge-mcp');
      const installed = join(folder, 'node_modules/forge-mcp');
      // A copy, with nothing beside it that could make up for a module missing from the bundle.
      assert.equal(realpathSync(installed), installed);
      assert.deepEqual(
        readdirSync(join(folder, 'node_modules')).filter((name) => !name.startsWith('.')),
        ['forge-mcp'],
      );
      assertOnlyWhatRuns(installed, filesUnder(installed), ['dist/cli.js'], new RegExp(`^(${IN_BOTH})$`));
      // `register copilot --workshop` copies it.
      assert.match(read(installed, 'dist/chat/forge.agent.md'), /forge_start/);

      const api = await recordingApi(() => ({ json: { id: 7 } }));
      const workspace = scratchWorkspace({
        'api.json': openApi({ '/order': { get: { operationId: 'getOrder' } } }),
      });
      const place = { cwd: workspace.root, env: workspace.env as Record<string, string> };
      for (const args of [
        ['init', 'api.json', '--base-url', api.url],
        ['draft', '--all'],
        ['promote', '--all'],
      ]) {
        await execute(command, args, place);
      }
      const bridge = (...args: string[]) =>
        connectOver(new StdioClientTransport({ command, args: ['stdio', ...args], ...place }));
      assert.deepEqual((await (await bridge()).call('get_order')).json(), { id: 7 });
      assert.match(
        (await (await bridge('--workshop')).call('forge_start', { goal: 'Orders' })).json().instructions,
        /^# Orient/,
      );
    });
  }
});
