import { Command } from 'commander';
import { oneLine } from '../domain/text.ts';
import { VERSION } from '../domain/version.ts';
import type { ForgeCommand, Report } from './command.ts';
import { approvals } from './commands/approvals.ts';
import { call } from './commands/call.ts';
import { chat } from './commands/chat.ts';
import { check } from './commands/check.ts';
import { doctor } from './commands/doctor.ts';
import { draft } from './commands/draft.ts';
import { evalCommand } from './commands/eval.ts';
import { importCommand, init } from './commands/init.ts';
import { keys } from './commands/keys.ts';
import { audit, log } from './commands/log.ts';
import { login, logout } from './commands/login.ts';
import { promote, retire } from './commands/promote.ts';
import { queue } from './commands/queue.ts';
import { register, unregister } from './commands/register.ts';
import { scan, update } from './commands/scan.ts';
import { serve, stop } from './commands/serve.ts';
import { sessions } from './commands/sessions.ts';
import { stdio } from './commands/stdio.ts';
import { store } from './commands/store.ts';
import { record, test } from './commands/test.ts';
import { search, tools } from './commands/tools.ts';
import { restore, trust } from './commands/trust.ts';
import { undo } from './commands/undo.ts';
import { use } from './commands/use.ts';
import { PROGRAM } from './constants.ts';

/** Every command, under its heading in the help and in the reference. */
export const COMMAND_GROUPS: Record<string, readonly ForgeCommand[]> = {
  'Make tools': [init, importCommand, scan, draft, promote, update, retire, tools, search],
  'Forge and test them': [chat, sessions, queue, evalCommand, record, test, check],
  'Serve them': [use, login, logout, serve, stop, call, stdio, register, unregister, doctor],
  'Stay in control': [approvals, undo, trust, restore, keys, log, audit, store],
};

const FIRST_STEPS = `
A first tool:
  ${PROGRAM} init openapi.yaml
  ${PROGRAM} draft "GET /orders/{id}"
  ${PROGRAM} promote --all
  ${PROGRAM} call get_order id=1003
  ${PROGRAM} register claude-code`;

export function createProgram(show: (report: Report) => void, writeOut: (text: string) => void): Command {
  const program = new Command(PROGRAM)
    .description('Turns an HTTP API into MCP tools that an agent can be trusted with.')
    .option('-w, --workspace <path>', 'the workspace (default: the one at or above this folder)')
    .option('--json', 'print one JSON value, also on failure')
    .version(VERSION, '-v, --version', 'print the version')
    .helpOption('-h, --help', 'show help')
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .configureOutput({ writeOut, outputError: (message, write) => write(`${oneLine(message)}\n`) })
    .showHelpAfterError(`Run "${PROGRAM} --help" for the commands.`)
    .addHelpText('after', FIRST_STEPS)
    .exitOverride();

  for (const [heading, commands] of Object.entries(COMMAND_GROUPS)) {
    program.commandsGroup(`${heading}:`);
    for (const command of commands) command.addTo(program, show);
  }
  return program.commandsGroup('Help:').helpCommand('help [command]', "Show a command's help");
}
