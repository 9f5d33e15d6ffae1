import { createHash } from 'node:crypto';
import { ForgeError } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import type { HttpMethod } from '../../domain/operation.ts';
import { effectOfMethod } from '../../domain/risk.ts';
import type { RequestTarget } from '../../domain/routing.ts';
import { count } from '../../domain/text.ts';

/** A request with everything but its credential. The same call always gives the same one. */
export interface PreparedRequest {
  readonly method: HttpMethod;
  /** It is a write, though its method is one that reads. */
  readonly acts?: boolean;
  readonly origin: string;
  /** With the query, percent-encoded. */
  readonly path: string;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  /** In pieces, so that a preview can tell each file from the text around it. */
  readonly body?: readonly (string | Buffer)[];
  /** Whether the API's credential was accepted for this origin. */
  readonly sendAuth: boolean;
  /** Only when a file was read by path: the arguments with its bytes in base64. They give this very request. */
  readonly frozenArguments?: JsonObject;
}

export function isWrite({ method, acts }: PreparedRequest): boolean {
  return acts === true || (effectOfMethod(method) !== 'read' && method !== 'TRACE');
}

/** A value on its way to its place in the request. */
export interface Placed {
  readonly target: RequestTarget;
  readonly value: unknown;
  /** The name in the request. Empty for the whole body. */
  readonly name: string;
  /** Absent for a fixed value. */
  readonly argument?: string;
  /** The argument's schema. */
  readonly schema?: unknown;
  /** The request is wrong without it. */
  readonly isRequired?: boolean;
}

/** Outside the body, a target without a name bears its argument's. */
export function nameOf(target: RequestTarget, argument = ''): string {
  return target.name ?? (target.in === 'body' ? '' : argument);
}

export function refuse({ argument, name }: Pick<Placed, 'argument' | 'name'>, reason: string): ForgeError {
  const subject = argument === undefined ? `The tool's fixed value "${name}"` : `The argument "${argument}"`;
  return new ForgeError('invalid', `${subject} ${reason}`);
}

export interface Body {
  readonly contentType: string;
  readonly pieces: readonly (string | Buffer)[];
}

/** Stands for a file in a request's body. */
export function sizeAndHashOf(bytes: Buffer): string {
  return `<${count(bytes.length, 'byte')}, SHA-256 ${createHash('sha256').update(bytes).digest('hex')}>`;
}
