import { Command } from 'commander';
import { oneLine } from '../domain/text.ts';
import { VERSION } from '../domain/version.ts';
import type { Report } from './command.ts';
import { COMMAND_GROUPS } from './command-list.ts';
import { PROGRAM } from './name.ts';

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
