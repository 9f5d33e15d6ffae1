import { readdirSync } from 'node:fs';
import { routePrefixOf } from '../../../src/domain/worktree.ts';
import { openApi, recordingApi } from '../../support/api.ts';
import { addWorktree, commitAll } from '../../support/repository.ts';
import { serverAt } from '../../support/server.ts';
import { scratchWorkspace } from '../../support/workspace.ts';

export const LIST_NOTES = 'forge/tools/list_notes.json';
export const ADD_NOTE = 'forge/tools/add_note.json';
const operation = (operationId: string) => ({ operationId, summary: `Does ${operationId}.`, responses: {} });

/** A repository that serves list_notes and add_note, with clear_notes as a candidate, and one worktree. */
export async function repository(settings: object = {}) {
  const api = await recordingApi(() => ({ json: [] }));
  const main = scratchWorkspace({
    'forge.config.json': {
      api: { spec: 'openapi.json', baseUrl: api.url, auth: { type: 'bearer', secret: 'NOTES_TOKEN' } },
      approvals: { holdSeconds: 1 },
      ...settings,
    },
    'openapi.json': openApi({
      '/notes': { get: operation('listNotes'), post: operation('addNote'), delete: operation('clearNotes') },
    }),
    '.env': 'NOTES_TOKEN=token-of-the-main-checkout\n',
  });
  await main.run('draft', '--all');
  await main.run('promote', 'list_notes', 'add_note');
  commitAll(main.root);
  const task = addWorktree(main.root, '../task');
  const inTask = (...args: string[]) => ['-w', task.root, ...args];

  async function serve() {
    const server = await main.serve();
    return { server, there: serverAt(server.url + routePrefixOf(task.root)) };
  }
  /** Runs `serve` in the worktree. */
  const serveTask = (env?: NodeJS.ProcessEnv) => main.serve({ args: ['-w', task.root], env });
  const stateFolders = () => readdirSync(main.env.FORGE_HOME!);
  return { api, main, task, inTask, serve, serveTask, stateFolders };
}

export const statesOf = (tools: { name: string; state: string }[]) =>
  Object.fromEntries(tools.map(({ name, state }) => [name, state]));
