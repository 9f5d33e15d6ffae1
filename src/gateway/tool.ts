import * as z from 'zod';
import type { Approval, Step } from '../domain/approval.ts';
import type { Execution, ToolResult } from '../domain/call.ts';
import type { Caller } from '../domain/caller.ts';
import type { CancelSignal } from '../domain/cancellation.ts';
import type { Progress } from '../domain/control/operations.ts';
import type { JsonObject } from '../domain/json.ts';
import { parseInput } from '../domain/parse-input.ts';
import type { UnderProfile } from '../domain/profile.ts';
import type { Promotion } from '../domain/promotion.ts';
import type { Effect, RiskLevel } from '../domain/risk.ts';
import type { Account } from '../domain/sign-in.ts';
import type { RequestTarget } from '../domain/routing.ts';
import type { Clock, Reference, ScriptState } from '../domain/script.ts';
import type { Verifier } from '../domain/verifier.ts';
import type { Outgoing } from '../upstream/client.ts';

export interface Elicitation {
  /** After `cancel` no person has decided anything: the form was closed, or never shown. */
  readonly action: 'accept' | 'decline' | 'cancel';
  readonly content?: JsonObject;
}

/** One request by one client. */
export interface CallContext {
  readonly caller: Caller;
  /** Fires when the client cancels the call, and never after it has ended. */
  readonly signal: CancelSignal;
  /** How long this client is known to wait for an answer. */
  readonly timeoutSeconds: number;
  /** Tells the client that the call is alive. The first use opens its stream. */
  readonly progress: (progress: Progress) => void;
  /**
   * Shows the client's user a form until `signal` fires, which may be after the call has ended. Absent where the
   * client cannot. Without a session it cancels the call at once, and the client sends that again with the answer.
   */
  readonly elicit?: (message: string, schema: JsonObject, signal: AbortSignal) => Promise<Elicitation>;
  /** Set by the gateway when the call runs because a person approved it. */
  readonly approvedBy?: string;
  /** Set on a call that goes on from something earlier, such as a script or an approval: it needs that profile. */
  readonly under?: UnderProfile;
  readonly script?: InScript;
  readonly test?: InTest;
  readonly tracking?: Tracking;
}

/** Set on the call of a test, which no person attends. */
export interface InTest {
  /** Whether the call ends here, with the plan neither run nor put to a person. */
  stopsAt(plan: Plan, mustAsk: boolean): boolean;
  onEnd(execution: Execution): void;
}

/** Set on the requests of an approved call whose record Forge follows. The tool fills in what its reply's headers say. */
export interface Tracking {
  /** The entity tag that the record must still have. */
  readonly ifMatch?: string;
  etag?: string;
  location?: string;
}

/** Set on a call that a script makes, or that is a step of its plan, and on Forge's own read of a record. */
export interface InScript {
  readonly runId?: string;
  readonly part: 'read' | 'write' | 'preview';
  /** Whether a read that needs approval has it. If not, the script is stopped so that a person can be asked. */
  allows(tool: GatewayTool, level: RiskLevel, args: JsonObject, plan: Plan): boolean;
  /** Gets what the call gave, uncut. */
  onEnd(execution: PageExecution): void;
}

export interface PageExecution extends Execution {
  /** With `hasNextPage`: what to add to the call's arguments, to get that page. */
  readonly nextArguments?: JsonObject;
}

/** One reply of a list that may go on. */
export interface Page {
  /** For the first page, what the plan's `run` would have given. */
  readonly execution: Execution;
  /** Its items as a JSON list, masked and shaped by the tool. Absent when it holds no list. */
  readonly items?: string;
  readonly next?: {
    read(): Promise<Page>;
    /** False where Forge only counts on, so that there may be no such page. */
    readonly isCertain: boolean;
    /** What to add to the call's arguments, to start at that page. */
    readonly arguments?: JsonObject;
  };
  /** On the last page: why the list may be incomplete even so. */
  readonly warning?: string;
  /** The API itself said that there is more, which Forge could not reach. */
  readonly isShort?: boolean;
}

