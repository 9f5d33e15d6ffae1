import { nameChanges, repairLabelOf } from '../../domain/changes.ts';
import type { Change } from '../../domain/trust.ts';
import type { ServedFolder } from '../served-folder.ts';
import type { Documents } from '../ui/documents.ts';
import { notify } from '../ui/notify.ts';
import type { ShownChanges } from './review.ts';

/** Offers one click for what git did and that needs no reading. Returns the other changes. */
export function offerRepairs(
  folder: ServedFolder,
  documents: Documents<ShownChanges>,
  fresh: readonly Change[],
): Change[] {
  for (const kind of ['lock', 'tool']) {
    const changes = fresh.filter((change) => change.kind === kind && repairLabelOf([change]));
    const [first, label] = [changes[0], repairLabelOf(changes)];
    if (!first || !label) continue;
    const subject =
      kind === 'lock'
        ? `${first.file} needs a repair.`
        : `${nameChanges(changes)} ${changes.length > 1 ? `are not served. Such as ${first.name}:` : 'is not served.'}`;
    notify('warning', `${folder.qualify('Forge')}: ${subject} ${first.summary}`, {
      [label]: async () => (await import('./review.ts')).trust({ folder, changes, exposures: [] }, documents),
      'Show Changes': async () =>
        (await import('./review.ts')).review(
          folder,
          documents,
          changes.map(({ file }) => file),
        ),
    });
  }
  return fresh.filter((change) => !repairLabelOf([change]));
}
