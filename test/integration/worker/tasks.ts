import { existsSync } from 'node:fs';
import { ForgeError } from '../../../src/domain/errors.ts';
import { serveTasks } from '../../../src/worker/tasks.ts';

export const TASKS = {
  pid: (_input: null) => process.pid,
  variables: (_input: null) => Object.keys(process.env),
  refuse(message: string) {
    throw new ForgeError('invalid', message);
  },
  spinUntil(file: string) {
    while (!existsSync(file));
    return process.pid;
  },
  // One call that cannot be interrupted, with which a thread would take its process along.
  exhaustMemory: (_input: null) => JSON.parse(`[${'{},'.repeat(10_000_000)}0]`).length,
};

serveTasks(TASKS);
