import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import { commandsOf, PAGES, proseOf, spansOf } from '../../support/manual.ts';
import { PROJECT_ROOT } from '../../support/workspace.ts';

const exists = (path: string) => existsSync(join(PROJECT_ROOT, path));
const SOURCE_FOLDERS = readdirSync(join(PROJECT_ROOT, 'src'));

function anchorsOf(page: string) {
  const headings = proseOf(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((text) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function leadsSomewhere(page: string, link: string) {
  const [path, anchor] = link.split('#');
  const target = path ? posix.join(posix.dirname(page), path) : page;
  return exists(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

/** Whether the command reference runs this command, and lists each of its options. */
function isInReference(span: string) {
  const [, name = '', ...rest] = span.split(' ');
  const listed = spansOf(proseOf('docs/commands.md')).join(' ').split(/[ ,]/);
  const isRun = name === '' || commandsOf('docs/commands.md').some((line) => line.split(' ')[1] === name);
  return isRun && rest.every((word) => !word.startsWith('--') || listed.includes(word));
}

/** For each kind of mention: how to find it in a page's prose, and whether it is true. */
const MENTIONS: Record<string, [RegExp, (found: string, page: string) => boolean]> = {
  'pages and headings': [/(?<=\]\()[^):\s]+(?=\))/g, (link, page) => leadsSomewhere(page, link)],
  files: [/(?<=`)(?:src|test|scripts|bench|skills|examples)\/[\w./-]*(?=`)/g, exists],
  "tests' titles": [
    /(?<=`)test\/[\w./-]+` \("[^)]+(?="\))/g,
    (mention) => {
      const [file = '', ...titles] = mention.split(/` \("|", "/);
      const source = exists(file) ? readFileSync(join(PROJECT_ROOT, file), 'utf8') : '';
      return titles.every((title) => source.includes(title));
    },
  ],
  'source files': [
    new RegExp(`(?<=\`)(?:${SOURCE_FOLDERS.join('|')})/[\\w/-]*(?:\\.tsx?|/)(?=\`)`, 'g'),
    (path) => exists(`src/${path}`),
  ],
  commands: [/(?<=`)forge-mcp [^`]+(?=`)/g, isInReference],
  'npm scripts': [/(?<=npm run |npm script `)[\w:]+/g, (name) => name in manifest.scripts],
  'palette commands': [
    /(?<=\*\*Forge: )[^*]+(?=\*\*)/g,
    (title) => manifest.contributes.commands.some((command) => command.title === title),
  ],
};

describe('what the docs refer to', () => {
  for (const [kind, [pattern, isTrue]] of Object.entries(MENTIONS)) {
    it(`exists: ${kind}`, () => {
      const found = PAGES.flatMap((page) =>
        (proseOf(page).match(pattern) ?? []).map((text) => ({ page, text })),
      );
      assert.ok(found.length > 0);
      assert.deepEqual(
        found.filter(({ page, text }) => !isTrue(text, page)),
        [],
      );
    });
  }

  it('includes every picture', () => {
    const shown = PAGES.map(proseOf).join('\n');
    assert.deepEqual(
      readdirSync(join(PROJECT_ROOT, 'docs/images')).filter((name) => !shown.includes(`images/${name})`)),
      [],
    );
  });

  it('includes every page, from the README', () => {
    const pages = PAGES.filter((page) => page.startsWith('docs/'));
    assert.deepEqual(
      pages.filter((page) => !proseOf('README.md').includes(`](${page})`)),
      [],
    );
  });
});
