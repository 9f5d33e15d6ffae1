export interface Figure {
  measure: string;
  forge: string;
  /** What Forge is held against, if anything. */
  beside?: string;
  target?: { wanted: string; isMet: boolean };
}

export function quantile(values: readonly number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))]!;
}

export const median = (values: readonly number[]) => quantile(values, 0.5);

/** The median of each field. */
export function medians<Key extends string>(samples: readonly Record<Key, number>[]) {
  const keys = Object.keys(samples[0]!) as Key[];
  const entries = keys.map((key) => [key, median(samples.map((sample) => sample[key]))]);
  return Object.fromEntries(entries) as Record<Key, number>;
}

/** Runs each contender once a round, so that a slow spell of the machine falls on all alike. */
export async function inRounds<Name extends string, Sample>(
  rounds: number,
  contenders: Record<Name, () => Promise<Sample>>,
) {
  const names = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]]));
  for (let round = 0; round < rounds; round++) {
    for (const name of names) samples[name]!.push(await contenders[name]());
  }
  return samples as Record<Name, Sample[]>;
}

export const whole = (value: number) => Math.round(value).toLocaleString('en');
export const amount = (value: number, unit: string) =>
  `${value >= 100 ? whole(value) : Number(value.toPrecision(2))} ${unit}`;
export const times = (ratio: number) => `${ratio.toFixed(ratio < 10 ? 2 : 1)}×`;

export function againstPeer(measure: string, unit: string, forge: number, peer: number): Figure {
  return {
    measure,
    forge: amount(forge, unit),
    beside: `Peer: ${amount(peer, unit)}`,
    target: { wanted: "At most the peer's", isMet: forge <= peer },
  };
}

export function under(measure: string, unit: string, value: number, limit: number): Figure {
  return {
    measure,
    forge: amount(value, unit),
    target: { wanted: `Under ${amount(limit, unit)}`, isMet: value < limit },
  };
}

/** Holds a figure against the same one for a smaller input. */
export function growth(measure: string, unit: string, small: number, large: number, limit: number): Figure {
  return {
    measure,
    forge: amount(large, unit),
    beside: `${times(large / small)} the smaller`,
    target: { wanted: `At most ${Number(limit.toFixed(1))}×`, isMet: large / small <= limit },
  };
}

export function tableOf(figures: readonly Figure[]) {
  const heading = ['Measure', 'Forge', 'Beside', 'Target', 'Met'];
  const rows = figures.map(({ measure, forge, beside = '', target }) => {
    const verdict = target ? [target.wanted, target.isMet ? 'Yes' : 'No'] : ['', ''];
    return [measure, forge, beside, ...verdict];
  });
  const widths = heading.map((_, column) =>
    Math.max(...[heading, ...rows].map((row) => row[column]!.length)),
  );
  return [heading, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`)
    .join('\n');
}

/** Makes `work` give the milliseconds that it took. */
export const timed = (work: () => Promise<unknown>) => async () => {
  const began = performance.now();
  await work();
  return performance.now() - began;
};
