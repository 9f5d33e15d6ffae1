import { DEFAULT_CONFIG, type Config } from '../../domain/config.ts';
import { oneLine } from '../../domain/text.ts';
import type { Tool } from '../../domain/tool.ts';
import { baseRating } from '../../gateway/risk.ts';
import { originOf } from '../../registry/entry.ts';
import { exposuresOf } from '../../registry/exposure.ts';
import type { Promotion } from '../../registry/promote.ts';
import { editedLines, readable, readableDefinition } from '../../registry/readable.ts';
import type { Snapshot } from '../../registry/registry.ts';
import { chosenSettings, type Reviewed } from '../../registry/review.ts';
import { confirmGrant, describeExposures, type ControlRequest } from './handler.ts';

/** What a person is shown before a command grants something. Nothing is cut: an agent could hide behind the cut. */
export interface Consent {
  readonly detail: string;
  /** The whole definitions, for those who want to read them. */
  readonly document?: string;
}

/** Thousands of definitions take a while to spell out, so that is done only when an editor would show them. */
export async function askConsent(
  request: ControlRequest,
  message: string,
  consent: () => Consent,
): Promise<void> {
  if (!request.forge.clients.hasEditor) return;
  const { detail, document } = consent();
  await confirmGrant(request, message, detail, document);
}

/** The settings that decide how much an agent may do unasked. */
const SAFEGUARDS = ['risk', 'approvals', 'builtins', 'environment', 'log'];

export function chosenSafeguards(config: Config): string[] {
  return Object.entries(chosenSettings(config))
    .filter(([key]) => SAFEGUARDS.includes(key))
    .map(([key, value]) => oneLine(`"${key}": ${JSON.stringify(value)}`));
}

export function consentToSettings(config: Config): Consent {
  return {
    detail: [...describeExposures(exposuresOf(config)), ...chosenSafeguards(config)].join('\n'),
    document: readable(chosenSettings(config)),
  };
}

export function consentToPromotion({ tools, config }: Promotion, snapshot: Snapshot): Consent {
  const settings = config && consentToSettings(config);
  const lines = tools.flatMap(({ definition, revision }) => {
    const served = revision && snapshot.accepted.get(definition.tool.name)?.versions[0];
    const edits = served ? editedLines(readableDefinition(served), readableDefinition(definition)) : [];
    return [headlineOf(definition.tool, config ?? snapshot.config), ...edits];
  });
  return {
    detail: [settings?.detail ?? [], lines].flat().join('\n'),
    document: [settings?.document ?? [], tools.map(({ definition }) => readableDefinition(definition))]
      .flat()
      .join('\n'),
  };
}

export function consentToChanges(changes: readonly Reviewed[], snapshot: Snapshot): Consent {
  const config = changes.find((change) => change.config)?.config;
  const lines = changes.flatMap(({ name, summary, caution = '', before, after, definition }) => [
    oneLine(`${name}: ${summary} ${caution}`),
    ...(definition ? [headlineOf(definition.tool, config ?? snapshot.config)] : []),
    ...editedLines(before, after),
  ]);
  return { detail: [...describeExposures(exposuresOf(config ?? DEFAULT_CONFIG)), ...lines].join('\n') };
}

/** An agent chooses a tool's name, and so can choose the rule of the config that rates it. */
function headlineOf(tool: Tool, config: Config): string {
  const { method, endpoint } = originOf(tool);
  const { level } = baseRating(tool, config.risk);
  const own = tool.risk ?? 'unrated';
  const rating = level === own ? level : `${level} (its file says ${own})`;
  return oneLine(`${tool.name}: ${method} ${endpoint}, ${rating}`);
}
