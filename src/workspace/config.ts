import { join } from 'node:path';
import * as jsonc from 'jsonc-parser';
import { configSchema, type Auth, type Config } from '../domain/config.ts';
import { isJsonObject, type JsonObject } from '../domain/json.ts';
import { DEFAULT_API } from '../domain/operation.ts';
import { firstDiagnostic, valueAt, type InputDiagnostic, type JsonPath } from '../domain/parse-input.ts';
import { DEFAULT_PROFILE, laidOver, overlay, PROFILE_KEYS, SPEC_KEYS } from '../domain/profile.ts';
import { didYouMean } from '../domain/text.ts';
import { writeAtomic } from './atomic.ts';
import { diagnosticError } from './json-file.ts';
import { parseJsonc, plainSpaces } from './jsonc.ts';
import { CONFIG_FILE, LOCAL_CONFIG_FILE } from './layout.ts';
import { MAX_SETTINGS_BYTES } from './limits.ts';
import { diagnoseSecretName } from './secret-names.ts';
import { localRootOf } from './state.ts';
import { readText } from './text.ts';

export interface ConfigEdit {
  readonly path: (string | number)[];
  /** `undefined` removes the key. */
  readonly value: unknown;
}

interface Layer {
  readonly file: string;
  readonly text: string;
  readonly value: unknown;
}

/** The config with the local file laid over it, or `undefined` when there is neither. */
export function readConfig(root: string): Config | undefined {
  const [first, ...others] = [...readLayer(root, CONFIG_FILE), ...readLocalLayer(root)];
  return first && parseLayers(first, ...others);
}

/** Changes `forge.config.json`, or makes it, and keeps its comments. Nothing is written unless the result is valid. */
export function editConfig(root: string, edits: readonly ConfigEdit[]): void {
  const path = join(root, CONFIG_FILE);
  const before = plainSpaces(readText(path, MAX_SETTINGS_BYTES) ?? '');
  const isEmpty = jsonc.stripComments(before).trim() === '';
  let text = isEmpty ? `${before.trim()}\n{}\n`.trimStart() : before;
  layerOf(CONFIG_FILE, text);

  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  for (const edit of edits) {
    try {
      text = jsonc.applyEdits(text, jsonc.modify(text, edit.path, edit.value, { formattingOptions }));
    } catch {
      const diagnostic = {
        path: edit.path,
        message: 'It cannot be set, as what holds it is not an object.',
        fix: 'Fix or remove that.',
      };
      throw diagnosticError(diagnostic, text, CONFIG_FILE);
    }
  }
  parseLayers(layerOf(CONFIG_FILE, text), ...readLocalLayer(root));
  writeAtomic(path, text);
}

/** A worktree may hold a stranger's files, so its own is never read. */
function readLocalLayer(root: string): Layer[] {
  return readLayer(localRootOf(root), LOCAL_CONFIG_FILE);
}

function readLayer(root: string, file: string): Layer[] {
  const text = readText(join(root, file), MAX_SETTINGS_BYTES);
  return text === undefined ? [] : [layerOf(file, text)];
}

function layerOf(file: string, text: string): Layer {
  const layer = { file, text, value: parseJsonc(text, file) };
  if (isJsonObject(layer.value)) return layer;
  throw diagnosticError({ path: [], message: 'It must be an object.', fix: 'Start with {}.' }, text, file);
}

function parseLayers(base: Layer, ...overlays: Layer[]): Config {
  const value = overlays.reduce((merged, layer) => overlay(merged, layer.value), base.value);
  const blame = (diagnostic: InputDiagnostic): Error => {
    const { text, file } = layerWith(diagnostic.path, base, overlays);
    return diagnosticError(diagnostic, text, file);
  };
  const result = configSchema.safeParse(value);
  if (!result.success) throw blame(firstDiagnostic(configSchema, value, result.error));
  const diagnostic = diagnoseConfig(result.data);
  if (diagnostic) throw blame(diagnostic);
  for (const [name, patch] of Object.entries(result.data.profiles ?? {})) {
    const found = diagnoseProfile(result.data, name, patch);
    if (found) throw blame({ ...found, path: ['profiles', name, ...found.path] });
  }
  return result.data;
}

/** The topmost layer that holds the place, or the nearest thing around it. */
function layerWith(path: InputDiagnostic['path'], base: Layer, overlays: Layer[]): Layer {
  const holder = [base, ...overlays].findLast(({ value }) => valueAt(value, path) !== undefined);
  return holder ?? layerWith(path.slice(0, -1), base, overlays);
}

