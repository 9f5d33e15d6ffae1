import { controlClient } from '../client/control.ts';
import type { FoundServer } from '../client/find.ts';
import type { Output } from '../domain/control/operations.ts';

/** What depends on a running server. Nothing does on one that cannot say, as without its store. */
export async function holderOf({ record }: FoundServer): Promise<Output<'status'>['heldBy']> {
  const status = controlClient(record.url, record.commandKey).call('status', {});
  return status.then(
    ({ heldBy }) => heldBy,
    () => undefined,
  );
}
