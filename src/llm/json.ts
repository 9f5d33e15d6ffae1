import { parseExactJson } from '../domain/exact-json.ts';
import { isJsonObject, type JsonObject } from '../domain/json.ts';

/** The value that a text holds, if it is JSON. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The object that a text holds, if it is JSON and holds one. A number that cannot be kept exactly is NaN. */
export function objectIn(text: string): JsonObject | undefined {
  try {
    const value = parseExactJson(text);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function holdsInexactNumber(value: unknown): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsInexactNumber);
}
