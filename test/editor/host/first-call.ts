import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { until } from '../../support/wait.ts';
import { callTool, connectMcp, mcpToolNames } from './mcp-client.ts';

const serverRecord = () => readServerRecord(stateFolder(vscode.workspace.workspaceFolders![0]!.uri.fsPath));

async function readRepository() {
  return JSON.parse(await callTool('repo_get', { owner: 'ada', repo: 'notes' }));
}

/** Needs nothing but the `vscode` API and the workspace of harness/gitea-workspace.ts. */
export function defineFirstCall() {
  describe('the packaged extension', () => {
    before(() => connectMcp('repo_get'));

    it('gives the promoted tools to the MCP client', () => {
      const isListed = (name: string) => mcpToolNames().some((listed) => listed.endsWith(`_${name}`));
      assert.deepEqual(['issue_create_issue', 'repo_search'].map(isListed), [true, false]);
    });

    it('reads from Gitea', async () => {
      const { full_name, private: isPrivate } = await readRepository();
      assert.deepEqual([full_name, isPrivate], ['ada/notes', true]);
    });

    it('answers @forge /scan', async () => {
      const query = '@forge /scan';
      await vscode.commands.executeCommand('workbench.action.chat.open', { query, blockOnResponse: true });
      await vscode.commands.executeCommand('workbench.action.chat.copyAll');
      assert.match(await vscode.env.clipboard.readText(), /\*\*3 of \d{3} operations\*\* have a tool/);
    });

    it('makes the next call after kill -9 of the server', async () => {
      const killed = serverRecord()!;
      process.kill(killed.pid, 'SIGKILL');
      await until('a new server', () => (serverRecord() ?? killed).pid !== killed.pid);
      assert.equal(serverRecord()?.url, killed.url);
      assert.equal((await readRepository()).full_name, 'ada/notes');
    });
  });
}
