import * as vscode from 'vscode';
import { reviewsIn } from '../../domain/changes.ts';
import type { ForgeEvent } from '../../domain/events.ts';
import { ServedFolder } from '../served-folder.ts';
import type { Source } from '../source.ts';

/** Counts one server's pending requests and changes. */
class ServerCount {
  requests = new Set<string>();
  /** The events received while the lists load: for each request, whether it is pending. */
  private heard: Map<string, boolean> | undefined;
  private changes = 0;
  private reviews = 0;
  private signIns = 0;
  private signInReads = 0;

  constructor(private readonly source: Source) {}

  get count(): number {
    return this.requests.size + this.changes + this.signIns;
  }

  async apply(event: ForgeEvent): Promise<void> {
    if (event.type === 'attached')
      await Promise.all([this.readRequests(), this.readChanges(), this.readSignIns()]);
    else if (event.type === 'changed' && event.what === 'workspace')
      await Promise.all([this.readChanges(), this.readSignIns()]);
    else if (event.type === 'changed' && event.what === 'signIns') await this.readSignIns();
    else if (event.type === 'approval' || event.type === 'question') {
      const { id, status } = event.type === 'approval' ? event.approval : event.question;
      this.heard?.set(id, status === 'PENDING');
      this.mark(id, status === 'PENDING');
    }
  }

  private mark(id: string, isPending: boolean): void {
    if (isPending) this.requests.add(id);
    else this.requests.delete(id);
  }

  private async readRequests(): Promise<void> {
    const heard = (this.heard = new Map<string, boolean>());
    const [{ approvals }, { questions }] = await Promise.all([
      this.source.call('approvals.list', {}),
      this.source.call('questions.list', {}),
    ]);
    if (heard !== this.heard) return;
    this.heard = undefined;
    this.requests = new Set([...approvals, ...questions].map(({ id }) => id));
    for (const [id, isPending] of heard) this.mark(id, isPending);
  }

  /** A team's gateway has a page of its own for them. */
  private async readSignIns(): Promise<void> {
    if (!(this.source instanceof ServedFolder)) return;
    const turn = ++this.signInReads;
    const { signIns } = await this.source.call('signIn.list', {});
    if (turn === this.signInReads) this.signIns = signIns.filter(({ neededSince }) => neededSince).length;
  }

  private async readChanges(): Promise<void> {
    const turn = ++this.reviews;
    const { changes } = await this.source.call('review', {});
    if (turn === this.reviews) this.changes = reviewsIn(changes);
  }
}

/** Counts what waits for the person on each server, whether or not the view was ever opened. */
export class WaitingCount implements vscode.Disposable {
  private readonly counters = new Map<Source, ServerCount>();
  private readonly changed = new vscode.EventEmitter<void>();

  readonly onDidChange = this.changed.event;

  get total(): number {
    const counters = [...this.counters.values()];
    // A repository's checkouts have the same requests.
    const requests = new Set(counters.flatMap((counter) => [...counter.requests]));
    return counters.reduce((sum, one) => sum + one.count - one.requests.size, requests.size);
  }

  of(source: Source): number {
    return this.counters.get(source)?.count ?? 0;
  }

  /** Counts for this source until what it returns is disposed of. */
  follow(source: Source): vscode.Disposable[] {
    const counter = new ServerCount(source);
    let reported = 0;
    this.counters.set(source, counter);
    return [
      source.onEvent(async (event) => {
        await counter.apply(event);
        if (counter.count === reported) return;
        reported = counter.count;
        this.changed.fire();
      }),
      new vscode.Disposable(() => {
        this.counters.delete(source);
        this.changed.fire();
      }),
    ];
  }

  dispose(): void {
    this.changed.dispose();
  }
}
