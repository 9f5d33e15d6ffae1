import { isDeepStrictEqual } from 'node:util';
import { Argument, Option } from 'commander';
import { CALL_META, type ToolResult } from '../../domain/call.ts';
import type { Progress } from '../../domain/control/operations.ts';
import { messageOf } from '../../domain/errors.ts';
import { isJsonObject, type JsonObject } from '../../domain/json.ts';
import { didYouMean, oneLine } from '../../domain/text.ts';
import { parseArguments } from '../../json/exact.ts';
import { locate } from '../../workspace/state.ts';
import { decodeText } from '../../workspace/text.ts';
import { CONFIG_FILE, LOCK_FILE } from '../../workspace/layout.ts';
import { describeDiagnostics } from '../output/diagnostics.ts';
import { defineCommand } from '../command.ts';
import { ApprovalPrompter, type PromptedItem } from '../inbox/prompter.ts';
import { LONGEST_MESSAGE } from '../limits.ts';
import { next, plainLines } from '../output/layout.ts';
import { nextToLogIn, nextToTrust } from '../output/next-steps.ts';
import { withProgress } from '../output/progress.ts';
import { tell } from '../output/streams.ts';
import { canPrompt, readStandardInput } from '../prompts.ts';
import type { ControlSession } from '../session.ts';
import { cancelledCall, stopController } from '../signals.ts';

export const call = defineCommand<{ dryRun?: boolean }>({
  name: 'call',
  summary: 'Call a tool through the gateway, as an agent would',
  details:
    'It starts the server if none runs, and waits for an approval if one is needed. Any outcome but ok exits 1.',
  arguments: [
    new Argument('<tool>', "the tool's name"),
    new Argument(
      '[arguments...]',
      'name=value pairs, one JSON object, or - to read that from standard input',
    ),
  ],
  options: [new Option('--dry-run', 'show the request, and send nothing')],
  examples: [
    'call get_order id=1003',
    `call get_order '{"id": 1003}'`,
    'call create_order - --dry-run < order.json',
  ],
  async run({ session, words: [name = '', ...given], options, usageError }) {
    const invocation = { name, arguments: await argumentsIn(given, usageError) };
    if (options.dryRun) {
      const output = await session.call('preview', invocation);
      return { json: output, lines: () => plainLines(output.request) };
    }

    const { describeOutcome, describeResult } = await import('../output/result.ts');
    const { target } = session;
    const result =
      target.kind === 'gateway'
        ? await (await import('../gateway-call.ts')).callOnGateway(target.url, invocation)
        : await callAndAttend(session, invocation);
    const { outcome } = result._meta[CALL_META];
    if (!options.json) tell([describeOutcome(name, result)]);
    const isUnserved = outcome === 'unknown_tool' || outcome === 'quarantined';
    const advice =
      isUnserved && !options.json && target.kind !== 'gateway' ? await whyUnserved(session, name) : [];
    const logins =
      outcome === 'upstream_error' && !options.json
        ? await nextToLogIn(session, ({ neededSince }) => neededSince !== undefined)
        : [];
    return {
      json: result,
      lines: () => (advice.length > 0 ? advice : [...describeResult(result), ...logins]),
      failed: outcome !== 'ok',
    };
  },
});

/** The result is worded for a model, which is never told how to grant anything. */
async function whyUnserved(session: ControlSession, name: string): Promise<string[]> {
  const { tools, diagnostics } = await session.call('tools', {});
  const tool = tools.find((one) => one.name === name);
  const causes = [tool?.file, CONFIG_FILE, LOCK_FILE];
  tell(describeDiagnostics(diagnostics.filter(({ file }) => file && causes.includes(file))));
  if (!tool) {
    const guess = didYouMean(
      name,
      tools.map((one) => one.name),
    );
    return [oneLine(`No tool named "${name}" is served.${guess}`), next('tools', 'see the tools there are')];
  }
  if (tool.state === 'promoted') return [];
  const state = tool.state === 'candidate' ? 'a candidate' : tool.state;
  return [
    `${name} is ${state}, and so is not served.`,
    tool.needsTrust ? nextToTrust() : next(`promote ${name}`, 'serve it'),
  ];
}

/** While the call waits, the person at this terminal may decide it, as may anyone who decides elsewhere. */
async function callAndAttend(
  session: ControlSession,
  invocation: { name: string; arguments: JsonObject },
): Promise<ToolResult> {
  const stop = stopController();
  let me: string | undefined;
  const { worktree } = locate(session.root);
  // An agent's call of the same tool may wait too, and must not be put to a person who expects their own.
  const isOwn = (item: PromptedItem): boolean =>
    item.caller === me &&
    item.worktree === worktree &&
    ('toolName' in item ? item.toolName : 'ask_user') === invocation.name;
  const prompts = canPrompt();
  let taken: PromptedItem | undefined;
  const prompter = new ApprovalPrompter({
    control: session,
    prompts,
    show: tell,
    wants(item) {
      const isWanted = isOwn(item) && (!taken || isSequel(item, taken));
      if (isWanted) taken = item;
      return isWanted;
    },
    onQuit: () => stop.abort(),
  });
  await session.watch((event) => prompter.onEvent(event));
  try {
    me = (await session.call('whoami', {})).name;
    // A call that joins an earlier one's approval raises no event.
    const findApproval = (): void => {
      if (!taken) prompter.catchUp().catch(() => undefined);
    };
    const send = (show?: (progress: Progress) => void): Promise<ToolResult> =>
      session.call('call', invocation, {
        signal: stop.signal,
        onProgress(progress) {
          findApproval();
          show?.(progress);
        },
      });
    // A progress line would be drawn over the prompt.
    return await (prompts ? send() : withProgress(send));
  } catch (error) {
    throw stop.signal.aborted ? cancelledCall() : error;
  } finally {
    await prompter.close();
  }
}

/** A script that was allowed to read may go on to ask about another read, or about its plan. */
function isSequel(item: PromptedItem, earlier: PromptedItem): boolean {
  if (!('toolName' in item && 'toolName' in earlier)) return false;
  return earlier.script?.asks === 'reads' && isDeepStrictEqual(item.params, earlier.params);
}

const PAIR = /^([\w.-]+)=(.*)$/s;

/** A pair's value is text, which the gateway converts to the type that the tool wants. It needs no quotes in any shell. */
export async function argumentsIn(
  words: readonly string[],
  usageError: (message: string) => never,
): Promise<JsonObject> {
  const pairs = words.map((word) => PAIR.exec(word));
  if (pairs.every((pair) => pair !== null))
    return Object.fromEntries(pairs.map(([, name = '', value]) => [name, value]));
  const [first = '', ...rest] = words;
  if (rest.length > 0)
    usageError(`give name=value pairs, or one JSON object in quotes, as in '{"id": "42"}'`);
  const text = first === '-' ? decodeText(await readStandardInput(LONGEST_MESSAGE, 'The arguments')) : first;
  let value: unknown;
  try {
    value = parseArguments(text);
  } catch (error) {
    usageError(
      `the arguments are not JSON (${messageOf(error)}). Quote them whole, as in '{"id": "42"}', or write id=42.`,
    );
  }
  if (!isJsonObject(value)) usageError(`the arguments must be a JSON object, such as '{"id": "42"}'`);
  return value;
}
