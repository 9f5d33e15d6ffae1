import { existsSync } from 'node:fs';
import path from 'node:path';
import { Argument, Option } from 'commander';
import type { Way } from '../../domain/control/apis.ts';
import type { Input, Output } from '../../domain/control/operations.ts';
import { ForgeError, messageOf } from '../../domain/errors.ts';
import { DEFAULT_API } from '../../domain/operation.ts';
import { count, oneLine } from '../../domain/text.ts';
import { keepOutOfGit } from '../../workspace/git-ignore.ts';
import {
  CONFIG_FILE,
  ENV_FILE,
  isImportedSpec,
  isInside,
  LOCAL_CONFIG_FILE,
} from '../../workspace/layout.ts';
import { localRootOf } from '../../workspace/state.ts';
import { decodeText, readText } from '../../workspace/text.ts';
import { defineCommand } from '../command.ts';
import { MAX_PIPED_SOURCE_BYTES } from '../limits.ts';
import { describeExposures } from '../output/changes.ts';
import { describeDiagnostics, warning } from '../output/diagnostics.ts';
import { abridged, done, next, paragraphs, section, table } from '../output/layout.ts';
import { askText, canPrompt, choose, readStandardInput } from '../prompts.ts';

interface SourceOptions {
  baseUrl?: string;
  api?: string;
  env?: string;
  from?: string;
}

const sourceOptions = (): Option[] => [
  new Option('--env <file or name>', 'the variables of a collection, a .http file or a script'),
  new Option('--from <url>', 'take the requests that go to this base URL'),
];

export const init = defineCommand<
  SourceOptions & {
    auth?: string;
    clientId?: string;
    issuer?: string;
    specSecret?: string;
    tlsCa?: string;
    tlsCert?: string;
    tlsKey?: string;
  }
>({
  name: 'init',
  summary: 'Set up a workspace for an API',
  details:
    'Writes and accepts the config, with the server and the auth that the spec names. It has git ignore forge.config.local.json, and .env if the auth needs a secret. Given what import takes, or only --base-url, it starts a spec under forge/apis/.',
  arguments: [
    new Argument(
      '[spec]',
      "a spec's path or URL, a service's origin, its Swagger page, or a file of requests",
    ),
  ],
  options: [
    new Option('--base-url <url>', 'where calls go, base path included'),
    new Option('--api <name>', 'add a further API under this name'),
    ...sourceOptions(),
    new Option('--auth <way>', 'which of the spec\'s ways in to use, such as "code" or "device" to sign in'),
    new Option('--client-id <id>', 'the ID of the OAuth application that you registered'),
    new Option('--issuer <url>', 'where you sign in, if the spec declares no sign-in'),
    new Option('--spec-secret <name>', "the secret that holds a bearer token for the spec's URL alone"),
    new Option('--tls-ca <file>', "a private CA, or the server's own certificate, in PEM"),
    new Option('--tls-cert <file>', 'a client certificate, in PEM'),
    new Option('--tls-key <file>', "its key, if that is not in the certificate's file"),
  ],
  examples: [
    'init openapi.yaml --base-url http://localhost:3000/v1',
    'init http://localhost:8000',
    'init billing.json --api billing',
    'init requests.http',
    'init --base-url http://localhost:3000',
  ],
  async run({ session, words: [spec], options, usageError }) {
    if (spec === undefined && options.baseUrl === undefined)
      usageError('name a spec or a file of requests, or give --base-url');
    const tls = Object.entries({ ca: options.tlsCa, cert: options.tlsCert, key: options.tlsKey }).flatMap(
      ([key, file]) => (file === undefined ? [] : [[key, tlsFile(file, session.root)] as const]),
    );
    const input: Input<'init'> = {
      ...wantedAuth(options, usageError),
      ...(await inputOf(spec, options)),
      specAuth: options.specSecret === undefined ? undefined : { type: 'bearer', secret: options.specSecret },
      tls: tls.length > 0 ? Object.fromEntries(tls) : undefined,
    };
    let output = await session.call('init', input);
    const isOpen =
      options.auth === undefined && options.clientId === undefined && output.missingSecrets.length > 0;
    if (isOpen && !options.json && canPrompt() && output.ways?.some(({ isSignIn }) => isSignIn)) {
      await session.release();
      const chosen = await askWay(output.ways);
      if (chosen) output = await session.call('init', { ...input, ...chosen });
    }
    const hasSecret = output.auth.some(({ secret }) => secret !== undefined) || !!options.specSecret;
    const guarded = ignoreOwnFiles(session.root, hasSecret);
    return {
      json: output,
      lines: () => describe(output, path.join(session.root, CONFIG_FILE), guarded, options.api),
    };
  },
});

