import * as z from 'zod';
import { jsonObjectSchema } from './json.ts';
import { httpMethodSchema } from './operation.ts';
import { pagingSchema } from './paging.ts';

/** OpenAPI's styles, and `tabDelimited` for Swagger's `collectionFormat: tsv`. */
export const styleSchema = z.enum([
  'simple',
  'label',
  'matrix',
  'form',
  'spaceDelimited',
  'pipeDelimited',
  'tabDelimited',
  'deepObject',
]);
export type Style = z.infer<typeof styleSchema>;

const writing = {
  style: styleSchema.optional().describe("How lists and objects are written. The default is OpenAPI's."),
  explode: z.boolean().optional(),
  itemStyle: styleSchema.optional().describe('How a list within the list is written. The default is JSON.'),
  allowReserved: z.boolean().optional(),
  contentType: z.string().optional().describe('Writes the parameter, field or part in this media type.'),
};

export const targetSchema = z
  .strictObject({
    in: z
      .enum(['path', 'query', 'querystring', 'header', 'cookie', 'body'])
      .describe('Where in the request the value goes.'),
    name: z.string().optional().describe('Its name there. In the body, no name means the whole body.'),
    path: z
      .array(z.string())
      .min(1)
      .optional()
      .describe('In the body: the keys that lead from there to the nested field that this fills.'),
    ...writing,
    file: z.boolean().optional().describe('The value is a file object, or a list of them.'),
    encoding: z
      .record(z.string(), z.strictObject(writing))
      .optional()
      .describe('For a whole body that is a form, how each field is written.'),
    readOnly: z
      .array(z.string())
      .optional()
      .describe(
        'Fields inside the value, such as "lines[].id", that are refused unless its schema lists them.',
      ),
  })
  .describe('Where one value goes in the request, and how it is written.');
export type RequestTarget = z.infer<typeof targetSchema>;

export const DEFAULT_WAIT_SECONDS = 60;
const MAX_WAIT_SECONDS = 3600;

const waitSchema = z.strictObject({
  done: z.string().describe("JMESPath that is true of the job's status once it has finished well."),
  failed: z.string().optional().describe("JMESPath that is true of the job's status once it has failed."),
  endpoint: z
    .string()
    .startsWith('/')
    .optional()
    .describe('The path of the status, such as "/jobs/{reply.id}". The default is the reply\'s Location.'),
  seconds: z
    .int()
    .positive()
    .max(MAX_WAIT_SECONDS)
    .optional()
    .describe(`How long to wait. The default is ${DEFAULT_WAIT_SECONDS}.`),
});
export type Wait = z.infer<typeof waitSchema>;

const previewSchema = z.union([
  z.literal(false),
  z.string().min(1),
  z.strictObject({
    tool: z.string().min(1),
    arguments: z
      .record(z.string(), z.string())
      .optional()
      .describe('For an argument of that tool, the argument of this one that fills it.'),
  }),
]);

export const httpRoutingSchema = z.strictObject({
  api: z.string().optional().describe('The API in forge.config.json. The default is "default".'),
  method: httpMethodSchema,
  endpoint: z.string().startsWith('/').describe("The spec's path, never a URL."),
  effect: z
    .enum(['read', 'write', 'destroy'])
    .optional()
    .describe('For a GET that acts, what it does. It is then served as a write. Other methods always are.'),
  paramMap: z.record(z.string(), targetSchema).optional().describe('For each argument, where it goes.'),
  fixed: z
    .array(targetSchema.extend({ value: z.unknown() }))
    .optional()
    .describe('Values that every call sends and the agent cannot change.'),
  body: z
    .strictObject({
      contentType: z.string(),
      required: z.boolean().optional().describe('Sent even when none of its arguments is given.'),
      needs: z
        .array(z.string())
        .optional()
        .describe('Arguments that an optional body needs once it is sent.'),
    })
    .optional(),
  accept: z.string().optional().describe('The Accept header.'),
  replyHeaders: z
    .array(z.string())
    .optional()
    .describe('Headers of the reply that the agent gets, besides those that it always does.'),
  basePath: z.string().optional().describe("Takes the place of the base URL's path, on the same origin."),
  otherServer: z.string().optional().describe('An entry of the API\'s "otherServers", for another origin.'),
  paging: z
    .union([pagingSchema, z.literal(false)])
    .optional()
    .describe('How a read gets its next page. A Link header needs no setting, and false turns paging off.'),
  wait: waitSchema
    .optional()
    .describe('For a write that the API only accepts, how to wait for its job to end.'),
  preview: previewSchema
    .optional()
    .describe(
      'The tool that reads the record of this write, or false for none. The default is a GET of its path.',
    ),
});
export type HttpRouting = z.infer<typeof httpRoutingSchema>;

/** These would make a write of a request that is rated as a read, or send it to another route. */
export const REDIRECTING =
  /^(?:_method|x-(?:http-)?method(?:-override)?|x-(?:original|rewrite)-ur[il]|x-forwarded-.*|forwarded|host)$/i;

export const relayRoutingSchema = z.strictObject({
  server: z.string().describe('The entry of "servers" in forge.config.json.'),
  tool: z.string().describe("The tool's name on that server."),
  argumentNames: z
    .record(z.string(), z.string())
    .optional()
    .describe("For an argument that the server names otherwise, the server's name."),
  pinned: jsonObjectSchema.describe('The definition that the server gave. A change quarantines the tool.'),
});
export type RelayRouting = z.infer<typeof relayRoutingSchema>;
