import { textContent, type Execution } from '../../domain/call.ts';
import { apisOf, type ApiConfig, type Config } from '../../domain/config.ts';
import { ForgeError } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import { placeOf } from '../../domain/parse-input.ts';
import { leftOutBy } from '../../domain/profile.ts';
import { describeAccount, type Account } from '../../domain/sign-in.ts';
import { oneLine } from '../../domain/text.ts';
import { inputSchemaOf } from '../../domain/tool.ts';
import { NEEDS_TIME } from '../../gateway/arguments/explain.ts';
import type { CallContext, GatewayTool, Plan, Resource } from '../../gateway/tool.ts';
import type { Send, Tape, Upstream } from '../../upstream/client.ts';
import { identityOf } from '../../upstream/credentials.ts';
import { Pager } from './paging/pager.ts';
import { followsPages } from './paging/setting.ts';
import { datesWithoutTime } from './request/against-schema.ts';
import { buildRequest } from './request/build.ts';
import { describeRequest } from './request/describe.ts';
import { containerOf } from './request/path.ts';
import { resourceOf, tracked } from './resource.ts';
import { effectOfTool, routeOf, type HttpTool } from './tool.ts';
import { describeWait, Job } from './wait/job.ts';

export interface HttpToolDeps {
  readonly upstream: Upstream;
  readonly config: () => Config;
  /** Where an upload may name a file. A team's replica has none. */
  readonly files?: { readonly root: string };
  readonly isReplica: boolean;
  /** Set on a tool that was made for one call of a test. */
  readonly tape?: Tape;
}

/** The base URL comes from the config at each call. */
export function httpPlanner(
  tool: HttpTool,
  deps: HttpToolDeps,
): Pick<GatewayTool, 'plan' | 'container' | 'resource'> {
  const { name, response } = tool;
  const effect = effectOfTool(tool);
  const { wait } = tool.mcpRouting;
  const hasPages = followsPages(tool);
  const { api: apiName } = routeOf(tool);
  const { tape } = deps;
  const { replyHeaders } = tool.mcpRouting;
  let resource: Resource | undefined;
  return {
    resource: () => (resource ??= resourceOf(tool)),
    container: containerOf(tool.mcpRouting),
    plan(args, caller) {
      const config = deps.config();
      const identity = identityOf(caller, apiName, apiOf(tool, config), deps.isReplica);
      const { api } = identity;
      const request = buildRequest(tool, args, api, deps.files);
      const outgoing = { apiName, api, request, source: { args, schema: inputSchemaOf(tool) } };
      const sender = ({ signal, tracking }: CallContext, account?: Account): Send => {
        const send: Send = (one, options) =>
          deps.upstream.ask(one, {
            tool: name,
            ...identity,
            account,
            // Breaking off a write would not undo it, and would leave its result unknown.
            signal: effect === 'read' ? signal : undefined,
            select: response?.select,
            replyHeaders,
            resultBytes: config.limits.resultBytes,
            redact: config.redact,
            through: tape && ((send) => tape.send({ ...outgoing, request: one, replyHeaders }, send)),
            ...options,
          });
        return tracking ? tracked(send, request, tracking) : send;
      };
      const planAs = (account?: Account): Plan => ({
        outgoing,
        account,
        frozenArguments: request.frozenArguments,
        describe: () =>
          [describeRequest(request, api), wait && describeWait(wait), account && describeAccount(account)]
            .filter(Boolean)
            .join('\n\n'),
        run: async (context) =>
          wait
            ? new Job(
                { tool, wait, args, api, request },
                sender(context, account),
                context,
                tape?.isReplay,
              ).run()
            : withAdvice((await sender(context, account)(request)).execution, tool, args),
        firstPage: hasPages
          ? async (context) => {
              const page = await new Pager({
                tool,
                api,
                first: request,
                send: sender(context, account),
              }).read();
              return { ...page, execution: withAdvice(page.execution, tool, args) };
            }
          : undefined,
      });
      const signedIn = request.sendAuth && !tape?.isReplay ? deps.upstream.accountOf(identity) : undefined;
      return signedIn?.then(planAs) ?? planAs();
    },
  };
}

/** Some APIs take a date for a `date-time`, so one that the schema lets through is sent. A refusal then says what to try. */
function withAdvice(execution: Execution, tool: HttpTool, args: JsonObject): Execution {
  if (execution.statusCode !== 400 && execution.statusCode !== 422) return execution;
  const [place] = datesWithoutTime(args, [tool.inputSchema]);
  if (!place) return execution;
  const advice = `The API refused the call. Most likely ${oneLine(placeOf(place), 120)} ${NEEDS_TIME}.`;
  return { ...execution, content: [textContent(advice), ...execution.content] };
}

function apiOf(tool: HttpTool, config: Config): ApiConfig {
  const { api: name } = routeOf(tool);
  const api = apisOf(config).get(name);
  if (api) return api;
  const message = leftOutBy(config, 'API', name) ?? `The accepted settings have no API named "${name}".`;
  throw new ForgeError('unavailable', message, { fix: 'Tell the user.' });
}
