// A review of many changes only names or counts what is new, so what a reader would notice in it is a warning.
import { mayReturnSecret } from '../domain/operation.ts';
import type { RiskLevel } from '../domain/risk.ts';
import { requestsOf, type Tool } from '../domain/tool.ts';
import { kindOf } from '../kinds/index.ts';
import { firstHidden } from '../registry/injection.ts';

/** `draft` warned whoever ran it, and the reader may be somebody else. */
export function cautionsOfNew(tool: Tool, level: RiskLevel): string[] {
  const cautions = [tool, ...requestsOf(tool)].flatMap((one) => {
    const kind = kindOf(one);
    const isRevealing = level === 'LOW' && mayReturnSecret(kind.target);
    return [
      ...(isRevealing ? ['Its reply may hold a credential, and a read needs no approval.'] : []),
      ...(kind.detours?.() ?? []),
    ];
  });
  return [...new Set(cautions)];
}

export function cautionsOfText(subject: string, text = ''): string[] {
  const hidden = firstHidden(text);
  return hidden ? [`${subject} holds the hidden character ${hidden}.`] : [];
}
