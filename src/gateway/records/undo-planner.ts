// An undo is a plan of its own, made anew from the kept values and the records as they are now. Making it sends no write.
import type { Caller } from '../../domain/caller.ts';
import type { Progress } from '../../domain/control/operations.ts';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import { valueAt } from '../../domain/parse-input.ts';
import type { Digests } from '../../domain/preview.ts';
import type { KeptCall, KeptValues, KeptWrite, Reversal, UndoPlan } from '../../domain/undo.ts';
import type { Decider } from '../../inbox/approvals.ts';
import { mayUse } from '../access.ts';
import { destinationOf, digestOf } from '../approval-request.ts';
import { startCall, type Call } from '../call.ts';
import { preflight } from '../preflight.ts';
import type { CallContext, GatewayTool, Plan, Write } from '../tool.ts';
import { editOf, recordAfter, wholeFields } from './edit.ts';
import { signatureOf, type Lookup, type Reading } from './finder.ts';
import { previewOf } from './previews.ts';
import { changedFields, digestsOf, isBookkeeping, isMasked, isPassing, nameFields, pick } from './record.ts';
import type { RecorderDeps } from './recorder.ts';
import { argumentsOf } from './reversal.ts';
import { seenOf } from './watch.ts';

export interface UndoPlannerDeps extends RecorderDeps {
  readonly isStillValid: (caller: Caller) => boolean;
}

export interface UndoRequest {
  readonly person: Decider;
  readonly signal: AbortSignal;
  readonly progress: (progress: Progress) => void;
}

export type State = KeptCall['states'][number];

/** A kept write, with its place among the states. */
export type Entry = KeptValues['writes'][number] & { readonly at: number; state: State };

export interface UndoStep {
  readonly entry: Entry;
  readonly write: Write;
  readonly shown: UndoPlan['steps'][number];
  readonly key: string;
  readonly address?: string;
  readonly seen?: Digests;
}

/** One making of the plan. Its reads and writes are one run in the log. */
export interface Planning {
  readonly call: KeptCall;
  readonly values: KeptValues;
  readonly runId: string;
  readonly request: UndoRequest;
  readonly steps: UndoStep[];
  readonly kept: KeptWrite[];
}

/** A record while the plan is made: as it was read, and as the steps so far would leave it. */
interface Followed {
  readonly reading: Reading;
  planned?: JsonObject;
}

const REASONS: Partial<Record<State, string>> = {
  undone: 'It was already undone.',
  incomplete: 'It was undone before, and the API did not take all of the earlier values.',
};
const GONE = 'Its record no longer exists.';
export const heldBy = ({ write }: Entry): string =>
  `Write ${write} stays and uses its record, so deleting that could remove more than this write made.`;

export const namesOf = ({ write, toolName, target }: Entry): Omit<KeptWrite, 'reason'> => ({
  write,
  toolName,
  target,
});

export class UndoPlanner {
  constructor(private readonly deps: UndoPlannerDeps) {}

  /** Fills in the steps and what is kept. Returns whether it read anything. */
  async plan(planning: Planning): Promise<boolean> {
    const { call, values, runId, request } = planning;
    const { finder } = this.deps;
    const entries = values.writes.map((write, at): Entry => ({
      ...write,
      at,
      state: call.states[at] ?? 'kept',
    }));
    const found = await Promise.all(entries.reverse().map((entry) => this.locate(entry, call.owner)));

    const records = new Map<string, Promise<Followed>>();
    for (const { entry, lookup } of found) {
      if (!lookup || REASONS[entry.state] || records.has(lookup.address)) continue;
      const reading = finder.read(lookup, { caller: call.owner, under: call, runId, signal: request.signal });
      records.set(
        lookup.address,
        reading.then((one) => ({ reading: one, planned: one.record })),
      );
    }
    // An undo that was cut off before its reply may have got through.
    for (const { entry, lookup } of found) {
      const wanted = entry.state === 'sent' && entry.reversal?.update?.wanted;
      const record = wanted && lookup && (await records.get(lookup.address))?.reading.record;
      if (wanted && record && changedFields(wanted, record).length === 0) entry.state = 'undone';
    }
    // What an earlier undo restored is Forge's own doing, and so is the time of that change.
    const expected = structuredClone(values.records);
    for (const { entry, lookup } of found) {
      const digests = lookup && expected[lookup.address];
      if (!digests || !REASONS[entry.state]) continue;
      const own = Object.keys(digests).filter((field) => !isBookkeeping(field, lookup.settable));
      expected[lookup.address] = { ...pick(digests, own), ...entry.reversal?.update?.wanted };
    }

    const staying: Entry[] = [];
    for (const { entry, tool, lookup, reason } of found) {
      const followed = lookup && (await records.get(lookup.address));
      const holder = staying.find(({ holds }) => holds?.includes(entry.write));
      const step =
        REASONS[entry.state] ??
        reason ??
        (holder && heldBy(holder)) ??
        (tool && entry.reversal
          ? await this.stepOf(
              planning,
              entry,
              entry.reversal,
              tool,
              lookup && followed && { lookup, followed, expected: expected[lookup.address] },
            )
          : `It cannot be undone: ${entry.obstacle}.`);
      if (typeof step === 'string') planning.kept.push({ ...namesOf(entry), reason: step });
      else planning.steps.push(step);
      if (typeof step === 'string' && step !== GONE && entry.state !== 'undone') staying.push(entry);
    }
    // A failure stops the rest, so a record at which an earlier undo failed must not hold up the others again.
    const failed = new Set(
      planning.steps.flatMap((step) => (step.entry.state !== 'undoable' ? (step.address ?? step.key) : [])),
    );
    const rank = (step: UndoStep): number => Number(failed.has(step.address ?? step.key));
    planning.steps.sort((a, b) => rank(a) - rank(b));
    return records.size > 0;
  }

