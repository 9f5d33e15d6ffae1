const MIB = 1024 * 1024;

/** A reply's body, as it arrives and again once it is decompressed. */
export const MAX_REPLY_BYTES = 32 * MIB;
/** A spec that is downloaded. */
export const MAX_DOWNLOAD_BYTES = 200_000_000;
/** All the replies that are arriving, together. Past it the largest is dropped. */
export const MAX_ARRIVING_BYTES = 256 * MIB;
/** The large replies of one tool that wait for a worker, together. */
export const MAX_WAITING_BYTES = 128 * MIB;
/** Up to this size a reply never waits for a larger one, and is never dropped to make room. */
export const SMALL_REPLY_BYTES = MIB / 2;
/** Replies past the first size take turns, and together read the second in one turn of the event loop. */
export const PACED_REPLY_BYTES = 64 * 1024;
export const LARGE_BYTES_PER_TURN = 192 * 1024;
/** Chunks and interim replies. Each costs time, however small it is. */
export const MAX_REPLY_PIECES = 100_000;
/** Every so many bytes allow one more piece, since an API may stream a long list row by row. */
export const BYTES_PER_PIECE = 16;
export const MAX_TOKEN_REPLY_BYTES = MIB;
export const MAX_TOKEN_LENGTH = 32_768;
/** What one session keeps, and a `Set-Cookie` line. */
export const MAX_COOKIES = 30;
export const MAX_COOKIE_LENGTH = 8192;
/** Past it the least recently used session ends, and its next call starts another. */
export const MAX_SESSIONS = 10_000;
export const MAX_REPLY_DEPTH = 500;
/** Parsed JSON costs memory by the value, not by the byte. */
export const MAX_REPLY_VALUES = 2_000_000;
export const MAX_CONTENT_ENCODINGS = 3;
export const MAX_REDIRECTS = 5;
/** Empty pages in a row, each of which names a next one. */
export const MAX_EMPTY_PAGES = 50;
/** The pause before asking for a job's status. It doubles from the first to the second, unless the API names one. */
export const MIN_POLL_DELAY_MS = 250;
export const MAX_POLL_DELAY_MS = 5000;
/** Requests in a row that fail to give a job's status. */
export const MAX_FAILED_POLLS = 5;
export const MAX_PASSED_HEADER_LENGTH = 4000;
export const DOWNLOAD_TIMEOUT_MS = 60_000;
/** A shorter secret may be a word, and is not masked in a spec. */
export const SHORTEST_UNMISTAKABLE_SECRET = 12;

/** All the files of one call together. */
export const MAX_UPLOAD_BYTES = 10 * MIB;
export const MAX_URL_LENGTH = 65_536;

/** Binary replies that were saved. Past either limit the oldest go. */
export const MAX_SAVED_BYTES = 512 * MIB;
export const MAX_SAVED_FILES = 200;

export const MAX_EXPRESSION_LENGTH = 4000;
/** The work that any expression may do, counted in bytes looked at, and what each byte of its input adds. */
export const EXPRESSION_WORK = 5_000_000;
export const EXPRESSION_WORK_PER_BYTE = 6;
/** The longest list, and the most text, that an expression may make. */
export const MAX_EXPRESSION_ITEMS = 2_000_000;
export const MAX_EXPRESSION_BYTES = MAX_REPLY_BYTES;

export function sizeText(bytes: number): string {
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${bytes / 1e6} MB`;
}
