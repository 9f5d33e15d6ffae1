import type { JsonObject } from '../../domain/json.ts';
import type { Target } from '../../domain/routing.ts';
import type { Description } from '../description.ts';
import { isMediaType, kindOf, type MediaKind } from '../media.ts';
import type { SchemaReader } from '../schema/reader.ts';
import { isList, listsProperties, type Shape } from '../schema/shape.ts';
import { compact, objectOf, textOf } from '../values.ts';
import { FileParts, typesToChooseFrom } from './files.ts';
import { writingOf } from './read.ts';
import { textShape } from './text-shape.ts';

/** What one field of a form takes, and how its Encoding Object has it written. */
export function formField(
  field: Shape,
  encoding: JsonObject,
  kind: MediaKind,
  { version }: Description,
  reader: SchemaReader,
): { shape: Shape; target?: Partial<Target> } {
  const stated = textOf(encoding.contentType)?.trim();
  if (kind === 'multipart') {
    const item = isList(field) ? reader.shapeOf(field.items) : field;
    const offered = (stated ?? item.notes.mediaType)?.split(',') ?? [];
    const mayBeBytes =
      offered[0] === undefined ? version === '3.1' && !item.types : kindOf(offered[0]) === 'binary';
    const shape = new FileParts(reader, mayBeBytes).field(field);
    if (shape) return { shape, target: { file: true, contentType: typesToChooseFrom(offered) } };
  }
  const contentType =
    stated !== undefined && isMediaType(stated) && !/[*,]/.test(stated) ? stated : undefined;
  const isXml = contentType !== undefined && kindOf(contentType) === 'xml' && listsProperties(field);
  return {
    shape: isXml ? textShape(field, field.notes.description, contentType) : field,
    target: { ...writingOf(encoding, 'body'), contentType },
  };
}

/** How the fields of a form are written when the whole of it is one argument. */
export function formEncoding(encodings: JsonObject): Target['encoding'] {
  const written = Object.entries(encodings).flatMap(([name, stated]) => {
    const encoding = objectOf(stated);
    const contentType = typesToChooseFrom(textOf(encoding.contentType)?.split(',') ?? []);
    const writing = compact({ ...writingOf(encoding, 'body'), contentType });
    return Object.keys(writing).length > 0 ? [[name, writing] as const] : [];
  });
  return written.length > 0 ? Object.fromEntries(written) : undefined;
}
