// The work as something that the gateway can call, before anyone has accepted it.
import type { Caller } from '../../domain/caller.ts';
import type { JsonObject } from '../../domain/json.ts';
import { DEFAULT_PROFILE } from '../../domain/profile.ts';
import { highestRisk } from '../../domain/risk.ts';
import { withRequests, type Tool } from '../../domain/tool.ts';
import { validate } from '../../gateway/preflight.ts';
import { isToolResult } from '../../gateway/result.ts';
import { Assessor } from '../../gateway/risk.ts';
import { isScript, type CallContext, type GatewayTool, type Plan, type Script } from '../../gateway/tool.ts';
import { kindOf, rateByOperation, type OperationRating } from '../../kinds/index.ts';
import { define } from '../../registry/fingerprint.ts';
import { Recorder } from '../../replay/record.ts';
import { isSameOperation, promotedEntries } from '../nearest.ts';
import { currentTrial } from '../session.ts';
import type { LoadedSessionContext } from '../session-context.ts';
import { concludeTrial, keepTrial } from './conclude.ts';
import { Reads } from './reads.ts';
import { keepAsTest } from './tests.ts';

export const TRIAL_SCOPE = 'trial:';
/** The trial of a script whose writes are not sent. */
export const DRY_RUN_SCOPE = 'dry-run:';

export interface TrialOptions {
  readonly sends: boolean;
  /** The name under which it is kept as a test. */
  readonly test?: string;
}

/** A success is stored as the session's trial, even if nobody still waits. A script sends its writes only with `sends`. */
export function trialTool(context: LoadedSessionContext, { sends, test }: TrialOptions): GatewayTool {
  const { workshop, session, snapshot, work } = context;
  const { tool, ratings } = asTried(context);
  const { isScripted, isRecordable } = kindOf(tool);
  // A plan is sent after an approval, when its reads are gone. The test of its dry run stands.
  const sendsPlan = isScripted && sends && workshop.toolOf(define(tool)).effect !== 'read';
  const recorded = isRecordable && !sendsPlan ? { recorder: new Recorder(sends), name: test } : undefined;
  const candidate = workshop.toolOf(define(tool), { tape: recorded?.recorder });
  const isDryRun = isScripted === true && candidate.effect !== 'read' && !sends;
  const made = ratings.filter((one) => !isDryRun || kindOf(one.tool).effect(() => one.risk) === 'read');

  const promoted = promotedEntries(snapshot).map(({ definition }) => definition.tool);
  const unasked = made
    .map((one) => one.tool)
    .filter((one) => !session.approvedRoutes.includes(routeOf(one, snapshot)))
    .filter((one) => !promoted.some((other) => isSameOperation(other, one)));
  const labels = new Set(
    unasked.map((one) => kindOf(one).target).map((one) => `${one.method} ${one.endpoint}`),
  );
  const mustAsk =
    labels.size === 0
      ? undefined
      : `This is the session's first trial of ${[...labels].join(', ')}, which no promoted tool covers.`;
  const onStart = async ({ approvedBy }: CallContext): Promise<void> => {
    recorded?.recorder.rewind();
    // A script that sends may have been asked about one of its reads only.
    if (approvedBy === undefined || (isScripted && !isDryRun && candidate.effect !== 'read')) return;
    await workshop.sessions.change(session.id, ({ approvedRoutes }) => ({
      approvedRoutes: [...new Set([...approvedRoutes, ...unasked.map((one) => routeOf(one, snapshot))])],
    }));
  };

  const scope =
    (isDryRun ? DRY_RUN_SCOPE : TRIAL_SCOPE) + session.id + (test === undefined ? '' : `:${test}`);
  const risk = highestRisk('LOW', ...made.map((one) => one.risk), isDryRun ? undefined : work.tool.risk);
  // Where a person approves each call, they were shown one request. A script's reads are approved for its whole run.
  const mayProbe = (caller: Caller): boolean =>
    isScripted === true ||
    !new Assessor('').weigh(
      { name: tool.name, risk, unaccepted: { kind: 'trial', scope } },
      caller,
      snapshot.config,
    ).approvalRequired;
  return {
    ...candidate,
    effect: isDryRun ? 'read' : candidate.effect,
    risk,
    unaccepted: { kind: 'trial', scope, mustAsk },
    async plan(args, caller) {
      const plan = await candidate.plan(args, caller);
      const tried = {
        context,
        args,
        reads: new Reads(work.tool, args, mayProbe(caller), currentTrial(context)?.pageArguments),
        isDryRun,
        recorded,
        isWrite: candidate.effect !== 'read',
      };
      if (isScript(plan))
        return {
          ...watchScript(plan, ratings, tried.reads),
          trial: { isDryRun, onStart, onResult: (result, steps) => concludeTrial(tried, result, steps) },
        };
      const watched = tried.reads.watch(work.tool, args, plan);
      return {
        ...plan,
        firstPage: undefined,
        async run(callContext) {
          await onStart(callContext);
          const result = (await watched.firstPage?.(callContext))?.execution ?? (await plan.run(callContext));
          if (isToolResult(result) || result.outcome !== 'ok') return result;
          return concludeTrial(
            tried,
            result,
            tried.isWrite ? [{ toolName: tool.name, request: plan.describe() }] : [],
          );
        },
      };
    },
  };
}

