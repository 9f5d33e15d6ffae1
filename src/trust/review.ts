import { DEFAULT_CONFIG, type Config } from '../domain/config.ts';
import { describe, messageOf, messagesOf } from '../domain/errors.ts';
import { canonicalJson, isSame } from '../domain/json.ts';
import { everyProfile, profileNamesOf } from '../domain/profile.ts';
import { highestRisk, isAtLeast, type RiskLevel } from '../domain/risk.ts';
import { oneLine, revealHidden, underWhich } from '../domain/text.ts';
import { requestsOf, type Tool } from '../domain/tool.ts';
import type { Change, Definition } from '../domain/trust.ts';
import { kindOf, rateRequests, type Ratings } from '../kinds/index.ts';
import { historyOf } from '../registry/acceptance.ts';
import { skillFile } from '../registry/checkout.ts';
import { compareDefinitions, describeEdits, describeJsonEdits } from '../registry/edits.ts';
import { needsTrust, type ToolEntry } from '../registry/entry.ts';
import { define, sha256 } from '../registry/fingerprint.ts';
import { injectionFindingsOf } from '../registry/injection.ts';
import { mapPaced } from '../registry/pace.ts';
import { editedLines, readable, readableDefinition } from '../registry/readable.ts';
import type { Snapshot } from '../registry/registry.ts';
import { isReturning, whyRetired } from '../registry/retirement.ts';
import { looserParts } from '../registry/strictness.ts';
import { CONFIG_FILE, scriptFile, toolFile } from '../workspace/layout.ts';
import { withoutDefaults } from './defaults.ts';
import { lockChange } from './lock-change.ts';
import type { Inspector } from './promote.ts';
import { cautionsOfNew, cautionsOfText } from './unread.ts';

/** A change, with what accepting it would store. */
export interface Reviewed extends Change {
  readonly config?: Config;
  readonly skill?: string;
  readonly definition?: Definition;
  /** Set when accepting it takes the tool out of service. */
  readonly removes?: boolean;
}

type Unnamed = Omit<Reviewed, 'id' | 'restorable'>;

/** The level that a tool's calls start from under a config. */
export type Rate = (tool: Tool, config: Config) => RiskLevel;

/** All that differs between the files and what was accepted. A team's checkout `publishes` its removals too. */
export async function reviewChanges(
  snapshot: Snapshot,
  inspect: Inspector,
  publishes: boolean,
  rate: Rate = (tool) => tool.risk ?? 'CRITICAL',
): Promise<Reviewed[]> {
  const config = snapshot.files.config ?? snapshot.acceptedConfig;
  const ratings = { ...snapshot, config };
  const inspected = (change: Unnamed | undefined): Unnamed | undefined => {
    if (!change?.definition) return change;
    const { tool } = change.definition;
    // Its API may well be in the settings that cannot be read, which have their own error.
    if (snapshot.files.configError && kindOf(tool).diagnoseConfig(config).length > 0) return undefined;
    const problem = messagesOf(inspect(change.definition, config, false)).join(' ') || undefined;
    const level = rate(tool, config);
    const target = {
      api: kindOf(tool).target.api,
      route: routeOf(tool),
      risk: highestLevelOf(tool, level, ratings),
    };
    const cautions = [
      ...cautionsOf(change.definition, ratings, rate),
      ...injectionFindingsOf(tool),
      ...cautionsOfText('Its script', tool.script),
      ...(change.before === '' && !change.isReturning ? cautionsOfNew(tool, level) : []),
    ];
    return { ...change, problem, caution: cautions.join(' ') || undefined, target };
  };
  const tools = await mapPaced(snapshot.entries.values(), (entry) => inspected(toolChange(entry, publishes)));
  const changes = [
    ...configChange(snapshot),
    ...lockChange(snapshot),
    ...tools.filter((change) => change !== undefined),
    ...(publishes ? removals(snapshot) : []),
    ...skillChanges(snapshot),
  ];
  return mapPaced(changes, (change) => ({
    ...change,
    id: idOf(change),
    restorable: isRestorable(change, snapshot),
  }));
}

