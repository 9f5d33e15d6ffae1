import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { diagnosticOf, ForgeError, type Diagnostic } from '../domain/errors.ts';
import { revisionSchema, type Revision } from '../domain/revision.ts';
import { MAX_CODE_BYTES } from '../domain/script.ts';
import {
  isDeviceName,
  isForbiddenName,
  tidyScript,
  toolFileSchema,
  withFormat,
  type Tool,
} from '../domain/tool.ts';
import type { Definition } from '../domain/trust.ts';
import { verifierFileSchema } from '../domain/verifier.ts';
import { writeAtomic, writeJson } from '../workspace/atomic.ts';
import { CONFLICT_FIX, CONFLICT_MESSAGE, conflictIn } from '../workspace/conflict.ts';
import { parseJsonFile } from '../workspace/json-file.ts';
import { revisionFile, scriptFile, toolFile, TOOLS_DIR, verifiersFile } from '../workspace/layout.ts';
import { readText } from '../workspace/text.ts';
import { define, sha256 } from './fingerprint.ts';
import { stampOf } from './folder.ts';
import { MAX_TOOL_FILE_BYTES, MAX_TOOLS } from './limits.ts';
import { mapPaced } from './pace.ts';

/** A tool's file, its verifiers' file and its script, as they are on disk: a definition, or why there is none. */
export interface ToolFile {
  readonly name: string;
  /** The files that were read for it. A `.js` file is among them only if the tool has requests. */
  readonly paths: readonly string[];
  readonly stamp: string;
  readonly textHash: string;
  readonly definition?: Definition;
  readonly diagnostic?: Diagnostic;
}

/** Gives the definition of a text that was parsed before. */
export type Recall = (name: string, textHash: string) => Definition | undefined;

/** Reads `forge/tools/`, and from then on only the files that changed. */
export class ToolFiles {
  private known = new Map<string, ToolFile>();

  constructor(private readonly root: string) {}

  async scan(
    names: readonly string[],
    recall: Recall,
  ): Promise<{ files: ToolFile[]; diagnostics: Diagnostic[] }> {
    const files = await mapPaced(names.slice(0, MAX_TOOLS), (name) => {
      const known = this.known.get(name);
      return known && isUntouchedSince(this.root, name, known)
        ? known
        : readToolFile(this.root, name, recall);
    });
    this.known = new Map(files.map((file) => [file.name, file]));
    const diagnostics = files.flatMap((file) => file.diagnostic ?? []);
    if (names.length > MAX_TOOLS) {
      const message = `Only the first ${MAX_TOOLS} of ${names.length} tool files are read.`;
      diagnostics.push({
        severity: 'error',
        file: TOOLS_DIR,
        message,
        fix: 'Delete the ones that are not needed.',
      });
    }
    return { files, diagnostics };
  }
}

/** Whether a tool's files are still as they were read, or still absent. */
export function isUntouchedSince(root: string, name: string, file: ToolFile | undefined): boolean {
  return file ? file.stamp === stampOfAll(file.paths) : stampOf(join(root, toolFile(name))) === '';
}

function stampOfAll(paths: readonly string[]): string {
  return paths.map(stampOf).join('|');
}

function readToolFile(root: string, name: string, recall: Recall): ToolFile {
  const paths = [join(root, toolFile(name)), join(root, verifiersFile(name))];
  // Each is stamped before it is read, so that an edit in between is seen by the next scan.
  let stamp = stampOfAll(paths);
  let textHash = sha256(stamp);
  try {
    const [toolText = '', verifiersText] = paths.map((path) => readText(path, MAX_TOOL_FILE_BYTES));
    textHash = sha256(verifiersText === undefined ? toolText : `${toolText}\0${verifiersText}`);
    const recalled = recall(name, textHash);
    if (recalled) return { name, paths, stamp, textHash, definition: recalled };

    let tool: Tool = parseJsonFile(toolText, toolFileSchema, toolFile(name));
    checkName(tool, name, toolFile(name));
    if (tool.requests) {
      const path = join(root, scriptFile(name));
      paths.push(path);
      stamp += `|${stampOf(path)}`;
      const script = readScript(path, name);
      // Longer than the hash of the JSON files alone, so a script tool is never recalled without its script.
      textHash += sha256(script);
      tool = { ...tool, script };
    }
    const { verifiers } =
      verifiersText === undefined
        ? {}
        : parseJsonFile(verifiersText, verifierFileSchema, verifiersFile(name));
    return { name, paths, stamp, textHash, definition: define(tool, verifiers) };
  } catch (error) {
    const diagnostic = { file: toolFile(name), ...diagnosticOf(error, 'warning') };
    return { name, paths, stamp, textHash, diagnostic };
  }
}

function readScript(path: string, name: string): string {
  const text = readText(path, MAX_CODE_BYTES);
  const line = conflictIn(text ?? '')?.line;
  if (line)
    throw new ForgeError('invalid', CONFLICT_MESSAGE, { file: scriptFile(name), line, fix: CONFLICT_FIX });
  if (text !== undefined) return tidyScript(text);
  throw new ForgeError('invalid', `It has "requests", but its script ${scriptFile(name)} is missing.`, {
    file: toolFile(name),
    place: 'requests',
    fix: 'Write that file, with "export default async function (args, { tools, plan }) { … }".',
  });
}

function checkName(tool: Tool, name: string, file: string): void {
  if (tool.name !== name) {
    throw new ForgeError('invalid', `The tool is named "${tool.name}", unlike its file.`, {
      file,
      fix: `Rename the file to ${tool.name}.json, or change "name".`,
    });
  }
  if (isForbiddenName(name)) {
    const what = isDeviceName(name) ? 'a name that no file can have on Windows' : "one of Forge's own tools";
    throw new ForgeError('invalid', `"${name}" is ${what}.`, { file, fix: 'Choose another name.' });
  }
}

export function writeDefinition(root: string, { tool, verifiers }: Omit<Definition, 'fingerprint'>): void {
  const verifiersPath = join(root, verifiersFile(tool.name));
  if (verifiers.length > 0) writeJson(verifiersPath, { verifiers });
  else rmSync(verifiersPath, { force: true });
  if (tool.script !== undefined) writeScript(root, tool.name, tool.script);
  writeJson(join(root, toolFile(tool.name)), withFormat(tool));
}

/** A file that holds the script already keeps its line ends and its encoding. */
function writeScript(root: string, name: string, script: string): void {
  const path = join(root, scriptFile(name));
  try {
    if (readScript(path, name) === script) return;
  } catch {
    // What is missing or cannot be read is replaced.
  }
  writeAtomic(path, script);
}

export function readRevision(root: string, name: string): Revision | undefined {
  const file = revisionFile(name);
  const text = readText(join(root, file), MAX_TOOL_FILE_BYTES);
  if (text === undefined) return undefined;
  const revision = parseJsonFile(text, revisionSchema, file);
  checkName(revision, name, file);
  return revision;
}
