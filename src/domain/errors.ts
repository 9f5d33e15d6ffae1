// The extension's activation and the bridge's first step load this, so the schemas are in `diagnostic.ts`.
import type { Diagnostic, ErrorCode, ErrorDiagnostic, ToolDiagnostic } from './diagnostic.ts';

export type { Diagnostic, ErrorCode, ErrorDiagnostic, ToolDiagnostic };

export function messagesOf(diagnostics: readonly ToolDiagnostic[]): string[] {
  return diagnostics.map(({ message }) => message);
}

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
