import * as z from 'zod';
import { headerNameSchema, httpUrlSchema, issuerOf, secretNameSchema } from '../auth/scheme.ts';
import { authSchema, signInOf, type Auth } from '../auth/schemes.ts';
import { jsonObjectSchema } from './json.ts';
import { DEFAULT_API } from './operation.ts';
import { riskLevelSchema } from './risk.ts';
import { fileHeader } from './tool.ts';

const entryName = z
  .string()
  .regex(/^[A-Za-z][\w-]*$/, 'Use letters, digits, "_" and "-", starting with a letter');

export { authSchema, type Auth };

const authsSchema = z
  .union([authSchema, z.array(authSchema)])
  .describe('One credential, or several at once.');

/** Only an MCP server can name its own issuer and register a client. */
function requireOwnClient(auth: Auth | Auth[], context: z.RefinementCtx): void {
  const signIns = authsOf({ auth }).flatMap((one) => signInOf([one]) ?? []);
  if (signIns.length > 1) context.addIssue({ code: 'custom', message: 'Give one sign-in at most' });
  else if (signIns.some((one) => !one.clientId || issuerOf(one) === undefined))
    context.addIssue({
      code: 'custom',
      message: 'A sign-in to an API needs "clientId", and "issuer" or its endpoints',
    });
}

const headersSchema = z.record(z.string(), z.string()).optional().describe('Sent with every request.');
const tlsSchema = z
  .strictObject({ ca: z.string().optional(), cert: z.string().optional(), key: z.string().optional() })
  .optional()
  .describe('Paths of a private CA (or its PEM text) and of a client certificate with its key.');

const csrfSchema = z
  .strictObject({
    header: headerNameSchema.describe('The header that takes the token in each write.'),
    cookie: z.string().min(1).optional().describe('The cookie that holds the token.'),
    endpoint: z
      .string()
      .min(1)
      .optional()
      .describe(
        'Where a GET gives the token or its cookie: a path under the base URL, or a URL on its origin.',
      ),
  })
  .refine(({ cookie, endpoint }) => (cookie ?? endpoint) !== undefined, {
    error: 'Give the "cookie" that holds the token, or the "endpoint" that hands it out',
  });

export const apiSchema = z.strictObject({
  spec: z.string().min(1).optional().describe('The OpenAPI or Swagger spec: a path or a URL.'),
  baseUrl: httpUrlSchema.optional().describe('Where calls go, base path included.'),
  auth: authsSchema.superRefine(requireOwnClient).optional(),
  specAuth: authSchema
    .optional()
    .describe('A credential for the URL in "spec" alone, in the place of "auth".'),
  csrf: csrfSchema.optional().describe('For an API that wants a CSRF token with each write.'),
  requireOwnCredential: z
    .boolean()
    .optional()
    .describe('On a team gateway, refuses a key that has no credential of its own for this API.'),
  timeoutMs: z.int().positive().max(3_600_000).default(30_000),
  headers: headersSchema,
  tls: tlsSchema,
  otherServers: z
    .record(z.string(), z.strictObject({ baseUrl: httpUrlSchema, sendAuth: z.boolean().default(false) }))
    .optional()
    .describe('Other origins that some operations use, and whether each gets the credential.'),
  allowRefs: z
    .array(z.string())
    .optional()
    .describe("Folders and origins, beyond the workspace and the spec's own, that a $ref may read."),
});
export type ApiConfig = z.infer<typeof apiSchema> & OfProfile;

/** On an API or a server of the config in force, unless that is the default. Its tokens and sessions are kept by it. */
interface OfProfile {
  readonly profile?: string;
}

const serverTimeout = z.int().positive().max(3_600_000).default(60_000);
const mcpServerSchema = z.union([
  z.strictObject({
    command: z.string().min(1),
    args: z.array(z.string()).default([]),
    env: z
      .record(z.string(), z.union([z.string(), z.strictObject({ secret: secretNameSchema })]))
      .default({})
      .describe('Each variable is a value, or { "secret": name }.'),
    timeoutMs: serverTimeout,
  }),
  z.strictObject({
    url: httpUrlSchema,
    auth: authsSchema.optional(),
    headers: headersSchema,
    tls: tlsSchema,
    timeoutMs: serverTimeout,
  }),
]);
export type McpServerConfig = z.infer<typeof mcpServerSchema> & OfProfile;

export const modelSchema = z.strictObject({
  baseUrl: httpUrlSchema,
  name: z.string().min(1),
  secret: secretNameSchema.optional(),
  contextTokens: z
    .int()
    .min(8000)
    .optional()
    .describe('The context that the model runs with. 32,000 by default.'),
  // Neither has a default, which would change every config that was accepted without it.
  api: z
    .enum(['chat-completions', 'responses'])
    .optional()
    .describe('By default Chat Completions, or Responses for a model that asks for it.'),
  reasoningEffort: z
    .enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("How hard a reasoning model thinks. By default the model's own choice."),
});
export type ModelConfig = z.infer<typeof modelSchema>;
export type ModelApi = NonNullable<ModelConfig['api']>;

