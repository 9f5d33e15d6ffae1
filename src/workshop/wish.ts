/** How people ask for a tool. A search would take these words for the subject. */
const FRAMING = [
  /^(?:[\w'’,]+ ){0,7}?tools? (?:that|which|to|for) (?:can |will |lets? (?:me|us) )?/i,
  /^(?:let|allow|enable) (?:the |an? |my |our )?(?:agents?|assistant|model|copilot|me|us) (?:to )?/i,
];
const ASIDE = /[,;:(]|[.!?] | (?:without|so that|because|but) /i;

/** What to search for: a wish without its framing and, where it goes on to an aside, also without that. */
export function queriesOf(wish: string): string[] {
  const bare = FRAMING.reduce((text, framing) => text.replace(framing, ''), wish.trim());
  const [gist = ''] = bare.split(ASIDE, 1);
  return [...new Set([gist.trim(), bare])].filter(Boolean);
}
