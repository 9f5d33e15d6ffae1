import { configSchema } from '../domain/config.ts';
import { isJsonObject, isSame } from '../domain/json.ts';
import { valueAt } from '../domain/parse-input.ts';

/** The schema fills nothing in here, and they may be long. */
const AS_WRITTEN = ['risk', 'profiles'];

/**
 * The settings without what the schema would fill in again. A default stays where `other` has a value, so that a
 * comparison of the two says what that becomes.
 */
export function withoutDefaults(settings: Record<string, unknown>, other: unknown): Record<string, unknown> {
  const shortened = structuredClone(settings);
  for (const [section, schema] of Object.entries(configSchema.shape)) {
    const visit = (value: unknown, path: readonly string[]): void => {
      if (!isJsonObject(value)) return;
      for (const [key, inner] of Object.entries(value)) {
        if (valueAt(other, [...path, key]) === undefined) {
          // Unlike a deleted key, this one keeps its place if it is put back.
          value[key] = undefined;
          if (isSame(schema.safeParse(shortened[section]).data, settings[section])) {
            Reflect.deleteProperty(value, key);
            continue;
          }
          value[key] = inner;
        }
        visit(inner, [...path, key]);
      }
    };
    if (!AS_WRITTEN.includes(section)) visit(shortened[section], [section]);
  }
  return shortened;
}
