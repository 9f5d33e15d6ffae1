import * as z from 'zod';
import { ForgeError } from '../../domain/errors.ts';
import { AdvisedError, stageIndex } from '../../domain/stage.ts';
import { toolNameSchema } from '../../domain/tool.ts';
import { exemptTool } from '../../gateway/tool.ts';
import { kindOf } from '../../kinds/index.ts';
import { chooseOperation, chooseOperations } from '../begin.ts';
import { challengesOf } from '../challenges.ts';
import { choiceFacts, searchFacts, toolFacts } from '../facts.ts';
import { MAX_OPERATIONS, MAX_SEARCHES, SHOWN_NEAREST } from '../limits.ts';
import { nearestTools } from '../nearest.ts';
import { differencesFromProposal, operationsOf } from '../proposal.ts';
import { withRecordReads } from '../record-reads.ts';
import { saveWork } from '../save.ts';
import { loaded } from '../session-context.ts';
import { diagnoseName } from '../work-files.ts';
import { finishing, json, sessionId, sessionTool, type WorkshopTool } from './define.ts';

const MIN_ANSWER_LENGTH = 20;

const query = z.string().min(1).max(1000);
const names = z.array(z.string().min(1).max(200)).max(60);

export const forgeSearch: WorkshopTool = (workshop) =>
  exemptTool({
    name: 'forge_search',
    description: "Searches the API's operations and the promoted tools by a few words.",
    input: z
      .strictObject({
        query: query.optional(),
        queries: z.array(query).max(MAX_SEARCHES).optional().describe('One for each step of a job.'),
        session: sessionId.optional(),
      })
      .refine((one) => one.query !== undefined || one.queries?.length, 'Give "query" or "queries"'),
    effect: 'read',
    run: async ({ query: one = [], queries = [] }) =>
      json(await searchFacts(workshop, [one, queries].flat())),
  });

export const forgeChoose = sessionTool({
  name: 'forge_choose',
  description:
    'Stage orient. Picks what the tool will call, and shows the arguments and replies. Call it again to change that.',
  from: 'orient',
  input: z
    .strictObject({
      ...finishing,
      operation: z.string().optional().describe('For a tool of one request, such as "GET /orders/{id}".'),
      operations: z
        .array(z.string())
        .min(1)
        .max(MAX_OPERATIONS)
        .optional()
        .describe('For a script tool: all that its script may call.'),
      api: z.string().optional().describe('Only where several APIs have an operation.'),
    })
    .refine(
      (one) => (one.operation === undefined) !== (one.operations === undefined),
      'Give either "operation" or "operations"',
    ),
  async run({ operation: label = '', operations: labels, api }, sessionContext) {
    const { workshop, session, snapshot, work, loadError } = sessionContext;
    const isWritten = session.hasFiles || session.isAdopted;
    if (isWritten && !work) throw new ForgeError('conflict', loadError ?? "The tool's files cannot be read.");
    if (isWritten && work && !(labels && kindOf(work.tool).operations.length > 0)) {
      throw new AdvisedError('conflict', {
        message: "This session's tool already has its operation.",
        advice: 'To make it a script, give "operations". For another tool, begin again with forge_start.',
      });
    }
    const known = await workshop.operations();
    const chosen = labels?.map((one) => known.named(one, api));
    return {
      session: chosen
        ? await chooseOperations(sessionContext, withRecordReads(chosen, known, snapshot))
        : await chooseOperation(workshop, session, known.named(label, api)),
      more: (after) => ({ draft: isWritten ? toolFacts(loaded(after)) : choiceFacts(loaded(after)) }),
    };
  },
});

