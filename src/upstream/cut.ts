import { count, grouped, oneLine } from '../domain/text.ts';
import { isRecord, parseJson, writeJson } from '../json/exact.ts';
import { blankListTails } from '../json/text.ts';
import { jsonSize } from './json.ts';

export interface Cut {
  readonly text: string;
  /** How much there was and how to ask for less. Absent when nothing was cut. */
  readonly note?: string;
}

const ELLIPSIS = '…';
const ELLIPSIS_BYTES = 3;
const ASK_FOR_LESS =
  'To see the rest, ask for less at a time: a filter, a range, a smaller page or fewer fields.';
const CURSOR_KEY =
  /cursor|token|next|after|continu|marker|bookmark|scroll|links?$|paging|pagination|page_?info/i;
/** Below this share each, a few whole members say more than stumps of all. */
const USEFUL_SHARE = 256;
const SHORT_LIST = 5;
const LOSSES_NAMED = 5;

export function cutText(text: string, maxBytes: number): Cut {
  const size = Buffer.byteLength(text);
  if (size <= maxBytes) return { text };
  const room = new Uint8Array(Math.max(0, maxBytes - ELLIPSIS_BYTES));
  const { read, written } = new TextEncoder().encodeInto(text, room);
  return {
    text: text.slice(0, read) + ELLIPSIS,
    note: `The result was cut: these are the first ${grouped(written)} of ${count(size, 'byte')}. ${ASK_FOR_LESS}`,
  };
}

/** `value` as compact JSON within `maxBytes`. Its longest lists and strings lose their tails; cursors stay whole. */
export function cutJson(value: unknown, maxBytes: number, size = jsonSize(value, Infinity)): Cut {
  if (size <= maxBytes) return { text: writeJson(value) };
  const losses: Loss[] = [];
  const text = writeJson(fit(value, maxBytes, '', losses, jsonSize(value, maxBytes)));
  const named = losses
    .toSorted((a, b) => Number(b.unit === 'item') - Number(a.unit === 'item') || b.total - a.total)
    .slice(0, LOSSES_NAMED)
    .map(
      ({ path, kept, total, unit }) =>
        `${oneLine(path, 80) || 'it'} shows ${grouped(kept)} of ${count(total, unit)}`,
    );
  if (losses.length > LOSSES_NAMED) named.push(`and ${count(losses.length - LOSSES_NAMED, 'more place')}`);
  const skips = losses.some(({ unit }) => unit === 'item')
    ? ' A cursor or link to the next page would skip the items that were cut.'
    : '';
  return {
    text,
    note: `The result was cut from ${count(size, 'byte')}: ${named.join('; ')}. ${ASK_FOR_LESS}${skips}`,
  };
}

/** The same for compact JSON, of which it parses little more than can be shown. */
export function cutJsonText(json: string, maxBytes: number): Cut {
  const size = Buffer.byteLength(json);
  if (size <= maxBytes) return { text: json };
  const heads = blankListTails(json, maxBytes, SHORT_LIST);
  const value = parseJson(heads);
  // A repeated key is lost in parsing, which could make room for a blank.
  const isSound = heads === json || jsonSize(value, Infinity) === Buffer.byteLength(heads);
  return cutJson(isSound ? value : parseJson(json), maxBytes, size);
}

interface Loss {
  readonly path: string;
  readonly kept: number;
  readonly total: number;
  readonly unit: 'item' | 'field' | 'character';
}

/** An item or a field. Its overhead is its key and its punctuation. */
interface Member {
  readonly key: string;
  readonly value: unknown;
  readonly overhead: number;
  readonly size: number;
}

