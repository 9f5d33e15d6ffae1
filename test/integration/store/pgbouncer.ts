import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../support/cleanup.ts';
import { freePort, isListening, launch } from '../../support/processes.ts';
import { needProgram, unprivileged } from '../../support/programs.ts';

/** Starts PgBouncer before a database, and gives the URL that leads through it. */
export async function pooled(context: Mocha.Context, databaseUrl: string, mode: 'session' | 'transaction') {
  const program = await needProgram(context, 'pgbouncer');
  const url = new URL(databaseUrl);
  const [home, port] = [scratchFolder('pgbouncer'), await freePort()];
  const settings = `[databases]
* = host=${url.hostname} port=${url.port} user=${url.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = ${mode}
`;
  writeFileSync(join(home, 'pgbouncer.ini'), settings);
  const running = launch(program, ['pgbouncer.ini'], { ...unprivileged(home).ids, cwd: home });
  await running.waitFor('PgBouncer listened', () => isListening(port));
  url.port = String(port);
  return url.href;
}
