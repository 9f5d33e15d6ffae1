import type { Config } from '../domain/config.ts';
import type { Diagnostic, ToolDiagnostic } from '../domain/errors.ts';
import type { JsonObject } from '../domain/json.ts';
import type { Drift, Route } from '../domain/operation.ts';
import type { Effect, RiskLevel } from '../domain/risk.ts';
import type { Need } from '../domain/stage.ts';
import { didYouMean } from '../domain/text.ts';
import type { Tool, ToolTarget } from '../domain/tool.ts';
import type { GatewayTool } from '../gateway/tool.ts';
import type { Draft } from './http/draft.ts';
import type { HttpToolDeps } from './http/planner.ts';
import type { RelayedToolDeps } from './relay/planner.ts';

/**
 * All that depends on a tool's kind, for one tool. `kindOf(tool)` gives it.
 * A kind leaves out an optional member that has no meaning for it.
 */
export interface ToolKind {
  /**
   * What it calls. Lists and approvals show this, and two tools with one target count as doing the same: `draft` does
   * not write the second, and a trial of one is rated like the other. So a tool with several operations needs its own.
   */
  readonly target: ToolTarget;
  /** The operations of a spec that it uses. Coverage counts each. */
  readonly operations: readonly Route[];
  /** The part of its file that decides what a call sends. Other code only compares and hashes it. */
  readonly routing: unknown;
  /** Set where a script decides what a call sends. Such a tool cannot be a step of a plan. */
  readonly isScripted?: boolean;
  /** Set where all that a call sends goes through the `tape` of its deps. Only such a tool can have tests. */
  readonly isRecordable?: boolean;

  /** What a call does to the world. `rating` gives the risk that a person accepted for the tool. */
  effect(rating: () => RiskLevel): Effect;
  /** The lowest risk that fits it. Without this, only a person can rate the tool. */
  usualRisk?(): UsualRisk;
  /** Whether its reply may be one page of a list that Forge can follow. */
  pages?(): boolean;
  searchText(): SearchText;
  reach(): Reach;

  /** Warnings for a request that may reach more than its method and path say. */
  detours?(): string[];

  /** What the config lacks for it, such as its API. */
  diagnoseConfig(config: Config): string[];
  /** Where its routing and its arguments disagree. */
  diagnoseRouting?(): ToolDiagnostic[];
  /** Why its script cannot be loaded. That is tried in the sandbox. */
  diagnoseScript?(): Promise<Diagnostic | undefined>;
  /** How the spec has moved on since `baseline` was recorded in the lock file. */
  compareWithSpec?(drafts: Drafts, baseline?: string): SpecComparison;
  /** For a tool that nothing drafts: `baseline`, with what the spec asks now where it has no record. */
  firstBaseline?(drafts: Drafts, baseline?: string): string;
  /** For a tool whose definition belongs to someone else, who may change it. */
  readonly pin?: Pin;
  /** For a tool that is one operation. Without this, the workshop can only describe and hide its arguments. */
  readonly editor?: RoutingEditor;

  /**
   * Plans its calls, whether or not it is accepted. Their results must be redacted, shaped by `response.select` and cut.
   * `requests` gives the tool's own `requests` by their keys, ready to call.
   */
  planner(
    deps: KindDeps,
    effect: () => Effect,
    requests: () => ReadonlyMap<string, GatewayTool>,
  ): Pick<GatewayTool, 'plan' | 'resource' | 'diagnoseIntegrity' | 'container'>;
}

/** What the server gives the kinds to make calls with. */
export type KindDeps = HttpToolDeps & RelayedToolDeps;

export interface UsualRisk {
  readonly level: RiskLevel;
  /** What the tool seems to do, which may be more than its file admits. */
  readonly effect: Effect;
  /** What gives it that level, such as "a POST". */
  readonly label: string;
}

export interface SearchText {
  /** Indexed beside the tool's name and description. */
  readonly fields: Partial<ToolTarget>;
  /** Words that may name its subject where it has no tag, the best first. */
  readonly subjects: readonly string[];
}

/**
 * What its calls can send. When a switch of branches brings back a version that was accepted earlier,
 * `registry/strictness.ts` lets it be served without a new review only if it can send nothing that the latest cannot.
 */
export interface Reach {
  /** Where a call goes, and in what form. */
  readonly request: unknown;
  /** The values that every call sends. */
  readonly fixed: readonly unknown[];
  /** For each argument, where it goes. */
  readonly targets: readonly unknown[];
  /** The schema of the arguments that are really sent. */
  readonly schema: JsonObject;
}

/** For each of a tool's `operations`, what `draft` would write today, or nothing if the spec has lost it. */
export type Drafts = readonly (Draft | undefined)[];

export interface SpecComparison {
  /** Breaking changes come first. */
  readonly drift: Drift[];
  /** Absent when an operation is gone, so that no update can help. */
  readonly update?: {
    /** What the spec asks now. */
    readonly baseline: string;
    /** The tool with the spec's changes taken in, and the user's edits kept. */
    tool(): Tool;
  };
}

export interface Pin {
  /** The owner's definition when the tool was drafted. */
  readonly definition: JsonObject;
  /** The tool under the owner's new definition, with the user's edits kept. */
  repinned(definition: JsonObject): Tool;
}

/** What the workshop reads and changes in a tool's routing. Each change gives a new tool. */
export interface RoutingEditor {
  /** The operation whose draft the workshop compares the tool with. */
  readonly operation: Route;
  fixedValues(): { name: string; value: unknown }[];
  /** The field of the request's body that an argument fills. */
  bodyFieldOf(argument: string): string | undefined;
  /**
   * The tool with an argument for what `name` means in the draft: a value that the tool fixes or hides, or a nested field
   * of the body, as `author.name`. With `resets`, one that the tool has already goes back to what the draft says.
   */
  takeFrom(
    draft: Draft,
    name: string,
    { resets }: { resets: boolean },
  ): { tool: Tool; argument: string; wasClosed: boolean } | undefined;
  /** Whether an argument chooses the page of a list. */
  takesPage(): boolean;
  /** Once every call has a body, all that the body needs is required. */
  withBodyRequired(): Tool;
  /** Renames an argument. Without a new name it is taken away, and `value`, if given, is always sent in its place. */
  reroute(name: string, newName: string | undefined, value: unknown): Tool;
  /** A read is served with this effect instead. A write stays as it is. */
  withEffect(effect: Effect): Tool;
  /** Where the tool sends what the draft's operation does not take. */
  diagnoseAgainst(draft: Draft): Need[];
}

/** For `diagnoseConfig`: says so if `name` is not among the config's `known` APIs or servers. */
export function diagnoseMissing(noun: string, name: string, known: readonly string[]): string[] {
  return known.includes(name)
    ? []
    : [`The accepted settings have no ${noun} "${name}".${didYouMean(name, known)}`];
}
