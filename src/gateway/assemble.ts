import { setMaxListeners } from 'node:events';
import type { CallRow, NewCallRow } from '../domain/call.ts';
import type { StoredApproval } from '../domain/approval.ts';
import type { Caller } from '../domain/caller.ts';
import type { Config } from '../domain/config.ts';
import type { Logger } from '../domain/logger.ts';
import type { Secrets } from '../domain/secrets.ts';
import { Approvals } from '../inbox/approvals.ts';
import { dropVoidGrants } from '../inbox/grants.ts';
import { Questions } from '../inbox/questions.ts';
import type { Store } from '../store/store.ts';
import { ApprovalStep } from './approval-step.ts';
import { ApprovedCalls, type WorktreeStates } from './approved-calls.ts';
import type { Call } from './call.ts';
import { Executor, Runner } from './executor.ts';
import { Gateway } from './gateway.ts';
import { LAST_ANSWERS_MS } from './limits.ts';
import { CHECKS, type Check, type PreflightDeps } from './preflight.ts';
import type { RateLimiter } from './rate-limit.ts';
import { RecordFinder, type FinderDeps } from './records/finder.ts';
import { KeptCalls } from './records/kept.ts';
import { Previews } from './records/previews.ts';
import { Recorder } from './records/recorder.ts';
import { Reversals } from './records/reversal.ts';
import { Undo } from './records/undo.ts';
import { Assessor } from './risk.ts';
import { planScript } from './scripts/script.ts';
import type { ToolSource } from './tool.ts';

export interface PipelineOptions {
  readonly store: Store;
  readonly tools: ToolSource;
  readonly config: () => Config;
  readonly secrets: Secrets;
  readonly logger: Logger;
  readonly projectId: string;
  readonly rateLimiter: RateLimiter;
  readonly isStillValid: (caller: Caller) => boolean;
  /** On a replica: resolves once the keys, tools and settings in memory are up to date. */
  readonly catchUp?: () => Promise<void>;
  /** False in a one-shot command on a team's store, which must leave the team's calls to its replicas. */
  readonly runsApprovedCalls: boolean;
  /** The git worktree whose tools it calls. Each checkout has a pipeline, and all have the one inbox in the store. */
  readonly worktree?: string;
  readonly worktrees?: WorktreeStates;
  /** Run after the gateway's own `CHECKS`. */
  readonly extraChecks?: readonly Check[];
}

/** The gateway, with the inbox that it waits on. */
export interface Pipeline {
  readonly gateway: Gateway;
  readonly approvals: Approvals;
  readonly questions: Questions;
  readonly approvalStep: ApprovalStep;
  readonly executor: Executor;
  readonly kept: KeptCalls;
  readonly undo: Undo;
  /** Fires when `stop` begins. */
  readonly stopping: AbortSignal;
  /** Expires, recovers and forgets. It runs at the start, and now and then. */
  sweep(): Promise<void>;
  /** Refuses new calls, answers the waiting ones, and gives the running ones so long to finish. */
  stop(graceMs: number): Promise<void>;
}

export function assemblePipeline(options: PipelineOptions): Pipeline {
  const { store, secrets, logger, runsApprovedCalls } = options;
  const stop = new AbortController();
  const stopping = stop.signal;

  const approvals = new Approvals(store, logger);
  const questions = new Questions(store, logger);
  const runner = new Runner();
  const admit = ({ tool, context }: Call): Promise<void> =>
    gateway.admit({ name: tool.name }, context.caller);
  const executor = new Executor({ log: store.calls, runner, secrets, logger, admit });
  const checks = [...CHECKS, ...(options.extraChecks ?? [])];
  const planOfScript: PreflightDeps['planScript'] = (...given) =>
    planScript({ ...shared, gateway, stopping }, ...given);
  const assessor = new Assessor(options.projectId);
  const shared = { ...options, checks, planScript: planOfScript, assessor, executor };
  const kept = new KeptCalls(store, options.config);
  const callTool: FinderDeps['callTool'] = (...given) => gateway.callTool(...given);
  const reading = { ...shared, callTool };
  const finder = new RecordFinder(reading);
  const records = {
    ...reading,
    approvals,
    stopping,
    kept,
    finder,
    reversals: new Reversals(reading, finder),
  };
  const previews = new Previews(records);
  const undo = new Undo(records);
  const recorderOf = (approval: StoredApproval, signal: AbortSignal): Recorder =>
    new Recorder(records, approval, signal);
  const approvedCalls = new ApprovedCalls({ ...shared, approvals, recorderOf });
  const approvalStep = new ApprovalStep({
    store,
    approvals,
    approvedCalls,
    executor,
    previews,
    secrets,
    stopping,
  });
  const gateway: Gateway = new Gateway({ ...shared, approval: approvalStep, stopping });
  setMaxListeners(0, stopping, approvedCalls.ended);
  if (runsApprovedCalls) approvals.onChange((approval) => approvedCalls.conclude(approval));

  return {
    gateway,
    approvals,
    questions,
    approvalStep,
    executor,
    kept,
    undo,
    stopping,
    async sweep() {
      await approvals.sweep(({ result }) => result !== undefined);
      await questions.sweep(({ status }) => status !== 'PENDING');
      if (!runsApprovedCalls) return;
      await approvedCalls.recover();
      await previews.sweep();
      await kept.sweep();
      await dropVoidGrants(store);
    },
    async stop(graceMs) {
      stop.abort();
      const drained = Promise.all([approvedCalls.drain(), previews.stop(), undo.drain()]).then(() =>
        gateway.drain(),
      );
      await atMost(graceMs, drained);
      runner.cutOff();
      await atMost(LAST_ANSWERS_MS, drained);
      approvedCalls.end();
      await atMost(LAST_ANSWERS_MS, gateway.drain());
      approvals.close();
      questions.close();
    },
  };
}

/** The same steps with no store, no limit and nobody to ask. It is only for tools that cannot reach anything. */
export function unattendedGateway(config: Config, secrets: Secrets): Gateway {
  const stopping = new AbortController().signal;
  const unlogged = async (row: NewCallRow): Promise<CallRow> => ({ ...row, id: 0 });
  const executor = new Executor({
    log: { append: unlogged, begin: unlogged, finish: async () => {} },
    runner: new Runner(),
    secrets,
    logger: { info() {}, warn() {}, error() {} },
    admit: async () => {},
  });
  const planOfScript: PreflightDeps['planScript'] = (...given) =>
    planScript({ ...shared, gateway }, ...given);
  const shared = {
    checks: CHECKS,
    planScript: planOfScript,
    assessor: new Assessor('test'),
    config: () => config,
    isStillValid: () => true,
    executor,
    secrets,
    stopping,
  };
  const gateway: Gateway = new Gateway({
    ...shared,
    tools: { find: async () => undefined, namesFor: () => [] },
    rateLimiter: { take: () => 0 },
    approval: {
      useGrant: async () => true,
      ask: () => Promise.reject(new TypeError('Nobody can be asked.')),
    },
  });
  return gateway;
}

async function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  let timer;
  await Promise.race([work, new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  clearTimeout(timer);
}