/** A call that is ready to run, and has had no effect yet. */
export interface Plan {
  /** Exactly what will happen, with secrets masked, for the person who approves. */
  describe(): string;
  /** The same in parts, where the call is a promotion. */
  promotion?(): Promotion;
  /** What the person must not miss, wherever they are asked. */
  warnings?(): string[];
  /** The arguments that repeat this very call later, where they differ from the given ones: a file's bytes for its path. */
  readonly frozenArguments?: JsonObject;
  /** The HTTP request that it starts with. */
  readonly outgoing?: Outgoing;
  /** Whose sign-in it is sent with. `describe` names it. */
  readonly account?: Account;
  /** Takes the place of the tool's own level, where the arguments decide it. */
  readonly risk?: RiskLevel;
  /** Takes the place of the tool's own effect, where a script decides it. */
  readonly effect?: Effect;
  readonly script?: ScriptPlan;
  /** A `ToolResult` is that of another call, which is passed on as it is and has its own row in the log. */
  run(context: CallContext): Promise<Execution | ToolResult>;
  /** Takes the place of `run` for a caller who wants to know of further pages. */
  firstPage?(context: CallContext): Promise<Page>;
}

export function accountsOf(plans: readonly Plan[]): string[] {
  return [...new Set(plans.flatMap(({ account }) => account?.id ?? []))].sort();
}

/** A write as a test keeps it. */
export interface UnsentWrite extends Pick<Plan, 'outgoing'> {
  /** Puts each reference's words in the place of its stand-in. */
  readonly spell?: (text: string) => string;
}

/** What the plan of a script has for an approval. */
export interface ScriptPlan {
  readonly shown: NonNullable<Approval['script']>;
  readonly steps: Step[];
  /** One for each step, where the steps are writes. */
  readonly writes?: readonly Write[];
  /** What is stored, to make this very plan again. */
  readonly state: ScriptState;
  /** What can be told of a plan of writes without sending it. */
  readonly unsent?: {
    readonly writes: readonly UnsentWrite[];
    /** What the script returned, with each reference as a dry run shows it. */
    result(): Promise<Execution>;
  };
  /** All that needs approval. Only a grant for each of these stands in for it. */
  readonly needs: readonly {
    readonly tool: GatewayTool;
    readonly level: RiskLevel;
    readonly step?: number;
    readonly accounts?: string[];
  }[];
}

/** A call whose work is a script. The gateway runs it in the sandbox, and makes a plan of the writes that it proposes. */
export interface Script {
  readonly code: string;
  /** Set where the code is a module, whose default export gets the call's arguments. Otherwise it is a function's body. */
  readonly file?: string;
  /** What `tools` and `plan` hold. */
  readonly tools: ToolSource;
  /** JMESPath, to shape what it returns. */
  readonly select?: string;
  readonly clock?: Clock;
  readonly trial?: ScriptTrial;
  describe(): string;
}

/** How the workshop follows a script that it tries. */
export interface ScriptTrial {
  /** Its writes are checked and listed, and none is sent. Its tool then counts as one that reads. */
  readonly isDryRun: boolean;
  onStart(context: CallContext): Promise<void>;
  /** Gets a successful result with the plan's writes, and gives what the caller is shown. */
  onResult(result: Execution, steps: readonly (Step & UnsentWrite)[]): Promise<Execution>;
}

export function isScript(planned: Plan | Script): planned is Script {
  return 'code' in planned;
}

/** A call that changes something, with validated arguments as plain JSON. */
export interface Write {
  readonly tool: GatewayTool;
  readonly args: JsonObject;
  readonly references?: readonly Reference[];
}

/** The writes of a plan: its steps, or else the call itself. */
export function writesOf(tool: GatewayTool, args: JsonObject, plan: Plan): readonly Write[] {
  if (plan.script) return plan.script.writes ?? [];
  return (plan.effect ?? tool.effect) === 'read' || plan.promotion ? [] : [{ tool, args }];
}

/** One value of a request: an argument, or a `value` that is fixed. */
export interface Input {
  readonly in: RequestTarget['in'];
  /** As the API knows it. Empty for the whole body, and with dots for a nested field. */
  readonly name: string;
  readonly argument?: string;
  readonly value?: unknown;
}

/** How a tool addresses the records of an API. Previews and undo are derived from it. */
export interface Resource {
  readonly method: string;
  /** Equal for all the tools on one resource. It ends in the endpoint, with `{}` for each parameter. */
  readonly path: string;
  /** Those of the path come in the path's order. */
  readonly inputs: readonly Input[];
  /** Set where the tool reshapes its replies: the fields that are still the API's own. */
  readonly ownFields?: readonly string[];
  /** The read that its file names, or false for none. */
  readonly preview?: false | { readonly tool: string; readonly arguments?: Record<string, string> };
  readonly startsJob: boolean;
}

