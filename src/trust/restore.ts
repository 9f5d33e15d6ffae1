import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import type { Change } from '../domain/trust.ts';
import type { Registry, Snapshot } from '../registry/registry.ts';
import { readSettings } from '../registry/settings.ts';
import { writeDefinition } from '../registry/tool-files.ts';
import { writeAtomic, writeJson } from '../workspace/atomic.ts';
import { CONFIG_FILE, LOCAL_CONFIG_FILE, scriptFile, toolFile, verifiersFile } from '../workspace/layout.ts';
import { chosenSettings, isRestorable, isSameConfig } from './review.ts';

/** Puts the accepted content back in place of an edit. Returns the folder that keeps the edited files. */
export function restore(
  registry: Registry,
  { kind, name, file, before }: Change,
  stateDir: string,
): Promise<string> {
  const { root } = registry;
  return registry.change((snapshot) => {
    if (!isRestorable({ kind, name }, snapshot)) throw nothingToRestore(file, kind === 'lock' ? '' : before);
    const entry = snapshot.entries.get(name);
    const files = {
      config: [CONFIG_FILE, LOCAL_CONFIG_FILE],
      skill: [file],
      lock: [],
      tool: [
        toolFile(name),
        verifiersFile(name),
        ...(entry?.definition.tool.requests ? [scriptFile(name)] : []),
      ],
    };
    if (kind === 'config' && registry.main) refuseIfLocal(registry.main, snapshot);
    const keptAt = keepCopies(root, stateDir, files[kind]);
    if (kind === 'config') restoreSettings(root, snapshot.acceptedConfig);
    else if (kind === 'skill') {
      const text = snapshot.skills.get(name);
      if (text === undefined) rmSync(join(root, file), { force: true });
      else writeAtomic(join(root, file), text);
    } else if (entry) writeDefinition(root, entry.definition);
    return keptAt;
  });
}

/** Copies files that are about to be replaced, and returns the folder that holds them. */
export function keepCopies(root: string, stateDir: string, files: readonly string[]): string {
  const keptAt = join(stateDir, 'replaced', new Date().toISOString().replaceAll(':', '-'));
  for (const file of files)
    if (existsSync(join(root, file))) cpSync(join(root, file), join(keptAt, file), { dereference: true });
  return keptAt;
}

/** A worktree's settings include the main checkout's local ones, and only that checkout puts those back. */
function refuseIfLocal({ root }: Registry, { acceptedConfig }: Snapshot): void {
  if (!existsSync(join(root, LOCAL_CONFIG_FILE))) return;
  const fix = holdsSettings(root, acceptedConfig)
    ? `Copy the main checkout's ${CONFIG_FILE} here, or undo the edit with git.`
    : `Review the settings in ${root} first.`;
  throw new ForgeError(
    'conflict',
    "The main checkout's local settings are part of what was accepted, and do not belong in this file.",
    {
      file: CONFIG_FILE,
      fix,
    },
  );
}

/** Where only the local file was edited, the committed one keeps its comments. */
function restoreSettings(root: string, accepted: Config): void {
  rmSync(join(root, LOCAL_CONFIG_FILE), { force: true });
  if (!holdsSettings(root, accepted)) writeJson(join(root, CONFIG_FILE), chosenSettings(accepted));
}

function holdsSettings(root: string, accepted: Config): boolean {
  try {
    const config = readSettings(root);
    return config !== undefined && isSameConfig(config, accepted);
  } catch {
    return false;
  }
}

function nothingToRestore(file: string, before: string): ForgeError {
  if (before === '') {
    const message = 'No version of it was ever accepted, so there is none to put back.';
    return new ForgeError('conflict', message, { file });
  }
  return new ForgeError('conflict', 'The change is not in its file, so there is nothing to put back.', {
    file,
    fix: 'Trust the change, or retire the tool.',
  });
}
