import { isJsonObject, type JsonObject } from '../domain/json.ts';
import { isHttpRouting } from '../domain/routing.ts';
import { inputSchemaOf } from '../domain/tool.ts';
import { failedVerifiers, firstCaught } from '../gateway/checks/checks.ts';
import { verifierProblem } from '../gateway/verify/run.ts';
import { evaluate } from '../upstream/jmespath.ts';
import { briefly } from '../worker/brief.ts';
import { MAX_BROKEN_RESULTS } from './limits.ts';
import type { KnownOperation } from './operations.ts';
import { currentTrial, type Session, type Work } from './session.ts';

interface Proved {
  readonly session: Session;
  readonly work: Work;
  readonly operation?: KnownOperation;
}

export interface Sample {
  readonly source: 'the trial' | 'your example' | "the description's example";
  readonly result: unknown;
}

/** A good result to try verifiers on: a real one if there is one. */
export function sampleOf(bench: Proved): Sample | undefined {
  const { session, operation, work } = bench;
  const trial = currentTrial(bench);
  if (trial?.kind === 'call') return { source: 'the trial', result: trial.reply ?? null };
  if (session.example !== undefined) return { source: 'your example', result: session.example };
  const described = operation?.drafter.exampleReply(operation);
  if (described === undefined) return undefined;
  const example = isJsonObject(described) ? { ...described, ...echoedFields(described, bench) } : described;
  const select = work.tool.response?.select;
  try {
    return briefly(() => ({
      source: "the description's example",
      result: select === undefined ? example : evaluate(select, example),
    }));
  } catch {
    return undefined;
  }
}

/** The trial's values for the body's fields that the reply has too, as a real reply would give them back. */
function echoedFields(example: JsonObject, bench: Proved): JsonObject {
  const { mcpRouting } = bench.work.tool;
  const targets = isHttpRouting(mcpRouting) ? (mcpRouting.paramMap ?? {}) : {};
  const echoed = Object.entries(currentTrial(bench)?.arguments ?? {}).flatMap(([argument, value]) => {
    const { in: place, name = '' } = targets[argument] ?? {};
    return place === 'body' && typeof value !== 'object' && typeof example[name] === typeof value
      ? [[name, value] as const]
      : [];
  });
  return Object.fromEntries(echoed);
}

/** A verifier earns its place by passing on a good result and failing on a broken one. */
export async function verifierFlaws(bench: Proved): Promise<string[]> {
  const { tool, verifiers } = bench.work;
  if (verifiers.length === 0) return ['At least one verifier. Write it with forge_verifiers.'];
  const unfit = verifiers.flatMap((verifier) => {
    const problem = verifierProblem(verifier);
    return problem ? [`The verifier "${verifier.name}" cannot be run: ${problem}`] : [];
  });
  if (unfit.length > 0) return unfit;
  const sample = sampleOf(bench);
  if (!sample) return ['A good result to try the verifiers on. Give one as "example" to forge_verifiers.'];

  const args = currentTrial(bench)?.arguments ?? {};
  const good = JSON.stringify(sample.result ?? null);
  const failures = await failedVerifiers(verifiers, inputSchemaOf(tool), args, good);
  if (failures.length > 0)
    return failures.map(
      ({ verifier, detail }) =>
        `The verifier "${verifier.name}" fails on a good result (${sample.source}): ${detail}`,
    );

  const broken: unknown[] = [...bench.session.broken, { error: 'failed' }];
  for (const one of breakages(sample.result)) if (broken.push(one) >= MAX_BROKEN_RESULTS) break;
  const caught = await Promise.all(verifiers.map((verifier) => firstCaught(verifier, args, broken)));
  return verifiers
    .filter((_, index) => caught[index] === -1)
    .map(
      ({ name }) =>
        `The verifier "${name}" passed on every broken result. Make it stricter, or give a result that it catches as "broken".`,
    );
}

/** The value, wrong in one place each time: missing, of another type, or changed. Of a list, the first item stands for all. */
function* breakages(value: unknown, depth = 3): Generator {
  yield value === null ? 'unexpected' : null;
  if (typeof value === 'number') yield -value - 1;
  else if (typeof value === 'boolean') yield !value;
  else if (typeof value === 'string') yield `not ${value}`;
  else if (Array.isArray(value)) {
    const [first, ...rest] = value as unknown[];
    yield [];
    for (const item of depth > 0 && value.length > 0 ? breakages(first, depth - 1) : [{}])
      yield [item, ...rest];
  } else if (isJsonObject(value)) {
    yield {};
    for (const [key, field] of Object.entries(depth > 0 ? value : {})) {
      const { [key]: _removed, ...without } = value;
      yield without;
      for (const wrong of breakages(field, depth - 1)) yield { ...value, [key]: wrong };
    }
  }
}
