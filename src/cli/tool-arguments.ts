import { ForgeError, messageOf } from '../domain/errors.ts';
import { parseExactJson } from '../domain/exact-json.ts';
import { isJsonObject, type JsonObject } from '../domain/json.ts';
import { grouped } from '../domain/text.ts';
import { decodeText } from '../workspace/text.ts';
import { LONGEST_MESSAGE } from './limits.ts';

const PAIR = /^([\w.-]+)=(.*)$/s;

/** A pair's value is text, which the gateway converts to the type that the tool wants. It needs no quotes in any shell. */
export async function argumentsIn(
  words: readonly string[],
  misuse: (message: string) => never,
): Promise<JsonObject> {
  const pairs = words.map((word) => PAIR.exec(word));
  if (pairs.every((pair) => pair !== null))
    return Object.fromEntries(pairs.map(([, name = '', value]) => [name, value]));
  const [first = '', ...rest] = words;
  if (rest.length > 0) misuse(`give name=value pairs, or one JSON object in quotes, as in '{"id": "42"}'`);
  const text = first === '-' ? decodeText(await readInput()) : first;
  let value: unknown;
  try {
    value = parseExactJson(text);
  } catch (error) {
    misuse(
      `the arguments are not JSON (${messageOf(error)}). Quote them whole, as in '{"id": "42"}', or write id=42.`,
    );
  }
  if (!isJsonObject(value)) misuse(`the arguments must be a JSON object, such as '{"id": "42"}'`);
  return value;
}

async function readInput(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LONGEST_MESSAGE)
      throw new ForgeError('too_large', `The arguments may have ${grouped(LONGEST_MESSAGE)} bytes at most.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
