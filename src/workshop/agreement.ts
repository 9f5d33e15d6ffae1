import { isSame } from '../domain/json.ts';
import type { Need } from '../domain/stage.ts';
import { requestsOf, type Tool } from '../domain/tool.ts';
import { kindOf } from '../kinds/index.ts';
import { define } from '../registry/fingerprint.ts';
import { unnamedRequests } from './record-reads.ts';
import type { KnownRequest, LoadedSessionContext } from './session-context.ts';

/** What keeps the work from being a valid tool that agrees with the spec. Nobody can skip these. */
export function diagnoseValidity(context: LoadedSessionContext): Need[] {
  const { workshop, snapshot, session, work, requests, diagnostics } = context;
  const saved = session.work?.tool;
  const inRequest = (request: KnownRequest): Need[] => {
    const { name } = request.tool;
    const earlier = saved && requestsOf(saved).find((one) => one.name === name);
    return disagreements(request, earlier).map((need) => ({
      ...need,
      message: `In the request "${name}": ${need.message}`,
    }));
  };
  return [
    ...workshop.inspect(define(work.tool, work.verifiers), snapshot.config, false),
    ...requests.flatMap((one) => (kindOf(work.tool).isScripted ? inRequest(one) : disagreements(one, saved))),
    ...diagnostics.script,
  ];
}

function disagreements({ tool, draft }: KnownRequest, saved: Tool | undefined): Need[] {
  const { editor, routing } = kindOf(tool);
  if (draft && editor) return editor.diagnoseAgainst(draft);
  const isUnchanged = !draft && saved && isSame(routing, kindOf(saved).routing);
  if (!isUnchanged) return [{ message: 'Its "mcpRouting" was changed to go somewhere else. Put it back.' }];
  return editor
    ? [{ message: 'Its operation is not in the spec.', advice: 'Pick another with forge_choose.' }]
    : [];
}

/** A request that the script never names could only widen what a later edit can do, unless a preview needs it. */
export function diagnoseUnusedRequests(tool: Tool): Need[] {
  const { unused } = unnamedRequests(tool);
  if (unused.length === 0) return [];
  return unused.length === requestsOf(tool).length
    ? [{ message: 'A script that uses its requests.', advice: `Write it with forge_write's "script".` }]
    : [
        {
          message: `The script never uses ${unused.join(', ')}.`,
          advice: 'Call forge_choose with only the operations that it needs.',
        },
      ];
}
