import { explanationOf, factsOf, type Approval } from '../domain/approval.ts';
import { DEFAULT_CONFIG, type Config } from '../domain/config.ts';
import { outlineLines, outlineOf } from '../domain/outline.ts';
import { exactLines, scriptLines } from '../domain/plan-text.ts';
import { effectLines } from '../domain/preview-text.ts';
import { oneLine, underWhich } from '../domain/text.ts';
import type { Tool } from '../domain/tool.ts';
import type { Exposure } from '../domain/trust.ts';
import { baseRating } from '../gateway/risk.ts';
import { editedLines, readable } from '../registry/readable.ts';
import type { Snapshot } from '../registry/registry.ts';
import { exposuresOf } from '../trust/exposure.ts';
import type { PlannedPromotion } from '../trust/promote.ts';
import { chosenSettings, headlineOf, highestLevelOf, type Rate, type Reviewed } from '../trust/review.ts';
import { reviewPromotion } from '../trust/review-promotion.ts';
import { confirmInEditor, describeExposures, type ControlRequest } from './handler.ts';

/** What a person is shown before a command grants something. Nothing is cut: an agent could hide behind the cut. */
export interface Consent {
  readonly detail: string;
  /** The whole definitions or requests, for those who want to read them. */
  readonly document?: string;
}

/** Thousands of definitions take a while to spell out, so that is done only when an editor would show them. */
export async function askConsent(
  request: ControlRequest,
  message: string,
  consent: () => Consent | Promise<Consent>,
): Promise<void> {
  if (request.person.via !== 'command' || !request.forge.clients.hasEditor) return;
  const { detail, document } = await consent();
  await confirmInEditor(request, message, detail, document);
}

export function consentToApproval(approval: Approval): Consent {
  const { script, request } = approval;
  const content = script ? scriptLines(approval).join('\n') : request;
  const lead = `${factsOf(approval).headline}\n${explanationOf(approval)}`;
  const detail = [lead, effectLines(approval).join('\n'), content].filter(Boolean).join('\n\n');
  if (script?.asks !== 'writes') return { detail };
  return {
    detail: `${detail}\n\nThe full view adds each exact request, and the script.`,
    document: exactLines(approval).join('\n'),
  };
}

/** The settings that decide how much an agent may do unasked. */
const SAFEGUARDS = ['risk', 'approvals', 'builtins', 'environment', 'log'];

export function chosenSafeguards(config: Config): string[] {
  const linesOf = (settings: object, profile?: string): string[] =>
    Object.entries(settings)
      .filter(([key]) => SAFEGUARDS.includes(key))
      .map(([key, value]) => oneLine(`"${key}": ${JSON.stringify(value)}${underWhich({ profile })}`));
  return [
    ...linesOf(chosenSettings(config)),
    ...Object.entries(config.profiles ?? {}).flatMap(([name, patch]) => linesOf(patch, name)),
  ];
}

export function consentToSettings(config: Config): Consent {
  return {
    detail: [...describeExposures(exposuresOf(config)), ...chosenSafeguards(config)].join('\n'),
    document: readable(chosenSettings(config)),
  };
}

export const rateTool: Rate = (tool, config) => baseRating(tool, config.risk).level;

export function consentToPromotion(promotion: PlannedPromotion): Consent {
  const settings = promotion.config && consentToSettings(promotion.config);
  const tools = reviewPromotion(promotion, rateTool).filter(({ kind }) => kind === 'tool');
  const lines = tools.flatMap(({ name, summary, caution, before, after }) => [
    `${name}: ${summary}`,
    ...(caution === undefined ? [] : [oneLine(caution)]),
    ...(before === '' ? [] : editedLines(before, after)),
  ]);
  return {
    detail: [settings?.detail ?? [], lines].flat().join('\n'),
    document: [settings?.document ?? [], tools.map(({ after }) => after)].flat().join('\n'),
  };
}

export function consentToChanges(changes: readonly Reviewed[], snapshot: Snapshot): Consent {
  const config = changes.find((change) => change.config)?.config;
  const ratings = { ...snapshot, config: config ?? snapshot.config };
  const headline = (tool: Tool): string =>
    `${tool.name}: ${headlineOf(tool, highestLevelOf(tool, rateTool(tool, ratings.config), ratings))}`;
  const lines = changes.flatMap(({ name, summary, caution = '', before, after, definition }) => [
    oneLine(`${name}: ${summary} ${caution}`),
    ...(definition ? [headline(definition.tool)] : []),
    ...editedLines(before, after),
  ]);
  return { detail: [...describeExposures(exposuresOf(config ?? DEFAULT_CONFIG)), ...lines].join('\n') };
}

export function consentToOutline(changes: readonly Reviewed[], exposures: readonly Exposure[]): Consent {
  const diffs = changes.flatMap(({ file, before, after }) => [
    oneLine(`#### ${file}`),
    ...editedLines(before, after),
  ]);
  return {
    detail: outlineLines(outlineOf(changes, exposures)).join('\n').trimEnd(),
    document: diffs.join('\n'),
  };
}
