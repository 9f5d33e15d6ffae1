const GRAM = 4;
/** A shorter string would have every other one sampled too densely. */
const SHORTEST_SAMPLED = 8;
const LONGEST_SAMPLED = 16;

const gramAt = (text: string, at: number): number =>
  ((text.charCodeAt(at) << 9) ^
    (text.charCodeAt(at + 1) << 6) ^
    (text.charCodeAt(at + 2) << 3) ^
    text.charCodeAt(at + 3)) &
  0xffff;

/**
 * Tells whether a text holds any of a few strings, in one pass. It samples the text at such steps that each string
 * would cover one whole sample.
 */
export function anyOf(strings: readonly string[]): (text: string) => boolean {
  const short = strings.filter(({ length }) => length < SHORTEST_SAMPLED);
  const long = strings.filter(({ length }) => length >= SHORTEST_SAMPLED);
  const step = Math.min(LONGEST_SAMPLED, ...long.map(({ length }) => length)) - GRAM + 1;
  const isKnown = new Uint8Array(0x10000);
  const places = new Map<number, { string: string; offset: number }[]>();
  for (const string of long) {
    for (let offset = 0; offset < step; offset++) {
      const gram = gramAt(string, offset);
      isKnown[gram] = 1;
      places.set(gram, [...(places.get(gram) ?? []), { string, offset }]);
    }
  }
  return (text) => {
    for (let at = 0; at + GRAM <= text.length; at += step) {
      const gram = gramAt(text, at);
      if (!isKnown[gram]) continue;
      for (const { string, offset } of places.get(gram) ?? [])
        if (text.startsWith(string, at - offset)) return true;
    }
    return short.some((string) => text.includes(string));
  };
}
