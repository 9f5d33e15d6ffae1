import { isRecord } from '../json/exact.ts';
import { MASK } from './call.ts';

/** What lies deeper is masked unseen. */
const MAX_DEPTH = 512;

/** Tells whether a key is one of `fields`. A flattened key, such as `employee.salary` or `user[salary]`, holds the names of its parts. */
export function keyTestOf(fields: readonly string[]): (key: string) => boolean {
  const names = new Set(fields.map((field) => field.toLowerCase()));
  return (given) => {
    const key = given.toLowerCase();
    return names.has(key) || (/[.[]/.test(key) && key.split(/[.[\]]/).some((part) => names.has(part)));
  };
}

/**
 * A copy in which the value of each named field is the mask, at any depth and in any case of letters.
 * Every other string goes through `inString`.
 */
export function redactFields(
  value: unknown,
  fields: readonly string[],
  inString = (text: string): string => text,
): unknown {
  if (fields.length === 0) return value;
  const isNamed = keyTestOf(fields);
  const visit = (one: unknown, depth: number): unknown => {
    if (depth > MAX_DEPTH) return MASK;
    if (typeof one === 'string') return inString(one);
    if (Array.isArray(one)) return one.map((item) => visit(item, depth + 1));
    if (!isRecord(one)) return one;
    return Object.fromEntries(
      Object.entries(one).map(([name, child]) => [name, isNamed(name) ? MASK : visit(child, depth + 1)]),
    );
  };
  return visit(value, 0);
}
