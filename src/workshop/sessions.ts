import { randomBytes } from 'node:crypto';
import { ForgeError } from '../domain/errors.ts';
import { routeKey, routeSchema, type Route } from '../domain/operation.ts';
import { AdvisedError } from '../domain/stage.ts';
import { compareText } from '../domain/text.ts';
import type { Collection, Store } from '../store/store.ts';
import { MAX_FINISHED_SESSIONS, MAX_OPEN_SESSIONS, MAX_QUEUE } from './limits.ts';
import { sessionSchema, type WorkshopSession } from './session.ts';

export class WorkshopSessions {
  readonly records: Collection<WorkshopSession>;
  private readonly turns = new Map<string, Promise<unknown>>();

  /** A session works on one checkout's files, so each worktree has its own. */
  constructor(
    private readonly store: Store,
    worktree?: string,
  ) {
    const name = worktree === undefined ? 'workshop_sessions' : `workshop_sessions ${worktree}`;
    this.records = store.collection(name, sessionSchema);
  }

  /** The latest first. */
  async unfinished(): Promise<WorkshopSession[]> {
    const open = (await this.records.list()).filter(({ status }) => status === 'open');
    return open.sort((a, b) => compareText(b.updatedAt, a.updatedAt));
  }

  async start(
    begun: Pick<WorkshopSession, 'goal' | 'route' | 'work' | 'isAdopted' | 'hadRevision'>,
  ): Promise<WorkshopSession> {
    if ((await this.unfinished()).length >= MAX_OPEN_SESSIONS) {
      throw new AdvisedError('conflict', {
        message: `${MAX_OPEN_SESSIONS} sessions are unfinished.`,
        advice: 'List them with forge_status, then finish one, or end it with forge_drop.',
      });
    }
    await this.forgetOldest();
    const id = randomBytes(4).toString('hex');
    // A tool that exists has its operation, which is all that orient asks for.
    const stage = begun.isAdopted ? 'report' : 'orient';
    const session = sessionSchema.parse({ ...begun, id, stage, status: 'open', updatedAt: now() });
    await this.records.put(id, session);
    return session;
  }

  async get(id: string): Promise<WorkshopSession> {
    const session = await this.records.get(id);
    if (session) return session;
    throw new AdvisedError('not_found', {
      message: 'There is no such session.',
      advice: 'forge_status, without arguments, lists the open ones.',
    });
  }

  async getOpen(id: string): Promise<WorkshopSession> {
    const session = await this.get(id);
    if (session.status === 'open') return session;
    throw new AdvisedError('conflict', {
      message: `This session is over: its tool was ${session.status}.`,
      advice: 'Begin another with forge_start.',
    });
  }

  async change(
    id: string,
    change: Partial<WorkshopSession> | ((current: WorkshopSession) => Partial<WorkshopSession>),
  ): Promise<WorkshopSession> {
    const changed = await this.records.update(
      id,
      (current) =>
        current && {
          ...current,
          ...(typeof change === 'function' ? change(current) : change),
          updatedAt: now(),
        },
    );
    return changed ?? this.get(id);
  }

  /** A model may send several calls at once. Each must see what the one before it did. */
  async inTurn<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.turns.get(id) ?? Promise.resolve()).then(work, work);
    this.turns.set(id, turn);
    try {
      return await turn;
    } finally {
      if (this.turns.get(id) === turn) this.turns.delete(id);
    }
  }

  /** The open session, other than this one, that works on the tool's files. */
  async sessionOfTool(name: string, besides?: WorkshopSession): Promise<WorkshopSession | undefined> {
    return (await this.unfinished()).find(
      ({ id, hasFiles, isAdopted, work }) =>
        id !== besides?.id && (hasFiles || isAdopted) && work?.tool.name === name,
    );
  }

  /** The API's reply is not kept past the session. */
  finish(
    id: string,
    end: Pick<WorkshopSession, 'status' | 'dropReason' | 'hasFiles'>,
  ): Promise<WorkshopSession> {
    return this.change(id, ({ trial, work }) => ({
      ...end,
      work: work && { ...work, tests: undefined },
      earlier: undefined,
      failedCall: undefined,
      trial: trial && { ...trial, arguments: {}, reply: undefined, plan: undefined },
      origin: undefined,
    }));
  }

  async forgetAll(): Promise<void> {
    await this.forget(await this.records.list());
  }

  private async forgetOldest(): Promise<void> {
    const finished = (await this.records.list()).filter(({ status }) => status !== 'open');
    await this.forget(finished.slice(0, -MAX_FINISHED_SESSIONS));
  }

  private async forget(sessions: readonly WorkshopSession[]): Promise<void> {
    for (const { id } of sessions) {
      await this.store.conversations.delete(id);
      await this.records.deleteMany([id]);
    }
  }
}

const now = (): string => new Date().toISOString();

/** Operations that wait to be forged, the oldest first. */
export class Queue {
  readonly records: Collection<Route>;

  constructor(store: Store) {
    this.records = store.collection('workshop_queue', routeSchema);
  }

  async add({ api, method, endpoint }: Route): Promise<void> {
    if ((await this.records.list()).length >= MAX_QUEUE) {
      throw new ForgeError('too_large', `The queue holds ${MAX_QUEUE} operations at most.`);
    }
    const route = { api, method, endpoint };
    await this.records.put(routeKey(route), route);
  }

  remove(route: Route): Promise<void> {
    return this.records.deleteMany([routeKey(route)]);
  }
}