/** `size` need not be exact past the budget. */
function fit(value: unknown, budget: number, path: string, losses: Loss[], size: number): unknown {
  if (size <= budget) return value;
  if (typeof value === 'string') {
    const head = headOfString(value, budget);
    losses.push({ path, kept: head.length, total: value.length, unit: 'character' });
    return head + ELLIPSIS;
  }
  if (Array.isArray(value)) {
    const members = headOfList(value, budget);
    const isShort = value.length <= SHORT_LIST;
    const shares =
      (isShort && shareEvenly(members, budget - 1, USEFUL_SHARE)) || shareFromHead(members, budget - 1);
    if (shares.size < value.length)
      losses.push({ path, kept: shares.size, total: value.length, unit: 'item' });
    return kept(members, shares).map(([item, share]) =>
      fit(item.value, share, `${path}[${item.key}]`, losses, item.size),
    );
  }
  if (!isRecord(value)) return null;
  const members = Object.entries(value).map(([key, item]) =>
    member(key, item, jsonSize(key, budget) + 2, budget),
  );
  const shares = shareFields(members, budget - 1);
  if (shares.size < members.length)
    losses.push({ path, kept: shares.size, total: members.length, unit: 'field' });
  return Object.fromEntries(
    kept(members, shares).map(([{ key, value: item, size: itemSize }, share]) => [
      key,
      fit(item, share, path ? `${path}.${key}` : key, losses, itemSize),
    ]),
  );
}

/** A short list whole, and of a long one the items up to the first that cannot fit. */
function headOfList(list: readonly unknown[], budget: number): Member[] {
  const members: Member[] = [];
  let left = budget;
  for (const [index, item] of list.entries()) {
    if (left < 0 && index >= SHORT_LIST) break;
    const one = member(String(index), item, 1, budget);
    members.push(one);
    left -= one.overhead + one.size;
  }
  return members;
}

function member(key: string, value: unknown, overhead: number, budget: number): Member {
  return { key, value, overhead, size: jsonSize(value, budget) };
}

/** The bytes that each member may take. One without a share is left out. */
type Shares = Map<Member, number>;

const SMALLEST_SHARE = 8;

function kept(members: Member[], shares: Shares): [Member, number][] {
  return members.flatMap((one): [Member, number][] => {
    const share = shares.get(one);
    return share === undefined ? [] : [[one, share]];
  });
}

function shareFields(members: Member[], budget: number): Shares {
  const cursors: Shares = new Map();
  let left = budget;
  for (const one of members) {
    if (!CURSOR_KEY.test(one.key) || Array.isArray(one.value)) continue;
    if (left - one.overhead - one.size < budget / 8) continue;
    cursors.set(one, one.size);
    left -= one.overhead + one.size;
  }
  const others = members.filter((one) => !cursors.has(one));
  const useful = Math.max(SMALLEST_SHARE, Math.min(USEFUL_SHARE, left / 8));
  return new Map([...cursors, ...(shareEvenly(others, left, useful) ?? shareFromHead(others, left))]);
}

/** Small members stay whole, and the large ones split what is left; unless that gives each less than `least`. */
function shareEvenly(members: Member[], budget: number, least: number): Shares | undefined {
  const shares: Shares = new Map();
  let left = members.reduce((rest, one) => rest - one.overhead, budget);
  for (const one of members.toSorted((a, b) => a.size - b.size)) {
    const share = Math.min(one.size, Math.floor(left / (members.length - shares.size)));
    if (share < one.size && share < least) return undefined;
    shares.set(one, share);
    left -= share;
  }
  return shares;
}

/** Whole members from the start. The next one is cut only if most of the room would go unused otherwise. */
function shareFromHead(members: Member[], budget: number): Shares {
  const shares: Shares = new Map();
  let left = budget;
  for (const one of members) {
    const room = left - one.overhead;
    if (one.size > room) {
      if (left > budget / 2 && room >= SMALLEST_SHARE) shares.set(one, room);
      break;
    }
    shares.set(one, one.size);
    left = room - one.size;
  }
  return shares;
}

function headOfString(text: string, budget: number): string {
  let left = budget - ELLIPSIS_BYTES - '""'.length;
  let end = 0;
  for (const character of text) {
    left -= jsonSize(character, Infinity) - '""'.length;
    if (left < 0) break;
    end += character.length;
  }
  return text.slice(0, end);
}
