// Works out the write that takes an update back. Wherever it is in doubt it offers none, and says why.
import { MASK } from '../../domain/call.ts';
import type { Caller } from '../../domain/caller.ts';
import { isJsonObject, isSame, type JsonObject } from '../../domain/json.ts';
import { wordsOf } from '../../domain/operation.ts';
import { valueAt } from '../../domain/parse-input.ts';
import type { Reversal } from '../../domain/undo.ts';
import { plainArguments } from '../arguments/check.ts';
import { checked, masked } from '../checks/checks.ts';
import { MAX_EARLIER_VALUES_LENGTH } from '../limits.ts';
import type { GatewayTool, Resource, Write } from '../tool.ts';
import { isChanged, isDeletion, isSent, writtenFields, type Edit, type Field } from './edit.ts';
import {
  PER_REQUEST,
  signatureOf,
  textOf,
  type FinderDeps,
  type Lookup,
  type RecordFinder,
} from './finder.ts';
import {
  changedFields,
  digestsOf,
  holdsObjects,
  isBookkeeping,
  isEmpty,
  isEqual,
  isMasked,
  nameFields,
  textInBase64,
  timeOfDay,
  valueIn,
} from './record.ts';

/** Why a write cannot be undone, as a clause. */
export type Obstacle = string;

export const NOT_A_RECORD: Obstacle = 'Forge knows no request that reverses it';

export class Reversals {
  constructor(
    private readonly deps: FinderDeps,
    private readonly finder: RecordFinder,
  ) {}

  /** What rules out an undo before any record is read. */
  obstacleOf(write: Write): Obstacle | undefined {
    const resource = write.tool.resource?.();
    if (!resource) return NOT_A_RECORD;
    if (isDeletion(write)) return 'what is deleted cannot be brought back';
    if (resource.startsJob) return 'it starts a job';
    return this.deps.config().log.bodies ? undefined : '"log.bodies" is off, so Forge keeps no values';
  }

  /** `after` is the record once the write is done. It shows what else the write changed. */
  async ofUpdate(
    write: Write,
    lookup: Lookup,
    edit: Edit,
    caller: Caller,
    after?: JsonObject,
  ): Promise<Reversal | Obstacle> {
    const { tool } = write;
    const { record } = edit;
    const resource = tool.resource?.();
    if (!resource || (resource.method === 'POST' && !resource.preview))
      return 'a POST may do more than set fields';
    const served = await this.finder.served(tool.name);
    if (!served || signatureOf(served) !== signatureOf(tool)) return `${tool.name} is not promoted`;

    const changed = writtenFields(edit).filter((field) => isChanged(edit, field));
    for (const field of changed) {
      const obstacle = this.obstacleOfField(field, record, lookup);
      if (obstacle !== undefined) return obstacle;
    }
    const dropped = after ? droppedBy(edit, after) : [];
    if (dropped.length > 0) return `it also cleared ${nameFields(dropped)}, which the tool cannot set`;
    const rounded = after && changed.find((field) => wouldBeRounded(field, record, after));
    if (rounded) return `the API rounds ${nameFields([rounded.name])}, so it would not take the earlier time`;
    const converted = after && changed.find((field) => isConverted(field, record, after));
    if (converted)
      return `${nameFields([converted.name])} did not become what was sent, so the earlier value might not either`;
    const args = addressOf(write, resource, lookup, edit);
    if (typeof args === 'string') return args;

    // Some APIs reset a field that a PATCH leaves out, so all that the write gave is given again.
    const others = edit.fields.filter((field) => field.path && !changed.includes(field));
    const isUsable = (field: Field): boolean => this.obstacleOfField(field, record) === undefined;
    const isNeeded = ({ key, isRequired }: Field): boolean =>
      isRequired || (edit.replaces && !isEmpty(valueIn(record, key)));
    const lacking = others.find((field) => isNeeded(field) && !isUsable(field));
    if (lacking) return this.obstacleOfField(lacking, record) ?? NOT_A_RECORD;
    const carried = others.filter(
      (field) => isNeeded(field) || (isSent(field) && isUsable(field) && valueIn(record, field.key) !== null),
    );
    const reversalOf = (restored: readonly Field[]): Reversal => ({
      toolName: tool.name,
      signature: signatureOf(tool),
      args,
      update: {
        paths: Object.fromEntries([...carried, ...restored].map(({ key, path = [] }) => [key, [...path]])),
        earlier: Object.fromEntries(restored.map(({ key }) => [key, valueIn(record, key)])),
        wanted: digestsOf(record, keys([...changed, ...alsoChanged])),
        wrote: digestsOf(after ?? {}, keys(restored)),
      },
    });
    const differing = after ? changedFields(digestsOf(record, keys(others)), after) : [];
    // An API moves its own fields on, and never empties them.
    const isOwn = (key: string): boolean => isBookkeeping(key, [key]) && !isEmpty(valueIn(after ?? {}, key));
    const alsoChanged = others.filter(
      (field) => !isSent(field) && differing.includes(field.key) && !isOwn(field.key),
    );

    const fuller = alsoChanged.filter(isUsable);
    if (fuller.length > 0) {
      const reversal = reversalOf([...changed, ...fuller]);
      if ((await this.obstacleOfValues(tool, reversal, record, caller)) === undefined) return reversal;
    }
    const reversal = reversalOf(changed);
    return (await this.obstacleOfValues(tool, reversal, record, caller)) ?? reversal;
  }

