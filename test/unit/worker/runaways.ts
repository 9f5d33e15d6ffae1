const branch = (name: string) => ({ properties: { next: { $ref: '#' } }, required: [name] });

/** A schema that takes exponential time on `args`, and an expression that takes cubic time on `reply`. */
export const RUNAWAYS = {
  schema: { type: 'object', anyOf: [branch('a'), branch('b')], properties: { a: {} } },
  args: Array.from({ length: 60 }).reduce<Record<string, unknown>>((next) => ({ next }), {}),
  expression: 'let $all = @ in length([*].length($all[*].length($all[*].id)))',
  reply: Array.from({ length: 1000 }, (_, id) => ({ id })),
};
