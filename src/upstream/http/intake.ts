import { ForgeError } from '../../domain/errors.ts';
import { count } from '../../domain/text.ts';
import {
  BYTES_PER_PIECE,
  MAX_ARRIVING_BYTES,
  MAX_REPLY_PIECES,
  sizeText,
  SMALL_REPLY_BYTES,
} from '../limits.ts';

/** Of the whole process, since its memory is what they share. */
const large = new Set<Intake>();

const BLOCK_BYTES = 64 * 1024;
const NO_BYTES: Buffer = Buffer.of();
const ASK_FOR_LESS = { fix: 'Ask for less at a time.' };

export function tooLarge(maxBytes: number): ForgeError {
  return new ForgeError(
    'too_large',
    `The reply is larger than ${sizeText(maxBytes)}, so it was dropped.`,
    ASK_FOR_LESS,
  );
}

/** A large piece that fills the buffer that the socket read it into holds on to nothing else. */
const isWorthKeeping = ({ length, buffer }: Buffer): boolean =>
  length >= BLOCK_BYTES / 4 && length === buffer.byteLength;

/** The bytes of one reply while they arrive. When all replies together hold too many, the largest is dropped. */
export class Intake {
  private blocks: Buffer[] = [];
  /** The unused end of the last block. */
  private free = NO_BYTES;
  private size = 0;
  private pieces = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly abort: (reason: ForgeError) => void,
  ) {}

  add(piece: Buffer): void {
    if (this.size + piece.length > this.maxBytes) return this.drop(tooLarge(this.maxBytes));
    if (++this.pieces > MAX_REPLY_PIECES + this.size / BYTES_PER_PIECE) {
      const message = `The reply came in more than ${count(MAX_REPLY_PIECES, 'tiny piece')}, so it was dropped.`;
      return this.drop(new ForgeError('too_large', message, ASK_FOR_LESS));
    }
    const needsBlock = piece.length > this.free.length;
    if (this.size === 0) this.blocks = [piece];
    else if (this.free.length === 0 && isWorthKeeping(piece)) this.blocks.push(piece);
    else this.append(piece);
    this.size += piece.length;
    if (needsBlock && this.size > SMALL_REPLY_BYTES) this.makeRoom();
  }

  /** What has arrived. It still counts until `release`. */
  read(): Buffer {
    const bytes =
      this.blocks.length > 1 ? Buffer.concat(this.blocks, this.size) : (this.blocks[0] ?? NO_BYTES);
    [this.blocks, this.free] = [[bytes], NO_BYTES];
    return bytes;
  }

  release(): void {
    large.delete(this);
    [this.blocks, this.free, this.size, this.pieces] = [[], NO_BYTES, 0, 0];
  }

  /** A piece is copied, because however small it is, it holds on to the whole buffer that the socket read it into. */
  private append(piece: Buffer): void {
    for (let at = 0; at < piece.length;) {
      if (this.free.length === 0) this.blocks.push((this.free = Buffer.allocUnsafe(BLOCK_BYTES)));
      const copied = piece.copy(this.free, 0, at);
      this.free = this.free.subarray(copied);
      at += copied;
    }
  }

  private makeRoom(): void {
    const all = [...large.add(this)];
    if (all.reduce((total, { size }) => total + size, 0) <= MAX_ARRIVING_BYTES) return;
    const message = `The replies that are arriving hold more than ${sizeText(MAX_ARRIVING_BYTES)} together. This one was the largest, so it was dropped.`;
    all
      .reduce((largest, one) => (one.size > largest.size ? one : largest))
      .drop(new ForgeError('too_large', message, ASK_FOR_LESS));
  }

  private drop(reason: ForgeError): void {
    this.release();
    this.abort(reason);
  }
}
