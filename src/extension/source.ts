import * as vscode from 'vscode';
import type { GatewayState } from '../client/gateway-link.ts';
import type { SupervisorState } from '../client/supervisor.ts';
import type { Role } from '../domain/caller.ts';
import type { CallOptions, Control, Input, OperationName, Output } from '../domain/control/operations.ts';
import { errorDiagnosticOf } from '../domain/errors.ts';
import type { ForgeEvent } from '../domain/events.ts';
import type { RiskLevel } from '../domain/risk.ts';
import { reportingErrors } from './ui/notify.ts';

/** A server that this window is linked to: a folder's own, or the team's gateway. */
export abstract class Source implements Control, vscode.Disposable {
  /** A folder's path, or a gateway's origin. */
  abstract readonly root: string;
  abstract readonly name: string;
  abstract readonly state: SupervisorState | GatewayState;
  abstract readonly role: Role;
  protected readonly events = new vscode.EventEmitter<ForgeEvent>();
  private readonly owned: vscode.Disposable[] = [this.events];
  private isDisposed = false;

  abstract call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    options?: CallOptions,
  ): Promise<Output<Name>>;
  abstract restart(): Promise<void>;
  /** Adds a suffix to a label, to tell this server from the window's others. */
  abstract qualify(label: string): string;
  /** Whether an approval or a question that waits here is worth a notification. */
  abstract concernsPerson(request: { caller: string; riskLevel?: RiskLevel; worktree?: string }): boolean;

  /** Whether the same approvals and questions wait in both. */
  hasInboxOf(other: Source): boolean {
    return other === this;
  }

  /** After each start `attached` comes first, which is the time to read the server's state afresh. */
  onEvent(listener: (event: ForgeEvent) => Promise<void> | void): vscode.Disposable {
    return this.events.event((event) => {
      void reportingErrors(async () => {
        try {
          await listener(event);
        } catch (error) {
          // Both errors already show in the source's state.
          if (!['unavailable', 'unauthorized'].includes(errorDiagnosticOf(error).code)) throw error;
        }
      });
    });
  }

  /** Disposes of these with the source, or at once if the source is already disposed of. */
  own(...disposables: vscode.Disposable[]): void {
    if (this.isDisposed) vscode.Disposable.from(...disposables).dispose();
    else this.owned.push(...disposables);
  }

  dispose(): void {
    this.isDisposed = true;
    vscode.Disposable.from(...this.owned.splice(0)).dispose();
  }
}

/** The sources of one kind, which come and go. */
export interface Sources {
  /** Calls `setUp` for each, now and later. What it returns is disposed of with that source. */
  each(setUp: (source: Source) => vscode.Disposable[]): vscode.Disposable;
}
