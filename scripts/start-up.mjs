// Build plugins that shorten the start of the command, the server and the extension.
import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, join, relative, sep } from 'node:path';

const source = join(import.meta.dirname, '..', 'src');

/** The folders whose code runs outside a server too, each with a module that is loaded by the time that it runs. */
const OUTSIDE_SERVER = { cli: 'cli/run.ts', client: undefined, extension: 'extension/activate.ts' };
const SERVER = 'server/serve.ts';

/**
 * esbuild makes a chunk for each set of entry points that share code, and every `import()` is one, so a start
 * would load 90 small files. When each late import also names what is loaded by then, those merge.
 */
export const fewChunks = {
  name: 'few-chunks',
  setup(build) {
    build.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      const [folder] = relative(source, resolveDir).split(sep);
      const target = relative(source, join(resolveDir, path)).replaceAll(sep, '/');
      const loaded = new Set([folder in OUTSIDE_SERVER ? OUTSIDE_SERVER[folder] : SERVER]);
      if (target.startsWith('server/')) loaded.add(SERVER);
      return { namespace: 'late', path: [target, ...loaded].filter(Boolean).join(' ') };
    });
    build.onLoad({ namespace: 'late', filter: /./ }, ({ path }) => {
      const [target, ...loaded] = path.split(' ');
      const imports = loaded.map((module) => `import './${module}';`).join(' ');
      return { contents: `${imports} export * from './${target}';`, resolveDir: source };
    });
  },
};

/** What a `libraries.cjs` requires late, by the file that it is built into. Bundled, every start would parse it. */
export const LATE_LIBRARIES = {
  'library-ajv': 'ajv/dist/2020.js',
  'library-re2js': 're2js',
  'library-transliteration': 'transliteration',
};

export const lateLibraries = {
  name: 'late-libraries',
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, ({ importer, path }) => {
      if (basename(importer) !== 'libraries.cjs') return undefined;
      const file = Object.keys(LATE_LIBRARIES).find((name) => LATE_LIBRARIES[name] === path);
      return file && { path: `./${file}.cjs`, external: true };
    });
  },
};

/** A dependency keeps all of zod's locales alive: 300 kB that every start would parse. */
export const englishOnly = {
  name: 'english-only',
  setup(build) {
    build.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: `export { default as en } from './en.js';`,
    }));
  },
};

/** iconv-lite has 400 kB of tables that every start would parse. Only what `decodeText` asks for is kept. */
export const fewEncodings = {
  name: 'few-encodings',
  setup(build) {
    build.onLoad({ filter: /iconv-lite[\\/]encodings[\\/]index\.js$/ }, ({ path }) => {
      const { windows1252 } = createRequire(path)('./sbcs-data-generated.js');
      const codecs = ['internal', 'utf16', 'sbcs-codec'].map((name) => `...require('./${name}.js')`);
      return {
        contents: `module.exports = { ${codecs.join()}, windows1252: ${JSON.stringify(windows1252)} };`,
      };
    });
  },
};

/**
 * The editor loads CommonJS fastest, but esbuild splits only ES modules. So the extension is built as those, and
 * each file is converted as it is written. Activation then parses only the code that it runs.
 */
export const writeAsCommonJs = {
  name: 'write-as-commonjs',
  setup(build) {
    build.onEnd(async ({ outputFiles = [] }) => {
      const { minifyWhitespace, target } = build.initialOptions;
      const options = {
        format: 'cjs',
        platform: 'node',
        target,
        minifyWhitespace,
        supported: { 'dynamic-import': false },
      };
      for (const { path, text } of outputFiles) {
        const { code, map } = await build.esbuild.transform(text, { ...options, sourcemap: true });
        await writeFile(path, `${code}//# sourceMappingURL=${basename(path)}.map\n`);
        await writeFile(`${path}.map`, map);
      }
    });
  },
};
