import { secretsOf } from '../auth/schemes.ts';
import { apiSchema, apisOf, authsOf, DEFAULT_CONFIG, type Config } from '../domain/config.ts';
import type { Output, ParsedInput } from '../domain/control/operations.ts';
import { describe, errorDiagnosticOf, ForgeError, type Diagnostic } from '../domain/errors.ts';
import { DEFAULT_API } from '../domain/operation.ts';
import { parseInput } from '../domain/parse-input.ts';
import { oneLine } from '../domain/text.ts';
import type { Snapshot } from '../registry/registry.ts';
import { readSettings, withPinnedCa } from '../registry/settings.ts';
import { acceptConfig } from '../trust/accept.ts';
import { exposuresOf } from '../trust/exposure.ts';
import { isSameConfig } from '../trust/review.ts';
import { editConfig } from '../workspace/config.ts';
import { CONFIG_FILE } from '../workspace/layout.ts';
import { askConsent, chosenSafeguards, consentToSettings } from './consent.ts';
import { confirmInEditor, describeExposures, type ControlRequest } from './handler.ts';
import { inspect, otherCredentials, type Inspected } from './inspect.ts';

const SHOWN_TITLE_LENGTH = 80;
const SHOWN_CAUSES = 3;

export function init(input: ParsedInput<'init'>, request: ControlRequest): Promise<Output<'init'>> {
  return connectApi(input, request, (baseUrl) => inspectBehindLogin({ ...input, baseUrl }, request));
}

/** Writes one API into the config, and accepts the result unless the file holds other edits that nobody has seen. */
export async function connectApi(
  input: ParsedInput<'init'>,
  request: ControlRequest,
  read: (baseUrl: string | undefined) => Promise<Inspected>,
): Promise<Output<'init'>> {
  const { registry, store, secrets, root } = request.forge;
  const name = input.api ?? DEFAULT_API;
  const snapshot = await registry.refresh();
  if (snapshot.files.configError) throw ForgeError.from(snapshot.files.configError);

  const before = snapshot.files.config ?? DEFAULT_CONFIG;
  const existing = apisOf(before).get(name);
  const givenUrl = input.baseUrl ?? existing?.baseUrl;
  const { found, file, imported } = await read(givenUrl);
  const baseUrl = givenUrl ?? found.baseUrl;
  if (baseUrl === undefined) throw noBaseUrl(found);
  const isChosen = input.way !== undefined || input.clientId !== undefined;
  const auths = input.auth ?? (existing?.auth && !isChosen ? authsOf(existing) : found.auth);
  const headers = existing?.headers ? {} : (imported?.headers ?? {});
  const written = {
    spec: found.spec,
    baseUrl,
    auth: auths.length > 1 ? auths : auths[0],
    ...(input.specAuth && { specAuth: input.specAuth }),
    ...(Object.keys(headers).length > 0 && { headers }),
  };
  const tls = input.tls && { tls: { ...existing?.tls, ...input.tls } };
  const api = withPinnedCa(root, parseInput(apiSchema, { ...existing, ...written, ...tls }, 'The API'));
  // A workspace that already serves an API keeps its ways.
  const addsPreview = before.approvals.preview === undefined && apisOf(before).size === 0;
  const config: Config = {
    ...before,
    ...(name === DEFAULT_API ? { api } : { apis: { ...before.apis, [name]: api } }),
    ...(addsPreview && { approvals: { ...before.approvals, preview: true } }),
  };
  await askConsent(request, `Connect ${oneLine(found.title, SHOWN_TITLE_LENGTH)}?`, () =>
    consentToSettings(config),
  );

  const accepted = await registry.change(async () => {
    file?.save();
    const place = name === DEFAULT_API ? ['api'] : ['apis', name];
    editConfig(root, [
      ...Object.entries(written).map(([key, value]) => ({ path: [...place, key], value })),
      ...Object.entries(input.tls ?? {}).map(([key, value]) => ({ path: [...place, 'tls', key], value })),
      ...(addsPreview ? [{ path: ['approvals', 'preview'], value: true }] : []),
    ]);
    const saved = readSettings(root);
    const isAllSeen = !holdsUnseenEdits(snapshot) && saved !== undefined && isSameConfig(saved, config);
    if (isAllSeen) await acceptConfig(store, saved, request.person.name);
    return isAllSeen;
  });
  const missingSecrets = [];
  for (const secret of secretsOf(auths))
    if ((await secrets.find(secret)) === undefined) missingSecrets.push(secret);
  const diagnostics = [
    ...found.diagnostics,
    ...otherCredentials({ found, imported }, name, auths),
    ...(accepted && !snapshot.isConfigAccepted ? alsoAccepted(before) : []),
  ];
  return {
    ...found,
    baseUrl,
    auth: auths,
    exposures: exposuresOf(config),
    missingSecrets,
    accepted,
    diagnostics,
  };
}

/** A config that came with a clone may hold more than the person typed. */
function alsoAccepted(config: Config): Diagnostic[] {
  return chosenSafeguards(config).map((setting) => ({
    severity: 'warning',
    file: CONFIG_FILE,
    message: `This setting was already there, and is accepted too: ${setting}.`,
  }));
}

function noBaseUrl({ spec, imported, diagnostics }: Output<'inspect'>): ForgeError {
  const fix = 'Give its base URL, such as --base-url http://127.0.0.1:3000/v1.';
  if (!imported)
    return new ForgeError('invalid', 'The spec does not say where the API runs.', { file: spec, fix });
  const causes = diagnostics.filter(({ file }) => file !== spec).slice(0, SHOWN_CAUSES);
  const message = ['The requests do not say where the API runs.', ...causes.map(describe)].join('\n');
  return new ForgeError('invalid', message, { fix });
}

/** A spec can itself need the credential or the TLS settings. Using them there is a grant, so it is tried second. */
async function inspectBehindLogin(input: ParsedInput<'init'>, request: ControlRequest): Promise<Inspected> {
  try {
    return await inspect(input, request);
  } catch (error) {
    const { spec = '', auth = [], specAuth, tls } = input;
    const hasCredential = auth.length > 0 || specAuth !== undefined;
    const diagnostic = errorDiagnosticOf(error);
    // There is no config yet in which to follow the usual advice.
    if (!tls && diagnostic.fix?.includes('"tls"'))
      throw ForgeError.from({
        ...diagnostic,
        fix: `${diagnostic.fix} "forge-mcp init" takes --tls-ca, --tls-cert and --tls-key.`,
      });
    if ((!hasCredential && !tls) || !/^https?:/i.test(spec) || !URL.canParse(spec)) throw error;
    const api = parseInput(
      apiSchema,
      { baseUrl: input.baseUrl ?? new URL(spec).origin, spec, auth, specAuth, tls },
      'The API',
    );
    const exposures = describeExposures(exposuresOf({ ...DEFAULT_CONFIG, api }));
    await confirmInEditor(
      request,
      `Read the spec with ${hasCredential ? 'a credential' : 'these TLS settings'}?`,
      [...exposures, ...(tls ? [oneLine(`"tls": ${JSON.stringify(tls)}`)] : [])].join('\n'),
    );
    return inspect(input, request, api);
  }
}

function holdsUnseenEdits({
  acceptedConfig: accepted,
  isConfigAccepted,
  files: { config },
}: Snapshot): boolean {
  if (!config) return false;
  return isConfigAccepted
    ? !isSameConfig(config, accepted)
    : config.model !== undefined || Object.keys(config.servers).length > 0;
}
