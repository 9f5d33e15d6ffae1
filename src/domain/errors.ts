import * as z from 'zod';

export const diagnosticSchema = z.object({
  severity: z.enum(['error', 'warning']),
  message: z.string(),
  fix: z.string().optional(),
  /** Relative to the workspace, with forward slashes; or a URL. */
  file: z.string().optional(),
  /** Counted from 1. */
  line: z.number().optional(),
  /** What inside the file is meant, such as `GET /orders` or `api.baseUrl`. */
  place: z.string().optional(),
});
export type Diagnostic = z.infer<typeof diagnosticSchema>;

/** What is wrong with a tool, with what code needs in order to place it and to group it. */
export const toolDiagnosticSchema = z.object({
  message: z.string(),
  /** The same for every diagnostic of its sort, such as `vague-description`. */
  rule: z.string().optional(),
  /** The keys that lead to it in the tool's file, from the outermost inward. */
  keyPath: z.array(z.string()).optional(),
});
export type ToolDiagnostic = z.infer<typeof toolDiagnosticSchema>;

export function messagesOf(diagnostics: readonly ToolDiagnostic[]): string[] {
  return diagnostics.map(({ message }) => message);
}

const errorCodeSchema = z.enum([
  'invalid',
  'unauthorized',
  'forbidden',
  'not_found',
  'conflict',
  'expired',
  'too_large',
  'missing_secret',
  'unavailable',
  'internal',
]);
export type ErrorCode = z.infer<typeof errorCodeSchema>;

export const errorDiagnosticSchema = diagnosticSchema.omit({ severity: true }).extend({
  code: errorCodeSchema,
  /** What is wrong with each argument of a call. The message lists them too. */
  faults: z.array(z.string()).optional(),
});
export type ErrorDiagnostic = z.infer<typeof errorDiagnosticSchema>;

/** A failure that a person can fix. It is shown as one message, without a stack trace. */
export class ForgeError extends Error {
  readonly diagnostic: ErrorDiagnostic;

  constructor(code: ErrorCode, message: string, details: Omit<ErrorDiagnostic, 'code' | 'message'> = {}) {
    super(describe({ ...details, message }));
    this.name = 'ForgeError';
    this.diagnostic = { ...details, code, message };
  }

  static from({ code, message, ...details }: ErrorDiagnostic): ForgeError {
    return new ForgeError(code, message, details);
  }
}

/** `file:line: place: message fix`, leaving out what is unknown. */
export function describe({ file, line, place, message, fix }: Omit<Diagnostic, 'severity'>): string {
  const location = file !== undefined && line !== undefined ? `${file}:${line}` : file;
  return [location, place, fix === undefined ? message : `${message} ${fix}`].filter(Boolean).join(': ');
}

/** Parts of Forge load on first use, and an update may have replaced them by then. */
export const FILES_REPLACED = 'Forge was updated or moved while it ran. Restart it';

export function messageOf(error: unknown): string {
  if (systemCodeOf(error)?.endsWith('MODULE_NOT_FOUND')) return FILES_REPLACED;
  return error instanceof Error ? error.message : String(error);
}

export function errorDiagnosticOf(error: unknown): ErrorDiagnostic {
  return error instanceof ForgeError ? error.diagnostic : { code: 'internal', message: messageOf(error) };
}

export function diagnosticOf(error: unknown, severity: Diagnostic['severity'] = 'error'): Diagnostic {
  const { code: _code, ...details } = errorDiagnosticOf(error);
  return { severity, ...details };
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  const hasCode = typeof error === 'object' && error !== null && 'code' in error;
  return hasCode && typeof error.code === 'string' ? error.code : undefined;
}
