import type * as z from 'zod';
import type { Role } from '../domain/caller.ts';
import {
  operations,
  type OperationName,
  type Output,
  type ParsedInput,
} from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import { parseInput } from '../domain/parse-input.ts';
import { apiHandlers } from './apis.ts';
import { callHandlers } from './calls.ts';
import { doctorHandlers } from './doctor/doctor.ts';
import type { ControlRequest, Handler } from './handler.ts';
import { inboxHandlers } from './inbox.ts';
import { keyHandlers } from './keys.ts';
import { movedHandlers } from './moved.ts';
import { profileHandlers } from './profiles.ts';
import { builtinHandlers, serverHandlers } from './server.ts';
import { signInHandlers } from './sign-in.ts';
import { toolHandlers } from './tools.ts';
import { trustHandlers } from './trust.ts';
import { undoHandlers } from './undo.ts';

const servingHandlers = {
  ...serverHandlers,
  ...apiHandlers,
  ...builtinHandlers,
  ...doctorHandlers,
  ...toolHandlers,
  ...trustHandlers,
  ...callHandlers,
  ...inboxHandlers,
  ...undoHandlers,
  ...keyHandlers,
  ...movedHandlers,
  ...signInHandlers,
  ...profileHandlers,
};

type AllHandlers = { readonly [Name in OperationName]: Handler<Name> };

/** Serving tools never needs the workshop, so its code is loaded only when it is asked for. */
async function handlerOf<Name extends OperationName>(
  name: Name,
  { forge }: ControlRequest,
): Promise<Handler<Name>> {
  const serving: Partial<AllHandlers> = servingHandlers;
  const handler = serving[name];
  if (handler) return handler;
  if (forge.isReplica)
    throw new ForgeError(
      'not_found',
      "A team gateway has no workshop. Forge tools on a developer's own server.",
    );
  const [{ workshopHandlers }, { testHandlers }] = await Promise.all([
    import('./workshop.ts'),
    import('./tests.ts'),
  ]);
  const all: AllHandlers = { ...servingHandlers, ...workshopHandlers, ...testHandlers };
  return all[name];
}

const RANKS: Record<Role, number> = { viewer: 0, developer: 1, admin: 2 };

/** Every request to the control API ends here: HTTP, the REST routes, and a command's own process. */
export async function dispatch<Name extends OperationName>(
  name: Name,
  input: unknown,
  request: ControlRequest,
): Promise<Output<Name>> {
  const { role, run } = await handlerOf(name, request);
  const { person } = request;
  if (RANKS[person.role] < RANKS[role]) {
    throw new ForgeError('forbidden', `${person.name} is a ${person.role}, and this needs the role ${role}.`);
  }
  const schema: z.ZodType = operations[name].input;
  return run(parseInput(schema, input, 'The request') as ParsedInput<Name>, request);
}
