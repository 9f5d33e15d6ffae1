/** Hands out secrets by name, and remembers each value so that it can be kept out of results and logs. */
export interface Secrets {
  find(name: string): Promise<string | undefined>;
  /** Throws a `missing_secret` error that names the secret and where it was sought. */
  require(name: string): Promise<string>;
  /** Adds a value that was derived from a secret, such as an access token. */
  remember(value: string): void;
  /** Masks every remembered value, also in its URL-encoded, JSON-escaped and base64 forms. */
  scrub(text: string): string;
  /** The values that `scrub` masks just now, for a thread that masks with its own copy. */
  masked(): readonly string[];
}
