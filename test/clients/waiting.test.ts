import assert from 'node:assert/strict';
import { openApi, recordingApi } from '../support/api.ts';
import { addWorktree, commitAll } from '../support/repository.ts';
import type { Said } from '../support/scripted-model.ts';
import { scratchWorkspace } from '../support/workspace.ts';
import { CLIENT_NAMES, needClient, type ClientName } from './harness/clients.ts';
import { callOf, isNamed, type Conversation, type PastCall } from './harness/model.ts';

/** More than the five equal calls that Gemini CLI takes for a loop. */
const WAITS = 7;
/** Gemini CLI hides any tool named `ask_user` when it has no screen. */
const CLIENTS_THAT_ASK = CLIENT_NAMES.filter((name) => name !== 'gemini-cli');

const item = { type: 'object', properties: { item: { type: 'string' } } };
const ORDERS = openApi({
  '/orders': {
    get: { operationId: 'listOrders' },
    post: { operationId: 'createOrder', requestBody: { content: { 'application/json': { schema: item } } } },
  },
});

/** A workspace that the client knows from `register` alone. No server runs until the client's bridge starts one. */
async function registered(name: ClientName) {
  const api = await recordingApi(({ method }) => ({
    json: method === 'GET' ? ['green tea'] : { receipt: 'R-1042' },
  }));
  const workspace = scratchWorkspace(
    {
      'openapi.json': ORDERS,
      'forge.config.json': {
        api: { spec: 'openapi.json', baseUrl: api.url },
        approvals: { holdSeconds: 0.3 },
      },
    },
    { FORGE_MCP_KEY: undefined, FORGE_ADMIN_KEY: undefined },
  );
  await workspace.run('draft', '--all');
  await workspace.run('promote', '--all');
  await workspace.run('register', name);
  return { api, workspace };
}

/** The arguments that a pending result gives. Gemini CLI hands the model the result as JSON. */
function nextWait(call: PastCall | undefined): { id: string } | undefined {
  const given = /Call wait_for_user with (\{.*?\})/.exec(call?.result ?? '')?.[1];
  return given && JSON.parse(given.replaceAll('\\"', '"'));
}

const waitsIn = (calls: PastCall[]) => calls.filter(({ tool }) => isNamed(tool, 'wait_for_user'));

/** Makes the planned calls in turn, and waits as Forge tells it to. After so many waits, the person decides. */
function agentThat(
  plan: [tool: string, input: object][],
  waits: number,
  decide: (id: string) => Promise<unknown>,
) {
  return async (conversation: Conversation): Promise<Said[]> => {
    const { tools, calls } = conversation;
    // Claude Code offers a server's tools only once the model has searched for them.
    if (tools.includes('ToolSearch') && calls.length === 0)
      return [{ tool: 'ToolSearch', input: { query: 'forge', max_results: 20 } }];
    const wait = nextWait(calls.at(-1));
    if (wait && waitsIn(calls).length === waits) await decide(wait.id);
    if (wait) return [callOf(conversation, 'wait_for_user', wait)];
    const step = plan.find(([name]) => !calls.some(({ tool }) => isNamed(tool, name)));
    return step ? [callOf(conversation, ...step)] : ['Done.'];
  };
}

describe('a real client, started from register', function () {
  this.timeout(180_000);

  for (const name of CLIENT_NAMES) {
    it(`${name} reads, and collects a write that is approved after ${WAITS + 1} holds`, async function () {
      const client = await needClient(this, name);
      const { api, workspace } = await registered(name);
      const script = agentThat(
        [
          ['list_orders', {}],
          ['create_order', { item: 'oolong' }],
        ],
        WAITS,
        async (id) => {
          assert.deepEqual(api.lines(), ['GET /orders']);
          await workspace.run('approvals', 'approve', id);
        },
      );
      const { calls } = await client.run({ workspace, script });

      assert.match(calls.find(({ tool }) => isNamed(tool, 'list_orders'))?.result ?? '', /green tea/);
      assert.equal(waitsIn(calls).filter(nextWait).length, WAITS);
      assert.match(calls.at(-1)?.result ?? '', /R-1042/);
      assert.deepEqual(api.lines(), ['GET /orders', 'POST /orders']);
      assert.equal(api.requests[1]?.text, '{"item":"oolong"}');
    });
  }

  for (const name of ['claude-code', 'copilot'] as const) {
    it(`${name} works in a git worktree, and its write is approved in the main checkout`, async function () {
      const client = await needClient(this, name);
      const { api, workspace } = await registered(name);
      commitAll(workspace.root);
      // The harness names the server after the folder.
      const { root } = addWorktree(workspace.root, '.claude/worktrees/project');
      const script = agentThat([['create_order', { item: 'oolong' }]], 1, async (id) => {
        assert.match(await workspace.run('approvals'), /in worktree "project" wants to call create_order/);
        await workspace.run('approvals', 'approve', id);
      });
      const { calls } = await client.run({ workspace: { ...workspace, root }, script });
      assert.match(calls.at(-1)?.result ?? '', /R-1042/);
      assert.deepEqual(api.lines(), ['POST /orders']);
    });
  }

  for (const name of CLIENTS_THAT_ASK) {
    it(`${name} has no screen for a question, and gets its answer from the inbox`, async function () {
      const client = await needClient(this, name);
      const { workspace } = await registered(name);
      const script = agentThat([['ask_user', { questions: [{ question: 'Which tea?' }] }]], 1, (id) =>
        workspace.run('approvals', 'answer', id, '["sencha"]'),
      );
      const { calls } = await client.run({ workspace, script });
      assert.match(calls.at(-1)?.result ?? '', /"answer":"sencha"/);
    });
  }
});
