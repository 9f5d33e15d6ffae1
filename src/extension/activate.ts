import type * as vscode from 'vscode';
import { registerParticipant } from './chat/participant.ts';
import { registerDiagnostics } from './diagnostics/diagnostics.ts';
import { registerFirstRun } from './first-run/first-run.ts';
import { registerWalkthrough } from './first-run/walkthrough.ts';
import { Folders } from './folders.ts';
import { registerApprovals } from './inbox/approvals.ts';
import { registerChanges } from './inbox/changes.ts';
import { confirmations } from './inbox/confirm.ts';
import { registerMovedFolders } from './inbox/moved.ts';
import { registerQuestions } from './inbox/questions.ts';
import { registerMcpServers } from './mcp-servers.ts';
import { modelServices } from './models/rpc.ts';
import { editorNetwork, registerNetwork } from './network.ts';
import { registerCommandOnPath } from './outside/command-on-path.ts';
import { registerOtherClients } from './outside/other-clients.ts';
import { registerPalette } from './palette/palette.ts';
import { registerPanel } from './panel/panel.ts';
import { registerProfiles } from './profiles.ts';
import { registerScriptCompletion } from './script-completion.ts';
import { registerSecrets, secretFor } from './secrets.ts';
import { registerServerHealth, registerServerLog } from './server-health.ts';
import { registerSignIn } from './sign-in.ts';
import { registerStatusBar } from './status-bar.ts';
import { registerTeam } from './team/team.ts';
import { terminalsFor } from './terminals/service.ts';

export function activate(context: vscode.ExtensionContext): void {
  const confirmFor = confirmations(context);
  const team = registerTeam(context);
  const folders = new Folders(context.asAbsolutePath('dist/server.js'), (folder) => ({
    secret: secretFor(context, folder),
    network: editorNetwork,
    confirm: confirmFor(folder),
    terminal: terminalsFor(context, folder),
    ...modelServices(context),
  }));
  context.subscriptions.push(folders);

  const panel = registerPanel(context, folders, team);
  registerServerLog(context, folders);
  registerServerHealth(context, folders, panel);
  registerMcpServers(context, folders, team);
  registerSecrets(context, folders);
  registerSignIn(context, folders, panel);
  registerNetwork(context, folders);
  registerApprovals(context, [folders, team], panel);
  registerQuestions(context, [folders, team], panel);
  registerChanges(context, folders, panel);
  registerMovedFolders(context, folders);
  registerParticipant(context, folders);
  registerStatusBar(context, folders, panel);
  registerProfiles(context, folders);
  registerPalette(context, folders, panel);
  registerDiagnostics(context, folders);
  registerScriptCompletion(context, folders);
  registerFirstRun(context, folders, panel);
  registerWalkthrough(context, folders);
  registerOtherClients(context, folders);
  registerCommandOnPath(context, folders);
}
