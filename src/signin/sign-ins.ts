import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { issuerOf } from '../auth/scheme.ts';
import type { Config } from '../domain/config.ts';
import { Emitter } from '../domain/emitter.ts';
import { errorDiagnosticOf, ForgeError, messageOf } from '../domain/errors.ts';
import { profileOf } from '../domain/profile.ts';
import type { Secrets } from '../domain/secrets.ts';
import {
  accountSchema,
  isSameIssuer,
  SIGN_INS,
  signInKeySchema,
  titleOf,
  type Account,
  type SignInKey,
  type SignInStatus,
} from '../domain/sign-in.ts';
import { auditEntry, type Collection, type Store } from '../store/store.ts';
import type { Identity, SignedIn } from '../upstream/credentials.ts';
import type { Connections } from '../upstream/http/connections.ts';
import { oauthClientSchema, tokensSchema, type Granted, type OAuthClient } from './client.ts';
import { EARLY_RENEWAL_PAUSE_MS, ISSUER_TIMEOUT_MS, SAVE_RETRY_MS } from './limits.ts';
import type { OAuth } from './oauth.ts';
import {
  digest,
  findTarget,
  isSameKey,
  recordIdOf,
  targetOfCall,
  targetsOf,
  type SignInTarget,
} from './targets.ts';

const storedSchema = z.object({
  id: z.string(),
  key: signInKeySchema,
  /** New at each sign-in, so that a late renewal cannot overwrite the next one. */
  serial: z.string(),
  issuer: z.string(),
  account: accountSchema,
  signedInAt: z.string(),
  /** The client and its tokens, as the cipher wrote them. */
  sealed: z.string(),
  /** Why the issuer no longer honours it. */
  ended: z.string().optional(),
});
type Stored = z.infer<typeof storedSchema>;

const contentSchema = z.object({ client: oauthClientSchema, tokens: tokensSchema });
type Content = z.infer<typeof contentSchema>;

/** Encrypts a sign-in's tokens for the store. `id` names the record, so that they cannot be moved to another. */
export interface Cipher {
  seal(text: string, id: string): string | Promise<string>;
  open(sealed: string, id: string): string | Promise<string>;
}

export interface SignInDeps {
  readonly store: Store;
  readonly secrets: Secrets;
  readonly connections: Connections;
  /** The accepted settings, under this profile or else under the one in use. */
  readonly config: (profile?: string) => Config;
  /** Without one, the tokens are as safe as the state folder, which only its owner can read. */
  readonly cipher?: Cipher;
  /** Tells the agent how the person can sign in, where that is not by the card. */
  readonly advise?: (target: SignInTarget) => string | Promise<string>;
}

export interface SignedOut {
  readonly wasSignedIn: boolean;
  readonly isRevoked: boolean;
  readonly problem?: string;
}

/** The stored sign-ins. Each changes only under its lock, which spans processes and replicas. */
export class SignIns implements SignedIn {
  private readonly records: Collection<Stored>;
  private readonly renewals = new Map<string, Promise<string>>();
  /** Renewed, but the store has not taken them yet. */
  private readonly unsaved = new Map<string, Stored>();
  /** So that a busy gateway does not ask an issuer that is down at every call. */
  private readonly pausedUntil = new Map<string, number>();
  private readonly neededSince = new Map<string, string>();
  private readonly foundIssuers = new Map<string, string>();
  private readonly changed = new Emitter<void>();
  private isClosing = false;

  readonly onChange = this.changed.on;

  constructor(private readonly deps: SignInDeps) {
    this.records = deps.store.collection(SIGN_INS, storedSchema);
    this.records.onChange(() => this.changed.emit());
  }

  targets(person?: string): SignInTarget[] {
    return targetsOf(this.deps.config(), person);
  }

  async oauth({ api }: Partial<Pick<SignInTarget, 'api'>> = {}): Promise<OAuth> {
    const { OAuth } = await import('./oauth.ts');
    return new OAuth({ connections: this.deps.connections, secrets: this.deps.secrets, tls: api?.tls });
  }

