// Operations that an agent adds. It gets no further by them than the accepted base URL, and lowers no rating.
import { createHash } from 'node:crypto';
import { actionOf } from '../domain/action.ts';
import { ForgeError, type Diagnostic } from '../domain/errors.ts';
import { canonicalJson, type JsonObject } from '../domain/json.ts';
import { isConcreteType, JSON_TYPE } from '../domain/media-type.ts';
import { BY_AGENT, HTTP_METHODS, labelOf, tidyLabel, type Route } from '../domain/operation.ts';
import { REDIRECTING } from '../domain/routing.ts';
import { oneLine } from '../domain/text.ts';
import { compact, listOf, objectOf, percentDecoded, textOf } from '../openapi/values.ts';
import { isCredentialField } from './credentials.ts';
import { importSource } from './import.ts';
import { MAX_DESCRIBED_LENGTH } from './limits.ts';
import { openText } from './open.ts';
import { outlineOf, SpecFile } from './spec-file.ts';

type Address = Pick<Route, 'method' | 'endpoint'>;

interface Parameter {
  readonly name: string;
  readonly in?: string;
  readonly required?: boolean;
  readonly description?: string;
  readonly schema?: JsonObject;
}

export interface Addition {
  readonly curl?: string;
  readonly operation?: string;
  readonly summary?: string;
  readonly parameters?: readonly Parameter[];
  readonly body?: JsonObject;
  readonly contentType?: string;
  readonly reply?: JsonObject;
  readonly remove?: boolean;
}

interface Target {
  readonly root: string;
  readonly spec: string;
  readonly baseUrl: string;
  /** Whether a tool that a person accepted calls the route. */
  isInUse(route: Address): boolean;
}

interface Added {
  /** The routes, by what became of them. */
  readonly changes: Record<string, string[]>;
  /** The headers, parameters and cookies in which the route takes a credential. */
  readonly credentials: string[];
  readonly diagnostics: Diagnostic[];
}

export function addForAgent(addition: Addition, target: Target): Added {
  return addition.curl === undefined ? addDescribed(addition, target) : addCommands(addition.curl, target);
}

function addCommands(curl: string, { root, spec: name, baseUrl }: Target): Added {
  const { spec, routes, credentials, diagnostics } = importSource(openText('curl', curl, root), {
    root,
    spec: name,
    baseUrl,
    review: (route, operation) => signed(reviewed(route, operation)),
    onOtherOrigin(origin) {
      const message = `The command goes to ${origin}, and the API is at ${baseUrl}. Only the user can connect another origin.`;
      throw new ForgeError('forbidden', message, {
        fix: 'If it is the same API, write its URL in the command.',
      });
    },
  });
  spec.save();
  const { removed, ...others } = routes;
  const changes = Object.entries({ ...others, removedByTheUser: removed }).filter(
    ([, some]) => some.length > 0,
  );
  return {
    changes: Object.fromEntries(changes),
    credentials: credentials.map((one) => textOf(one.name) ?? 'Authorization'),
    diagnostics,
  };
}

function addDescribed(addition: Addition, target: Target): Added {
  const spec = new SpecFile(target.root, target.spec, 'API');
  const given = addressOf(addition.operation ?? '', target.baseUrl);
  const { method } = given;
  const outline = outlineOf(given.endpoint);
  const existing = spec.operationAt(method, outline);
  const spelled = { method, endpoint: spec.pathOf(outline) ?? given.endpoint };
  const { [BY_AGENT]: digest, ...content } = existing ?? {};
  const isOwn = digest === digestOf(content) && !target.isInUse(spelled);
  const done = (what: string, credentials: string[] = []): Added => {
    spec.save();
    return { changes: { [what]: [labelOf(spelled)] }, credentials, diagnostics: [] };
  };
  if (addition.remove && !isOwn)
    throw new ForgeError(
      'conflict',
      'You can take back only an operation that an agent added, and that nobody has edited or promoted since.',
    );
  if (isOwn) spec.removeOperation(method, outline);
  if (addition.remove) return done('removed');

  const stated = addition.parameters ?? [];
  const isCredential = (one: Parameter): boolean =>
    isCredentialField(one.in === 'header' ? 'header' : 'query', one.name) &&
    !given.endpoint.includes(`{${one.name}}`);
  const operation = reviewed(
    spelled,
    operationOf(
      { ...addition, parameters: stated.filter((one) => !isCredential(one)) },
      given.endpoint,
      spelled.endpoint,
    ),
  );
  const outcome = spec.addOperation(method, spelled.endpoint, signed(operation));
  if (outcome === 'removed')
    throw new ForgeError(
      'conflict',
      `The user took ${labelOf(spelled)} out of the spec, so only they can put it back.`,
    );
  return done(
    isOwn ? 'corrected' : outcome,
    stated.filter(isCredential).map(({ name }) => name),
  );
}

