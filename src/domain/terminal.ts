import * as z from 'zod';

const namedSchema = z.object({ id: z.string(), name: z.string() });

/** What Forge calls a pane. A back end keeps it with the pane, and never invents or changes one. */
export const paneLabelSchema = z.object({
  id: z.string(),
  session: namedSchema,
  window: namedSchema,
  /** The shell's path. */
  shell: z.string(),
});
export type PaneLabel = z.infer<typeof paneLabelSchema>;

export const paneSchema = paneLabelSchema.extend({
  /** Whether something other than the shell's prompt has the pane. */
  busy: z.boolean(),
  /** The program in the foreground. */
  program: z.string().optional(),
  /** Of the last command that `run` started, once it has ended. */
  exitCode: z.number().nullable(),
  cwd: z.string().optional(),
  columns: z.number().optional(),
  rows: z.number().optional(),
  focused: z.boolean(),
});
export type Pane = z.infer<typeof paneSchema>;

export const directionSchema = z.enum(['right', 'down']);
export type Direction = z.infer<typeof directionSchema>;

/** `beside` is the pane to split, or any pane of the session that gets the window. */
const placementSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('session') }),
  z.object({ kind: z.literal('window'), beside: z.string() }),
  z.object({ kind: z.literal('split'), beside: z.string(), direction: directionSchema }),
]);
export type Placement = z.infer<typeof placementSchema>;

export const NAMED_KEYS = [
  'Enter',
  'Tab',
  'Escape',
  'Space',
  'Backspace',
  'Delete',
  'Insert',
  'Up',
  'Down',
  'Left',
  'Right',
  'Home',
  'End',
  'PageUp',
  'PageDown',
  'F1',
  'F2',
  'F3',
  'F4',
  'F5',
  'F6',
  'F7',
  'F8',
  'F9',
  'F10',
  'F11',
  'F12',
] as const;

/** `key` is one of `NAMED_KEYS`, or one printable ASCII character. */
const keyPressSchema = z.object({
  key: z.string(),
  ctrl: z.boolean(),
  alt: z.boolean(),
  shift: z.boolean(),
});
export type KeyPress = z.infer<typeof keyPressSchema>;

/** What a program wrote, escape sequences included, less `omitted` characters between `head` and `tail`. */
const rawOutputSchema = z.object({ head: z.string(), omitted: z.number(), tail: z.string() });
export type RawOutput = z.infer<typeof rawOutputSchema>;

export const NO_OUTPUT: RawOutput = { head: '', omitted: 0, tail: '' };
const RAW_END_LENGTH = 65_536;

/** Collects output in constant memory. */
export function appendOutput({ head, omitted, tail }: RawOutput, text: string): RawOutput {
  const room = RAW_END_LENGTH - head.length;
  const rest = tail + text.slice(room);
  const excess = Math.max(0, rest.length - RAW_END_LENGTH);
  return { head: head + text.slice(0, room), omitted: omitted + excess, tail: rest.slice(excess) };
}

const pane = z.string();
/** A sentence for the model, such as what was done in place of what it asked for. */
const note = z.string().optional();
const nothing = z.object({});

/** All that a back end does. Each fails with `not_found` for a pane that it does not have. */
export const terminalOperations = {
  /** The panes that `open` made and that are still there, oldest first. */
  list: { input: nothing, output: z.object({ panes: z.array(paneSchema) }) },
  /** Starts the label's shell in `cwd`, without the variables named in `withheld`. */
  open: {
    input: z.object({
      label: paneLabelSchema,
      shellOptions: z.array(z.string()).optional(),
      placement: placementSchema,
      cwd: z.string(),
      withheld: z.array(z.string()),
    }),
    output: z.object({ note }),
  },
  /**
   * Runs a command in the pane's own shell, and fails with `conflict` if the pane is busy.
   * At the timeout, or on abort, the command runs on and `exitCode` is null.
   */
  run: {
    input: z.object({ pane, command: z.string(), timeoutMs: z.number() }),
    output: z.object({ exitCode: z.number().nullable(), output: rawOutputSchema, note }),
  },
  /** Types the text, then presses the keys. */
  send: { input: z.object({ pane, text: z.string(), keys: z.array(keyPressSchema) }), output: nothing },
  /** At least the last `lines` lines, where there are that many. */
  read: { input: z.object({ pane, lines: z.number() }), output: z.object({ output: rawOutputSchema }) },
  focus: { input: z.object({ pane }), output: z.object({ note }) },
  /** Ends the pane and what runs in it. */
  close: { input: z.object({ pane }), output: nothing },
};

export type TerminalOperation = keyof typeof terminalOperations;
export type TerminalInput<Name extends TerminalOperation> = z.infer<
  (typeof terminalOperations)[Name]['input']
>;
export type TerminalOutput<Name extends TerminalOperation> = z.infer<
  (typeof terminalOperations)[Name]['output']
>;

export type TerminalBackend = {
  [Name in TerminalOperation]: (
    input: TerminalInput<Name>,
    signal?: AbortSignal,
  ) => Promise<TerminalOutput<Name>>;
};

/** How an editor is asked for one of the operations. Each side checks what it gets against `terminalOperations`. */
export const terminalService = {
  input: z.object({
    operation: z.enum(Object.keys(terminalOperations) as TerminalOperation[]),
    input: z.unknown(),
  }),
  output: z.object({ output: z.unknown() }),
};
