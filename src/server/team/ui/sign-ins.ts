import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { auditEntry } from '../../../store/audit.ts';
import type { Collection, Store } from '../../../store/store.ts';
import { digestOf, type Keyring, type Person } from '../../keyring.ts';
import { SIGN_IN_MS, SIGN_INS_PER_KEY } from '../limits.ts';

const recordSchema = z.object({
  /** The hash of the cookie, so that a copy of the database signs nobody in. */
  id: z.string(),
  name: z.string(),
  /** Ties it to the very key that was used: a later one of the same name does not fit. */
  seal: z.string(),
  expiresAt: z.number(),
});

export interface SignIn {
  readonly person: Person;
  /** False once its key is revoked, its time is up, or the person has signed out on any replica. */
  isValid(): boolean;
  /** Call it when `isValid` is no longer needed. */
  release(): void;
}

/** Browsers that are signed in. They are in the store, so every replica knows them. */
export class SignIns {
  private readonly records: Collection<z.infer<typeof recordSchema>>;

  constructor(
    store: Store,
    private readonly keyring: Keyring,
  ) {
    this.records = store.collection('sign_ins', recordSchema);
  }

  /** Returns the cookie's value. */
  async open(key: string, { name }: Person): Promise<string> {
    const cookie = randomBytes(32).toString('base64url');
    const id = digestOf(cookie);
    const earlier = await this.records.list();
    const expired = earlier.filter(({ expiresAt }) => expiresAt <= Date.now());
    const surplus = earlier.filter((record) => record.name === name).slice(0, 1 - SIGN_INS_PER_KEY);
    await this.records.deleteMany([...expired, ...surplus].map((record) => record.id));
    const seal = sealOf(cookie, digestOf(key));
    const record = { id, name, seal, expiresAt: Date.now() + SIGN_IN_MS };
    await this.records.put(id, record, auditEntry(name, 'sign in', '/ui'));
    return cookie;
  }

  async find(cookie: string | undefined): Promise<SignIn | undefined> {
    if (!cookie) return undefined;
    const record = await this.records.get(digestOf(cookie));
    const key = record && this.keyring.deciderNamed(record.name);
    if (!record || !key || record.seal !== sealOf(cookie, key.digest) || record.expiresAt <= Date.now())
      return undefined;

    let hasEnded = false;
    // A record never changes, so news of it is news of its end.
    const release = this.records.onChange((ids) => (hasEnded ||= !ids || ids.includes(record.id)));
    const isValid = (): boolean =>
      !hasEnded && record.expiresAt > Date.now() && this.keyring.holds(key.digest);
    return { person: key.person, isValid, release };
  }

  async close(cookie: string | undefined): Promise<void> {
    if (cookie && (await this.records.get(digestOf(cookie))))
      await this.records.deleteMany([digestOf(cookie)]);
  }
}

function sealOf(cookie: string, keyDigest: string): string {
  return digestOf(`${cookie} ${keyDigest}`);
}
