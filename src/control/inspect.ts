// Reads what an API is made from, and says what its settings should be. It writes nothing.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { schemeOf, type Auth } from '../auth/schemes.ts';
import { apiSchema, apisOf, configSchema, DEFAULT_CONFIG, type ApiConfig } from '../domain/config.ts';
import type { Output, ParsedInput } from '../domain/control/operations.ts';
import { ForgeError, type Diagnostic } from '../domain/errors.ts';
import { DEFAULT_API } from '../domain/operation.ts';
import { parseInput } from '../domain/parse-input.ts';
import { discoverSpec } from '../openapi/discover.ts';
import { authFor } from '../openapi/infer-auth.ts';
import { inferSettings } from '../openapi/infer.ts';
import { specFrom, type LoadOptions, type Spec } from '../openapi/load.ts';
import { listOperations } from '../openapi/operations.ts';
import { emptySpec, importSource, type Import } from '../sources/import.ts';
import { openFile, openText, type OpenSource } from '../sources/open.ts';
import type { SpecFile } from '../sources/spec-file.ts';
import { CONFIG_FILE, importedSpecFile, isImportedSpec } from '../workspace/layout.ts';
import type { ControlRequest } from './handler.ts';

type ApiInput = ParsedInput<'inspect'>;

export interface Inspected {
  readonly found: Output<'inspect'>;
  /** The spec, if Forge makes it and has yet to save it. */
  readonly file?: SpecFile;
  readonly imported?: Import;
}

export async function inspect(
  input: ApiInput,
  request: ControlRequest,
  reachedWith: ApiConfig | undefined = apisOf(request.forge.registry.current.acceptedConfig).get(
    input.api ?? DEFAULT_API,
  ),
): Promise<Inspected> {
  request.progress({ message: 'Reading the spec' });
  const { root } = request.forge;
  const source = openSource(input, root);
  if (source) return inspectSource(source, input, request);
  const spec = input.spec ?? configured(input, request)?.spec;
  if (spec !== undefined)
    return { found: describe(await discoverSpec(loadOptions(spec, request, reachedWith)), input) };

  const { baseUrl } = checked(input);
  if (baseUrl === undefined)
    throw new ForgeError('invalid', 'There is no spec.', { fix: 'Give one, or the base URL.' });
  const file = emptySpec(root, importedSpecFile(input.api ?? DEFAULT_API), baseUrl);
  return { found: describe(await loadUnsaved(file, request), input), file };
}

export function openSource({ spec, text, env }: ApiInput, root: string): OpenSource | undefined {
  if (text !== undefined) return openText('input', text, root, env);
  return spec === undefined ? undefined : openFile(spec, root, env);
}

export async function inspectSource(
  source: OpenSource,
  input: ApiInput,
  request: ControlRequest,
): Promise<Required<Inspected>> {
  const { api = DEFAULT_API, baseUrl, from } = checked(input);
  const named = configured(input, request)?.spec;
  const spec =
    named !== undefined && isImportedSpec(named) ? named.replaceAll('\\', '/') : importedSpecFile(api);
  const imported = importSource(source, { root: request.forge.root, spec, baseUrl, from });
  const found = describe(await loadUnsaved(imported.spec, request), input);
  const diagnostics = [...imported.diagnostics, ...found.diagnostics];
  return {
    found: { ...found, diagnostics, imported: imported.routes, environments: source.environments },
    file: imported.spec,
    imported,
  };
}

/** Warns of each way in which a source's requests sign in, and `auths` do not. */
export function otherCredentials(
  { found, imported }: Inspected,
  api: string,
  auths: readonly Auth[],
): Diagnostic[] {
  const slotOf = (auth: Auth): string => JSON.stringify(schemeOf(auth).slot(auth));
  const sent = new Set(auths.map(slotOf));
  return (imported?.credentials ?? [])
    .flatMap((one) => authFor(one, api, found.title, found.baseUrl))
    .filter((auth) => !sent.has(slotOf(auth)))
    .map((auth) => ({
      severity: 'warning',
      file: CONFIG_FILE,
      message: 'Some requests send a credential that the API\'s "auth" does not.',
      fix: `If they need it, add ${JSON.stringify(auth)} there, and run "forge-mcp trust".`,
    }));
}

function configured({ api = DEFAULT_API }: ApiInput, { forge }: ControlRequest): ApiConfig | undefined {
  return apisOf(forge.registry.current.files.config ?? DEFAULT_CONFIG).get(api);
}

/** The name becomes a file's, and the URLs are taken apart, before the config's own check would see them. */
function checked(input: ApiInput): ApiInput {
  const { api = DEFAULT_API, baseUrl, from } = input;
  parseInput(configSchema, { apis: { [api]: {} } }, 'The name');
  parseInput(apiSchema, { baseUrl }, 'The API');
  parseInput(apiSchema.shape.baseUrl, from, '--from');
  return input;
}

function loadOptions(
  spec: string,
  { forge: { root, upstream } }: ControlRequest,
  api?: ApiConfig,
): LoadOptions {
  return { spec, root, allowRefs: api?.allowRefs, download: (url) => upstream.download(url, api) };
}

function loadUnsaved(file: SpecFile, request: ControlRequest): Promise<Spec> {
  const [name, text] = [file.name, file.text()];
  const location = pathToFileURL(join(request.forge.root, name));
  return specFrom({ name, location, text, size: text.length, values: 0 }, loadOptions(name, request));
}

function describe(
  loaded: Spec,
  { api = DEFAULT_API, baseUrl: givenUrl, ...wanted }: ApiInput,
): Output<'inspect'> {
  const { baseUrl, auth, ways, otherServers, diagnostics } = inferSettings(loaded, api, givenUrl, wanted);
  const unaccepted = Object.entries(otherServers).map(([server, other]): Diagnostic => ({
    severity: 'warning',
    message: `Some operations go to ${other.baseUrl}, which gets no call until the settings name it.`,
    fix: `Add "otherServers": ${JSON.stringify({ [server]: { ...other, sendAuth: true } })} to the API if you trust it.`,
  }));
  return {
    spec: loaded.source,
    title: loaded.title,
    operations: listOperations(loaded, api).length,
    baseUrl,
    auth,
    ways,
    diagnostics: [...loaded.diagnostics, ...diagnostics, ...unaccepted],
  };
}
