import { describe, type ToolDiagnostic } from '../domain/errors.ts';
import { inputSchemaOf, type Tool } from '../domain/tool.ts';
import type { Definition } from '../domain/trust.ts';
import { checkArguments, diagnoseSchema } from '../gateway/arguments/check.ts';
import { diagnoseVerifier } from '../gateway/checks/verifiers.ts';
import { kindOf } from '../kinds/index.ts';
import type { Inspector } from '../trust/promote.ts';

/** What would keep a well-formed tool file from working. */
export const inspectTool: Inspector = ({ tool, verifiers }, config, isUntouchedDraft) => {
  const kind = kindOf(tool);
  const schema = inputSchemaOf(tool);
  const at = (message: string | undefined, ...keyPath: string[]): ToolDiagnostic[] =>
    message === undefined ? [] : [{ message, keyPath }];
  const isObject = schema.type === 'object';
  return [
    ...kind.diagnoseConfig(config).map((message) => ({ message })),
    ...(isObject ? [] : at('"inputSchema" must have "type": "object".', 'inputSchema')),
    // Compiling a thousand drafts' schemas would take seconds. One that does not compile refuses every call anyway.
    ...(isObject && !isUntouchedDraft ? at(schemaFaultOf(tool), 'inputSchema') : []),
    ...(isObject ? diagnoseDefaults(tool).flatMap((message) => at(message, 'defaults')) : []),
    ...(kind.diagnoseRouting?.() ?? []),
    ...verifiers.flatMap((verifier) => at(diagnoseVerifier(verifier), 'name')),
  ];
};

/** An editor reviews the waiting tools again at every change of a file. */
const schemaFaults = new WeakMap<Tool, string | undefined>();

function schemaFaultOf(tool: Tool): string | undefined {
  if (!schemaFaults.has(tool)) schemaFaults.set(tool, diagnoseSchema(inputSchemaOf(tool)));
  return schemaFaults.get(tool);
}

function diagnoseDefaults({ defaults, inputSchema = {} }: Tool): string[] {
  if (!defaults) return [];
  const outcome = checkArguments({ type: 'object', properties: inputSchema.properties ?? {} }, defaults);
  return outcome.ok ? [] : outcome.diagnostics.map((diagnostic) => `In "defaults": ${diagnostic}`);
}

/** Like `inspectTool`, and it also knows which of these definitions' scripts cannot be loaded. One may take seconds. */
export async function inspectorOf(waiting: readonly Definition[]): Promise<Inspector> {
  const faults = new Map<string, ToolDiagnostic>();
  for (const { tool, fingerprint } of waiting) {
    const loading = kindOf(tool).diagnoseScript?.();
    const fault = loading && (await loading);
    if (fault) faults.set(fingerprint, { message: describe(fault) });
  }
  return (definition, ...rest) => {
    const fault = faults.get(definition.fingerprint);
    return [...inspectTool(definition, ...rest), ...(fault ? [fault] : [])];
  };
}
