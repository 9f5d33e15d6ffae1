const SEED = 20_260_105;

/** fast-check's options: seeded and quick, unless FORGE_FUZZ_RUNS and FORGE_FUZZ_SEED ask for a long or another run. */
export function fuzzing(quickRuns: number) {
  const { FORGE_FUZZ_SEED: seed, FORGE_FUZZ_RUNS: runs } = process.env;
  return { seed: seed ? Number(seed) : SEED, numRuns: runs ? Number(runs) : quickRuns };
}
