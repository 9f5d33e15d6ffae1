export interface Token {
  readonly value: string;
  /** Absent when the issuer did not say. The token then serves until a 401. */
  readonly lifetimeMs?: number;
}

interface Held {
  readonly value: string;
  readonly renewAt: number;
  readonly expiresAt: number;
}

const RENEW_EARLY_MS = 60_000;

/** However many calls want a token, it is fetched once. It serves on while its successor is being fetched. */
export class TokenCache {
  private readonly held = new Map<string, Held>();
  private readonly coming = new Map<string, Promise<string>>();

  /** `refused` holds a token that just met a 401. If another call has replaced it since, nothing is fetched. */
  async get(key: string, fetchToken: () => Promise<Token>, refused: readonly string[]): Promise<string> {
    const held = this.held.get(key);
    if (!held || Date.now() >= held.expiresAt || refused.includes(held.value)) {
      this.held.delete(key);
      return this.renew(key, fetchToken);
    }
    // A failure is told once the token has expired, and a call has to wait for the next.
    if (Date.now() >= held.renewAt) this.renew(key, fetchToken).catch(() => undefined);
    return held.value;
  }

  private renew(key: string, fetchToken: () => Promise<Token>): Promise<string> {
    const coming = this.coming.get(key) ?? this.fetch(key, fetchToken).finally(() => this.coming.delete(key));
    this.coming.set(key, coming);
    return coming;
  }

  private async fetch(key: string, fetchToken: () => Promise<Token>): Promise<string> {
    const askedAt = Date.now();
    const { value, lifetimeMs = Infinity } = await fetchToken();
    const [end, lead] = [askedAt + lifetimeMs, Math.min(RENEW_EARLY_MS, lifetimeMs / 4)];
    // The last stretch is left for the request's way to the API.
    this.held.set(key, { value, renewAt: end - lead, expiresAt: end - lead / 10 });
    return value;
  }
}
