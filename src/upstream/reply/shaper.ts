import { ForgeError } from '../../domain/errors.ts';
import type { Secrets } from '../../domain/secrets.ts';
import { charge, tryInline } from '../../worker/inline.ts';
import { Workers } from '../../worker/workers.ts';
import { MAX_WAITING_BYTES, sizeText } from '../limits.ts';
import {
  shapeBody,
  shapeBytes,
  shapeInLayout,
  type Scrub,
  type Scrubbed,
  type Shaped,
  type Shaping,
} from './shape.ts';
import type { TASKS } from './shape.worker.ts';

const workers = new Workers<typeof TASKS>(new URL('./shape.worker.js', import.meta.url));
/** By tool, the bytes that a worker has yet to finish. */
const waiting = new Map<string, number>();

/** Shapes one tool's replies: inline if that is cheap, and otherwise in a worker, where they hold up no other tool's. */
export class Shaper {
  readonly scrub: Scrub = (text) => this.secrets.scrub(text);

  constructor(
    private readonly secrets: Pick<Secrets, 'scrub' | 'masked'>,
    private readonly tool: string,
  ) {}

  body(body: Buffer, mediaType: string, shaping: Shaping): Promise<Shaped | Scrubbed> {
    return this.perform(
      body.length,
      () => shapeBody(body, mediaType, shaping, this.scrub),
      async (secrets) => {
        const shaped = await workers.run('body', { body, mediaType, shaping, secrets }, this.tool);
        if ('bytes' in shaped) return shaped;
        let { json } = shaped;
        return {
          ...shaped,
          // Most calls never read it.
          get json() {
            return (json ??= body.toString());
          },
        };
      },
    );
  }

  text(text: string, shaping: Shaping): Promise<Shaped> {
    return this.perform(
      text.length,
      () => shapeInLayout(text, shaping, this.scrub),
      (secrets) => workers.run('text', { text, shaping, secrets }, this.tool),
    );
  }

  bytes(bytes: Buffer, shaping: Shaping): Promise<Scrubbed> {
    return this.perform(
      bytes.length,
      () => shapeBytes(bytes, shaping, this.scrub),
      (secrets) => workers.run('bytes', { bytes, shaping, secrets }, this.tool),
    );
  }

  private async perform<Result extends object>(
    size: number,
    here: () => Result,
    inWorker: (secrets: readonly string[]) => Promise<Result>,
  ): Promise<Result> {
    const result = tryInline(() => {
      charge(2 * size);
      return here();
    });
    if (result) return result;
    try {
      if (this.addWaiting(size) > MAX_WAITING_BYTES) {
        const message = `More than ${sizeText(MAX_WAITING_BYTES)} of this tool's replies are waiting to be read.`;
        throw new ForgeError('too_large', message, { fix: 'Ask for less at a time.' });
      }
      return await inWorker(this.secrets.masked());
    } finally {
      this.addWaiting(-size);
    }
  }

  private addWaiting(bytes: number): number {
    const total = (waiting.get(this.tool) ?? 0) + bytes;
    if (total === 0) waiting.delete(this.tool);
    else waiting.set(this.tool, total);
    return total;
  }
}
