import * as z from 'zod';
import { ForgeError } from '../../domain/errors.ts';
import { jsonObjectSchema } from '../../domain/json.ts';
import { riskLevelSchema } from '../../domain/risk.ts';
import { AdvisedError, needForModel } from '../../domain/stage.ts';
import { didYouMean } from '../../domain/text.ts';
import { MAX_TEST_NAME_LENGTH } from '../../domain/tool-test.ts';
import { tidyScript, withRequests, type Tool } from '../../domain/tool.ts';
import { resetToDraft } from '../../kinds/http/draft.ts';
import { kindOf } from '../../kinds/index.ts';
import { cutText } from '../../upstream/cut.ts';
import { diagnoseExpression } from '../../upstream/jmespath.ts';
import { diagnoseValidity } from '../agreement.ts';
import { changesForCallers } from '../callers.ts';
import { argumentEditSchema, editArguments, hideOthers, withInputSchema } from '../edits.ts';
import { MAX_SCRIPT_LENGTH, SHOWN_REPLY_BYTES } from '../limits.ts';
import { outlineArguments, undescribedFields } from '../outline.ts';
import { saveWork } from '../save.ts';
import { currentTrial } from '../session.ts';
import { loaded, type KnownRequest, type LoadedSessionContext } from '../session-context.ts';
import { dryRun, trialTool } from '../trial/trial.ts';
import { finishing, sessionTool } from './define.ts';

const editsSchema = z.strictObject({
  ...finishing,
  script: z.string().max(MAX_SCRIPT_LENGTH).optional().describe("A script tool's whole module."),
  inputSchema: jsonObjectSchema.optional().describe("The JSON Schema of a script tool's arguments."),
  request: z.string().optional().describe('Makes the edits below to this request of a script tool.'),
  arguments: z.array(argumentEditSchema).max(300).optional(),
  keepOnly: z
    .array(z.string())
    .optional()
    .describe('After the edits, hides every optional argument but these.'),
  select: z.string().max(4000).optional().describe('JMESPath over the JSON reply. "" removes it.'),
  reset: z.boolean().optional().describe("First goes back to the draft's arguments."),
  risk: riskLevelSchema.optional(),
});
type Edits = z.infer<typeof editsSchema>;

export const forgeWrite = sessionTool({
  name: 'forge_write',
  description: "Stage tool-writing, or later. Edits the tool's files. Edits add up.",
  from: 'tool-writing',
  input: editsSchema,
  async run(edits, sessionContext) {
    const context = loaded(sessionContext);
    const own = {
      tool: withScript(context.work.tool, edits),
      operation: context.operation,
      draft: context.draft,
    };
    const chosen = edits.request === undefined ? own : requestNamed(context, edits.request);
    const edited = await edit(chosen, edits);
    const requests = context.requests.map((one) =>
      one === chosen || !kindOf(own.tool).isScripted ? { ...one, tool: edited } : one,
    );
    const whole =
      chosen === own
        ? edited
        : withRequests(
            own.tool,
            requests.map((one) => one.tool),
          );
    const work = { ...context.work, tool: edits.risk ? { ...whole, risk: edits.risk } : whole };
    refuseNewFaults(context, { ...context, work, requests });
    return {
      session: await saveWork(sessionContext, work, true),
      more: (after) => ({
        // The model has just written a script's arguments itself.
        arguments: edits.inputSchema && chosen === own ? undefined : outlineArguments(edited),
        select: edited.response?.select,
        undescribedFields: undescribedFields(edited, chosen.operation?.drafter.replySchema(chosen.operation)),
        callers: after.work && changesForCallers(loaded(after)),
      }),
    };
  },
});

function withScript(tool: Tool, { script, inputSchema }: Edits): Tool {
  if (script === undefined && inputSchema === undefined) return tool;
  if (!kindOf(tool).isScripted)
    throw new AdvisedError('conflict', {
      message: 'This tool is one request, and has no script.',
      advice: 'Edit it with "arguments", or make it a script with forge_choose and "operations".',
    });
  const scripted = script === undefined ? tool : { ...tool, script: tidyScript(script) };
  return inputSchema ? withInputSchema(scripted, inputSchema) : scripted;
}