/** Anything that the gateway can call: an API's tool, another server's, or one of Forge's own. */
export interface GatewayTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
  /** The values of the arguments that a call leaves out. */
  readonly defaults?: JsonObject;
  readonly effect: Effect;
  readonly risk?: RiskLevel;
  /** Set on tools that touch nothing but Forge itself, and so never need approval. */
  readonly exempt?: boolean;
  /** Set on an exempt tool that a read-only key may not use. */
  readonly needsWriteKey?: boolean;
  /** Set on a tool that only makes another call, which is the one counted against the rate limit. */
  readonly forwards?: boolean;
  /** Set on a tool that no person has accepted. The config's matrix can raise its risk, but not lower it. */
  readonly unaccepted?: {
    readonly kind: 'trial' | 'promotion';
    /** Finds the tool again when its approval comes, perhaps after a restart. */
    readonly scope: string;
    /** Why a person must approve, whatever the level. */
    readonly mustAsk?: string;
  };
  /**
   * Set on a request of a script tool: that tool's name. A key and an approval for that tool cover the request too, and
   * the config's matrix can raise its risk but not lower it.
   */
  readonly partOf?: string;
  /** The arguments that name what its records are in, such as `owner` and `repo`, where its kind can tell. */
  readonly container?: readonly string[];
  /** Of the accepted definition. Forge's own tools have none. */
  readonly fingerprint?: string;
  readonly verifiers?: readonly Verifier[];
  /** Without it, a write has no preview and cannot be undone. */
  resource?(): Resource;
  /** A script tool's own requests, by their keys. */
  requests?(): ReadonlyMap<string, GatewayTool>;
  /** Says why the tool is no longer what was accepted, if it is not. */
  diagnoseIntegrity?(risk: RiskLevel): Promise<string | undefined>;
  /** Takes validated arguments. A `ForgeError` with the code `invalid` refuses them. */
  plan(args: JsonObject, caller: Caller): Plan | Script | Promise<Plan | Script>;
}

/** Where the gateway finds what it is asked to call. */
export interface ToolSource {
  /** A promoted or quarantined tool, or a built-in one; with a scope, an unaccepted one. */
  find(name: string, scope?: string): Promise<GatewayTool | undefined>;
  /** The names that an unknown one may have been meant as. */
  namesFor(caller: Caller): string[];
  /** Why a tool of this name is not served, where only a person can change that. */
  whyNotServed?(name: string, caller: Caller): string | undefined;
  /** The promoted tools whose `resource` has this path. */
  onPath?(path: string): readonly GatewayTool[];
}

export const BUILT_IN = 'built-in';

export function fingerprintOf(tool: GatewayTool): string {
  return tool.fingerprint ?? BUILT_IN;
}

/** llama.cpp refuses a schema with a large bound, so such a bound is enforced but not listed. */
const LARGEST_LISTED_BOUND = 64;

type Builtin<Input> = Pick<GatewayTool, 'name' | 'description' | 'effect' | 'forwards' | 'needsWriteKey'> & {
  readonly input: z.ZodType<Input>;
} & (
    | { readonly run: (input: Input, context: CallContext) => Promise<Execution | ToolResult> }
    | { readonly script: (input: Input) => Script }
  );

/** One of Forge's own tools that touches nothing but Forge, and so is `LOW` and never needs approval. */
export function exemptTool<Input>(builtin: Builtin<Input>): GatewayTool {
  const { name, description, effect, forwards, needsWriteKey, input } = builtin;
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(input, {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      for (const bound of ['maxLength', 'maxItems'] as const)
        if ((jsonSchema[bound] ?? 0) > LARGEST_LISTED_BOUND) delete jsonSchema[bound];
    },
  });
  return {
    name,
    description,
    effect,
    forwards,
    needsWriteKey,
    inputSchema,
    risk: 'LOW',
    exempt: true,
    plan(args) {
      const parsed = parseInput(input, args, 'The arguments');
      if ('script' in builtin) return builtin.script(parsed);
      return { describe: () => name, run: (context) => builtin.run(parsed, context) };
    },
  };
}
