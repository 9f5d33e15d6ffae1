// A tool that sends one request to an API of the config.
import { apisOf, type Config } from '../../domain/config.ts';
import type { ToolDiagnostic } from '../../domain/errors.ts';
import type { Route } from '../../domain/operation.ts';
import { leftOutBy } from '../../domain/profile.ts';
import { effectOfMethod, riskOfEffect, type Effect } from '../../domain/risk.ts';
import { REDIRECTING, type HttpRouting } from '../../domain/routing.ts';
import { inputSchemaOf, type Tool } from '../../domain/tool.ts';
import type { GatewayTool } from '../../gateway/tool.ts';
import {
  diagnoseMissing,
  type Drafts,
  type KindDeps,
  type Reach,
  type RoutingEditor,
  type SearchText,
  type SpecComparison,
  type ToolKind,
  type UsualRisk,
} from '../kind.ts';
import { driftOf, ofSameEdition, updatedTool } from './drift/drift.ts';
import { httpEditor } from './editor.ts';
import { diagnosePaging, followsPages, hasPageArgument, pagingTargetsOf } from './paging/setting.ts';
import { httpPlanner } from './planner.ts';
import { diagnoseRouting } from './request/build.ts';
import { actionOfTool, effectOfTool, isHttpTool, routeOf, type HttpTool } from './tool.ts';
import { diagnoseWait } from './wait/status.ts';

export function httpKind(tool: Tool): ToolKind | undefined {
  return isHttpTool(tool) ? new HttpKind(tool) : undefined;
}

class HttpKind implements ToolKind {
  readonly target: Route;
  readonly operations: readonly Route[];
  readonly routing: HttpRouting;
  readonly isRecordable = true;

  constructor(private readonly tool: HttpTool) {
    this.target = routeOf(tool);
    this.operations = [this.target];
    this.routing = tool.mcpRouting;
  }

  get editor(): RoutingEditor {
    return httpEditor(this.tool);
  }

  effect(): Effect {
    return effectOfTool(this.tool);
  }

  /** The level that a draft would get: by the method or, for a read, by the name and the path. */
  usualRisk(): UsualRisk {
    const { method } = this.routing;
    const served = this.effect();
    const effect = served === 'read' ? (actionOfTool(this.tool)?.effect ?? served) : served;
    const acts = effect !== effectOfMethod(method);
    return { level: riskOfEffect(effect), effect, label: `a ${method}${acts ? ' that acts' : ''}` };
  }

  pages(): boolean {
    return followsPages(this.tool) && (this.routing.paging !== undefined || hasPageArgument(this.tool));
  }

  searchText(): SearchText {
    const { api, method, endpoint } = this.routing;
    return { fields: { method, endpoint, api }, subjects: endpoint.split(/[/.]/) };
  }

  reach(): Reach {
    const { paramMap = {}, fixed = [], paging: _paging, ...request } = this.routing;
    return {
      request: { ...request, api: this.target.api },
      fixed,
      targets: [...Object.entries(paramMap), ...pagingTargetsOf(this.tool)],
      // An API is sent only what has a target, whatever else the schema lets through.
      schema: { additionalProperties: false, ...inputSchemaOf(this.tool) },
    };
  }

  detours(): string[] {
    const { paramMap = {}, fixed = [], basePath } = this.routing;
    const sent = [...Object.entries(paramMap).map(([key, to]) => ({ name: key, ...to })), ...fixed];
    const redirecting = sent.flatMap(({ in: place, name = '' }) =>
      name === '_method' || (place === 'header' && REDIRECTING.test(name)) ? name : [],
    );
    return [
      ...redirecting.map((name) => `It sends "${name}", which can turn it into another request.`),
      ...(basePath === undefined ? [] : [`It goes to "${basePath}", and not to the base URL's path.`]),
    ];
  }

  diagnoseConfig(config: Config): string[] {
    const leftOut = leftOutBy(config, 'API', this.target.api);
    return leftOut ? [leftOut] : diagnoseMissing('API', this.target.api, [...apisOf(config).keys()]);
  }

  diagnoseRouting(): ToolDiagnostic[] {
    return [...diagnoseRouting(this.tool), ...diagnosePaging(this.tool), ...diagnoseWait(this.tool)];
  }

  compareWithSpec([latest]: Drafts, baseline?: string): SpecComparison {
    const draft = latest && ofSameEdition(this.tool, latest, baseline);
    return {
      drift: driftOf(this.tool, draft, baseline),
      update: draft && { baseline: draft.baseline, tool: () => updatedTool(this.tool, draft, baseline) },
    };
  }

  planner(deps: KindDeps): Pick<GatewayTool, 'plan'> {
    return httpPlanner(this.tool, deps);
  }
}
