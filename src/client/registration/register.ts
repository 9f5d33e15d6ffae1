import { createHash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../domain/errors.ts';
import { canonicalJson } from '../../domain/json.ts';
import { localRootOf } from '../../workspace/state.ts';
import { LONGEST_WORKSPACE_LABEL } from '../limits.ts';
import { removeAgentFiles, writeAgentFiles, type AgentFiles } from './agent-files.ts';
import { openClientFile, removeUpTo, type ClientFile } from './client-file.ts';
import { CLIENTS, filesOf, type Client, type ClientId } from './clients.ts';
import type { ConfigFormat, Fields } from './format.ts';
import { jsoncFormat } from './jsonc-format.ts';
import { commandLineFor, forgeArgsOf, RUN_AS_NODE, writeLauncher } from './launcher.ts';
import { clientsFolder, readLedger, withLedger, type Ledger, type Registration } from './ledger.ts';
import { loadTomlFormat } from './toml-format.ts';

const FORMATS = { jsonc: async () => jsoncFormat, toml: loadTomlFormat };

interface Target {
  readonly client: ClientId;
  readonly root: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly platform?: NodeJS.Platform;
}

interface RegisterOptions extends Target {
  /** This copy of Forge's `dist/cli.js`. */
  readonly cliScript: string;
  /** The Node to run it with, which may be an editor's. */
  readonly execPath?: string;
  readonly by: Registration['by'];
  /** Registers the workshop, as an entry of its own. */
  readonly workshop?: boolean;
  /** The workspace's earlier path. An entry for it is kept, and pointed here. */
  readonly movedFrom?: string;
}

/** One of a client's files, as it was read. */
interface Config {
  readonly file: string;
  readonly stored: ClientFile;
  readonly format: ConfigFormat;
  readonly entries: ReadonlyMap<string, unknown>;
}

/** People add settings of their own to an entry, and those stay. */
const entrySchema = z.looseObject({
  command: z.unknown().optional(),
  args: z.array(z.unknown()).optional(),
  env: z.record(z.string(), z.unknown()).optional(),
});

interface OwnEntry {
  readonly config: Config;
  readonly name: string;
  readonly fields: z.infer<typeof entrySchema>;
  readonly root: unknown;
  readonly workshop: boolean;
}

/** Adds the workspace to a client's servers. Doing it again only points the launcher at this copy of Forge. */
export async function registerClient(
  options: RegisterOptions,
): Promise<{ file: string; name: string; changed: boolean; agent?: AgentFiles }> {
  const { client, cliScript, by, execPath = process.execPath, workshop = false } = options;
  const { env = process.env, platform = process.platform } = options;
  const root = realRoot(options.root);
  const launch = { folder: clientsFolder(env), install: { cliScript, execPath }, env, platform };
  const forgeArgs = ['stdio', '--workspace', root, ...(workshop ? ['--workshop'] : [])];
  const [command, ...args] = commandLineFor(launch, forgeArgs);
  const fields = CLIENTS[client].commandFields(command, args);
  const { defaults, mergesFiles, readsAgents } = CLIENTS[client];
  const open = await configOpener(CLIENTS[client]);

  return withLedger(env, (ledger) => {
    const [first, ...others] = filesOf(client, env, platform);
    const preferred = open(first);
    const configs = [preferred, ...(mergesFiles ? others.map(open) : [])];
    const old = [root, options.movedFrom ?? root]
      .flatMap((path) => configs.flatMap((one) => ownEntries(one, path)))
      .find((one) => one.workshop === workshop);
    const config = old?.config ?? preferred;
    const name =
      old?.name ?? freeName(root, workshop, new Set(configs.flatMap((one) => [...one.entries.keys()])));
    writeLauncher(launch, ledger);

    if (!old) addEntry(config, name, { ...defaults, ...fields }, ledger);
    const changed = !old || updateEntry(old, fields);
    const { file } = config;
    const known = ledger.registrations.find((one) => one.file === file && one.root === root);
    if (!known) ledger.registrations.push({ client, root, file, by });
    else if (by === 'command') known.by = by;
    if (!workshop || !readsAgents) return { file, name, changed };
    return { file, name, changed, agent: writeAgentFiles(dirname(file), cliScript, workshopsIn(open(file))) };
  });
}

/** Removes the workspace's entries, and whatever was made only to hold them. The workspace need not exist. */
export async function unregisterClient(target: Target): Promise<{ file: string; name: string }[]> {
  const { client, env = process.env, platform } = target;
  const root = realRoot(target.root);
  const isTarget = (one: Registration): boolean => one.client === client && one.root === root;
  const open = await configOpener(CLIENTS[client]);

  return withLedger(env, (ledger) => {
    const known = ledger.registrations.filter(isTarget).map(({ file }) => file);
    const [current, ...others] = filesOf(client, env, platform);
    // Any other file is opened only if it may hold an entry.
    const files = new Set([current, ...known, ...others.filter(mentionsForge)]);
    const removed = [...files].flatMap((file) => {
      const config = open(file);
      // First, so that a folder which was made for all of them is empty when its file goes.
      const isLast = forgeEntries(config).every((one) => !one.workshop || one.root === root);
      if (CLIENTS[client].readsAgents && isLast) removeAgentFiles(dirname(file));
      return removeEntries(config, root, ledger);
    });
    ledger.registrations = ledger.registrations.filter((one) => !isTarget(one));
    return removed;
  });
}

/** Points the entries for a workspace's earlier path at `root`. Gives a line for each client that it could not update. */
export async function moveRegistrations(
  movedFrom: string,
  options: Pick<RegisterOptions, 'root' | 'cliScript' | 'env'>,
): Promise<string[]> {
  // Through a link at the earlier path, the entries still work.
  if (existsSync(movedFrom)) return [];
  const root = localRootOf(options.root, options.env);
  const failures: string[] = [];
  for (const { client, file, by } of listRegistrations(options.env).filter((one) => one.root === movedFrom)) {
    try {
      const open = await configOpener(CLIENTS[client]);
      for (const { workshop } of ownEntries(open(file), movedFrom))
        await registerClient({ ...options, root, client, by, workshop, movedFrom });
      await unregisterClient({ client, root: movedFrom, env: options.env });
    } catch (error) {
      failures.push(`${CLIENTS[client].label} still names ${movedFrom}. ${messageOf(error)}`);
    }
  }
  return failures;
}

/** Every workspace that is registered with a client, for this user. */
export function listRegistrations(env: NodeJS.ProcessEnv = process.env): Registration[] {
  return readLedger(env).registrations;
}

async function configOpener(client: Client): Promise<(file: string) => Config> {
  const formatOf = await FORMATS[client.format]();
  return (file) => {
    const stored = openClientFile(file);
    const format = formatOf({ file, section: client.section });
    return { file, stored, format, entries: format.readEntries(stored.text) };
  };
}

function addEntry({ file, stored, format }: Config, name: string, fields: Fields, ledger: Ledger): void {
  const made = stored.exists ? undefined : topmostMissing(file);
  const { text, origin } = format.addEntry(stored.text, name, fields);
  stored.write(text);
  if (origin) ledger.origins[file] = { ...origin, made };
}

/** Edits field by field, so that comments in the entry stay too. Says whether anything changed. */
function updateEntry({ config: { stored, format }, name, fields: old }: OwnEntry, fields: Fields): boolean {
  let text = Object.entries(fields)
    .filter(([key, value]) => canonicalJson(value) !== canonicalJson(old[key]))
    .reduce((edited, [key, value]) => format.setField(edited, name, key, value), stored.text);
  // The first release put this variable in its entries on Windows.
  const variables = Object.keys(old.env ?? {});
  if (variables.includes(RUN_AS_NODE)) {
    text = format.removeField(text, name, variables.length > 1 ? ['env', RUN_AS_NODE] : ['env']);
  }
  if (text !== stored.text) stored.write(text);
  return text !== stored.text;
}

function removeEntries(config: Config, root: string, ledger: Ledger): { file: string; name: string }[] {
  const { file, stored, format, entries } = config;
  const names = ownEntries(config, root).map(({ name }) => name);
  if (names.length === 0) return [];

  const origin = ledger.origins[file];
  const text = names.reduce((left, name) => format.removeEntry(left, name, origin), stored.text);
  if (text === '' && origin?.made !== undefined) removeUpTo(file, origin.made);
  else stored.write(text);
  if (names.length === entries.size) delete ledger.origins[file];
  return names.map((name) => ({ file, name }));
}

function mentionsForge(file: string): boolean {
  return openClientFile(file).text.includes('forge-mcp');
}

/** Entries are recognised by their command, so the user may rename them. */
function forgeEntries(config: Config): OwnEntry[] {
  return [...config.entries].flatMap(([name, value]) => {
    const fields = entrySchema.safeParse(value).data;
    const commandLine = [fields?.command, fields?.args ?? []].flat();
    const [command, flag, root, ...rest] = forgeArgsOf(commandLine) ?? [];
    const isOwn = command === 'stdio' && flag === '--workspace';
    return fields && isOwn ? [{ config, name, fields, root, workshop: rest.includes('--workshop') }] : [];
  });
}

function ownEntries(config: Config, root: string): OwnEntry[] {
  return forgeEntries(config).filter((one) => one.root === root);
}

function workshopsIn(config: Config): string[] {
  return forgeEntries(config).flatMap(({ name, workshop }) => (workshop ? [name] : []));
}

/** No underscore, which Gemini CLI's policies take for the end of a server's name. */
function freeName(root: string, workshop: boolean, taken: ReadonlySet<string>): string {
  const words =
    basename(root)
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const label = words.join('-').slice(0, LONGEST_WORKSPACE_LABEL).replace(/-$/, '');
  const name = ['forge', label, workshop && 'workshop'].filter(Boolean).join('-');
  const digest = createHash('sha256').update(root).digest('hex');
  let free = name;
  for (let length = 4; taken.has(free); length++) free = `${name}-${digest.slice(0, length)}`;
  return free;
}

function realRoot(root: string): string {
  return existsSync(root) ? realpathSync.native(root) : resolve(root);
}

function topmostMissing(path: string): string {
  const parent = dirname(path);
  return parent === path || existsSync(parent) ? path : topmostMissing(parent);
}
