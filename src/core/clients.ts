import { randomUUID } from 'node:crypto';
import type { ParsedInput } from '../domain/control/operations.ts';
import {
  editorServices,
  type EditorService,
  type ServiceInput,
  type ServiceOutput,
} from '../domain/editor-rpc.ts';
import { Emitter } from '../domain/emitter.ts';
import { ForgeError } from '../domain/errors.ts';
import type { ClientKind, ForgeEvent } from '../domain/events.ts';
import { EDITOR_RETURN_MS } from './limits.ts';

export interface AttachedClient {
  readonly id: string;
  readonly kind: ClientKind;
  /** The git worktree that it works in. */
  readonly worktree?: string;
  send(event: ForgeEvent): void;
}

type EditorReply = ParsedInput<'editor.reply'>;

interface AskOptions {
  readonly signal?: AbortSignal;
  /** By default the main checkout's, which holds the repository's secrets. */
  readonly editor?: AttachedClient;
}

/** The clients on the event stream, and the way to ask an editor among them for what only it has. */
export class Clients {
  private readonly attached = new Set<AttachedClient>();
  private readonly asked = new Map<string, { editor: AttachedClient; settle(reply: EditorReply): void }>();
  private readonly changed = new Emitter<AttachedClient>();
  private editorDueBy = 0;

  /** Fires when a client attaches or detaches. */
  readonly onChange = this.changed.on;

  get editors(): AttachedClient[] {
    return [...this.attached].filter(({ kind }) => kind === 'editor');
  }

  /** The newest window on this checkout, or else on any of the repository's. */
  editorOf(worktree: string | undefined): AttachedClient | undefined {
    const { editors } = this;
    return editors.findLast((one) => one.worktree === worktree) ?? editors.at(-1);
  }

  /** Also true of one that was cut off and is on its way back, or an agent could flood it away and then grant unasked. */
  get hasEditor(): boolean {
    return this.editors.length > 0 || performance.now() < this.editorDueBy;
  }

  get isWatched(): boolean {
    return this.attached.size > 0;
  }

  /** The clients that depend on this server. */
  get holders(): AttachedClient[] {
    return [...this.attached].filter(({ kind }) => kind !== 'command' && kind !== 'observer');
  }

  get isHeld(): boolean {
    return this.holders.length > 0;
  }

  get hasCommand(): boolean {
    return [...this.attached].some(({ kind }) => kind === 'command');
  }

  /** Returns the function that detaches it. */
  attach(kind: ClientKind, send: (event: ForgeEvent) => void, worktree?: string): () => void {
    const client = { id: randomUUID(), kind, worktree, send };
    send({ type: 'attached', clientId: client.id });
    this.attached.add(client);
    if (kind === 'editor') this.editorDueBy = 0;
    this.changed.emit(client);
    return () => {
      if (!this.attached.delete(client)) return;
      for (const [id, { editor }] of this.asked)
        if (editor === client) this.reply({ id, problem: EDITOR_GONE });
      this.changed.emit(client);
    };
  }

  /** Says that the server, and not the editor, is ending an editor's stream. */
  expectEditorBack(): void {
    this.editorDueBy = performance.now() + EDITOR_RETURN_MS;
  }

  publish(event: ForgeEvent): void {
    for (const client of this.attached) client.send(event);
  }

  /** To the clients of one checkout. */
  publishIn(worktree: string | undefined, event: ForgeEvent): void {
    for (const client of this.attached) if (client.worktree === worktree) client.send(event);
  }

  async ask<Name extends EditorService>(
    service: Name,
    input: ServiceInput<Name>,
    { signal, editor = this.editorOf(undefined) }: AskOptions = {},
  ): Promise<ServiceOutput<Name>> {
    if (!editor || !this.attached.has(editor)) throw ForgeError.from(EDITOR_GONE);
    signal?.throwIfAborted();
    const id = randomUUID();
    const withdraw = (): void => {
      editor.send({ type: 'withdrawn', id });
      this.reply({ id, problem: { code: 'unavailable', message: 'The editor did not answer in time.' } });
    };
    signal?.addEventListener('abort', withdraw);
    const { output, problem } = await new Promise<EditorReply>((settle) => {
      this.asked.set(id, { editor, settle });
      editor.send({ type: 'request', id, service, input });
    });
    signal?.removeEventListener('abort', withdraw);
    if (problem) throw ForgeError.from(problem);
    return editorServices[service].output.parse(output) as ServiceOutput<Name>;
  }

  reply(reply: EditorReply): void {
    this.asked.get(reply.id)?.settle(reply);
    this.asked.delete(reply.id);
  }
}

const EDITOR_GONE = { code: 'unavailable', message: 'The editor is no longer attached.' } as const;
