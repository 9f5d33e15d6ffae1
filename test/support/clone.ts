import { cpSync } from 'node:fs';
import { scratchWorkspace, type Workspace } from './workspace.ts';

/** The same files for another person, who has accepted nothing. */
export function cloneOf(origin: Workspace) {
  const clone = scratchWorkspace();
  cpSync(origin.root, clone.root, { recursive: true });
  return clone;
}
