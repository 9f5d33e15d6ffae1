import * as vscode from 'vscode';
import { schemeOf, secretsOf, signInOf, type Auth } from '../../auth/schemes.ts';
import { apisOf, authsOf, DEFAULT_CONFIG, type ApiConfig } from '../../domain/config.ts';
import type { CheckResult, Remedy } from '../../domain/control/doctor.ts';
import type { Output } from '../../domain/control/operations.ts';
import { describe, messageOf } from '../../domain/errors.ts';
import { count } from '../../domain/text.ts';
import { readConfig } from '../../workspace/config.ts';
import { keepOutOfGit } from '../../workspace/git-ignore.ts';
import { CONFIG_FILE, LOCAL_CONFIG_FILE } from '../../workspace/layout.ts';
import { askForSecret, rememberSecrets } from '../secrets.ts';
import type { ServedFolder } from '../served-folder.ts';
import { signIn, signInsOf } from '../sign-in.ts';
import { openFile } from '../ui/documents.ts';
import { notify, withProgress } from '../ui/notify.ts';
import { pickOne } from '../ui/pick.ts';
import { isServiceAddress, pickSpec, WITHOUT_SPEC, type Origin } from './find-spec.ts';
import { askBaseUrl, askClient, pickApiName, pickAuth, pickWay } from './settings.ts';

interface Settings extends Origin {
  readonly api: string;
  readonly baseUrl: string;
  readonly auth: Auth[];
}

type Fix = Remedy | 'retry' | 'withoutSpec' | 'client';

const FIXES: Partial<Record<Remedy, { label: string; icon: string }>> = {
  secret: { label: 'Enter the secret again', icon: 'key' },
  baseUrl: { label: 'Change the base URL', icon: 'globe' },
  auth: { label: 'Choose how the credential is sent', icon: 'shield' },
};

/** From a spec to accepted settings that were tested. Undefined if the person backs out. */
export async function connect(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
): Promise<{ api: string; test: CheckResult } | undefined> {
  const apis = apisOf(readConfig(folder.root) ?? DEFAULT_CONFIG);
  const api = await pickApiName([...apis.keys()]);
  if (api === undefined) return undefined;
  const existing = apis.get(api);
  const restoreSecrets = await rememberSecrets(context, folder, existing ? secretsOf(authsOf(existing)) : []);
  // Settings that came with a clone, or were edited since, must not be accepted by putting them back.
  const wasAccepted = (await folder.call('status', {})).config === 'accepted';
  let settings = await askSettings(context, folder, api, existing);
  let isSaved = false;

  while (settings) {
    const test = await saveAndTest(context, folder, settings);
    if (!test) return undefined;
    isSaved ||= test.status !== 'skipped';
    const fix = test.status === 'ok' ? 'continue' : await pickFix(test, settings);
    if (fix === 'continue') return { api, test };
    settings = fix && (await applyFix(context, folder, settings, fix));
  }
  await restoreSecrets();
  if (isSaved) await putBack(folder, api, wasAccepted ? existing : undefined);
  return undefined;
}

/** Only accepted settings can be tested, so those that failed are in force when the person backs out. */
async function putBack(folder: ServedFolder, api: string, earlier: ApiConfig | undefined): Promise<void> {
  const kept = (why: string): void =>
    notify('warning', `The settings that failed their test are still in ${CONFIG_FILE}. ${why}`, {
      'Open the Config': () => openFile(folder, CONFIG_FILE),
    });
  const { spec, baseUrl } = earlier ?? {};
  if (!earlier || spec === undefined || baseUrl === undefined)
    return kept('There are no trusted ones to go back to.');
  try {
    const { accepted } = await folder.call('init', { api, spec, baseUrl, auth: authsOf(earlier) });
    if (accepted) notify('info', `Nothing was changed. Calls go to ${baseUrl}, as before.`);
    else
      notify(
        'warning',
        `The earlier settings are back in ${CONFIG_FILE}, and wait for your trust with other edits.`,
      );
  } catch (error) {
    kept(`The earlier ones could not be put back: ${messageOf(error)}`);
  }
}

