import { schemeOf, SCHEMES, secretsOf, signInOf, type Auth } from '../../auth/schemes.ts';
import type { Output } from '../../domain/control/operations.ts';
import { DEFAULT_API } from '../../domain/operation.ts';
import { askLine, pickOne } from '../ui/pick.ts';

/** Asked only where the config has an API already. Returns the name to write. */
export async function pickApiName(existing: string[]): Promise<string | undefined> {
  if (existing.length === 0) return DEFAULT_API;
  const chosen = await pickOne<string | null>({ title: 'This folder has an API already' }, [
    { value: null, label: 'Add another API', icon: 'add' },
    ...existing.map((name) => ({ value: name, label: `Set up "${name}" again`, icon: 'edit' })),
  ]);
  if (chosen !== null) return chosen;
  return askLine({ title: 'Name of the API', prompt: "Its tools' names will start with it." }, '', (name) => {
    if (existing.includes(name)) return 'An API has that name.';
    return /^[A-Za-z][\w-]*$/.test(name)
      ? undefined
      : 'Use letters, digits, "_" and "-", starting with a letter.';
  });
}

/** Accepting the URL accepts that it gets the credential, so the prompt names that. */
export function askBaseUrl(
  title: string,
  suggestion: string | undefined,
  auth: Auth[],
): Promise<string | undefined> {
  const secrets = secretsOf(auth).join(' and ');
  const prompt = `Calls${secrets && `, with ${secrets},`} go to this base URL. Include its base path.`;
  return askLine({ title, prompt }, suggestion, (line) => {
    const url = /^https?:\/\//i.test(line) && URL.canParse(line) ? new URL(line) : undefined;
    if (!url) return 'Give a URL that starts with http:// or https://.';
    return url.username || url.password ? 'Leave the credential out. You are asked for it next.' : undefined;
  });
}

/** Asked only where the spec declares several. It may still leave one out, as Gitea's does its sign-in. */
export async function pickWay(
  api: string,
  { auth, ways = [] }: Output<'inspect'>,
  baseUrl: string,
): Promise<Auth[] | undefined> {
  if (ways.length < 2) return completeAuth(auth);
  const prompt = `The credential is sent to ${baseUrl}.`;
  const chosen = await pickOne<Auth[] | null>({ title: 'The API has several ways in', prompt }, [
    ...ways.map((way) => ({
      value: way.auth,
      label: way.label.replace(/\.$/, ''),
      description: secretsOf(way.auth).join(' and '),
      icon: way.isSignIn ? 'account' : 'key',
    })),
    {
      value: null,
      label: 'Another way…',
      description: 'such as a sign-in that the spec leaves out',
      icon: 'ellipsis',
    },
  ]);
  return chosen === null ? pickAuth(api, prompt) : chosen && completeAuth(chosen);
}

/** Most sign-ins need no secret, so only a failed one asks whether the client has one. */
export async function askClient(api: string, auths: Auth[]): Promise<Auth[] | undefined> {
  const changed: Auth[] = [];
  for (const auth of auths) {
    if (auth.type !== 'oauth2' || !signInOf([auth])) {
      changed.push(auth);
      continue;
    }
    const clientId = await askLine({ title: 'OAuth client ID' }, auth.clientId);
    if (clientId === undefined) return undefined;
    const hasSecret = await pickOne({ title: 'Did the issuer give the client a secret?' }, [
      { value: false, label: 'No, it is a public client' },
      { value: true, label: 'Yes' },
    ]);
    if (hasSecret === undefined) return undefined;
    const secret = hasSecret ? (auth.secret ?? `${secretPrefixOf(api)}_CLIENT_SECRET`) : undefined;
    changed.push({ ...auth, clientId, secret });
  }
  return changed;
}

function secretPrefixOf(api: string): string {
  return `FORGE_${api === DEFAULT_API ? '' : `${api.toUpperCase().replaceAll('-', '_')}_`}API`;
}

/** A spec tells the kind of credential, but not who the person is. */
async function completeAuth(inferred: Auth[]): Promise<Auth[] | undefined> {
  const complete: Auth[] = [];
  for (const auth of inferred) {
    const { setup } = schemeOf(auth);
    const filled = setup.complete ? await setup.complete(auth, askLine) : auth;
    if (!filled) return undefined;
    complete.push(filled);
  }
  return complete;
}

/** For a spec that names no credential, or the wrong one. */
export async function pickAuth(
  api: string,
  prompt: string,
  mayHaveNone = false,
): Promise<Auth[] | undefined> {
  const choices = SCHEMES.flatMap(({ setup }) => setup.choice ?? []);
  const chosen = await pickOne<(typeof choices)[number] | null>(
    { title: 'How does the API take its credential?', prompt },
    [
      ...choices.map((value) => ({ value, label: value.label, description: value.example })),
      ...(mayHaveNone ? [{ value: null, label: 'It takes none' }] : []),
    ],
  );
  if (chosen === null) return [];
  const auth = await chosen?.create(secretPrefixOf(api), askLine);
  return auth && completeAuth([auth]);
}
