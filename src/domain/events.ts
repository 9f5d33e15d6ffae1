import * as z from 'zod';
import { approvalSchema } from './approval.ts';
import { callRowSchema } from './call.ts';
import { questionSchema } from './question.ts';
import { alertSchema } from './trust.ts';

/** What `GET /api/events` pushes. A client ignores a type that it does not know. */
export const eventSchema = z.discriminatedUnion('type', [
  /** The first event of every stream. A client reads the state afresh when it comes. */
  z.object({ type: z.literal('attached'), clientId: z.string() }),
  z.object({ type: z.literal('approval'), approval: approvalSchema }),
  z.object({ type: z.literal('question'), question: questionSchema }),
  z.object({ type: z.literal('alert'), alert: alertSchema }),
  z.object({ type: z.literal('call'), call: callRowSchema }),
  z.object({
    type: z.literal('changed'),
    what: z.enum(['workspace', 'grants', 'keys', 'workshop', 'undo', 'signIns']),
  }),
  /** For a `serve` that shares the server: a person has told it to end. */
  z.object({ type: z.literal('released') }),
  /** For editors only: the server asks for something in `editorServices`, and `editor.reply` answers. */
  z.object({ type: z.literal('request'), id: z.string(), service: z.string(), input: z.unknown() }),
  z.object({ type: z.literal('withdrawn'), id: z.string() }),
]);
export type ForgeEvent = z.infer<typeof eventSchema>;

/** An editor answers the editor RPC. Editors, bridges and `serve` keep a spawned server alive, and a command delays its end. */
export const clientKindSchema = z.enum(['editor', 'bridge', 'serve', 'command', 'observer']);
export type ClientKind = z.infer<typeof clientKindSchema>;