export const importCommand = defineCommand<SourceOptions>({
  name: 'import',
  summary: 'Add example requests to an API that has no spec',
  details:
    "Reads curl commands, a .http file, a Postman collection or a HAR recording, and adds what is new to the API's spec under forge/apis/. Your edits there are kept. It runs nothing and sends nothing.",
  arguments: [new Argument('<file>', 'the file, or - for standard input')],
  options: [
    new Option('--api <name>', 'the API to add them to, which may be a new one'),
    new Option('--base-url <url>', 'where calls go, base path included'),
    ...sourceOptions(),
  ],
  examples: [
    'import requests.http',
    'import - < calls.sh',
    'import shop.postman_collection.json --env local.json',
  ],
  async run({ session, words: [file], options, usageError }) {
    if (file === '-' && process.stdin.isTTY) usageError('name the file, or pipe it in');
    const output = await session.call('import', await inputOf(file, options));
    const { settings } = output;
    const guarded = settings ? ignoreOwnFiles(session.root, settings.auth.length > 0) : [];
    const lines = (): string[] =>
      settings
        ? describe(settings, path.join(session.root, CONFIG_FILE), guarded)
        : paragraphs(
            describeImport(output.spec, output),
            describeDiagnostics(output.diagnostics),
            output.added.length + output.extended.length > 0
              ? [next('scan', 'see what needs a tool or an update')]
              : [],
          );
    return { json: output, lines };
  },
});

/** One of the spec's ways in, or with an issuer a sign-in that the spec need not declare. */
function wantedAuth(
  { auth: way, clientId, issuer }: { auth?: string; clientId?: string; issuer?: string },
  usageError: (message: string) => never,
): Pick<Input<'init'>, 'auth' | 'way' | 'clientId'> {
  if (issuer === undefined) return { way, clientId };
  const flow = way ?? 'code';
  if (clientId === undefined) usageError('--issuer needs --client-id');
  if (flow !== 'code' && flow !== 'device') usageError('with --issuer, --auth is "code" or "device"');
  return { auth: [{ type: 'oauth2', flow, issuer, clientId }] };
}

async function askWay(ways: readonly Way[]): Promise<{ way: string; clientId?: string } | undefined> {
  const options = ways.map(({ name, label }) => ({ value: name, label }));
  const way = await choose('The spec offers several ways in. Which should Forge use?', options);
  if (way === undefined) return undefined;
  if (!ways.some(({ name, isSignIn }) => name === way && isSignIn)) return { way };
  const redirect = way.includes('code') ? ', with the redirect address http://127.0.0.1/callback' : '';
  return {
    way,
    clientId: await askText(`Register an OAuth application there${redirect}. What is its client ID?`),
  };
}

async function inputOf(
  word: string | undefined,
  { baseUrl, api, env, from }: SourceOptions,
): Promise<Input<'import'>> {
  const located = (name?: string): string | undefined =>
    name !== undefined && existsSync(name) ? path.resolve(name) : name;
  const what =
    word === '-'
      ? { text: decodeText(await readStandardInput(MAX_PIPED_SOURCE_BYTES, 'Requests that are piped in')) }
      : { spec: located(word) };
  return { ...what, baseUrl, api, env: located(env), from };
}

/** As the config names it: relative to the workspace, if it is inside. */
function tlsFile(given: string, root: string): string {
  const file = path.resolve(given);
  if (!readText(file)?.includes('-----BEGIN ')) {
    const message = existsSync(file) ? 'This is not a PEM file.' : 'The file does not exist.';
    throw new ForgeError('invalid', message, {
      file: given,
      fix: 'Give a file that starts with "-----BEGIN".',
    });
  }
  return (isInside(root, file) ? path.relative(root, file) : file).split(path.sep).join('/');
}

