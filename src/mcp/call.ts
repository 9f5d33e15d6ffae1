import * as z from 'zod';
import type { ToolResult } from '../domain/call.ts';
import type { CallContext } from '../gateway/tool.ts';
import { progressNotifier, readableBy, type ClientTraits } from './client.ts';
import { metaSchema, objectSchema } from './jsonrpc.ts';
import type { ToolProvider } from './providers/provider.ts';
import type { ReplyWriter } from './reply.ts';

export const callSchema = z.object({
  name: z.string(),
  arguments: objectSchema.nullish(),
  _meta: metaSchema,
});

/** The revisions differ in how they learn of the client, cancel a call and show a form. */
interface Setting extends Pick<CallContext, 'caller' | 'signal' | 'elicit'> {
  readonly traits: ClientTraits;
  readonly reply: ReplyWriter;
}

/** Serves `tools/call`, in every revision. */
export async function callTool(
  provider: ToolProvider,
  call: z.infer<typeof callSchema>,
  { caller, signal, elicit, traits, reply }: Setting,
): Promise<ToolResult> {
  const token = call._meta?.progressToken;
  const notify = token === undefined ? undefined : progressNotifier(token);
  const result = await provider.call(call.name, call.arguments ?? {}, {
    caller,
    signal,
    timeoutSeconds: traits.patienceSeconds,
    progress: (progress) => {
      if (notify && !signal.aborted) reply.send({ jsonrpc: '2.0', ...notify(progress) });
      else reply.keepAlive();
    },
    elicit: traits.showsForms ? elicit : undefined,
  });
  return readableBy(traits, result);
}