async function askSettings(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  api: string,
  existing: ApiConfig | undefined,
): Promise<Settings | undefined> {
  const found = await pickSpec(folder, api);
  if (!found) return undefined;
  const { inspection, typedUrl } = found;
  if (!inspection) {
    const { spec } = found.origin;
    const baseUrl = await (spec === undefined
      ? askBaseUrl('Base URL', typedUrl, [])
      : askBaseUrl('The spec is behind a login', new URL(spec).origin, []));
    if (baseUrl === undefined) return undefined;
    const auth = await pickAuth(api, `It is sent to ${baseUrl}.`, spec === undefined);
    return auth && (await askSecrets(context, folder, auth)) ? { api, spec, baseUrl, auth } : undefined;
  }
  const read = await withEnvironment(folder, api, found.origin, inspection);
  return read && askAboutSpec(folder, api, existing, read.origin, read.inspection);
}

interface Read {
  readonly origin: Origin;
  readonly inspection: Output<'inspect'>;
}

/** A collection or a `.http` file may have several sets of variables beside it. */
async function withEnvironment(
  folder: ServedFolder,
  api: string,
  origin: Origin,
  inspection: Output<'inspect'>,
): Promise<Read | undefined> {
  const { environments = [] } = inspection;
  if (environments.length < 2) return { origin, inspection };
  const env = await pickOne(
    { title: 'Which environment?', prompt: "It gives the requests' variables their values." },
    environments.map((name) => ({ value: name, label: name })),
  );
  if (env === undefined) return undefined;
  return { origin: { ...origin, env }, inspection: await folder.call('inspect', { ...origin, env, api }) };
}

async function askAboutSpec(
  folder: ServedFolder,
  api: string,
  existing: ApiConfig | undefined,
  given: Origin,
  inspection: Output<'inspect'>,
): Promise<Settings | undefined> {
  const kept = existing?.spec === inspection.spec ? existing : undefined;
  const title = `Base URL of ${inspection.title} (${count(inspection.operations, 'operation')})`;
  // Among several ways in, none is chosen yet.
  const usual = (inspection.ways?.length ?? 0) > 1 ? [] : inspection.auth;
  const likely = kept?.auth ? authsOf(kept) : usual;
  const baseUrl = await askBaseUrl(title, kept?.baseUrl ?? inspection.baseUrl, likely);
  if (baseUrl === undefined) return undefined;
  // A source's paths stay relative to the base URL that was suggested, however often that is changed.
  const origin = inspection.imported && !kept ? { ...given, from: inspection.baseUrl } : given;
  if (kept?.auth) return { api, ...origin, baseUrl, auth: likely };
  // A relative token URL follows the base URL.
  const inferred =
    baseUrl === inspection.baseUrl ? inspection : await folder.call('inspect', { ...origin, api, baseUrl });
  const auth = await pickWay(api, inferred, baseUrl);
  return auth && { api, ...origin, baseUrl, auth };
}

/** What an import left out would otherwise go unnoticed. */
function reportImport(folder: ServedFolder, { spec, imported, diagnostics }: Output<'init'>): void {
  const problems = diagnostics.filter(({ file }) => file !== spec && file !== CONFIG_FILE);
  const [first] = problems;
  if (!imported?.added.length) return;
  const news = `Imported ${count(imported.added.length, 'operation')} into ${spec}.`;
  const more = problems.length > 1 ? ` "forge-mcp import" lists all ${problems.length} warnings.` : '';
  notify(first ? 'warning' : 'info', first ? `${news} ${describe(first)}${more}` : news, {
    'Open the Spec': () => openFile(folder, spec),
  });
}

