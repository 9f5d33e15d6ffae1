import * as vscode from 'vscode';
import type { Profiles } from '../domain/control/profiles.ts';
import { ForgeError } from '../domain/errors.ts';
import type { Folders } from './folders.ts';
import { offerMissingSecrets } from './secrets.ts';
import type { ServedFolder } from './served-folder.ts';
import { registerFolderCommand } from './ui/commands.ts';
import { pickOne } from './ui/pick.ts';
import { plainLabel } from './ui/plain-text.ts';

const COMMAND = 'forge.useProfile';

/** Each folder that has profiles gets an item in the status bar, which names the one in use and switches it. */
export function registerProfiles(context: vscode.ExtensionContext, folders: Folders): void {
  context.subscriptions.push(folders.each(followProfile));
  registerFolderCommand(context, folders, COMMAND, async (folder) => {
    const name = await pickProfile(await folder.call('profiles.list', {}));
    if (name === undefined) return false;
    await folder.call('profiles.use', { name });
    return true;
  });
}

function followProfile(folder: ServedFolder): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem(
    `forge.profile.${folder.workspace.index}`,
    vscode.StatusBarAlignment.Right,
    99,
  );
  item.name = folder.qualify('Forge Profile');
  item.command = { command: COMMAND, title: 'Switch Profile', arguments: [{ root: folder.root }] };
  let reads = 0;
  let last: string | undefined;
  const listener = folder.onEvent(async (event) => {
    if (event.type !== 'attached' && (event.type !== 'changed' || event.what !== 'workspace')) return;
    const turn = ++reads;
    const all = await folder.call('profiles.list', {});
    if (turn !== reads) return;
    show(item, folder, all);
    const isSwitched = last !== undefined && last !== all.profile;
    last = all.profile;
    if (isSwitched) await offerMissingSecrets(folder);
  });
  return [item, listener];
}

function show(item: vscode.StatusBarItem, folder: ServedFolder, { profile, profiles }: Profiles): void {
  const inUse = profiles.find(({ name }) => name === profile);
  if (inUse && profiles.length === 1) return item.hide();
  const meaning = inUse
    ? `the profile ${profile} is in use`
    : `the profile ${profile} is gone, so nothing is sent until you pick another`;
  const background = inUse ? inUse.environment === 'production' && 'warning' : 'error';
  item.text = `$(${inUse ? 'server-environment' : 'error'}) ${plainLabel(folder.qualify(profile))}`;
  item.tooltip = `${folder.qualify('Forge')}: ${meaning}`;
  item.accessibilityInformation = { label: item.tooltip };
  item.backgroundColor = background
    ? new vscode.ThemeColor(`statusBarItem.${background}Background`)
    : undefined;
  item.show();
}

function pickProfile({ profile, profiles }: Profiles): Promise<string | undefined> {
  if (profiles.every(({ name }) => name === profile))
    throw new ForgeError('not_found', 'The accepted settings have no profiles.', {
      fix: 'Add "profiles" to forge.config.json, and trust that change.',
    });
  return pickOne(
    {
      title: 'Switch to which profile?',
      prompt: 'Every call goes there from now on, also those of agents at work.',
    },
    profiles.map(({ name, environment, exposures }) => ({
      value: name,
      label: name,
      icon: name === profile ? 'check' : 'blank',
      description: [
        name === profile && 'in use',
        environment === 'production' && 'every risk is one level higher',
      ]
        .filter(Boolean)
        .join(' · '),
      detail: exposures.map(({ origin }) => origin).join(', '),
    })),
  );
}
