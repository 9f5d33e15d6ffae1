import assert from 'node:assert/strict';
import { startGitea } from '../../support/gitea.ts';
import type { Plan, Seen } from '../../support/scripted-model.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import type { ModelRequest } from '../driver/link.ts';

const REPOSITORY = '/repos/{owner}/{repo}';

/** The private repository that the Gitea starts with. */
export const NOTES = { owner: 'ada', repo: 'notes' };

/** A tool to forge there. */
export const OPEN_ISSUES: Plan = {
  name: 'list_open_issues',
  operation: 'GET /repos/{owner}/{repo}/issues',
  description:
    "Lists a repository's open issues, with number and title. Use when asked what work remains. Not for making or closing one.",
  edits: {
    arguments: [{ name: 'state', fix: 'open' }],
    keepOnly: [],
    select: '[].{number: number, title: title}',
  },
  trial: NOTES,
  shouldPick: [
    'Which bugs remain in ada/notes?',
    'Show the backlog of ada/notes',
    'Any tickets in ada/notes?',
  ].map((prompt) => ({ prompt, arguments: NOTES })),
  shouldNotPick: ['File a bug in ada/notes', 'Who owns ada/notes?', 'Delete issue 3'].map((prompt) => ({
    prompt,
  })),
  assert: "type(result) == 'array' && length(result[?!number]) == `0`",
};

const GARDEN = { owner: 'ada', repo: 'garden' };
const named = (description: string) => ({ type: 'string', description });

/** A script tool to forge there, once that repository has been made. */
export const CLOSE_MATCHING = {
  name: 'close_matching_issues',
  operation: [`GET ${REPOSITORY}/issues`, `PATCH ${REPOSITORY}/issues/{index}`],
  description:
    'Closes every open issue whose title has a word, across all pages. Use when asked to clear out a topic. Not for one known issue.',
  edits: {
    inputSchema: {
      type: 'object',
      properties: {
        owner: named("The repository's owner."),
        repo: named("The repository's name."),
        word: named('The word to look for in each title.'),
      },
      required: ['owner', 'repo', 'word'],
    },
    script: `export default async function ({ owner, repo, word }, { tools, plan }) {
  const open = await tools.issue_list_issues.all({ owner, repo, state: 'open' });
  const found = open.filter(({ title }) => title.includes(word));
  for (const { number } of found) plan.issue_edit_issue({ owner, repo, index: number, state: 'closed' });
  return { word, closed: found.map(({ number, title }) => ({ number, title })) };
}`,
  },
  trial: { ...GARDEN, word: 'weeds' },
  shouldPick: [
    'Close everything about weeds in ada/garden',
    'The weeds are gone, so clear those issues of ada/garden',
    'In ada/garden, finish all the weeds tickets',
  ].map((prompt) => ({ prompt, arguments: { ...GARDEN, word: 'weeds' } })),
  shouldNotPick: ['Open an issue in ada/garden', 'Who owns the repository ada/garden?', 'Delete issue 3'].map(
    (prompt) => ({ prompt }),
  ),
  assert: 'result.word == arguments.word && length(result.closed[?!number]) == `0`',
} satisfies Plan;

/** What the scripted model needs of a request from the editor. */
export const seenOf = ({ messages, tools }: ModelRequest): Seen => ({
  texts: messages.map(({ text }) => text),
  lastCall: messages.flatMap(({ calls }) => calls).at(-1)?.tool,
  tools: tools.map(({ name }) => name),
});

/** A real Gitea, and a workspace that serves repo_get, issue_create_issue and issue_delete. repo_search is a candidate. */
export async function giteaWorkspace(context: Mocha.Context, config: object = {}) {
  const gitea = await startGitea(context);
  assert.equal((await gitea.request('POST', '/user/repos', { name: NOTES.repo, private: true })).status, 201);
  const workspace = scratchWorkspace({
    'forge.config.json': { api: gitea.api, ...config },
    '.env': `GITEA_TOKEN=${gitea.token}\n`,
  });
  await workspace.run(
    'draft',
    `GET ${REPOSITORY}`,
    `POST ${REPOSITORY}/issues`,
    `DELETE ${REPOSITORY}/issues/{index}`,
    'GET /repos/search',
  );
  await workspace.run('promote', 'repo_get', 'issue_create_issue', 'issue_delete');
  return { gitea, workspace };
}