async function saveAndTest(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  settings: Settings,
): Promise<CheckResult | undefined> {
  let saved;
  try {
    saved = await withProgress(`Writing ${CONFIG_FILE}`, () => folder.call('init', settings));
  } catch (error) {
    return {
      subject: 'api',
      status: 'skipped',
      message: messageOf(error),
      remedies: settings.auth.length > 0 ? ['secret', 'baseUrl', 'auth'] : ['baseUrl'],
    };
  }
  reportImport(folder, saved);
  try {
    keepOutOfGit(folder.root, [LOCAL_CONFIG_FILE]);
  } catch (error) {
    notify('warning', `Keep ${LOCAL_CONFIG_FILE} out of git yourself: ${messageOf(error)}`);
  }
  const { accepted, missingSecrets } = saved;
  // Backing out here leaves the secret unset, which the test then explains.
  await askSecrets(
    context,
    folder,
    settings.auth.filter((auth) => secretsOf([auth]).some((name) => missingSecrets.includes(name))),
  );
  if (!accepted) {
    notify(
      'warning',
      `The API is written to ${CONFIG_FILE}, which holds other edits that wait for your trust.`,
      {
        'Show Changes': () => vscode.commands.executeCommand('forge.reviewChanges', { root: folder.root }),
      },
    );
    return undefined;
  }
  const { api } = settings;
  const failure = await signInOnce(folder, api);
  if (failure !== undefined) return { subject: 'api', status: 'error', message: failure, remedies: ['auth'] };
  return (await withProgress('Testing the connection', () => folder.call('doctor', { api }))).findings[0];
}

/** Gives the reason if the API takes a sign-in, and there is none afterwards. */
async function signInOnce(folder: ServedFolder, api: string): Promise<string | undefined> {
  const status = (await signInsOf(folder)).find(({ kind, name }) => kind === 'api' && name === api);
  if (!status || status.state === 'signed-in') return undefined;
  return signIn(folder, status).then(
    (isDone) => (isDone ? undefined : 'The sign-in was cancelled.'),
    messageOf,
  );
}

function pickFix(
  { status, message, fix, remedies = [] }: CheckResult,
  { spec = '', auth }: Settings,
): Promise<Fix | 'continue' | undefined> {
  const isSaved = status !== 'skipped';
  const title = isSaved ? 'The connection test did not pass' : 'The settings were not saved';
  return pickOne<Fix | 'continue'>(
    { title, prompt: remedies.length > 0 ? message : describe({ message, fix }) },
    [
      ...(signInOf(auth)
        ? [{ value: 'client' as const, label: 'Change the OAuth client', icon: 'account' }]
        : []),
      ...remedies.flatMap((value) => (FIXES[value] ? [{ value, ...FIXES[value] }] : [])),
      ...(!isSaved && isServiceAddress(spec) ? [{ value: 'withoutSpec' as const, ...WITHOUT_SPEC }] : []),
      { value: 'retry', label: 'Try again', icon: 'refresh' },
      ...(isSaved ? [{ value: 'continue' as const, label: 'Continue anyway', icon: 'arrow-right' }] : []),
    ],
  );
}

async function applyFix(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  settings: Settings,
  fix: Fix,
): Promise<Settings | undefined> {
  if (fix === 'baseUrl') {
    const baseUrl = await askBaseUrl('Base URL', settings.baseUrl, settings.auth);
    return baseUrl === undefined ? undefined : { ...settings, baseUrl };
  }
  if (fix === 'retry') return settings;
  if (fix === 'withoutSpec') return { ...settings, spec: undefined };
  if (fix === 'client') {
    const auth = await askClient(settings.api, settings.auth);
    const signIns = auth?.filter((one) => signInOf([one]));
    return auth && signIns && (await askSecrets(context, folder, signIns))
      ? { ...settings, auth }
      : undefined;
  }
  const auth =
    fix === 'auth' ? await pickAuth(settings.api, `It is sent to ${settings.baseUrl}.`) : settings.auth;
  return auth && (await askSecrets(context, folder, auth)) ? { ...settings, auth } : undefined;
}

async function askSecrets(
  context: vscode.ExtensionContext,
  folder: ServedFolder,
  auths: Auth[],
): Promise<boolean> {
  for (const auth of auths) {
    const scheme = schemeOf(auth);
    const { secret } = scheme.exposure(auth);
    if (secret === undefined) continue;
    if (!(await askForSecret(context, folder, secret, scheme.setup.secretPrompt(auth)))) return false;
  }
  return true;
}
