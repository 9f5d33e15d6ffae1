import { BY_SEARCH, type Evidence } from '../domain/evals.ts';
import { GOAL_EVIDENCE, type Promotion } from '../domain/promotion.ts';
import { count, oneLine } from '../domain/text.ts';
import { cautionsFromSpec } from '../drafting/wrapped.ts';
import { baseRating } from '../gateway/risk.ts';
import { kindOf } from '../kinds/index.ts';
import { evalHash } from '../registry/evidence.ts';
import { define } from '../registry/fingerprint.ts';
import { cautionsOf } from '../trust/review.ts';
import { changesForCallers } from './callers.ts';
import { currentRerun } from './evals/neighbours.ts';
import { stillSkipped } from './gates.ts';
import { currentTrial } from './session.ts';
import type { LoadedSessionContext } from './session-context.ts';
import { verifierProof, type VerifierProof } from './verifier-proof.ts';

/** Only what holds for the tool as it is now. */
export function evidenceOf(context: LoadedSessionContext): Evidence {
  const { session, work } = context;
  const { failures: _failures, ...score } = session.evalRun ?? { failures: [] };
  const isNotRun = session.evalRun?.model === BY_SEARCH && context.diagnostics.evals.length === 0;
  const isScoreFresh =
    'hash' in score &&
    score.model !== BY_SEARCH &&
    work.evals !== undefined &&
    score.hash === evalHash(work.tool, work.evals);
  const skipped = stillSkipped(context);
  const trial = currentTrial(context);
  return {
    goal: session.goal,
    skeptic: Object.values(session.answers),
    trial: trial?.faults?.length ? undefined : trial?.kind,
    evals: isScoreFresh ? score : undefined,
    evalsNotRun: isNotRun || undefined,
    verifiers:
      context.diagnostics.verifiers.length === 0 ? work.verifiers.map(({ name }) => name) : undefined,
    skipped: skipped.length > 0 ? skipped : undefined,
  };
}

export function warningsOf({ work: { tool, verifiers }, snapshot, specs }: LoadedSessionContext): string[] {
  return [
    ...cautionsOf(define(tool, verifiers), snapshot, (one, { risk }) => baseRating(one, risk).level),
    ...(specs ? cautionsFromSpec(tool, snapshot, specs) : []),
  ];
}

/** The evidence for a person to read. Code writes it; only the goal is the model's wording. */
export function evidenceDiagnostics(
  context: LoadedSessionContext,
  warnings: string[] = [],
): Promotion['evidence'] {
  const { tool } = context.work;
  const { goal = '', skeptic = [], trial, verifiers, skipped } = evidenceOf(context);
  const { isScripted, target } = kindOf(tool);
  const calls = isScripted
    ? `a script with ${count(context.requests.length, 'request')}`
    : `${target.method} ${target.endpoint}`;
  const { level } = baseRating(tool, context.snapshot.config.risk);
  const rerun = currentRerun(context);
  const callers = changesForCallers(context);
  const findings = {
    [GOAL_EVIDENCE]: oneLine(goal, 300),
    Calls: `${calls}, rated ${level}`,
    Warning: warnings.join(' ') || undefined,
    'Its callers': callers && oneLine(callers, 600),
    Skeptic: `${count(skeptic.length, 'challenge')} answered`,
    Trial:
      trial === undefined
        ? 'none'
        : trial === 'call'
          ? 'a real call succeeded'
          : 'a dry run; nothing was sent',
    Evals: evalsFinding(context),
    Neighbours:
      rerun?.neighbours.length && !rerun.isAdvice
        ? `${rerun.stolen.length} prompts stolen from ${rerun.neighbours.join(', ')}`
        : undefined,
    Verifiers: verifiers ? oneLine(verifiers.join(', '), 300) : 'none proved',
    'Skipped by a person': skipped?.join(', '),
  };
  return Object.entries(findings).flatMap(([name, finding]) =>
    finding === undefined ? [] : { name, finding },
  );
}

export function evidenceLines(context: LoadedSessionContext): string[] {
  return evidenceDiagnostics(context, warningsOf(context)).map(({ name, finding }) => `${name}: ${finding}`);
}

export function evalsFinding(context: LoadedSessionContext): string {
  const { evals, evalsNotRun } = evidenceOf(context);
  if (evalsNotRun) return 'not run, since there is no model';
  const { failedRuns } = context.session;
  const retries = failedRuns > 0 ? `, after ${count(failedRuns, 'run')} with failures` : '';
  return evals ? `${evals.passed} of ${evals.total} passed, judged by ${evals.model}${retries}` : 'none';
}

/** Nothing unless the verifiers meet their gate. */
export async function proofOf(context: LoadedSessionContext): Promise<VerifierProof | undefined> {
  return context.diagnostics.verifiers.length === 0 ? verifierProof(context) : undefined;
}

/** What the evidence does not show, in sentences. */
export function uncheckedOf(context: LoadedSessionContext, proof: VerifierProof | undefined): string[] {
  const { evals, skipped = [] } = evidenceOf(context);
  const trial = currentTrial(context);
  const missed = proof?.missed ?? [];
  return [
    !trial && 'It was not tried as it is now.',
    trial?.kind === 'dry run' && 'No write was sent, so the API may still refuse one.',
    ...(trial?.unchecked ?? []),
    !evals && 'No model was asked whether it would pick this tool.',
    !proof && 'No verifier was shown to catch a wrong answer.',
    missed.length > 0 && `No verifier catches ${missed.join(', or ')}.`,
    skipped.length > 0 && `A person skipped the gate of ${skipped.join(', ')}.`,
  ].filter((sentence) => sentence !== false);
}
