import { count } from '../../../domain/text.ts';
import { defineCommand, type Invocation, type Report } from '../../command.ts';
import { describeApproval, describeQuestion, shortId } from '../../inbox/describe.ts';
import { next, paragraphs } from '../../output/layout.ts';
import { answer } from './answer.ts';
import { approve, deny } from './decide.ts';
import { grants, revoke } from './grants.ts';
import { watch } from './watch.ts';

const list = defineCommand({
  name: 'list',
  summary: 'List what waits for a person',
  examples: ['approvals list --json'],
  run: listWaiting,
});

export const approvals = defineCommand({
  name: 'approvals',
  summary: 'Decide the calls and questions that wait for a person',
  details: 'By itself it lists them. An id may be cut to its first characters.',
  examples: ['approvals'],
  subcommands: [list, approve, deny, answer, watch, grants, revoke],
  run: listWaiting,
});

async function listWaiting({ session }: Invocation<object>): Promise<Report> {
  const { approvals: pending } = await session.call('approvals.list', {});
  const { questions } = await session.call('questions.list', {});
  const lines = (): string[] => {
    const [approval, question] = [pending[0], questions[0]];
    if (!approval && !question)
      return ['Nothing is waiting.', next('approvals watch', 'decide as things come')];
    return paragraphs(...pending.map(describeApproval), ...questions.map(describeQuestion), [
      `Waiting: ${count(pending.length, 'approval')} and ${count(questions.length, 'question')}.`,
      ...(approval ? [next(`approvals approve|deny ${shortId(approval.id)}`, 'decide')] : []),
      ...(question ? [next(`approvals answer ${shortId(question.id)}`, 'answer')] : []),
    ]);
  };
  return { json: { approvals: pending, questions }, lines };
}
