import { ForgeError } from '../../domain/errors.ts';
import { MAX_ARRIVING_BYTES, sizeText, SMALL_REPLY_BYTES } from '../limits.ts';

/** Of the whole process, since its memory is what they share. */
const large = new Set<Intake>();

export function tooLarge(maxBytes: number): ForgeError {
  return new ForgeError('too_large', `The reply is larger than ${sizeText(maxBytes)}, so it was dropped.`, {
    fix: 'Ask for less at a time.',
  });
}

/** The bytes of one reply while they arrive. When all replies together hold too many, the largest is dropped. */
export class Intake {
  private bytes: Buffer = Buffer.of();
  private size = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly abort: (reason: ForgeError) => void,
  ) {}

  /** Chunks are copied, because each holds on to the whole buffer that the socket read it into. */
  add(chunk: Buffer): void {
    const size = this.size + chunk.length;
    if (size > this.maxBytes) return this.drop(tooLarge(this.maxBytes));
    if (this.size === 0) this.bytes = chunk;
    else {
      if (size > this.bytes.length) this.grow(Math.min(2 * size, this.maxBytes));
      chunk.copy(this.bytes, this.size);
    }
    this.size = size;
    if (size > SMALL_REPLY_BYTES) this.makeRoom();
  }

  /** What has arrived. It still counts until `release`. */
  read(): Buffer {
    return this.bytes.subarray(0, this.size);
  }

  release(): void {
    large.delete(this);
    [this.bytes, this.size] = [Buffer.of(), 0];
  }

  private grow(capacity: number): void {
    const grown = Buffer.allocUnsafe(capacity);
    this.bytes.copy(grown, 0, 0, this.size);
    this.bytes = grown;
  }

  private makeRoom(): void {
    const all = [...large.add(this)];
    if (all.reduce((total, { size }) => total + size, 0) <= MAX_ARRIVING_BYTES) return;
    const message = `The replies that are arriving hold more than ${sizeText(MAX_ARRIVING_BYTES)} together. This one was the largest, so it was dropped.`;
    all
      .reduce((largest, one) => (one.size > largest.size ? one : largest))
      .drop(new ForgeError('too_large', message, { fix: 'Ask for less at a time.' }));
  }

  private drop(reason: ForgeError): void {
    this.release();
    this.abort(reason);
  }
}
