// Judges a trial that has run, stores it, and tells the model.
import type { Step } from '../../domain/approval.ts';
import { textContent, textOf, type Execution } from '../../domain/call.ts';
import { plainValuesIn, type JsonObject } from '../../domain/json.ts';
import { count } from '../../domain/text.ts';
import { plainArguments } from '../../gateway/arguments/check.ts';
import type { UnsentWrite } from '../../gateway/tool.ts';
import { kindOf } from '../../kinds/index.ts';
import { maskCall, maskText, maskValue, type Masks } from '../../replay/masks.ts';
import { cutJson, cutText } from '../../upstream/cut.ts';
import { readJson } from '../../upstream/json.ts';
import {
  KEPT_SAMPLE_BYTES,
  KEPT_WRITES,
  PARSED_SAMPLE_BYTES,
  SHOWN_REPLY_BYTES,
  SHOWN_WRITES,
} from '../limits.ts';
import { undescribedFields } from '../outline.ts';
import { unnamedRequests } from '../record-reads.ts';
import { wireHash, type Trial } from '../session.ts';
import type { LoadedSessionContext } from '../session-context.ts';
import { isEmptyResult } from './findings.ts';
import type { Reads } from './reads.ts';
import { keepAsTest, type Recorded } from './tests.ts';

const CUT = 'The result is too large, so an agent gets only its start. Return less, or limit the list.';
const EMPTY = 'The result is empty, which shows nothing of its fields. Try arguments that find something.';
const NO_WRITE = 'The script planned no write. Try arguments with which it has something to do.';

interface Tried {
  readonly context: LoadedSessionContext;
  readonly args: JsonObject;
  readonly reads: Reads;
  readonly isDryRun: boolean;
  readonly isWrite: boolean;
  readonly recorded?: Recorded;
}

type Write = Pick<Step, 'toolName' | 'request'> & UnsentWrite;

export async function concludeTrial(
  tried: Tried,
  result: Execution,
  writes: readonly Write[],
): Promise<Execution> {
  const { context, args, reads, isDryRun, isWrite, recorded } = tried;
  const { tool } = context.work;
  const { isScripted } = kindOf(tool);
  const reply = sampleOf(result);
  const { trial: stored } = await context.workshop.sessions.get(context.session.id);
  const earlier = stored?.hash === wireHash(tool) ? stored : undefined;
  const { unreachable, ...paging } = reads.findings(textOf(result.content), earlier);

  const isShaped = isScripted || tool.response?.select !== undefined;
  const isEmpty = isShaped && (reads.foundNothing || isEmptyResult(reply, args));
  const nothing = isWrite ? writes.length === 0 && NO_WRITE : isEmpty && EMPTY;
  const faults = [...unreachable, ...(result.isCut ? [CUT] : [])];
  // Trying a case with nothing in it takes nothing from a trial that had something.
  const isOnlyAnEdgeCase = nothing && faults.length === 0 && earlier !== undefined && !earlier.faults?.length;
  const kept = async (): Promise<string> =>
    recorded
      ? ` ${await keepAsTest(context, recorded, args, { execution: result, unsent: isDryRun ? writes : [] })}`
      : '';
  if (isOnlyAnEdgeCase)
    return shortened(
      result,
      writes,
      isDryRun,
      `This case has nothing in it, so the earlier trial stays as the evidence.${recorded?.name ? await kept() : ''}`,
    );
  if (nothing) faults.push(nothing);

  const { forPreviews } = unnamedRequests(tool);
  const unmade = context.requests
    .map((request) => request.tool.name)
    .filter((name) => !reads.made.has(name) && !forPreviews.includes(name));
  const guessed = undescribedFields(tool, context.operation?.drafter.replySchema(context.operation));
  const unchecked = [
    ...paging.unchecked,
    ...(guessed && plainValuesIn(reply).includes(null)
      ? [`"select" reads ${guessed.join(', ')}, which the spec lacks, so a null may be a misspelling.`]
      : []),
    ...(unmade.length > 0 ? [`The trial did not come to ${unmade.join(', ')}.`] : []),
  ];
  // Where a plan was sent after an approval, its reads were watched in the dry run before.
  const found = isScripted && isWrite && !isDryRun ? earlier : { ...paging, unchecked };
  const kind = isDryRun ? 'dry run' : 'call';
  await keepTrial(context, { ...found, kind, arguments: args, reply, faults, unreachable }, writes, recorded);
  const verdict =
    faults.length > 0
      ? `The trial ran, but does not pass. ${faults.join(' ')}`
      : `The trial succeeded, and is stored.${reads.summary}${await kept()}`;
  return shortened(result, writes, isDryRun, verdict);
}