/** Also in the spellings that only some servers resolve. Each escape is read alone, so that a broken one hides none. */
const climbs = (path: string): boolean =>
  /(?:^|[/\\])\.\.?(?:[/\\;]|$)/.test(path.replace(/%[\da-f]{2}/gi, percentDecoded));

function addressOf(label: string, baseUrl: string): Address {
  const [, word, path = ''] = /^(\w+) (.*)$/.exec(tidyLabel(label)) ?? [];
  const method = HTTP_METHODS.find((one) => one === word);
  // As Express, Flask and Django write a parameter.
  const endpoint = path.replace(/(?<=\/):(\w+)|<(?:\w+:)?(\w+)>/g, '{$1$2}');
  if (!method || !/^\/(?!\/)(?:[^\s?#\\{}]|\{[\w.-]+\})*$/.test(endpoint) || climbs(endpoint)) {
    throw new ForgeError('invalid', `"${oneLine(label, 200)}" is not a method and a path under ${baseUrl}.`, {
      fix: 'Write it as "GET /orders/{id}", and put the query in "parameters". Only the user can connect another origin.',
    });
  }
  const base = new URL(baseUrl).pathname.replace(/\/$/, '');
  if (base !== '' && endpoint.startsWith(`${base}/`))
    throw new ForgeError('invalid', `The base URL already ends in ${base}.`, {
      fix: `Write "${method} ${endpoint.slice(base.length)}".`,
    });
  return { method, endpoint };
}

/** `spelled` is the same path with the names that the spec already has for its parameters. */
function operationOf(
  { summary, parameters = [], body, contentType = JSON_TYPE, reply }: Addition,
  endpoint: string,
  spelled: string,
): JsonObject {
  const namesIn = (path: string): string[] => path.match(/(?<=\{)[^{}]+/g) ?? [];
  const [names, ownNames] = [namesIn(endpoint), namesIn(spelled)];
  const isInPath = (one: Parameter): boolean =>
    one.in === 'path' || (one.in === undefined && names.includes(one.name));
  const stray = parameters.find((one) => isInPath(one) && !names.includes(one.name));
  if (stray) throw new ForgeError('invalid', `The path has no {${oneLine(stray.name, 60)}}.`);
  if (!isConcreteType(contentType)) throw new ForgeError('invalid', '"contentType" is not a media type.');
  const all = [
    ...names.map((name, at) => ({
      ...parameters.find((one) => isInPath(one) && one.name === name),
      name: ownNames[at],
      in: 'path',
      required: true,
    })),
    ...parameters.filter((one) => !isInPath(one)),
  ].map((one) =>
    compact({
      name: one.name,
      in: one.in ?? 'query',
      required: one.required,
      description: one.description,
      schema: one.schema ?? { type: 'string' },
    }),
  );
  const operation = compact({
    summary,
    parameters: all.length > 0 ? all : undefined,
    requestBody: body && { required: true, content: { [contentType]: { schema: body } } },
    responses: reply && { 200: { description: 'Success', content: { [JSON_TYPE]: { schema: reply } } } },
  });
  const json = JSON.stringify(operation);
  // A reference would have Forge read another file for the agent.
  if (/[{,]"\$ref":/.test(json))
    throw new ForgeError('invalid', 'A schema holds a "$ref".', { fix: 'Write it out.' });
  if (json.length > MAX_DESCRIBED_LENGTH)
    throw new ForgeError('too_large', 'The schemas are too large.', {
      fix: 'Keep only the fields that the tool needs.',
    });
  return operation;
}

function reviewed(route: Address, operation: JsonObject): JsonObject {
  if (operation.servers !== undefined || climbs(route.endpoint))
    throw new ForgeError(
      'forbidden',
      `${labelOf(route)} is not under the API's base URL, which only the user can change.`,
    );
  const names = listOf(operation.parameters).map((one) => textOf(objectOf(one).name) ?? '');
  const bodies = Object.values(objectOf(objectOf(operation.requestBody).content));
  const fields = bodies.flatMap((one) => Object.keys(objectOf(objectOf(objectOf(one).schema).properties)));
  const redirecting =
    names.find((name) => REDIRECTING.test(name)) ?? fields.find((name) => name === '_method');
  if (redirecting !== undefined)
    throw new ForgeError('forbidden', `"${redirecting}" would change the request's method or route.`, {
      fix: 'Leave it out, and give the real ones.',
    });
  // A scheme in the spec would become the API's credential at a person's next import.
  const { security: _security, ...open } = operation;
  // Words such as "Get" would clear a GET whose path says that it acts.
  const { operationId: _id, summary: _summary, description: _description, ...unworded } = open;
  return actionOf(route) ? unworded : open;
}

const digestOf = (operation: JsonObject): string =>
  createHash('sha256').update(canonicalJson(operation)).digest('base64url').slice(0, 8);

/** While the digest still matches, no person's edit is lost by replacing the operation. */
const signed = (operation: JsonObject): JsonObject => ({ ...operation, [BY_AGENT]: digestOf(operation) });