  private async locate(
    entry: Entry,
    owner: Caller,
  ): Promise<{ entry: Entry; tool?: GatewayTool; lookup?: Lookup; reason?: string }> {
    const { finder, isStillValid } = this.deps;
    const { reversal } = entry;
    if (!reversal) return { entry };
    if (!isStillValid(owner))
      return { entry, reason: `The key of ${owner.name} was revoked, and an undo uses its credential.` };
    const tool = await finder.served(reversal.toolName);
    if (!tool || !mayUse(owner, tool)) return { entry, reason: `${reversal.toolName} is no longer served.` };
    if (signatureOf(tool) !== reversal.signature) return { entry, reason: `${tool.name} has changed since.` };
    const lookup = await finder.lookupOf({ tool, args: reversal.args }, owner);
    return typeof lookup === 'object' ? { entry, tool, lookup } : { entry, tool };
  }

  /** The step that reverses one write, or a sentence on why that write stays. */
  private async stepOf(
    planning: Planning,
    entry: Entry,
    reversal: Reversal,
    tool: GatewayTool,
    known?: { lookup: Lookup; followed: Followed; expected?: Digests },
  ): Promise<UndoStep | string> {
    const { secrets } = this.deps;
    const { update } = reversal;
    if (!known && (update || entry.known))
      return 'Forge can no longer read its record, to tell whether that has changed.';
    if (!known && entry.state === 'sent')
      return 'An earlier undo of it was not confirmed, so it is not sent again.';
    const write = { tool, args: argumentsOf(reversal, known?.followed.planned ?? {}) };
    if (update && Object.values(update.paths).some((path) => isMasked(valueAt(write.args, path))))
      return 'It would need a value that is masked.';
    // Before the record is judged, since another account may not even see it.
    const elsewhere = await this.diagnoseRoute(planning, write, entry);
    if (elsewhere) return elsewhere;
    let preview = {};
    let seen: Digests | undefined;
    if (known) {
      const { lookup, followed, expected } = known;
      const { record, fault, isGone } = followed.reading;
      if (isGone || (record && !followed.planned)) return GONE;
      if (!record || !followed.planned) return `Forge could not check its record: ${fault}.`;
      if (!expected)
        return 'Another tool now reads its record, so Forge cannot tell whether that has changed.';
      const edit = update && editOf(write, lookup, record);
      const fields = edit
        ? edit.fields.map(({ key }) => key).filter((key) => key in update.earlier || !isBookkeeping(key))
        : Object.keys({ ...record, ...(entry.known === 'read' && expected) }).filter(
            (key) =>
              !isPassing(key, lookup.settable) &&
              (key in expected || (entry.known === 'read' && !isBookkeeping(key, lookup.settable))),
          );
      const was = { ...digestsOf({}, fields), ...pick(expected, fields) };
      const changed = changedFields(was, record, edit && wholeFields(edit));
      if (changed.length > 0) return `Its record has changed since, in ${nameFields(changed)}.`;
      const overwritten = update ? changedFields(update.wrote, followed.planned) : [];
      if (overwritten.length > 0)
        return `A later write that stays has changed ${nameFields(overwritten)} again.`;
      preview = previewOf(write, lookup, followed.planned, secrets);
      seen = { ...seenOf(write, lookup, record), ...(edit && digestsOf(record, fields)) };
    }

    try {
      const { call, plan } = await this.prepare(planning, write);
      const shown = {
        write: entry.write,
        toolName: tool.name,
        params: call.args,
        request: secrets.scrubForApprover(plan.describe()).text,
        riskLevel: call.verdict.assessment.level,
        target: entry.target,
        ...preview,
      };
      if (known?.followed.planned)
        known.followed.planned = update && recordAfter(editOf(write, known.lookup, known.followed.planned));
      return { entry, write, shown, seen, address: known?.lookup.address, key: keyOf(entry, call, plan) };
    } catch (error) {
      return secrets.scrub(messageOf(error));
    }
  }

  private async diagnoseRoute(
    planning: Planning,
    write: Write,
    { account, destination }: Entry,
  ): Promise<string | undefined> {
    try {
      const { plan } = await this.prepare(planning, write);
      if (destination !== undefined && destination !== destinationOf(plan))
        return 'It was sent to another address than its API has now.';
      return account === undefined || plan.account?.id === account
        ? undefined
        : 'It was sent by another account than the one that is signed in now.';
    } catch (error) {
      // Arguments that lack the record are explained with it.
      if (!(error instanceof ForgeError) || error.diagnostic.code !== 'unauthorized') return undefined;
      return error.diagnostic.message;
    }
  }

  async prepare(planning: Planning, { tool, args }: Write): Promise<{ call: Call; plan: Plan }> {
    const { assessor, config } = this.deps;
    const script = { runId: planning.runId, part: 'write' as const, allows: () => false, onEnd() {} };
    const context = { ...contextOf(planning), script };
    const verdict = assessor.weigh(tool, context.caller, config());
    const call = startCall({ tool, args, context, config: config(), verdict, worktree: this.deps.worktree });
    const rated = await preflight(tool, call, this.deps);
    call.verdict = rated.verdict;
    return { call, plan: rated.plan };
  }
}

export function contextOf({ call, request }: Planning): CallContext {
  const { person, signal } = request;
  return {
    caller: call.owner,
    under: call,
    signal,
    timeoutSeconds: Infinity,
    progress() {},
    approvedBy: person.name,
  };
}

export const keyOf = ({ write }: Entry, { verdict }: Call, plan: Plan): string =>
  digestOf(`${write} ${verdict.assessment.level} ${plan.describe()}`).slice(0, 32);
