import * as z from 'zod';
import { errorDiagnosticSchema } from '../diagnostic.ts';
import { apiOperations } from './apis.ts';
import { doctorOperations } from './doctor.ts';
import { inboxOperations } from './inbox.ts';
import { keyOperations } from './keys.ts';
import { movedOperations } from './moved.ts';
import { profileOperations } from './profiles.ts';
import { builtinOperations, serverOperations } from './server.ts';
import { signInOperations } from './sign-in.ts';
import { testOperations } from './tests.ts';
import { toolOperations } from './tools.ts';
import { undoOperations } from './undo.ts';
import { workshopOperations } from './workshop.ts';

/** The control API. Each operation is `POST /api/control/<name>` with its input as the JSON body. */
export const operations = {
  ...serverOperations,
  ...apiOperations,
  ...builtinOperations,
  ...doctorOperations,
  ...toolOperations,
  ...inboxOperations,
  ...undoOperations,
  ...keyOperations,
  ...movedOperations,
  ...signInOperations,
  ...profileOperations,
  ...workshopOperations,
  ...testOperations,
};

export type OperationName = keyof typeof operations;
export type Input<Name extends OperationName> = z.input<(typeof operations)[Name]['input']>;
export type ParsedInput<Name extends OperationName> = z.output<(typeof operations)[Name]['input']>;
export type Output<Name extends OperationName> = z.output<(typeof operations)[Name]['output']>;

export function isOperationName(name: string): name is OperationName {
  return Object.hasOwn(operations, name);
}

const progressSchema = z.object({
  message: z.string(),
  done: z.number().optional(),
  total: z.number().optional(),
  /** Set while a call waits for a person to approve it. */
  awaitsApproval: z.boolean().optional(),
});
export type Progress = z.infer<typeof progressSchema>;

/** An operation answers 200 with lines of JSON: progress, then its output or its problem. Blank lines keep it alive. */
export const replyLineSchema = z.union([
  z.object({ progress: progressSchema }),
  z.object({ problem: errorDiagnosticSchema }),
  z.object({ output: z.unknown() }),
]);
export type ReplyLine = z.infer<typeof replyLineSchema>;

/** The body of every other failed request. */
export const failureSchema = z.object({ error: z.string(), problem: errorDiagnosticSchema });

export interface CallOptions {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

/** The same interface over HTTP and in the command's own process. A failure is a `ForgeError`. */
export interface Control {
  call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    options?: CallOptions,
  ): Promise<Output<Name>>;
}