  async clientOf(target: SignInTarget, redirectUri?: string): Promise<OAuthClient> {
    const oauth = await this.oauth(target);
    if (target.key.kind === 'api') return oauth.clientOf(target.settings);
    const { clientOfServer, findProtection } = await import('./servers.ts');
    return clientOfServer(target, await findProtection(target, this.deps.connections), oauth, redirectUri);
  }

  /** The issuer of the settings, or else the one that the server names now. */
  async findIssuer(target: SignInTarget): Promise<string | undefined> {
    const configured = issuerOf(target.settings);
    if (configured !== undefined || target.key.kind === 'api') return configured;
    const { issuer } = await (await import('./servers.ts')).findProtection(target, this.deps.connections);
    this.foundIssuers.set(recordIdOf(target), issuer);
    this.changed.emit();
    return issuer;
  }

  async status(target: SignInTarget): Promise<SignInStatus> {
    const id = recordIdOf(target);
    const stored = await this.read(id);
    return {
      ...target.key,
      flow: target.settings.flow,
      origin: target.origins[0] ?? '',
      issuer: stored?.issuer ?? issuerOf(target.settings) ?? this.foundIssuers.get(id),
      state: !stored ? 'signed-out' : stored.ended ? 'ended' : 'signed-in',
      account: stored?.account,
      signedInAt: stored?.signedInAt,
      problem: stored?.ended,
      neededSince: this.neededSince.get(id),
    };
  }

  /** Stores what a flow gave, in place of any earlier sign-in. */
  async save(target: SignInTarget, { client, tokens, user }: Granted, author: string): Promise<SignInStatus> {
    const [id, serial, { issuer }] = [recordIdOf(target), randomUUID(), client.issuer];
    const account = { id: digest(user ? [issuer, user.subject] : serial).slice(0, 12), label: user?.label };
    const sealed = await this.seal(id, { client, tokens });
    const stored = {
      id,
      key: target.key,
      serial,
      issuer,
      account,
      signedInAt: new Date().toISOString(),
      sealed,
    };
    await this.locked(id, async () => {
      this.neededSince.delete(id);
      await this.records.put(id, stored, auditEntry(author, 'login', target.key.name));
      this.unsaved.delete(id);
    });
    return this.status(target);
  }

  /** The sign-ins that are stored, also those from settings that are no longer accepted. */
  async storedKeys(): Promise<SignInKey[]> {
    return (await this.records.list()).map(({ key }) => key);
  }

  /** Deletes the tokens, whether or not the issuer can be made to revoke them. */
  async signOut(key: SignInKey, author: string): Promise<SignedOut> {
    const ids = (await this.records.list()).filter((one) => isSameKey(one.key, key)).map(({ id }) => id);
    const target = this.targets(key.person).find((one) => isSameKey(one.key, key));
    let problem: string | undefined;
    for (const id of ids) {
      const stored = await this.locked(id, async () => {
        const latest = await this.read(id);
        await this.records.deleteMany([id], auditEntry(author, 'logout', key.name));
        this.unsaved.delete(id);
        return latest;
      });
      if (!stored || stored.ended) continue;
      try {
        const { client, tokens } = await this.open(stored);
        await (await this.oauth(target)).revoke(this.clientToRevoke(client, target), tokens);
      } catch (error) {
        problem = errorDiagnosticOf(error).message;
      }
    }
    return { wasSignedIn: ids.length > 0, isRevoked: ids.length > 0 && problem === undefined, problem };
  }

  dismiss(target: SignInTarget): void {
    if (this.neededSince.delete(recordIdOf(target))) this.changed.emit();
  }

  async has(identity: Identity): Promise<boolean> {
    const target = findTarget(identity, this.deps.config(profileOf(identity.api)));
    return target !== undefined && (await this.status(target)).state === 'signed-in';
  }

