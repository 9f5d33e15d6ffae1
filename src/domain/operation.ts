import * as z from 'zod';
import { toolDiagnosticSchema } from './diagnostic.ts';

/** The methods that a tool file of the first format may have. */
export const FIRST_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS', 'TRACE'];
/** Those that a path of a spec has a key for. Any other is among its `additionalOperations`. */
export const HTTP_METHODS = [...FIRST_METHODS, 'QUERY'];
/** CONNECT opens a tunnel, and the other two names stand for kinds of tool. */
const OTHER_METHOD = /^(?!(?:CONNECT|MCP|SCRIPT)$)[A-Z][A-Z\d_-]{0,31}$/;
export const httpMethodSchema = z.union([
  z.enum(HTTP_METHODS),
  z.string().regex(OTHER_METHOD, { abort: true }),
]);
export type HttpMethod = z.infer<typeof httpMethodSchema>;

export const DEFAULT_API = 'default';

/** Marks an operation that an agent wrote into a spec. */
export const BY_AGENT = 'x-forge-added';

/** One method of one path of one API. */
export const routeSchema = z.object({ api: z.string(), method: httpMethodSchema, endpoint: z.string() });
export type Route = z.infer<typeof routeSchema>;

export const operationSchema = routeSchema.extend({
  operationId: z.string().optional(),
  summary: z.string(),
  tags: z.array(z.string()),
  deprecated: z.boolean(),
});
export type Operation = z.infer<typeof operationSchema>;

export function routeKey({ api, method, endpoint }: Route): string {
  return `${api} ${method} ${endpoint}`;
}

/** One way in which the spec no longer agrees with a tool. */
export const driftSchema = z.object({
  tool: z.string(),
  change: z.string(),
  breaking: z.boolean(),
  /** The operation is gone, so no update can help. */
  removed: z.literal(true).optional(),
  ...toolDiagnosticSchema.omit({ message: true }).shape,
});
export type Drift = z.infer<typeof driftSchema>;

/** How people and models name an operation, such as `GET /orders/{id}`. */
export function labelOf({ method, endpoint }: Pick<Route, 'method' | 'endpoint'>): string {
  return `${method} ${endpoint}`;
}

/** A label as someone typed it, in the form that `labelOf` gives. */
export function tidyLabel(label: string): string {
  return label.trim().replace(/^([\w-]+)\s+/, (_, method: string) => `${method.toUpperCase()} `);
}

/** A read whose path ends as those do that hand out a credential, such as `/runners/registration-token`. */
export function mayReturnSecret({ method, endpoint }: Pick<Route, 'method' | 'endpoint'>): boolean {
  return (
    method === 'GET' &&
    /[/_-](?:token|secret|password|credential|(?:api|private)[_-]?key)s?\/?$/i.test(endpoint)
  );
}

/** `listHTTPHeaders`, `list-http-headers` and `List HTTP headers` give the same words. */
export function wordsOf(text: string): string[] {
  const spaced = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z\d])(?=[A-Z])/g, '$1 ')
    .replace(/([A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])/g, '$1 ');
  return spaced.toLowerCase().match(/[a-z\d]+/g) ?? [];
}
