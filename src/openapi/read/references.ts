import { ForgeError } from '../../domain/errors.ts';
import { isJsonObject, type JsonObject } from '../../domain/json.ts';
import { oneLine } from '../../domain/text.ts';
import { MAX_NESTING, MAX_REFERENCE_CHAIN } from '../limits.ts';
import { objectOf, percentDecoded } from '../values.ts';

export type Reference = JsonObject & { $ref: string };

export function isReference(value: unknown): value is Reference {
  return isJsonObject(value) && typeof value.$ref === 'string';
}

/** What a `$ref` is relative to: its file, and the nearest schema with an `$id` or definitions of its own. */
interface Scope {
  url: string;
  id?: string;
  schema?: JsonObject;
}

const HOLDS_NAMES = new Set(['properties', 'schemas', 'definitions', '$defs', 'parameters']);

/** The files of one spec. A `$ref` is resolved when it is asked for, and nothing is ever inlined. */
export class References {
  readonly #main: Scope;
  readonly #documents = new Map<string, unknown>();
  readonly #failures = new Map<string, ForgeError>();
  /** Schemas by `$id`, and by `<file>#<anchor>`. */
  readonly #named = new Map<string, JsonObject>();
  /** Only for references outside the main scope, so a plain spec needs no entry. */
  readonly #scopes = new WeakMap<JsonObject, Scope>();

  /** One of each distinct reference, by its file and text. */
  readonly #distinct = new Map<string, Reference>();

  constructor(mainUrl: string) {
    this.#main = { url: mainUrl };
  }

