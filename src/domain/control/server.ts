import * as z from 'zod';
import { roleSchema } from '../caller.ts';
import { environmentSchema } from '../config.ts';
import { diagnosticSchema, errorDiagnosticSchema } from '../diagnostic.ts';

export const nothing = z.object({});

/** `GET /health`, which is also the version handshake. */
export const healthSchema = z.object({
  status: z.enum(['ok', 'degraded']),
  version: z.string(),
  protocol: z.number(),
  /** Random for each run, so that a client can tell its server from another that took the port. */
  instance: z.string(),
  problem: z.string().optional(),
});
export type Health = z.infer<typeof healthSchema>;

export const serverOperations = {
  status: {
    input: nothing,
    output: z.object({
      root: z.string(),
      environment: environmentSchema,
      /** The profile in use, where there are any. */
      profile: z.string().optional(),
      /** That of the accepted config. */
      port: z.int().optional(),
      config: z.enum(['missing', 'broken', 'unaccepted', 'changed', 'accepted']),
      /** The names of the secrets that the config uses. */
      secrets: z.array(z.string()),
      listing: z.object({ bySearch: z.boolean(), served: z.number(), tokens: z.number() }),
      diagnostics: z.array(diagnosticSchema),
      /** What depends on this server, and would start another. */
      heldBy: z.enum(['editor', 'bridge']).optional(),
      /** Whether those are clients of this checkout, and of the repository's other checkouts. */
      heldIn: z.object({ here: z.boolean(), elsewhere: z.boolean() }).optional(),
    }),
  },
  /** The secrets that the accepted config uses, and that are set nowhere. */
  'secrets.missing': { input: nothing, output: z.object({ names: z.array(z.string()) }) },
  /** Who holds this key, and the names of the calling keys that act for them. */
  whoami: {
    input: nothing,
    output: z.object({ name: z.string(), role: roleSchema, agents: z.array(z.string()) }),
  },
  /** What an MCP client needs. */
  connection: { input: nothing, output: z.object({ agentKey: z.string() }) },
  /** Ends each `serve` that gives this checkout a port of its own on a shared server. */
  release: { input: nothing, output: z.object({ ended: z.int() }) },
  shutdown: { input: nothing, output: nothing },
  'editor.reply': {
    input: z.object({
      id: z.string(),
      output: z.unknown().optional(),
      problem: errorDiagnosticSchema.optional(),
    }),
    output: nothing,
  },
  'editor.secretsChanged': { input: nothing, output: nothing },
};

const switches = z.object({ askUser: z.boolean(), terminal: z.boolean() });

export const builtinOperations = {
  /** Sets the given switches, in the config's file and in force, and says how all stand. No other edit is accepted. */
  builtins: { input: switches.partial(), output: switches },
};
