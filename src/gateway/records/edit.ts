// Lays an update's arguments over the record that it changes.
import { isJsonObject, type JsonObject } from '../../domain/json.ts';
import { valueAt } from '../../domain/parse-input.ts';
import type { Change } from '../../domain/preview.ts';
import type { Input, Write } from '../tool.ts';
import { requiredIn, valueOf, valuesIn, type Lookup } from './finder.ts';
import {
  brief,
  holdsObjects,
  isBookkeeping,
  isEmpty,
  isEqual,
  ITEMS,
  textInBase64,
  valueIn,
} from './record.ts';

/** A field that a write's tool can set. */
export interface Field {
  readonly name: string;
  /** Its name in the record. */
  readonly key: string;
  /** Its place in the arguments. A fixed value has none. */
  readonly path?: readonly string[];
  /** Absent where this write does not set it. */
  readonly sent?: unknown;
  readonly isRequired: boolean;
}

export interface Edit {
  readonly record: JsonObject;
  readonly fields: readonly Field[];
  /** Whether a field that is left out is cleared. */
  readonly replaces: boolean;
  /** The argument that holds a commit's message, which is about the write and is no part of the file. */
  readonly message?: string;
}

export const isDeletion = ({ tool }: Write): boolean =>
  tool.effect === 'destroy' || tool.resource?.().method === 'DELETE';

export function editOf({ tool, args }: Write, { taken }: Lookup, record: JsonObject): Edit {
  const { inputs = [], method } = tool.resource?.() ?? {};
  const required = requiredIn(tool.inputSchema);
  const isField = ({ in: place, argument = '', name }: Input): boolean =>
    !taken.includes(argument) && (place === 'body' || (place === 'query' && Object.hasOwn(record, name)));
  const all = inputs.filter(isField);
  const message =
    'sha' in record && 'content' in record
      ? all.find(({ name }) => name === 'message' && !('message' in record))
      : undefined;

  const fields = all
    .filter((input) => input !== message)
    .flatMap((input): Field[] => {
      const { argument, name } = input;
      const sent = valueOf(input, args);
      const isRequired = required.includes(argument ?? '');
      const own = {
        name: name || (argument ?? 'body'),
        path: argument ? [argument] : undefined,
        sent,
        isRequired,
      };
      if (ITEMS in record && all.length === 1 && method === 'PUT') return [{ ...own, key: ITEMS }];
      // The whole body, or an envelope such as `{ "issue": { … } }`.
      const isEnvelope = name === '' || (all.length === 1 && !Object.hasOwn(record, name));
      if (!isEnvelope || !isJsonObject(sent) || argument === undefined)
        return [{ ...own, key: keyIn(record, name) }];
      const schema = valueAt(tool.inputSchema, ['properties', argument]);
      const declared = valueAt(schema, ['properties']);
      return Object.keys({ ...(isJsonObject(declared) && declared), ...sent }).map((key) => ({
        name: key,
        key,
        path: [argument, key],
        sent: valueIn(sent, key),
        isRequired: requiredIn(schema).includes(key),
      }));
    });
  return { record, fields, replaces: method === 'PUT', message: message?.argument };
}

/** `issue.title` is the `title` of a record that came without its envelope. */
function keyIn(record: JsonObject, name: string): string {
  const [outer = '', ...inner] = name.split('.');
  return inner.length > 0 && !Object.hasOwn(record, outer) && !Object.hasOwn(record, name)
    ? inner.join('.')
    : name;
}

export const isSent = ({ sent }: Field): boolean => sent !== undefined;

function isCleared({ record, replaces }: Edit, field: Field): boolean {
  const isOwnedByApi = isBookkeeping(field.key, [field.key]) || /^(id|created.*)$/.test(field.key);
  return replaces && !isSent(field) && !isOwnedByApi && !isEmpty(valueIn(record, field.key));
}

/** The fields that the write sets or clears, whether or not they get a new value. */
export const writtenFields = (edit: Edit): Field[] =>
  edit.fields.filter((field) => isSent(field) || isCleared(edit, field));

/** The keys of those whose new value holds objects, so that a change anywhere within them counts. */
export const wholeFields = ({ fields }: Edit): string[] =>
  fields.filter(({ sent }) => holdsObjects(sent)).map(({ key }) => key);

/** An API that takes a login or an id may give back the whole record that it names. */
function shownAs(value: unknown, sent: unknown): unknown {
  return holdsObjects(sent) ? value : brief(value);
}

export function isChanged({ record }: Edit, { key, sent }: Field): boolean {
  const earlier = valueIn(record, key);
  return earlier === undefined || !isEqual(shownAs(earlier, sent), sent);
}

export function changesOf(edit: Edit): Change[] {
  return writtenFields(edit)
    .filter((field) => isChanged(edit, field))
    .flatMap((field): Change[] => {
      const from = shownAs(valueIn(edit.record, field.key), field.sent);
      return isSent(field)
        ? changesIn(field.name, from, field.sent, edit.replaces)
        : [{ field: field.name, from, to: null, cleared: true }];
    });
}

/** Goes into an object, so that one changed setting among twenty stands by itself. */
function changesIn(field: string, from: unknown, to: unknown, replaces: boolean): Change[] {
  if (from !== undefined && isEqual(from, to)) return [];
  const isSplit = isJsonObject(from) && isJsonObject(to) && !isEmpty(to);
  // Only the API knows whether a PATCH keeps the keys that it leaves out, so then both objects are shown whole.
  if (isSplit && (replaces || Object.keys(from).every((key) => Object.hasOwn(to, key))))
    return Object.keys({ ...from, ...to }).flatMap((key): Change[] => {
      const [name, was] = [`${field}.${key}`, valueIn(from, key)];
      if (Object.hasOwn(to, key)) return changesIn(name, was, to[key], replaces);
      return isEmpty(was) ? [] : [{ field: name, from: was, to: null, cleared: true }];
    });
  const text = textInBase64(to, field);
  const decoded = text === undefined ? undefined : { from: textInBase64(from, field), to: text };
  return [{ field, from, to, decoded }];
}

/** The record as it should be afterwards, for a later step of the same plan. */
export function recordAfter(edit: Edit): JsonObject {
  const written = writtenFields(edit).filter(({ key }) => valueIn(edit.record, key) !== undefined);
  return { ...edit.record, ...Object.fromEntries(written.map(({ key, sent }) => [key, sent ?? null])) };
}

const TYPED = /^(title|subject|body|text|description|content)$/i;

/**
 * The fields with a text that this write did not give. No reading tells who changed a field while a write was under
 * way, but an API seldom writes such a text by itself. `own` is the write's edit, where this is its own record.
 */
export function textsOfOthers(write: Write, record: JsonObject, own?: Edit): string[] {
  const sent = valuesIn(write);
  const written = own ? writtenFields(own).map(({ key }) => key) : [];
  return Object.entries(record).flatMap(([key, value]) =>
    TYPED.test(key) && typeof value === 'string' && value !== '' && !sent.has(value) && !written.includes(key)
      ? key
      : [],
  );
}
