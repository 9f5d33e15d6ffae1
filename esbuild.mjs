import { cp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import * as esbuild from 'esbuild';
import { writeChatFiles } from './scripts/chat-files.mjs';
import { writeJsonSchemas } from './scripts/json-schemas.mjs';
import { noticesOf } from './scripts/notices.mjs';
import { writePlugin } from './scripts/plugin.mjs';
import {
  englishOnly,
  fewChunks,
  fewEncodings,
  LATE_LIBRARIES,
  lateLibraries,
  writeAsCommonJs,
} from './scripts/start-up.mjs';

const { resolve } = createRequire(import.meta.url);
const watching = process.argv.includes('--watch');

const shared = {
  absWorkingDir: import.meta.dirname,
  bundle: true,
  outdir: 'dist',
  sourcemap: 'linked',
  minifySyntax: !watching,
  minifyWhitespace: !watching,
  logLevel: 'warning',
};
// jsonc-parser's `main` is a UMD file whose inner requires cannot be bundled.
const forNode = { ...shared, platform: 'node', target: 'node20.20', mainFields: ['module', 'main'] };
const banner = {
  js: `import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url), __dirname = import.meta.dirname, __filename = import.meta.filename;`,
};

const bundles = [
  {
    ...forNode,
    entryPoints: { cli: 'src/cli/main.ts', server: 'src/server/main.ts' },
    format: 'esm',
    // A command loads only the chunks it needs. They stay flat, so that each finds its assets beside it.
    splitting: true,
    chunkNames: 'chunk-[hash]',
    external: ['pg-native'],
    plugins: [englishOnly, fewEncodings, fewChunks, lateLibraries],
    banner,
  },
  {
    ...forNode,
    // Apart from the server's, whose start would otherwise load more chunks.
    entryPoints: ['src/gateway/**/*.worker.ts', 'src/upstream/**/*.worker.ts'],
    entryNames: '[name]',
    format: 'esm',
    splitting: true,
    chunkNames: 'worker-[hash]',
    plugins: [englishOnly, fewEncodings, lateLibraries],
    banner,
  },
  {
    ...forNode,
    entryPoints: Object.entries(LATE_LIBRARIES).map(([out, name]) => ({ in: resolve(name), out })),
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
  },
  // Not split, or the part of QuickJS that it never imports would become a chunk.
  { ...forNode, entryPoints: ['src/sandbox/sandbox.worker.ts'], format: 'esm', banner },
  {
    ...forNode,
    entryPoints: { extension: 'src/extension/activate.ts', uninstall: 'src/extension/outside/uninstall.ts' },
    format: 'esm',
    splitting: true,
    chunkNames: 'extension-[hash]',
    outExtension: { '.js': '.cjs' },
    external: ['vscode'],
    sourcemap: 'inline',
    write: false,
    plugins: [englishOnly, fewEncodings, fewChunks, lateLibraries, writeAsCommonJs],
  },
  {
    ...shared,
    entryPoints: [
      { in: 'src/panel/main.ts', out: 'panel' },
      { in: 'src/panel/styles/panel.css', out: 'panel' },
      { in: 'src/panel/styles/browser-theme.css', out: 'panel-theme' },
    ],
    format: 'iife',
    target: 'es2023',
    loader: { '.ttf': 'file' },
    assetNames: '[name]',
  },
];

const dist = (name = '') => new URL(`dist/${name}`, import.meta.url);
await rm(dist(), { recursive: true, force: true });
await cp(resolve('sql.js/dist/sql-wasm.wasm'), dist('sql-wasm.wasm'));
await cp(resolve('@jitl/quickjs-wasmfile-release-sync/wasm'), dist('quickjs.wasm'));
writeChatFiles(import.meta.dirname);
await writeJsonSchemas(import.meta.dirname);

if (watching) {
  const announcer = announceBuilds();
  for (const { plugins = [], ...options } of bundles)
    await (await esbuild.context({ ...options, plugins: [...plugins, announcer] })).watch();
} else {
  const builds = bundles.map((options) => esbuild.build({ ...options, metafile: true }));
  const results = await Promise.all(builds).catch((error) => {
    // esbuild has printed the errors of a failed build, and a stack trace would bury them.
    if (!error.errors) throw error;
    return process.exit(1);
  });
  const metafiles = results.map((result) => result.metafile);
  await writeFile(dist('THIRD-PARTY-NOTICES.txt'), noticesOf(metafiles, import.meta.dirname));
  writePlugin(import.meta.dirname);
}

/** Prints the lines that the watch task in .vscode/ waits for. */
function announceBuilds() {
  let running = 0;
  return {
    name: 'announce-builds',
    setup(build) {
      build.onStart(() => {
        if (running++ === 0) console.log('Building…');
      });
      build.onEnd(() => {
        if (--running === 0) console.log('Built. Watching for changes.');
      });
    },
  };
}