/** The warnings that both `promote` and `trust` show for a definition. */
export function cautionsOf(definition: Definition, snapshot: Snapshot, rate: Rate): string[] {
  const { accepted, files, config, worktree } = snapshot;
  const { tool, fingerprint } = definition;
  const level = rate(tool, config);
  const ousts = (earlier: Definition): boolean => looserParts(earlier, definition).length > 0;
  const [last] = historyOf(accepted.get(tool.name));
  const lock = files.lock.get(tool.name);
  // With no accepted version to compare with, only the lock file can reveal an edit.
  const isUnlike =
    !last && lock !== undefined && lock.state !== 'candidate' && lock.fingerprint !== fingerprint;
  const [was, is] = [last?.tool.risk ?? 'CRITICAL', tool.risk ?? 'CRITICAL'];
  const lowest = isAtLeast(level, is) ? is : level;
  return [
    ...(isUnlike ? ['Its file differs from what the lock file records.'] : []),
    ...underrating(tool, lowest),
    ...underratedRequests(tool, lowest, { accepted, config }),
    ...lowerUnderProfiles(tool, snapshot, rate),
    ...(last && !isAtLeast(is, was) ? [`It lowers the risk from ${was} to ${is}.`] : []),
    ...(worktree !== undefined && accepted.get(tool.name)?.versions.some(ousts)
      ? [
          "It replaces an earlier version in the repository's other checkouts too, where that is then quarantined.",
        ]
      : []),
  ];
}

/** One level is shown, and a switch of profile brings no second review. */
function lowerUnderProfiles(
  tool: Tool,
  { config, acceptedConfig, accepted }: Snapshot,
  rate: Rate,
): string[] {
  const levelUnder = (one: Config): RiskLevel =>
    highestLevelOf(tool, rate(tool, one), { accepted, config: one });
  const lowerIn = (settings: Config): string[] =>
    (settings.profiles ? everyProfile(settings) : []).flatMap((one) => {
      const level = levelUnder(one);
      return isAtLeast(level, levelUnder(config)) ? [] : `It is rated only ${level}${underWhich(one)}`;
    });
  const lasting = lowerIn(config.base ?? config);
  // A person may accept the tool and leave the settings.
  const passing = lowerIn(acceptedConfig).filter((one) => !lasting.includes(one));
  return [
    ...lasting.map((one) => `${one}.`),
    ...passing.map((one) => `${one}, until you accept the new settings.`),
  ];
}

function underrating(tool: Tool, level: RiskLevel): string[] {
  const usual = kindOf(tool).usualRisk?.();
  if (!usual || isAtLeast(level, usual.level)) return [];
  return [`It is rated ${level}, and ${usual.label} is usually ${usual.level}.`];
}

function underratedRequests(tool: Tool, level: RiskLevel, ratings: Ratings): string[] {
  return rateRequests(tool, ratings).flatMap(({ tool: request, risk, peer }) =>
    peer && !isAtLeast(level, peer.level)
      ? `Its request "${request.name}" does what ${peer.name} does, which is rated ${peer.level}, so that request is ${risk}.`
      : [],
  );
}

/** The highest level that a call can start from: the tool's own `level`, or that of one of its requests. */
export function highestLevelOf(tool: Tool, level: RiskLevel, ratings: Ratings): RiskLevel {
  return highestRisk(level, ...rateRequests(tool, ratings).map(({ risk }) => risk));
}

/** An agent chooses a tool's name, and so can choose the rule of the config that gives it its `level`. */
export function headlineOf(tool: Tool, level: RiskLevel): string {
  const own = tool.risk ?? 'unrated';
  return oneLine(`${routeOf(tool)}, ${level === own ? level : `${level} (its file says ${own})`}`);
}

function routeOf(tool: Tool): string {
  const { method, endpoint } = kindOf(tool).target;
  const routes = [...new Set(requestsOf(tool).map(routeOf))];
  return routes.length > 0 ? `A script with ${routes.join(' and ')}` : `${method} ${endpoint}`;
}

/**
 * It covers the content itself, since a hidden character and its spelling are shown alike; and the
 * accepted side, which a restore puts back.
 */
