import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import type { EditorServiceHandlers } from '../domain/editor-rpc.ts';
import { eventSchema, type ClientKind, type ForgeEvent } from '../domain/events.ts';
import { controlClient } from './control.ts';
import { EditorRpcHandlers } from './editor-rpc.ts';
import { assertOk, connectionError, jsonOf, send } from './http.ts';
import { ATTACH_TIMEOUT_MS } from './limits.ts';

export interface AttachOptions {
  readonly url: string;
  readonly key: string;
  readonly kind: ClientKind;
  /** Receives every event, starting with `attached`, except the editor RPC requests that `services` handle. */
  readonly onEvent: (event: ForgeEvent) => void;
  readonly services?: EditorServiceHandlers;
  /** Ends a stream that has been silent this long. Across a network, a dead connection looks like a quiet one. */
  readonly silenceMs?: number;
  /** `own` leaves out the calls of other people's agents. */
  readonly calls?: 'all' | 'own' | 'none';
}

export interface Attachment {
  /** Resolves when the stream has ended, for whatever reason. */
  readonly closed: Promise<void>;
  close(): void;
}

/** Opens the server's event stream, and resolves once the server counts this client as attached. */
export async function attach({
  url,
  key,
  kind,
  onEvent,
  services,
  silenceMs,
  calls = 'all',
}: AttachOptions): Promise<Attachment> {
  const connection = new AbortController();
  const editorRpc = new EditorRpcHandlers(controlClient(url, key), services);
  const timer = setTimeout(() => connection.abort(), ATTACH_TIMEOUT_MS);
  try {
    const response = await send(url, `/api/events?kind=${kind}&calls=${calls}`, {
      key,
      signal: connection.signal,
    });
    await assertOk(response, url);
    if (silenceMs !== undefined) response.setTimeout(silenceMs, () => response.destroy());
    const closed = new Promise<void>((resolve) => response.once('close', resolve)).then(() =>
      editorRpc.withdrawAll(),
    );
    await new Promise<void>((resolve, reject) => {
      void closed.then(() => reject(new Error('it closed the stream')));
      readEvents(response, (event) => {
        if (event.type === 'attached') resolve();
        if (event.type === 'request') void editorRpc.serve(event);
        else if (event.type === 'withdrawn') editorRpc.withdraw(event.id);
        else onEvent(event);
      });
    });
    return { closed, close: () => void response.destroy() };
  } catch (error) {
    throw connectionError(error, url);
  } finally {
    clearTimeout(timer);
  }
}

function readEvents(response: IncomingMessage, onEvent: (event: ForgeEvent) => void): void {
  const parser = createParser({
    onEvent({ data }) {
      const event = eventSchema.safeParse(jsonOf(data)).data;
      // Called outside the parser, so that a listener that throws loses no other event.
      if (event) queueMicrotask(() => onEvent(event));
    },
  });
  response.on('data', (chunk: string) => parser.feed(chunk));
}
