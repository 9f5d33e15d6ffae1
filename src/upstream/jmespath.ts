import { compile, isRegistered, TreeInterpreter, type JSONValue } from '@jmespath-community/jmespath';
import { compareNumber, isInteger, isLosslessNumber, isNumber, type LosslessNumber } from 'lossless-json';
import { ForgeError, messageOf } from '../domain/errors.ts';
import { isJsonObject } from '../domain/json.ts';
import { charge, workLeft } from '../worker/brief.ts';
import { isRecord, jsonSize, mapLeaves, readJson, writeJson } from './json.ts';
import {
  MAX_EXPRESSION_BYTES,
  MAX_EXPRESSION_ITEMS,
  MAX_EXPRESSION_LENGTH,
  EXPRESSION_WORK,
  EXPRESSION_WORK_PER_BYTE,
} from './limits.ts';

type Interpreter = typeof TreeInterpreter;
type Node = ReturnType<typeof compile>;
type Input = Parameters<Interpreter['visit']>[1];
type Output = ReturnType<Interpreter['visit']>;

/** Applies a JMESPath expression within limits of work and size. Exact numbers in `value` stay exact. */
export function evaluate(expression: string, value: unknown): unknown {
  try {
    const result = new ExactInterpreter(new Allowance(value)).search(parse(expression), value as JSONValue);
    charge(sizeWithinLimit(result));
    return result;
  } catch (error) {
    throw new ForgeError('invalid', `The JMESPath expression failed: ${messageOf(error)}.`);
  }
}

export function expressionProblem(expression: string): string | undefined {
  try {
    const name = unknownFunction(parse(expression));
    return name === undefined ? undefined : `There is no function ${name}()`;
  } catch (error) {
    return messageOf(error);
  }
}

function parse(expression: string): Node {
  if (expression.length > MAX_EXPRESSION_LENGTH) {
    throw new Error(`It is longer than ${MAX_EXPRESSION_LENGTH} characters`);
  }
  charge(expression.length * STEP);
  // The library would round a long integer while it reads the literal.
  return compile(expression.replace(/`(-?\d{16,})`/g, "to_number('$1')"));
}

function unknownFunction(node: unknown): string | undefined {
  if (typeof node !== 'object' || node === null) return undefined;
  if (isJsonObject(node)) {
    if (node.type === 'Literal') return undefined;
    if (node.type === 'Function' && typeof node.name === 'string' && !isRegistered(node.name))
      return node.name;
  }
  return Object.values(node).map(unknownFunction).find(Boolean);
}

/** What visiting one node costs, where looking at one byte costs 1. */
const STEP = 10;

/** The work that one evaluation may do: enough to go over its input several times, and not its square. */
class Allowance {
  private left = EXPRESSION_WORK;
  private isExtended = false;

  constructor(private readonly input: unknown) {}

  spend(work: number): void {
    charge(work);
    this.left -= work;
    if (this.left >= 0) return;
    // Most expressions never get here, and so never pay for measuring the input.
    if (this.isExtended) throw new Error('it takes too much work');
    this.isExtended = true;
    this.left += EXPRESSION_WORK_PER_BYTE * jsonSize(this.input, MAX_EXPRESSION_BYTES);
    this.spend(0);
  }

  /** Pays for a walk over the whole of a value. */
  walk<T>(value: T): T {
    this.spend(sizeWithinLimit(value));
    return value;
  }
}

const TOO_LARGE = 'its result is too large';

function sizeWithinLimit(value: unknown): number {
  const size = jsonSize(value, Math.min(MAX_EXPRESSION_BYTES, workLeft()));
  if (size > MAX_EXPRESSION_BYTES) throw new Error(TOO_LARGE);
  return size;
}

const lengthOf = (value: unknown): number =>
  typeof value === 'string' || Array.isArray(value) ? value.length : 1;

/** How long the text would be that a function is about to make, for those that can multiply their input. */
function predictedLength(name: string, [first, second, third]: unknown[]): number {
  if (name === 'pad_left' || name === 'pad_right') return Number(second);
  if (name === 'join') return lengthOf(first) * lengthOf(second) + jsonSize(second, MAX_EXPRESSION_BYTES);
  if (name === 'replace') return (lengthOf(first) / Math.max(1, lengthOf(second))) * lengthOf(third);
  return name === 'to_string' ? jsonSize(first, MAX_EXPRESSION_BYTES) : 0;
}

const isNumeric = (value: unknown): value is number | LosslessNumber =>
  typeof value === 'number' || isLosslessNumber(value);
const compareExactly = (a: number | LosslessNumber, b: number | LosslessNumber): number =>
  typeof a === 'number' && typeof b === 'number' ? a - b : compareNumber(String(a), String(b));
