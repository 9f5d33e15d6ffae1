import type { CookieJar } from 'tough-cookie';
import type { Token } from '../auth/scheme.ts';
import { schemeOf } from '../auth/schemes.ts';
import { authsOf, type ApiConfig } from '../domain/config.ts';
import { ForgeError } from '../domain/errors.ts';
import { FROM_REPLY, isOrdinaryWord, type Secrets } from '../domain/secrets.ts';
import { headerOf, type HttpResponse } from './http/exchange.ts';
import { MAX_COOKIE_LENGTH, MAX_COOKIES, MAX_SESSIONS } from './limits.ts';
import type { HeaderMap } from './request/headers.ts';
import { isWrite, type PreparedRequest } from './request/prepared.ts';
import { baseOf, urlUnder } from './request/server.ts';

/** Sends a read of the session's own, with the credentials and the cookies that a call would have. */
export type Visit = (url: URL, headers: HeaderMap) => Promise<HttpResponse>;

/** The sessions in use, each under the credentials that it belongs to, so that no caller gets another's. */
export class Sessions {
  /** The least recently used is first. */
  private readonly all = new Map<string, Promise<Session>>();

  constructor(private readonly secrets: Secrets) {}

  of(api: ApiConfig, credentials: readonly string[]): Promise<Session> {
    const session = this.all.get(keyOf(api, credentials)) ?? this.start(api);
    this.keep(api, credentials, session);
    return session;
  }

  async start(api: ApiConfig): Promise<Session> {
    const { CookieJar } = await import('tough-cookie');
    return new Session(new CookieJar(), api, this.secrets);
  }

  keep(api: ApiConfig, credentials: readonly string[], session: Promise<Session>): void {
    const key = keyOf(api, credentials);
    this.all.delete(key);
    this.all.set(key, session);
    const [oldest = key] = this.all.keys();
    if (this.all.size > MAX_SESSIONS) this.all.delete(oldest);
  }
}

/** What tells one API's session from that of another on the same origin. */
export const scopeOf = ({ baseUrl, csrf, profile }: ApiConfig): unknown[] => [baseUrl, csrf, profile];

const keyOf = (api: ApiConfig, credentials: readonly string[]): string =>
  JSON.stringify([scopeOf(api), credentials]);

/** The cookies and the CSRF token that a browser would hold for one API. They go to its origin and nowhere else. */
export class Session {
  private readonly origin: string;
  /** For a `csrf` without a cookie. */
  private fetched?: string;
  private fetching?: Promise<void>;

  constructor(
    private readonly jar: CookieJar,
    private readonly api: ApiConfig,
    private readonly secrets: Secrets,
  ) {
    this.origin = baseOf(api).origin;
  }

  /** `request` has its credentials already. */
  addTo(request: PreparedRequest): PreparedRequest {
    if (request.origin !== this.origin) return request;
    const { csrf } = this.api;
    const cookies = this.cookiesFor(request);
    const token = isWrite(request) ? this.tokenFor(request) : undefined;
    const headers = {
      // Django wants it on a write over HTTPS, and Laravel's Sanctum uses the session only if it is there.
      ...(csrf?.cookie !== undefined && { referer: `${this.origin}/` }),
      ...request.headers,
      ...(cookies.length > 0 && { cookie: cookies.join('; ') }),
      ...(csrf && token !== undefined && { [csrf.header.toLowerCase()]: token }),
    };
    return { ...request, headers };
  }

  /** Another origin, such as a login's, can only set a cookie that it names a domain for. */
  takeFrom({ origin, path }: PreparedRequest, setCookie: string | string[] | undefined): void {
    for (const line of [setCookie ?? []].flat().slice(0, MAX_COOKIES)) {
      if (line.length > MAX_COOKIE_LENGTH || (origin !== this.origin && !/;\s*domain\s*=/i.test(line)))
        continue;
      const cookie = this.jar.setCookieSync(line, origin + path, { ignoreError: true });
      if (cookie) this.mask(cookie.value);
    }
    const held = setCookie === undefined ? [] : this.held();
    // An API that keeps making up names loses its newest, and never the login's.
    for (const { domain, path: under, key } of held.slice(MAX_COOKIES))
      void this.jar.store.removeCookie(domain, under, key);
  }

  /** Fetches the CSRF token if `request` needs one and there is none. */
  async prepare(request: PreparedRequest, visit: Visit): Promise<void> {
    const { csrf } = this.api;
    if (csrf?.endpoint === undefined || !isWrite(request) || request.origin !== this.origin) return;
    if (this.tokenFor(request) === undefined) await this.fetchToken(csrf.endpoint, request, visit);
  }

  /**
   * After `sent` was refused for its CSRF token: whether there is now another to send.
   * `page` is where to look if the settings name no endpoint.
   */
  async renewToken(sent: PreparedRequest, visit: Visit, page?: string): Promise<boolean> {
    const { header = '', endpoint = page } = this.api.csrf ?? {};
    const isNew = (): boolean =>
      ![undefined, sent.headers[header.toLowerCase()]].includes(this.tokenFor(sent));
    if (!isNew() && endpoint !== undefined) await this.fetchToken(endpoint, sent, visit);
    return isNew();
  }

  /** How long a login's cookies last. `undefined` if it set none but the one against CSRF. */
  lifetime(): Pick<Token, 'lifetimeMs'> | undefined {
    const own = this.held().filter(({ key, value }) => key !== this.api.csrf?.cookie && value !== '');
    if (own.length === 0) return undefined;
    const longest = Math.max(...own.map((cookie) => cookie.TTL()));
    return Number.isFinite(longest) ? { lifetimeMs: longest } : {};
  }

