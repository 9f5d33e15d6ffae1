import { Scrubbers } from '../../workspace/scrubbers.ts';
import { scrubBytes, shapeBody, shapeInLayout, type Scrub, type Shaping } from './shape.ts';

interface Secret {
  /** The values to mask. */
  readonly secrets: readonly string[];
}

/** What a worker does to replies. */
export const TASKS = {
  body: (job: Secret & { body: Buffer; mediaType: string; shaping: Shaping }) =>
    shapeBody(job.body, job.mediaType, job.shaping, scrubOf(job)),
  text: (job: Secret & { text: string; shaping: Shaping }) =>
    shapeInLayout(job.text, job.shaping, scrubOf(job)),
  bytes: (job: Secret & { bytes: Buffer }) => scrubBytes(job.bytes, scrubOf(job)),
};

// Kept from job to job, since a team has thousands of secrets and each takes time to compile.
const scrubbers = new Scrubbers();
let known: readonly string[] = [];

function scrubOf({ secrets }: Secret): Scrub {
  const wanted = new Set(secrets);
  for (const secret of known) if (!wanted.has(secret)) scrubbers.delete(secret);
  for (const secret of secrets) scrubbers.add(secret);
  known = secrets;
  return (text) => scrubbers.scrub(text);
}
