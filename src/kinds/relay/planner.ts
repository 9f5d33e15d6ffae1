import type { Execution } from '../../domain/call.ts';
import { abortSignalOf } from '../../domain/cancellation.ts';
import type { Config } from '../../domain/config.ts';
import { describe, errorDiagnosticOf, ForgeError, messageOf } from '../../domain/errors.ts';
import type { JsonObject } from '../../domain/json.ts';
import { isSameProfile } from '../../domain/profile.ts';
import type { Effect, RiskLevel } from '../../domain/risk.ts';
import type { Secrets } from '../../domain/secrets.ts';
import { targetOf } from '../../domain/servers.ts';
import { describeAccount, type Account } from '../../domain/sign-in.ts';
import { revealHidden } from '../../domain/text.ts';
import { checkIntegrity, switchedAway } from '../../gateway/preflight.ts';
import { failure, messageForAgent } from '../../gateway/result.ts';
import type { CallContext, GatewayTool } from '../../gateway/tool.ts';
import { writeJson } from '../../json/exact.ts';
import { redactorOf } from '../../upstream/reply/redactor.ts';
import { Shaper } from '../../upstream/reply/shaper.ts';
import { REUSED_LISTING_MS } from './client/limits.ts';
import type { Listing } from './client/link.ts';
import { changeOf } from './client/offer.ts';
import { executionOf } from './client/result.ts';
import type { OtherServers, RegistryView } from './servers.ts';
import type { RelayedTool } from './tool.ts';

export interface RelayedToolDeps {
  readonly servers: OtherServers;
  readonly registry: Pick<RegistryView, 'current'>;
  readonly secrets: Secrets;
  /** The folder for large binary results. A team's replica has none. */
  readonly downloads?: string;
}

/** What a call was planned with. It is sent as no other account, and under no other profile. */
interface Planned {
  readonly account?: Account;
  readonly config: Config;
}

const CHANGED = 'its server no longer offers the definition that was pinned.';
const MAY_HAVE_RUN = 'The call was sent, so it may have had its effect. Check before you try it again.';

export function relayPlanner(
  tool: RelayedTool,
  { servers, registry, secrets, downloads }: RelayedToolDeps,
  effect: () => Effect,
): Pick<GatewayTool, 'plan' | 'diagnoseIntegrity'> {
  const { name, mcpRouting: routing } = tool;
  /** On a team's gateway, another replica may have recorded the change. */
  const knownChange = (): unknown => registry.current.accepted.get(name)?.upstreamChange;
  const diagnoseListing = (listing: Listing): string | undefined =>
    changeOf(routing, listing) || knownChange() ? CHANGED : undefined;

  async function diagnoseIntegrity(level: RiskLevel): Promise<string | undefined> {
    await accountNow();
    try {
      return diagnoseListing(
        await servers.link(routing.server).list(level === 'LOW' ? REUSED_LISTING_MS : 0),
      );
    } catch (error) {
      if (knownChange()) return CHANGED;
      throw notSent(error);
    }
  }

  /** The listing of the connection that the call will go to, which may be newer than the one just compared. */
  async function checkedListing(): Promise<Listing> {
    const listing = await servers
      .link(routing.server)
      .list(Infinity)
      .catch((error: unknown) => {
        throw notSent(error);
      });
    await checkIntegrity({ name, diagnoseIntegrity: async () => diagnoseListing(listing) }, 'LOW');
    return listing;
  }

  async function run(
    args: JsonObject,
    { account, config }: Planned,
    context: CallContext,
    mayRepeat: boolean,
  ): Promise<Execution> {
    const { signal } = context;
    if (!isSameProfile(config, registry.current.config))
      return failure('cancelled', switchedAway(name, config, registry.current.config));
    const { connection } = await checkedListing();
    if (account && account.id !== (await accountNow())?.id)
      throw notSent(new ForgeError('conflict', 'Another account has signed in since the call began.'));
    if (signal.aborted) return failure('cancelled', 'The call was cancelled before it was sent.');
    const fate = (cause: string): string => (effect() === 'read' ? cause : `${cause} ${MAY_HAVE_RUN}`);
    let result;
    try {
      result = await connection.call(routing.tool, args, {
        signal: abortSignalOf(signal),
        onProgress: (one) => context.progress(one),
      });
    } catch (error) {
      if (signal.aborted) return failure('cancelled', fate('The call was cancelled.'));
      if (mayRepeat && !connection.isOpen) return run(args, { account, config }, context, false);
      const cause = redactorOf(registry.current.config.redact).string(messageForAgent(error));
      return failure('upstream_error', fate(cause), cause);
    }

    const { redact, limits } = config;
    const shaper = new Shaper(secrets, name);
    const options = {
      shaper,
      redact,
      downloads,
      select: tool.response?.select,
      maxBytes: limits.resultBytes,
    };
    return executionOf(result, options).catch((error: unknown) =>
      failure(
        'upstream_error',
        fate(`The server answered, but its result cannot be shown. ${messageOf(error)}`),
      ),
    );
  }

  function accountNow(): Promise<Account | undefined> {
    return servers.account(routing.server).catch((error: unknown) => {
      throw notSent(error);
    });
  }

  function notSent(error: unknown): ForgeError {
    const { fix, ...cause } = errorDiagnosticOf(error);
    return new ForgeError('unavailable', `${name} was not called. ${describe(cause)}`, { fix });
  }

  return {
    diagnoseIntegrity,
    async plan(values) {
      const args = withServersNames(values, routing.argumentNames);
      const { config } = registry.current;
      const target = targetOf(servers.link(routing.server).config);
      const account = await accountNow();
      const as = account ? `\n\n${describeAccount(account)}` : '';
      return {
        account,
        // It names the program or the URL, and the account, so that an approval is void once either changes.
        describe: () =>
          revealHidden(
            `${routing.tool} on the server "${routing.server}" (${target})\n\n${writeJson(args)}${as}`,
          ),
        run: (context) => run(args, { account, config }, context, effect() === 'read'),
      };
    },
  };
}

function withServersNames(values: JsonObject, names: Record<string, string> = {}): JsonObject {
  const theirs = new Map(Object.entries(names));
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [theirs.get(name) ?? name, value]));
}