export async function keepTrial(
  { workshop, session, snapshot, work: { tool } }: LoadedSessionContext,
  found: Omit<Trial, 'hash'>,
  writes: readonly Pick<Write, 'request' | 'outgoing'>[],
  recorded?: Recorded,
): Promise<void> {
  const called = {
    schema: tool.inputSchema ?? {},
    args: plainArguments(found.arguments),
    requests: [...(recorded?.recorder.taken ?? []), ...writes].map(({ outgoing }) => outgoing),
    replies: [JSON.stringify(found.reply ?? null)],
  };
  const { arguments: kept, masks } = await maskCall(called, snapshot.config.redact, workshop.secrets);
  const plan = writes
    .slice(0, KEPT_WRITES)
    .map(({ request }) => cutText(maskRequest(request, masks), SHOWN_REPLY_BYTES).text);
  const trial = {
    ...found,
    hash: wireHash(tool),
    arguments: kept,
    // Its redacted fields were masked as it came.
    reply: maskValue(found.reply, { ...masks, fields: [] }),
    ...(plan.length > 0 && { plan, writes: writes.length }),
  };
  // The API's reply is not kept past the session, which may have ended while the call ran.
  await workshop.sessions.change(session.id, ({ status }) => (status === 'open' ? { trial } : {}));
}

/** Part by part, since a text of mixed formats that names a redacted field is hidden whole. */
function maskRequest(request: string, masks: Masks): string {
  const [head = '', ...body] = request.split('\n\n');
  const lines = head.split('\n').map((line) => maskText(line, masks));
  return [lines.join('\n'), ...(body.length > 0 ? [maskText(body.join('\n\n'), masks)] : [])].join('\n\n');
}

/** A very large result would take long to parse, so what the agent gets of it stands in. */
function sampleOf({ json, content }: Execution): unknown {
  const whole = json?.() ?? 'null';
  const text = whole.length > PARSED_SAMPLE_BYTES ? textOf(content.slice(0, 1)) : whole;
  const value = readJson(text);
  return JSON.parse(cutJson(value === undefined ? text : value, KEPT_SAMPLE_BYTES).text);
}

function shortened(
  result: Execution,
  writes: readonly Write[],
  isDryRun: boolean,
  verdict: string,
): Execution {
  const [first, ...rest] = result.content;
  const size = first?.type === 'text' ? Buffer.byteLength(first.text) : 0;
  const plan = isDryRun ? [textContent(planText(writes))] : [];
  const said = `${verdict} An agent would get ${size} bytes, about ${Math.ceil(size / 4)} tokens.`;
  // A trial has no call_read_tool to be advised of.
  const shown = { ...result, isCut: false };
  if (first?.type !== 'text' || size <= SHOWN_REPLY_BYTES)
    return { ...shown, content: [...result.content, ...plan, textContent(said)] };
  const value = readJson(first.text);
  const { text } =
    typeof value === 'object' ? cutJson(value, SHOWN_REPLY_BYTES) : cutText(first.text, SHOWN_REPLY_BYTES);
  const length = Array.isArray(value) ? ` It has ${count(value.length, 'item')}.` : '';
  const advice = `${said}${length} Only its start is shown here. Return no field that the goal does not need.`;
  return { ...shown, content: [textContent(text), ...rest, ...plan, textContent(advice)] };
}

/** Each kind of write is shown before any is shown twice. */
function planText(writes: readonly Write[]): string {
  const numbered = writes.map((write, index) => ({ ...write, number: index + 1 }));
  const firsts = numbered.filter(
    ({ toolName }, index) => writes.findIndex((one) => one.toolName === toolName) === index,
  );
  const shown = [...new Set([...firsts, ...numbered])].slice(0, Math.max(SHOWN_WRITES, firsts.length));
  const lines = shown
    .sort((a, b) => a.number - b.number)
    .map(({ number, request }) => `${number}. ${cutText(request, SHOWN_REPLY_BYTES / 2).text}`);
  const more = writes.length > shown.length ? [`And ${writes.length - shown.length} more.`] : [];
  return [`Nothing was sent. The plan has ${count(writes.length, 'write')}.`, ...lines, ...more].join('\n\n');
}
