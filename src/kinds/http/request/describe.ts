import { isUtf8 } from 'node:buffer';
import { MASK } from '../../../domain/call.ts';
import type { ApiConfig } from '../../../domain/config.ts';
import { revealHidden } from '../../../domain/text.ts';
import { slotsOf, withCredentials, type Credential } from '../../../upstream/credentials.ts';
import { isWrite, sizeAndHashOf, type PreparedRequest } from '../../../upstream/request/prepared.ts';
import { baseOf } from '../../../upstream/request/server.ts';

/** The request as an approver reads it. Text is shown whole, and a file also by its size and hash. */
export function describeRequest(request: PreparedRequest, api: ApiConfig): string {
  const masks = request.sendAuth ? slotsOf(api).map((slot) => ({ slot, value: MASK })) : [];
  const { method, origin, path, headers, body } = withCredentials(request, [
    ...masks,
    ...sessionMasks(request, api),
  ]);
  const lines = [`${method} ${origin}${path}`];
  for (const [name, value] of Object.entries(headers)) {
    if (!ROUTINE_HEADERS.get(name)?.test(value)) lines.push(`${name}: ${value}`);
  }
  if (body) lines.push('', body.map(describePiece).join(''));
  return revealHidden(lines.join('\n'));
}

/** What a session adds is known only once the request is sent. */
function sessionMasks(request: PreparedRequest, api: ApiConfig): Credential[] {
  if (!request.sendAuth || request.origin !== baseOf(api).origin) return [];
  const names = slotsOf(api).flatMap((slot) => (slot.in === 'session' ? slot.name : []));
  if (api.csrf && isWrite(request)) names.push(api.csrf.header.toLowerCase());
  return names.map((name) => {
    const given = name === 'cookie' ? request.headers.cookie : undefined;
    return { slot: { in: 'header', name, prefix: given ? `${given}; ` : '' }, value: MASK };
  });
}

/** Forge's own values for these say nothing about the call, and one changes with Forge's version. */
const ROUTINE_HEADERS = new Map([
  ['user-agent', /^forge-mcp\/[\d.]+$/],
  ['accept-encoding', /^gzip, deflate, br$/],
]);

const SAMPLE_BYTES = 8192;

function describePiece(piece: string | Buffer): string {
  if (typeof piece === 'string') return piece.replaceAll('\r\n', '\n');
  const digest = sizeAndHashOf(piece);
  return isMostlyText(piece) ? `${digest}\n${describePiece(piece.toString())}` : digest;
}

/** A stray byte in a text file must not be enough to hide it. */
function isMostlyText(bytes: Buffer): boolean {
  if (isUtf8(bytes) && !bytes.includes(0)) return true;
  const sample = bytes.toString('utf8', 0, SAMPLE_BYTES);
  return (sample.match(/[^\P{Cc}\s]|\uFFFD/gu)?.length ?? 0) < sample.length / 10;
}
