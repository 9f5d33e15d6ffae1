// How a session begins: by an agent's forge_start and forge_choose, or by a person's click.
import type { ParsedInput } from '../domain/control/operations.ts';
import { ForgeError } from '../domain/errors.ts';
import { isSame } from '../domain/json.ts';
import { labelOf, routeKey, type Route } from '../domain/operation.ts';
import { highestRisk, type RiskLevel } from '../domain/risk.ts';
import { AdvisedError } from '../domain/stage.ts';
import { didYouMean, oneLine, shorten } from '../domain/text.ts';
import { freeToolName, isSameTarget, requestsOf, withRequests, type Tool } from '../domain/tool.ts';
import type { Draft } from '../kinds/http/draft.ts';
import { isPageParameter, kindOf, rateByOperation, type Ratings } from '../kinds/index.ts';
import { editArguments } from './edits.ts';
import { SHOWN_CALL_LENGTH, SHOWN_TEXT_LENGTH } from './limits.ts';
import { isSameOperation } from './nearest.ts';
import type { KnownOperation } from './operations.ts';
import { saveWork } from './save.ts';
import type { WorkshopSession } from './session.ts';
import type { SessionContext } from './session-context.ts';
import { diagnoseName, isRevision, readWork } from './work-files.ts';
import type { Workshop } from './workshop.ts';

/** The lock that serialises clicks which have no session yet. */
export const BEGINNING = 'beginning';

/** A goal counts as the person's own words, and a spec's author writes its paths. */
const PLAIN_PATH = /^[\w/{}.:~$-]{1,200}$/;

const EMPTY_SCRIPT = 'export default async function (args, { tools, plan }) {}\n';

/** `revise` names a tool that exists. */
export async function startSession(
  workshop: Workshop,
  goal: string,
  revise?: string,
): Promise<WorkshopSession> {
  return workshop.sessions.start({
    goal: workshop.secrets.scrub(goal),
    ...(revise ? await adopt(workshop, revise) : {}),
  });
}

async function adopt({ registry, sessions }: Workshop, name: string): Promise<Partial<WorkshopSession>> {
  const snapshot = await registry.refresh();
  const work = readWork(registry.root, snapshot, name);
  if (!work)
    throw new ForgeError(
      'not_found',
      `There is no tool "${name}".${didYouMean(name, [...snapshot.entries.keys()])}`,
    );
  const other = await sessions.sessionOfTool(name);
  if (other) {
    throw new AdvisedError('conflict', {
      message: `The session ${other.id} is already working on ${name}.`,
      advice: 'Take it up with forge_status, or end it with forge_drop.',
    });
  }
  const hadRevision = isRevision(name, snapshot) && snapshot.files.revisions.has(name);
  return {
    work,
    isAdopted: true,
    hadRevision,
    route: kindOf(work.tool).editor?.operation,
  };
}

export async function chooseOperation(
  workshop: Workshop,
  session: WorkshopSession,
  operation: KnownOperation,
): Promise<WorkshopSession> {
  const { api, method, endpoint } = operation;
  await workshop.queue.remove(operation);
  return beginAgain(workshop, session, operation.drafter.draft(operation).tool, { api, method, endpoint });
}

/** Makes the session's tool a script, with a request for each operation. A request that it has already stays as it is. */
export async function chooseOperations(
  context: SessionContext,
  operations: readonly KnownOperation[],
): Promise<WorkshopSession> {
  const { workshop, session, snapshot, work } = context;
  const isWritten = work !== undefined && (session.hasFiles || session.isAdopted);
  const drafts = await Promise.all(
    operations.map((operation) =>
      withFixedOf(isWritten ? work.tool : undefined, operation.drafter.draft(operation)),
    ),
  );
  const kept = work && (isWritten || session.origin) ? requestsOf(work.tool) : [];
  const names = new Set(kept.map(({ name }) => name));
  const requests = drafts.flatMap((draft) => {
    const { target } = kindOf(draft);
    const own = kept.filter((one) => isSameTarget(kindOf(one).target, target));
    if (own.length > 0) return own;
    const name = freeToolName(draft.name, (one) => !names.has(one));
    names.add(name);
    return { ...draft, name, description: oneLine(draft.description, SHOWN_TEXT_LENGTH) };
  });
  // No choice of operations takes away a request that goes to another server.
  const relayed = kept.filter((one) => kindOf(one).operations.length === 0);
  for (const operation of operations) await workshop.queue.remove(operation);

  if (!isWritten) return beginScript(workshop, session, requests, drafts);
  const risk = riskOf(drafts, snapshot);
  // A single request's "select" was for the API's reply, which the script now gets.
  const { response: _response, ...unshaped } = work.tool;
  const tool = kindOf(work.tool).isScripted ? work.tool : { ...unshaped, script: EMPTY_SCRIPT };
  const revised = withRequests({ ...tool, risk: highestRisk(risk, tool.risk ?? 'CRITICAL') }, [
    ...requests,
    ...relayed,
  ]);
  await saveWork(context, { ...work, tool: revised });
  return workshop.sessions.change(session.id, { route: undefined });
}

