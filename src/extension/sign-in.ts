import * as vscode from 'vscode';
import { errorDiagnosticOf, ForgeError, messageOf } from '../domain/errors.ts';
import type { JsonObject } from '../domain/json.ts';
import type { SignInAttempt, SignInKey, SignInStatus } from '../domain/sign-in.ts';
import type { Folders } from './folders.ts';
import type { Panel } from './panel/panel.ts';
import type { ServedFolder } from './served-folder.ts';
import { registerFolderCommand } from './ui/commands.ts';
import { confirm, notify, withProgress } from './ui/notify.ts';
import { pickOne } from './ui/pick.ts';
import { withoutLinks } from './ui/plain-text.ts';

const loadTexts = () => import('../domain/sign-in-text.ts');

export function registerSignIn(context: vscode.ExtensionContext, folders: Folders, panel: Panel): void {
  registerFolderCommand(context, folders, 'forge.signIn', async (folder, given) => {
    const chosen = await choose(await signInsOf(folder), given, {
      title: 'Sign in to which?',
      none: 'No API or server in the trusted settings takes a sign-in. "Connect my API" can set one up.',
    });
    return chosen && signIn(folder, chosen);
  });
  registerFolderCommand(context, folders, 'forge.signOut', async (folder, given) => {
    const signedIn = (await signInsOf(folder)).filter(({ state }) => state !== 'signed-out');
    const chosen = await choose(signedIn, given, {
      title: 'Sign out of which?',
      none: 'You are not signed in.',
    });
    if (!chosen) return;
    const result = await folder.call('signIn.logout', keyOf(chosen));
    const { describeSignOut } = await loadTexts();
    notify(result.problem ? 'warning' : 'info', describeSignOut(chosen, result));
  });
  context.subscriptions.push(folders.each((folder) => [announceNeeds(folder, panel)]));
}

const keyOf = ({ kind, name }: SignInKey): SignInKey => ({ kind, name });

export async function signInsOf(folder: ServedFolder): Promise<SignInStatus[]> {
  return (await folder.call('signIn.list', {})).signIns;
}

async function choose(
  all: SignInStatus[],
  given: JsonObject,
  question: { title: string; none: string },
): Promise<SignInStatus | undefined> {
  const meant = all.filter(
    ({ kind, name }) => (given.kind ?? kind) === kind && (given.name ?? name) === name,
  );
  if (meant.length === 1) return meant[0];
  return pickOne(
    question,
    meant.map((value) => ({
      value,
      label: value.name,
      description: value.origin,
      detail: value.account?.label,
    })),
  );
}

/** Tells of each card once, unless the sidebar shows it. */
function announceNeeds(folder: ServedFolder, panel: Panel): vscode.Disposable {
  let announced = new Set<string>();
  const idOf = ({ kind, name, neededSince }: SignInStatus): string => `${kind} ${name} ${neededSince}`;
  return folder.onEvent(async (event) => {
    if (event.type !== 'attached' && !(event.type === 'changed' && event.what === 'signIns')) return;
    const needed = (await signInsOf(folder)).filter(({ neededSince }) => neededSince !== undefined);
    const news = needed.filter((status) => !announced.has(idOf(status)));
    announced = new Set(needed.map(idOf));
    for (const status of panel.shows(folder) ? [] : news) {
      const { placeOf } = await loadTexts();
      const again = status.state === 'signed-out' ? '' : ' again';
      notify('warning', `${folder.qualify('Forge')} needs you to sign in${again} to ${placeOf(status)}.`, {
        'Sign In': () =>
          vscode.commands.executeCommand('forge.signIn', { root: folder.root, ...keyOf(status) }),
        'Not Now': () => folder.call('signIn.dismiss', keyOf(status)),
      });
    }
  });
}