  private obstacleOfField(
    { name, key, path, sent }: Field,
    record: JsonObject,
    lookup?: Lookup,
  ): Obstacle | undefined {
    const [field, earlier] = [nameFields([name]), valueIn(record, key)];
    if (!path) return `the tool always sends the same ${field}`;
    if (earlier === undefined) return `the record does not show the earlier ${field}`;
    const text = textInBase64(earlier, name) ?? '';
    if (isMasked(earlier) || this.deps.secrets.scrub(text) !== text) return `the earlier ${field} is masked`;
    if (sent !== undefined && !isSameForm(earlier, sent))
      return `the API gives ${field} in another form than it takes`;
    const isName =
      typeof earlier === 'string' && lookup?.keys.at(-1)?.toLowerCase() === earlier.toLowerCase();
    return isName ? `a new ${field} gives the record another address` : undefined;
  }

  private async obstacleOfValues(
    tool: GatewayTool,
    reversal: Reversal,
    record: JsonObject,
    caller: Caller,
  ): Promise<Obstacle | undefined> {
    const { paths = {}, earlier = {} } = reversal.update ?? {};
    if (JSON.stringify(earlier).length > MAX_EARLIER_VALUES_LENGTH)
      return 'its earlier values are too large to keep';
    const args = argumentsOf(reversal, record);
    if (await holdsMasked(this.deps, tool, args)) return 'it would need a value that is masked';

    const outcome = await checked(tool.inputSchema, args);
    // Checking drops a null that the schema does not allow, and the field would then keep its new value.
    const values = outcome.ok ? plainArguments(outcome.values) : {};
    const refused = Object.entries(paths).filter(([, path]) =>
      outcome.ok
        ? !isSame(valueAt(values, path), valueAt(args, path)) || valueAt(values, path) === undefined
        : outcome.diagnostics.some((line) => line.startsWith(path.join('.'))),
    );
    if (refused.length > 0)
      return `${tool.name} does not take the earlier value of ${nameFields(refused.map(([, path]) => path.at(-1) ?? ''))}`;
    try {
      if (outcome.ok && (await tool.plan(outcome.values, caller))) return undefined;
    } catch {
      // The tool refuses them in the same way as the schema would.
    }
    return `${tool.name} does not take the earlier values`;
  }
}

/** What the log would mask is not kept for an undo either. */
export async function holdsMasked(
  { secrets, config }: FinderDeps,
  { inputSchema }: GatewayTool,
  args: JsonObject,
): Promise<boolean> {
  return secrets.scrub(JSON.stringify(await masked(inputSchema, args, config().redact))).includes(MASK);
}

const keys = (fields: readonly Field[]): string[] => fields.map(({ key }) => key);

/** Whether writing `earlier` would take back all of `sent`. */
function isSameForm(earlier: unknown, sent: unknown): boolean {
  if (earlier === null || sent === null) return !holdsObjects(earlier) || isJsonObject(earlier);
  // An API that merges objects would keep a key that the write added.
  if (isJsonObject(earlier) && isJsonObject(sent))
    return Object.entries(sent).every(
      ([key, value]) =>
        Object.hasOwn(earlier, key) && (!isJsonObject(value) || isSameForm(earlier[key], value)),
    );
  if (Array.isArray(earlier) && Array.isArray(sent))
    return earlier.length === 0 || holdsObjects(earlier) === holdsObjects(sent);
  return typeof earlier !== 'object' && typeof sent !== 'object';
}

/** Whether the API adds to a value, or changes its unit or its markup, as it would do to the earlier one. */
function isConverted({ key, sent }: Field, record: JsonObject, after: JsonObject): boolean {
  const [earlier, stored] = [valueIn(record, key), valueIn(after, key)];
  return !isEmpty(earlier) && !isEmpty(sent) && !isEqual(earlier, stored) && !isAlike(sent, stored);
}

const DAY = /^\d{4}-\d\d-\d\d/;

