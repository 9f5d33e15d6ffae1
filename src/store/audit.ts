import type { AuditEntry } from '../domain/trust.ts';

export function auditEntry(author: string, action: string, subject: string): AuditEntry {
  return { at: new Date().toISOString(), author, action, subject };
}