  private held(): ReturnType<CookieJar['getCookiesSync']> {
    const cookies = this.jar.getCookiesSync(this.origin, { allPaths: true });
    return cookies.sort((a, b) => a.creationIndex - b.creationIndex);
  }

  /** As `name=value`. A configured cookie beats the session's, which beats a tool's argument. */
  private cookiesFor({ origin, path, headers }: PreparedRequest): string[] {
    const fixed = authsOf(this.api)
      .map((auth) => schemeOf(auth).slot(auth))
      .flatMap((slot) => (slot.in === 'cookie' ? slot.name : []));
    const kept = this.jar
      .getCookiesSync(origin + path, { sort: true })
      .filter(({ key }) => !fixed.includes(key));
    // On every call: only the newest derived values are masked.
    for (const { value } of kept) this.mask(value);
    const given = (headers.cookie?.split('; ') ?? []).filter(
      (pair) => !kept.some(({ key }) => pair.startsWith(`${key}=`)),
    );
    return [...given, ...kept.map((cookie) => cookie.cookieString())];
  }

  private tokenFor(request: PreparedRequest): string | undefined {
    const name = this.api.csrf?.cookie;
    if (name === undefined) {
      if (this.fetched !== undefined) this.secrets.remember(this.fetched, FROM_REPLY);
      return this.fetched;
    }
    const pair = this.cookiesFor(request).find((one) => one.startsWith(`${name}=`));
    return pair && decoded(pair.slice(name.length + 1));
  }

  private fetchToken(endpoint: string, request: PreparedRequest, visit: Visit): Promise<void> {
    return (this.fetching ??= this.askForToken(endpoint, request, visit).finally(() => {
      this.fetching = undefined;
    }));
  }

  private async askForToken(endpoint: string, request: PreparedRequest, visit: Visit): Promise<void> {
    const { header = '', cookie } = this.api.csrf ?? {};
    const url = new URL(urlUnder(this.api, endpoint));
    if (url.origin !== this.origin)
      throw noToken(`Its "endpoint" is not on the API's origin, ${this.origin}.`);
    const name = header.toLowerCase();
    const reply = await visit(url, cookie === undefined ? { [name]: 'Fetch' } : {});
    if (cookie === undefined) {
      const token = headerOf(reply, name) ?? '';
      this.fetched = /^(fetch|required|)$/i.test(token) ? undefined : token;
    }
    const location = headerOf(reply, 'location');
    const isSentToLogin =
      location !== undefined &&
      URL.canParse(location, url.href) &&
      isLoginPage(new URL(location, url), this.api);
    // These are the credential's fault. The write's own reply will say so, and have it renewed.
    if (this.tokenFor(request) !== undefined || reply.status === 401 || deniesSession(reply) || isSentToLogin)
      return;
    const wanted = cookie === undefined ? `header ${header}` : `cookie ${cookie}`;
    throw noToken(`GET ${url.pathname} answered HTTP ${reply.status} without the ${wanted}.`);
  }

  /** A setting such as `lang=en` is no secret, and masking it would spoil replies. */
  private mask(value: string): void {
    const plain = decoded(value);
    if (!isOrdinaryWord(plain)) this.secrets.remember(plain, FROM_REPLY);
  }
}

/** Laravel percent-encodes the cookie, and wants the header without that. */
function decoded(value: string): string {
  const bare = value.replace(/^"(.*)"$/, '$1');
  return bare.replace(/%(2[1-9a-f]|[3-6][\da-f]|7[\da-e])/gi, (escape) => decodeURIComponent(escape));
}

function noToken(cause: string): ForgeError {
  return new ForgeError('unauthorized', `No CSRF token could be fetched. ${cause}`, {
    fix: 'Check the API\'s "csrf" settings.',
  });
}

const SAMPLE_BYTES = 4096;
const startOf = ({ body }: HttpResponse): string => body.toString('latin1', 0, SAMPLE_BYTES);

/** SAP says so in the header, Laravel with a status of its own, and Django in the body. None has acted. */
export function refusesCsrfToken(reply: HttpResponse, request: PreparedRequest, api: ApiConfig): boolean {
  if (!api.csrf || !isWrite(request) || request.origin !== baseOf(api).origin) return false;
  if (reply.status !== 403) return reply.status === 419;
  return /^required$/i.test(headerOf(reply, api.csrf.header.toLowerCase()) ?? '') || namesCsrf(reply);
}

/** Any page may carry a token in a tag or a script, so only its text counts. */
function namesCsrf(reply: HttpResponse): boolean {
  return /[cx]srf/i.test(startOf(reply).replace(/<script[^]*?(<\/script>|$)|<[^<>]*(>|$)/gi, ''));
}

/** Django wants a CSRF token with a session's cookie, even from a caller whose token alone would do. */
export function refusesCookies(reply: HttpResponse, request: PreparedRequest, api: ApiConfig): boolean {
  const hasToken = authsOf(api).every((auth) => schemeOf(auth).slot(auth).in !== 'session');
  return !api.csrf && hasToken && isWrite(request) && reply.status === 403 && namesCsrf(reply);
}

/** Django REST framework answers an ended session with a 403, where others give a 401. */
export function deniesSession(reply: HttpResponse): boolean {
  return reply.status === 403 && /credentials were not provided|not_authenticated/.test(startOf(reply));
}

/** Whether `url` is where the API logs in. Sites send a visitor there whose session has ended. */
export function isLoginPage(url: URL, api: ApiConfig): boolean {
  const bare = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/$/, '');
  return authsOf(api).some((auth) => {
    const scheme = schemeOf(auth);
    const pages = scheme.keepsCookies ? scheme.exposure(auth).urls : [];
    return pages.some((page) => bare(new URL(urlUnder(api, page))) === bare(url));
  });
}