export const environmentSchema = z.enum(['development', 'staging', 'production']);
export type Environment = z.infer<typeof environmentSchema>;

const MAX_WAIT_SECONDS = 7 * 24 * 3600;

export const configSchema = z.strictObject({
  ...fileHeader,
  api: apiSchema.optional().describe('The API named "default".'),
  apis: z.record(entryName, apiSchema).default({}).describe('More APIs, by name.'),
  servers: z
    .record(entryName, mcpServerSchema)
    .default({})
    .describe('Other MCP servers to put behind the gateway.'),
  port: z.int().min(0).max(65_535).default(0).describe('0 picks a free port and remembers it.'),
  environment: environmentSchema
    .default('development')
    .describe('Production raises every risk by one level.'),
  risk: z
    .record(z.string().min(1), riskLevelSchema)
    .default({})
    .describe('Levels by tool name or glob. A name beats a glob; among globs the highest wins.'),
  approvals: z
    .strictObject({
      from: riskLevelSchema.default('MEDIUM').describe('From this level upward a person must approve.'),
      allowOwn: z.boolean().optional().describe("false forbids approving a call made by one's own agent."),
      // It has no default, which would change every config that was accepted without it.
      preview: z
        .boolean()
        .optional()
        .describe('Reads a record before asking about a write to it, to show the change and to undo it.'),
      expirySeconds: z.number().positive().max(MAX_WAIT_SECONDS).default(300),
      holdSeconds: z
        .number()
        .min(0)
        .max(MAX_WAIT_SECONDS)
        .optional()
        .describe('How long a call waits before it returns "pending". The default depends on the client.'),
    })
    .prefault({}),
  builtins: z
    .strictObject({
      askUser: z.boolean().default(true),
      terminal: z.boolean().default(false),
      // It has no default, which would change every config that was accepted without it.
      scripts: z
        .union([z.boolean(), z.literal('auto')])
        .optional()
        .describe(
          'Lets agents run scripts. With "auto", the default, they can when the listing is by search.',
        ),
    })
    .prefault({}),
  redact: z
    .array(z.string().min(1))
    .default([])
    .describe('Fields whose values are masked in results and the log.'),
  log: z
    .strictObject({
      bodies: z.boolean().default(true).describe('false keeps arguments and results out of the log.'),
      retentionDays: z.number().positive().default(90),
    })
    .prefault({}),
  listing: z
    .enum(['all', 'search', 'auto'])
    .default('auto')
    .describe('"auto" lists by search above 40 tools.'),
  pinned: z
    .array(z.string())
    .max(20)
    .default([])
    .describe('Tools that stay listed when the listing is by search.'),
  limits: z
    .strictObject({
      callsPerMinute: z.number().min(1).default(600).describe('Counted per key.'),
      resultBytes: z.int().min(200).default(32_000),
    })
    .prefault({}),
  model: modelSchema.optional().describe('An OpenAI-compatible endpoint, for use without the editor.'),
  // It has no default, which would change every config that was accepted without it.
  profiles: z
    .record(entryName, jsonObjectSchema)
    .optional()
    .describe('Settings to lay over these, by name. A person switches with "forge-mcp use".'),
});
export type Config = z.infer<typeof configSchema> & {
  /** Only on the config in force, and only where there are profiles: the one that is laid over it. */
  readonly profile?: string;
  /** The config that it is laid over, with all of its profiles. */
  readonly base?: Config;
  /** The accepted config has lost that profile since it was chosen. */
  readonly isProfileMissing?: boolean;
};

export const DEFAULT_CONFIG: Config = configSchema.parse({});

export function apisOf(config: Config): Map<string, ApiConfig> {
  const named = Object.entries(config.apis);
  return new Map(config.api ? [[DEFAULT_API, config.api], ...named] : named);
}

/** Whether a `tls` setting is PEM text itself, and not the path of some. */
export function isPem(setting: string): boolean {
  return setting.startsWith('-----BEGIN ');
}

export function authsOf({ auth }: { auth?: Auth | Auth[] }): Auth[] {
  if (Array.isArray(auth)) return [...auth];
  return auth === undefined ? [] : [auth];
}

/** The origin that an API's spec is on, as an API of its own, if it has its own credential. */
export function specHostOf({
  spec = '',
  specAuth,
}: Pick<ApiConfig, 'spec' | 'specAuth'>): { baseUrl: string; auth: Auth } | undefined {
  const isUrl = /^https?:/i.test(spec) && URL.canParse(spec);
  return specAuth && isUrl ? { baseUrl: new URL(spec).origin, auth: specAuth } : undefined;
}
