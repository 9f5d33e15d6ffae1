import { setTimeout as sleep } from 'node:timers/promises';
import { Argument, Option } from 'commander';
import { alertNews, describeAlert } from '../../domain/changes.ts';
import * as z from 'zod';
import { errorDiagnosticOf, ForgeError } from '../../domain/errors.ts';
import type { ForgeEvent } from '../../domain/events.ts';
import { describeScope } from '../../domain/grant.ts';
import { answerSchema, type Answer, type Question } from '../../domain/question.ts';
import { count, underWhich } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { defineCommand, type Invocation, type Report } from '../command.ts';
import { describeApproval, describeQuestion, findByIdPrefix, shortId } from '../inbox/describe.ts';
import { ApprovalPrompter } from '../inbox/prompter.ts';
import { REATTACH_PAUSE_MS } from '../limits.ts';
import { warning } from '../output/diagnostics.ts';
import { done, next, paragraphs, table, timeLeft } from '../output/layout.ts';
import { print, tell } from '../output/streams.ts';
import { canPrompt } from '../prompts.ts';
import { stopController, whenAborted } from '../signals.ts';
import { approve, deny } from './decide.ts';

const show = defineCommand({
  name: 'show',
  summary: 'Show one waiting call in full',
  details: "For a script's plan, it adds each write's exact request, and the script.",
  arguments: [new Argument('<id>', "the approval's id, or its first characters")],
  examples: ['approvals show 3f9c'],
  async run({ session, words: [id = ''] }) {
    const approval = findByIdPrefix(id, (await session.call('approvals.list', {})).approvals);
    if (!approval) {
      throw new ForgeError('not_found', `No waiting approval has the id ${id}.`, {
        fix: 'Run "forge-mcp approvals" to see what waits.',
      });
    }
    return { json: { approval }, lines: () => describeApproval(approval, { isExact: true }) };
  },
});

export const answer = defineCommand<{ dismiss?: boolean }>({
  name: 'answer',
  summary: "Answer an agent's question",
  arguments: [
    new Argument('<id>', "the question's id, or its first characters"),
    new Argument('[json]', 'a list with one answer for each question (default: ask on the terminal)'),
  ],
  options: [new Option('--dismiss', 'tell the agent that there will be no answer')],
  examples: ['approvals answer 7b21', `approvals answer 7b21 '["staging", ["eu", "us"], true]'`],
  async run({ session, words: [prefix = '', json], options: { dismiss }, usageError }) {
    if (dismiss && json !== undefined) usageError('give answers or --dismiss, not both');
    if (!dismiss && json === undefined && !canPrompt()) usageError('give the answers as a JSON list');
    const given = json === undefined ? undefined : (answersIn(json) ?? usageError(NO_ANSWERS));

    const question = findByIdPrefix(prefix, (await session.call('questions.list', {})).questions);
    const id = question?.id ?? prefix;
    if (dismiss)
      return { json: await session.call('questions.cancel', { id }), lines: () => [done('Dismissed.')] };

    if (!given) await session.release();
    const answers = given ?? (await askPerson(question, prefix));
    return {
      json: await session.call('questions.answer', { id, answers }),
      lines: () => [done('Answered.')],
    };
  },
});

const NO_ANSWERS = 'the answers must be a JSON list of strings, lists of strings and booleans';