/** The first thing wrong with a profile, at its place in the profile. */
function diagnoseProfile(config: Config, name: string, patch: JsonObject): InputDiagnostic | undefined {
  if (name === DEFAULT_PROFILE) {
    const message = `"${DEFAULT_PROFILE}" already names the settings without a profile.`;
    return { path: [], message, fix: 'Give this profile another name.' };
  }
  const refused = Object.keys(patch).find((key) => !PROFILE_KEYS.includes(key));
  if (refused !== undefined) {
    const fix = didYouMean(refused, PROFILE_KEYS).trim() || `A profile may set: ${PROFILE_KEYS.join(', ')}.`;
    return { path: [refused], message: 'A profile cannot set this.', fix };
  }
  const apis = entriesOf(patch.apis).map(([api]) => ['apis', api]);
  const servers = entriesOf(patch.servers).map(([server]) => ['servers', server]);
  for (const path of [...('api' in patch ? [['api']] : []), ...apis, ...servers]) {
    const [section = '', entry = ''] = path;
    if (valueAt(config, path) === undefined) {
      const known = entriesOf(valueAt(config, [section])).map(([key]) => key);
      const fix = didYouMean(entry, known).trim() || 'Add it outside "profiles" first.';
      return { path, message: 'A profile can only change an API or a server that the settings have.', fix };
    }
    const key = SPEC_KEYS.find(
      (one) => section !== 'servers' && valueAt(patch, [...path, one]) !== undefined,
    );
    if (key) {
      const message = 'A profile cannot set this, because all profiles serve the same tools.';
      return { path: [...path, key], message, fix: 'Set it outside "profiles".' };
    }
  }
  const value = laidOver(config, name);
  const result = configSchema.safeParse(value);
  return result.success ? diagnoseConfig(result.data) : firstDiagnostic(configSchema, value, result.error);
}

function entriesOf(value: unknown): [string, unknown][] {
  return isJsonObject(value) ? Object.entries(value) : [];
}

type Setting = readonly [path: JsonPath, value: string | undefined];
type Service = { auth?: Auth | Auth[]; baseUrl?: string; url?: string };

/** What the schema cannot say: above all, that no credential is written in the config. */
export function diagnoseConfig(config: Config): InputDiagnostic | undefined {
  if (config.api && Object.hasOwn(config.apis, DEFAULT_API)) {
    const message = `"api" is already the API named "${DEFAULT_API}".`;
    return { path: ['apis', DEFAULT_API], message, fix: 'Give this one another name.' };
  }
  for (const [path, name] of secretsOf(config)) {
    const diagnostic = name === undefined ? undefined : diagnoseSecretName(name);
    if (diagnostic) return { path, ...diagnostic };
  }
  for (const [path, { baseUrl, url }] of servicesOf(config)) {
    const address = baseUrl ?? url;
    if (address === undefined || !URL.canParse(address) || new URL(address).password === '') continue;
    return {
      path: [...path, baseUrl === undefined ? 'url' : 'baseUrl'],
      message: 'The URL holds a password.',
      fix: 'Take it out, and use "auth": { "type": "basic", "username": …, "secret": … }.',
    };
  }
  return undefined;
}

function servicesOf({ api, apis, servers, model }: Config): [JsonPath, Service][] {
  return [
    [['api'], api ?? {}],
    [['model'], model ?? {}],
    ...Object.entries(apis).map(([name, one]): [JsonPath, Service] => [['apis', name], one]),
    ...Object.entries(servers).map(([name, one]): [JsonPath, Service] => [
      ['servers', name],
      'url' in one ? one : {},
    ]),
  ];
}

function* secretsOf(config: Config): Generator<Setting> {
  yield [['model', 'secret'], config.model?.secret];
  for (const [path, { auth }] of servicesOf(config)) {
    if (!Array.isArray(auth)) yield [[...path, 'auth', 'secret'], auth?.secret];
    else for (const [index, { secret }] of auth.entries()) yield [[...path, 'auth', index, 'secret'], secret];
  }
  for (const [name, server] of Object.entries(config.servers)) {
    for (const [variable, value] of Object.entries('env' in server ? server.env : {})) {
      if (typeof value !== 'string') yield [['servers', name, 'env', variable, 'secret'], value.secret];
    }
  }
}