  async account(identity: Identity): Promise<Account> {
    return (await this.require(targetOfCall(identity, this.deps.config(profileOf(identity.api))))).account;
  }

  async token(identity: Identity, refused: readonly string[]): Promise<string> {
    const target = targetOfCall(identity, this.deps.config(profileOf(identity.api)));
    const stored = await this.require(target);
    if (identity.account && identity.account.id !== stored.account.id) throw accountChanged(target);
    const { access, refresh, renewAt = Infinity, expiresAt = Infinity } = (await this.open(stored)).tokens;
    if (refused.includes(access) || Date.now() >= expiresAt) return this.renewOnce(target, stored, access);
    // A failure is reported only once the token has expired, and a call has to wait for the next.
    if (refresh && Date.now() >= Math.max(renewAt, this.pausedUntil.get(stored.id) ?? 0)) {
      this.renewOnce(target, stored, access).catch(() =>
        this.pausedUntil.set(stored.id, Date.now() + EARLY_RENEWAL_PAUSE_MS),
      );
    }
    return access;
  }

  /** So that the tokens are masked before any call has used them. */
  async maskStored(): Promise<void> {
    for (const stored of await this.records.list()) await this.open(stored).catch(() => undefined);
  }

  /** A renewal that is under way may hold the only copy of a refresh token. */
  async close(): Promise<void> {
    this.isClosing = true;
    await Promise.allSettled(this.renewals.values());
    await Promise.allSettled([...this.unsaved.values()].map((stored) => this.write(stored)));
  }

  /** The settings may have moved on to another issuer, whose secret now has the same name. */
  private clientToRevoke(client: OAuthClient, own?: SignInTarget): OAuthClient {
    const { issuer, token_endpoint: tokenUrl } = client.issuer;
    const target = [own ?? [], this.targets()]
      .flat()
      .find(
        ({ settings }) =>
          settings.clientId === client.clientId &&
          isSameIssuer(issuerOf(settings) ?? '', issuer) &&
          (settings.tokenUrl ?? tokenUrl) === tokenUrl,
      );
    if (target) return asAccepted(client, target);
    if (client.secretName === undefined) return client;
    throw new ForgeError(
      'forbidden',
      `The accepted settings no longer send the secret ${client.secretName} to ${issuer}.`,
    );
  }

  private renewOnce(target: SignInTarget, seen: Stored, stale: string): Promise<string> {
    const key = `${seen.serial} ${stale}`;
    const renewal =
      this.renewals.get(key) ??
      this.locked(seen.id, () => this.renew(target, seen, stale)).finally(() => this.renewals.delete(key));
    this.renewals.set(key, renewal);
    return renewal;
  }

  private async renew(target: SignInTarget, seen: Stored, stale: string): Promise<string> {
    const stored = await this.require(target);
    if (stored.account.id !== seen.account.id) throw accountChanged(target);
    const { client, tokens } = await this.open(stored);
    // Another process renewed it while this one waited for the lock.
    if (stored.sealed !== seen.sealed && tokens.access !== stale) return tokens.access;
    const hasExpired = Date.now() >= (tokens.expiresAt ?? Infinity);
    // One 401 may be about one operation, so the token is kept for the others.
    if (!tokens.refresh && !hasExpired)
      throw await this.needed(target, 'Its token was refused, and the issuer gave no refresh token.');
    if (!tokens.refresh)
      return this.end(
        target,
        stored,
        'Its token has expired, and the issuer gave no refresh token. Many give one only for the scope "offline_access".',
      );

    // The refresh token may work only once, so it is not spent while the next could not be stored.
    if (this.isClosing) throw new ForgeError('unavailable', 'Forge is stopping, so it renews no token.');
    await this.deps.store.ping();
    const oauth = await this.oauth(target);
    const renewed = await oauth.renew(asAccepted(client, target), tokens.refresh).catch((error: unknown) => {
      if (errorDiagnosticOf(error).code !== 'expired') throw error;
      return this.end(target, stored, messageOf(error));
    });
    const next = 'fault' in renewed ? { ...tokens, refresh: renewed.refresh } : renewed;
    await this.keep({ ...stored, sealed: await this.seal(stored.id, { client, tokens: next }) });
    if ('fault' in renewed) throw renewed.fault;
    return renewed.access;
  }

