import { Argument, Option } from 'commander';
import { areMany } from '../../domain/changes.ts';
import { ForgeError } from '../../domain/errors.ts';
import { count, didYouMean, grouped, oneLine } from '../../domain/text.ts';
import type { Change } from '../../domain/trust.ts';
import { defineCommand } from '../command.ts';
import { PROGRAM } from '../constants.ts';
import { warning } from '../output/diagnostics.ts';
import { done, next } from '../output/layout.ts';
import { nextToLogIn } from '../output/next-steps.ts';
import { print, tell } from '../output/streams.ts';
import { canPrompt, confirm } from '../prompts.ts';
import { offerEarlierState } from './take-over.ts';

export const trust = defineCommand<{ from?: string; fresh?: boolean; yes?: boolean; diff?: boolean }>({
  name: 'trust',
  summary: 'Review changed settings and tools, and accept them',
  details:
    'Many changes are shown as an outline, and those that you name as diffs. It also resolves a merge conflict in the lock file, and offers a moved folder its earlier state. Off a terminal and without --yes, it shows the changes and exits 1.',
  arguments: [new Argument('[names...]', 'only these tools, "config" or "lock" (default: every change)')],
  options: [
    new Option('-y, --yes', 'accept without asking'),
    new Option('--diff', 'show the whole diff of every change'),
    new Option('--from <path>', 'take over the state that the workspace had at this earlier path'),
    new Option('--fresh', 'do not offer the earlier state of a moved folder').conflicts('from'),
  ],
  examples: ['trust', 'trust get_order --yes'],
  async run({ session, words, options }) {
    const { yes = false, diff = false, json } = options;
    if (options.from !== undefined || (!options.fresh && words.length === 0))
      await offerEarlierState(session, options);
    const review = await session.call('review', { compare: true });
    const changes =
      words.length > 0 ? words.flatMap((name) => changesNamed(name, review.changes)) : review.changes;
    const exposures = changes.some(({ kind }) => kind === 'config') ? review.exposures : [];
    const report = (accepted: string[], lines: string[], failed: boolean, more = {}) => ({
      json: { accepted, changes, exposures, ...more },
      lines: () => lines,
      failed,
    });
    if (changes.length === 0) return report([], [done('Nothing has changed since it was accepted.')], false);

    const willAsk = !yes && canPrompt();
    if (willAsk || !json) {
      const { describeTrust } = await import('../output/changes.ts');
      const inFull = diff || words.length > 0;
      const isAbridged = !inFull && (areMany(changes) || changes.some(({ group }) => group === 'drafted'));
      const hint = `To read one in full: ${PROGRAM} trust <name>. To read all: ${PROGRAM} trust --diff`;
      (willAsk ? tell : print)([
        ...describeTrust(changes, exposures, inFull),
        '',
        ...(isAbridged ? [hint, ''] : []),
      ]);
    }

    const ids = [...new Set(changes.filter(({ problem }) => problem === undefined).map(({ id }) => id))];
    const undo = changes.some(({ restorable }) => restorable)
      ? [next('restore <name>', 'put back what was accepted')]
      : [];
    if (ids.length === 0) return report([], ['Nothing can be accepted as it stands.', ...undo], true);
    if (willAsk) {
      await session.release();
      const isAgreed = await confirm(`Accept ${count(ids.length, 'change')}${reminderOf(changes)}?`);
      if (!isAgreed) return report([], ['Nothing was accepted.', ...undo], true);
    } else if (!yes) {
      const again = next(['trust', ...words, '--yes'].join(' '), 'accept what is shown above');
      return report([], ['Nothing was accepted, since there is no terminal to ask on.', again], true);
    }

    const { accepted, issuers } = await session.call('trust', { ids });
    const left = changes.filter(({ problem }) => problem !== undefined).length;
    const lock = changes.find(({ id, kind }) => kind === 'lock' && ids.includes(id));
    const outcome = [
      done(`Accepted ${count(accepted.length, 'change')}.`),
      ...(lock ? [`Commit ${oneLine(lock.file)}, so that your teammates get the repair.`] : []),
    ];
    const found = (issuers ?? []).flatMap(({ server, issuer, problem }) =>
      issuer === undefined
        ? [warning(oneLine(problem ?? ''))]
        : [
            `The server "${server}" has the issuer ${oneLine(issuer)}.`,
            next(`login ${server}`, 'sign in there'),
          ],
    );
    if (left > 0)
      return report(
        accepted,
        [...outcome, ...found, `${count(left, 'change')} cannot be accepted.`, ...undo],
        true,
        { issuers },
      );
    const logins = exposures.some(({ isIssuer }) => isIssuer) ? await nextToLogIn(session) : [];
    const onward = logins.length > 0 ? logins : [next('tools', 'see what is served')];
    return report(accepted, [...outcome, ...found, ...onward], false, { issuers });
  },
});

/** After a long review, only its end is on the screen. */
function reminderOf(changes: readonly Change[]): string {
  const valid = changes.filter(({ problem }) => problem === undefined);
  const cautioned = valid.filter(({ caution }) => caution !== undefined).length;
  const widened = valid.filter(({ group }) => group === 'widened').length;
  const parts = [
    ...(cautioned > 0 ? [`${grouped(cautioned)} with a warning`] : []),
    ...(widened > 0 ? [`${grouped(widened)} that may do more than before`] : []),
  ];
  return parts.length > 0 ? ` (${parts.join(', ')})` : '';
}

/** The changes that a person means by a tool's name, a file, or "config". */
function changesNamed(wanted: string, changes: readonly Change[]): Change[] {
  const nameOf = ({ kind, name }: Change): string => (kind === 'config' ? kind : name);
  // Either of a script tool's files stands for both.
  const jsonOf = (file: string): string => file.replaceAll('\\', '/').replace(/\.js$/, '.json');
  const found = changes.filter(
    (change) => [nameOf(change), change.name].includes(wanted) || jsonOf(change.file) === jsonOf(wanted),
  );
  if (found.length > 0) return found;
  const guess = didYouMean(wanted, changes.map(nameOf));
  throw new ForgeError('not_found', `Nothing named "${wanted}" has changed.${guess}`, {
    fix: 'Run "forge-mcp trust" to see what has.',
  });
}

export const restore = defineCommand({
  name: 'restore',
  summary: 'Put back the accepted version of a changed tool or config',
  details: 'The edited file is kept in the state folder.',
  arguments: [new Argument('<names...>', 'the tools, or "config"')],
  examples: ['restore get_order', 'restore config'],
  async run({ session, words }) {
    const { changes } = await session.call('review', {});
    const restored: { name: string; file: string; keptAt: string }[] = [];
    for (const { id, name, file } of new Set(words.flatMap((word) => changesNamed(word, changes)))) {
      restored.push({ name, file, ...(await session.call('restore', { id })) });
    }
    const lines = (): string[] => [
      ...restored.flatMap(({ file, keptAt }) => [
        done(`Restored ${file}.`),
        `  The edited version is kept at ${oneLine(keptAt)}`,
      ]),
      next('tools', 'see what is served'),
    ];
    return { json: { restored }, lines };
  },
});
