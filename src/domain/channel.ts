// A channel carries a stdio bridge's calls to its workspace's server, at a fraction of the cost of HTTP. The bridge
// opens it with CONNECT on an MCP route, whose key and session then hold for every call on it. Each line is a frame.
//
//   from the bridge:  <number> <body>            stands for a POST
//                     <number>                   hangs up on it
//   from the server:  <number> <status> <body>   answers it, and the body may be empty
//                     closed                     is its last frame: it took no call that it has not answered

/** A longer message goes over HTTP, where it holds up no other. In characters. */
export const LONGEST_CHANNEL_MESSAGE = 256 * 1024;

/** The status of a frame that comes ahead of the answer. */
export const MORE_FOLLOWS = 100;
/** The server is stopping, and has not looked at the call. */
export const NOT_TAKEN = 421;
export const CLOSED = 'closed';

/** A frame's first word, and the rest. */
export function firstWordOf(frame: string): [word: string, rest: string] {
  const space = frame.indexOf(' ');
  return space === -1 ? [frame, ''] : [frame.slice(0, space), frame.slice(space + 1)];
}
