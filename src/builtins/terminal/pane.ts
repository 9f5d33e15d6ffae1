import * as z from 'zod';
import { abortSignalOf } from '../../domain/cancellation.ts';
import { ForgeError } from '../../domain/errors.ts';
import type { RawOutput } from '../../domain/terminal.ts';
import type { CallContext, GatewayTool } from '../../gateway/tool.ts';
import { nameOfKey, parseKey } from '../../terminal/keys.ts';
import { placeOf } from '../../terminal/layout.ts';
import {
  DEFAULT_READ_LINES,
  DEFAULT_RUN_SECONDS,
  HISTORY_LINES,
  MAX_KEYS,
  MAX_RUN_SECONDS,
  MAX_TEXT_LENGTH,
} from '../../terminal/limits.ts';
import { presentOutput } from '../../terminal/output.ts';
import type { LivePane, Terminals } from '../../terminal/terminals.ts';
import { commandArgument, paneArgument, terminalTool } from './define.ts';
import { paneEntry } from './listing.ts';

const PROGRESS_MS = 5000;
/** What `{ exitCode, output }` takes around the output. */
const ENVELOPE_BYTES = 32;
const STILL_RUNNING =
  'The command is still running. Follow it with terminal_read_pane and terminal_status, or stop it by sending Ctrl-C.';

const onePane = z.strictObject({ pane: paneArgument });
const shown = (pane: LivePane): string => `the terminal ${pane.id}, in ${placeOf(pane, 'window')}`;

async function withProgress<T>(context: CallContext, work: Promise<T>): Promise<T> {
  const timer = setInterval(() => context.progress({ message: 'The command is running.' }), PROGRESS_MS);
  return work.finally(() => clearInterval(timer));
}

export function paneTools(terminals: Terminals, resultBytes: () => number): GatewayTool[] {
  const present = async (raw: RawOutput, lines?: number): Promise<string> =>
    presentOutput(raw, {
      lines,
      maxBytes: resultBytes() - ENVELOPE_BYTES,
      scrub: await terminals.scrubber(),
    });

  return [
    terminalTool({
      name: 'terminal_run',
      description:
        "Runs a command in an idle pane's shell, waits for it, and returns { exitCode, output }. Folder and variables carry over to the next command. At the timeout it is left running and exitCode is null. To answer a running program, use terminal_send_input.",
      effect: 'destroy',
      risk: 'HIGH',
      input: z.strictObject({
        pane: paneArgument,
        command: commandArgument
          .min(1)
          .describe("In the syntax of the pane's shell. It may have several lines."),
        timeoutSeconds: z
          .number()
          .min(0)
          .max(MAX_RUN_SECONDS)
          .default(DEFAULT_RUN_SECONDS)
          .describe('How long to wait.'),
      }),
      async plan({ pane: id, command, timeoutSeconds }) {
        const pane = await terminals.pane(id);
        return {
          summary: `Run in ${shown(pane)}:\n\n${command}`,
          async run(context) {
            const running = pane.backend.run(
              { pane: id, command, timeoutMs: timeoutSeconds * 1000 },
              abortSignalOf(context.signal),
            );
            const { exitCode, output, note } = await withProgress(context, running);
            const result = JSON.stringify({ exitCode, output: await present(output) });
            return [result, exitCode === null ? STILL_RUNNING : undefined, note];
          },
        };
      },
    }),
    terminalTool({
      name: 'terminal_send_input',
      description:
        'Types text and presses keys in a pane, without waiting. Use it to answer a prompt, or to stop a program with Ctrl-C. For a command and its result, use terminal_run.',
      effect: 'destroy',
      risk: 'HIGH',
      input: z.strictObject({
        pane: paneArgument,
        text: z.string().max(MAX_TEXT_LENGTH).default('').describe('Typed first, exactly as it is.'),
        keys: z
          .array(z.string().max(40))
          .max(MAX_KEYS)
          .default([])
          .describe('Pressed after the text, such as "Ctrl-C", "Up", "Tab" or "Escape".'),
        enter: z
          .boolean()
          .optional()
          .describe(
            'Whether to press Enter last. The default is true for text without keys or a final line break.',
          ),
      }),
      async plan({ pane: id, text, keys: written, enter = /[^\r\n]$/.test(text) && written.length === 0 }) {
        const keys = (enter ? [...written, 'Enter'] : written).map(parseKey);
        if (!text && keys.length === 0) {
          throw new ForgeError('invalid', 'There is nothing to send.', {
            fix: 'Give "text", "keys" or "enter".',
          });
        }
        const pane = await terminals.pane(id);
        const pressed = keys.map(nameOfKey).join(', ');
        return {
          summary: text
            ? `Type in ${shown(pane)}${pressed && `, then press ${pressed}`}:\n\n${text}`
            : `Press ${pressed} in ${shown(pane)}.`,
          async run() {
            await pane.backend.send({ pane: id, text, keys });
            return ['Sent. See what it did with terminal_read_pane.'];
          },
        };
      },
    }),
    terminalTool({
      name: 'terminal_read_pane',
      description:
        "Returns a pane's last lines as plain text. Use it to follow a command that was left running.",
      effect: 'read',
      risk: 'LOW',
      input: onePane.extend({ lines: z.int().min(1).max(HISTORY_LINES).default(DEFAULT_READ_LINES) }),
      async plan({ pane: id, lines }) {
        const pane = await terminals.pane(id);
        return {
          summary: `Read ${shown(pane)}.`,
          run: async () => [await present((await pane.backend.read({ pane: id, lines })).output, lines)],
        };
      },
    }),
    terminalTool({
      name: 'terminal_status',
      description:
        "Says whether a pane is busy and with what, and gives its folder and its last command's exit code.",
      effect: 'read',
      risk: 'LOW',
      input: onePane,
      async plan({ pane: id }) {
        const pane = await terminals.pane(id);
        return { summary: `Look at ${shown(pane)}.`, run: async () => [JSON.stringify(paneEntry(pane))] };
      },
    }),
    terminalTool({
      name: 'terminal_focus_pane',
      description: 'Brings a pane to the front, for the user to see.',
      effect: 'write',
      risk: 'LOW',
      input: onePane,
      async plan({ pane: id }) {
        const pane = await terminals.pane(id);
        return {
          summary: `Show ${shown(pane)}.`,
          run: async () => [`The pane ${id} has the focus.`, (await pane.backend.focus({ pane: id })).note],
        };
      },
    }),
    terminalTool({
      name: 'terminal_close_pane',
      description: 'Closes a pane and ends what runs in it. A window or session goes with its last pane.',
      effect: 'destroy',
      risk: 'MEDIUM',
      input: onePane,
      async plan({ pane: id }) {
        const pane = await terminals.pane(id);
        return {
          summary: `Close ${shown(pane)}, and end what runs in it.`,
          async run() {
            await pane.backend.close({ pane: id });
            return [`The pane ${id} is closed.`];
          },
        };
      },
    }),
  ];
}
