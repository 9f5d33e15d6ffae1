import { subtle } from 'node:crypto';
import { mkdir, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import mime from 'mime/lite';
import { textContent, type Content } from '../../domain/call.ts';
import { BYTES_TYPE, essenceOf, isConcreteType } from '../../domain/media-type.ts';
import { count } from '../../domain/text.ts';
import { MAX_SAVED_BYTES, MAX_SAVED_FILES } from '../limits.ts';
import type { Scrubbed } from './shape.ts';

export interface BinaryOptions {
  readonly maxBytes: number;
  /** Where bytes past `maxBytes` are saved. Without it they are left out. */
  readonly downloads?: string;
}

/** `mediaType` must hold no secret. */
export async function binaryContent(
  { bytes, heldSecret }: Scrubbed,
  mediaType: string,
  options: BinaryOptions,
): Promise<Content[]> {
  const essence = essenceOf(mediaType);
  const content = await presentBytes(bytes, isConcreteType(essence) ? essence : BYTES_TYPE, options);
  if (!heldSecret) return content;
  return [
    ...content,
    textContent('These bytes held a secret. It was masked, which may have damaged the file.'),
  ];
}

async function presentBytes(
  bytes: Buffer,
  mimeType: string,
  { maxBytes, downloads }: BinaryOptions,
): Promise<Content[]> {
  // The API has no say in the name, so it has none in where the file goes.
  const hash = Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex');
  const name = `${hash.slice(0, 16)}.${mime.getExtension(mimeType) ?? 'bin'}`;
  if (bytes.length <= maxBytes) {
    const data = bytes.toString('base64');
    if (mimeType.startsWith('image/')) return [{ type: 'image', data, mimeType }];
    return [{ type: 'resource', resource: { uri: `forge://reply/${name}`, mimeType, blob: data } }];
  }
  const summary = `The reply is ${count(bytes.length, 'byte')} of ${mimeType}, too large to show`;
  if (downloads === undefined) return [textContent(`${summary}, and this server saves no files.`)];
  const path = join(downloads, name);
  await mkdir(downloads, { recursive: true, mode: 0o700 });
  await writeFile(path, bytes, { mode: 0o600 });
  await removeOldest(downloads);
  return [
    textContent(`${summary}. It was saved to ${path}`),
    { type: 'resource_link', uri: pathToFileURL(path).href, name, mimeType, size: bytes.length },
  ];
}

async function removeOldest(folder: string): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  // Another call may be removing the same files.
  const found = await Promise.allSettled(paths.map(async (path) => ({ path, stats: await stat(path) })));
  const newestFirst = found
    .flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let total = 0;
  const surplus = newestFirst.filter(({ stats }, index) => {
    total += stats.size;
    return index >= MAX_SAVED_FILES || total > MAX_SAVED_BYTES;
  });
  await Promise.allSettled(surplus.map(({ path }) => rm(path)));
}