function answersIn(json: string): Answer[] | undefined {
  try {
    return z.array(answerSchema).parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

async function askPerson(question: Question | undefined, prefix: string): Promise<Answer[]> {
  if (!question) {
    throw new ForgeError('not_found', `No open question has the id ${prefix}.`, {
      fix: 'Run "forge-mcp approvals" to see what waits.',
    });
  }
  const { askAnswers } = await import('../inbox/ask.ts');
  const answers = await askAnswers(question);
  if (answers) return answers;
  throw new ForgeError('invalid', 'The question was not answered, and still waits.');
}

export const watch = defineCommand({
  name: 'watch',
  summary: 'Decide approvals and answer questions as they come',
  details: 'It starts the server if none runs. Off a terminal it only prints them.',
  examples: ['approvals watch'],
  async run({ session, options, usageError }) {
    if (options.json)
      usageError('watch has no single answer for --json; GET /api/events streams the same events');
    const stop = stopController();
    // The reader closed the pipe, so nobody would see new requests.
    process.stdout.once('error', () => stop.abort());
    const prompter = new ApprovalPrompter({
      control: session,
      prompts: canPrompt(),
      show: print,
      onQuit: () => stop.abort(),
    });
    const isNews = alertNews();
    const onEvent = (event: ForgeEvent): void => {
      if (event.type !== 'alert') prompter.onEvent(event);
      else if (isNews(event.alert)) tell([warning(describeAlert(event.alert))]);
    };

    let hasWatched = false;
    async function watchOnce(): Promise<void> {
      try {
        const server = await session.watch(onEvent);
        tell([`Watching ${server.name} for approvals and questions. Ctrl-C stops.`]);
        await prompter.catchUp();
        hasWatched = true;
        await server.closed;
      } catch (error) {
        // This command cannot start a gateway, but one that was reachable before is expected to come back.
        const isAway = session.target.kind === 'gateway' && errorDiagnosticOf(error).code === 'unavailable';
        if (!hasWatched || !isAway) throw error;
      }
    }

    try {
      while (!stop.signal.aborted) {
        await Promise.race([watchOnce().then(() => sleep(REATTACH_PAUSE_MS)), whenAborted(stop.signal)]);
      }
    } finally {
      await prompter.close();
    }
    return undefined;
  },
});

export const grants = defineCommand({
  name: 'grants',
  summary: 'List the tools that are allowed for a time',
  examples: ['approvals grants'],
  async run({ session }) {
    const { grants: all } = await session.call('grants.list', {});
    const lines = (): string[] => {
      if (all.length === 0) return ['No tool is allowed without asking.'];
      const rows = all.map(({ id, toolName, caller, worktree, grantedBy, expiresAt, same, profile }) => [
        shortId(id),
        toolName + underWhich({ profile }),
        caller + inWorktree(worktree),
        grantedBy,
        timeLeft(expiresAt),
        same ? describeScope(same) : '',
      ]);
      return paragraphs(
        table(rows, {
          heading: ['ID', 'TOOL', 'FOR', 'BY', 'LEFT', ...(all.some(({ same }) => same) ? ['ONLY'] : [])],
        }),
        [next('approvals revoke <id>', 'end one')],
      );
    };
    return { json: all, lines };
  },
});

export const revoke = defineCommand({
  name: 'revoke',
  summary: 'End a grant, so that its tool asks again',
  arguments: [new Argument('<id>', "the grant's id, or its first characters")],
  examples: ['approvals revoke a41e'],
  async run({ session, words: [prefix = ''] }) {
    const id = findByIdPrefix(prefix, (await session.call('grants.list', {})).grants)?.id ?? prefix;
    await session.call('grants.revoke', { id });
    return { json: { revoked: id }, lines: () => [done(`Revoked the grant ${shortId(id)}.`)] };
  },
});

const list = defineCommand({
  name: 'list',
  summary: 'List what waits for a person',
  examples: ['approvals list --json'],
  run: listWaiting,
});

export const approvals = defineCommand({
  name: 'approvals',
  summary: 'Decide the calls and questions that wait for a person',
  details: 'By itself it lists them. An id may be cut to its first characters.',
  examples: ['approvals'],
  subcommands: [list, show, approve, deny, answer, watch, grants, revoke],
  run: listWaiting,
});

async function listWaiting({ session }: Invocation<object>): Promise<Report> {
  const { approvals: pending } = await session.call('approvals.list', {});
  const { questions } = await session.call('questions.list', {});
  const lines = (): string[] => {
    const [approval, question] = [pending[0], questions[0]];
    if (!approval && !question)
      return ['Nothing is waiting.', next('approvals watch', 'decide as things come')];
    return paragraphs(...pending.map((one) => describeApproval(one)), ...questions.map(describeQuestion), [
      `Waiting: ${count(pending.length, 'approval')} and ${count(questions.length, 'question')}.`,
      ...(approval ? [next(`approvals approve|deny ${shortId(approval.id)}`, 'decide')] : []),
      ...(question ? [next(`approvals answer ${shortId(question.id)}`, 'answer')] : []),
    ]);
  };
  return { json: { approvals: pending, questions }, lines };
}