export function idOf(
  { kind, name, before, after, config, skill, definition }: Unnamed,
  more?: unknown,
): string {
  const content = canonicalJson([before, after, config, skill, definition?.fingerprint, more]);
  return `${kind}:${name}:${sha256(content).slice(0, 32)}`;
}

export function isRestorable(
  { kind, name }: Pick<Change, 'kind' | 'name'>,
  { isConfigAccepted, entries }: Snapshot,
): boolean {
  if (kind !== 'tool') return kind === 'skill' || (kind === 'config' && isConfigAccepted);
  const entry = entries.get(name);
  return entry?.state === 'quarantined' && !entry.accepted?.upstreamChange;
}

/** Without the settings that are at their default, so that a person reads only what was chosen. */
export function chosenSettings(config: Config): Record<string, unknown> {
  const defaults: Record<string, unknown> = DEFAULT_CONFIG;
  const isChosen = ([key, value]: [string, unknown]): boolean =>
    key !== '$schema' && key !== 'formatVersion' && canonicalJson(value) !== canonicalJson(defaults[key]);
  return Object.fromEntries(Object.entries(config).filter(isChosen));
}

export function isSameConfig(a: Config, b: Config): boolean {
  return canonicalJson(chosenSettings(a)) === canonicalJson(chosenSettings(b));
}

export function configChange({
  acceptedConfig: accepted,
  isConfigAccepted,
  profile,
  files: { config, configError },
}: Snapshot): Unnamed[] {
  const before = isConfigAccepted ? readable(chosenSettings(accepted)) : '';
  const known = { kind: 'config', name: 'settings', file: CONFIG_FILE, before } as const;
  if (configError)
    return [{ ...known, summary: 'The settings cannot be read.', after: '', problem: describe(configError) }];
  if (!config || (isConfigAccepted && isSameConfig(config, accepted))) return [];
  const summary = isConfigAccepted ? 'The settings changed.' : 'These settings were never accepted.';
  const [old, fresh] = [isConfigAccepted ? chosenSettings(accepted) : {}, chosenSettings(config)];
  const edits = describeJsonEdits(withoutDefaults(old, fresh), withoutDefaults(fresh, old));
  const caution = profileNamesOf(config).includes(profile)
    ? undefined
    : `They lack the profile "${profile}", which is in use. Once you accept them, nothing is sent until you pick another.`;
  return [{ ...known, summary, after: readable(fresh), edits, caution, config }];
}

function toolChange(entry: ToolEntry, publishes: boolean): Unnamed | undefined {
  const { name, state, file, accepted, lock } = entry;
  const [newest] = accepted?.versions ?? [];
  // Most tools are served as they are, and spelling them all out would take long.
  if (state === 'promoted' && (!publishes || file?.definition?.fingerprint === newest?.fingerprint))
    return undefined;
  const [last] = historyOf(accepted);
  // A retired tool that comes back as it was has no diff, and is shown whole.
  const isBackUnchanged = !newest && last?.fingerprint === file?.definition?.fingerprint;
  const shown = state === 'quarantined' ? entry.definition : isBackUnchanged ? undefined : last;
  const known = {
    kind: 'tool',
    name,
    file: toolFile(name),
    before: shown ? readableDefinition(shown) : '',
  } as const;
  const offering = (summary: string, definition: Definition): Unnamed => {
    const edit: Partial<Unnamed> = shown ? editOf(shown, definition) : { group: newKindOf(definition.tool) };
    const change = { ...known, summary, definition, after: readableDefinition(definition), ...edit };
    if (!last || newest) return change;
    // A retirement in between must not take a looser version out of the group that leads.
    const group = edit.group === 'widened' ? edit.group : 'returning';
    return { ...change, group, reason: [summary, edit.reason].filter(Boolean).join(' ') };
  };

  if (!file?.definition) {
    return (
      file?.diagnostic && {
        ...known,
        summary: 'Its file cannot be read.',
        after: '',
        group: 'unreadable',
        problem: describe(file.diagnostic),
      }
    );
  }
  const { tool, verifiers } = file.definition;
  const { pin, routing } = kindOf(tool);
  // A file that was pinned anew, as by a teammate's commit, is reviewed as any other edit.
  if (
    state === 'quarantined' &&
    accepted?.upstreamChange &&
    pin &&
    isSame(routing, kindOf(entry.definition.tool).routing)
  ) {
    const pinned = accepted.upstreamChange.definition;
    if (!pinned) {
      const summary = 'Its server no longer offers it. Accepting that retires it.';
      return { ...known, summary, after: '', group: 'removed', reason: summary, removes: true };
    }
    const summary = 'Its server changed its definition.';
    try {
      const change = offering(summary, define(pin.repinned(pinned), verifiers));
      return { ...change, reason: [summary, change.reason].filter(Boolean).join(' ') };
    } catch (error) {
      return { ...known, summary, after: readable(pinned), group: 'unreadable', problem: messageOf(error) };
    }
  }
  if (state === 'quarantined') return offering(whyQuarantined(entry, file.definition), file.definition);
  if (state === 'promoted') return offering('The team is served another version.', file.definition);
  if (isReturning(entry)) {
    const summary = `${whyRetired(accepted, lock)} Its file is the version that you accepted.`;
    return { ...offering(summary, file.definition), isReturning: true };
  }
  if (!needsTrust(entry)) return undefined;
  if (last)
    return offering(
      `${whyRetired(accepted, lock)} Its file is not the version that you accepted last.`,
      file.definition,
    );
  const route = `${routeOf(tool)} (${tool.risk ?? 'unrated'})`;
  return offering(`${route} is promoted in the lock file, but not accepted here.`, file.definition);
}

