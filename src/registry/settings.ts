import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { isPem, type ApiConfig, type Config } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import { isJsonObject } from '../domain/json.ts';
import { placeOf, valueAt } from '../domain/parse-input.ts';
import { readConfig } from '../workspace/config.ts';
import { CONFIG_FILE, isInside } from '../workspace/layout.ts';
import { localRootOf } from '../workspace/state.ts';
import { readText } from '../workspace/text.ts';
import { MAX_CA_BYTES } from './limits.ts';

const CERTIFICATE = /-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----[^-]+-----END [A-Z0-9 ]+-----/g;

/**
 * The config as a person would accept it. A CA decides who gets the credential, and an agent can
 * write a file in the workspace, so such a file's certificates stand in place of its path.
 */
export function readSettings(root: string): Config | undefined {
  const config = readConfig(root);
  if (!config) return undefined;
  let pinned = withPinnedCas(root, config);
  for (const name of Object.keys(config.profiles ?? {}))
    pinned = withPinnedCas(root, pinned, ['profiles', name]);
  return pinned;
}

/** For each API and server of the settings at `at`: the config itself, or one of its profiles. */
function withPinnedCas(root: string, config: Config, at: readonly string[] = []): Config {
  const pathsIn = (section: string): string[][] =>
    Object.keys(valueAt(config, [...at, section]) ?? {}).map((name) => [section, name]);
  const pinned = structuredClone(config);
  for (const service of [['api'], ...pathsIn('apis'), ...pathsIn('servers')]) {
    const path = [...at, ...service, 'tls'];
    const tls = valueAt(pinned, path);
    if (isJsonObject(tls) && typeof tls.ca === 'string')
      tls.ca = pinnedCa(root, tls.ca, placeOf([...path, 'ca']));
  }
  return pinned;
}

export function withPinnedCa<Service extends Pick<ApiConfig, 'tls'>>(root: string, api: Service): Service {
  const ca = api.tls?.ca;
  return ca === undefined ? api : { ...api, tls: { ...api.tls, ca: pinnedCa(root, ca, 'tls.ca') } };
}

function pinnedCa(root: string, ca: string, place: string): string {
  if (isPem(ca)) return ca;
  const local = localRootOf(root);
  const isWritable = [root, local].some((folder) => isWorkspaceFile(folder, resolve(local, ca)));
  return isWritable ? certificatesIn(local, ca, place) : ca;
}

/** Also by another name: through a link, in another case, or by a short name on Windows. */
function isWorkspaceFile(root: string, file: string): boolean {
  if (isInside(root, file)) return true;
  return (
    existsSync(root) && existsSync(file) && isInside(realpathSync.native(root), realpathSync.native(file))
  );
}

/** A private key in the same file is left out. */
function certificatesIn(root: string, path: string, place: string): string {
  const text = readText(resolve(root, path), MAX_CA_BYTES);
  const certificates = text?.replaceAll('\r\n', '\n').match(CERTIFICATE);
  if (certificates) return certificates.join('\n');
  const diagnostic = text === undefined ? 'does not exist' : 'holds no PEM certificate';
  throw new ForgeError('invalid', `The CA file ${path} ${diagnostic}.`, {
    file: CONFIG_FILE,
    place,
    fix: "Give the path of the CA's certificate in PEM form.",
  });
}
