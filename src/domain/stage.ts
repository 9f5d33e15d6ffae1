import * as z from 'zod';

export const STAGES = [
  'orient',
  'report',
  'name-describe',
  'skeptic',
  'tool-writing',
  'eval-writing',
  'verifier-creation',
  'promote',
] as const;
export const stageSchema = z.enum(STAGES);
export type Stage = z.infer<typeof stageSchema>;

/** Counted from 0, and -1 for a stored stage that this version does not know. */
export function stageIndex(stage: string): number {
  return STAGES.findIndex((known) => known === stage);
}

export function stageLabel(stage: string): string {
  const index = stageIndex(stage);
  return index === -1 ? `Unknown stage: ${stage}` : `Stage ${index + 1}/${STAGES.length}: ${stage}`;
}

const ADVICE_TO_MODEL = /, with forge_\w+(?=:)|(?<=\.) (?=[^.]*\bforge_\w)[^.]*\.$/g;

/** What a gate needs also names the tool that supplies it, which a person cannot call. */
export function needForPerson(need: string): string {
  return need.replace(ADVICE_TO_MODEL, '');
}