function editOf(accepted: Definition, found: Definition): Partial<Unnamed> {
  const { kind: group, looser } = compareDefinitions(accepted, found);
  const withoutScript = ({ tool, verifiers }: Definition): unknown => [{ ...tool, script: '' }, verifiers];
  const isScriptOnly = isSame(withoutScript(accepted), withoutScript(found));
  return {
    group,
    edits: describeEdits(accepted, found),
    ...(looser.length > 0 && { reason: `May be looser in its ${looser.join(', ')}.` }),
    ...(isScriptOnly && { file: scriptFile(found.tool.name) }),
  };
}

/** Only its spec can tell more of an HTTP tool. */
function newKindOf(tool: Tool): Change['group'] {
  const { isScripted, pin } = kindOf(tool);
  if (isScripted) return 'script';
  return pin ? 'relayed' : 'new';
}

function whyQuarantined({ accepted, definition }: ToolEntry, found: Definition): string {
  const isEarlier = historyOf(accepted).some(({ fingerprint }) => fingerprint === found.fingerprint);
  const looser = isEarlier ? looserParts(found, definition) : [];
  return looser.length > 0
    ? `It is an earlier version, which may be looser in its ${looser.join(', ')}.`
    : 'It changed after it was accepted.';
}

function removals({ accepted, entries }: Snapshot): Unnamed[] {
  return [...accepted.values()].flatMap(({ name, versions: [newest] }) => {
    const state = entries.get(name)?.state;
    if (!newest || state === 'promoted' || state === 'quarantined') return [];
    const summary = state === 'retired' ? 'It is retired in the lock file.' : 'Its file is gone.';
    return [
      {
        kind: 'tool',
        name,
        file: toolFile(name),
        summary,
        before: readableDefinition(newest),
        after: '',
        group: 'removed',
        reason: summary,
        removes: true,
      },
    ];
  });
}

function skillChanges({ skills, files }: Snapshot): Unnamed[] {
  return [...files.skills]
    .filter(([name, text]) => skills.get(name) !== text)
    .map(([name, skill]) => ({
      kind: 'skill',
      name,
      file: skillFile(name),
      summary: "It overrides one of the workshop's skills.",
      before: revealHidden(skills.get(name) ?? ''),
      after: revealHidden(skill),
      caution: cautionsOfText('It', skill)[0],
      edits: skills.has(name) ? editedLines(skills.get(name) ?? '', skill).map(revealHidden) : undefined,
      skill,
    }));
}