const toDouble = (value: unknown): unknown => (isLosslessNumber(value) ? Number(value.value) : value);
const literal = (value: unknown): Node => ({ type: 'Literal', value: value as JSONValue });

/** A node that the interpreter below reads as "this value, as a double". */
const AS_DOUBLE: Node = { type: 'Identity' };
const asDouble = (node: Node): Node => ({ type: 'Pipe', left: node, right: AS_DOUBLE });

const COMPUTING_FUNCTIONS = new Set(['abs', 'avg', 'ceil', 'contains', 'floor', 'sum', 'type']);

// The library exports an instance, and not its class.
const LibraryInterpreter = TreeInterpreter.constructor as new () => Interpreter;

/** The library's interpreter, taught exact numbers and kept from making huge values. */
class ExactInterpreter extends LibraryInterpreter {
  constructor(private readonly allowance: Allowance) {
    super();
  }

  override withScope(scope: Parameters<Interpreter['withScope']>[0]): Interpreter {
    const scoped = Object.assign(super.withScope(scope), { allowance: this.allowance });
    return Object.setPrototypeOf(scoped, ExactInterpreter.prototype) as Interpreter;
  }

  override visit(node: Node, value: Input): Output {
    const result = this.evaluateNode(node, value);
    const isCopy = node.type === 'Slice' || node.type === 'Flatten' || node.type === 'Function';
    this.allowance.spend(STEP + (isCopy ? lengthOf(result) : 0));
    return result as Output;
  }

  private evaluateNode(node: Node, value: Input): unknown {
    if (node === AS_DOUBLE) return toDouble(value);
    switch (node.type) {
      case 'Field':
        return isRecord(value) && Object.hasOwn(value, node.name) ? super.visit(node, value) : null;
      case 'ValueProjection':
      case 'Arithmetic':
        return super.visit(
          {
            ...node,
            left: asDouble(node.left),
            ...(node.type === 'Arithmetic' && { right: asDouble(node.right) }),
          },
          value,
        );
      case 'Unary':
        return super.visit({ ...node, operand: asDouble(node.operand) }, value);
      case 'Comparator': {
        const [left, right] = [node.left, node.right].map((side): unknown =>
          this.allowance.walk(this.visit(side, value)),
        );
        const [a, b] =
          isNumeric(left) && isNumeric(right)
            ? [compareExactly(left, right), 0]
            : [mapLeaves(left, toDouble), mapLeaves(right, toDouble)];
        return super.visit({ ...node, left: literal(a), right: literal(b) }, value);
      }
      case 'Flatten': {
        const list: unknown = this.visit(node.child, value);
        if (!Array.isArray(list)) return null;
        const items = list.reduce((sum: number, item) => sum + (Array.isArray(item) ? item.length : 1), 0);
        if (items > MAX_EXPRESSION_ITEMS) throw new Error(TOO_LARGE);
        charge(items);
        return list.flat();
      }
      case 'Function':
        return this.callFunction(
          node.name,
          node.children.map((child) => this.visit(child, value)),
        );
      default:
        return super.visit(node, value);
    }
  }

  private callFunction(name: string, args: unknown[]): unknown {
    if (!(name === 'length' && Array.isArray(args[0]))) this.allowance.walk(args);
    const length = predictedLength(name, args);
    if (length > MAX_EXPRESSION_BYTES) throw new Error(TOO_LARGE);
    if (length > 0) charge(length);
    const [first, second] = args;
    if (args.length === 1 && name === 'to_string' && typeof first !== 'string') return writeJson(first);
    if (args.length === 1 && name === 'to_number') {
      if (isNumeric(first)) return first;
      if (typeof first === 'string' && isInteger(first) && isNumber(first)) return readJson(first);
    }
    const [, pick, keyed] = /^(sort|min|max)(_by)?$/.exec(name) ?? [];
    if (pick && Array.isArray(first) && args.length === (keyed ? 2 : 1)) {
      const entries = first.map((item: JSONValue) => ({
        item,
        key: keyed ? this.visit(second as Node, item) : item,
      }));
      if (entries.every((entry): entry is { item: JSONValue; key: number } => isNumeric(entry.key))) {
        const direction = pick === 'max' ? -1 : 1;
        const sorted = entries
          .sort((a, b) => direction * compareExactly(a.key, b.key))
          .map(({ item }) => item);
        return pick === 'sort' ? sorted : (sorted[0] ?? null);
      }
    }
    const given = COMPUTING_FUNCTIONS.has(name) ? args.map((arg) => mapLeaves(arg, toDouble)) : args;
    return this.runtime.callFunction(name, given as JSONValue[]);
  }
}
