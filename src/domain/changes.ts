import { count, oneLine, underWhich } from './text.ts';
import type { Alert, Change, Exposure } from './trust.ts';

const NAMED = 3;

/** More changes than this are read as an outline, and fewer as their diffs. */
const MAX_DIFFS = 3;

export const areMany = (changes: readonly Change[]): boolean => changes.length > MAX_DIFFS;

/** Many changes are one review. */
export const reviewsIn = (changes: readonly Change[]): number => (areMany(changes) ? 1 : changes.length);

/** Such as `the settings and 243 tools`, or `get_order, list_orders and 1 skill`. */
export function nameChanges(changes: readonly Change[]): string {
  const of = (wanted: Change['kind']): string[] =>
    changes.filter(({ kind }) => kind === wanted).map(({ name }) => oneLine(name));
  const [tools, skills] = [of('tool'), of('skill')];
  const parts = [
    ...(of('config').length > 0 ? ['the settings'] : []),
    ...(of('lock').length > 0 ? ['the lock file'] : []),
    ...(tools.length > NAMED ? [count(tools.length, 'tool')] : tools),
    ...(skills.length > 0 ? [count(skills.length, 'skill')] : []),
  ];
  return [parts.slice(0, -1).join(', '), parts.at(-1)].filter(Boolean).join(' and ');
}

/** In a fresh clone all of it is new, which is no cause for alarm. */
export function summarizeChanges(changes: readonly Change[]): string {
  const cautioned = changes.filter(({ caution }) => caution !== undefined);
  const summary = changes.every(({ before }) => before === '')
    ? `New here, and not used until you trust them: ${nameChanges(changes)}.`
    : `Not as you accepted them: ${nameChanges(changes)}.`;
  const widened = changes.filter(({ group }) => group === 'widened');
  return [
    summary,
    ...(widened.length > 0 ? [`May now do more: ${nameChanges(widened)}.`] : []),
    ...(cautioned.length > 0 ? [`Look closely at ${nameChanges(cautioned)}.`] : []),
  ].join(' ');
}

export function describeAlert({ tool, tools = [], worktree }: Alert): string {
  const open = tools.filter(({ resolvedAt }) => !resolvedAt);
  const where = worktree === undefined ? '' : ` in ${worktree}`;
  if (open.length < 2) return oneLine(`${tool} has changed${where}, and is quarantined.`);
  const grave = open.filter(({ change }) => change === 'widened' || change === 'unreadable').length;
  const verdict =
    grave > 0
      ? `${grave} of them may do more than before, or cannot be read`
      : 'None may do more than before';
  return oneLine(`${count(open.length, 'tool')} have changed${where}, and are quarantined. ${verdict}.`);
}

/** Picks out the states of an alert that are worth telling: its first, and one in which it became critical. */
export function alertNews(): (alert: Alert) => boolean {
  const told = new Map<string, Alert['severity']>();
  return ({ id, severity, resolvedAt }) => {
    const before = told.get(id);
    if (resolvedAt) told.delete(id);
    else told.set(id, severity);
    return !resolvedAt && (before === undefined || (before !== severity && severity === 'CRITICAL'));
  };
}

export function describeExposure(exposure: Exposure): string {
  return oneLine(
    `${exposure.isCommand ? 'The command ' : ''}${exposure.origin} ${whatItGets(exposure, 'your ')}.`,
  );
}

/** Such as `gets SHOP_TOKEN`. */
export function whatItGets({ origin, secrets, issuer, isIssuer, profile }: Exposure, whose = ''): string {
  const at = issuer === origin ? '' : ` at ${issuer || 'the issuer that it names'}`;
  const gets = [
    ...(secrets.length > 0 ? [whose + secrets.join(', ')] : []),
    ...(issuer === undefined ? [] : [`the token of your sign-in${at}`]),
  ].join(' and ');
  const what = isIssuer ? `signs you in${gets && `, and gets ${gets}`}` : `gets ${gets || 'no secret'}`;
  return what + underWhich({ profile });
}

/** The button for changes that accept nothing new, and so need no reading first. Undefined for any others. */
export function repairLabelOf(changes: readonly Change[]): string | undefined {
  if (changes.some(({ problem }) => problem !== undefined)) return undefined;
  if (changes.every(({ kind }) => kind === 'lock')) return 'Repair';
  return changes.every(({ isReturning }) => isReturning) ? 'Bring Back' : undefined;
}

/** What a person is told once they have accepted these changes. */
export function describeTrusted(changes: readonly Change[]): string {
  if (!repairLabelOf(changes)) return `Trusted ${nameChanges(changes)}.`;
  return changes[0]?.kind === 'lock'
    ? 'Repaired the lock file. Commit it.'
    : `Brought back ${nameChanges(changes)}.`;
}
