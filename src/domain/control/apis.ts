import * as z from 'zod';
import { apiSchema, authSchema } from '../config.ts';
import { diagnosticSchema } from '../diagnostic.ts';
import { driftSchema, operationSchema } from '../operation.ts';
import { hintSchema, serverSummarySchema } from '../servers.ts';
import { toolStateSchema } from '../tool.ts';
import { exposureSchema } from '../trust.ts';

const diagnostics = z.array(diagnosticSchema);

/** An operation with the tool that it has, if any: the promoted one, else another. */
const scanned = operationSchema.extend({
  tool: z.string().optional(),
  state: toolStateSchema.optional(),
  needsTrust: z.boolean().optional(),
  hasRevision: z.boolean().optional(),
  /** Set where no promoted tool offers the whole operation: how this one falls short, such as "fixes state". */
  narrow: z.string().optional(),
});
export type ScannedOperation = z.infer<typeof scanned>;

/** For a tool of another MCP server, `method` is `MCP` and `endpoint` is `<server>/<tool>`. */
const origin = { method: z.string(), endpoint: z.string() };

/** What an API is made from: a spec, a source of example requests, or with neither only its base URL. */
const apiInput = z.object({
  /** An absolute path, a path relative to the workspace, a URL or an origin. */
  spec: z.string().optional(),
  /** A source's own text, in the place of a file. */
  text: z.string().optional(),
  api: z.string().optional(),
  baseUrl: z.string().optional(),
  /** For a source: a file of variables, or the name of an environment beside it. */
  env: z.string().optional(),
  /** For a source: the base URL of the requests to take. */
  from: z.string().optional(),
  /** The name of one of the spec's `ways`, and the OAuth client for it. */
  way: z.string().optional(),
  clientId: z.string().min(1).optional(),
});

/** A way in that a spec declares. */
const waySchema = z.object({
  name: z.string(),
  label: z.string(),
  auth: z.array(authSchema),
  isSignIn: z.boolean(),
});
export type Way = z.infer<typeof waySchema>;

/** The routes of a source, by what became of each. */
const importedRoutes = z.object({
  added: z.array(z.string()),
  extended: z.array(z.string()),
  known: z.array(z.string()),
  /** A person took these out of the spec, so they stay out. */
  removed: z.array(z.string()),
});

const inspection = z.object({
  /** The spec's path relative to the workspace, or its URL. */
  spec: z.string(),
  title: z.string(),
  operations: z.number(),
  baseUrl: z.string().optional(),
  auth: z.array(authSchema),
  /** The default comes first. */
  ways: z.array(waySchema).optional(),
  diagnostics,
  /** Set when the spec is made from a source. */
  imported: importedRoutes.optional(),
  /** The names of the sets of variables beside that source. */
  environments: z.array(z.string()).optional(),
});

const settings = inspection.extend({
  baseUrl: z.string(),
  exposures: z.array(exposureSchema),
  missingSecrets: z.array(z.string()),
  /** False when the config holds other edits, which wait for `trust`. */
  accepted: z.boolean(),
});

export const apiOperations = {
  /** Finds and reads a spec, and says what `init` would write. */
  inspect: { input: apiInput, output: inspection },
  init: {
    input: apiInput.extend({
      auth: z.array(authSchema).optional(),
      specAuth: authSchema.optional(),
      tls: apiSchema.shape.tls,
    }),
    output: settings,
  },
  /** Adds a source's requests to the API's spec under `forge/apis/`. */
  import: {
    input: apiInput,
    output: importedRoutes.extend({
      spec: z.string(),
      diagnostics,
      /** Set when the config was written too, as by `init`. */
      settings: settings.optional(),
    }),
  },
  scan: {
    input: z.object({}),
    output: z.object({
      total: z.number(),
      covered: z.array(scanned),
      uncovered: z.array(scanned),
      drift: z.array(driftSchema),
      /** The tools whose revisions must be made again. */
      outdatedRevisions: z.array(z.string()).optional(),
      /** The local files that the specs were read from. */
      files: z.array(z.string()),
      diagnostics,
    }),
  },
  draft: {
    input: z.object({
      all: z.boolean().optional(),
      tags: z.array(z.string()).optional(),
      /** Narrows the others to the GET operations that are not deprecated. */
      readOnly: z.boolean().optional(),
      /** Each is `GET /orders/{id}` or an `operationId`; with `server`, a tool's name there. */
      routes: z.array(z.string()).optional(),
      api: z.string().optional(),
      server: z.string().optional(),
    }),
    output: z.object({
      drafted: z.array(
        z.object({
          name: z.string(),
          ...origin,
          fingerprint: z.string().optional(),
          hint: hintSchema.optional(),
        }),
      ),
      skipped: z.array(z.object({ ...origin, reason: z.string() })),
      diagnostics,
    }),
  },
  /** The config's other MCP servers. It starts and contacts none. */
  servers: { input: z.object({}), output: z.object({ servers: z.array(serverSummarySchema) }) },
  /** Writes a revision for each named tool that has drifted, or for all of them. An outdated one is made again. */
  update: {
    input: z.object({ names: z.array(z.string()).optional() }),
    output: z.object({
      revised: z.array(
        z.object({
          name: z.string(),
          file: z.string(),
          changes: z.array(z.string()),
          /** Where a copy of the outdated revision is. */
          keptAt: z.string().optional(),
        }),
      ),
      skipped: z.array(z.object({ name: z.string(), reason: z.string() })),
    }),
  },
};
