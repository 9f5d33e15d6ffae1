import { factsOf, type Approval } from '../../domain/approval.ts';
import { ForgeError } from '../../domain/errors.ts';
import { summarizePlan } from '../../domain/plan-summary.ts';
import { exactLines, scriptLines } from '../../domain/plan-text.ts';
import { fileLines, sectionLines, type Review } from '../../domain/promotion.ts';
import { effectLines } from '../../domain/preview-text.ts';
import type { Question } from '../../domain/question.ts';
import { oneLine, underWhich } from '../../domain/text.ts';
import { inWorktree } from '../../domain/worktree.ts';
import { warning } from '../output/diagnostics.ts';
import { next, quoted, timeLeft } from '../output/layout.ts';
import { RISK_PAINT, style } from '../output/streams.ts';

const SHORT_ID_LENGTH = 8;

export function shortId(id: string): string {
  return oneLine(id.slice(0, SHORT_ID_LENGTH));
}

/** The one item whose id starts with `prefix`, if any does. */
export function findByIdPrefix<Item extends { id: string }>(
  prefix: string,
  items: readonly Item[],
): Item | undefined {
  if (prefix === '')
    throw new ForgeError('invalid', 'The id is empty.', { fix: 'Give its first characters.' });
  const found = items.filter(({ id }) => id.startsWith(prefix));
  if (found.length <= 1) return found[0];
  const message = `"${prefix}" starts several ids: ${found.map(({ id }) => id).join(', ')}.`;
  throw new ForgeError('invalid', message, { fix: 'Give more of it.' });
}

/** All that a person needs to decide. Nothing is cut, since what is approved must have been seen. */
export function describeApproval(approval: Approval, { isExact = false } = {}): string[] {
  const { id, caller, riskLevel, expiresAt } = approval;
  const { subject, intent, reasons, warnings } = factsOf(approval);
  const headline = `${oneLine(caller)} ${oneLine(intent)} ${style.bold(oneLine(subject))}${underWhich(approval)}`;
  return [
    `${style.cyan(shortId(id))}  ${RISK_PAINT[riskLevel](riskLevel)}  ${headline}  ${expiry(expiresAt)}`,
    ...reasons.map((reason) => `  ${oneLine(reason)}`),
    ...(approval.script ? describeScript(approval, isExact) : describeCall(approval)),
    ...(approval.script ? [] : effectLines(approval).map((line) => `  ${line}`)),
    // Last, since after a long request only the end is on the screen.
    ...warnings.map((text) => `  ${warning(text)}`),
  ];
}

function describeCall({ kind, params, request, promotion }: Approval): string[] {
  if (promotion?.review) return describeReview(promotion.review);
  return [
    ...(Object.keys(params).length === 0 ? [] : ['  Arguments', ...quoted(JSON.stringify(params, null, 2))]),
    kind === 'promotion' ? '  Evidence' : '  Request',
    ...quoted(request.trimEnd()),
  ];
}

/** The files come first, so that what is in words is what stays on the screen. */
function describeReview({ sections, files }: Review): string[] {
  const lines = [
    ...fileLines(files, (path) => style.bold(path)),
    ...sectionLines(sections, (title, kind) => style.bold(kind === 'caution' ? style.yellow(title) : title)),
  ];
  return lines.map((line) => line && `  ${line}`);
}

function describeScript(approval: Approval, isExact: boolean): string[] {
  const plan = summarizePlan(approval);
  const exact = (): string[] =>
    isExact
      ? exactLines(approval)
      : [next(`approvals show ${shortId(approval.id)}`, 'see each exact request and the script')];
  const lines = [
    ...scriptLines(approval, (level) => RISK_PAINT[level](level)),
    ...(plan ? ['', ...effectLines(approval)] : []),
    // The riskiest writes came first, and may have left the screen.
    ...(plan ? ['', ...exact(), style.bold(`In all, ${plan.tally}`)] : []),
    oneLine(factsOf(approval).scope ?? ''),
  ];
  return lines.map((line) => line && `  ${line}`);
}

export function describeQuestion({ id, title, questions, caller, worktree, expiresAt }: Question): string[] {
  return [
    `${style.cyan(shortId(id))}  ${oneLine(caller)}${inWorktree(worktree)} asks: ${style.bold(oneLine(title))}  ${expiry(expiresAt)}`,
    ...questions.flatMap(({ question, type, options }) =>
      quoted(`${question} (${options?.length ? `${type}: ${options.join(', ')}` : type})`),
    ),
  ];
}

/** How an approval or a question ended. */
export function describeEnd({ id, status, decidedBy, reason }: Approval | Question): string {
  const by = decidedBy === undefined ? '' : ` by ${decidedBy}`;
  return oneLine(`${shortId(id)} ${status.toLowerCase()}${by}${reason ? `: ${reason}` : '.'}`);
}

function expiry(expiresAt: string): string {
  return style.dim(`${timeLeft(expiresAt)} left`);
}
