import { realpathSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { CheckDiagnostic } from '../../domain/control/workshop.ts';
import { describe } from '../../domain/errors.ts';
import { locate } from '../../domain/locate.ts';
import { oneLine } from '../../domain/text.ts';
import { repositoryOf } from '../../workspace/repository.ts';
import { CONFIG_FILE, isInside } from '../../workspace/layout.ts';
import { readText } from '../../workspace/text.ts';

/**
 * GitHub Actions' workflow commands, one line for each diagnostic. The runner also obeys a `##[command]` anywhere in
 * a line that is no command itself, so outside text may be printed only inside these.
 */
export function annotationsOf(diagnostics: readonly CheckDiagnostic[], workspace: string): string[] {
  const root = realpathSync.native(workspace);
  const repository = repositoryOf(root) ?? root;
  const texts = new Map<string, string[] | undefined>();

  return diagnostics.map((diagnostic) => {
    const { file = '', severity } = diagnostic;
    // What is wrong with a spec at a URL, or outside the repository, stands where the config names it.
    const isOwn = file !== '' && !/^https?:/i.test(file) && isInside(repository, resolve(root, file));
    const path = resolve(root, isOwn ? file : CONFIG_FILE);
    if (!texts.has(path)) texts.set(path, linesOf(path));
    const { line } = locate(texts.get(path) ?? [], isOwn ? diagnostic : { place: file && 'spec' });
    const name = relative(repository, path).replaceAll(sep, '/');
    // The job's log shows only the message, so that names the file too.
    const message = escapeData(oneLine(describe(diagnostic)));
    return `::${severity} file=${escapeProperty(name)},line=${line + 1},title=Forge::${message}`;
  });
}

function linesOf(path: string): string[] | undefined {
  try {
    return readText(path)?.split(/\r\n|\r|\n/);
  } catch {
    // A file that cannot be read is what the diagnostic is about.
    return undefined;
  }
}

const escapeData = (text: string): string => text.replace(/[%\r\n]/g, encodeURIComponent);
const escapeProperty = (text: string): string => text.replace(/[%\r\n:,]/g, encodeURIComponent);
