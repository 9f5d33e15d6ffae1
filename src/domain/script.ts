import * as z from 'zod';
import type { Outcome } from './call.ts';
import { jsonObjectSchema, type JsonObject } from './json.ts';
import { riskLevelSchema } from './risk.ts';

/** Of an agent's own script, and of a script tool's `.js` file. */
export const MAX_CODE_BYTES = 200_000;

/** The built-in tools that run an agent's own script. */
export const SCRIPT_RUNNERS: readonly string[] = ['run_read_script', 'run_write_script'];

const jsonPathSchema = z.array(z.union([z.string(), z.int()]));

/** Stands for a part of an earlier write's result, until that write is done. */
export const referenceSchema = z.object({
  /** Where it stands in a write's arguments, or in what the script returned. A `null` holds its place there. */
  at: jsonPathSchema,
  /** The write whose result it is, counted from 0. */
  step: z.int().nonnegative(),
  /** The way into that result. An empty one means all of it. */
  path: jsonPathSchema,
});
export type Reference = z.infer<typeof referenceSchema>;

/** How a reference is shown, in a request and on a card: `‹head.sha of write 2›`. */
export function referenceText({ step, path }: Pick<Reference, 'step' | 'path'>): string {
  const steps = path.map((one) => (typeof one === 'number' ? `[${one}]` : `.${one}`));
  return `‹${steps.join('').replace(/^\./, '') || 'result'} of write ${step + 1}›`;
}

/** What a script returned, as JSON text. Without `json` it returned nothing. */
export const returnedSchema = z.object({ json: z.string().optional(), references: z.array(referenceSchema) });
export type Returned = z.infer<typeof returnedSchema>;

const plannedWriteSchema = z.object({
  /** As the script knows the tool. */
  name: z.string(),
  fingerprint: z.string(),
  arguments: jsonObjectSchema,
  references: z.array(referenceSchema),
});
export type PlannedWrite = z.infer<typeof plannedWriteSchema>;

/** Lets a script read through one version of one tool, with any arguments, up to this level. */
const allowedReadSchema = z.object({
  toolName: z.string(),
  fingerprint: z.string(),
  riskLevel: riskLevelSchema,
  /** The id of the signed-in account that the question named, and a digest of the API's address. */
  account: z.string().optional(),
  destination: z.string().optional(),
});
export type AllowedRead = z.infer<typeof allowedReadSchema>;

/** How far a script's call has come. It is plain data, so any process can go on from it after an approval. */
export const scriptStateSchema = z.object({
  /** The reads that a person allowed, or is being asked to. */
  allowed: z.array(allowedReadSchema),
  /** The read that the script stopped at, while a person is asked about the last of `allowed`. */
  asking: z.object({ params: jsonObjectSchema, request: z.string() }).optional(),
  /** Set once the script has ended with writes. It never runs again after that. */
  proposal: z
    .object({
      writes: z.array(plannedWriteSchema),
      returned: returnedSchema,
      /** What its reads warned of, such as a list that may be incomplete. */
      warnings: z.array(z.string()),
      logs: z.string(),
    })
    .optional(),
});
export type ScriptState = z.infer<typeof scriptStateSchema>;
export type Proposal = NonNullable<ScriptState['proposal']>;

/** In a test a script's clock stands still, and also seeds `Math.random`, so that each run does the same. */
export interface Clock {
  readonly now: number;
  readonly timeZone: string;
}

/** Why a read or a planned write failed. The script gets it as an `Error`. */
export interface ScriptFault {
  readonly message: string;
  readonly outcome: Outcome;
  readonly status?: number;
}

/** All that a running script can reach. Neither function rejects. */
export interface ScriptHost {
  /** `tools.<name>(args)`, or with `all`, `tools.<name>.all(args)`. The JSON may hold numbers of any length. */
  read(name: string, args: JsonObject, all: boolean): Promise<{ readonly json: string } | ScriptFault>;
  /** `plan.<name>(args)`. Unless it gives a fault, the write is the plan's next. A read-only script has none. */
  readonly plan?: (
    name: string,
    args: JsonObject,
    references: Reference[],
  ) => Promise<ScriptFault | undefined>;
}

/** How a script ended. `logs` is what it gave `console.log`, and `error` names the line and the fix. */
export type ScriptEnd = { readonly logs: string } & (
  | { readonly returned: Returned }
  | { readonly error: string }
);