/** A tool of one request that becomes a script still sends what it fixed, except for what would end its paging. */
async function withFixedOf(single: Tool | undefined, draft: Draft): Promise<Tool> {
  const fixedOf = (tool: Tool): readonly { name: string; value: unknown }[] =>
    kindOf(tool).editor?.fixedValues() ?? [];
  if (!single || !isSameOperation(single, draft.tool)) return draft.tool;
  const edits = fixedOf(single)
    .filter((one) => !isPageParameter(one.name) && !fixedOf(draft.tool).some((other) => isSame(one, other)))
    .map(({ name, value }) => ({ name, fix: value }));
  return editArguments(draft.tool, edits, draft);
}

/** A script tool that has yet to be written. It takes its risk and its tags from the `drafts` of its operations. */
export function beginScript(
  workshop: Workshop,
  session: WorkshopSession,
  requests: readonly Tool[],
  drafts: readonly Tool[],
): Promise<WorkshopSession> {
  const tags = [...new Set(drafts.flatMap((draft) => draft.tags ?? []))];
  const tool = {
    name: 'new_tool',
    description: '',
    ...(tags.length > 0 && { tags }),
    risk: riskOf(drafts, workshop.registry.current),
  };
  return beginAgain(workshop, session, withRequests({ ...tool, script: EMPTY_SCRIPT }, requests));
}

function riskOf(drafts: readonly Tool[], ratings: Ratings): RiskLevel {
  return highestRisk('LOW', ...drafts.map((draft) => rateByOperation(draft, ratings, draft).risk));
}

/** What was said of other operations does not hold for these. */
async function beginAgain(
  workshop: Workshop,
  session: WorkshopSession,
  tool: Tool,
  route?: Route,
): Promise<WorkshopSession> {
  const snapshot = await workshop.registry.refresh();
  const name = freeToolName(tool.name, (one) => !diagnoseName(one, { ...session, route }, snapshot));
  return workshop.sessions.change(session.id, {
    route,
    work: { tool: { ...tool, name }, verifiers: [] },
    stage: 'orient',
    proposal: undefined,
    answers: {},
    skipped: [],
  });
}

/** A second click takes up the session of the first. */
export async function sessionForOperation(workshop: Workshop, route: Route): Promise<WorkshopSession> {
  const { sessions } = workshop;
  const operation = (await workshop.operations()).named(labelOf(route), route.api);
  return sessions.inTurn(BEGINNING, async () => {
    const begun = (await sessions.unfinished()).find(
      (one) => !one.isAdopted && one.route && routeKey(one.route) === routeKey(operation),
    );
    // The change makes it the latest, which the sidebar shows.
    if (begun) return sessions.change(begun.id, {});
    const label = PLAIN_PATH.test(operation.endpoint) ? labelOf(operation) : 'the chosen operation';
    const session = await startSession(workshop, `A tool for ${label}`);
    return chooseOperation(workshop, session, operation);
  });
}

/** The session that works on the tool, begun if there is none. Only a person can show it a row of the log. */
export async function sessionForRevision(
  workshop: Workshop,
  { tool, goal, call }: ParsedInput<'workshop.revise'>,
): Promise<WorkshopSession> {
  const { sessions } = workshop;
  const failedCall = call === undefined ? undefined : await loggedCall(workshop, tool, call);
  const usualGoal = failedCall ? `Fix ${tool}, after a call that went wrong` : `Improve ${tool}`;
  return sessions.inTurn(BEGINNING, async () => {
    const { id } =
      (await sessions.sessionOfTool(tool)) ?? (await startSession(workshop, goal ?? usualGoal, tool));
    return sessions.change(id, failedCall ? { failedCall } : {});
  });
}

async function loggedCall(
  { registry }: Workshop,
  tool: string,
  id: number,
): Promise<WorkshopSession['failedCall']> {
  const [row] = await registry.store.calls.list({ tool, before: id + 1, limit: 1 });
  if (row?.id !== id) throw new ForgeError('not_found', `The log has no call ${id} of ${tool}.`);
  const [input, output, error] = [row.input_json, row.output_json, row.error].map(
    (part) => part && shorten(part, SHOWN_CALL_LENGTH),
  );
  return { outcome: row.outcome, status: row.status_code, input, output, error };
}
