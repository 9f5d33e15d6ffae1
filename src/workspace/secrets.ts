import { join } from 'node:path';
import { ForgeError } from '../domain/errors.ts';
import { FROM_REPLY, isOrdinaryWord, type Secrets } from '../domain/secrets.ts';
import { cleanValue, EnvFile } from './env-file.ts';
import { ENV_FILE } from './layout.ts';
import { MAX_DERIVED_SECRETS } from './limits.ts';
import { Scrubbers } from './scrubbers.ts';
import { diagnoseSecretName, isOwnVariable, shownName } from './secret-names.ts';

export interface SecretSources {
  /** Without it, no `.env` is read. */
  readonly root?: string;
  /** What messages call `root`, where it is no workspace, and so no agent writes there. */
  readonly rootName?: string;
  readonly env: NodeJS.ProcessEnv;
  readonly fromEditor?: (name: string) => Promise<string | undefined>;
  /** Values that stay masked for good, unlike those given to `remember`. */
  readonly alwaysMask?: readonly string[];
  /** Whether a text that is shaped like a named key is one. */
  readonly isKey?: (token: string) => boolean;
}

export function createSecrets(sources: SecretSources): Secrets {
  const { root, rootName, env, fromEditor, alwaysMask = [], isKey = () => true } = sources;
  const envFile = root === undefined ? undefined : new EnvFile(root);
  const memory = new SecretMemory();
  const agentWrites = rootName === undefined;
  // The agents' key may come from `.env` too.
  for (const value of alwaysMask) memory.keep(value, agentWrites && value === envFile?.get('FORGE_MCP_KEY'));
  const places = [fromEditor && "the editor's secret storage", 'the environment', envFile && ENV_FILE];

  async function find(name: string): Promise<string | undefined> {
    if (isOwnVariable(name)) return undefined;
    const given =
      cleanValue(await fromEditor?.(name)) ?? cleanValue(Object.hasOwn(env, name) ? env[name] : undefined);
    const value = given ?? envFile?.get(name);
    if (value !== undefined) memory.keep(value, agentWrites && given === undefined);
    return value;
  }

  async function require(name: string): Promise<string> {
    const value = await find(name);
    if (value !== undefined) return value;
    const diagnostic = diagnoseSecretName(name);
    if (diagnostic) throw new ForgeError('missing_secret', diagnostic.message, { fix: diagnostic.fix });
    const shown = shownName(name);
    const sought = new Intl.ListFormat('en').format(places.filter((place) => place !== undefined));
    // By its path, since a worktree reads another folder's file.
    const file = rootName === undefined ? join(root ?? '', ENV_FILE) : `${rootName}'s ${ENV_FILE}`;
    const where = envFile ? `in ${file}` : "in the server's environment";
    throw new ForgeError('missing_secret', `The secret ${shown} is not set. Forge looked in ${sought}.`, {
      fix:
        shown === name
          ? `Set ${name} ${where}.`
          : `"secret" takes a name, not a value: set that name ${where}.`,
    });
  }

  return {
    find,
    require,
    remember: (value, source) => memory.keepForNow(value, source),
    scrub: (text) => memory.scrubbers.scrub(text),
    scrubForApprover(text) {
      const shown = memory.scrubbers.scrubSome(text, (secret) => memory.hidesFromApprover(secret), isKey);
      return {
        text: shown,
        exposed: memory.scrubbers.foundIn(shown).filter((secret) => !isOrdinaryWord(secret)),
      };
    },
    masked: () => memory.scrubbers.secrets,
  };
}

class SecretMemory {
  readonly scrubbers = new Scrubbers();
  private readonly kept = new Set<string>();
  /** With the secret that each came from, oldest first. Tokens come and go, and would otherwise pile up. */
  private readonly derived = new Map<string, string>();
  /** Read from a file that an agent can write, so that it may be any text that the agent wants unseen. */
  private readonly writable = new Set([FROM_REPLY]);

  keep(value: string, isWritable: boolean): void {
    if (isWritable) this.writable.add(value);
    this.derived.delete(value);
    this.kept.add(value);
    this.scrubbers.add(value);
  }

  hidesFromApprover(value: string): boolean {
    // What is derived from a writable secret, such as one of its lines, is as good as written.
    return !this.writable.has(this.derived.get(value) ?? value) && !isOrdinaryWord(value);
  }

  keepForNow(value: string, source: string): void {
    if (this.kept.has(value)) return;
    this.derived.delete(value);
    this.derived.set(value, source);
    this.scrubbers.add(value);
    const [oldest] = this.derived.keys();
    // Each of a team's own credentials may have a token and a Basic pair in use.
    if (oldest !== undefined && this.derived.size > Math.max(MAX_DERIVED_SECRETS, 2 * this.kept.size)) {
      this.derived.delete(oldest);
      this.scrubbers.delete(oldest);
    }
  }
}
