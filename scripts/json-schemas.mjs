// The JSON Schemas by which an editor completes and checks Forge's files, made from the zod ones that read them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const SOURCE = `
  import { toJSONSchema } from 'zod';
  import { configSchema } from './config.ts';
  import { evalsSchema } from './evals.ts';
  export { PROFILE_KEYS, SPEC_KEYS } from './profile.ts';
  import { revisionSchema } from './revision.ts';
  import { toolFileSchema } from './tool.ts';
  import { testFileSchema } from './tool-test.ts';
  import { verifierFileSchema } from './verifier.ts';
  const convert = (schema) => toJSONSchema(schema, { target: 'draft-7', io: 'input' });
  export const config = convert(configSchema), tool = convert(toolFileSchema), evals = convert(evalsSchema),
    verifiers = convert(verifierFileSchema), revision = convert(revisionSchema), tests = convert(testFileSchema);`;

/** By the name of the file in dist/schemas/. */
export async function jsonSchemas(root) {
  const { outputFiles } = await build({
    stdin: { contents: SOURCE, resolveDir: join(root, 'src', 'domain') },
    bundle: true,
    format: 'esm',
    write: false,
  });
  const { PROFILE_KEYS, SPEC_KEYS, ...made } = await import(
    `data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`
  );
  const schemas = { ...made, 'local-config': overlayOf(made.config) };
  const profile = profileOf(made.config, PROFILE_KEYS, SPEC_KEYS);
  schemas.config.properties.profiles.additionalProperties = profile;
  schemas['local-config'].properties.profiles.anyOf[0].additionalProperties = {
    anyOf: [profile, { type: 'null' }],
  };
  // VS Code's own two keywords. Forge reads both in every file.
  const lenient = (schema) => ({ ...schema, allowComments: true, allowTrailingCommas: true });
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, lenient(schema)]));
}

export async function writeJsonSchemas(root) {
  const folder = join(root, 'dist', 'schemas');
  mkdirSync(folder, { recursive: true });
  for (const [name, schema] of Object.entries(await jsonSchemas(root)))
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(schema));
}

/** A profile is laid over the config too, but may set only some of it. */
function profileOf(config, keys, specKeys) {
  const settings = structuredClone(Object.fromEntries(keys.map((key) => [key, config.properties[key]])));
  for (const api of [settings.api, settings.apis.additionalProperties])
    for (const key of specKeys) delete api.properties[key];
  return overlayOf({ type: 'object', properties: settings, additionalProperties: false });
}

/** In the file that is laid over the config no key is required, and `null` removes one. */
function overlayOf({ required: _required, oneOf, anyOf = oneOf, properties, additionalProperties, ...rest }) {
  const orNull = (schema) => ({
    description: schema.description,
    anyOf: [overlayOf(schema), { type: 'null' }],
  });
  const entries = Object.entries(properties ?? {}).map(([key, schema]) => [key, orNull(schema)]);
  return {
    ...rest,
    anyOf: anyOf?.map(overlayOf),
    properties: properties && Object.fromEntries(entries),
    additionalProperties: additionalProperties && orNull(additionalProperties),
  };
}
