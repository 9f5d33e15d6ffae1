import { createHash } from 'node:crypto';
import * as z from 'zod';
import { canonicalJson, type JsonObject } from '../domain/json.ts';
import type { Elicitation } from '../gateway/tool.ts';
import { discountInstantDecline, elicitationSchema } from './forms.ts';
import { InvalidParams } from './jsonrpc.ts';

/** Forms go by their digests. It needs no signature: it holds only answers that the client could give anew. */
const stateSchema = z.object({
  shown: z.string().optional(),
  shownAt: z.number().optional(),
  answers: z.record(z.string(), elicitationSchema),
});
type State = Omit<z.infer<typeof stateSchema>, 'answers'> & { answers: Record<string, Elicitation> };

/**
 * Forms without a session. A call that wants one is cancelled and answers `input_required`; the client sends
 * the call again with the answer, to any replica, and this time `elicit` returns at once.
 */
export class FormRounds {
  /** The call's result, once it has asked for a form. */
  inputRequired?: JsonObject;

  private readonly state: State;

  constructor(
    requestState: string | undefined,
    private readonly responses: JsonObject | undefined,
    private readonly cancelCall: () => void,
  ) {
    this.state = requestState === undefined ? { answers: {} } : decode(requestState);
  }

  async elicit(message: string, schema: JsonObject): Promise<Elicitation> {
    const digest = createHash('sha256')
      .update(canonicalJson([message, schema]))
      .digest('base64url');
    const key = typeof schema.title === 'string' ? schema.title : 'form';
    const { answers, shownAt = Date.now() } = this.state;
    // An answer never goes to another form than the one that was shown.
    if ((this.state.shown ??= digest) === digest) {
      const fresh = elicitationSchema.safeParse(this.responses?.[key]).data;
      if (fresh) answers[digest] = discountInstantDecline(fresh, shownAt);
    }
    if (answers[digest]) return answers[digest];

    this.inputRequired ??= {
      resultType: 'input_required',
      inputRequests: {
        [key]: { method: 'elicitation/create', params: { mode: 'form', message, requestedSchema: schema } },
      },
      requestState: JSON.stringify({ shown: digest, shownAt: Date.now(), answers }),
    };
    this.cancelCall();
    throw new Error('The client will send the call again with the answer.');
  }
}

function decode(requestState: string): State {
  try {
    return stateSchema.parse(JSON.parse(requestState));
  } catch {
    throw new InvalidParams('Forge did not give this requestState.');
  }
}
