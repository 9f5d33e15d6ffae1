// Divides test files among mocha processes.
import { join } from 'node:path';
import { root } from './prepare.mjs';

/**
 * Each of these is one batch. The long ones start early, so that the lanes end together.
 * Measuring coverage slows a test by an eighth, so it is kept to the tests aimed at the guarded folders.
 */
const FIRST = [
  { path: 'unit', isMeasured: true },
  { path: 'integration/store', isMeasured: true },
  { path: 'integration/docs' },
  { path: 'integration/team' },
  { path: 'integration/install' },
  { path: 'integration/limits' },
];
/** A process takes some seconds to load what tests share, so the rest go several to a batch. */
const FILES_PER_BATCH = 8;

export function batchesOf(files) {
  const first = FIRST.map(({ path, isMeasured = false }) => ({
    files: files.filter((file) => file.startsWith(join(root, 'test', path))),
    isMeasured,
  }));
  const rest = files.filter((file) => !first.some((batch) => batch.files.includes(file)));
  const count = Math.ceil(rest.length / FILES_PER_BATCH);
  const others = Array.from({ length: count }, (_, batch) => ({
    files: rest.filter((_file, index) => index % count === batch),
    isMeasured: false,
  }));
  return [...first, ...others].filter((batch) => batch.files.length > 0);
}