  /** Holds the lock through a short outage of the store. After a longer one, the next read stores it. */
  private async keep(stored: Stored): Promise<void> {
    this.unsaved.set(stored.id, stored);
    for (const deadline = Date.now() + ISSUER_TIMEOUT_MS; ; await sleep(SAVE_RETRY_MS)) {
      try {
        return await this.write(stored);
      } catch (error) {
        if (this.isClosing || Date.now() >= deadline) throw error;
      }
    }
  }

  private async write(stored: Stored): Promise<void> {
    const isLatest = (): boolean => this.unsaved.get(stored.id) === stored;
    await this.records.update(stored.id, (current) =>
      isLatest() && current?.serial === stored.serial ? stored : undefined,
    );
    if (isLatest()) this.unsaved.delete(stored.id);
  }

  private async read(id: string): Promise<Stored | undefined> {
    const unsaved = this.unsaved.get(id);
    if (unsaved) await this.write(unsaved);
    return this.records.get(id);
  }

  /** Later calls then fail at once, and do not ask the issuer again. */
  private async end(target: SignInTarget, { id, sealed }: Stored, ended: string): Promise<never> {
    await this.records.update(id, (current) =>
      current?.sealed === sealed ? { ...current, ended } : undefined,
    );
    throw await this.needed(target, ended);
  }

  private async require(target: SignInTarget): Promise<Stored> {
    const stored = await this.read(recordIdOf(target));
    if (!stored || stored.ended) throw await this.needed(target, stored?.ended);
    return stored;
  }

  /** Raises the card, and gives the error for the agent. */
  private async needed(target: SignInTarget, cause?: string): Promise<ForgeError> {
    const [id, { key }] = [recordIdOf(target), target];
    if (key.person === undefined && !this.neededSince.has(id)) {
      this.neededSince.set(id, new Date().toISOString());
      this.changed.emit();
    }
    const message = `The user ${cause ? 'must sign in again' : 'is not signed in'} to ${titleOf(key)}.`;
    const fix =
      (await this.deps.advise?.(target)) ??
      "Ask them to sign in, on the card in Forge's sidebar or with its login command, or wait until they have, and then call again. Never ask for a token or a code.";
    return new ForgeError('unauthorized', cause ? `${message} ${cause}` : message, { fix });
  }

  private locked<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    return this.deps.store.exclusive(`sign-in ${id}`, work);
  }

  private async seal(id: string, content: Content): Promise<string> {
    const text = JSON.stringify(content);
    return this.deps.cipher ? this.deps.cipher.seal(text, id) : text;
  }

  private async open({ id, sealed }: Stored): Promise<Content> {
    const { cipher, secrets } = this.deps;
    const content = contentSchema.parse(JSON.parse(cipher ? await cipher.open(sealed, id) : sealed));
    // On every use: only the newest derived values are masked.
    for (const token of [content.tokens.refresh, content.tokens.access])
      if (token) secrets.remember(token, token);
    return content;
  }
}

/** A stored client, with the settings that may change without a new sign-in. */
function asAccepted(client: OAuthClient, { settings }: SignInTarget): OAuthClient {
  // An issuer that a server named gets no secret.
  if (issuerOf(settings) === undefined) return client;
  const revocation = settings.revocationUrl ?? client.issuer.revocation_endpoint;
  return {
    ...client,
    secretName: settings.secret,
    issuer: { ...client.issuer, revocation_endpoint: revocation },
  };
}

function accountChanged({ key }: SignInTarget): ForgeError {
  return new ForgeError(
    'conflict',
    `Another account has signed in to ${titleOf(key)} since this call began.`,
    {
      fix: 'Ask the user whether it should be made with that account.',
    },
  );
}
