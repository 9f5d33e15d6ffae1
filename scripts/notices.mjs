import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice)/i;
const README_LICENCE = /^#+ *licen[cs]e\s*$([^]*)/im;
const RULE = '-'.repeat(80);

/** The licence notice of every package that put code into one of these builds. */
export function noticesOf(metafiles, root) {
  const folders = metafiles
    .flatMap((metafile) => Object.values(metafile.outputs))
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => path.match(PACKAGE_FOLDER) ?? []);
  const notices = new Set([...new Set(folders)].map((folder) => noticeOf(join(root, folder))));
  const sorted = [...notices].toSorted((a, b) => a.localeCompare(b, 'en'));
  return `${['Forge bundles the packages below.', ...sorted].join(`\n\n${RULE}\n`)}\n`;
}

function noticeOf(folder) {
  const read = (file) => readFileSync(join(folder, file), 'utf8').trim();
  const { name, version, license = 'see below', author, repository } = JSON.parse(read('package.json'));
  const files = readdirSync(folder, { withFileTypes: true }).flatMap((one) => (one.isFile() ? one.name : []));
  const texts = files.filter((file) => LEGAL_FILE.test(file)).map(read);
  const readme = files.find((file) => /^readme/i.test(file));
  const inReadme = readme && README_LICENCE.exec(read(readme))?.[1].trim();
  const credit =
    inReadme || `By ${author?.name ?? author ?? 'its authors'}. The package ships no licence text.`;
  // The MPL asks that recipients be told where the source is.
  const source = repository ? `\nSource: ${repository.url ?? repository}` : '';
  return [`${name} ${version} (${license})${source}`, ...(texts.length > 0 ? texts : [credit])].join('\n\n');
}
