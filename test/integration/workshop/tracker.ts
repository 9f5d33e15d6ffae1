// A small issue tracker whose lists have pages, and the calls that forge tools for it.
import { openApi } from '../../support/api.ts';
import { openWorkshop, OVERDUE } from './fixture.ts';

const [text, integer] = [{ type: 'string' }, { type: 'integer' }];
const object = (properties, required?) => ({ type: 'object', properties, required });
const reply = (schema) => ({ 200: { description: 'OK', content: { 'application/json': { schema } } } });
const list = (items) => reply({ type: 'array', items });
const query = (name, schema) => ({ in: 'query', name, schema, description: `The ${name}.` });
const body = (schema) => ({ content: { 'application/json': { schema } } });
const number = { in: 'path', name: 'number', required: true, schema: integer, description: 'Its number.' };
const issue = object({ number: integer, title: text, label: text });
const paging = [query('page', integer), query('limit', integer)];

export const TRACKER = openApi({
  '/issues': {
    get: { operationId: 'listIssues', parameters: [query('label', text), ...paging], responses: list(issue) },
    post: { operationId: 'createIssue', requestBody: body(object({ title: text })), responses: reply(issue) },
  },
  '/issues/{number}': {
    get: { operationId: 'getIssue', parameters: [number], responses: reply(issue) },
    patch: {
      operationId: 'editIssue',
      parameters: [number],
      requestBody: body(object({ state: text, milestone: integer })),
      responses: reply(issue),
    },
  },
  '/milestones': {
    get: {
      operationId: 'listMilestones',
      parameters: paging,
      responses: list(object({ id: integer, name: text })),
    },
  },
});

const PAGE_SIZE = 5;
export const ISSUES = Array.from({ length: 14 }, (_, index) => ({
  number: index + 1,
  title: `Issue ${index + 1}`,
  label: index < 12 ? 'bug' : 'idea',
}));
const MILESTONES = Array.from({ length: 7 }, (_, index) => ({ id: 100 + index, name: `v${index}` }));

/** Issues come with a Link header. Milestones give no sign that there are more. */
function respond({ method, url }) {
  const { pathname, searchParams } = new URL(url, 'http://api');
  if (method !== 'GET' || pathname.startsWith('/issues/')) return { json: ISSUES[0] };
  const label = searchParams.get('label');
  const all = pathname === '/issues' ? ISSUES.filter((one) => !label || one.label === label) : MILESTONES;
  const [page, size] = [
    Number(searchParams.get('page') ?? 1),
    Number(searchParams.get('limit') ?? PAGE_SIZE),
  ];
  searchParams.set('page', String(page + 1));
  const hasLink = pathname === '/issues' && page * size < all.length;
  return {
    json: all.slice((page - 1) * size, page * size),
    headers: hasLink ? { link: `</issues?${searchParams}>; rel="next"` } : {},
  };
}

export async function openTracker(config = {}, served = 'GET /issues/{number}') {
  return openWorkshop(config, TRACKER, { respond, served });
}

export const moduleOf = (code) => `export default async function (args, { tools, plan }) {\n${code}\n}`;
export const takes = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties: Object.fromEntries(
    Object.entries(properties).map(([name, schema]) => [
      name,
      { ...(schema as object), description: `The ${name}.` },
    ]),
  ),
  required,
});

const prompts = (...all) => all.map((prompt) => ({ prompt }));

/** Moves every issue with a label to a milestone, which is given by its name. */
export const MOVE = {
  orient: [['forge_choose', { operations: ['GET /issues', 'GET /milestones', 'PATCH /issues/{number}'] }]],
  report: [
    [
      'forge_propose',
      {
        proposal: 'A script that moves every issue with a label to a milestone.',
        arguments: ['label', 'milestone'],
        returns: ['milestone', 'moved'],
      },
    ],
  ],
  'name-describe': [
    [
      'forge_describe',
      {
        name: 'move_issues',
        description:
          'Moves every issue with a label to a milestone. Use when planning a release. Not for one issue.',
        triggerPhrases: ['plan the bugs for a release', 'move these issues'],
      },
    ],
  ],
  'tool-writing': [
    [
      'forge_write',
      {
        inputSchema: takes({ label: { type: 'string', default: 'bug' }, milestone: text }),
        script: moduleOf(`
          const milestone = (await tools.list_milestones.all({})).find(({ name }) => name === args.milestone);
          if (!milestone) throw new Error('No such milestone.');
          const issues = await tools.list_issues.all({ label: args.label });
          for (const { number } of issues) plan.edit_issue({ number, milestone: milestone.id });
          return { milestone: milestone.name, moved: issues.map(({ number }) => number) };`),
      },
    ],
    ['forge_try', { arguments: { milestone: 'v6' } }],
  ],
  'eval-writing': [
    [
      'forge_evals',
      {
        shouldPick: ['Move the bugs to v2', 'All bugs go in v2', 'v2 should have the bug issues'].map(
          (prompt) => ({
            prompt,
            arguments: { milestone: 'v2' },
          }),
        ),
        shouldNotPick: prompts(
          'Open an issue about the login',
          'Which milestones are there?',
          'Show issue 4',
        ),
      },
    ],
  ],
  'verifier-creation': [
    [
      'forge_verifiers',
      {
        verifiers: [
          { name: 'that one', onFailure: 'warn', assert: 'result.milestone == arguments.milestone' },
        ],
      },
    ],
  ],
} as typeof OVERDUE;

/** Up to the stage tool-writing, for a tool that lists bugs through this choice. */
export const listBugs = (choice) =>
  ({
    orient: [['forge_choose', choice]],
    report: [['forge_propose', { proposal: 'A tool that lists the issues which are bugs.' }]],
    'name-describe': [
      [
        'forge_describe',
        {
          name: 'list_bugs',
          description:
            'Lists the issues that are bugs, across all pages. Use when asked for bugs. Not for ideas.',
          triggerPhrases: ['what is broken', 'show the bugs'],
        },
      ],
    ],
  }) as typeof OVERDUE;
