import type { Forge } from '../core/forge.ts';
import type { Person } from '../core/keyring.ts';
import type { Role } from '../domain/caller.ts';
import { whatItGets } from '../domain/changes.ts';
import type { OperationName, Output, ParsedInput, Progress } from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import type { Exposure } from '../domain/trust.ts';
import { inWorktree } from '../domain/worktree.ts';

export interface ControlRequest {
  readonly forge: Forge;
  readonly person: Person;
  /** Fires when the client has gone. */
  readonly signal: AbortSignal;
  readonly progress: (progress: Progress) => void;
  /** Asks the server to stop. */
  readonly stop: () => void;
}

export interface Handler<Name extends OperationName> {
  /** The lowest role that may use it. */
  readonly role: Role;
  readonly run: (input: ParsedInput<Name>, request: ControlRequest) => Promise<Output<Name>>;
}

export type Handlers<Operations> = { readonly [Name in keyof Operations & OperationName]: Handler<Name> };

/** Agents have terminals too, so while an editor is attached, what a command would grant is confirmed there. */
export async function confirmInEditor(
  { forge, person, signal, progress }: ControlRequest,
  message: string,
  detail: string,
  document?: string,
): Promise<void> {
  if (person.via !== 'command' || !forge.clients.hasEditor) return;
  progress({ message: 'Confirm this in the editor' });
  const { worktree } = forge.registry;
  const where = worktree === undefined ? '' : `The command was run${inWorktree(worktree)}.\n\n`;
  const { confirmed } = await forge.clients.ask(
    'confirm',
    { message, detail: where + detail, document },
    { signal, editor: forge.clients.editorOf(worktree) },
  );
  if (!confirmed)
    throw new ForgeError('forbidden', 'It was not confirmed in the editor, so nothing has changed.');
}

export function describeExposures(exposures: readonly Exposure[]): string[] {
  return exposures.map((exposure) => `${exposure.origin} ${whatItGets(exposure)}`);
}
