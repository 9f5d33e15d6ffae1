import { isAscii } from 'node:buffer';
import { serveTasks } from '../../worker/tasks.ts';
import { Scrubbers } from '../../workspace/scrubbers.ts';
import {
  shapeBody,
  shapeBytes,
  shapeInLayout,
  type Scrub,
  type Scrubbed,
  type Shaped,
  type Shaping,
} from './shape.ts';

interface Job {
  /** The values to mask. */
  readonly secrets: readonly string[];
}

/** What a worker does to replies. */
export const TASKS = {
  /** `json` is left out where it is the body itself, which the server still has. */
  body(
    job: Job & { body: Buffer; mediaType: string; shaping: Shaping },
  ): Scrubbed | (Omit<Shaped, 'json'> & { json?: string }) {
    let text: string | undefined;
    // Latin-1 is only copied, which is quicker than decoding.
    const asUtf8 = (): string => (text ??= job.body.toString(isAscii(job.body) ? 'latin1' : 'utf8'));
    const shaped = shapeBody(job.body, job.mediaType, job.shaping, scrubOf(job), asUtf8);
    return 'json' in shaped && shaped.json === asUtf8() ? { ...shaped, json: undefined } : shaped;
  },
  text: (job: Job & { text: string; shaping: Shaping }): Shaped =>
    shapeInLayout(job.text, job.shaping, scrubOf(job)),
  bytes: (job: Job & { bytes: Buffer; shaping: Shaping }): Scrubbed =>
    shapeBytes(job.bytes, job.shaping, scrubOf(job)),
};

// Kept from job to job, since a team has thousands of secrets and each takes time to compile.
const scrubbers = new Scrubbers();
let known: readonly string[] = [];

function scrubOf({ secrets }: Job): Scrub {
  const wanted = new Set(secrets);
  for (const secret of known) if (!wanted.has(secret)) scrubbers.delete(secret);
  for (const secret of secrets) scrubbers.add(secret);
  known = secrets;
  return (text) => scrubbers.scrub(text);
}

serveTasks(TASKS);
