import * as z from 'zod';
import { isJsonObject, jsonObjectSchema, type JsonObject } from './json.ts';
import { FIRST_METHODS } from './operation.ts';
import { riskLevelSchema } from './risk.ts';
import { httpRoutingSchema, relayRoutingSchema } from './routing.ts';
import { SCRIPT_RUNNERS } from './script.ts';
import { WORKSPACE_FORMAT } from './version.ts';

export const MAX_TOOL_NAME_LENGTH = 45;
export const toolNameSchema = z
  .string()
  .max(MAX_TOOL_NAME_LENGTH)
  .regex(/^[a-z][a-z0-9_]*$/, 'Use lower-case letters, digits and "_", starting with a letter');

/** The wanted name, or else the first free one with a number. */
export function freeToolName(wanted: string, isFree: (name: string) => boolean): string {
  // Names that start so are Forge's own, whatever their number.
  const stem = wanted.replace(/^forge_/, '');
  let name = wanted;
  for (let n = 2; !isFree(name); n++) name = `${stem.slice(0, MAX_TOOL_NAME_LENGTH - `_${n}`.length)}_${n}`;
  return name;
}

/** Keys that any workspace file may hold, and that say nothing about its content. */
export const fileHeader = {
  $schema: z.string().optional(),
  formatVersion: z
    .int()
    .max(WORKSPACE_FORMAT, 'A newer Forge wrote this file. Update Forge to read it')
    .optional(),
};

const inputSchema = jsonObjectSchema
  .optional()
  .describe('The JSON Schema of the arguments. Without it there are none.');
const routingSchema = z.union([httpRoutingSchema, relayRoutingSchema]);
const response = z
  .strictObject({
    select: z.string().optional().describe('A JMESPath expression that shapes a JSON reply.'),
  })
  .optional();

const requestNameSchema = z
  .string()
  .max(MAX_TOOL_NAME_LENGTH)
  .regex(/^[a-zA-Z]\w*$/, 'Use letters, digits and "_", starting with a letter');

const requestSchema = z.strictObject({
  description: z.string().optional().describe('What the request does, for whoever edits the script.'),
  inputSchema,
  mcpRouting: routingSchema,
  response,
});
type Request = z.infer<typeof requestSchema>;

// No field has a default: a default added later would change every stored fingerprint.
export const toolFields = {
  ...fileHeader,
  name: toolNameSchema.describe("The name that agents call. It is also the file's name."),
  description: z.string().describe('What the tool does, when to use it, and when not to.'),
  triggerPhrases: z.array(z.string()).optional().describe('Things a user would say to want this tool.'),
  tags: z.array(z.string()).optional(),
  inputSchema,
  defaults: jsonObjectSchema.optional().describe('The values of the arguments that a call leaves out.'),
  risk: riskLevelSchema.optional().describe('An unrated tool is CRITICAL.'),
  mcpRouting: routingSchema.optional(),
  requests: z
    .record(requestNameSchema, requestSchema)
    .optional()
    .describe('In place of "mcpRouting": the requests that the .js file of the same name may make.'),
  response,
};

/** A tool as Forge holds it. `script` is the text of its `.js` file, and is never in its JSON file. */
export const toolSchema = z.strictObject({ ...toolFields, script: z.string().optional() }).check(hasOneKind);
export type Tool = z.infer<typeof toolSchema>;

export const toolFileSchema = asToolFile(z.strictObject(toolFields));

type KindKeys = { formatVersion?: number; mcpRouting?: unknown; requests?: unknown };

/** Adds the rules that span the keys of a tool's or a revision's file, for Forge and for an editor. */
export function asToolFile<Schema extends z.ZodType<KindKeys>>(schema: Schema): Schema {
  return schema.check(hasOneKind, statesItsFormat, hasKnownMethod).meta({
    if: { required: ['requests'] },
    // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
    then: { required: ['formatVersion'], properties: { formatVersion: { minimum: 2 }, mcpRouting: false } },
    else: { required: ['mcpRouting'] },
  });
}

function hasOneKind({ value, issues }: z.core.ParsePayload<KindKeys>): void {
  if ((value.mcpRouting === undefined) !== (value.requests === undefined)) return;
  const message = 'A tool has either "mcpRouting" or "requests". Move this into one of the requests';
  issues.push({ code: 'custom', input: value, path: ['mcpRouting'], message });
}

/** So that an older Forge says that it is too old, and not that a key is unknown. */
function statesItsFormat({ value, issues }: z.core.ParsePayload<KindKeys>): void {
  if (value.requests === undefined || (value.formatVersion ?? 1) >= 2) return;
  const message = 'A tool with "requests" needs "formatVersion": 2. Add that at the top of the file';
  issues.push({ code: 'custom', input: value, path: ['requests'], message });
}

