import { CALL_META, textOf, type Execution, type ToolResult } from '../../domain/call.ts';
import type { Caller } from '../../domain/caller.ts';
import type { JsonObject } from '../../domain/json.ts';
import type { ScriptFault } from '../../domain/script.ts';
import type { Secrets } from '../../domain/secrets.ts';
import { mayUse } from '../access.ts';
import type { Call } from '../call.ts';
import type { Executor } from '../executor.ts';
import type { Gateway } from '../gateway.ts';
import type { PreflightDeps } from '../preflight.ts';
import { failureOf, Refusal } from '../result.ts';
import type { GatewayTool, Script, ToolSource } from '../tool.ts';

export interface ScriptDeps extends PreflightDeps {
  readonly gateway: Gateway;
  /** What is served. A replay has no such thing. */
  readonly tools?: ToolSource;
  readonly executor: Executor;
  readonly secrets: Secrets;
  readonly isStillValid: (caller: Caller) => boolean;
  readonly stopping: AbortSignal;
}

/** One call of a script, with all that its reads and its writes need. */
export interface ScriptCall {
  readonly deps: ScriptDeps;
  readonly tool: GatewayTool;
  readonly call: Call;
  readonly script: Script;
  readonly runId: string;
  /** The call's own arguments, validated. */
  readonly args: JsonObject;
}

/** The tool that a script means by a name. One that its key may not use does not exist for it. */
export async function toolNamed({ deps, call, script }: ScriptCall, name: string): Promise<GatewayTool> {
  const { caller } = call.context;
  const tool = await script.tools.find(name);
  if (tool && mayUse(caller, tool)) return tool;
  const { outcome, message } = faultOfResult(
    await deps.gateway.unknown(name, caller, script.tools.namesFor(caller)),
  );
  throw new Refusal(outcome === 'ok' ? 'unknown_tool' : outcome, message);
}

export function faultOfResult({ content, _meta }: ToolResult, execution?: Execution): ScriptFault {
  return { outcome: _meta[CALL_META].outcome, message: textOf(content), status: execution?.statusCode };
}

export function faultOfError({ secrets }: ScriptDeps, error: unknown): ScriptFault {
  const { outcome, content } = failureOf(error);
  return { outcome, message: secrets.scrub(textOf(content)) };
}