function requestNamed({ work, requests }: LoadedSessionContext, name: string): KnownRequest {
  const all = kindOf(work.tool).isScripted ? requests : [];
  const request = all.find(({ tool }) => tool.name === name);
  if (request) return request;
  const guess = didYouMean(
    name,
    all.map(({ tool }) => tool.name),
  );
  throw new ForgeError('invalid', `The tool has no request "${name}".${guess}`);
}

async function edit({ tool, draft }: KnownRequest, edits: Edits): Promise<Tool> {
  const { request, arguments: changes = [], keepOnly, select, reset } = edits;
  if (reset && !draft) throw new ForgeError('invalid', 'Only a request to an API has a draft to go back to.');
  if (request !== undefined && changes.some((one) => one.default !== undefined))
    throw new ForgeError('invalid', 'A request has no defaults.', { fix: 'Have the script pass the value.' });
  let edited = await editArguments(reset && draft ? resetToDraft(tool, draft) : tool, changes, draft);
  if (keepOnly) edited = await hideOthers(edited, keepOnly);
  return select === undefined ? edited : withSelect(edited, select);
}

function withSelect({ response: _old, ...tool }: Tool, select: string): Tool {
  if (select.trim() === '') return tool;
  const diagnostic = diagnoseExpression(select);
  if (diagnostic) throw new ForgeError('invalid', `"select" is not valid JMESPath: ${diagnostic}`);
  return { ...tool, response: { select } };
}

/** An edit that breaks a sound tool is refused, so that the model need not find out how to take it back. */
function refuseNewFaults(before: LoadedSessionContext, after: LoadedSessionContext): void {
  const known = new Set(before.diagnostics.script);
  const faultsOf = (context: LoadedSessionContext): string[] =>
    diagnoseValidity(context).flatMap((need) => (known.has(need) ? [] : need.message));
  // One that is broken already may be on its way back.
  const faults = faultsOf(before).length === 0 ? faultsOf(after) : [];
  if (faults.length > 0) throw new ForgeError('invalid', `Nothing was changed. ${faults.join(' ')}`);
}

export const forgeTry = sessionTool({
  name: 'forge_try',
  description:
    'Stage tool-writing, or later. Tries the tool. Reads call the real API, and writes are only shown. A person may have to approve.',
  from: 'tool-writing',
  mayWait: true,
  input: z.strictObject({
    ...finishing,
    arguments: jsonObjectSchema.optional().describe("The tool's own arguments."),
    send: z.boolean().optional().describe('Really make the writes. Only when the user asks for it.'),
    test: z
      .string()
      .trim()
      .max(MAX_TEST_NAME_LENGTH)
      .optional()
      .describe('The last trial is kept as a test. A name keeps one more; "" keeps none.'),
  }),
  async run({ arguments: args = {}, send = false, test }, sessionContext, context) {
    const ready = loaded(sessionContext);
    const { workshop, session, work } = ready;
    const diagnostics = diagnoseValidity(ready);
    if (diagnostics.length > 0)
      throw new ForgeError(
        'invalid',
        `The tool cannot be tried yet. ${diagnostics.map(needForModel).join(' ')}`,
      );
    const trial = trialTool(ready, { sends: send, test });
    // A script that sends asks only about its writes, so its reads must have been allowed before.
    if (kindOf(work.tool).isScripted && trial.effect !== 'read' && !currentTrial(ready))
      throw new ForgeError('conflict', 'Nothing was sent.', { fix: 'Try the script without "send" first.' });
    if (send || trial.effect === 'read')
      return workshop.gateway.callTool(trial, args, { ...context, under: ready.snapshot.config });

    const shown = await dryRun(ready, args, context.caller, test);
    const { text: request } = cutText(shown.request, SHOWN_REPLY_BYTES);
    return {
      session: await workshop.sessions.get(session.id),
      more: () => ({ dryRun: 'Nothing was sent.', request, test: shown.test }),
    };
  },
});
