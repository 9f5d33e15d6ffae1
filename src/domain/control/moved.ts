import * as z from 'zod';
import { describeExposure } from '../changes.ts';
import { count, oneLine } from '../text.ts';
import { exposureSchema } from '../trust.ts';

/** What a workspace left behind when its folder was moved or renamed. */
const earlierStateSchema = z.object({
  /** Covers all that is shown of it. */
  id: z.string(),
  /** Where the workspace was. */
  root: z.string(),
  /** False if it only looks alike, as any clone of the repository does. */
  isSameFolder: z.boolean(),
  exposures: z.array(exposureSchema),
  profile: z.string().optional(),
  tools: z.number(),
  signIns: z.number(),
  keys: z.number(),
});
export type EarlierState = z.infer<typeof earlierStateSchema>;

/** With `from`, the state of that path, whether or not it looks like this workspace's. */
const source = z.object({ from: z.string().optional() });

export const movedOperations = {
  'moved.find': {
    input: source,
    /** `movedFrom` is the path whose state this workspace has taken over. */
    output: z.object({ earlier: earlierStateSchema.optional(), movedFrom: z.string().optional() }),
  },
  'moved.takeOver': { input: source.extend({ id: z.string() }), output: z.object({}) },
};

export function describeMove({ root, isSameFolder }: EarlierState): string {
  return isSameFolder
    ? `This workspace was moved from ${oneLine(root)}.`
    : `This workspace looks like the one that was at ${oneLine(root)}, but it may be another clone.`;
}

/** What comes with it, a line for each thing. */
export function describeEarlierState(earlier: EarlierState): string[] {
  const { exposures, profile, tools, signIns, keys, isSameFolder } = earlier;
  const more = [
    ...(signIns > 0 ? [count(signIns, 'sign-in')] : []),
    ...(keys > 0 ? [count(keys, 'key')] : []),
    ...(profile === undefined ? [] : [`the choice of the profile ${oneLine(profile)}`]),
  ];
  return [
    `The accepted settings and ${count(tools, 'accepted tool')}. A file that differs from them still waits for your trust.`,
    ...exposures.map(describeExposure),
    ...(more.length > 0 ? [`Also ${more.join(', ')}.`] : []),
    "The logs, the waiting approvals, the editor's secrets, and the entries in other MCP clients.",
    ...(isSameFolder ? [] : ['Take it over only if you moved or copied this folder from there yourself.']),
  ];
}
