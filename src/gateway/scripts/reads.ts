import type { Execution } from '../../domain/call.ts';
import { canonicalJson, type JsonObject } from '../../domain/json.ts';
import { isAtLeast } from '../../domain/risk.ts';
import type { AllowedRead, ScriptFault, ScriptState } from '../../domain/script.ts';
import { destinationOf } from '../approval-request.ts';
import { underOf } from '../call.ts';
import { MAX_SCRIPT_NOTES } from '../limits.ts';
import { Refusal } from '../result.ts';
import { baseRating } from '../risk.ts';
import { fingerprintOf, type GatewayTool, type InScript, type PageExecution } from '../tool.ts';
import { faultOfError, faultOfResult, toolNamed, type ScriptCall } from './script-call.ts';

/** The reads of one run of a script. Each takes the whole gateway, as the script's caller. */
export class Reads {
  count = 0;
  /** Set once a read has needed an approval that the script lacks. */
  question?: ScriptState;
  private readonly notes = new Set<string>();
  /** The lists whose latest reply was one page of several, each with its tool. */
  private readonly unfinished = new Map<string, string>();
  /** By tool, the arguments that choose a page. The others choose the list. */
  private readonly pageArguments = new Map<string, JsonObject>();

  constructor(
    private readonly scriptCall: ScriptCall,
    private readonly allowed: readonly AllowedRead[],
    private readonly stop: AbortController,
  ) {}

  async read(name: string, args: JsonObject, all: boolean): Promise<{ json: string } | ScriptFault> {
    const { deps, call, runId } = this.scriptCall;
    this.count++;
    try {
      const tool = await toolNamed(this.scriptCall, name);
      this.refuseUnlessPlainRead(name, tool);
      let execution: PageExecution | undefined;
      const script: InScript = {
        runId,
        part: 'read',
        allows: this.allows,
        onEnd: (ended) => (execution = ended),
      };
      const context = {
        caller: call.context.caller,
        signal: this.stop.signal,
        timeoutSeconds: Infinity,
        progress() {},
        under: underOf(call),
        script,
      };
      const result = await deps.gateway.callTool(tool, args, context, all ? { pages: 'all' } : undefined);
      if (execution?.shortfall !== undefined) {
        const outcome = execution.outcome === 'ok' ? 'invalid' : execution.outcome;
        return { outcome, message: execution.shortfall, status: execution.statusCode };
      }
      if (execution?.outcome !== 'ok') return faultOfResult(result, execution);
      this.trackPages(name, args, execution);
      this.keepNotes(name, execution);
      return { json: deps.secrets.scrub(jsonOf(execution)) };
    } catch (error) {
      return faultOfError(deps, error);
    }
  }

  /** What an agent would have been told beside the replies, which the script itself never sees. */
  warnings(): string[] {
    const firstPages = [...new Set(this.unfinished.values())].map(
      (name) =>
        `The script read only one page of ${name}, and there are more. tools.${name}.all() gives them all.`,
    );
    return [...firstPages, ...this.notes];
  }

  private refuseUnlessPlainRead(name: string, tool: GatewayTool): void {
    if (tool.effect !== 'read') {
      const { exempt, effect } = this.scriptCall.tool;
      const where = exempt && effect === 'read' ? ' in run_write_script' : '';
      throw new Refusal(
        'invalid',
        `${name} writes, and a script cannot send a write. Use plan.${name}(…)${where}.`,
      );
    }
    const { level } = baseRating(tool, this.scriptCall.deps.config().risk);
    if (isAtLeast(level, 'HIGH')) {
      const message = `${tool.name} is rated ${level}, so a person approves each call of it and no script may read it. Call it by itself.`;
      throw new Refusal('invalid', message);
    }
  }

  private readonly allows: InScript['allows'] = (tool, level, params, plan) => {
    // A script tool that another script called leaves the asking to that one.
    const outer = this.scriptCall.call.context.script;
    if (outer) return outer.allows(tool, level, params, plan);
    const needed = {
      toolName: tool.partOf ?? tool.name,
      fingerprint: fingerprintOf(tool),
      riskLevel: level,
      account: plan.account?.id,
      destination: destinationOf(plan),
    };
    const covers = ({
      toolName,
      fingerprint,
      riskLevel,
      account = needed.account,
      destination = needed.destination,
    }: AllowedRead): boolean =>
      toolName === needed.toolName &&
      fingerprint === needed.fingerprint &&
      account === needed.account &&
      destination === needed.destination &&
      isAtLeast(riskLevel, level);
    if (this.allowed.some(covers)) return true;
    const request = plan.script?.steps[0]?.request ?? plan.describe();
    this.question ??= { allowed: [...this.allowed, needed], asking: { params, request } };
    this.stop.abort();
    return false;
  };

  private trackPages(name: string, args: JsonObject, { hasNextPage, nextArguments }: PageExecution): void {
    const paging = { ...this.pageArguments.get(name), ...nextArguments };
    this.pageArguments.set(name, paging);
    const others = Object.entries(args).filter(([key]) => !Object.hasOwn(paging, key));
    const list = canonicalJson([name, Object.fromEntries(others)]);
    if (hasNextPage) this.unfinished.set(list, name);
    else this.unfinished.delete(list);
  }

  private keepNotes(name: string, { notes = [] }: Execution): void {
    for (const note of notes) {
      const isFull = this.notes.size >= MAX_SCRIPT_NOTES;
      this.notes.add(isFull ? 'Further reads had warnings too.' : `From ${name}: ${note}`);
    }
  }
}

/** A reply that is no text comes as the part that an agent would get, such as `{ type: 'image', data, mimeType }`. */
function jsonOf({ json, content }: Execution): string {
  const text = json?.() ?? 'null';
  const bytes = text === 'null' ? content.find(({ type }) => type !== 'text') : undefined;
  return bytes ? JSON.stringify(bytes) : text;
}