/** In the first format any other method is a slip of the hand. */
function hasKnownMethod({ value, issues }: z.core.ParsePayload<KindKeys>): void {
  const { method } = isJsonObject(value.mcpRouting) ? value.mcpRouting : {};
  if (typeof method !== 'string' || FIRST_METHODS.includes(method) || (value.formatVersion ?? 1) >= 2) return;
  const message = `Use one of ${FIRST_METHODS.join(', ')}. For another method, add "formatVersion": 2 at the top of the file`;
  issues.push({ code: 'custom', input: value, path: ['mcpRouting', 'method'], message });
}

/** Each request of a script tool as a tool of its own, named by its key. Other tools have none. */
export function requestsOf({ requests = {} }: Tool): Tool[] {
  return Object.entries(requests).map(([name, request]) => ({ name, description: '', ...request }));
}

/** The other way round: what of a tool a script's request keeps. */
export function asRequest({
  description,
  inputSchema: schema,
  mcpRouting,
  response: shaping,
}: Tool): Request {
  return requestSchema.parse({
    ...(description && { description }),
    ...(schema && { inputSchema: schema }),
    mcpRouting,
    ...(shaping && { response: shaping }),
  });
}

/** The tool as a script over these requests. */
export function withRequests({ mcpRouting: _own, ...tool }: Tool, requests: readonly Tool[]): Tool {
  return { ...tool, requests: Object.fromEntries(requests.map((one) => [one.name, asRequest(one)])) };
}

/** Git and editors change line ends and the file's end, which mean nothing to JavaScript. */
export function tidyScript(text: string): string {
  return `${text.replace(/\r\n?/g, '\n').trimEnd()}\n`;
}

/** What a tool calls. Another MCP server's tool has the method `MCP`, and the server's name as its API. */
export interface ToolTarget {
  readonly api: string;
  readonly method: string;
  readonly endpoint: string;
}

export function isSameTarget(one: ToolTarget, other: ToolTarget): boolean {
  return one.api === other.api && one.method === other.method && one.endpoint === other.endpoint;
}

/** The same for two targets that differ only in what they call a path's parameters, or in a closing slash. */
export function operationKey({ api, method, endpoint }: ToolTarget): string {
  return `${api} ${method} ${endpoint.replace(/\{[^{}]*\}/g, '{}').replace(/(?<=.)\/$/, '')}`;
}

export const toolStateSchema = z.enum(['candidate', 'promoted', 'quarantined', 'retired']);
export type ToolState = z.infer<typeof toolStateSchema>;

const NO_ARGUMENTS: JsonObject = { type: 'object', properties: {} };

export function inputSchemaOf(tool: Tool): JsonObject {
  return tool.inputSchema ?? NO_ARGUMENTS;
}

/** The description as a model gets it. */
export function servedDescription({ description, triggerPhrases = [] }: Tool): string {
  if (triggerPhrases.length === 0) return description;
  return `${description}\nFor requests like: ${triggerPhrases.map((phrase) => JSON.stringify(phrase)).join(', ')}`;
}

/** Names that Forge gives no new tool: those of its own tools, and of Windows's devices. */
export function isReservedName(name: string): boolean {
  return isForbiddenName(name) || SCRIPT_RUNNERS.includes(name);
}

/** A tool file may be older than the script tools, so it may keep one of their names. */
export function isForbiddenName(name: string): boolean {
  return FORBIDDEN_NAME.test(name) || isDeviceName(name);
}

/** Git on Windows cannot check out a repository that holds a file of such a name. */
export function isDeviceName(name: string): boolean {
  return /^(?:con|prn|aux|nul|com\d|lpt\d)$/.test(name);
}

const FORBIDDEN_NAME =
  /^(ask_user|wait_for_user|search_tools|call_tool|call_read_tool|terminal_(list_(sessions|windows|panes)|create_(session|window|pane)|run|send_input|(read|focus|close)_pane|status))$/;

/** The keys, of a tool, of its routing or of a target in that, which the first format lacks. */
const KEYS_OF_FORMAT_2 = ['requests', 'defaults', 'path', 'paging', 'wait', 'replyHeaders', 'preview'];

/** A tool or a revision as its JSON file is written: with the format that it needs, if that is not the first. */
export function withFormat<Written extends Tool>({
  script: _script,
  ...tool
}: Written): Omit<Written, 'script'> {
  const {
    method = 'GET',
    paramMap = {},
    fixed = [],
  } = tool.mcpRouting && 'method' in tool.mcpRouting ? tool.mcpRouting : {};
  const targets = [...Object.values(paramMap), ...fixed];
  const keys = [tool, tool.mcpRouting ?? {}, ...targets].flatMap(Object.keys);
  const hasNewValue =
    !FIRST_METHODS.includes(method) || targets.some((target) => target.in === 'querystring');
  if (!hasNewValue && !keys.some((key) => KEYS_OF_FORMAT_2.includes(key))) return tool;
  return Object.assign({ formatVersion: 2 }, tool, { formatVersion: 2 });
}
