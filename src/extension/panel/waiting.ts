import * as vscode from 'vscode';
import type { ForgeEvent } from '../../domain/events.ts';
import type { Source } from '../source.ts';

/** What waits on one server. */
class Tally {
  private requests = new Set<string>();
  /** While the lists are read: whether each request that an event has told of since is pending. */
  private heard: Map<string, boolean> | undefined;
  private changes = 0;
  private reviews = 0;

  constructor(private readonly source: Source) {}

  get count(): number {
    return this.requests.size + this.changes;
  }

  async apply(event: ForgeEvent): Promise<void> {
    if (event.type === 'attached') await Promise.all([this.readRequests(), this.readChanges()]);
    else if (event.type === 'changed' && event.what === 'workspace') await this.readChanges();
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

  private async readChanges(): Promise<void> {
    const turn = ++this.reviews;
    const { changes } = await this.source.call('review', {});
    if (turn === this.reviews) this.changes = changes.length;
  }
}

/** Counts what waits for the person on each server, whether or not the view was ever opened. */
export class WaitingCount implements vscode.Disposable {
  private readonly tallies = new Map<Source, Tally>();
  private readonly changed = new vscode.EventEmitter<void>();

  readonly onDidChange = this.changed.event;

  get total(): number {
    return [...this.tallies.values()].reduce((sum, { count }) => sum + count, 0);
  }

  of(source: Source): number {
    return this.tallies.get(source)?.count ?? 0;
  }

  /** Counts for this source until what it returns is disposed of. */
  follow(source: Source): vscode.Disposable[] {
    const tally = new Tally(source);
    let told = 0;
    this.tallies.set(source, tally);
    return [
      source.onEvent(async (event) => {
        await tally.apply(event);
        if (tally.count === told) return;
        told = tally.count;
        this.changed.fire();
      }),
      new vscode.Disposable(() => {
        this.tallies.delete(source);
        this.changed.fire();
      }),
    ];
  }

  dispose(): void {
    this.changed.dispose();
  }
}