/** From one click to stored tokens. False if the person backs out. */
export async function signIn(folder: ServedFolder, status: SignInStatus): Promise<boolean> {
  const place = (await loadTexts()).placeOf(status);
  const { attempt, needsPaste } = await withProgress(`Signing in to ${place}`, () =>
    begin(folder, keyOf(status)),
  );
  // A server names its own issuer, which the person may not have seen yet.
  const isNews =
    status.kind === 'server' && attempt.issuer.replace(/\/$/, '') !== status.issuer?.replace(/\/$/, '');
  const detail = `It sends you to ${attempt.issuer}. Agents will act at ${status.origin} as whoever signs in there.`;
  if (isNews && !(await confirm(`Sign in to ${place}?`, detail, 'Sign In'))) {
    await folder.call('signIn.dismiss', keyOf(status));
    return false;
  }
  const signedIn = await waitFor(folder, attempt, needsPaste);
  const label = signedIn?.account?.label;
  if (signedIn) notify('info', `Signed in to ${place}${label === undefined ? '' : ` as ${label}`}.`);
  return signedIn !== undefined;
}

/** In a remote window the browser is on another computer than the port that the issuer redirects to. */
async function begin(
  folder: ServedFolder,
  key: SignInKey,
): Promise<{ attempt: SignInAttempt; needsPaste?: boolean }> {
  const attempt = await folder.call('signIn.begin', key);
  if (attempt.redirectUri === undefined || (await reachesBrowser(attempt.redirectUri))) return { attempt };
  try {
    return { attempt: await folder.call('signIn.begin', { ...key, flow: 'device' }) };
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    return { attempt: await folder.call('signIn.begin', key), needsPaste: true };
  }
}

/** Asking has the editor forward the port. The issuer knows only this address, so it must keep its number. */
async function reachesBrowser(redirectUri: string): Promise<boolean> {
  if (vscode.env.remoteName === undefined) return true;
  if (vscode.env.uiKind === vscode.UIKind.Web) return false;
  const forwarded = await vscode.env.asExternalUri(vscode.Uri.parse(redirectUri));
  return forwarded.authority.replace(/^(localhost|127\.0\.0\.1):/, '') === new URL(redirectUri).port;
}

async function waitFor(
  folder: ServedFolder,
  { id, url, issuer, userCode }: SignInAttempt,
  needsPaste = false,
): Promise<SignInStatus | undefined> {
  const code = userCode === undefined ? '' : ` Your code is ${userCode}`;
  const title = withoutLinks(`Sign in at ${issuer} in your browser.${code}`);
  const place = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(place, async (_progress, cancellation) => {
    const cancelled = new AbortController();
    const ended = new vscode.CancellationTokenSource();
    cancellation.onCancellationRequested(() => cancelled.abort());
    // The editor takes text too. It would decode a Uri's query, and so turn an escaped "&" or "+" into a real one.
    void vscode.env.openExternal(url as unknown as vscode.Uri);
    if (needsPaste)
      void askForRedirect(folder, id, ended.token).then(
        () => ended.token.isCancellationRequested || cancelled.abort(),
      );
    try {
      return await folder.call('signIn.wait', { id }, { signal: cancelled.signal, onProgress() {} });
    } catch (error) {
      // A conflict says that it was cancelled elsewhere, as by the card's Not Now.
      if (cancelled.signal.aborted || errorDiagnosticOf(error).code === 'conflict') return undefined;
      throw error;
    } finally {
      ended.cancel();
      ended.dispose();
    }
  });
}

/** Asks until the sign-in has ended, or the person backs out. */
async function askForRedirect(
  folder: ServedFolder,
  id: string,
  ended: vscode.CancellationToken,
): Promise<void> {
  let prompt = 'After you sign in, your browser shows a page that does not load. Paste its address here.';
  while (!ended.isCancellationRequested) {
    const box = {
      title: 'Finish signing in',
      prompt: withoutLinks(prompt),
      password: true,
      ignoreFocusOut: true,
    };
    const url = await vscode.window.showInputBox(box, ended);
    if (url === undefined) return;
    prompt = await folder.call('signIn.redirect', { id, url }).then(() => 'Signed in.', messageOf);
  }
}