  /** Takes in a file, and returns the URLs of the files that it refers to. `base` differs after a redirect. */
  add(url: string, document: unknown, file: string, base = url): string[] {
    this.#documents.set(url, document).set(base, document);
    const found: Reference[] = [];
    const visit = (value: object, outer: Scope, depth: number, keysAreNames: boolean): void => {
      if (depth > MAX_NESTING) throw nestedTooDeeply(file);
      const scope = isJsonObject(value) && !keysAreNames ? this.#enter(value, outer, depth) : outer;
      if (isReference(value)) {
        if (scope !== this.#main) this.#scopes.set(value, scope);
        found.push(value);
      }
      const children = value as JsonObject;
      for (const key in children) {
        const child = children[key];
        if (typeof child !== 'object' || child === null) continue;
        const known = found.length;
        visit(child, scope, depth + 1, !keysAreNames && HOLDS_NAMES.has(key));
        // A `$ref` in an example is data, and must not be fetched.
        if (key === 'example' && !keysAreNames) found.length = known;
      }
    };
    const scope = base === this.#main.url ? this.#main : { url: base };
    if (typeof document === 'object' && document !== null) visit(document, scope, 0, false);
    const urls = new Set<string>();
    for (const reference of found) {
      const { $ref } = reference;
      const from = this.#scopes.get(reference) ?? this.#main;
      this.#distinct.set(from === this.#main ? $ref : `${from.url} ${$ref}`, reference);
      const other = $ref.startsWith('#') || this.#byId($ref, from) ? undefined : fileUrlOf($ref, from.url);
      if (other !== undefined) urls.add(other);
    }
    return [...urls];
  }

  /** Why each reference that dangles or loops does so. */
  *errors(): Generator<unknown> {
    for (const reference of this.#distinct.values()) {
      const from = this.#scopes.get(reference) ?? this.#main;
      const isReported =
        this.#failures.size > 0 && this.#failures.has(fileUrlOf(reference.$ref, from.url) ?? '');
      try {
        if (!isReported) this.resolve(reference);
      } catch (error) {
        yield error;
      }
    }
  }

  /** Records why a file could not be read. Only what refers to it will fail. */
  fail(url: string, error: ForgeError): void {
    this.#failures.set(url, error);
  }

  /** What one `$ref` points at, which may be another. */
  target(reference: Reference): unknown {
    const { $ref } = reference;
    const scope = this.#scopes.get(reference) ?? this.#main;
    const hash = $ref.indexOf('#');
    const fragment = hash < 0 ? '' : $ref.slice(hash + 1);
    const url = (hash === 0 ? scope.url : fileUrlOf($ref, scope.url)) ?? '';
    const file = this.#documents.get(url);
    const own = hash === 0 ? scope.schema : this.#byId($ref, scope);
    const [first, second] = hash === 0 && scope.id === undefined ? [file, own] : [own, file];
    const found = /^[^/%]/.test(fragment)
      ? (this.#named.get(`${own ? scope.url : url}#${fragment}`) ?? pointedAt(file, `/${fragment}`))
      : (pointedAt(first, fragment) ?? pointedAt(second, fragment));
    if (found !== undefined && found !== null) return found;

    const failure = this.#failures.get(url)?.diagnostic;
    const subject = `The reference "${oneLine($ref, 200)}"`;
    if (failure) {
      throw new ForgeError(failure.code, `${subject} cannot be followed. ${failure.message}`, {
        fix: failure.fix,
      });
    }
    throw new ForgeError('invalid', `${subject} points at nothing.`, {
      fix: 'Fix it, or add what it names.',
    });
  }

  /** The object at the end of a chain of references. Keys beside a `$ref` that `overridable` lists win. */
  resolve(value: unknown, overridable: readonly string[] = []): JsonObject {
    const overrides: JsonObject = {};
    let current = value;
    for (let steps = 0; isReference(current); steps++) {
      if (steps === MAX_REFERENCE_CHAIN) throw referenceLoop(current);
      for (const key of overridable) if (key in current) overrides[key] ??= current[key];
      current = this.target(current);
    }
    return Object.keys(overrides).length > 0 ? { ...objectOf(current), ...overrides } : objectOf(current);
  }

  /** For parts that a call does not depend on. */
  resolveOrEmpty(value: unknown): JsonObject {
    try {
      return this.resolve(value);
    } catch {
      return {};
    }
  }

  #enter(schema: JsonObject, outer: Scope, depth: number): Scope {
    const { $id, $anchor } = schema;
    if (typeof $anchor === 'string') this.#named.set(`${outer.url}#${$anchor}`, schema);
    if (typeof $id === 'string' && $id.startsWith('#')) this.#named.set(outer.url + $id, schema);
    else if (typeof $id === 'string') {
      const id = fileUrlOf($id, outer.id ?? outer.url);
      if (id !== undefined) this.#named.set(id, schema);
      return { url: outer.url, id, schema };
    }
    const hasDefinitions = depth > 0 && (schema.$defs ?? schema.definitions) !== undefined;
    return hasDefinitions && !outer.schema ? { ...outer, schema } : outer;
  }

  #byId($ref: string, scope: Scope): JsonObject | undefined {
    return this.#named.get(fileUrlOf($ref, scope.id ?? scope.url) ?? '');
  }
}

function referenceLoop({ $ref }: Reference): ForgeError {
  return new ForgeError(
    'invalid',
    `The reference "${oneLine($ref, 200)}" is part of a loop that never ends, or of a chain of more than ${MAX_REFERENCE_CHAIN}.`,
    {
      fix: 'Make one of its references point at a definition.',
    },
  );
}

function fileUrlOf($ref: string, base: string): string | undefined {
  const [address = ''] = $ref.split('#', 1);
  return URL.canParse(address, base) ? new URL(address, base).href : undefined;
}

/** RFC 6901. A name with a bare `%` is also tried as it is written. */
function pointedAt(document: unknown, pointer: string): unknown {
  const follow = (tokens: string[]): unknown =>
    tokens.reduce<unknown>((value, token) => {
      const key = token.includes('~') ? token.replaceAll('~1', '/').replaceAll('~0', '~') : token;
      const isHeld = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
      return isHeld ? (value as JsonObject)[key] : undefined;
    }, document);
  const tokens = pointer.split('/').slice(1);
  if (!pointer.includes('%')) return follow(tokens);
  return (
    follow(percentDecoded(pointer).split('/').slice(1)) ??
    follow(tokens.map(percentDecoded)) ??
    follow(tokens)
  );
}

export function nestedTooDeeply(file: string): ForgeError {
  return new ForgeError('too_large', `It is nested more than ${MAX_NESTING} levels deep.`, {
    file,
    fix: 'Name the deep parts and refer to them with $ref.',
  });
}
