import * as z from 'zod';
import { configSchema } from './config.ts';
import { riskLevelSchema } from './risk.ts';
import { toolSchema, type Tool } from './tool.ts';
import { verifierSchema, type Verifier } from './verifier.ts';

const acceptance = { acceptedAt: z.string(), acceptedBy: z.string() };

const acceptedVersionSchema = z.object({
  ...acceptance,
  fingerprint: z.string(),
  tool: toolSchema,
  verifiers: z.array(verifierSchema),
  /** Of the files' text at the time. While it matches, they need not be parsed. */
  textHash: z.string().optional(),
});
export type AcceptedVersion = z.infer<typeof acceptedVersionSchema>;

export const acceptedToolSchema = z.object({
  name: z.string(),
  /** The versions in force, newest first. A retired tool has none. */
  versions: z.array(acceptedVersionSchema),
  /** Versions that were retired or tightened, the latest first. They grant nothing, and are only compared with. */
  former: z.array(acceptedVersionSchema).optional(),
  /** Set while it is retired because a lock file said so, and no person here did. */
  isRetiredByLock: z.boolean().optional(),
  /** Set while the tool's upstream server offers something other than what was pinned. */
  upstreamChange: z.object({ definition: z.record(z.string(), z.unknown()).nullable() }).optional(),
});
export type AcceptedTool = z.infer<typeof acceptedToolSchema>;

export const acceptedConfigSchema = z.object({ ...acceptance, config: configSchema });
export type AcceptedConfig = z.infer<typeof acceptedConfigSchema>;

export const acceptedSkillSchema = z.object({ ...acceptance, name: z.string(), text: z.string() });
export type AcceptedSkill = z.infer<typeof acceptedSkillSchema>;

/** How a tool differs from its accepted version, the gravest first. */
export const EDIT_KINDS = ['widened', 'unreadable', 'altered', 'reworded', 'narrowed', 'removed'] as const;
export type EditKind = (typeof EDIT_KINDS)[number];

const alertedToolSchema = z.object({
  tool: z.string(),
  change: z.enum(EDIT_KINDS),
  actualHash: z.string(),
  resolvedAt: z.string().optional(),
});
export type AlertedTool = z.infer<typeof alertedToolSchema>;

/** Tools that were quarantined together. `tool`, the hashes and the diff are those of the gravest change. */
export const alertSchema = z.object({
  id: z.string(),
  type: z.literal('TOOL_POISONING_DETECTED'),
  /** `MEDIUM` is for several tools of which none may do more than before. */
  severity: z.enum(['CRITICAL', 'MEDIUM']),
  tool: z.string(),
  expectedHash: z.string(),
  actualHash: z.string(),
  timestamp: z.string(),
  diff: z.string().optional(),
  resolvedAt: z.string().optional(),
  /** All of its tools. An alert that an older Forge stored has only `tool`. */
  tools: z.array(alertedToolSchema).optional(),
  /** When a tool last joined it. */
  updatedAt: z.string().optional(),
  worktree: z.string().optional(),
});
export type Alert = z.infer<typeof alertSchema>;

/** Where a tool comes from that has no accepted version in force. `new` is one that was not compared with its spec. */
const NEW_KINDS = ['returning', 'script', 'edited', 'handwritten', 'relayed', 'new', 'drafted'] as const;
const changeGroupSchema = z.enum([...EDIT_KINDS, ...NEW_KINDS]);
export type ChangeGroup = z.infer<typeof changeGroupSchema>;

/** Something in the workspace that differs from what a person accepted. */
export const changeSchema = z.object({
  /** Covers the content, so that accepting it accepts only what was shown. */
  id: z.string(),
  kind: z.enum(['config', 'tool', 'skill', 'lock']),
  name: z.string(),
  file: z.string(),
  summary: z.string(),
  /** Both sides as text, with hidden characters spelt out. `before` is empty for something new. */
  before: z.string(),
  after: z.string(),
  /** What a reader should not miss in it, such as orders to the model. It can still be accepted. */
  caution: z.string().optional(),
  /** Whether the edit can be undone by putting the accepted content back. */
  restorable: z.boolean(),
  /** A retired tool whose file is the very version that was accepted last, so there is nothing new to read. */
  isReturning: z.boolean().optional(),
  /** Why it cannot be accepted as it stands. */
  problem: z.string().optional(),
  /** The part of a review that a tool belongs in, and why. */
  group: changeGroupSchema.optional(),
  reason: z.string().optional(),
  /** A line for each value that differs from the accepted one, or a new tool's from its draft. Nothing that was added is left out. */
  edits: z.array(z.string()).optional(),
  /** What a tool calls, and the level that its calls start from. */
  target: z.object({ api: z.string(), route: z.string(), risk: riskLevelSchema }).optional(),
});
export type Change = z.infer<typeof changeSchema>;

/** A tool that a promotion would serve, or the first settings. `before` is empty unless an accepted version differs. */
export const promotionChangeSchema = changeSchema.extend({
  fingerprint: z.string().optional(),
  /** From `before` to `after`, for a client that has no diff view. */
  diff: z.string().optional(),
  /** False where the summary says all: for an untouched draft or the version accepted last, with no caution. */
  needsReading: z.boolean(),
});
export type PromotionChange = z.infer<typeof promotionChangeSchema>;

/** An origin that calls will go to, and the names of the secrets that it will get. */
export const exposureSchema = z.object({
  /** Set for what holds under a profile other than the default. */
  profile: z.string().optional(),
  api: z.string(),
  origin: z.string(),
  secrets: z.array(z.string()),
  /** Set where the origin gets the token of a sign-in: its issuer, which is empty if a server is to name it. */
  issuer: z.string().optional(),
  /** A person signs in here. */
  isIssuer: z.boolean().optional(),
  /** `origin` is a command that runs on this machine. */
  isCommand: z.boolean().optional(),
});
export type Exposure = z.infer<typeof exposureSchema>;

export const auditEntrySchema = z.object({
  at: z.string(),
  author: z.string(),
  action: z.string(),
  subject: z.string(),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

/** All that a tool says and does. */
export interface Definition {
  readonly tool: Tool;
  readonly verifiers: Verifier[];
  readonly fingerprint: string;
}