/** A route that was allowed in one environment is asked about again in another. */
function routeOf(tool: Tool, { profile }: LoadedSessionContext['snapshot']): string {
  const { api, method, endpoint } = kindOf(tool).target;
  return `${profile === DEFAULT_PROFILE ? '' : `${profile}:`}${api} ${method} ${endpoint}`;
}

/** Each request gets the level that a trial of it alone would, and its reads are noted. */
function watchScript(script: Script, ratings: readonly OperationRating[], reads: Reads): Script {
  const find = async (name: string): Promise<GatewayTool | undefined> => {
    const request = await script.tools.find(name);
    const rating = ratings.find(({ tool }) => tool.name === name);
    if (!request || !rating) return undefined;
    const plan = async (args: JsonObject, caller: Caller): Promise<Plan | Script> => {
      const planned = await request.plan(args, caller);
      return isScript(planned) ? planned : reads.watch(rating.tool, args, planned);
    };
    return { ...request, risk: highestRisk(rating.risk, request.risk), plan };
  };
  return { ...script, tools: { ...script.tools, find } };
}

/** Shows the request that a call would send, and sends nothing. For a write, that counts as its trial. */
export async function dryRun(
  context: LoadedSessionContext,
  args: JsonObject,
  caller: Caller,
  test?: string,
): Promise<{ request: string; test?: string }> {
  const candidate = context.workshop.toolOf(define(asTried(context).tool));
  const values = await validate(candidate, args);
  const plan = await candidate.plan(values, caller);
  const request = plan.describe();
  const counts = currentTrial(context)?.kind !== 'call';
  if (counts) await keepTrial(context, { kind: 'dry run', arguments: values }, [{ request }]);
  if (isScript(plan) || !plan.outgoing || !(counts || test !== undefined)) return { request };
  const recorded = { recorder: new Recorder(), name: test };
  return { request, test: await keepAsTest(context, recorded, values, { unsent: [plan] }) };
}

/** An agent named the tool and wrote its file, so neither can lower what its operations get. */
function asTried({ snapshot, work, requests }: LoadedSessionContext): {
  tool: Tool;
  ratings: OperationRating[];
} {
  const ratings = requests.map(({ tool, draft }) => rateByOperation(tool, snapshot, draft?.tool));
  const tools = ratings.map(({ tool }) => tool);
  return {
    tool: kindOf(work.tool).isScripted ? withRequests(work.tool, tools) : (tools[0] ?? work.tool),
    ratings,
  };
}
