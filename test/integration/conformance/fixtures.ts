import { abortSignalOf } from '../../../src/domain/cancellation.ts';
import { setTimeout as sleep } from 'node:timers/promises';
import { textContent } from '../../../src/domain/call.ts';
import type { JsonObject } from '../../../src/domain/json.ts';
import type { CallContext } from '../../../src/gateway/tool.ts';
import { surfaceOf } from '../../unit/mcp/stage.ts';

const bytes = Buffer.from('some bytes').toString('base64');
const image = { type: 'image', data: bytes, mimeType: 'image/png' };
const resource = {
  type: 'resource',
  resource: { uri: 'test://note', mimeType: 'text/plain', text: 'A note.' },
};
const text = { type: 'string' };
const options = ['option1', 'option2', 'option3'];
const titled = ['value1', 'value2', 'value3'].map((value) => ({ const: value, title: value.toUpperCase() }));

function ask({ elicit, signal }: CallContext, title: string, properties: JsonObject) {
  if (!elicit) return 'The client shows no forms.';
  return elicit(`Fill in ${title}.`, { type: 'object', title, properties }, abortSignalOf(signal));
}

/** The tools that the suite's scenarios call, by the names that they expect. */
export function fixtureSurface() {
  const surface = surfaceOf({
    test_simple_text: () => 'Some text.',
    test_image_content: () => [image],
    test_audio_content: () => [{ type: 'audio', data: bytes, mimeType: 'audio/wav' }],
    test_embedded_resource: () => [resource],
    test_multiple_content_types: () => [textContent('Three kinds.'), image, resource],
    test_error_handling: () => Promise.reject(new Error('It failed.')),
    async test_tool_with_progress(_args, context) {
      for (const done of [0, 50, 100]) {
        context.progress({ message: 'Working.', done, total: 100 });
        await sleep(50);
      }
    },
    test_logging_tool: () => 'Nothing was logged.',
    test_trigger_tool_change: () => surface.changed(),
    test_elicitation: (_args, context) => ask(context, 'account', { username: text, email: text }),
    test_streaming_elicitation: (_args, context) => ask(context, 'account', { username: text }),
    test_elicitation_sep1034_defaults: (_args, context) =>
      ask(context, 'defaults', {
        name: { ...text, default: 'John Doe' },
        age: { type: 'integer', default: 30 },
        score: { type: 'number', default: 95.5 },
        status: { ...text, enum: ['active', 'inactive', 'pending'], default: 'active' },
        verified: { type: 'boolean', default: true },
      }),
    test_elicitation_sep1330_enums: (_args, context) =>
      ask(context, 'choices', {
        untitledSingle: { ...text, enum: options },
        titledSingle: { ...text, oneOf: titled },
        legacyEnum: { ...text, enum: options, enumNames: ['One', 'Two', 'Three'] },
        untitledMulti: { type: 'array', items: { ...text, enum: options } },
        titledMulti: { type: 'array', items: { anyOf: titled } },
      }),
    test_input_required_result_elicitation: (_args, context) => ask(context, 'user_name', { name: text }),
    test_input_required_result_tampered_state: (_args, context) =>
      ask(context, 'confirm', { ok: { type: 'boolean' } }),
    async test_input_required_result_request_state(_args, context) {
      await ask(context, 'confirm', { ok: { type: 'boolean' } });
      return 'state-ok';
    },
    test_input_required_result_multi_round: async (_args, context) => ({
      first: await ask(context, 'step1', { name: text }),
      second: await ask(context, 'step2', { color: text }),
    }),
  });
  return surface;
}
