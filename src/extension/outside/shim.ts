import { homedir } from 'node:os';
import { join } from 'node:path';
import { writeAtomic } from '../../workspace/atomic.ts';

/** Writes `forge-mcp` into a folder, as a script that runs the bundled command with the editor's own Node. */
export function writeShim(folder: string, execPath: string, cliScript: string): void {
  const forShell = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
  // Git Bash runs this one on Windows too.
  const script = `#!/bin/sh\nELECTRON_RUN_AS_NODE=1 exec ${forShell(execPath)} ${forShell(cliScript)} "$@"\n`;
  writeAtomic(join(folder, 'forge-mcp'), script, { mode: 0o755 });
  if (process.platform === 'win32')
    writeAtomic(join(folder, 'forge-mcp.cmd'), batchShim([execPath, cliScript], homedir()));
}

/** cmd.exe reads a script in the console's code page, which garbles a user's name such as José. A variable keeps it. */
export function batchShim(paths: string[], home: string): string {
  const words = paths.map((path) => {
    const isInHome = path.toLowerCase().startsWith(`${home.toLowerCase()}\\`);
    const rest = path.slice(isInHome ? home.length : 0).replaceAll('%', '%%');
    return `"${isInHome ? '%USERPROFILE%' : ''}${rest}"`;
  });
  return ['@echo off', 'setlocal', 'set ELECTRON_RUN_AS_NODE=1', `${words.join(' ')} %*`, ''].join('\r\n');
}
