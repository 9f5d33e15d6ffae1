import * as z from 'zod';
import { roleSchema } from './caller.ts';
import { useSchema } from './chain.ts';
import type { OperationName } from './control/operations.ts';
import { errorDiagnosticSchema } from './diagnostic.ts';
import { eventSchema } from './events.ts';
import { routeSchema } from './operation.ts';
import { signInKeySchema } from './sign-in.ts';

/** All that the panel may ask of a server. None of them returns a key. */
export const PANEL_OPERATIONS = [
  'status',
  'secrets.missing',
  'signIn.list',
  'signIn.dismiss',
  'signIn.logout',
  'scan',
  'draft',
  'update',
  'servers',
  'tools',
  'tool',
  'promote.review',
  'promote',
  'retire',
  'review',
  'trust',
  'restore',
  'call',
  'preview',
  'log',
  'approvals.list',
  'approvals.approve',
  'approvals.deny',
  'approvals.decide',
  'undo.list',
  'undo.show',
  'undo.run',
  'grants.list',
  'grants.revoke',
  'questions.list',
  'questions.answer',
  'questions.cancel',
  'workshop.state',
  'workshop.chains',
  'workshop.dismissChain',
  'workshop.back',
  'workshop.next',
  'workshop.drop',
  'enqueue',
  'dequeue',
] as const satisfies readonly OperationName[];
export type PanelOperation = (typeof PANEL_OPERATIONS)[number];

/** What only an editor can do. */
const editorActionSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['connect', 'tryExample', 'manageTrust', 'showLog', 'readAgain']) }),
  z.object({ type: z.literal('setSecret'), name: z.string().optional() }),
  signInKeySchema.omit({ person: true }).extend({ type: z.literal('signIn') }),
  z.object({ type: z.literal('restart') }),
  z.object({ type: z.literal('selectFolder'), folder: z.string() }),
  /** `file` is relative to the workspace. */
  z.object({ type: z.literal('open'), file: z.string(), line: z.number().optional() }),
  z.object({ type: z.literal('openRevision'), tool: z.string() }),
  z.object({ type: z.literal('openApproval'), id: z.string() }),
  z.object({ type: z.literal('promotedFiles'), id: z.string(), paths: z.array(z.string()) }),
  z.object({ type: z.literal('diff'), ids: z.array(z.string()) }),
  z.object({ type: z.literal('forge'), route: routeSchema.optional() }),
  z.object({ type: z.literal('forgeFromUse'), use: useSchema }),
  z.object({ type: z.literal('resume'), session: z.string() }),
  z.object({ type: z.literal('revise'), tool: z.string(), call: z.number() }),
]);
export type EditorAction = z.infer<typeof editorActionSchema>;

const hostStateSchema = z.object({
  /** `none` until the person has connected an API, and `restricted` until they trust the workspace. */
  server: z.discriminatedUnion('status', [
    z.object({ status: z.enum(['none', 'restricted', 'starting', 'ready']) }),
    z.object({ status: z.literal('failed'), problem: errorDiagnosticSchema }),
  ]),
  /** False on a team's gateway, which has no files, no workshop and no calling. */
  hasWorkspace: z.boolean(),
  role: roleSchema,
  /** The folders that have a server, and the id of the one that is shown. */
  folders: z.array(z.object({ id: z.string(), name: z.string(), waiting: z.number() })).default([]),
  folder: z.string().default(''),
  /** Set in an editor tab, which shows only the approval with this id. */
  approval: z.string().optional(),
});
export type HostState = z.infer<typeof hostStateSchema>;

const sectionSchema = z.enum(['needs', 'stage', 'coverage', 'activity', 'try', 'accounts']);
export type SectionId = z.infer<typeof sectionSchema>;

/** `item` is the id of an approval or a question in `needs`, and else a tool's name. */
const targetSchema = z.object({ section: sectionSchema, item: z.string().optional() });
export type PanelTarget = z.infer<typeof targetSchema>;

/** What a host tells the panel unasked. `host` comes first. */
const pushSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('host'), host: hostStateSchema }),
  z.object({ type: z.literal('event'), event: eventSchema }),
  z.object({ type: z.literal('reveal'), target: targetSchema }),
]);
export type Push = z.infer<typeof pushSchema>;

/** A request names its folder, so that a late click never reaches another folder's server. */
const request = { id: z.string(), folder: z.string() };

export const fromWebviewSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  z.object({ type: z.literal('call'), ...request, name: z.enum(PANEL_OPERATIONS), input: z.unknown() }),
  z.object({ type: z.literal('perform'), ...request, action: editorActionSchema }),
  z.object({ type: z.literal('abort'), id: z.string() }),
]);
export type FromWebview = z.infer<typeof fromWebviewSchema>;

export const toWebviewSchema = z.discriminatedUnion('type', [
  ...pushSchema.options,
  z.object({
    type: z.literal('reply'),
    id: z.string(),
    output: z.unknown().optional(),
    problem: errorDiagnosticSchema.optional(),
  }),
]);
export type ToWebview = z.infer<typeof toWebviewSchema>;
