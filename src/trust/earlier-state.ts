import { cpSync, existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../domain/config.ts';
import { describeMove, type EarlierState } from '../domain/control/moved.ts';
import { ForgeError, type Diagnostic } from '../domain/errors.ts';
import { canonicalJson, isSame } from '../domain/json.ts';
import type { Logger } from '../domain/logger.ts';
import { profileChoiceSchema } from '../domain/profile.ts';
import { SIGN_INS } from '../domain/sign-in.ts';
import { acceptedConfigSchema, acceptedToolSchema } from '../domain/trust.ts';
import { sha256 } from '../registry/fingerprint.ts';
import type { Registry, Snapshot } from '../registry/registry.ts';
import type { StoredItem } from '../store/items.ts';
import { openStore, peekStore } from '../store/open.ts';
import { auditEntry, type Store } from '../store/store.ts';
import { parseStored } from '../store/tables.ts';
import { moveFile } from '../workspace/atomic.ts';
import { CONFIG_FILE } from '../workspace/layout.ts';
import { tryLock, waitForTurn, type Lock } from '../workspace/lock.ts';
import { isStateOf, leftStates, rememberRoot, type LeftState } from '../workspace/moved.ts';
import { readServerRecord } from '../workspace/state-files.ts';
import { locate } from '../workspace/state.ts';
import { exposuresOf } from './exposure.ts';
import { isSameConfig } from './review.ts';

/** Each is a store to read, and a machine that runs tests may hold thousands. */
const MAX_SEARCHED = 20;
/** The folders of a state folder that hold a person's files. */
const KEPT_FOLDERS = ['replaced', 'downloads'];

interface Deps {
  readonly registry: Registry;
  readonly stateDir: string;
  readonly logger: Logger;
}

export interface FoundState extends EarlierState {
  readonly folder: string;
  readonly config: Config;
  readonly fingerprints: ReadonlySet<string>;
}

/** A store is read again only once its folder has changed. */
const readStates = new Map<string, { changedAt: number; state: Promise<FoundState | undefined> }>();

/**
 * The state that this workspace had at a path that is gone. The workspace's files only choose what is offered, and a
 * person decides. Without `from`, it is sought only while nothing is accepted here.
 */
export async function findEarlierState(
  { registry: own, stateDir }: Deps,
  from?: string,
): Promise<FoundState | undefined> {
  // A worktree has its repository's state, so it is the main checkout that has moved.
  const registry = own.main ?? own;
  const snapshot = registry.current;
  if (!registry.store.absorb || (from === undefined && (snapshot.isConfigAccepted || !snapshot.files.config)))
    return undefined;
  if (!existsSync(registry.root)) return undefined;
  const root = realpathSync.native(registry.root);
  if (!isStateOf(stateDir, root)) return undefined;
  // A worktree that has lost its repository would take the state from the main checkout.
  if (from === undefined && locate(root).apart) return undefined;
  const likeliestFirst = leftStates(stateDir, root, from)
    .map((left) => ({
      left,
      changedAt: statSync(join(left.folder, 'store'), { throwIfNoEntry: false })?.mtimeMs ?? 0,
    }))
    .filter(({ changedAt }) => changedAt > 0)
    .sort((a, b) => Number(b.left.isSameFolder) - Number(a.left.isSameFolder) || b.changedAt - a.changedAt);
  for (const { left, changedAt } of likeliestFirst.slice(0, MAX_SEARCHED)) {
    // One that cannot be read is offered to nobody, unless it was asked for by its path.
    if (from !== undefined) return readState(left);
    if (readStates.get(left.folder)?.changedAt !== changedAt)
      readStates.set(left.folder, { changedAt, state: readState(left).catch(() => undefined) });
    const state = await readStates.get(left.folder)?.state;
    if (state && belongsTo(state, snapshot)) return state;
  }
  return undefined;
}

/** Tells a person who finds nothing served why that is. */
export async function movedNotices(deps: Deps): Promise<Diagnostic[]> {
  const earlier = await findEarlierState(deps);
  if (!earlier) return [];
  const fix = '"forge-mcp trust" offers what was accepted and logged there.';
  return [{ severity: 'warning', file: CONFIG_FILE, message: describeMove(earlier), fix }];
}

/** Two projects on one API can have the same drafts, so the origins and the secrets must agree too. */
function belongsTo({ config, exposures, fingerprints }: FoundState, { files }: Snapshot): boolean {
  if (!files.config) return false;
  if (fingerprints.size === 0) return isSameConfig(config, files.config);
  const sharesTool = files.tools.some(
    ({ definition }) => definition && fingerprints.has(definition.fingerprint),
  );
  return sharesTool && isSame(exposures, exposuresOf(files.config));
}

async function readState({ folder, root, isSameFolder }: LeftState): Promise<FoundState | undefined> {
  const records = await peekStore(folder);
  const valuesOf = (wanted: string): string[] =>
    records.filter(({ collection }) => collection === wanted).map(({ value }) => value);
  const config = parseStored(acceptedConfigSchema, valuesOf('configs')[0] ?? '')?.config;
  if (!config) return undefined;
  const tools = valuesOf('tools')
    .map(
      (json) => parseStored(acceptedToolSchema, json)?.versions.map(({ fingerprint }) => fingerprint) ?? [],
    )
    .filter((versions) => versions.length > 0);
  const shown = {
    root,
    isSameFolder,
    exposures: exposuresOf(config),
    profile: parseStored(profileChoiceSchema, valuesOf('profile')[0] ?? '')?.name,
    tools: tools.length,
    signIns: valuesOf(SIGN_INS).length,
    keys: valuesOf('keys').length,
  };
  const id = sha256(canonicalJson([shown, config, tools]));
  return { ...shown, id, folder, config, fingerprints: new Set(tools.flat()) };
}

/** Adds the earlier state to this one, and only then removes it. */
export async function takeOver(
  { registry, stateDir, logger }: Deps,
  shown: FoundState,
  author: string,
  patienceMs: number,
): Promise<void> {
  const { folder, root } = shown;
  const lock = await lockOf(shown, patienceMs);
  try {
    readStates.delete(folder);
    if ((await readState(shown))?.id !== shown.id) throw changedMeanwhile();
    for (const name of KEPT_FOLDERS.filter((one) => existsSync(join(folder, one))))
      cpSync(join(folder, name), join(stateDir, name), { recursive: true, force: false });
    const earlier = await openStore({ stateDir: folder, logger });
    await registry
      .change(async () => {
        await registry.store.absorb?.(withoutGrants(earlier), auditEntry(author, 'take over', root));
        rememberRoot(stateDir, (registry.main ?? registry).root, root);
      })
      .finally(() => earlier.close());
    await registry.main?.refresh();
    // In one step, so that no half of a store is ever offered, and no refresh token is spent twice.
    moveFile(join(folder, 'store'), join(folder, 'store.taken'));
  } finally {
    await lock.release();
  }
  rmSync(folder, { recursive: true, force: true });
}

/** A server that was spawned for a command leaves by itself, so it is waited for. */
function lockOf({ folder, root }: LeftState, patienceMs: number): Promise<Lock> {
  const deadline = performance.now() + patienceMs;
  return waitForTurn(async () => {
    const lock = await tryLock(folder);
    const server = readServerRecord(folder);
    if (lock || (!server?.foreground && performance.now() < deadline)) return lock;
    throw new ForgeError('conflict', `Forge still runs for ${root}, so its state cannot be taken over.`, {
      fix: `Close the windows and clients that had it open${server ? `, or end process ${server.pid}` : ''}, and try again.`,
    });
  });
}

/** A grant lets calls through unasked, and the person was not shown it. */
async function* withoutGrants(store: Store): AsyncGenerator<StoredItem> {
  for await (const item of store.dump())
    if (item.kind !== 'record' || item.collection !== 'grants') yield item;
}

export function changedMeanwhile(): ForgeError {
  return new ForgeError('conflict', 'The earlier state changed, or was taken over, after it was shown.', {
    fix: 'Look at it once more.',
  });
}
