import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { systemCodeOf } from '../../../src/domain/errors.ts';

/** URL-encoding, JSON, HTML and base64 each change some of these. */
const AWKWARD = String.raw`+/&="\<?>~%`;
const END_LENGTH = 14;

/** A secret whose two ends are letters and digits, so that each survives any escaping, and a cut through the other. */
export function secretFor(name: string, middle = AWKWARD) {
  const digits = createHash('sha256').update(name).digest('hex');
  return `s${digits.slice(1, END_LENGTH)}${middle}${digits.slice(1 - END_LENGTH)}z`;
}

/** For each alignment, the base64 characters that depend on these bytes alone. */
function inBase64(bytes: Buffer) {
  return [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
}

function tracesOf(secret: string) {
  return [secret.slice(0, END_LENGTH), secret.slice(-END_LENGTH)].flatMap((end) => {
    const spellings = [Buffer.from(end), Buffer.from(end, 'utf16le')];
    return spellings.flatMap((bytes) => [bytes.toString('latin1'), ...inBase64(bytes)]);
  });
}

/** Everything that left the product, by where it was seen. */
export class Haystack {
  readonly places: [place: string, text: string][] = [];

  add<T>(place: string, value: T): T {
    this.places.push([place, typeof value === 'string' ? value : JSON.stringify(value)]);
    return value;
  }

  addFiles(paths: string[]) {
    for (const path of paths) {
      try {
        const bytes = readFileSync(path);
        this.add(path, (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString('latin1'));
      } catch (error) {
        // A running server may have renamed the file since it was listed.
        if (systemCodeOf(error) !== 'ENOENT') throw error;
      }
    }
  }

  /** One line for each secret in each place that holds it. */
  leaksOf(secrets: Record<string, string>) {
    const leaks = Object.entries(secrets).flatMap(([name, secret]) => {
      const traces = tracesOf(secret);
      return this.places.flatMap(([place, text]) => {
        const at = traces.map((trace) => text.indexOf(trace)).find((index) => index >= 0);
        if (at === undefined) return [];
        return [`${name} is in ${place}: ${JSON.stringify(text.slice(Math.max(at - 60, 0), at + 60))}`];
      });
    });
    return [...new Set(leaks)];
  }

  assertFreeOf(secrets: Record<string, string>) {
    const leaks = this.leaksOf(secrets);
    assert.ok(leaks.length === 0, leaks.join('\n'));
  }
}
