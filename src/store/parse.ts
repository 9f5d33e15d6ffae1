import type * as z from 'zod';

/** `undefined` for a text that is not JSON, or not of this form. */
export function parseStored<Value>(schema: z.ZodType<Value>, json: string): Value | undefined {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}