/** But for case, spaces, punctuation, order and the fields that an API adds. Times are for `wouldBeRounded`. */
function isAlike(sent: unknown, stored: unknown): boolean {
  if (isEqual(sent, stored) || (isEmpty(sent) && isEmpty(stored))) return true;
  if (Array.isArray(sent) && Array.isArray(stored)) {
    if (holdsObjects(sent))
      return sent.length === stored.length && sent.every((item, at) => isAlike(item, stored[at]));
    const itemsOf = (list: unknown[]): string[] => [...new Set(list.map(plainText))].sort();
    return isEqual(itemsOf(sent), itemsOf(stored));
  }
  if (isJsonObject(sent) && isJsonObject(stored))
    return Object.entries(sent).every(([key, value]) => isAlike(value, stored[key]));
  if (isEmpty(sent) || isEmpty(stored)) return false;
  const [one, other] = [textOf(sent), textOf(stored)];
  if (Number.isFinite(Number(one)) && Number.isFinite(Number(other))) return Number(one) === Number(other);
  return (DAY.test(one) && DAY.test(other)) || plainText(one) === plainText(other);
}

const plainText = (value: unknown): string =>
  textOf(value)
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');

/** What a tool that has only some of a record's fields wipes, where the API replaces the record or a part of it. */
function droppedBy({ record, fields, replaces }: Edit, after: JsonObject): string[] {
  const parents = fields.filter(isSent).flatMap(({ key }) => /^(.+)\.[^.]+$/.exec(key)?.[1] ?? []);
  const nested = parents.flatMap((parent) => {
    const value = valueIn(record, parent);
    return isJsonObject(value) ? Object.keys(value).map((key) => `${parent}.${key}`) : [];
  });
  return [...new Set([...(replaces ? Object.keys(record) : []), ...nested])].filter((key) => {
    const was = valueIn(record, key);
    const isContent = !isBookkeeping(key) && timeOfDay(was) === undefined && !keys(fields).includes(key);
    return isContent && !isEmpty(was) && isEmpty(valueIn(after, key));
  });
}

const END_OF_DAY = '23:59:59';

/** Some APIs move a deadline to the end of its day when it is edited, though not when it is first set. */
export function mayBeRounded({ key }: Field, record: JsonObject): boolean {
  const isDeadline = wordsOf(key).some((word) => word === 'due' || word === 'deadline');
  return isDeadline && (timeOfDay(valueIn(record, key)) ?? END_OF_DAY) !== END_OF_DAY;
}

/** By what the API made of the time that the write gave it. */
function wouldBeRounded(field: Field, record: JsonObject, after: JsonObject): boolean {
  const stored = valueIn(after, field.key);
  const [was, is] = [timeOfDay(valueIn(record, field.key)), timeOfDay(stored)];
  if (was === undefined || is === undefined || was === is) return false;
  const isMoved = !isEqual(stored, field.sent) && (is === END_OF_DAY || is === '00:00:00');
  return isMoved || (is === END_OF_DAY && mayBeRounded(field, record));
}

/** The arguments that send the reversal to the same record. */
function addressOf(
  { args }: Write,
  { inputs }: Resource,
  { taken }: Lookup,
  edit: Edit,
): JsonObject | Obstacle {
  const address: JsonObject = {};
  for (const { in: place, name, argument = '' } of inputs) {
    if (!Object.hasOwn(args, argument) || edit.fields.some(({ path }) => path?.[0] === argument)) continue;
    // The tag of the moment takes the place of `*` when the reversal is sent.
    if (place === 'header' && /^if-match$/i.test(name)) address[argument] = '*';
    else if (argument === edit.message) address[argument] = `Undo: ${String(args[argument])}`;
    else if (place === 'query' && !taken.includes(argument) && !MODIFIER.test(name))
      return `Forge cannot tell what ${nameFields([argument])} does`;
    else if (place !== 'header' || !PER_REQUEST.test(name) || /^(content-type|accept)$/i.test(name))
      address[argument] = args[argument];
  }
  return address;
}

const MODIFIER = /^\$?(api[-_]?version|fields|expand|include|select|format|pretty|notify.*|send.*|silent)$/i;

/** The earlier values, and for the reversal's other fields those that the record has now, such as its version. */
export function argumentsOf({ args, update }: Reversal, record: JsonObject): JsonObject {
  const filled = { ...args };
  for (const [key, [argument = '', inner]] of Object.entries(update?.paths ?? {})) {
    const value = valueIn(update && Object.hasOwn(update.earlier, key) ? update.earlier : record, key);
    const outer = filled[argument];
    if (value === undefined) continue;
    filled[argument] = inner === undefined ? value : { ...(isJsonObject(outer) && outer), [inner]: value };
  }
  return filled;
}
