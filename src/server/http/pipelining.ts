import type { RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import { MAX_PIPELINED_REQUESTS } from '../limits.ts';

/**
 * Serves a connection's requests one after another. Node would start those that a client sends ahead all at once, keep
 * their answers in memory, and never tell them when the connection has gone.
 */
export function oneAtATime(listener: RequestListener): RequestListener {
  const queued = new WeakMap<Socket, number>();
  return (request, response) => {
    if (response.socket) return listener(request, response);
    const { socket } = request;
    const count = (change: number): number => {
      const total = (queued.get(socket) ?? 0) + change;
      queued.set(socket, total);
      return total;
    };
    if (count(1) > MAX_PIPELINED_REQUESTS) return void socket.destroy();
    response.once('socket', () => {
      count(-1);
      // Node is not done with handing the socket over.
      process.nextTick(listener, request, response);
    });
  };
}
