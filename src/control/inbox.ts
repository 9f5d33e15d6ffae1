import { factsOf, type StoredApproval } from '../domain/approval.ts';
import type { inboxOperations } from '../domain/control/inbox.ts';
import type { Output } from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import { boundValues, describeScope, grantCaveat } from '../domain/grant.ts';
import { highestRisk } from '../domain/risk.ts';
import { count, oneLine } from '../domain/text.ts';
import { checkDecision, shownApproval, type Decision } from '../inbox/approvals.ts';
import { coveredCalls, listGrants, revokeGrant } from '../inbox/grants.ts';
import { shownQuestion } from '../inbox/questions.ts';
import { askConsent, consentToApproval, type Consent } from './consent.ts';
import { confirmInEditor, type ControlRequest, type Handlers } from './handler.ts';

export const inboxHandlers: Handlers<typeof inboxOperations> = {
  'approvals.list': {
    role: 'viewer',
    run: async (_input, { forge }) => ({
      approvals: (await forge.pipeline.approvals.pending()).map(shownApproval),
    }),
  },
  'approvals.approve': {
    role: 'developer',
    async run({ id, ...terms }, request) {
      const decision = await confirmed([id], { status: 'APPROVED', ...terms }, request);
      const approval = await request.forge.pipeline.approvals.decide(id, request.person, decision);
      const covered = terms.grantMinutes === undefined ? undefined : await coveredBy([approval], request);
      return { success: true, approval: shownApproval(approval), covered };
    },
  },
  'approvals.deny': {
    role: 'developer',
    async run({ id, reason }, { forge, person }) {
      const approval = await forge.pipeline.approvals.decide(id, person, { status: 'DENIED', reason });
      return { success: true, approval: shownApproval(approval) };
    },
  },
  'approvals.decide': {
    role: 'developer',
    async run({ ids: given, ...terms }, request) {
      const ids = [...new Set(given)];
      const decision = await confirmed(ids, terms, request);
      const [decided, failed]: [StoredApproval[], Output<'approvals.decide'>['failed']] = [[], []];
      for (const id of ids) {
        try {
          decided.push(await request.forge.pipeline.approvals.decide(id, request.person, decision));
        } catch (error) {
          if (!(error instanceof ForgeError)) throw error;
          failed.push({ id, problem: error.diagnostic });
        }
      }
      const covered = terms.grantMinutes === undefined ? [] : await coveredBy(decided, request);
      return { success: failed.length === 0, approvals: decided.map(shownApproval), failed, covered };
    },
  },
  'grants.list': {
    role: 'viewer',
    run: async (_input, { forge }) => ({ grants: await listGrants(forge.store) }),
  },
  'grants.revoke': {
    role: 'developer',
    async run({ id }, { forge: { store }, person }) {
      await revokeGrant(store, id, person.name);
      return {};
    },
  },
  'questions.list': {
    role: 'viewer',
    run: async (_input, { forge }) => ({
      questions: (await forge.pipeline.questions.pending()).map(shownQuestion),
    }),
  },
  'questions.answer': {
    role: 'developer',
    async run({ id, answers }, request) {
      const { questions } = request.forge.pipeline;
      const open = await questions.records.get(id);
      if (open?.status === 'PENDING') {
        const lines = open.questions.map(({ question }, index) =>
          oneLine(`${question} ${JSON.stringify(answers[index])}`),
        );
        await confirmInEditor(request, 'Send these answers to the agent?', lines.join('\n'));
      }
      return {
        success: true,
        question: shownQuestion(await questions.answer(id, request.person.name, answers)),
      };
    },
  },
  'questions.cancel': {
    role: 'developer',
    async run({ id }, { forge, person }) {
      return {
        success: true,
        question: shownQuestion(await forge.pipeline.questions.dismiss(id, person.name)),
      };
    },
  },
};

/** Checks a decision for each of its calls before any is decided, and has an attached editor confirm it once. */
async function confirmed(
  ids: readonly string[],
  terms: Decision,
  request: ControlRequest,
): Promise<Decision> {
  const { forge, person } = request;
  const isApproval = terms.status === 'APPROVED';
  if (!isApproval && terms.grantMinutes !== undefined)
    throw new ForgeError('invalid', 'A denial gives no grant.', { fix: 'Leave out "grantMinutes".' });
  const { config } = forge.registry.current;
  const decision = isApproval ? { ...terms, allowOwn: config.approvals.allowOwn, under: config } : terms;
  const found = await Promise.all(ids.map((id) => forge.pipeline.approvals.records.get(id)));
  const waiting = found.flatMap((one) => (one?.status === 'PENDING' ? [one] : []));
  for (const approval of waiting) {
    try {
      checkDecision(approval, person, decision);
    } catch (error) {
      if (ids.length === 1 || !(error instanceof ForgeError)) throw error;
      const { code, message, fix } = error.diagnostic;
      throw new ForgeError(code, `None was decided, because of ${approval.toolName}. ${message}`, { fix });
    }
  }
  if (isApproval && waiting.length > 0)
    await askConsent(request, questionOf(waiting, decision), () => consentToAll(waiting, decision));
  return decision;
}

function questionOf(waiting: readonly StoredApproval[], { grantMinutes }: Decision): string {
  const [only] = waiting;
  const span = (what: string): string =>
    grantMinutes === undefined ? '' : `, and allow ${what} for ${grantMinutes} min`;
  if (only && waiting.length === 1) {
    const { subject, action } = factsOf(only);
    return `${action}${only.script ? ' of' : ''} ${subject} (${only.riskLevel})${span('it')}?`;
  }
  const level = highestRisk('LOW', ...waiting.map(({ riskLevel }) => riskLevel));
  return `Approve ${count(waiting.length, 'call')} (up to ${level})${span('their tools')}?`;
}

function consentToAll(waiting: readonly StoredApproval[], { grantMinutes, same }: Decision): Consent {
  const consents = waiting.map(consentToApproval);
  const grants = waiting.map(
    (one) => `The grant covers ${one.toolName} ${describeScope(boundValues(one, same))}.`,
  );
  const details = consents.map(({ detail }, index) =>
    waiting.length > 1 ? `Call ${index + 1} of ${waiting.length}: ${detail}` : detail,
  );
  return {
    detail: [
      ...(grantMinutes === undefined
        ? []
        : new Set([...grants, ...waiting.flatMap((one) => grantCaveat(one) ?? [])])),
      ...details,
    ].join('\n\n'),
    document: consents.flatMap(({ document }) => document ?? []).join('\n\n') || undefined,
  };
}

async function coveredBy(granted: readonly StoredApproval[], { forge }: ControlRequest): Promise<string[]> {
  return coveredCalls(forge.store, await forge.pipeline.approvals.pending(), granted);
}
