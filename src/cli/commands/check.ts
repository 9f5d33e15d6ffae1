import { Option } from 'commander';
import type { CheckDiagnostic } from '../../domain/control/workshop.ts';
import { describe, diagnosticOf, type Diagnostic } from '../../domain/errors.ts';
import { count, oneLine } from '../../domain/text.ts';
import { defineCommand } from '../command.ts';
import { warning } from '../output/diagnostics.ts';
import { done, paragraphs } from '../output/layout.ts';
import { style } from '../output/streams.ts';

/** Above this number, warnings are grouped by rule. */
const LISTED_WARNINGS = 10;

export const check = defineCommand<{ all?: boolean; format: 'text' | 'github' }>({
  name: 'check',
  summary: "Check the workspace's files, for CI",
  details:
    'It needs no model. It exits 1 on an invalid file, a mismatch with the lock file, stale evidence or a lint error. Poor wording in a plain draft is a warning.',
  options: [
    new Option('--all', 'list every warning'),
    new Option('--format <format>', "with github, print GitHub Actions' annotations")
      .choices(['text', 'github'])
      .default('text'),
  ],
  examples: ['check', 'check --format github'],
  async run({ session, options }) {
    const annotates = options.format === 'github' && !options.json;
    const output = await session.call('check', {}).catch((error: unknown) => {
      if (annotates) return { tools: 0, diagnostics: [diagnosticOf(error)] };
      throw error;
    });
    const errors = output.diagnostics.filter(({ severity }) => severity === 'error');
    const warnings = output.diagnostics.filter(({ severity }) => severity === 'warning');
    const verdict = `Checked ${count(output.tools, 'tool')}: ${count(errors.length, 'error')}, ${count(warnings.length, 'warning')}.`;
    if (annotates) {
      const { annotationsOf } = await import('../output/annotations.ts');
      const annotations = annotationsOf([...errors, ...warnings], session.root);
      return { json: output, lines: () => [...annotations, verdict], failed: errors.length > 0 };
    }
    const isListed = options.all === true || warnings.length <= LISTED_WARNINGS;
    const lines = (): string[] =>
      paragraphs(
        isListed ? warnings.map((one) => warning(describe(one))) : summaryOf(warnings),
        errors.map((one) => `${style.red('error:')} ${oneLine(describe(one))}`),
        [errors.length > 0 ? verdict : done(verdict)],
      );
    return { json: output, lines, failed: errors.length > 0 };
  },
});

/** Many drafts share the same few warnings. Each rule is shown once, with an example. */
function summaryOf(warnings: readonly CheckDiagnostic[]): string[] {
  const groups = new Map<string, { example: Diagnostic; files: Set<string | undefined> }>();
  for (const { file, severity, parts, ...whole } of warnings) {
    for (const { message, rule = message } of parts ?? [whole]) {
      const group = groups.get(rule) ?? { example: { severity, file, message }, files: new Set() };
      groups.set(rule, group);
      group.files.add(file);
    }
  }
  const commonest = [...groups.values()]
    .sort((a, b) => b.files.size - a.files.size)
    .slice(0, LISTED_WARNINGS);
  return [
    ...commonest.map(({ example, files }) =>
      warning(`${files.size > 1 ? `${count(files.size, 'file')}, such as ` : ''}${describe(example)}`),
    ),
    style.dim('These are the commonest. --all lists every warning.'),
  ];
}
