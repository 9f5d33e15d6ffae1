import * as z from 'zod';

export const roleSchema = z.enum(['viewer', 'developer', 'admin']);
export type Role = z.infer<typeof roleSchema>;

/** A key's own credential for an API, in place of the configured one. It holds a secret's name, never its value. */
export const ownCredentialSchema = z.object({
  api: z.string().min(1),
  secret: z.string().min(1),
  /** The user name or client id, where the API's `auth` has one. */
  user: z.string().min(1).max(200).optional(),
  /** The profile that was in use when the key was made, unless that was the default. It is sent under no other. */
  profile: z.string().optional(),
});
export type OwnCredential = z.infer<typeof ownCredentialSchema>;

/** Who makes a tool call. It comes from the key, never from the request. */
export const callerSchema = z.object({
  /** Tells a key from a later one of the same name. */
  keyId: z.string(),
  name: z.string(),
  role: roleSchema,
  /** Globs of the tools that the key may list, find and call. Absent means all. */
  tools: z.array(z.string()).optional(),
  readOnly: z.boolean().optional(),
  /** The person whom the key acts for. Absent means the person of the key's own name. */
  owner: z.string().optional(),
  credentials: z.array(ownCredentialSchema).optional(),
  /** Set for a person from the team's issuer: each name that it knows them by. */
  aliases: z.array(z.string()).optional(),
});
export type Caller = z.infer<typeof callerSchema>;

export const keySchema = callerSchema.omit({ aliases: true }).extend({
  /** A key either calls tools or decides, never both. */
  purpose: z.enum(['call', 'decide']),
  createdAt: z.string(),
  createdBy: z.string(),
});
export type Key = z.infer<typeof keySchema>;

export const storedKeySchema = keySchema.extend({ hash: z.string() });
export type StoredKey = z.infer<typeof storedKeySchema>;

/** Whether two keys or tokens may act for one person. One shared name is enough, so use it only to forbid. */
export function isSamePerson(first: Owned, second: Owned): boolean {
  const namesOf = ({ owner, name, aliases = [] }: Owned): string[] =>
    [owner ?? name, ...aliases].map((one) => one.toLowerCase());
  return namesOf(first).some((name) => namesOf(second).includes(name));
}
type Owned = Pick<Caller, 'name' | 'owner' | 'aliases'>;

/** The git worktree that a caller works in is known by the real path of its top folder. */
export const worktreeSchema = z.string();
