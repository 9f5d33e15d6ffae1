import * as z from 'zod';
import { stepSchema } from './approval.ts';
import { callerSchema, worktreeSchema } from './caller.ts';
import { jsonObjectSchema } from './json.ts';
import { digestsSchema } from './preview.ts';
import { riskLevelSchema } from './risk.ts';

/** An approved call or plan whose writes Forge still knows. */
export const undoSummarySchema = z.object({
  /** The approval's id, which its rows in the log have as `approval_id`. */
  id: z.string(),
  toolName: z.string(),
  caller: z.string(),
  createdAt: z.string(),
  /** When its earlier values are dropped. */
  expiresAt: z.string(),
  /** How many writes were sent. */
  writes: z.int(),
  /** How many of them an undo would still try to reverse. */
  undoable: z.int(),
  undone: z.int(),
  undoneBy: z.string().optional(),
  undoneAt: z.string().optional(),
});
export type UndoSummary = z.infer<typeof undoSummarySchema>;

/** One write of the approved call or plan. */
const writeSchema = z.object({
  /** Its place in that plan, counted from 1. */
  write: z.int(),
  toolName: z.string(),
  target: z.string().optional(),
});

const keptWriteSchema = writeSchema.extend({ reason: z.string() });
export type KeptWrite = z.infer<typeof keptWriteSchema>;

export const undoPlanSchema = z.object({
  id: z.string(),
  toolName: z.string(),
  caller: z.string(),
  expiresAt: z.string(),
  /** In the order of sending. Each has the number of the write that it reverses. */
  steps: z.array(stepSchema.extend({ write: z.int() })),
  kept: z.array(keptWriteSchema),
  /** That of its riskiest step. */
  riskLevel: riskLevelSchema,
  warnings: z.array(z.string()),
  /** Names the steps as they are here. `undo.run` sends no other. */
  shown: z.array(z.string()),
});
export type UndoPlan = z.infer<typeof undoPlanSchema>;

export const undoResultSchema = z.object({
  undone: z.array(writeSchema),
  kept: z.array(keptWriteSchema),
  /** Set where a step failed, which stops the rest. They are all among `kept`, and another undo tries them again. */
  failure: z.string().optional(),
});
export type UndoResult = z.infer<typeof undoResultSchema>;

const reversalSchema = z.object({
  toolName: z.string(),
  /** Of where the tool sends its arguments. */
  signature: z.string(),
  /** Those that choose the record. */
  args: jsonObjectSchema,
  /** Absent where the reversal deletes what was created. Each part goes by the record's fields. */
  update: z
    .object({
      /** Where each field goes in the arguments. One that is not in `earlier` is sent as the record has it then. */
      paths: z.record(z.string(), z.array(z.string())),
      earlier: jsonObjectSchema,
      /** All that the write changed, as it was before. */
      wanted: digestsSchema,
      /** The fields of `earlier`, as the write left them. */
      wrote: digestsSchema,
    })
    .optional(),
});
export type Reversal = z.infer<typeof reversalSchema>;

export const keptValuesSchema = z.object({
  /** Those that were sent, in their order. Each has a reversal, or a clause on why not. */
  writes: z.array(
    writeSchema.extend({
      reversal: reversalSchema.optional(),
      obstacle: z.string().optional(),
      /** The id of the signed-in account that sent it. No other undoes it. */
      account: z.string().optional(),
      /** Of the API's address. The same id is another record elsewhere. */
      destination: z.string().optional(),
      /** The creations that it uses. They are not deleted while it stays. */
      holds: z.array(z.int()).optional(),
      /** Set on a creation whose record a tool reads: where Forge's picture of it comes from. A reply may lack fields. */
      known: z.enum(['read', 'reply']).optional(),
    }),
  ),
  /** By its address, each record as the plan left it. */
  records: z.record(z.string(), digestsSchema),
});
export type KeptValues = z.infer<typeof keptValuesSchema>;

export const keptCallSchema = undoSummarySchema
  .pick({ id: true, toolName: true, createdAt: true, undoneBy: true, undoneAt: true })
  .extend({
    owner: callerSchema,
    profile: z.string().optional(),
    worktree: worktreeSchema.optional(),
    /** False while its plan runs, and for good if that was cut off. */
    isComplete: z.boolean(),
    /** The length of its values, and whether any of them came from a request or a reply. */
    size: z.number(),
    holdsValues: z.boolean(),
    /** For each write. It is `sent` from just before its reversal goes out until that is confirmed. */
    states: z.array(z.enum(['kept', 'undoable', 'sent', 'failed', 'undone', 'incomplete'])),
  });
export type KeptCall = z.infer<typeof keptCallSchema>;