function describeImport(
  spec: string,
  { added, extended, known, removed }: NonNullable<Output<'init'>['imported']>,
): string[] {
  const rows = Object.entries({ added, extended, 'left out, as you removed it': removed }).flatMap(
    ([what, routes]) => routes.map((route) => [oneLine(route), what]),
  );
  const news = [
    ...(added.length > 0 ? [`added ${count(added.length, 'operation')}`] : []),
    ...(extended.length > 0 ? [`extended ${count(extended.length, 'operation')}`] : []),
    ...(known.length > 0 ? [`found ${count(known.length, 'operation')} already there`] : []),
  ];
  return [
    done(`${spec}: ${news.join(', ') || 'nothing is new'}.`),
    ...abridged(rows, (shown) => table(shown, { indent: true }), '--json lists all'),
  ];
}

/** The next steps are to put a secret there, and to commit. Gives the lines that say what was done. */
function ignoreOwnFiles(root: string, hasSecret: boolean): string[] {
  const files = [...(hasSecret ? [ENV_FILE] : []), LOCAL_CONFIG_FILE];
  try {
    const added = keepOutOfGit(root, files);
    return added.length > 0 ? [done(`Added ${added.join(' and ')} to .gitignore.`)] : [];
  } catch (error) {
    return [warning(`Keep ${files.join(' and ')} out of git yourself: ${messageOf(error)}`)];
  }
}

function describe(
  output: Output<'init'>,
  configFile: string,
  guarded: readonly string[],
  api?: string,
): string[] {
  const facts = [
    ['Spec', output.spec],
    ['Base URL', output.baseUrl],
    [
      'Auth',
      output.auth.map(({ type, secret }) => `${type} (${secret ?? 'a sign-in'})`).join(', ') || 'none',
    ],
  ];
  const root = path.dirname(configFile);
  const localRoot = localRootOf(root);
  const envFile = localRoot === root ? ENV_FILE : path.join(localRoot, ENV_FILE);
  const wrote = `Wrote ${path.relative('.', configFile)} for ${output.title}`;
  return paragraphs(
    output.imported ? describeImport(output.spec, output.imported) : [],
    [done(`${wrote}, with ${count(output.operations, 'operation')}.`), ...table(facts, { indent: true })],
    describeExposures(output.exposures),
    describeWays(output),
    [
      ...guarded,
      ...describeDiagnostics(output.diagnostics),
      ...output.missingSecrets.map((name) =>
        warning(
          `${name} is not set. Put ${name}=… in ${envFile} or in the environment before the first call.`,
        ),
      ),
    ],
    [...nextToSignIn(output, api), nextStep(output)],
  );
}

function describeWays({ ways = [] }: Output<'init'>): string[] {
  if (ways.length < 2) return [];
  const rows = ways.map(({ name, label, isSignIn }) => [
    `--auth ${name}${isSignIn ? ' --client-id <id>' : ''}`,
    label,
  ]);
  if (!ways.some(({ isSignIn }) => isSignIn))
    rows.push(['--issuer <url>', 'You sign in with OAuth, if the API has that. Add --client-id <id>.']);
  return section(
    'The spec offers several ways in. To change, run init again with one of these',
    table(rows, { indent: true }),
  );
}

function nextToSignIn({ accepted, exposures }: Output<'init'>, api?: string): string[] {
  const hasSignIn = exposures.some((one) => one.api === (api ?? DEFAULT_API) && one.isIssuer);
  return accepted && hasSignIn ? [next(api === undefined ? 'login' : `login ${api}`, 'sign in')] : [];
}

function nextStep({ accepted, operations, spec }: Output<'init'>): string {
  if (!accepted) return next('trust', "review the config's other edits and accept it");
  return operations === 0 && isImportedSpec(spec)
    ? next('import <file>', 'add requests; or ask an agent in the workshop to add a route from its code')
    : next('scan', 'see the operations');
}
