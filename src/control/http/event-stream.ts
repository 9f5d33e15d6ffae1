import type { IncomingMessage, ServerResponse } from 'node:http';
import { ForgeError } from '../../domain/errors.ts';
import { clientKindSchema, type ForgeEvent } from '../../domain/events.ts';
import { parseInput } from '../../domain/parse-input.ts';
import type { ControlRequest } from '../handler.ts';
import { KEEP_ALIVE_MS, MAX_EVENT_BACKLOG_BYTES } from '../limits.ts';
import { NO_SNIFFING } from './respond.ts';

export interface ControlClient extends Pick<ControlRequest, 'forge' | 'person' | 'stop'> {
  /** Whether the key or the sign-in still holds. A stream outlives the check that let it in. */
  readonly isValid: () => boolean;
}

const frames = new WeakMap<ForgeEvent, string>();

/** Made once, however many clients get it. */
function frameOf(event: ForgeEvent): string {
  let frame = frames.get(event);
  if (frame === undefined) frames.set(event, (frame = `data: ${JSON.stringify(event)}\n\n`));
  return frame;
}

/** `GET /api/events?kind=…&calls=own`: server-sent events, for as long as the client stays and its key holds. */
export function streamEvents(
  request: IncomingMessage,
  response: ServerResponse,
  { forge, person, isValid }: ControlClient,
): void {
  const query = new URLSearchParams(request.url?.split('?')[1]);
  const kind = parseInput(clientKindSchema, query.get('kind') ?? 'observer', 'The kind of client');
  if (kind === 'editor' && person.via !== 'editor') {
    throw new ForgeError('forbidden', "Only the editor's own key attaches as an editor.");
  }

  // Every call of a large team to every editor in it would cost more than the calls themselves.
  const calls = query.get('calls');
  const own = calls === 'own' ? forge.keyring.agentsOf(person) : undefined;
  const callers = calls === 'none' ? new Set() : own && new Set(own);
  const write = (text: string): void => {
    const isBehind = response.writableLength > MAX_EVENT_BACKLOG_BYTES;
    if (isBehind && kind === 'editor') forge.clients.expectEditorBack();
    if (isBehind || !isValid()) response.destroy();
    else response.write(text);
  };
  response.writeHead(200, { ...NO_SNIFFING, 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  const { worktree } = forge.registry;
  const send = (event: ForgeEvent): void => {
    if (event.type !== 'call' || (callers?.has(event.call.caller) ?? true)) write(frameOf(event));
  };
  const detach = forge.clients.attach(kind, send, worktree);
  // A worktree may go while the server stays.
  const forget = worktree === undefined ? undefined : forge.onClose(() => void response.destroy());
  const keepAlive = setInterval(() => write(':\n\n'), KEEP_ALIVE_MS);
  response.on('close', () => {
    clearInterval(keepAlive);
    forget?.();
    detach();
  });
}
