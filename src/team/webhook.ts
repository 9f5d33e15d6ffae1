import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fetch, type Dispatcher } from 'undici';
import { factsOf, type Approval } from '../domain/approval.ts';
import { messageOf } from '../domain/errors.ts';
import type { Logger } from '../domain/logger.ts';
import { summarizePlan } from '../domain/plan-summary.ts';
import { underWhich } from '../domain/text.ts';
import { createDispatcher } from '../upstream/http/dispatcher.ts';
import type { Environment } from '../workspace/proxy.ts';
import { MAX_OPEN_WEBHOOKS, WEBHOOK_RETRY_MS, WEBHOOK_TIMEOUT_MS } from './limits.ts';
import type { Webhook } from './settings.ts';

/** Announces waiting approvals. No call waits for it or fails with it. */
export class WebhookNotifier {
  private readonly open = new Set<Promise<void>>();
  private readonly closing = new AbortController();
  private readonly dispatcher: Dispatcher;

  constructor(
    private readonly webhook: Webhook,
    env: Environment,
    private readonly logger: Logger,
    private readonly retryMs = WEBHOOK_RETRY_MS,
  ) {
    this.dispatcher = createDispatcher(new URL(webhook.url).origin, undefined, env);
  }

  announce(approval: Approval): void {
    const warn = (cause: unknown): void =>
      this.logger.warn(`Approval ${approval.id} was not announced to the webhook: ${messageOf(cause)}`);
    if (this.open.size >= MAX_OPEN_WEBHOOKS) return warn('too many announcements are under way.');
    const sending = this.deliver(JSON.stringify(messageFor(approval, this.webhook.gatewayUrl)))
      .catch(warn)
      .finally(() => this.open.delete(sending));
    this.open.add(sending);
  }

  /** Waits for the attempts that are under way, and makes no further ones. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.open);
    await this.dispatcher.destroy();
  }

  private async deliver(body: string): Promise<void> {
    for (const pause of [...this.retryMs, undefined]) {
      const failure = await this.post(body);
      if (!failure) return;
      const { signal } = this.closing;
      const triesAgain =
        failure.isTransient &&
        pause !== undefined &&
        (await sleep(pause, true, { signal }).catch(() => false));
      if (!triesAgain) throw new Error(failure.cause);
    }
  }

  private async post(body: string): Promise<{ cause: string; isTransient: boolean } | undefined> {
    const { url, secret } = this.webhook;
    const signature = secret && `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    try {
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...(signature && { 'forge-signature': signature }) },
        body,
        redirect: 'manual',
        dispatcher: this.dispatcher,
        signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
      });
      await response.body?.cancel();
      const { ok, status } = response;
      return ok
        ? undefined
        : { cause: `it answered ${status}.`, isTransient: status === 429 || status >= 500 };
    } catch (error) {
      const cause = error instanceof Error && error.cause ? error.cause : error;
      return { cause: messageOf(cause).replaceAll(url, 'its URL'), isTransient: true };
    }
  }
}

/** The arguments and the request stay behind the sign-in. No reason or warning quotes them. */
function messageFor(approval: Approval, gatewayUrl: string): object {
  const { id, toolName, caller, profile, riskLevel, createdAt, expiresAt } = approval;
  const { reasons, warnings, scope } = factsOf(approval);
  const plan = summarizePlan(approval);
  const asked = plan ? ` It would send \`${plan.tally}\`.` : scope === undefined ? '' : ` ${scope}`;
  const writes = plan?.groups.map((group) => ({
    toolName: group.toolName,
    riskLevel: group.riskLevel,
    count: group.rows.length,
  }));
  const link = `${gatewayUrl}/ui#${id}`;
  const said = warnings.map((warning) => ` Warning: ${warning}`).join('');
  return {
    event: 'approval.pending',
    // Slack, Mattermost and Google Chat show this field.
    text: `\`${caller}\` asks to run \`${toolName}\`${underWhich(approval)} (${riskLevel}).${asked}${said} Decide at ${link}`,
    link,
    approval: { id, toolName, caller, profile, riskLevel, reasons, warnings, writes, createdAt, expiresAt },
  };
}