export const forgePropose = sessionTool({
  name: 'forge_propose',
  description: 'Stage report. Stores what you proposed to the user. Later gates hold the tool to it.',
  from: 'report',
  input: z.strictObject({
    ...finishing,
    proposal: z.string().trim().min(MIN_ANSWER_LENGTH).max(4000).optional(),
    arguments: names.optional().describe("The names of the tool's arguments."),
    returns: names.optional().describe('The names of the fields that it returns.'),
    why: z
      .string()
      .trim()
      .min(MIN_ANSWER_LENGTH)
      .max(1000)
      .optional()
      .describe('In a later stage: why the tool differs from the proposal.'),
  }),
  async run({ proposal: text, arguments: args, returns, why }, sessionContext) {
    const context = loaded(sessionContext);
    const { workshop, session, snapshot, work } = context;
    const earlier = session.proposal;
    // Once the tool is being written, a new proposal would only hide how it has changed.
    if (earlier?.operations && stageIndex(session.stage) >= stageIndex('tool-writing')) {
      if (why === undefined)
        throw new ForgeError('invalid', 'The proposal stands as the user heard it.', {
          fix: 'Give "why" the tool differs from it.',
        });
      const changes = differencesFromProposal(context).map((difference) => ({
        difference,
        why: earlier.changes?.find((one) => one.difference === difference)?.why ?? why,
      }));
      return { session: await workshop.sessions.change(session.id, { proposal: { ...earlier, changes } }) };
    }
    if (text === undefined)
      throw new ForgeError('invalid', 'There is no "proposal".', { fix: 'Give what you told the user.' });
    const nearest = nearestTools(snapshot, work.tool, session.goal, SHOWN_NEAREST).map(({ name }) => name);
    const promised = (args ?? returns) && { operations: operationsOf(work.tool), arguments: args, returns };
    return {
      session: await workshop.sessions.change(session.id, { proposal: { text, nearest, ...promised } }),
    };
  },
});

export const forgeDescribe = sessionTool({
  name: 'forge_describe',
  description:
    "Stage name-describe, or later. Sets the tool's name, description and trigger phrases, and lints them. What you leave out stays.",
  from: 'name-describe',
  input: z.strictObject({
    ...finishing,
    name: toolNameSchema.optional().describe('verb_noun, in snake_case.'),
    description: z
      .string()
      .max(4000)
      .optional()
      .describe('What it does and returns. "Use when …". "Not for …".'),
    triggerPhrases: z
      .array(z.string().min(1).max(200))
      .max(8)
      .optional()
      .describe('Two to five things that a user would say.'),
  }),
  async run({ session: _id, advance: _advance, ...wording }, sessionContext) {
    const { session, snapshot, work } = loaded(sessionContext);
    const tool = { ...work.tool, ...wording };
    const diagnostic = diagnoseName(tool.name, session, snapshot);
    if (diagnostic) throw new AdvisedError('conflict', diagnostic);
    return { session: await saveWork(sessionContext, { ...work, tool }) };
  },
});

export const forgeAnswer = sessionTool({
  name: 'forge_answer',
  description: 'Stage skeptic. Stores your answers to the challenges, by their ids.',
  from: 'skeptic',
  input: z.strictObject({
    ...finishing,
    answers: z
      .array(z.strictObject({ id: z.string(), answer: z.string().trim().min(MIN_ANSWER_LENGTH).max(1000) }))
      .min(1),
  }),
  async run({ answers: given }, sessionContext) {
    const questions = new Map(challengesOf(loaded(sessionContext)).map(({ id, question }) => [id, question]));
    const added = Object.fromEntries(
      given.map(({ id, answer }) => {
        const question = questions.get(id);
        if (question !== undefined) return [id, { question, answer }];
        throw new ForgeError(
          'invalid',
          `There is no challenge "${id}". They are: ${[...questions.keys()].join(', ')}.`,
        );
      }),
    );
    const session = await sessionContext.workshop.sessions.change(sessionContext.session.id, (current) => {
      const answers = { ...current.answers, ...added };
      if (new Set(Object.values(answers).map(({ answer }) => answer)).size === Object.keys(answers).length)
        return { answers };
      throw new ForgeError('invalid', 'Two challenges have the same answer.', {
        fix: 'Answer each for itself.',
      });
    });
    return { session };
  },
});
